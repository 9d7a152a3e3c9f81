#include "tests/sim/watch.h"

#include <string.h>

#include "tests/sim/api_server.h"
#include "tests/sim/world.h"

static struct version *publish(struct cluster *cluster, enum stream stream)
{
    struct version *version = ARENA_NEW(&cluster->world->arena, struct version);
    bool is_slow = chance_one_in(&cluster->world->chance, 12);
    version->arrives_at = cluster->world->now + cluster_delay(cluster, 1, is_slow ? 80 : 4);
    if (cluster->newest[stream] != NULL) {
        cluster->newest[stream]->newer = version;
    }
    cluster->newest[stream] = version;
    return version;
}

void watch_publish_resource(struct cluster *cluster)
{
    publish(cluster, STREAM_RESOURCE)->resource = cluster->resource;
}

void watch_publish_objects(struct cluster *cluster)
{
    struct version *version = publish(cluster, STREAM_OBJECTS);
    version->has_front = api_has_object(cluster, "Service");
    version->front_release = version->has_front ? cluster->front_release : 0;
    for (const struct workload *each = cluster->workloads; each != NULL; each = each->next) {
        if (!workload_exists(each)) {
            continue;
        }
        struct release_view *view =
            ARENA_PUSH(&cluster->world->arena, version->releases, version->release_count);
        *view = (struct release_view){
            .number = each->identity.number,
            .has_replica_sets = workload_has_replica_sets(each),
            .task_manager_replicas = each->has[PART_TASK_MANAGER] ? each->task_managers : 0,
            .gate = each->gate,
            .gate_version = each->gate_version,
            .stored = each->stored,
        };
        memcpy(view->has, each->has, sizeof(view->has));
    }
}

static struct pod_view pod_view_of(const struct workload *workload, const struct pod *pod)
{
    bool running = pod->process != PROCESS_NONE;
    return (struct pod_view){
        .name = pod->name,
        .uid = pod->uid,
        .address = pod->scheduled ? pod->name : NULL,
        .is_job_manager = pod->is_job_manager,
        .terminating = pod->gone_at != 0,
        .running = running,
        .running_since = running ? pod->starts_at : 0,
        .serving_since = pod->process == PROCESS_UP ? pod->boots_at : 0,
        .ready = pod->is_job_manager && workload->spec->session == NULL ? pod->process == PROCESS_UP
                                                                        : running,
        .restarts = pod->restarts,
        .never_started = pod->never_started,
        .trouble = pod->trouble,
        .cause = pod->cause,
    };
}

void watch_publish_pods(struct cluster *cluster)
{
    struct arena *arena = &cluster->world->arena;
    struct version *version = publish(cluster, STREAM_PODS);
    for (const struct workload *each = cluster->workloads; each != NULL; each = each->next) {
        if (each->pods == NULL) {
            continue;
        }
        struct release_view *view = ARENA_PUSH(arena, version->releases, version->release_count);
        struct pod_view *pods = NULL;
        for (const struct pod *pod = each->pods; pod != NULL; pod = pod->next) {
            *ARENA_PUSH(arena, pods, view->pod_count) = pod_view_of(each, pod);
        }
        view->number = each->identity.number;
        view->pods = pods;
    }
}

struct cache cache_new(const struct cluster *cluster)
{
    struct cache cache = {0};
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        cache.at[stream] = cluster->newest[stream];
    }
    return cache;
}

unsigned cache_follow(struct cache *cache, millis now, millis *next)
{
    unsigned moved = 0;
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        millis stalled_until = cache->stalled_until[stream];
        for (const struct version *newer = cache->at[stream]->newer; newer != NULL;
             newer = newer->newer) {
            millis at = newer->arrives_at > stalled_until ? newer->arrives_at : stalled_until;
            if (at > now) {
                *next = at < *next ? at : *next;
                break;
            }
            cache->at[stream] = newer;
            moved |= BIT(stream);
        }
    }
    return moved;
}

static bool has_objects(const struct release_view *view)
{
    for (int part = 0; part < PART_COUNT; part++) {
        if (view->has[part]) {
            return true;
        }
    }
    return false;
}

static struct release_view *view_numbered(struct release_view *views, size_t *count, int number)
{
    for (size_t i = 0; i < *count; i++) {
        if (views[i].number == number) {
            return &views[i];
        }
    }
    views[*count].number = number;
    return &views[(*count)++];
}

void cache_observe(const struct cache *cache, const struct cluster *cluster, struct arena *arena,
                   unsigned looks, struct observed *out)
{
    bool fresh = (looks & LOOK_FRESH) != 0;
    const struct version *objects =
        fresh ? cluster->newest[STREAM_OBJECTS] : cache->at[STREAM_OBJECTS];
    const struct version *pods = fresh ? cluster->newest[STREAM_PODS] : cache->at[STREAM_PODS];
    struct release_view *views =
        ARENA_ARRAY(arena, struct release_view, objects->release_count + pods->release_count);
    size_t count = 0;
    for (size_t i = 0; i < objects->release_count; i++) {
        struct release_view view = objects->releases[i];
        view.has_replica_sets = fresh && view.has_replica_sets;
        view.stored = (looks & LOOK_STORED) != 0 ? view.stored : NULL;
        if (has_objects(&view) || view.has_replica_sets || view.stored != NULL) {
            views[count++] = view;
        }
    }
    for (size_t i = 0; i < pods->release_count; i++) {
        struct release_view *view = view_numbered(views, &count, pods->releases[i].number);
        view->pods = pods->releases[i].pods;
        view->pod_count = pods->releases[i].pod_count;
    }
    out->releases = views;
    out->release_count = count;
    out->has_front = objects->has_front;
    out->front_release = objects->front_release;
    out->operator_runs_it = (looks & LOOK_OPERATOR) != 0 && cluster->weather.operator_runs_it;
    out->theirs = out->operator_runs_it ? cluster->weather.theirs : (struct operator_view){0};
}
