#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "render/base/text.h"
#include "render/catalog/catalog.h"
#include "render/spec/compare.h"
#include "render/spec/details.h"
#include "render/spec/resolution.h"

#define HEAD(kind, name)                                                                           \
    "apiVersion: flinksync.dev/v1\nkind: " kind "\nmetadata: {name: " name "}\n"
#define STORED "storage: 's3://b', "
#define JAR "job: {jarURI: 'https://x/a.jar'}"

static struct source_file file(const char *path, const char *text)
{
    return (struct source_file){.path = path, .bytes = text, .size = strlen(text)};
}

/* The job `a` on the cluster `s`, with these fields in flow style. */
static const struct cluster_spec *job_on(struct arena *arena, const char *session, const char *job)
{
    struct source_file files[] = {
        file("a.yaml", arena_printf(arena, HEAD("FlinkJob", "a") "spec: {cluster: s, %s}", job)),
        file("s.yaml",
             arena_printf(arena,
                          HEAD("FlinkCluster", "s") "spec: {image: i, flinkVersion: 2.1, %s}",
                          session))};
    struct catalog catalog = catalog_load(arena, files, ARRAY_LENGTH(files), NULL);
    assert_string_equal(text_or(catalog.clusters[1].first_error, ""), "");
    assert_string_equal(text_or(catalog.clusters[0].first_error, ""), "");
    return catalog.clusters[0].spec;
}

static const struct cluster_spec *session_with(struct arena *arena, const char *fields)
{
    return spec_session(job_on(arena, fields, "job: {entryClass: A, upgradeMode: stateless}"));
}

static void a_job_takes_in_its_cluster_and_counts_slots(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *job =
        job_on(&arena,
               STORED "taskManager: {slots: 4, replicas: 2}, jobManager: {replicas: 2}, "
                      "upgrade: {strategy: recreate}, flinkConfiguration: {parallelism.default: 3, "
                      "jobmanager.scheduler: adaptive, heartbeat.timeout: 20000, rest.port: 9000}",
               JAR);
    assert_string_equal(job->session, "s");
    assert_string_equal(job->image, "i");
    assert_int_equal(job->slots, 1);
    assert_int_equal(job->job_manager.replicas, 1);
    assert_int_equal(job->task_manager.replicas, 3);
    assert_true(job->counts_parallelism);
    assert_int_equal(spec_parallelism(job, 5), 5);
    assert_int_equal(job->scheduler, SCHEDULER_ADAPTIVE);
    assert_int_equal(job->upgrade.strategy, STRATEGY_WARM);
    assert_int_equal(job->ha.type, HA_KUBERNETES);
    assert_int_equal(job->heartbeat_timeout, 20 * SECOND);
    assert_int_equal(job->rest_port, 9000);
    assert_int_equal(job->checkpoints.interval, MINUTE);
    assert_string_equal(job->checkpoints.directory, "s3://b/default/a/checkpoints");
    assert_string_equal(job->savepoints.directory, "s3://b/default/a/savepoints");
    assert_false(spec_session(job)->fits_jobs);
    assert_true(session_with(&arena, "")->fits_jobs);
    assert_int_equal(session_with(&arena, "")->task_manager.replicas, 1);
}

static void only_its_own_part_tells_two_specs_apart(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *one = job_on(&arena, STORED, JAR);
    const struct cluster_spec *other =
        job_on(&arena, "storage: 'gs://c', flinkConfiguration: {parallelism.default: 2}", JAR);
    assert_true(spec_equal(one, other));
    assert_false(spec_is_on_session(one, spec_session(other)));
    const struct cluster_spec *moved = spec_on_session(&arena, one, spec_session(other));
    assert_true(spec_is_on_session(moved, spec_session(other)));
    assert_string_equal(spec_stored_text(&arena, moved), spec_stored_text(&arena, other));
    assert_true(node_equal(spec_resolved_tree(&arena, moved), spec_resolved_tree(&arena, other)));

    struct spec_changes changes = spec_compare(
        &arena, other, job_on(&arena, STORED, JAR ", flinkConfiguration: {table.x: y}"));
    assert_int_equal(changes.count, 1);
    assert_string_equal(changes.items[0].field, "flinkConfiguration.table.x");
    assert_int_equal(changes.items[0].impact, IMPACT_RESTART);
}

static void a_stored_job_opens_as_it_was(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    const struct cluster_spec *job = job_on(
        &arena, STORED "flinkConfigurationFrom: {k: {secretKeyRef: {name: n, key: k}}}",
        "job: {entryClass: A, upgradeMode: stateless}, flinkConfiguration: {rest.port: 1, a: b}");
    const char *text = spec_stored_text(&arena, job);
    const struct cluster_spec *opened = spec_from_stored_text(&arena, text, &error);
    assert_non_null(opened);
    assert_true(spec_equal(opened, job));
    assert_true(node_equal(spec_resolved_tree(&arena, opened), spec_resolved_tree(&arena, job)));
    assert_string_equal(spec_stored_text(&arena, opened), text);
    assert_int_equal(spec_reads(opened).count, 0);
    assert_int_equal(spec_reads(spec_session(opened)).count, 1);
    const struct cluster_spec *stateful = spec_made_stateful(&arena, opened);
    assert_true(spec_is_stateful(stateful));
    assert_true(spec_is_on_session(stateful, spec_session(job)));
}

