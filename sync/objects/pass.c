#include "sync/objects/pass.h"

#include "sync/io/clock.h"
#include "sync/io/task.h"
#include "sync/objects/steps.h"

#define LOOKS_AT_ONCE 8

static bool is_in_bounds(const struct object_options *options, const char *namespace)
{
    return options->is_unbounded || options->namespaces.count == 0 ||
           texts_has(options->namespaces, namespace);
}

static const char *why_out_of_bounds(struct object_pass *pass, const struct object_item *item)
{
    const struct object_options *options = pass->options;
    struct object_ref ref = item->status.ref;
    if (item->type->cluster_scoped && !object_is_namespace(ref) && !options->is_unbounded &&
        !texts_has(options->cluster_scoped_kinds, ref.kind)) {
        return arena_printf(&pass->scratch,
                            "it belongs to no namespace; the agent applies one only with "
                            "--allow-cluster-scoped %s",
                            ref.kind);
    }
    const char *namespace = object_is_namespace(ref) ? ref.name : item->home;
    if (!is_in_bounds(options, namespace)) {
        return arena_printf(&pass->scratch,
                            "the namespace \"%s\" is not among this agent's --namespaces (%s)",
                            namespace, texts_join(&pass->scratch, options->namespaces, ", "));
    }
    if (item->type == &KUBE_CONFIG_MAP && text_starts_with(ref.name, "flinksync-objects-")) {
        return "such names are taken by the agents' inventories; rename it";
    }
    return NULL;
}

static struct object_item *add_item(struct object_pass *pass, const char *key,
                                    struct object_ref ref, const char *home)
{
    struct arena *arena = &pass->arena;
    struct object_item *item = &pass->items[pass->count++];
    item->status.key = arena_text(arena, key);
    item->status.ref =
        (struct object_ref){arena_text(arena, ref.api_version), arena_text(arena, ref.kind),
                            arena_text(arena, ref.name)};
    item->home = arena_text(arena, home);
    item->key = item->status.key;
    item->before = pass->last != NULL ? table_get(&pass->last->by_key, key) : NULL;
    table_put(&pass->by_key, key, item);

    SCOPED_ERROR(error);
    item->found =
        kube_find_type(pass->options->kube, ref.api_version, ref.kind, &item->type, &error);
    item->trouble = arena_text(&pass->scratch, error.message);
    item->status.namespace = item->type != NULL && item->type->cluster_scoped ? "" : item->home;
    return item;
}

/* An object without a namespace is listed in that of the first cluster. */
static const char *home_for_cluster_scoped(const struct object_pass *pass)
{
    const struct object_goal *goal = pass->goal;
    for (size_t i = 0; i < goal->cluster_count; i++) {
        if (is_in_bounds(pass->options, goal->clusters[i].namespace)) {
            return goal->clusters[i].namespace;
        }
    }
    return pass->options->namespaces.count > 0 ? pass->options->namespaces.items[0] : "default";
}

static void add_wanted(struct object_pass *pass, const struct wanted_object *wanted)
{
    struct object_ref ref = wanted->ref;
    struct object_item *item = add_item(pass, wanted->source.key, ref, wanted->source.namespace);
    item->wanted = wanted;
    item->full_digest = arena_text(&pass->arena, wanted->full_digest);
    if (text_is_empty(item->status.namespace) && !object_is_namespace(ref)) {
        item->key = catalog_object_key(&pass->arena, ref.api_version, ref.kind, "", ref.name);
        item->home = arena_text(&pass->arena, home_for_cluster_scoped(pass));
    }
    item->entry = inventory_find(&pass->inventory, item->key);
}

/* One that Git still holds, and no longer asks for, is neither applied nor deleted. */
static void add_unwanted(struct object_pass *pass, struct inventory_entry *entry, const char *key)
{
    const enum object_policy *policy = object_goal_policy(pass->goal, key);
    if (policy != NULL) {
        entry->scope = pass->goal->scope;
        entry->awaits_prune = false;
        entry->is_dropped = *policy == OBJECTS_NONE && pass->goal->may_prune;
    } else if (pass->goal->may_prune) {
        struct object_item *item = add_item(pass, key, entry->ref, entry->home);
        item->entry = entry;
        /* A line that was not ours could name a wanted object under another key. */
        if (item->type != NULL && item->type->cluster_scoped != entry->is_cluster_scoped) {
            item->type = NULL;
            item->found = KUBE_UNKNOWN_TYPE;
        }
        item->status.scope = arena_text(&pass->arena, text_or(entry->scope, ""));
    }
}

