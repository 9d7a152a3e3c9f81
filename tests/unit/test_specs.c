#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "render/base/json.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/catalog/catalog.h"
#include "render/manifests/manifests.h"
#include "render/spec/compare.h"
#include "render/yaml/expand.h"
#include "sync/decide/change/change.h"
#include "tests/unit/random_tree.h"

#define HEAD(kind) "apiVersion: flinksync.dev/v1\nkind: " kind "\n"
#define CLUSTER(name) HEAD("FlinkCluster") "metadata: {name: " name "}\n"
#define SESSION "spec: {image: a, flinkVersion: 2.1}\n"

static const char defaults[] =
    HEAD("FlinkDefaults") "spec: {image: a, flinkVersion: 2.1, "
                          "storage: 's3://b', job: {jarURI: 'local:///a.jar'}}\n";

static struct source_file file(const char *path, const char *text)
{
    return (struct source_file){.path = path, .bytes = text, .size = strlen(text)};
}

/* A job with these fields, in flow style, over good defaults. */
static const struct cluster_spec *job_with(struct arena *arena, const char *fields)
{
    struct source_file files[] = {
        file("defaults.yaml", defaults),
        file("a.yaml", arena_printf(arena, CLUSTER("a") "spec: {%s}", fields))};
    struct catalog catalog =
        catalog_load(arena, files, ARRAY_LENGTH(files), &(struct catalog_options){0});
    assert_string_equal(text_or(catalog.clusters[0].first_error, ""), "");
    return catalog.clusters[0].spec;
}

static void assert_same(const char *left, const char *right)
{
    SCOPED_ARENA(arena);
    struct spec_changes changes =
        spec_compare(&arena, job_with(&arena, left), job_with(&arena, right));
    assert_string_equal(changes.count == 0 ? "" : changes.items[0].field, "");
    assert_true(spec_equal(job_with(&arena, left), job_with(&arena, right)));
}

static void memory_is_the_same_however_it_is_spelled(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "taskManager: {resource: {memory: 2g}}",
        "taskManager: {resource: {memory: 2 gb}}",
        "taskManager: {resource: {memory: 2Gi}}",
        "taskManager: {resource: {memory: 2147483648}}",
        "taskManager: {resources: {requests: {memory: 2048Mi}}}",
        "flinkConfiguration: {taskmanager.memory.process.size: 2G}",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++) {
        assert_same("taskManager: {resource: {memory: 2048m}}", spellings[i]);
    }
}

static void other_spellings_change_nothing_either(void **state)
{
    (void)state;
    assert_same("jobManager: {resource: {cpu: 0.1}}", "jobManager: {resource: {cpu: 100m}}");
    assert_same("", "flinkVersion: v2_1, drift: heal, restartNonce: 0, job: {parallelism: '1'}");
    assert_same("", "flinkConfiguration: {execution: {checkpointing.interval: 60 s}}");
    assert_same("", "flinkConfiguration: {state.savepoints.dir: 's3://b/default/a/savepoints'}");
    assert_same("", "flinkConfiguration: {high-availability: KUBERNETES}");
    assert_same("", "flinkConfiguration: {high-availability.type: "
                    "org.apache.flink.kubernetes.highavailability.KubernetesHaServicesFactory}");
    assert_same("highAvailability: {type: zookeeper, quorum: 'zk:2181'}",
                "flinkConfiguration: {high-availability: zookeeper, "
                "high-availability.zookeeper.quorum: 'zk:2181'}");
    assert_same("savepoints: {keep: 0}", "flinkConfiguration: {kubernetes.operator.savepoint: "
                                         "{history.max.count: 5, cleanup.enabled: false}}");
    assert_same("savepoints: {keep: 5}", "flinkConfiguration: {kubernetes.operator.savepoint: "
                                         "{history.max.count: 5, cleanup.enabled: true}}");
    assert_same("taskManager: {replicas: 2, slots: 2}",
                "taskManager: {replicas: 2, slots: 2}, job: {parallelism: 4}");
    assert_same("health: {restartUnhealthy: true, maxRestarts: 2}, savepoints: {every: 1h}",
                "flinkConfiguration: {kubernetes.operator: {periodic.savepoint.interval: 60min, "
                "cluster.health-check: {enabled: true, restarts.threshold: 2}}}");
}

