/* The process remembers each Secret that it has sealed, so each test has values of its own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "render/base/json.h"
#include "render/mask/mask.h"
#include "render/spec/compare.h"
#include "render/spec/secrets.h"
#include "sync/live/revision.h"
#include "sync/model/record_codec.h"

/* Of the password "pinned", from Python's hashlib.scrypt. A new seal would redeploy every Secret.
 */
#define PINNED_SEAL "scrypt:ed38eff6d70f898175e055c2dbcf077a"

static const struct cluster_id ID = {"shop", "orders"};

static const char *text_with(struct arena *arena, const char *name, const char *secret_fields)
{
    return arena_printf(
        arena,
        "{\"kind\":\"FlinkCluster\",\"metadata\":{\"name\":\"%s\",\"namespace\":\"shop\"},"
        "\"spec\":{\"image\":\"flink:2.1\",\"flinkVersion\":\"2.1\"},\"manifests\":["
        "{\"apiVersion\":\"v1\",\"kind\":\"Secret\",\"metadata\":{\"name\":\"db\"},%s}]}",
        name, secret_fields);
}

static const char *text_in_clear(struct arena *arena, const char *password)
{
    return text_with(arena, ID.name,
                     arena_printf(arena, "\"stringData\":{\"a\":\"%s\"}", password));
}

static const struct cluster_spec *open_spec(struct arena *arena, const char *text)
{
    SCOPED_ERROR(error);
    const struct cluster_spec *spec = spec_from_stored_text(arena, text, &error);
    assert_non_null(spec);
    return spec;
}

static const struct node *rendered_secret(struct arena *arena, const struct cluster_spec *spec)
{
    const struct node *manifests = manifests_render_stable(arena, spec, 1);
    size_t index = 0;
    while (index < list_count(manifests) && !manifest_is_secret(list_at(manifests, index))) {
        index++;
    }
    return list_at(manifests, index);
}

static void a_stored_spec_has_its_values_back_once_they_are_read_from_git(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *stored =
        open_spec(&arena, text_with(&arena, ID.name, "\"data\":\"" PINNED_SEAL "\""));
    const struct cluster_spec *other = open_spec(&arena, text_in_clear(&arena, "another"));
    assert_false(spec_equal(stored, other));
    assert_string_equal(secret_stub_seal(rendered_secret(&arena, stored)), PINNED_SEAL);
    struct spec_changes changes = spec_compare(&arena, stored, other);
    assert_int_equal(changes.count, 1);
    assert_string_equal(changes.items[0].field, "manifests.Secret/db");
    assert_int_equal(changes.items[0].impact, IMPACT_UPDATE);

    const struct cluster_spec *in_git = open_spec(&arena, text_in_clear(&arena, "pinned"));

    assert_true(spec_equal(stored, in_git));
    assert_true(node_equal(rendered_secret(&arena, stored), rendered_secret(&arena, in_git)));
    assert_string_equal(node_find(rendered_secret(&arena, stored), "stringData.a")->text, "pinned");
}

static void a_new_value_is_an_update_that_shows_no_value(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct cluster_spec *before = open_spec(&arena, text_in_clear(&arena, "hunter-1"));
    const struct cluster_spec *after = open_spec(&arena, text_in_clear(&arena, "hunter-2"));
    struct spec_changes changes =
        spec_compare(&arena, open_spec(&arena, spec_stored_text(&arena, before)), after);
    assert_int_equal(changes.count, 1);
    assert_string_equal(changes.items[0].field, "manifests.Secret/db.stringData.a");
    assert_string_equal(changes.items[0].from, MASK);
    assert_string_equal(changes.items[0].to, MASK);
    assert_int_equal(changes.items[0].impact, IMPACT_UPDATE);
}

static void one_password_has_another_seal_in_each_cluster(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const char *fields = "\"data\":{\"a\":\"c2FtZQ==\"}";
    assert_string_not_equal(spec_seal(open_spec(&arena, text_with(&arena, "one", fields))),
                            spec_seal(open_spec(&arena, text_with(&arena, "two", fields))));
}

static void a_new_revision_holds_no_secret(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    struct release release = {
        .number = 1,
        .spec = open_spec(&arena, text_in_clear(&arena, "hunter-3")),
        .run.job_id = "0f",
        .ha_id = "orders-r1-0f",
    };
    const struct node *revision = revision_new(&arena, ID, &release);
    assert_false(text_contains(json_text(&arena, revision), "hunter"));
    assert_true(spec_equal(revision_read(&arena, revision)->spec, release.spec));
}

static void an_old_record_is_cleaned_and_keeps_what_the_agent_acts_on(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    const char *failure = "a.NoDriver: jdbc:x://db?password=hunter-4";
    const char *path = "s3://key:needed@bucket/savepoint-1";
    struct history_entry entry = {.at = 1000, .message = failure};
    const struct cluster_spec *spec = open_spec(&arena, text_in_clear(&arena, "hunter-4"));
    struct record old = {
        .agent = "default",
        .message = failure,
        .attempt = {.message = failure},
        .applied = spec,
        .current = {1, spec, .run.job_id = "0f", .ha_id = "h", .run.failure = failure,
                    .run.main_failure = failure, .run.taint = failure},
        .state = {STATE_SAVED, .point.path = path},
        .objects_problem = failure,
        .outside.problem = failure,
        .drift = {failure, failure, .healing = failure, .problem = failure},
        .answer.message = failure,
        .history = &entry,
        .history_count = 1,
    };
    struct node *stored = record_encode(&arena, ID, &old);
    assert_true(record_shows_secrets(stored));
    struct node *with_secret = record_mask(&arena, stored);
    map_get(with_secret, "specs")->items[0] =
        node_string(&arena, text_in_clear(&arena, "hunter-4"));
    assert_true(record_shows_secrets(with_secret));
    map_set(&arena, stored, "specs", map_get(with_secret, "specs"));

    const struct record *opened = record_decode(&arena, stored, NULL, 0, &error);
    const struct node *clean = record_mask(&arena, record_encode(&arena, ID, opened));

    assert_false(text_contains(json_text(&arena, clean), "hunter"));
    assert_false(record_shows_secrets(clean));
    const struct record *again = record_decode(&arena, clean, NULL, 0, &error);
    assert_string_equal(again->state.point.path, path);
    assert_true(spec_equal(again->applied, spec));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_spec_has_its_values_back_once_they_are_read_from_git),
        cmocka_unit_test(a_new_value_is_an_update_that_shows_no_value),
        cmocka_unit_test(one_password_has_another_seal_in_each_cluster),
        cmocka_unit_test(a_new_revision_holds_no_secret),
        cmocka_unit_test(an_old_record_is_cleaned_and_keeps_what_the_agent_acts_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
