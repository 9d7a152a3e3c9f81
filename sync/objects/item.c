/* An object's state in a pass, and when to look at it again. */
#include "render/mask/mask.h"
#include "sync/io/clock.h"
#include "sync/objects/steps.h"

#define FIRST_RETRY (SECOND / 2)
#define LONGEST_RETRY (30 * SECOND)
#define RETRIES_UNTOLD 6
#define SELDOM (10 * MINUTE)

struct kube_ref item_ref(const struct object_item *item)
{
    return (struct kube_ref){item->type, item->home, item->status.ref.name, NULL};
}

bool item_is_ours(const struct object_pass *pass, const struct object_item *item)
{
    const char *owner = kube_label(item->live, LABEL_OWNER);
    const char *agent = item->entry != NULL ? item->entry->agent : pass->options->agent;
    return owner != NULL && (agent == NULL || text_equal(owner, agent));
}

/* The watches tell of our own objects. They miss another's deletion, and other agents' records. */
static millis pause_in(const struct object_item *item)
{
    switch (item->status.state) {
    case OBJECT_IN_SYNC:
    case OBJECT_AWAITS_PRUNE:
        return 365 * DAY;
    case OBJECT_FOREIGN:
    case OBJECT_UNCHECKED:
        return item->wanted->source.users.count > 0 ? MINUTE : SELDOM;
    case OBJECT_RETRYING:
    case OBJECT_FAILED:
        return duration_doubled(FIRST_RETRY, item->failures, LONGEST_RETRY);
    default:
        return SELDOM;
    }
}

void item_set(struct object_pass *pass, struct object_item *item, enum object_state state,
              const char *message)
{
    bool has_failed = state == OBJECT_RETRYING || state == OBJECT_FAILED;
    item->failures = has_failed && item->before != NULL ? item->before->failures + 1 : has_failed;
    item->status.state = state;
    item->status.message = arena_text(&pass->arena, mask_text(&pass->scratch, message));
    item->look_again_at = clock_steady() + pause_in(item);
}

void item_fail(struct object_pass *pass, struct object_item *item, enum kube_result result,
               const char *message)
{
    const struct object_item *before = item->before;
    bool is_known = before != NULL && text_equal(before->full_digest, item->full_digest);
    bool may_pass = result == KUBE_FAILED || result == KUBE_CONFLICT;
    if (!may_pass || (is_known && before->failures >= RETRIES_UNTOLD)) {
        item_set(pass, item, OBJECT_FAILED,
                 result == KUBE_FORBIDDEN ? item_refusal(pass, item, message) : message);
        return;
    }
    item_set(pass, item, OBJECT_RETRYING, message);
    /* A commit's outcome must not waver because one look has failed. */
    if (is_known && before->status.state != OBJECT_RETRYING) {
        item->status.state = before->status.state;
        item->status.message = arena_text(&pass->arena, before->status.message);
        item->is_hidden = before->is_hidden;
    }
}

const char *item_refusal(struct object_pass *pass, const struct object_item *item,
                         const char *message)
{
    struct object_ref ref = item->status.ref;
    const char *advice = NULL;
    if (text_contains(message, "attempting to grant RBAC permissions")) {
        advice = "it grants more than the agent holds; Flink's pods need only ConfigMaps here, so "
                 "cut the Role down, or apply it yourself";
    } else if (!text_contains(message, " cannot ")) {
        /* A quota or an admission policy, which no right would help. */
        return message;
    } else if (text_equal(ref.kind, "Secret")) {
        /* A word right after the flag would be masked as its value. */
        advice =
            "the agent needs `flinksync install --" FLAG_FOR_SECRETS "`, which grants the right";
    } else if (object_is_namespace(ref)) {
        advice = pass->options->namespaces.count > 0
                     ? "create it, and run `flinksync install` again; --" FLAG_FOR_NAMESPACES
                       " is for an agent without --namespaces"
                     : "the agent needs `flinksync install --" FLAG_FOR_NAMESPACES "`";
    } else if (text_equal(ref.kind, "PersistentVolumeClaim")) {
        advice = "the agent needs the rights that today's `flinksync install` prints";
    } else {
        advice = "the agent needs a Role from you for this kind";
    }
    return arena_printf(&pass->scratch, "%s (%s)", advice, message);
}

const struct object_users *item_users(struct object_pass *pass, struct object_item *item)
{
    SCOPED_ERROR(error);
    const struct object_users *users = table_get(&pass->users, item->home);
    if (users == NULL) {
        users = object_users_read(&pass->scratch, pass->options->kube, item->home, &error);
    }
    if (users == NULL) {
        item_fail(pass, item, KUBE_FAILED, error.message);
        return NULL;
    }
    table_put(&pass->users, item->home, (void *)users);
    return users;
}
