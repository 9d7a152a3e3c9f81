#include "agent/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "agent/plan/digest.h"
#include "agent/plan/reads.h"
#include "render/base/table.h"

/* What each source knows of one cluster. Any of the three may be NULL. */
struct subject {
    struct cluster_id id;
    const struct catalog_cluster *head;
    const struct catalog_cluster *base;
    const struct live_cluster *live;
    const struct record *record; /* the live one, or the one that the base stands for; or NULL */
};

struct planner {
    struct arena *arena;
    const struct plan_request *request;
    struct subject **subjects; /* in the order of the plan's clusters */
    size_t subject_count;
    struct peers peers;
    struct plan plan;
};

static struct subject *subject_for(struct planner *planner, struct table *known,
                                   const char *namespace, const char *name)
{
    const char *key = arena_printf(planner->arena, "%s/%s", namespace, name);
    struct subject *subject = table_get(known, key);
    if (subject == NULL) {
        subject = ARENA_NEW(planner->arena, struct subject);
        subject->id.namespace = arena_text(planner->arena, namespace);
        subject->id.name = arena_text(planner->arena, name);
        table_put(known, key, subject);
        *ARENA_PUSH(planner->arena, planner->subjects, planner->subject_count) = subject;
    }
    return subject;
}

static int compare_subjects(const void *left, const void *right)
{
    const struct cluster_id *one = &(*(struct subject *const *)left)->id;
    const struct cluster_id *other = &(*(struct subject *const *)right)->id;
    int order = strcmp(one->namespace, other->namespace);
    return order != 0 ? order : strcmp(one->name, other->name);
}

static void gather_subjects(struct planner *planner)
{
    const struct plan_request *request = planner->request;
    SCOPED_TABLE(known);
    for (size_t i = 0; i < request->head->cluster_count; i++) {
        const struct catalog_cluster *cluster = &request->head->clusters[i];
        subject_for(planner, &known, cluster->namespace, cluster->name)->head = cluster;
    }
    for (size_t i = 0; request->base != NULL && i < request->base->cluster_count; i++) {
        const struct catalog_cluster *cluster = &request->base->clusters[i];
        subject_for(planner, &known, cluster->namespace, cluster->name)->base = cluster;
    }
    for (size_t i = 0; request->is_live && i < request->live_count; i++) {
        const struct live_cluster *live = &request->live[i];
        const char *key = cluster_label(planner->arena, live->id);
        bool exists = live->record != NULL && record_running_spec(live->record) != NULL;
        if (table_get(&known, key) != NULL || (exists && request->base == NULL)) {
            subject_for(planner, &known, live->id.namespace, live->id.name)->live = live;
        }
    }
    if (planner->subject_count > 1) {
        qsort(planner->subjects, planner->subject_count, sizeof(*planner->subjects),
              compare_subjects);
    }
}

static const struct record *record_of(struct planner *planner, const struct subject *subject)
{
    if (planner->request->is_live || subject->base == NULL) {
        return subject->live != NULL ? subject->live->record : NULL;
    }
    struct record *assumed = ARENA_NEW(planner->arena, struct record);
    if (subject->base->spec != NULL) {
        *assumed = record_assumed_at(subject->base->spec);
    }
    return assumed;
}

static struct peer peer_of(struct planner *planner, const struct subject *subject)
{
    const struct catalog *head = planner->request->head;
    struct peer peer = {cluster_label(planner->arena, subject->id), .record = subject->record};
    if (subject->head != NULL) {
        peer.spec = subject->head->spec;
        peer.desire = peer.spec != NULL ? DESIRE_PRESENT : DESIRE_INVALID;
    } else {
        peer.desire = catalog_is_whole(head) ? DESIRE_ABSENT : DESIRE_UNKNOWN;
    }
    return peer;
}

static bool is_untouched(const struct subject *subject)
{
    return subject->base != NULL && subject->head != NULL &&
           spec_equal(subject->base->spec, subject->head->spec);
}

/* Git alone does not tell what such a cluster runs at. */
static bool is_valid_again(const struct planner *planner, const struct subject *subject)
{
    return !planner->request->is_live && subject->base != NULL && subject->base->spec == NULL;
}

/* For what the agent leaves alone before it asks for any change. */
static struct change no_change(struct arena *arena, const struct record *record, struct peer peer,
                               enum action action, const char *reason)
{
    struct change change = {.action = action, .from = record_running_spec(record), .to = peer.spec};
    if (reason != NULL) {
        texts_printf(arena, &change.reasons, "%s", reason);
    }
    return change;
}

