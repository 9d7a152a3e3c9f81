#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "render/base/json.h"
#include "render/catalog/catalog.h"
#include "render/manifests/manifests.h"
#include "render/spec/contents.h"

#define ORDERS                                                                                     \
    "apiVersion: flinksync.dev/v1\nkind: FlinkCluster\nmetadata: {name: orders}\nspec: {image: "   \
    "flink, flinkVersion: '2.1', podTemplate: {spec: {imagePullSecrets: [{name: db}], volumes: "   \
    "[{name: v, projected: {sources: [{configMap: {name: rules}}, {secret: {name: db}}]}}]}}}\n"
#define RULES(text)                                                                                \
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rules}\ndata: {a: " text "}\n"
#define DB(rest) "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n" rest "\n"

static const struct cluster_spec *beside(struct arena *arena, struct catalog_memo *memo,
                                         const char *text)
{
    struct source_file files[] = {{"orders.yaml", ORDERS, .size = strlen(ORDERS)},
                                  {"beside.yaml", text, .size = strlen(text)}};
    struct catalog_options options = {.memo = memo};
    struct catalog catalog = catalog_load(arena, files, ARRAY_LENGTH(files), &options);
    assert_non_null(catalog.clusters[0].spec);
    return catalog.clusters[0].spec;
}

static const struct object_read *read_of(const struct cluster_spec *spec, const char *kind)
{
    return reads_find(spec_reads(spec), kind, text_equal(kind, "Secret") ? "db" : "rules");
}

static void a_remembered_spec_follows_the_file_beside_it(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    CLEANUP(catalog_memo_release) struct catalog_memo memo = {0};
    const struct cluster_spec *first = beside(&arena, &memo, RULES("one"));
    assert_false(spec_equal(first, beside(&arena, &memo, RULES("two"))));
    assert_true(spec_equal(first, beside(&arena, &memo, RULES("one"))));
    assert_int_equal(read_of(beside(&arena, &memo, ""), "ConfigMap")->source, READ_OUTSIDE_GIT);
}

static void content_is_kept_for_as_long_as_a_spec_names_it(void **state)
{
    (void)state;
    SCOPED_ARENA(texts);
    SCOPED_ARENA(in_git);
    SCOPED_ARENA(on_record);
    SCOPED_ERROR(error);
    const struct cluster_spec *spec = beside(&in_git, NULL, RULES("the-content"));
    const char *digest = arena_text(&texts, read_of(spec, "ConfigMap")->digest);
    assert_false(text_contains(spec_stored_text(&on_record, spec), "the-content"));
    const struct cluster_spec *stored =
        spec_from_stored_text(&on_record, spec_stored_text(&on_record, spec), &error);
    assert_true(spec_equal(spec, stored) && spec_knows_the_same(spec, stored));
    assert_string_equal(spec_stored_text(&on_record, spec), spec_stored_text(&on_record, stored));

    arena_release(&in_git);
    assert_string_equal(contents_find(digest), "{\"data\":{\"a\":\"the-content\"}}");
    arena_release(&on_record);
    assert_null(contents_find(digest));
}

static void nothing_of_a_secret_is_stored_without_a_key(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *one = beside(&arena, NULL, DB("stringData: {a: one}"));
    const struct cluster_spec *two = beside(&arena, NULL, DB("stringData: {a: two}"));
    assert_false(spec_equal(one, two));
    assert_string_equal(spec_stored_text(&arena, one), spec_stored_text(&arena, two));
}

static void ciphertext_is_no_content(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct object_read *read = read_of(
        beside(&arena, NULL, DB("stringData: {a: 'ENC[AES256_GCM,data:AA]'}\nsops: {mac: x}")),
        "Secret");
    assert_true(read_is_in_git(read));
    assert_false(read_is_copied(read));
    assert_null(contents_find(read->private_digest));
}

static void pods_read_the_copies_and_pull_with_the_original(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct object_read reads[] = {{"ConfigMap", "rules", READ_FROM_GIT, .digest = "1"},
                                        {"Secret", "db", READ_FROM_GIT, .digest = "2"}};
    const struct cluster_spec *spec = spec_with_reads(
        &arena, beside(&arena, NULL, ""), (struct object_reads){reads, ARRAY_LENGTH(reads)});
    struct release_identity release = {.number = 1, .replicas = 1};
    const struct node *pod = node_find(
        manifests_release_part(&arena, spec, &release, PART_TASK_MANAGER), "spec.template.spec");
    const char *volumes = json_text(&arena, map_get(pod, "volumes"));
    /* The names are in running pods, and must never change. */
    assert_true(text_contains(volumes, "{\"configMap\":{\"name\":\"rules-copy-f43a6ca286c1\"}}"));
    assert_true(text_contains(volumes, "{\"secret\":{\"name\":\"db-copy-4d660150e640\"}}"));
    assert_string_equal(json_text(&arena, map_get(pod, "imagePullSecrets")), "[{\"name\":\"db\"}]");
}

static void the_longest_names_give_good_and_distinct_copies(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const char *names[2];
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        struct object_read read = {"Secret", arena_printf(&arena, "%0199d.%053zu", 0, i),
                                   .digest = "1"};
        names[i] = manifests_copy_ref(&arena, "orders", &read).name;
        assert_true(strlen(names[i]) <= 253 && !text_contains(names[i], ".-"));
    }
    assert_string_not_equal(names[0], names[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_remembered_spec_follows_the_file_beside_it),
        cmocka_unit_test(content_is_kept_for_as_long_as_a_spec_names_it),
        cmocka_unit_test(nothing_of_a_secret_is_stored_without_a_key),
        cmocka_unit_test(ciphertext_is_no_content),
        cmocka_unit_test(pods_read_the_copies_and_pull_with_the_original),
        cmocka_unit_test(the_longest_names_give_good_and_distinct_copies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
