#include <string.h>

#include "render/base/json.h"
#include "sync/live/cache.h"
#include "tests/unit/in_loop.h"
#include "tests/unit/local_server.h"

static const struct cluster_id CLUSTER = {"n", "c"};

/* An API server with only Deployments, whose watch says what a test puts into `to_send`. */
struct scene {
    struct arena arena;
    struct local_server server;
    struct cache *cache;
    const char *listed;
    int list_version;
    struct buffer to_send;
    int lists;
    int changes;
    int markers;
};

static const char *deployment(struct scene *scene, const char *name, int uid, int version,
                              int replicas)
{
    return arena_printf(&scene->arena,
                        "{\"metadata\": {\"namespace\": \"n\", \"name\": \"%s\", \"uid\": \"%d\", "
                        "\"resourceVersion\": \"%d\", \"labels\": {\"" LABEL_MANAGED_BY
                        "\": \"flinksync\", \"" LABEL_INSTANCE
                        "\": \"%s\"}}, \"spec\": {\"replicas\": %d}}",
                        name, uid, version, name, replicas);
}

static const char *answer(struct local_server *server, const struct served_request *request)
{
    struct scene *scene = server->context;
    bool of_deployments = text_contains(request->line, "/deployments");
    if (!text_contains(request->line, "watch=true")) {
        scene->lists += of_deployments;
        return arena_printf(&server->arena,
                            RESPONSE(200, "{\"kind\": \"List\", \"metadata\": "
                                          "{\"resourceVersion\": \"%d\"}, \"items\": [%s]}"),
                            scene->list_version, of_deployments ? scene->listed : "");
    }
    serve_bytes(request, RESPONSE(200, ""));
    for (int lists = scene->lists; task_sleep(2) && (!of_deployments || lists == scene->lists);) {
        if (of_deployments) {
            serve_bytes(request, buffer_text(&scene->to_send));
            buffer_truncate(&scene->to_send, 0);
        }
    }
    return NULL;
}

static void count_change(void *context, struct cluster_id id, bool is_resource)
{
    struct scene *scene = context;
    assert_false(is_resource);
    *(text_equal(id.name, "marker") ? &scene->markers : &scene->changes) += 1;
}

static void expect_no_trouble(void *context)
{
    assert_null(cache_trouble(((struct scene *)context)->cache, NULL));
}

static void scene_start(struct scene *scene)
{
    SCOPED_ERROR(error);
    scene->listed = deployment(scene, "c", 1, 10, 1);
    scene->list_version = 10;
    scene->server = (struct local_server){.answer = answer, .context = scene};
    local_server_start(&scene->server);
    scene->cache = cache_new(local_kube(&scene->arena, &scene->server, "{}"), NULL, 0,
                             (struct cache_listener){scene, count_change, expect_no_trouble});
    assert_true(cache_start(scene->cache, &error));
}

static void scene_stop(struct scene *scene)
{
    cache_free(scene->cache);
    local_server_stop(&scene->server);
    buffer_release(&scene->to_send);
    arena_release(&scene->arena);
}

#define SCENE(name)                                                                                \
    CLEANUP(scene_stop) struct scene name = {0};                                                   \
    scene_start(&(name))

/* Another object's event follows, to show when this one has been taken in. */
static void watch_says(struct scene *scene, const char *type, int uid, int version, int replicas)
{
    int markers = scene->markers;
    buffer_printf(&scene->to_send, "{\"type\": \"%s\", \"object\": %s}\n", type,
                  deployment(scene, "c", uid, version, replicas));
    buffer_printf(&scene->to_send, "{\"type\": \"MODIFIED\", \"object\": %s}\n",
                  deployment(scene, "marker", 0, version, version));
    AWAIT(scene->markers > markers);
}

static void reply_says(struct scene *scene, int uid, int version, int replicas)
{
    SCOPED_ERROR(error);
    const char *text = deployment(scene, "c", uid, version, replicas);
    cache_note_object(scene->cache, &KUBE_DEPLOYMENT,
                      json_parse(&scene->arena, text, strlen(text), &error));
}

