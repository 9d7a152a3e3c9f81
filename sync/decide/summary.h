/* The part of the record that people read: the phase, readiness and the message. */
#pragma once

#include "sync/decide/context.h"

void summarise(struct context *context);
