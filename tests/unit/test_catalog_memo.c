#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "render/base/text.h"
#include "render/catalog/catalog.h"

#define OURS "apiVersion: flinksync.dev/v1\n"
#define DEFAULTS(image)                                                                            \
    OURS "kind: FlinkDefaults\nspec: {image: " image ", flinkVersion: '2.1', jobManager: "         \
         "{resource: {cpu: 1, memory: 2Gi}}, taskManager: {resource: {cpu: 1, memory: 2Gi}}}\n"
#define CLUSTER(name, spec) OURS "kind: FlinkCluster\nmetadata: {name: " name "}\nspec: " spec "\n"

enum {
    MAX_FILES = 8
};

struct history {
    struct arena arena;
    struct catalog_memo memo;
    struct source_file files[MAX_FILES];
    size_t file_count;
};

static void assert_same(struct arena *arena, struct catalog left, struct catalog right)
{
    assert_int_equal(left.complete, right.complete);
    assert_int_equal(left.object_count, right.object_count);
    assert_int_equal(left.diagnostics.count, right.diagnostics.count);
    for (size_t i = 0; i < left.diagnostics.count; i++) {
        assert_string_equal(diagnostic_text(arena, &left.diagnostics.items[i]),
                            diagnostic_text(arena, &right.diagnostics.items[i]));
    }
    assert_int_equal(left.cluster_count, right.cluster_count);
    for (size_t i = 0; i < left.cluster_count; i++) {
        assert_string_equal(left.clusters[i].name, right.clusters[i].name);
        assert_string_equal(left.clusters[i].namespace, right.clusters[i].namespace);
        assert_string_equal(position_text(arena, left.clusters[i].at),
                            position_text(arena, right.clusters[i].at));
        assert_true(spec_equal(left.clusters[i].spec, right.clusters[i].spec));
        assert_true(text_equal(left.clusters[i].template, right.clusters[i].template));
    }
}

/* Writes one file and loads all, twice with the memo. Each must give what a plain load gives. */
static struct catalog commit(struct history *history, const char *path, const char *text)
{
    size_t at = 0;
    while (at < history->file_count && !text_equal(history->files[at].path, path)) {
        at++;
    }
    history->file_count += at == history->file_count;
    history->files[at] = (struct source_file){.path = path, .bytes = text, .size = strlen(text)};

    struct arena *arena = &history->arena;
    struct catalog_options options = {.memo = &history->memo};
    struct catalog plain = catalog_load(arena, history->files, history->file_count, NULL);
    struct catalog first = catalog_load(arena, history->files, history->file_count, &options);
    assert_same(arena, first, plain);
    assert_same(arena, catalog_load(arena, history->files, history->file_count, &options), plain);
    return first;
}

static void finish(struct history *history)
{
    catalog_memo_release(&history->memo);
    arena_release(&history->arena);
}

static void only_the_file_that_changed_is_resolved_again(void **state)
{
    (void)state;
    struct history history = {0};
    commit(&history, "defaults.yaml", DEFAULTS("one"));
    commit(&history, "a.yaml", CLUSTER("a", "{}"));
    struct catalog before = commit(&history, "b.yaml", CLUSTER("b", "{}"));
    struct catalog after = commit(&history, "b.yaml", CLUSTER("b", "{image: two}"));

    assert_non_null(after.clusters[0].spec);
    assert_ptr_equal(after.clusters[0].spec, before.clusters[0].spec);
    assert_string_equal(after.clusters[1].spec->image, "two");
    finish(&history);
}

static void a_file_that_stays_the_same_still_follows_what_changes_around_it(void **state)
{
    (void)state;
    struct history history = {0};
    commit(&history, "defaults.yaml", DEFAULTS("one"));
    commit(&history, "prod/a.yaml", CLUSTER("a", "{}"));

    struct catalog catalog = commit(&history, "defaults.yaml", DEFAULTS("two"));
    assert_string_equal(catalog.clusters[0].spec->image, "two");
    catalog = commit(&history, "prod/shared.yaml", DEFAULTS("three"));
    assert_string_equal(catalog.clusters[0].spec->image, "three");
    assert_null(commit(&history, "prod/shared.yaml", "kind: FlinkDefaults\n[").clusters[0].spec);
    assert_non_null(commit(&history, "prod/shared.yaml", DEFAULTS("one")).clusters[0].spec);
    assert_null(commit(&history, "twin.yaml", CLUSTER("a", "{}")).clusters[0].spec);
    commit(&history, "twin.yaml", "apiVersion: v1\nkind: Secret\n---\n" CLUSTER("b", "{}"));
    finish(&history);
}

static void a_remembered_cluster_still_names_its_template(void **state)
{
    (void)state;
    struct history history = {0};
    commit(&history, "defaults.yaml", DEFAULTS("one"));
    commit(&history, "t.yaml", OURS "kind: FlinkTemplate\nmetadata: {name: t}\nspec: {}\n");
    commit(&history, "a.yaml", CLUSTER("a", "{template: t}"));
    struct catalog catalog = commit(&history, "b.yaml", CLUSTER("b", "{}"));

    assert_non_null(catalog.clusters[0].spec);
    assert_string_equal(catalog.clusters[0].template, "t");
    finish(&history);
}

static void a_session_job_follows_its_cluster_in_another_file(void **state)
{
    (void)state;
    struct history history = {0};
    commit(&history, "defaults.yaml", DEFAULTS("one"));
    commit(&history, "s.yaml", CLUSTER("s", "{}"));
    commit(&history, "a.yaml",
           OURS "kind: FlinkJob\nmetadata: {name: a}\n"
                "spec: {cluster: s, job: {entryClass: A, upgradeMode: stateless}}\n");

    struct catalog catalog = commit(&history, "s.yaml", CLUSTER("s", "{image: two}"));
    assert_string_equal(catalog.clusters[0].spec->image, "two");
    assert_null(commit(&history, "s.yaml", CLUSTER("t", "{}")).clusters[0].spec);
    finish(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_file_that_changed_is_resolved_again),
        cmocka_unit_test(a_file_that_stays_the_same_still_follows_what_changes_around_it),
        cmocka_unit_test(a_remembered_cluster_still_names_its_template),
        cmocka_unit_test(a_session_job_follows_its_cluster_in_another_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
