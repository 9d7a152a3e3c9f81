/* A spec file, with any defaults and templates among its documents, down to the manifests. */
#include <string.h>

#include "render/base/json.h"
#include "render/base/text.h"
#include "render/catalog/catalog.h"
#include "render/manifests/manifests.h"
#include "render/spec/compare.h"
#include "render/yaml/yaml.h"
#include "tests/fuzz/fuzz.h"

/* `render` prints YAML and the agent sends JSON, and the two must say the same. */
static void expect_one_meaning(struct arena *arena, const struct node *manifest)
{
    SCOPED_BUFFER(yaml);
    SCOPED_ERROR(error);
    yaml_write(&yaml, manifest);
    const struct node *read = yaml_parse(arena, "out", buffer_text(&yaml), yaml.length, &error);
    EXPECT(read != NULL && text_equal(json_text(arena, read), json_text(arena, manifest)));
}

static void expect_to_render(struct arena *arena, const struct cluster_spec *spec)
{
    struct release_identity release = {
        .number = 1,
        .job_id = "0123456789abcdef0123456789abcdef",
        .ha_id = release_ha_id(arena, spec->name, 1, "0123abcd"),
        .replicas = spec->task_manager.replicas,
        .parallelism = spec_parallelism(spec, spec->task_manager.replicas),
    };
    for (enum release_part part = 0; part < PART_COUNT; part++) {
        if (spec_has_part(spec, part)) {
            expect_one_meaning(arena, manifests_release_part(arena, spec, &release, part));
        }
    }
    const struct node *stable = manifests_render_stable(arena, spec, 1);
    EXPECT(list_count(stable) == manifests_list_stable(arena, spec).count);
    expect_one_meaning(arena, stable);
}

/* If it did not, each restart of the agent would see a change. */
static void expect_to_come_back_from_storage(struct arena *arena, const struct cluster_spec *spec)
{
    SCOPED_ERROR(error);
    const struct cluster_spec *stored =
        spec_from_stored_text(arena, spec_stored_text(arena, spec), &error);
    EXPECT(spec_equal(stored, spec));
    EXPECT(spec_compare(arena, stored, spec).count == 0);
}

/* A job is put on whatever its cluster comes to run, which may even be an application by then. */
static void expect_to_fit_any_cluster(struct arena *arena, const struct cluster_spec *job,
                                      const struct catalog *catalog)
{
    for (size_t i = 0; i < MIN(catalog->cluster_count, 4); i++) {
        const struct cluster_spec *cluster = catalog->clusters[i].spec;
        if (cluster != NULL && cluster->session == NULL) {
            const struct cluster_spec *moved = spec_on_session(arena, job, cluster);
            EXPECT(spec_equal(moved, job) && spec_is_on_session(moved, cluster));
            expect_to_render(arena, moved);
            expect_to_come_back_from_storage(arena, moved);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_ARENA(arena);
    char *bytes = memcpy(arena_alloc(&arena, size + 1), data, size);
    struct source_file file = {.path = "specs.yaml", .bytes = bytes, .size = size};
    struct catalog_options options = {.default_namespace = "default"};
    struct catalog catalog = catalog_load(&arena, &file, 1, &options);
    for (size_t i = 0; i < catalog.cluster_count; i++) {
        const struct catalog_cluster *cluster = &catalog.clusters[i];
        EXPECT(cluster->spec != NULL || cluster->first_error != NULL);
        if (cluster->spec != NULL) {
            expect_to_render(&arena, cluster->spec);
            expect_to_come_back_from_storage(&arena, cluster->spec);
        }
        if (spec_session(cluster->spec) != NULL) {
            expect_to_fit_any_cluster(&arena, cluster->spec, &catalog);
        }
    }
    return 0;
}