static void a_count_for_a_parallelism_rescales_only_a_job_that_needs_more_slots(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *from = job_with(&arena, "job: {parallelism: 2}");
    const struct cluster_spec *to = job_with(&arena, "taskManager: {replicas: 2}");
    struct record record = record_assumed_at(from);
    assert_int_equal(change_from_specs(&arena, &record, to, (struct session_terms){0}).action,
                     ACTION_UPDATE);

    static const struct vertex two_groups[] = {{"a", .group = 1}, {"b", .group = 2}};
    record.current.run.graph = (struct graph){two_groups, 2};
    record.current.replicas = 4;
    assert_int_equal(change_from_specs(&arena, &record, from, (struct session_terms){0}).action,
                     ACTION_NONE);
    struct change change = change_from_specs(&arena, &record, to, (struct session_terms){0});
    assert_string_equal(texts_join(&arena, change.reasons, ", "),
                        "4 → 2 TaskManagers, parallelism 2 → 1");
}

static void a_retry_does_not_lift_the_hold_on_a_later_deletion(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    struct record record = record_assumed_at(job_with(&arena, "image: b"));
    struct change_request deletion = {.record = &record, .fleet.deletion_held = "it is a rename"};
    record.attempt = (struct attempt){.commit = "1", .spec = record.applied, .insisted = true};
    assert_int_equal(change_for(&arena, &deletion).obstacle, OBSTACLE_DELETION_HELD);

    record.attempt.spec = NULL;
    assert_int_equal(change_for(&arena, &deletion).obstacle, OBSTACLE_NONE);
}

static const char *release_text(struct arena *arena, const struct cluster_spec *spec)
{
    static const struct release_identity release = {
        .number = 3,
        .job_id = "0123",
        .ha_id = "a-r3-abcd",
        .replicas = 2,
        .parallelism = 2,
    };
    struct node *parts = node_list(arena);
    for (enum release_part part = 0; part < PART_COUNT; part++) {
        list_add(arena, parts, manifests_release_part(arena, spec, &release, part));
    }
    return json_text(arena, parts);
}

static const struct {
    const char *fields;
    enum impact impact;
} changes_and_costs[] = {
    {"job: {upgradeMode: stateless}", IMPACT_UPDATE},
    {"job: {upgradeMode: last-state, state: suspended, allowNonRestoredState: true}",
     IMPACT_UPDATE},
    {"job: {initialSavepointPath: 's3://x', savepointRedeployNonce: 1, savepointTriggerNonce: 1}",
     IMPACT_UPDATE},
    {"restartNonce: 2, drift: report, upgrade: {timeout: 1h, strategy: recreate}", IMPACT_UPDATE},
    {"savepoints: {every: 1h, keep: 2}, health: {restartFailed: true}", IMPACT_UPDATE},
    {"ingress: {template: /a}, podDisruptionBudget: {}, serviceAccountAnnotations: {a: b}",
     IMPACT_UPDATE},
    {"upgrade: {preflight: false}", IMPACT_UPDATE},
    {"autoscaling: {maxReplicas: 4}, taskManager: {replicas: 1}", IMPACT_SCALE},
    {"autoscaling: {by: load, apply: never, maxLag: 1m}", IMPACT_UPDATE},
    {"flinkConfiguration: {job.autoscaler: {enabled: true, scaling.enabled: false}}",
     IMPACT_UPDATE},
    {"taskManager: {replicas: 3}", IMPACT_SCALE},
    {"job: {parallelism: 3}", IMPACT_SCALE},
    {"image: b", IMPACT_RESTART},
    {"flinkVersion: '1.20'", IMPACT_RESTART},
    {"job: {args: [a]}", IMPACT_RESTART},
    {"job: {args: [-pyfs, /a, -pym, b]}", IMPACT_RESTART},
    {"job: {maxParallelism: 12}", IMPACT_RESTART},
    {"job: null", IMPACT_RESTART},
    {"taskManager: {slots: 2}", IMPACT_RESTART},
    {"jobManager: {replicas: 2}", IMPACT_RESTART},
    {"highAvailability: none", IMPACT_RESTART},
    {"storage: 's3://c'", IMPACT_RESTART},
    {"flinkConfiguration: {a.b: c}", IMPACT_RESTART},
    {"flinkConfigurationFrom: {a.b: {secretKeyRef: {name: c, key: d}}}", IMPACT_RESTART},
    {"podTemplate: {spec: {nodeSelector: {a: b}}}, imagePullPolicy: Always", IMPACT_RESTART},
};

