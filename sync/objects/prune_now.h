/* For `flinksync prune --kind`, which deletes with the rights of whoever runs it. */
#pragma once

#include "sync/kube/client.h"
#include "sync/model/objects.h"

enum prune_result {
    PRUNE_DONE,
    PRUNE_REFUSED,
    PRUNE_FAILED,
};

/*
 * Deletes an object that an agent has marked as waiting for that, if no cluster uses it by now.
 * `object` needs a kind, in any case, a name and a namespace; it gets them as they really are.
 */
enum prune_result object_prune_now(struct arena *arena, struct kube *kube,
                                   struct object_status *object, struct error *error);
