/* The metrics, in Prometheus's text format. docs/monitoring.md lists them. */
#pragma once

#include "agent/web/action_counts.h"
#include "agent/web/overview.h"
#include "render/base/buffer.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_write(struct buffer *out, const struct agent_state *agent,
                   const struct action_counts *actions, millis now);
