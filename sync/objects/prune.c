/* Decides what becomes of an object that has left Git. */
#include "sync/io/log.h"
#include "sync/objects/steps.h"

static bool git_has_cluster(const struct object_goal *goal, const char *namespace, const char *name)
{
    for (size_t i = 0; i < goal->cluster_count; i++) {
        if (text_equal(goal->clusters[i].name, name) &&
            text_equal(goal->clusters[i].namespace, namespace)) {
            return true;
        }
    }
    return false;
}

/* If the account stays in Git's use, a right that has left Git is being taken away on purpose. */
static bool account_is_leaving(struct object_pass *pass, const char *namespace, const char *account)
{
    SCOPED_ARENA(scratch);
    const char *key = catalog_object_key(&scratch, "v1", "ServiceAccount", namespace, account);
    if (inventory_find(&pass->inventory, key) != NULL &&
        object_goal_policy(pass->goal, key) == NULL) {
        return true;
    }
    struct texts uses = {0};
    for (size_t i = 0; i < pass->goal->cluster_count; i++) {
        if (text_equal(pass->goal->clusters[i].namespace, namespace)) {
            object_uses_add(&scratch, &uses, pass->goal->clusters[i].spec);
        }
    }
    return !texts_has(uses, object_use_name(&scratch, "ServiceAccount", account));
}

static const char *user_of(struct object_pass *pass, const struct object_item *item,
                           const struct object_users *users)
{
    const struct inventory_entry *entry = item->entry;
    const char *user = object_users_using(users, entry->ref.kind, entry->ref.name);
    for (size_t i = 0; user == NULL && i < entry->accounts.count; i++) {
        const char *account = entry->accounts.items[i];
        if (entry->is_implied || account_is_leaving(pass, entry->home, account)) {
            user = object_users_using(users, "ServiceAccount", account);
        }
    }
    return user;
}

static const char *why_kept(struct object_pass *pass, const struct object_item *item,
                            const struct object_users *users)
{
    const char *user = user_of(pass, item, users);
    if (user != NULL) {
        return arena_printf(&pass->scratch, "kept while %s uses it", user);
    }
    /* Whatever holds a cluster's deletion back may have hidden this object too. */
    for (size_t i = 0; i < users->count; i++) {
        const struct record *record = users->items[i].record;
        if (record_running_spec(record) != NULL && text_equal(record->agent, item->entry->agent) &&
            !git_has_cluster(pass->goal, item->home, users->items[i].name)) {
            return arena_printf(&pass->scratch, "kept until %s has been deleted",
                                users->items[i].name);
        }
    }
    for (size_t i = 0; i < pass->count; i++) {
        const struct object_item *other = &pass->items[i];
        if (other->wanted != NULL && other->failures > 0 && text_equal(other->home, item->home)) {
            return "kept while another object of its namespace fails, which may be its successor";
        }
    }
    return NULL;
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