static void a_release_changes_exactly_when_a_change_costs_a_restart(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *before = job_with(&arena, "");
    for (size_t i = 0; i < ARRAY_LENGTH(changes_and_costs); i++) {
        const struct cluster_spec *after = job_with(&arena, changes_and_costs[i].fields);
        struct spec_changes changes = spec_compare(&arena, before, after);
        int highest = -1;
        for (size_t j = 0; j < changes.count; j++) {
            highest =
                (int)changes.items[j].impact > highest ? (int)changes.items[j].impact : highest;
        }
        bool is_same = text_equal(release_text(&arena, before), release_text(&arena, after));
        if (highest != (int)changes_and_costs[i].impact || is_same == (highest == IMPACT_RESTART)) {
            fail_msg("%s costs %d", changes_and_costs[i].fields, highest);
        }
    }
}

static void a_stored_spec_opens_as_the_same_spec(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    for (size_t i = 0; i < ARRAY_LENGTH(changes_and_costs); i++) {
        const struct cluster_spec *spec = job_with(&arena, changes_and_costs[i].fields);
        const struct cluster_spec *opened =
            spec_from_stored_text(&arena, spec_stored_text(&arena, spec), &error);
        assert_true(spec_equal(spec, opened));
        assert_int_equal(spec->replicas_given, opened->replicas_given);
    }
}

static void a_spec_that_was_once_accepted_still_opens_and_renders(void **state)
{
    (void)state;
    static const char text[] =
        "{\"metadata\":{\"name\":\"a\",\"namespace\":\"b\"},\"spec\":{\"image\":\"a\","
        "\"flinkVersion\":\"1.20\",\"storage\":\"file:///tmp\","
        "\"job\":{\"jarURI\":\"local:///100%.jar\"},"
        "\"flinkConfiguration\":{\"taskmanager.heap.size\":\"9g\","
        "\"containerized.master.env.FLINK_CONF_DIR\":\"/etc\","
        "\"kubernetes.secrets\":\"c:/opt/flink/conf/config.yaml\"}}}";
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    const struct cluster_spec *spec = spec_from_stored_text(&arena, text, &error);
    assert_non_null(spec);
    assert_string_equal(spec->checkpoints.directory, "file:///tmp/b/a/checkpoints");
    assert_true(text_contains(release_text(&arena, spec), "/100%.jar"));
}

static void a_stored_spec_need_not_pass_the_checks_of_a_new_one(void **state)
{
    (void)state;
    static const char format[] =
        "{\"metadata\":{\"name\":\"a\",\"namespace\":\"b\"},\"spec\":{\"image\":\"a\","
        "\"flinkVersion\":2.1,\"jobManager\":{\"%s\":2}}}";
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    assert_non_null(
        spec_from_stored_text(&arena, arena_printf(&arena, format, "replicas"), &error));
    assert_null(spec_from_stored_text(&arena, arena_printf(&arena, format, "future"), &error));
    assert_true(text_contains(error.message, "unknown field \"future\""));
}

static void secrets_are_masked_in_changes(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *after =
        job_with(&arena, "flinkConfiguration: {s3.secret-key: hush, db.url: 'pg://me:hush@db/x'}, "
                         "job: {args: [--password, hush, --token=hush, --topic, orders]}, "
                         "podTemplate: {spec: {containers: "
                         "[{name: flink-main-container, env: [{name: API_KEY, value: hush}]}]}}");
    struct spec_changes changes = spec_compare(&arena, job_with(&arena, ""), after);
    assert_int_equal(changes.count, 4);
    for (size_t i = 0; i < changes.count; i++) {
        assert_true(text_contains(changes.items[i].to, "***"));
        assert_false(text_contains(changes.items[i].to, "hush"));
    }
    assert_true(text_contains(changes.items[2].to, "\"--topic\",\"orders\""));
    assert_string_equal(changes.items[3].field,
                        "podTemplate.spec.containers.flink-main-container.env.API_KEY");
}

