/* Clusters as `status` and `history` print them for people. `now` is the time of day. */
#pragma once

#include "agent/view/cluster.h"

void print_cluster_table(const struct cluster_view *views, size_t count, bool with_namespace);
void print_cluster_detail(const struct cluster_view *view, millis now);
void print_cluster_history(const struct record *record);
