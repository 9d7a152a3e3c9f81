#include "tests/sim/world.h"

#include <stdlib.h>
#include <string.h>

#include "render/base/json.h"
#include "sync/model/record_codec.h"
#include "tests/sim/agent.h"

struct world *world_new(uint64_t seed, bool tracing)
{
    struct world *world = memory_alloc(sizeof(*world));
    world->chance.state = seed;
    world->now = WORLD_BEGINS;
    world->tracing = tracing;
    world->alarm_at = NEVER;
    world->options =
        (struct fleet_options){.agent = "default", .max_concurrent_upgrades = 3, .max_deletes = 3};
    return world;
}

void world_free(struct world *world)
{
    agents_free(world);
    arena_release(&world->arena);
    free(world);
}

struct cluster *world_add_cluster(struct world *world, const char *name, struct blueprint blueprint)
{
    struct cluster *cluster = ARENA_NEW(&world->arena, struct cluster);
    *cluster = (struct cluster){
        .world = world,
        .id = {.namespace = "streaming", .name = arena_text(&world->arena, name)},
        .index = world->cluster_count,
        .blueprint = blueprint,
        .in_git = true,
        .resource.overrides.replicas = -1,
    };
    world->clusters[world->cluster_count++] = cluster;
    watch_publish_resource(cluster);
    watch_publish_objects(cluster);
    watch_publish_pods(cluster);
    return cluster;
}

struct cluster *world_find_cluster(const struct world *world, const char *name)
{
    for (size_t i = 0; i < world->cluster_count; i++) {
        if (text_equal(world->clusters[i]->id.name, name)) {
            return world->clusters[i];
        }
    }
    return NULL;
}

void world_fail(struct world *world, const char *format, ...)
{
    if (world->failure != NULL) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    world->failure = arena_vprintf(&world->arena, format, arguments);
    va_end(arguments);
    TRACE(world, "FAILURE", "%s", world->failure);
}

void world_disturb(struct world *world, millis until)
{
    if (until > world->disturbed_until) {
        world->disturbed_until = until;
    }
}

const char *world_serial(struct world *world)
{
    return arena_printf(&world->arena, "%d", ++world->serial);
}

bool cluster_is_due(struct cluster *cluster, millis moment)
{
    if (moment <= cluster->world->now) {
        return true;
    }
    if (moment < cluster->due) {
        cluster->due = moment;
    }
    return false;
}

millis cluster_delay(struct cluster *cluster, millis shortest, millis longest)
{
    return chance_between(&cluster->world->chance, shortest, longest);
}

void cluster_changed(struct cluster *cluster)
{
    cluster->changed = true;
}

void objects_changed(struct cluster *cluster)
{
    cluster->changed = true;
    cluster->objects_unpublished = true;
}

void pods_changed(struct cluster *cluster)
{
    cluster->changed = true;
    cluster->pods_unpublished = true;
}

static void apply_rules(struct cluster *cluster)
{
    cluster->changed = false;
    cluster->due = NEVER;
    for (struct workload *each = cluster->workloads; each != NULL; each = each->next) {
        if (workload_exists(each) || session_job_is_left(each) || each->flink.leader != NULL ||
            each->evidence.well_at_parallelism > 0) {
            kubernetes_advance(each);
            flink_advance(each);
            judge_watch(each);
        }
    }
}

static void publish(struct cluster *cluster)
{
    if (cluster->objects_unpublished) {
        watch_publish_objects(cluster);
    }
    if (cluster->pods_unpublished) {
        watch_publish_pods(cluster);
    }
    cluster->objects_unpublished = false;
    cluster->pods_unpublished = false;
}

void cluster_advance(struct cluster *cluster)
{
    struct world *world = cluster->world;
    size_t first = world->has_session_jobs ? 0 : cluster->index;
    size_t end = world->has_session_jobs ? world->cluster_count : first + 1;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = first; i < end; i++) {
            changed |= i > first && world->clusters[i]->changed;
            apply_rules(world->clusters[i]);
        }
        for (size_t i = first; i < end; i++) {
            changed |= world->clusters[i]->changed;
        }
    }
    for (size_t i = first; i < end; i++) {
        traffic_follow(world->clusters[i]);
        publish(world->clusters[i]);
    }
}

/* Gives the next moment at which a model is due. */
static millis advance_models(struct world *world)
{
    for (size_t i = 0; i < world->cluster_count; i++) {
        struct cluster *cluster = world->clusters[i];
        if (cluster->due <= world->now || cluster->changed) {
            cluster_advance(cluster);
        }
    }
    millis next = NEVER;
    for (size_t i = 0; i < world->cluster_count; i++) {
        next = MIN(world->clusters[i]->due, next);
    }
    return next;
}

void world_run(struct world *world, millis end, bool (*done)(void *subject), void *subject)
{
    for (size_t i = 0; i < world->cluster_count; i++) {
        cluster_changed(world->clusters[i]);
    }
    while (world->failure == NULL) {
        if (world->alarm_at <= world->now) {
            world->alarm_at = NEVER;
            world->on_alarm(world);
        }
        millis next = advance_models(world);
        if (world->now >= end || (done != NULL && done(subject))) {
            return;
        }
        if (!agents_act(world, &next)) {
            next = world->alarm_at < next ? world->alarm_at : next;
            world->now = end < next ? end : next;
        }
    }
}

void run_for(struct world *world, millis duration)
{
    world_run(world, world->now + duration, NULL, NULL);
}

const struct record *cluster_record_from(struct cluster *cluster, const char *status)
{
    static const struct record BLANK = {0};
    if (status == NULL) {
        return &BLANK;
    }
    if (status != cluster->decoded_status) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(error);
        struct world *world = cluster->world;
        const struct cluster_spec *known[] = {
            repository_spec(cluster),
            cluster->workloads == NULL ? NULL : cluster->workloads->spec,
            cluster->decoded == NULL ? NULL : cluster->decoded->applied,
        };
        const struct node *tree = json_parse(&scratch, status, strlen(status), &error);
        const struct record *record =
            tree == NULL ? NULL
                         : record_decode(&world->arena, tree, known, ARRAY_LENGTH(known), &error);
        if (record == NULL) {
            world_fail(world, "the stored record cannot be read: %s", error.message);
            return &BLANK;
        }
        cluster->decoded = record;
        cluster->decoded_status = status;
    }
    return cluster->decoded;
}

const struct record *cluster_record(struct cluster *cluster)
{
    return cluster_record_from(cluster, cluster->resource.status);
}

struct workload *cluster_live_workload(const struct cluster *cluster)
{
    for (struct workload *each = cluster->workloads; each != NULL; each = each->next) {
        if (each->flink.leader != NULL &&
            (!each->spec->job.present || job_is_live(&each->flink.job))) {
            return each;
        }
    }
    return NULL;
}
