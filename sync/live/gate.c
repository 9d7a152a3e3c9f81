#include "sync/live/gate.h"

#include <inttypes.h>
#include <string.h>

#include "render/base/digest.h"
#include "render/base/tree_edit.h"
#include "sync/flink/rest.h"
#include "sync/io/clock.h"
#include "sync/live/owned.h"

#define ANNOTATION_GATE "flinksync.dev/gate-version"
/* A NetworkPolicy may drop the request, and the kubelet is prodded only afterwards. */
#define DELIVERY_TIMEOUT (SECOND / 4)

/*
 * Proves to one pod that its opening comes from the agent. The gate holds only its digest, and the
 * key never leaves this process, so another agent's opening reaches the pod through the mount.
 */
static const char *token_for(struct arena *arena, const char *pod_uid)
{
    static uint64_t key[2];
    if (key[0] == 0) {
        key[0] = clock_random_bits();
        key[1] = clock_random_bits();
    }
    return digest_keyed(arena, arena_printf(arena, "%016" PRIx64 "%016" PRIx64, key[0], key[1]),
                        pod_uid, strlen(pod_uid));
}

/* The pod gets what the gate already says, only sooner. See Doorbell.java. */
static bool deliver_opening(struct world *world, struct cluster_id id, const struct gate *gate,
                            const struct pod_view *pod)
{
    if (gate->state != GATE_OPEN || pod->address == NULL || !text_equal(gate->pod_uid, pod->uid) ||
        !text_equal(gate->warm_pod, pod->uid)) {
        return false;
    }
    SCOPED_ARENA(scratch);
    struct job_manager doorbell = {
        .kube = world->kube,
        .namespace = id.namespace,
        .pod = pod->name,
        .address = pod->address,
        .port = GATE_PORT,
        .timeout = DELIVERY_TIMEOUT,
    };
    const char *path = arena_printf(&scratch, "/gate/%s", token_for(&scratch, pod->uid));
    return flink_call(&scratch, &doorbell, "POST", path, summary_gate_data(&scratch, gate))
               .problem == NULL;
}

enum result gate_write(struct world *world, struct cluster_id id, const struct effect *effect,
                       struct error *error)
{
    SCOPED_ARENA(scratch);
    const struct gate *gate = &effect->gate;
    const char *name = release_part_name(&scratch, id.name, effect->number, PART_GATE);
    struct node *patch = node_map(&scratch);
    struct node *data = summary_gate_data(&scratch, gate);
    if (gate->state == GATE_WAITING && gate->warm_pod != NULL) {
        map_set_string(&scratch, data, GATE_KEY_TOKEN_DIGEST,
                       digest_of_text(&scratch, token_for(&scratch, gate->warm_pod)));
    }
    const char *version = text_or(effect->gate_version, "1");
    tree_set_string(&scratch, patch, "metadata.resourceVersion", version);
    map_set(&scratch, patch, "data", data);
    enum result result = owned_patch(world, id, &KUBE_CONFIG_MAP, name, patch, error);
    if (result != RESULT_DONE) {
        return result;
    }
    /*
     * The kubelet refreshes a mount when its pod changes, and otherwise within about a minute. So
     * a failure from here on costs only time.
     */
    struct summaries objects = cache_copy_objects(world->cache, &scratch, id);
    for (size_t i = 0; i < objects.count; i++) {
        const struct summary *object = objects.items[i];
        if (object->release == effect->number && object->pod.is_job_manager &&
            !deliver_opening(world, id, gate, &object->pod)) {
            SCOPED_ERROR(ignored);
            (void)owned_annotate_pod(world, id, object->name, ANNOTATION_GATE, version, &ignored);
        }
    }
    return RESULT_DONE;
}
