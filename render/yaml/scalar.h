/* What a scalar without quotes stands for. */
#pragma once

#include "render/base/tree.h"

enum node_kind scalar_kind(const char *bare);
