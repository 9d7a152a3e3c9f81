#include "render/catalog/job_defaults.h"

#include "render/base/tree_edit.h"
#include "render/spec/config.h"
#include "render/spec/fields.h"
#include "render/spec/session_keys.h"

/* Such as the operator's key for periodic savepoints. A job takes no policy from its cluster. */
static bool stands_for_a_policy(const char *key)
{
    for (const struct key_alias *alias = key_aliases; alias->key != NULL; alias++) {
        if (text_equal(alias->key, key)) {
            return text_starts_with(key, "kubernetes.operator.");
        }
    }
    return false;
}

struct node *job_defaults_of(struct arena *arena, const struct shared *defaults,
                             const struct catalog_cluster *session)
{
    /* What is wrong with the defaults is said of them, once. */
    struct report unheard = {.arena = arena};
    struct node *spec = tree_clone(arena, map_get(defaults->document.tree, "spec"));
    if (!node_is(spec, NODE_MAP)) {
        return NULL;
    }
    config_flatten(&unheard, spec);
    session_keys_take(arena, spec);
    if (path_is_within(session->at.file, defaults->folder) ||
        (session->is_built && path_is_within(session->source, defaults->folder))) {
        struct node *config = map_get(spec, "flinkConfiguration");
        for (size_t i = map_count(config); i-- > 0;) {
            if (!stands_for_a_policy(config->entries[i].key)) {
                map_remove(config, config->entries[i].key);
            }
        }
        map_remove(spec, "storage");
    }
    return spec;
}