static void a_job_keeps_its_state_whatever_its_cluster_says(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    static const char session[] =
        "flinkConfiguration: {state.checkpoints.dir: 's3://c', state.savepoints.dir: 's3://s', "
        "execution.checkpointing.interval: 5s, jobmanager.scheduler: adaptive, "
        "execution.savepoint.ignore-unclaimed-state: true, " RETENTION_KEY
        ": DELETE_ON_CANCELLATION}";
    const struct cluster_spec *job = job_on(&arena, session, JAR);
    const struct node *config = spec_flink_config(&arena, job);
    assert_string_equal(map_string(config, RETENTION_KEY), "RETAIN_ON_CANCELLATION");
    assert_null(map_get(config, "execution.state-recovery.ignore-unclaimed-state"));
    assert_false(job->job.allow_non_restored_state);
    assert_string_equal(job->checkpoints.directory, "s3://c");
    assert_int_equal(job->checkpoints.interval, 5 * SECOND);

    job = job_on(&arena, session, JAR ", storage: 'gs://own'");
    assert_string_equal(job->savepoints.directory, "gs://own/default/a/savepoints");
    assert_int_equal(job->checkpoints.interval, 5 * SECOND);

    job = job_on(&arena, session, JAR ", flinkConfiguration: {execution.runtime-mode: batch}");
    assert_int_equal(job->checkpoints.interval, 0);
    assert_int_equal(job->scheduler, SCHEDULER_DEFAULT);
}

static void a_clusters_policies_are_the_defaults_of_its_jobs(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    static const char session[] =
        STORED "health: {maxRestarts: 7}, flinkConfiguration: {kubernetes.operator: "
               "{periodic.savepoint.interval: 1h, savepoint.history.max.count: 3, "
               "savepoint.cleanup.enabled: false}}";
    const struct cluster_spec *job = job_on(&arena, session, JAR);
    assert_int_equal(job->health.max_restarts, 7);
    assert_int_equal(job->savepoints.every, 60 * MINUTE);
    assert_int_equal(job->savepoints.keep, 0);
    assert_true(
        spec_equal(spec_from_stored_text(&arena, spec_stored_text(&arena, job), &error), job));
    struct spec_changes changes =
        spec_compare(&arena, job, job_on(&arena, session, JAR ", savepoints: {every: 2h}"));
    assert_int_equal(changes.count, 1);
    assert_int_equal(changes.items[0].impact, IMPACT_UPDATE);
}

static void a_job_can_be_put_on_a_cluster_that_would_refuse_it(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    const struct cluster_spec *job = job_on(&arena, STORED, JAR);
    const struct cluster_spec *unfit = spec_from_stored_text(
        &arena,
        "{\"kind\":\"FlinkDeployment\",\"metadata\":{\"name\":\"s\",\"namespace\":\"default\"},"
        "\"spec\":{\"flinkVersion\":\"v1_18\",\"job\":{\"entryClass\":\"Other\"}}}",
        &error);
    const struct cluster_spec *moved = spec_on_session(&arena, job, unfit);
    assert_true(spec_equal(moved, job));
    assert_true(spec_is_stateful(moved));
    assert_null(moved->job.entry_class);
    assert_null(moved->savepoints.directory);
}

static void a_stored_job_holds_no_secret_of_its_cluster(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    struct source_file files[] = {
        file("a.yaml", HEAD("FlinkJob", "a") "spec: {cluster: s, " JAR "}"),
        file("s.yaml", HEAD("FlinkCluster", "s") "spec: {template: t}"),
        file("t.yaml", HEAD("FlinkTemplate",
                            "t") "spec: {" STORED "image: i, flinkVersion: 2.1}\n"
                                 "manifests: [{apiVersion: v1, kind: Secret, metadata: {name: k}, "
                                 "stringData: {k: hunter2}}]")};
    struct catalog catalog = catalog_load(&arena, files, ARRAY_LENGTH(files), NULL);
    const char *text = spec_stored_text(&arena, catalog.clusters[0].spec);
    assert_false(text_contains(text, "hunter2"));
    assert_true(
        spec_is_on_session(spec_from_stored_text(&arena, text, &error), catalog.clusters[1].spec));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_takes_in_its_cluster_and_counts_slots),
        cmocka_unit_test(only_its_own_part_tells_two_specs_apart),
        cmocka_unit_test(a_stored_job_opens_as_it_was),
        cmocka_unit_test(a_job_keeps_its_state_whatever_its_cluster_says),
        cmocka_unit_test(a_clusters_policies_are_the_defaults_of_its_jobs),
        cmocka_unit_test(a_job_can_be_put_on_a_cluster_that_would_refuse_it),
        cmocka_unit_test(a_stored_job_holds_no_secret_of_its_cluster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
