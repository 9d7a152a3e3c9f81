/* Keeps the template engine away from a job's SQL. */
#pragma once

#include "render/base/tree.h"

/* One layer of the spec of the cluster at that place, made ready to be expanded. */
struct node *sql_file_shield(struct arena *arena, const struct node *layer,
                             struct position cluster_at);