static void parallelism_follows_the_count_up_to_its_ceiling(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *spec =
        job_with(&arena, "taskManager: {slots: 2}, job: {parallelism: 3, maxParallelism: 7}");
    assert_int_equal(spec->task_manager.replicas, 2);
    assert_int_equal(spec_parallelism(spec, 2), 3);
    assert_int_equal(spec_parallelism(spec, 3), 6);
    assert_int_equal(spec_parallelism(spec, 4), 7);
    spec = job_with(&arena, "taskManager: {slots: 4}, job: {parallelismPerTaskManager: 3}, "
                            "autoscaling: {minReplicas: 2, maxReplicas: 5}");
    assert_false(spec->replicas_given);
    assert_int_equal(spec_parallelism(spec, spec->task_manager.replicas), 6);
}

static void the_operators_autoscaler_keys_mean_scaling_by_load(void **state)
{
    (void)state;
    assert_same("flinkConfiguration: {job.autoscaler.enabled: 'on'}", "");
    assert_same("taskManager: {slots: 8}, job: {parallelism: 2, maxParallelism: 4}, "
                "flinkConfiguration: {job.autoscaler: {enabled: true, scaling.enabled: false}}",
                "taskManager: {slots: 8}, job: {parallelism: 2, maxParallelism: 4}, "
                "autoscaling: {by: load, apply: never, maxReplicas: 1}");
    assert_same("flinkConfiguration: {job.autoscaler.enabled: true}",
                "autoscaling: {by: load, maxReplicas: 200}");
    assert_same("taskManager: {slots: 4}, flinkConfiguration: {job.autoscaler: {enabled: true, "
                "utilization.target: 0.55, target.utilization: 0.9, scale-down.interval: 1 h, "
                "backlog-processing.lag-threshold: 60s, vertex.min-parallelism: 5, "
                "vertex.max-parallelism: 30}}",
                "taskManager: {slots: 4}, autoscaling: {by: load, targetUtilization: 55, "
                "scaleDownAfter: 60m, maxLag: 1m, minReplicas: 2, maxReplicas: 7}");
    assert_same(
        "job: {maxParallelism: 24}, flinkConfiguration: {kubernetes.operator.job.autoscaler: "
        "{enabled: true, scaling.enabled: false}}",
        "job: {maxParallelism: 24}, autoscaling: {by: load, apply: never, maxReplicas: 24}");
    assert_same(
        "taskManager: {resource: {cpu: 2, memory: 4g}}, flinkConfiguration: "
        "{job.autoscaler: {enabled: true, quota.cpu: 21, quota.memory: 64g}}",
        "taskManager: {resource: {cpu: 2, memory: 4g}}, autoscaling: {by: load, maxReplicas: 10}");
    assert_same(
        "taskManager: {resource: {cpu: 2, memory: 4g}}, flinkConfiguration: "
        "{job.autoscaler: {enabled: true, quota.cpu: 21, quota.memory: 30g}}",
        "taskManager: {resource: {cpu: 2, memory: 4g}}, autoscaling: {by: load, maxReplicas: 7}");
}

static void git_keeps_the_count_of_a_job_that_is_only_advised(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *plain = job_with(&arena, "job: {parallelism: 3}");
    const struct cluster_spec *advised = job_with(
        &arena, "job: {parallelism: 3}, autoscaling: {by: load, apply: never, minReplicas: 5}");
    struct record record = record_assumed_at(plain);
    struct change change = change_for(
        &arena, &(struct change_request){.id = {"a", "a"}, .record = &record, .goal = advised});
    assert_int_equal(change.action, ACTION_UPDATE);
    assert_int_equal(change.replicas, 3);
    assert_true(advised->counts_parallelism);
}