static struct change change_of(struct planner *planner, const struct subject *subject,
                               struct peer peer, struct change_request *request)
{
    struct arena *arena = planner->arena;
    const struct record *record = request->record;
    if (peer.desire == DESIRE_INVALID) {
        return no_change(arena, record, peer, ACTION_REFUSED, subject->head->first_error);
    }
    if (is_untouched(subject)) {
        return no_change(arena, record, peer, ACTION_NONE, NULL);
    }
    if (peer.desire == DESIRE_UNKNOWN) {
        return no_change(arena, record, peer, ACTION_NONE,
                         "it is left alone, since nothing is deleted while a file has errors");
    }
    if (subject->live != NULL && subject->live->obstacle != NULL) {
        return no_change(arena, record, peer, peer.spec != NULL ? ACTION_REFUSED : ACTION_NONE,
                         subject->live->obstacle);
    }
    if (peer.spec == NULL && planner->request->is_live && record_running_spec(record) == NULL) {
        return no_change(arena, record, peer, ACTION_NONE, NULL);
    }
    if (peer.spec == NULL) {
        const char *untraced =
            catalog_why_untraced(planner->request->head, subject->id.namespace, subject->id.name);
        request->fleet.deletion_held =
            peers_why_deletion_waits(arena, &planner->peers, peer, untraced);
    } else if (record_is_new(record) && !is_valid_again(planner, subject)) {
        request->fleet.renamed_from = peers_old_name_of(&planner->peers, peer);
    }
    return change_for(arena, request);
}

static const char *wait_reason(struct arena *arena, const struct change_request *request,
                               enum obstacle obstacle)
{
    const struct attempt *attempt = &request->record->attempt;
    /* The agent knows reasons to hold a deletion back that a plan does not. */
    if (obstacle == OBSTACLE_NONE && request->goal == NULL && attempt->spec == NULL &&
        attempt->outcome == OUTCOME_HALTED) {
        obstacle = OBSTACLE_TRIED_BEFORE;
    }
    switch (obstacle) {
    case OBSTACLE_HOLD:
        return arena_printf(arena, "the cluster is on hold, so this waits for \"%s\"",
                            cluster_command(arena, request->id, "unhold"));
    case OBSTACLE_TRIED_BEFORE:
        return arena_printf(
            arena, "this was asked for before, and waits for \"%s\": %s",
            cluster_command(arena, request->id, request->goal != NULL ? "retry" : "prune"),
            text_or(attempt->message, "it failed"));
    case OBSTACLE_DELETION_HELD:
        return arena_printf(arena, "not deleted: %s. To delete one, run \"flinksync prune\"",
                            request->fleet.deletion_held);
    case OBSTACLE_BLOCKED:
        return arena_printf(arena, "the cluster is blocked: %s", request->record->message);
    default:
        return NULL;
    }
}

static struct planned_cluster plan_cluster(struct planner *planner, const struct subject *subject)
{
    struct arena *arena = planner->arena;
    const struct catalog_cluster *source = subject->head != NULL ? subject->head : subject->base;
    struct peer peer = peer_of(planner, subject);
    bool is_new = subject->record == NULL || is_valid_again(planner, subject);
    struct record first = record_first(peer.spec);
    const struct record *record = is_new ? &first : subject->record;
    struct change_request request = {
        .id = subject->id,
        .record = record,
        .goal = plan_goal_of(arena, record, subject->base != NULL ? subject->base->spec : NULL,
                             peer.spec),
        .is_held = record->held,
        .blockage = record->phase == PHASE_BLOCKED ? BLOCKS_STATEFUL : BLOCKS_NOTHING,
    };
    struct planned_cluster cluster = {
        .id = subject->id,
        .label = peer.label,
        .at = source != NULL ? source->at : (struct position){0},
        .is_invalid = peer.desire == DESIRE_INVALID,
        .change = change_of(planner, subject, peer, &request),
    };
    struct change *change = &cluster.change;
    spec_hold(arena, change->from);
    if (change->operation.kind != OPERATION_NONE) {
        cluster.wait_reason = wait_reason(arena, &request, change->obstacle);
    }
    bool is_unknown = change->action == ACTION_CREATE && is_valid_again(planner, subject);
    if (is_unknown) {
        change->action = ACTION_UPGRADE;
        change->fate = FATE_NONE;
        change->rolls_back = change->to->upgrade.rollback;
        change->reasons.items[0] = "its spec is valid again";
    }
    describe_cluster(arena, &cluster, record, planner->request->is_live);
    plan_note_reads(arena, &planner->plan, planner->request, &cluster, peer.spec);
    if (is_unknown && spec_is_stateful(change->to)) {
        cluster.state = "kept, if it had any";
    }
    return cluster;
}

