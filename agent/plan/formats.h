/* A plan for people and for programs. Secrets are masked, and text from a spec stays text. */
#pragma once

#include "agent/plan/plan.h"

/* One line for a commit status, with the worst first: "1 refused, 2 to upgrade". */
const char *plan_summary(struct arena *arena, const struct plan *plan);

/* At most `limit` bytes, which must be 2,000 or more. What does not fit is left out, and named. */
const char *plan_markdown(struct arena *arena, const struct plan *plan, size_t limit);

/* To standard output. The manifests' diff is printed only `with_diff`. */
void plan_print(const struct plan *plan, bool with_diff);

struct node *plan_json(struct arena *arena, const struct plan *plan);
