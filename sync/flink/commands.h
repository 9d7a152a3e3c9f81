/* The effects that go to Flink. */
#pragma once

#include "sync/decide/effect.h"
#include "sync/flink/rest.h"

/* For savepoints, checkpoints, cancelling and requirements. */
enum result flink_perform(const struct job_manager *job_manager, const struct effect *effect,
                          struct error *error);
