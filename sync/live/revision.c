#include "sync/live/revision.h"

#include "render/base/text.h"

static const char *const PART_KEYS[PART_COUNT] = {
    [PART_CONFIG] = "config",
    [PART_GATE] = "gate",
    [PART_SERVICE] = "service",
    [PART_JOB_MANAGER] = "jobManager",
    [PART_TASK_MANAGER] = "taskManager",
};

struct kube_ref revision_ref(struct arena *arena, struct cluster_id id, int number)
{
    return (struct kube_ref){&KUBE_CONTROLLER_REVISION, id.namespace,
                             arena_printf(arena, "%s-r%d", id.name, number), NULL};
}

struct release_identity revision_identity(const struct release *release)
{
    return (struct release_identity){
        .number = release->number,
        .job_id = release->run.job_id,
        .ha_id = release->ha_id,
        .replicas = release->replicas,
        .parallelism = release->first_parallelism,
        .caps = release->first_caps,
        .is_hot = release->is_hot,
        .preflight = release->preflight,
    };
}

struct node *revision_new(struct arena *arena, struct cluster_id id, const struct release *release)
{
    struct node *revision = kube_new_object(arena, revision_ref(arena, id, release->number));
    struct node *labels = manifests_labels(arena, id.name, release->number, NULL);
    map_set(arena, map_get(revision, "metadata"), "labels", labels);
    map_set_string(arena, labels, LABEL_NO_SECRETS, "true");
    map_set_integer(arena, revision, "revision", release->number);

    struct release_identity identity = revision_identity(release);
    struct node *data = map_ensure(arena, revision, "data");
    map_set_integer(arena, data, "formatVersion", REVISION_FORMAT);
    map_set_string(arena, data, "commit", release->commit);
    map_set_string(arena, data, "jobId", identity.job_id);
    map_set_string(arena, data, "haId", identity.ha_id);
    map_set_integer(arena, data, "replicas", identity.replicas);
    map_set_integer(arena, data, "parallelism", identity.parallelism);
    map_set_string(arena, data, "caps", identity.caps);
    map_set_bool(arena, data, "isHot", identity.is_hot);
    map_set_bool(arena, data, "hasCompanion", release->has_companion);
    map_set_string(arena, data, "spec", spec_stored_text(arena, release->spec));
    struct node *parts = map_ensure(arena, data, "parts");
    for (enum release_part part = 0; part < PART_COUNT; part++) {
        if (spec_has_part(release->spec, part)) {
            map_set(arena, parts, PART_KEYS[part],
                    manifests_release_part(arena, release->spec, &identity, part));
        }
    }
    return revision;
}

static const struct node *readable_data(const struct node *revision)
{
    const struct node *data = map_get(revision, "data");
    return map_integer(data, "formatVersion", 0) == REVISION_FORMAT ? data : NULL;
}

const struct stored_release *revision_read(struct arena *arena, const struct node *revision)
{
    SCOPED_ERROR(unreadable);
    const struct node *data = readable_data(revision);
    const char *text = map_string(data, "spec");
    const struct cluster_spec *spec =
        text != NULL ? spec_from_stored_text(arena, text, &unreadable) : NULL;
    if (spec == NULL || (spec->job.present && map_string(data, "jobId") == NULL)) {
        return NULL;
    }
    struct stored_release *stored = ARENA_NEW(arena, struct stored_release);
    stored->spec = spec;
    stored->commit = arena_text(arena, map_string(data, "commit"));
    stored->has_companion = map_bool(data, "hasCompanion", false);
    stored->identity = (struct release_identity){
        .number = (int)map_integer(revision, "revision", 0),
        .job_id = arena_text(arena, map_string(data, "jobId")),
        .ha_id = arena_text(arena, map_string(data, "haId")),
        .replicas = (int)map_integer(data, "replicas", 0),
        .parallelism = (int)map_integer(data, "parallelism", 0),
        .caps = arena_text(arena, map_string(data, "caps")),
        .is_hot = map_bool(data, "isHot", false),
    };
    return stored;
}

bool revision_is_of(const struct node *revision, const struct release *release)
{
    const struct node *data = readable_data(revision);
    /* 0.1.0 gave some hot releases a second job. A session job gets its HA id only later. */
    return data != NULL &&
           (release->is_hot || text_equal(map_string(data, "jobId"), release->run.job_id)) &&
           (release->spec->session != NULL || text_equal(map_string(data, "haId"), release->ha_id));
}

struct node *revision_part(struct arena *arena, const struct node *revision, enum release_part part,
                           int replicas)
{
    const struct node *stored = map_get(map_get(readable_data(revision), "parts"), PART_KEYS[part]);
    if (!node_is(map_get(stored, "metadata"), NODE_MAP)) {
        return NULL;
    }
    struct node *manifest = map_add_missing(arena, node_map(arena), stored);
    if (part == PART_TASK_MANAGER) {
        struct node *spec = map_add_missing(arena, node_map(arena), map_get(stored, "spec"));
        map_set_integer(arena, spec, "replicas", replicas);
        map_set(arena, manifest, "spec", spec);
    }
    return manifest;
}
