#include "sync/objects/inventory.h"

#include <string.h>

#include "render/base/json.h"
#include "render/base/tree_edit.h"
#include "sync/objects/goal.h"

#define DATA_KEY "objects"

const char *inventory_name(struct arena *arena, const char *agent)
{
    return arena_printf(arena, "flinksync-objects-%s", agent);
}

const char *inventory_key(struct arena *arena, const struct inventory_entry *entry)
{
    struct object_ref ref = entry->ref;
    const char *namespace = entry->is_cluster_scoped ? "" : entry->home;
    return catalog_object_key(arena, ref.api_version, ref.kind,
                              object_is_namespace(ref) ? ref.name : namespace, ref.name);
}

struct inventory_entry *inventory_find(const struct inventory *inventory, const char *key)
{
    return table_get(&inventory->by_key, key);
}

struct inventory_entry *inventory_add(struct inventory *inventory, struct inventory_entry entry)
{
    struct inventory_entry *added = ARENA_NEW(inventory->arena, struct inventory_entry);
    *added = entry;
    *ARENA_PUSH(inventory->arena, inventory->entries, inventory->count) = added;
    struct inventory_entry *repeat =
        table_put(&inventory->by_key, inventory_key(inventory->arena, added), added);
    if (repeat != NULL) {
        repeat->is_dropped = true;
    }
    return added;
}

void inventory_release(struct inventory *inventory)
{
    table_release(&inventory->by_key);
    table_release(&inventory->stored);
}

static void read_line(struct inventory *inventory, struct inventory_entry entry, const char *line)
{
    const struct node *map = json_try_parse(inventory->arena, line);
    entry.ref = (struct object_ref){map_string(map, "apiVersion"), map_string(map, "kind"),
                                    map_string(map, "name")};
    entry.is_cluster_scoped = map_bool(map, "clusterScoped", false);
    entry.digest = map_string(map, "digest");
    entry.scope = map_string(map, "scope");
    entry.file = map_string(map, "file");
    entry.accounts = texts_split(inventory->arena, map_string(map, "accounts"));
    entry.is_implied = map_bool(map, "implied", false);
    entry.awaits_prune = map_bool(map, "awaitsPrune", false);
    if (!text_is_empty(entry.ref.api_version) && !text_is_empty(entry.ref.kind) &&
        !text_is_empty(entry.ref.name)) {
        inventory_add(inventory, entry);
    }
}

static void read_config_map(void *context, const struct node *object)
{
    struct inventory *inventory = context;
    struct arena *arena = inventory->arena;
    struct inventory_entry entry = {
        .agent = arena_text(arena, text_or(kube_label(object, LABEL_OWNER), "")),
        .home = arena_text(arena, node_string_at(object, "metadata.namespace")),
    };
    if (entry.home == NULL ||
        !text_equal(node_string_at(object, "metadata.name"), inventory_name(arena, entry.agent))) {
        return;
    }
    const char *text = text_or(node_string_at(object, "data." DATA_KEY), "\n");
    table_put(&inventory->stored, entry.home, arena_text(arena, text));
    for (char *rest = arena_text(arena, text); rest != NULL;) {
        read_line(inventory, entry, strsep(&rest, "\n"));
    }
}

enum kube_result inventory_read(struct inventory *inventory, struct kube *kube, const char *agent,
                                struct texts namespaces, struct error *error)
{
    SCOPED_ARENA(scratch);
    enum kube_result result = KUBE_OK;
    for (size_t i = 0; result == KUBE_OK && i < MAX(namespaces.count, 1); i++) {
        struct kube_ref ref = {.type = &KUBE_CONFIG_MAP,
                               .namespace = namespaces.count > 0 ? namespaces.items[i] : NULL};
        struct kube_listing listing = {
            .selector = arena_printf(&scratch, LABEL_INVENTORY "," LABEL_OWNER "%s%s",
                                     agent != NULL ? "=" : "", text_or(agent, "")),
            .visit = read_config_map,
            .context = inventory,
        };
        result = kube_list(kube, &scratch, ref, &listing, error);
    }
    return result;
}

static void write_line(struct buffer *out, const struct inventory_entry *entry)
{
    SCOPED_ARENA(arena);
    const struct {
        const char *key;
        bool is_set;
    } marks[] = {{"clusterScoped", entry->is_cluster_scoped},
                 {"implied", entry->is_implied},
                 {"awaitsPrune", entry->awaits_prune}};
    struct node *map = node_map(&arena);
    map_set_string(&arena, map, "apiVersion", entry->ref.api_version);
    map_set_string(&arena, map, "kind", entry->ref.kind);
    map_set_string(&arena, map, "name", entry->ref.name);
    map_set_string(&arena, map, "digest", entry->digest);
    map_set_string(&arena, map, "scope", entry->scope);
    map_set_string(&arena, map, "file", entry->file);
    map_set_string(&arena, map, "accounts",
                   text_or(texts_join(&arena, entry->accounts, ","), NULL));
    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
        map_set(&arena, map, marks[i].key, marks[i].is_set ? node_bool(&arena, true) : NULL);
    }
    json_write(out, map);
    buffer_add_char(out, '\n');
}

static struct node *config_map_of(struct arena *arena, struct kube_ref ref, const char *agent,
                                  const char *text)
{
    struct node *object = kube_new_object(arena, ref);
    struct node *labels = tree_ensure(arena, object, "metadata.labels", NODE_MAP);
    map_set_string(arena, labels, LABEL_OWNER, agent);
    map_set_string(arena, labels, LABEL_INVENTORY, "true");
    tree_set_string(arena, object, "data." DATA_KEY, text);
    return object;
}

enum kube_result inventory_write(struct inventory *inventory, struct kube *kube, const char *agent,
                                 const char *home, struct error *error)
{
    SCOPED_ARENA(scratch);
    SCOPED_BUFFER(lines);
    for (size_t i = 0; i < inventory->count; i++) {
        if (!inventory->entries[i]->is_dropped && text_equal(inventory->entries[i]->home, home)) {
            write_line(&lines, inventory->entries[i]);
        }
    }
    const char *text = buffer_text(&lines);
    if (text_equal(text, text_or(table_get(&inventory->stored, home), ""))) {
        return KUBE_OK;
    }
    struct kube_ref ref = {&KUBE_CONFIG_MAP, home, inventory_name(&scratch, agent), NULL};
    enum kube_result result =
        lines.length == 0 ? kube_delete(kube, ref, NULL, error)
                          : kube_apply(kube, &scratch, ref,
                                       config_map_of(&scratch, ref, agent, text), NULL, error);
    if (result == KUBE_OK || (result == KUBE_NOT_FOUND && lines.length == 0)) {
        table_put(&inventory->stored, home, arena_text(inventory->arena, text));
        return KUBE_OK;
    }
    return result;
}