/* Loads prod/a.yaml and test/b.yaml beside the file, and says which of them have a spec. */
static const char *outcome_beside(struct arena *arena, struct source_file other, const char *path)
{
    struct source_file files[] = {file("prod/a.yaml", CLUSTER("a") SESSION),
                                  file("test/b.yaml", CLUSTER("b") SESSION), other};
    struct catalog_options options = {.paths = &path, .path_count = 1};
    struct catalog catalog = catalog_load(arena, files, ARRAY_LENGTH(files), &options);
    const char *outcome = catalog.complete ? "complete:" : "incomplete:";
    for (size_t i = 0; i < catalog.cluster_count; i++) {
        outcome =
            arena_printf(arena, "%s %s%s", outcome, catalog.clusters[i].spec == NULL ? "!" : "",
                         catalog.clusters[i].name);
    }
    return outcome;
}

static void what_may_hide_a_spec_never_looks_like_a_deletion(void **state)
{
    (void)state;
    static const char *const texts[] = {
        CLUSTER("c") "spec: [",
        HEAD("FlinkCluser") "metadata: {name: a_b}\n",
        HEAD("FlinkCluster") SESSION,
        HEAD("FlinkCluster") "metadata: {name: c, namespce: d}\n" SESSION,
        "apiVersion: v1\nkind: ConfigMap\n" CLUSTER("c") SESSION,
        "apiVersion: flinksync.dev/v1\nknd: FlinkCluster\n",
    };
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        assert_string_equal(outcome_beside(&arena, file("prod/c.yaml", texts[i]), ""),
                            "incomplete: a b");
    }
    struct source_file module = {.path = "prod/more", .unreadable = "it is a submodule"};
    assert_string_equal(outcome_beside(&arena, module, "prod"), "incomplete: a");
    assert_string_equal(outcome_beside(&arena, module, "test"), "complete: b");
    assert_string_equal(outcome_beside(&arena, module, "tset"), "incomplete:");
    assert_string_equal(outcome_beside(&arena, file("c.yaml", CLUSTER("c") "spec: {}"), ""),
                        "complete: a b !c");
}

static void clusters_are_not_resolved_without_defaults_that_may_reach_them(void **state)
{
    (void)state;
    static const char broken[] = HEAD("FlinkDefaults") "spec: [";
    SCOPED_ARENA(arena);
    assert_string_equal(outcome_beside(&arena, file("prod/x.yaml", broken), ""),
                        "incomplete: !a b");
    assert_string_equal(outcome_beside(&arena, file("x.yaml", broken), "test"), "complete: !b");
    assert_string_equal(outcome_beside(&arena,
                                       file("prod/defaults.yaml", "\t"
                                                                  "a: ["),
                                       ""),
                        "incomplete: !a b");
    assert_string_equal(outcome_beside(&arena, file("prod/x.yaml", HEAD("FlnkDefaults")), ""),
                        "incomplete: !a b");
    struct source_file link = {.path = "prod/x.yaml", .unreadable = "it is a link"};
    assert_string_equal(outcome_beside(&arena, link, ""), "incomplete: !a b");
}

static void no_parameter_value_changes_a_documents_shape(void **state)
{
    (void)state;
    static const char text[] =
        "{\"a\":\"${{ params.X }}\",\"b\":[\"<${{params.X}}>\",{\"c\":\"${{ params.X }}\"}]}";
    for (uint64_t start = 1; start <= 5000; start++) {
        SCOPED_ARENA(arena);
        SCOPED_ERROR(error);
        uint64_t seed = start;
        const char *value = random_awkward_text(&arena, &seed);
        struct node *variables = node_map(&arena);
        tree_set_string(&arena, variables, "params.X", value);
        struct node *template = json_parse(&arena, text, strlen(text), &error);
        struct node *expected = tree_clone(&arena, template);
        map_set_string(&arena, expected, "a", value);
        map_get(expected, "b")->items[0] = node_string(&arena, arena_printf(&arena, "<%s>", value));
        map_set_string(&arena, map_get(expected, "b")->items[1], "c", value);
        struct report report = {.arena = &arena};
        assert_true(node_equal(template_expand(&report, template, variables), expected));
        assert_int_equal(report.found.count, 0);
    }
}

/* Puts a random tree in the place of one of the document's nodes. */
static void damage(struct arena *arena, struct node *node, uint64_t *seed)
{
    size_t index = random_below(seed, node->count);
    struct node **child =
        node->kind == NODE_MAP ? &node->entries[index].value : &node->items[index];
    if (node_is_scalar(*child) || (*child)->count == 0 || random_below(seed, 5) == 0) {
        *child = random_tree(arena, seed, (int)random_below(seed, 3));
    } else {
        damage(arena, *child, seed);
    }
}

