/* What sets a session job's submitter apart from the JobManager whose pod template it has. */
#include "render/base/tree_edit.h"
#include "render/base/units.h"
#include "render/manifests/built_in.h"

/* No controller sets this, so no Service that selects the template's labels sends anything here. */
#define NEVER_READY "flinksync.dev/serves-requests"

static void remove_all(struct node *map, const char *const *paths)
{
    for (; *paths != NULL; paths++) {
        tree_take(map, *paths);
    }
}

/* Its limits stay the JobManager's, in which the operator would have run the same main(). */
static void ask_for_little(struct arena *arena, struct node *requests)
{
    static const char *const most[][2] = {{"cpu", "250m"}, {"memory", "384Mi"}};
    for (size_t i = 0; i < ARRAY_LENGTH(most); i++) {
        const char *given = map_scalar(requests, most[i][0]);
        int64_t asked = 0;
        int64_t enough = 0;
        if (given != NULL && quantity_parse(given, &asked) && quantity_parse(most[i][1], &enough) &&
            asked > enough) {
            map_set_string(arena, requests, most[i][0], most[i][1]);
        }
    }
}

/* Init containers and sidecars stay, since main() may need their files or their proxies. */
void submitter_adapt_role(struct arena *arena, struct node *role)
{
    static const char *const for_a_server[] = {"ports", "livenessProbe", "readinessProbe",
                                               "startupProbe", NULL};
    static const char *const for_failover[] = {"affinity.podAntiAffinity",
                                               "topologySpreadConstraints", NULL};
    ask_for_little(arena, node_find(role, "resources.requests"));
    struct node *pod = node_find(role, "podTemplate.spec");
    remove_all(pod, for_failover);
    if (map_count(map_get(pod, "affinity")) == 0) {
        map_remove(pod, "affinity");
    }
    struct node *containers = map_get(pod, "containers");
    for (size_t i = 0; i < list_count(containers); i++) {
        remove_all(containers->items[i], for_a_server);
    }
    map_remove(containers->items[0], "lifecycle");

    struct node *gate = node_map(arena);
    map_set_string(arena, gate, "conditionType", NEVER_READY);
    list_add(arena, tree_ensure(arena, pod, "readinessGates", NODE_LIST), gate);
}
