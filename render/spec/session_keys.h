/* What only a cluster can have, where it is written in a session job. */
#pragma once

#include "render/spec/resolution.h"

/* True for a key that the cluster's processes read as they start, so that no job can set it. */
bool session_key_is_clusters(const char *key);

/* Takes such keys, and the fields of a cluster, out of a job's flattened spec, and gives them. */
struct node *session_keys_take(struct arena *arena, struct node *spec);

/* Says of each that was taken why it does not hold. */
void session_keys_report(struct resolution *resolution, const struct node *taken);
