#include "agent/drift/report.h"

#include <string.h>

#include "render/base/json.h"
#include "render/base/text.h"
#include "sync/decide/query/drift.h"
#include "sync/io/task.h"
#include "sync/live/world.h"
#include "sync/model/record_codec.h"
#include "sync/objects/pass.h"

enum {
    CLUSTERS_AT_ONCE = 16,
    MAX_NAMESPACES_LISTED_SINGLY = 8,
    MAX_LOOKS = 3,
};

struct scan {
    struct arena *arena;
    const struct catalog *catalog;
    struct world world;
    struct port port;
    struct cluster_drift *clusters;
};

static void take_view(struct arena *arena, struct cluster_drift *cluster, struct drift_view view)
{
    for (size_t i = 0; i < view.findings.count; i++) {
        drift_add(arena, &cluster->findings, view.findings.items[i]);
    }
    cluster->unchecked = drift_join(arena, cluster->unchecked, arena_text(arena, view.unchecked));
}

static bool look_at(struct scan *scan, const struct catalog_cluster *wanted,
                    const struct resource *resource, struct cluster_drift *cluster,
                    struct error *error)
{
    SCOPED_ARENA(scratch);
    *cluster = (struct cluster_drift){.id = cluster->id, .label = cluster->label};
    if (resource->status == NULL) {
        return true;
    }
    const struct node *status =
        json_parse(&scratch, resource->status, strlen(resource->status), error);
    const struct record *record =
        status != NULL ? record_decode(&scratch, status, &wanted->spec, 1, error) : NULL;
    struct observed seen = {0};
    if (record == NULL ||
        !world_observe(&scan->world, &scratch, cluster->id, record, 0, &seen, error)) {
        return false;
    }
    const struct cluster_spec *running = record_running_spec(record);
    cluster->is_deployed = running != NULL;
    cluster->awaits_commit = running != NULL && !spec_equal(wanted->spec, record->applied);
    cluster->is_held = resource->overrides.hold.on;
    cluster->policy = running != NULL ? running->drift : DRIFT_HEAL;
    take_view(scan->arena, cluster, drift_of_job(&scratch, record, &seen.flink));
    take_view(scan->arena, cluster, seen.drift);
    return true;
}

/* The agent may have moved on since the record was listed, and its own doings are no drift. */
static bool look_until_sure(struct scan *scan, const struct catalog_cluster *wanted,
                            struct cluster_drift *cluster, struct error *error)
{
    SCOPED_ARENA(scratch);
    const struct port *port = &scan->port;
    struct resource resource = {0};
    if (!port->read_resource(port->context, &scratch, cluster->id, false, &resource, error)) {
        return false;
    }
    for (int looks = 0; looks < MAX_LOOKS; looks++) {
        const char *version = resource.version;
        if (!look_at(scan, wanted, &resource, cluster, error)) {
            return false;
        }
        if (cluster->findings.count > 0 &&
            !port->read_resource(port->context, &scratch, cluster->id, true, &resource, error)) {
            return false;
        }
        if (text_equal(version, resource.version)) {
            return true;
        }
    }
    cluster->findings.count = 0;
    return error_set(error, "the agent is changing it right now");
}

static void visit(void *context, size_t index)
{
    SCOPED_ERROR(error);
    struct scan *scan = context;
    const struct catalog_cluster *wanted = &scan->catalog->clusters[index];
    struct cluster_drift *cluster = &scan->clusters[index];
    cluster->id = (struct cluster_id){wanted->namespace, wanted->name};
    cluster->label = cluster_label(scan->arena, cluster->id);
    if (!look_until_sure(scan, wanted, cluster, &error)) {
        cluster->is_deployed = true;
        cluster->unchecked = arena_printf(scan->arena, "anything: %s", error.message);
    }
}

static struct cache *listed_cache(struct kube *kube, struct texts namespaces, struct error *error)
{
    struct cache *cache =
        cache_new(kube, namespaces.items, namespaces.count, (struct cache_listener){0});
    cache_skip_task_manager_pods(cache);
    if (cache_list(cache, error)) {
        return cache;
    }
    cache_free(cache);
    return NULL;
}

/* Listing everywhere at once takes fewer requests, and a right that the user may not have. */
static struct cache *list_objects(struct arena *arena, struct kube *kube,
                                  const struct catalog *catalog, struct error *error)
{
    struct texts namespaces = {0};
    for (size_t i = 0; i < catalog->cluster_count; i++) {
        const char *namespace = catalog->clusters[i].namespace;
        if (i == 0 || !text_equal(namespace, catalog->clusters[i - 1].namespace)) {
            texts_printf(arena, &namespaces, "%s", namespace);
        }
    }
    SCOPED_ERROR(everywhere);
    struct cache *cache = namespaces.count > MAX_NAMESPACES_LISTED_SINGLY
                              ? listed_cache(kube, (struct texts){0}, &everywhere)
                              : NULL;
    return cache != NULL ? cache : listed_cache(kube, namespaces, error);
}

static void add_objects(struct arena *arena, struct kube *kube, const struct catalog *catalog,
                        struct drift_report *report)
{
    struct object_report all = {0};
    bool has_any = false;
    for (size_t i = 0; i < catalog->object_count; i++) {
        has_any = has_any || catalog->objects[i].is_managed;
    }
    if (has_any) {
        all = objects_inspect(arena, (struct object_options){.kube = kube}, catalog);
    }
    report->objects.trouble = all.trouble;
    for (size_t i = 0; all.trouble != NULL && i < catalog->object_count; i++) {
        report->unchecked_object_count += catalog->objects[i].is_managed;
    }
    for (size_t i = 0; i < all.count; i++) {
        struct object_status status = all.items[i];
        if (status.scope != NULL || !(status.is_in_inventory || status.state == OBJECT_FOREIGN)) {
            continue;
        }
        /* Against a manifest that has not been applied, a finding may be just what is new in it. */
        status.findings.count = status.state == OBJECT_DRIFTED ? status.findings.count : 0;
        if (status.state == OBJECT_RETRYING || status.state == OBJECT_FAILED) {
            status.state = OBJECT_UNCHECKED;
        }
        report->drifted_object_count += status.state == OBJECT_DRIFTED;
        report->unchecked_object_count += status.state == OBJECT_UNCHECKED;
        *ARENA_PUSH(arena, report->objects.items, report->objects.count) = status;
    }
}

bool drift_report_make(struct arena *arena, struct kube *kube, const struct catalog *catalog,
                       struct drift_report *out, struct error *error)
{
    struct scan scan = {
        .arena = arena,
        .catalog = catalog,
        .world = {.kube = kube,
                  .only_drift = true,
                  .cache = list_objects(arena, kube, catalog, error)},
        .clusters = ARENA_ARRAY(arena, struct cluster_drift, catalog->cluster_count),
    };
    if (scan.world.cache == NULL) {
        return false;
    }
    scan.port = world_port(&scan.world);
    task_for_each(catalog->cluster_count, CLUSTERS_AT_ONCE, visit, &scan);
    cache_free(scan.world.cache);
    world_release(&scan.world);

    *out = (struct drift_report){.clusters = scan.clusters, .count = catalog->cluster_count};
    for (size_t i = 0; i < out->count; i++) {
        out->drifted_count += out->clusters[i].findings.count > 0;
        out->unchecked_count += out->clusters[i].unchecked != NULL;
    }
    add_objects(arena, kube, catalog, out);
    return !task_cancelled() || error_set(error, "interrupted");
}