static void add_items(struct object_pass *pass)
{
    SCOPED_TABLE(wanted);
    const struct inventory *inventory = &pass->inventory;
    pass->items =
        ARENA_ARRAY(&pass->arena, struct object_item, pass->goal->count + inventory->count + 1);
    for (size_t i = 0; i < pass->goal->count; i++) {
        add_wanted(pass, &pass->goal->objects[i]);
        table_put(&wanted, pass->items[i].key, pass);
    }
    for (size_t i = 0; i < inventory->count; i++) {
        const char *key = inventory_key(&pass->scratch, inventory->entries[i]);
        if (!inventory->entries[i]->is_dropped && table_get(&wanted, key) == NULL) {
            add_unwanted(pass, inventory->entries[i], key);
        }
    }
}

static bool is_touched(struct object_pass *pass, const struct object_item *item)
{
    struct object_ref ref = item->status.ref;
    const char *kind = catalog_object_key(&pass->scratch, ref.api_version, ref.kind, "", "");
    return table_get(pass->touched, item->key) != NULL || table_get(pass->touched, kind) != NULL;
}

static bool still_holds(struct object_pass *pass, const struct object_item *item)
{
    const struct object_item *before = item->before;
    if (before == NULL || before->look_again_at <= clock_steady() || is_touched(pass, item) ||
        !text_equal(before->full_digest, item->full_digest) || item->wanted == NULL ||
        item->wanted->source.problem != NULL) {
        return false;
    }
    const char *digest = item->entry != NULL ? item->entry->digest : NULL;
    switch (before->status.state) {
    case OBJECT_IN_SYNC:
        return text_equal(digest, item->wanted->digest);
    case OBJECT_DEFERRED:
    case OBJECT_DRIFTED:
        return !pass->is_new_goal && table_get(pass->busy_namespaces, item->home) == NULL;
    case OBJECT_TO_CREATE:
    case OBJECT_TO_UPDATE:
        return false;
    default:
        return !pass->is_new_goal;
    }
}

static void recall(struct object_pass *pass, struct object_item *item)
{
    const struct object_item *before = item->before;
    item->heals = before != NULL ? before->heals : 0;
    item->healed_at = before != NULL ? before->healed_at : 0;
    /* Implied rights follow their account, in the list and in their fate. */
    bool follows = item->wanted != NULL && item->wanted->source.is_implied &&
                   !text_equal(item->status.ref.kind, "ServiceAccount");
    item->is_fresh = !still_holds(pass, item) || (follows && item[-1].is_fresh);
    if (item->is_fresh || before == NULL) {
        return;
    }
    item->status.state = before->status.state;
    item->status.message = arena_text(&pass->arena, before->status.message);
    for (size_t i = 0; i < before->status.findings.count; i++) {
        drift_add(&pass->arena, &item->status.findings, before->status.findings.items[i]);
    }
    item->version = arena_text(&pass->arena, before->version);
    item->is_hidden = before->is_hidden;
    item->look_again_at = before->look_again_at;
    item->failures = before->failures;
}

static void fetch(void *context, size_t index)
{
    SCOPED_ERROR(error);
    struct object_pass *pass = context;
    struct object_item *item = &pass->items[index];
    if (!item->is_fresh || item->type == NULL) {
        return;
    }
    const char *problem = item->wanted != NULL ? item->wanted->source.problem : NULL;
    item->trouble = text_or(problem, why_out_of_bounds(pass, item));
    item->found = KUBE_REJECTED;
    if (item->trouble == NULL) {
        item->found =
            kube_get(pass->options->kube, &pass->scratch, item_ref(item), &item->live, &error);
        item->trouble = arena_text(&pass->scratch, error.message);
        item->version =
            arena_text(&pass->arena, node_string_at(item->live, "metadata.resourceVersion"));
    }
}