static void note_waves(struct planner *planner)
{
    int upgrades = 0;
    int wave = planner->request->max_concurrent_upgrades;
    for (size_t i = 0; i < planner->plan.cluster_count; i++) {
        const struct planned_cluster *cluster = &planner->plan.clusters[i];
        upgrades += cluster->change.action == ACTION_UPGRADE && cluster->wait_reason == NULL;
    }
    if (upgrades > wave) {
        texts_printf(planner->arena, &planner->plan.notes,
                     "The %d upgrades go %d at a time. If one is rolled back, those that have not "
                     "begun wait.",
                     upgrades, wave);
    }
}

static const char *diagnostic_key(struct arena *arena, const struct diagnostic *diagnostic)
{
    return arena_printf(arena, "%s\n%s", text_or(diagnostic->at.file, ""), diagnostic->message);
}

/* A warning that the base has too is not this change's doing. */
static void collect_diagnostics(struct planner *planner)
{
    const struct catalog *base = planner->request->base;
    const struct diagnostics *found = &planner->request->head->diagnostics;
    struct plan *plan = &planner->plan;
    SCOPED_ARENA(scratch);
    SCOPED_TABLE(old);
    for (size_t i = 0; base != NULL && i < base->diagnostics.count; i++) {
        table_put(&old, diagnostic_key(&scratch, &base->diagnostics.items[i]), planner);
    }
    for (size_t i = 0; i < found->count; i++) {
        const struct diagnostic *diagnostic = &found->items[i];
        const char *text = diagnostic_text(&scratch, diagnostic);
        if (diagnostic->severity == SEVERITY_ERROR) {
            texts_printf(planner->arena, &plan->errors, "%s", text);
        } else if (table_get(&old, diagnostic_key(&scratch, diagnostic)) == NULL) {
            texts_printf(planner->arena, &plan->warnings, "%s", text);
        }
    }
    if (base != NULL && !base->complete && !plan->is_live) {
        texts_printf(planner->arena, &plan->notes,
                     "A file of the base is broken, so a cluster that is shown as new may exist.");
    }
}

struct plan plan_make(struct arena *arena, const struct plan_request *request)
{
    struct planner planner = {.arena = arena, .request = request};
    struct plan *plan = &planner.plan;
    gather_subjects(&planner);
    plan->is_live = request->is_live;
    plan->cluster_count = planner.subject_count;
    plan->clusters = ARENA_ARRAY(arena, struct planned_cluster, plan->cluster_count);
    planner.peers = (struct peers){.commit = "the planned one",
                                   .clusters_in_git = request->head->cluster_count,
                                   .max_deletes = request->max_deletes};
    for (size_t i = 0; i < plan->cluster_count; i++) {
        struct subject *subject = planner.subjects[i];
        subject->record = record_of(&planner, subject);
        if (subject->head == NULL || !is_valid_again(&planner, subject)) {
            peers_add(arena, &planner.peers, peer_of(&planner, subject));
        }
    }
    for (size_t i = 0; i < plan->cluster_count; i++) {
        plan->clusters[i] = plan_cluster(&planner, planner.subjects[i]);
    }
    note_waves(&planner);
    plan_add_objects(arena, plan, request);
    collect_diagnostics(&planner);
    return *plan;
}

bool plan_is_acceptable(const struct plan *plan)
{
    for (size_t i = 0; i < plan->cluster_count; i++) {
        if (plan->clusters[i].change.action == ACTION_REFUSED) {
            return false;
        }
    }
    for (size_t i = 0; i < plan->object_count; i++) {
        if (plan->objects[i].status.state == OBJECT_FAILED) {
            return false;
        }
    }
    return plan->errors.count == 0;
}

bool plan_is_empty(const struct plan *plan)
{
    for (size_t i = 0; i < plan->cluster_count; i++) {
        if (plan->clusters[i].change.action != ACTION_NONE) {
            return false;
        }
    }
    return plan->object_count == 0 && plan->errors.count == 0 && plan->warnings.count == 0;
}
