/* Decides what becomes of an object that has left Git. */
#include "render/base/tree_edit.h"
#include "sync/io/log.h"
#include "sync/objects/steps.h"

/* If the account stays in Git's use, a right that has left Git is being taken away on purpose. */
static bool account_is_leaving(struct object_pass *pass, const char *namespace, const char *account)
{
    SCOPED_ARENA(scratch);
    const char *key = catalog_object_key(&scratch, "v1", "ServiceAccount", namespace, account);
    bool has_left = inventory_find(&pass->inventory, key) != NULL &&
                    object_goal_policy(pass->goal, key) == NULL;
    return has_left || object_goal_user(pass->goal, namespace, "ServiceAccount", account) == NULL;
}

/* An account that cannot be read may. */
static bool account_pulls_with(struct object_pass *pass, const struct inventory_entry *entry,
                               const char *account)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(ignored);
    struct node *live = NULL;
    if (!text_equal(entry->ref.kind, "Secret")) {
        return false;
    }
    struct kube_ref ref = {&KUBE_SERVICE_ACCOUNT, entry->home, account, NULL};
    enum kube_result result = kube_get(pass->options->kube, &scratch, ref, &live, &ignored);
    return result == KUBE_OK
               ? list_find(map_get(live, "imagePullSecrets"), "name", entry->ref.name) != NULL
               : result != KUBE_NOT_FOUND;
}

static const char *user_of(struct object_pass *pass, const struct object_item *item,
                           const struct object_users *users)
{
    const struct inventory_entry *entry = item->entry;
    const char *user = object_users_using(users, entry->ref.kind, entry->ref.name);
    for (size_t i = 0; user == NULL && i < entry->accounts.count; i++) {
        const char *account = entry->accounts.items[i];
        if (entry->is_implied || account_is_leaving(pass, entry->home, account) ||
            account_pulls_with(pass, entry, account)) {
            user = object_users_using(users, "ServiceAccount", account);
        }
    }
    return user;
}

/* Empty if nothing holds all deletions in the item's namespace back. */
static const char *why_namespace_waits(struct object_pass *pass, const struct object_item *item,
                                       const struct object_users *users)
{
    /* Whatever holds a cluster's deletion back may have hidden objects too. */
    for (size_t i = 0; i < users->count; i++) {
        const struct object_user *user = &users->items[i];
        if (user->record != NULL && record_running_spec(user->record) != NULL &&
            text_equal(user->record->agent, item->entry->agent) &&
            object_goal_user(pass->goal, item->home, "FlinkCluster", user->name) == NULL) {
            return arena_printf(&pass->scratch, "kept until %s has been deleted", user->name);
        }
    }
    for (size_t i = 0; i < pass->goal->count; i++) {
        if (pass->items[i].failures > 0 && text_equal(pass->items[i].home, item->home)) {
            return "kept while another object of its namespace fails, which may be its successor";
        }
    }
    return "";
}

static const char *why_kept(struct object_pass *pass, const struct object_item *item,
                            const struct object_users *users)
{
    const char *user = user_of(pass, item, users);
    if (user != NULL) {
        return arena_printf(&pass->scratch, "kept while %s uses it", user);
    }
    if (table_get(&pass->waits, item->home) == NULL) {
        table_put(&pass->waits, item->home, (void *)why_namespace_waits(pass, item, users));
    }
    return text_or(table_get(&pass->waits, item->home), NULL);
}

static void await_prune(struct object_pass *pass, struct object_item *item, const char *why)
{
    item->entry->awaits_prune = true;
    item_set(pass, item, OBJECT_AWAITS_PRUNE,
             object_prune_advice(&pass->scratch, &item->status, why));
}

static void forget(struct object_pass *pass, struct object_item *item)
{
    item_set(pass, item, OBJECT_IN_SYNC, NULL);
    item->is_hidden = true;
    item->entry->is_dropped = true;
}

static void delete_object(struct object_pass *pass, struct object_item *item)
{
    SCOPED_ERROR(error);
    enum kube_result result = kube_delete(pass->options->kube, item_ref(item),
                                          node_string_at(item->live, "metadata.uid"), &error);
    if (result == KUBE_OK || result == KUBE_NOT_FOUND) {
        log_info("%s has left Git → deleted", object_label(&pass->scratch, &item->status));
        forget(pass, item);
    } else if (result == KUBE_FORBIDDEN) {
        await_prune(pass, item, item_refusal(pass, item, error.message));
    } else {
        item_fail(pass, item, result, error.message);
    }
}

static void dispose_of(struct object_pass *pass, struct object_item *item, const char *kept)
{
    const char *scope = item->entry->scope;
    struct object_status fate = item->status;
    object_goal_judge_leaving(&pass->scratch, pass->goal, item->entry->file, item->live, &fate);
    if (kept != NULL && fate.state != OBJECT_FAILED) {
        item_set(pass, item, OBJECT_KEPT, kept);
    } else if (item->live == NULL && fate.state != OBJECT_FAILED) {
        await_prune(pass, item, item_refusal(pass, item, item->trouble));
    } else if (kept == NULL && pass->goal->scope != NULL && !text_equal(scope, pass->goal->scope)) {
        await_prune(pass, item,
                    arena_printf(&pass->scratch, "it came from %s", text_or(scope, "elsewhere")));
    } else if (fate.state != OBJECT_TO_DELETE || pass->options->is_dry_run) {
        item->entry->awaits_prune = fate.state == OBJECT_AWAITS_PRUNE;
        item_set(pass, item, fate.state, fate.message);
    } else if (pass->is_overtaken != NULL && *pass->is_overtaken) {
        item_set(pass, item, OBJECT_KEPT, NULL);
    } else {
        delete_object(pass, item);
    }
}

void item_prune(struct object_pass *pass, struct object_item *item)
{
    if (item->found == KUBE_NOT_FOUND || item->found == KUBE_UNKNOWN_TYPE ||
        (item->found == KUBE_OK && (!item_is_ours(pass, item) ||
                                    node_find(item->live, "metadata.deletionTimestamp") != NULL))) {
        forget(pass, item);
        return;
    }
    if (item->found == KUBE_FAILED) {
        item_fail(pass, item, item->found, item->trouble);
        return;
    }
    const struct object_users *users = item_users(pass, item);
    if (users == NULL) {
        return;
    }
    item->entry->awaits_prune = false;
    dispose_of(pass, item, why_kept(pass, item, users));
}