static void any_value_anywhere_is_either_refused_or_rendered(void **state)
{
    (void)state;
    SCOPED_ARENA(home);
    SCOPED_ERROR(error);
    const char *whole = spec_stored_text(
        &home,
        job_with(
            &home,
            "job: {args: [a]}, ingress: {template: /a, tls: [{hosts: [a]}], labels: {a: b}}, "
            "podDisruptionBudget: {minAvailable: 1}, "
            "autoscaling: {maxReplicas: 2, behavior: {scaleUp: {}}, metrics: [{type: Resource, "
            "resource: {name: cpu, target: {type: Utilization, averageUtilization: 1}}}]}, "
            "flinkConfiguration: {kubernetes.secrets: 'a:/a', kubernetes.jobmanager.tolerations: "
            "'key:a', rest.port: 80, taskmanager.memory.managed.fraction: 0.1}, "
            "flinkConfigurationFrom: {a.b: {secretKeyRef: {name: c, key: d}}}, taskManager: "
            "{resources: {limits: {cpu: 1}}, podTemplate: {spec: {containers: [{env: [{value: "
            "c}]}]}}}, "
            "podTemplate: {metadata: {labels: {a: b}}, spec: {volumes: [{name: v}], containers: "
            "[{name: flink-main-container, env: [{name: A}], "
            "ports: [{containerPort: 1}], startupProbe: {}, resources: {limits: {a/b: 1}}, "
            "volumeMounts: [{name: v, mountPath: /v}]}]}}"));
    size_t accepted = 0;
    for (uint64_t start = 1; start <= 1500; start++) {
        SCOPED_ARENA(arena);
        uint64_t seed = start;
        struct node *document = json_parse(&arena, whole, strlen(whole), &error);
        damage(&arena, map_get(document, "spec"), &seed);
        struct source_file only = file("a.json", json_text(&arena, document));
        struct catalog catalog = catalog_load(&arena, &only, 1, &(struct catalog_options){0});
        const struct cluster_spec *spec =
            catalog.cluster_count == 1 ? catalog.clusters[0].spec : NULL;
        assert_true((spec == NULL) == (catalog.diagnostics.error_count > 0));
        if (spec != NULL) {
            assert_true(spec_equal(
                spec, spec_from_stored_text(&arena, spec_stored_text(&arena, spec), &error)));
            assert_true(text_contains(release_text(&arena, spec), MAIN_CONTAINER));
            assert_int_equal(manifests_render_stable(&arena, spec, 1)->count,
                             manifests_list_stable(&arena, spec).count);
            accepted++;
        }
    }
    assert_in_range(accepted, 50, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_the_same_however_it_is_spelled),
        cmocka_unit_test(other_spellings_change_nothing_either),
        cmocka_unit_test(a_count_for_a_parallelism_rescales_only_a_job_that_needs_more_slots),
        cmocka_unit_test(a_retry_does_not_lift_the_hold_on_a_later_deletion),
        cmocka_unit_test(a_release_changes_exactly_when_a_change_costs_a_restart),
        cmocka_unit_test(a_stored_spec_opens_as_the_same_spec),
        cmocka_unit_test(a_spec_that_was_once_accepted_still_opens_and_renders),
        cmocka_unit_test(a_stored_spec_need_not_pass_the_checks_of_a_new_one),
        cmocka_unit_test(secrets_are_masked_in_changes),
        cmocka_unit_test(parallelism_follows_the_count_up_to_its_ceiling),
        cmocka_unit_test(the_operators_autoscaler_keys_mean_scaling_by_load),
        cmocka_unit_test(git_keeps_the_count_of_a_job_that_is_only_advised),
        cmocka_unit_test(what_may_hide_a_spec_never_looks_like_a_deletion),
        cmocka_unit_test(clusters_are_not_resolved_without_defaults_that_may_reach_them),
        cmocka_unit_test(no_parameter_value_changes_a_documents_shape),
        cmocka_unit_test(any_value_anywhere_is_either_refused_or_rendered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