/* -1 if it is not there. */
static int replicas(const struct scene *scene)
{
    const struct summary *found = cache_find(scene->cache, CLUSTER, &KUBE_DEPLOYMENT, "c");
    return found != NULL ? found->replicas : -1;
}

static void only_a_change_that_matters_is_news(void **state)
{
    (void)state;
    SCENE(scene);
    watch_says(&scene, "MODIFIED", 1, 11, 1);
    assert_int_equal(scene.changes, 0);
    watch_says(&scene, "MODIFIED", 1, 12, 2);
    assert_int_equal(scene.changes, 1);
    assert_int_equal(replicas(&scene), 2);
    watch_says(&scene, "DELETED", 1, 13, 2);
    assert_int_equal(scene.changes, 2);
    assert_int_equal(replicas(&scene), -1);
}

static void a_late_event_does_not_undo_our_own_write(void **state)
{
    (void)state;
    SCENE(scene);
    reply_says(&scene, 2, 20, 5);
    watch_says(&scene, "MODIFIED", 1, 11, 2);
    watch_says(&scene, "DELETED", 1, 12, 2);
    assert_int_equal(replicas(&scene), 5);
}

static void what_we_deleted_stays_deleted_until_it_is_made_again(void **state)
{
    (void)state;
    SCENE(scene);
    cache_note_deletion(scene.cache, CLUSTER, &KUBE_DEPLOYMENT, "c", "1");
    watch_says(&scene, "MODIFIED", 1, 11, 2);
    assert_int_equal(replicas(&scene), -1);
    reply_says(&scene, 2, 20, 3);
    assert_int_equal(replicas(&scene), 3);
}

static void a_late_reply_does_not_bring_back_what_the_watch_saw_go(void **state)
{
    (void)state;
    SCENE(scene);
    watch_says(&scene, "DELETED", 1, 12, 2);
    reply_says(&scene, 1, 11, 2);
    assert_int_equal(replicas(&scene), -1);
}

static void list_again(struct scene *scene, const char *listed, int version)
{
    int changes = scene->changes;
    scene->listed = listed;
    scene->list_version = version;
    buffer_add(&scene->to_send, "{\"type\": \"ERROR\", \"object\": {\"code\": 410}}\n");
    AWAIT(scene->changes > changes);
}

static void a_new_list_shows_a_deletion_that_the_watch_missed(void **state)
{
    (void)state;
    SCENE(scene);
    list_again(&scene, "", 30);
    assert_int_equal(replicas(&scene), -1);
}

static void a_new_list_counts_even_if_the_server_has_gone_back_in_time(void **state)
{
    (void)state;
    SCENE(scene);
    list_again(&scene, deployment(&scene, "c", 1, 4, 7), 5);
    assert_int_equal(replicas(&scene), 7);
}

static const char *forbid(struct local_server *server, const struct served_request *request)
{
    (void)server;
    (void)request;
    return RESPONSE(403, "{\"kind\": \"Status\", \"message\": \"forbidden\"}");
}

static void no_list_begins_after_one_has_failed(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    SCOPED_SERVER(server, .answer = forbid);
    struct cache *cache =
        cache_new(local_kube(&arena, &server, "{}"), NULL, 0, (struct cache_listener){0});
    assert_false(cache_list(cache, &error));
    assert_non_null(error.message);
    assert_in_range(server.request_count, 1, 2);
    cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_change_that_matters_is_news),
        cmocka_unit_test(a_late_event_does_not_undo_our_own_write),
        cmocka_unit_test(what_we_deleted_stays_deleted_until_it_is_made_again),
        cmocka_unit_test(a_late_reply_does_not_bring_back_what_the_watch_saw_go),
        cmocka_unit_test(a_new_list_shows_a_deletion_that_the_watch_missed),
        cmocka_unit_test(a_new_list_counts_even_if_the_server_has_gone_back_in_time),
        cmocka_unit_test(no_list_begins_after_one_has_failed),
    };
    return run_tests_in_loop(tests, ARRAY_LENGTH(tests));
}