/* What cannot be written now is found again by the next pass, which then comes soon. */
static void store_inventory(struct object_pass *pass)
{
    SCOPED_TABLE(done);
    for (size_t i = 0; i < pass->inventory.count; i++) {
        SCOPED_ERROR(error);
        const char *home = pass->inventory.entries[i]->home;
        if (table_put(&done, home, pass) == NULL &&
            inventory_write(&pass->inventory, pass->options->kube, pass->options->agent, home,
                            &error) == KUBE_FAILED) {
            pass->report.trouble = arena_text(&pass->arena, error.message);
        }
    }
}

static void take_steps(struct object_pass *pass)
{
    add_items(pass);
    for (size_t i = 0; i < pass->count; i++) {
        recall(pass, &pass->items[i]);
    }
    task_for_each(pass->count, LOOKS_AT_ONCE, fetch, pass);
    for (size_t i = 0; i < pass->goal->count; i++) {
        if (pass->items[i].is_fresh) {
            item_judge(pass, &pass->items[i]);
            (void)task_sleep(0);
        }
    }
    items_judge_implied(pass);
    if (!pass->options->is_dry_run) {
        items_apply(pass);
    }
    for (size_t i = pass->goal->count; i < pass->count; i++) {
        item_prune(pass, &pass->items[i]);
    }
    if (!pass->options->is_dry_run) {
        store_inventory(pass);
    }
    for (size_t i = 0; i < pass->count; i++) {
        struct object_item *item = &pass->items[i];
        item->status.is_in_inventory = item->entry != NULL && !item->entry->is_dropped;
        if (!item->is_hidden) {
            *ARENA_PUSH(&pass->arena, pass->report.items, pass->report.count) = item->status;
        }
    }
}

bool object_pass_run(struct object_pass *pass, struct error *error)
{
    const struct object_options *options = pass->options;
    pass->inventory.arena = &pass->scratch;
    bool ok = inventory_read(&pass->inventory, options->kube, options->agent, options->namespaces,
                             error) == KUBE_OK;
    if (ok) {
        take_steps(pass);
    }
    inventory_release(&pass->inventory);
    table_release(&pass->users);
    table_release(&pass->waits);
    arena_release(&pass->scratch);
    if (task_cancelled()) {
        return error_set(error, "interrupted");
    }
    return ok || error_wrap(error, "cannot read the inventory of objects");
}

void object_pass_release(struct object_pass *pass)
{
    table_release(&pass->by_key);
    arena_release(&pass->arena);
}

static void release_pass(void *pass)
{
    object_pass_release(pass);
}

static void add_namespace(struct arena *arena, struct texts *namespaces, const char *namespace)
{
    if (!text_is_empty(namespace) && !texts_has(*namespaces, namespace)) {
        texts_add(arena, namespaces, namespace);
    }
}

struct object_report objects_inspect(struct arena *arena, struct object_options options,
                                     const struct catalog *catalog)
{
    SCOPED_ERROR(error);
    SCOPED_ARENA(scratch);
    struct object_goal *goal = object_goal_of(&scratch, catalog, NULL);
    options.is_dry_run = true;
    options.is_unbounded = true;
    /* The user's rights may end at the namespaces that Git names. */
    for (size_t i = 0; i < goal->cluster_count; i++) {
        add_namespace(&scratch, &options.namespaces, goal->clusters[i].namespace);
    }
    for (size_t i = 0; i < goal->count; i++) {
        add_namespace(&scratch, &options.namespaces, goal->objects[i].source.namespace);
    }
    struct object_pass *pass = ARENA_NEW(arena, struct object_pass);
    *pass = (struct object_pass){.options = &options, .goal = goal};
    arena_defer(arena, release_pass, pass);
    if (options.namespaces.count > 0 && !object_pass_run(pass, &error)) {
        return (struct object_report){.trouble = arena_text(arena, error.message)};
    }
    return pass->report;
}
