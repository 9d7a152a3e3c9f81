/*
 * The files in replies/ hold what real Flink answered for the lab's Ledger job, as
 * "situation.question", less the stack frames and the statistics that nothing reads.
 */
#include <string.h>

#include "render/base/json.h"
#include "sync/flink/cause.h"
#include "sync/flink/poll.h"
#include "sync/flink/replies.h"
#include "sync/flink/rest.h"
#include "sync/io/file.h"
#include "tests/unit/in_loop.h"
#include "tests/unit/local_server.h"

#define JOB "0123456789abcdef0123456789abcdef"
#define PROXY "/api/v1/namespaces/n/pods/p:8081/proxy"

/* A JobManager behind the API server's proxy, replayed. */
struct replay {
    struct arena arena;
    struct node *replies;
    const char *situation;
    const char *trigger; /* the reply to questions about any operation */
    struct cluster_spec spec;
    struct release release;
    struct local_server server;
    struct job_manager job_manager;
};

static const char *reply_name(struct replay *replay, const char *path)
{
    static const char *const questions[][2] = {
        {"/jobs/overview", "jobs"},
        {"/overview", "overview"},
        {JOB, "details"},
        {"/checkpoints", "checkpoints"},
        {"/config", "config"},
        {"/resource-requirements", "requirements"},
        {"numRestarts", "restarts"},
        {"maxExceptions=2", "exceptions"},
        {"/execution-result", "result"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(questions); i++) {
        if (text_ends_with(path, questions[i][0])) {
            const char *own =
                arena_printf(&replay->arena, "%s.%s", replay->situation, questions[i][1]);
            return map_get(replay->replies, own) != NULL
                       ? own
                       : arena_printf(&replay->arena, "running.%s", questions[i][1]);
        }
    }
    if (text_contains(path, "/vertices/") || text_ends_with(path, "/taskmanagers")) {
        return text_contains(path, "/vertices/") ? "vertex" : "taskmanagers";
    }
    if (text_ends_with(path, "/status") || text_ends_with(path, "/savepoint-disposal")) {
        return text_ends_with(path, "/status") ? "unknown.status" : "disposal.post";
    }
    return replay->trigger;
}

static const char *answer(struct local_server *server, const struct served_request *request)
{
    struct replay *replay = server->context;
    expect_words(request->line, " " PROXY "/");
    const struct node *reply = map_get(replay->replies, reply_name(replay, request->line));
    assert_non_null(reply);
    int status = (int)node_as_integer(map_get(reply, "status"), 0);
    return json_response(server, status, map_get(reply, "body"));
}

static void replay_start(struct replay *replay, void **version)
{
    SCOPED_ERROR(error);
    struct arena *arena = &replay->arena;
    const char *path = arena_printf(arena, "tests/unit/replies/flink-%s.json", (char *)*version);
    const char *text = file_read_text(arena, path, &error);
    assert_non_null(text);
    replay->replies = json_parse(arena, text, strlen(text), &error);
    replay->spec = (struct cluster_spec){.job.present = true, .scheduler = SCHEDULER_ADAPTIVE};
    replay->release = (struct release){.spec = &replay->spec, .run.job_id = JOB};
    replay->server = (struct local_server){.answer = answer, .context = replay};
    local_server_start(&replay->server);
    replay->job_manager = (struct job_manager){
        .kube = local_kube(arena, &replay->server, "{}"),
        .namespace = "n",
        .pod = "p",
        .port = 8081,
    };
}

static void replay_stop(struct replay *replay)
{
    local_server_stop(&replay->server);
    arena_release(&replay->arena);
}

#define REPLAY(name, version)                                                                      \
    CLEANUP(replay_stop) struct replay name = {.situation = "running"};                            \
    replay_start(&(name), version)

static struct flink_view poll_with(struct replay *replay, struct flink_question question)
{
    question.release = &replay->release;
    return flink_poll(&replay->arena, &replay->job_manager, &question);
}

static struct job_view job_when(struct replay *replay, const char *situation)
{
    replay->situation = situation;
    struct flink_view view = poll_with(replay, (struct flink_question){0});
    assert_string_equal(text_or(view.silence, ""), "");
    assert_true(view.answered);
    return view.job;
}

static void a_brief_poll_asks_only_what_it_is_told_to(void **version)
{
    REPLAY(replay, version);
    struct flink_view view = poll_with(&replay, (struct flink_question){.is_brief = true});
    assert_int_equal(replay.server.request_count, 2);
    assert_int_equal(view.jobs_listed, 1);
    assert_true(view.job.changed_at > view.job.started_at);
    assert_int_equal(view.job.vertices[1].wanted, 1);
    assert_int_equal(view.job.completed.id, 0);

    view = poll_with(&replay, (struct flink_question){.is_brief = true, .with_checkpoints = true});
    assert_int_equal(replay.server.request_count, 2 + 3);
    assert_true(view.job.completed.id > 1);
}

static const char *answer_as_job_comes_up(struct local_server *server,
                                          const struct served_request *request)
{
    struct replay *replay = server->context;
    replay->situation = server->request_count < 4 ? "crashing" : "running";
    if (server->request_count < 4) {
        expect_words(request->line, "/jobs/overview");
    }
    return answer(server, request);
}

static void a_paused_job_is_asked_only_for_its_status_until_it_is_up(void **version)
{
    REPLAY(replay, version);
    replay.server.answer = answer_as_job_comes_up;
    struct flink_view view = poll_with(&replay, (struct flink_question){.is_paused = true});
    assert_int_equal(view.job.status, JOB_RUNNING);
    assert_in_range(view.job.changed_at, view.job.started_at + 1, view.job.flink_now - 1);
    assert_true(view.job.completed.id > 1 && view.job.completed.took > 0);
    assert_true(text_starts_with(view.version, *version));

    replay.server.answer = answer;
    replay.situation = "crashing";
    view = poll_with(&replay, (struct flink_question){.is_paused = true});
    assert_true(view.answered);
    assert_int_equal(view.job.status, JOB_RESTARTING);
}

static void a_running_job_is_read_whole(void **version)
{
    REPLAY(replay, version);
    struct pod_view pods[] = {{.name = "other", .address = "10.200.0.250"}, {.name = "busy"}};
    const struct node *listed = node_find(replay.replies, "taskmanagers.body.taskmanagers");
    const char *id = node_as_string(map_get(list_at(listed, 0), "id"));
    pods[1].address = arena_text_sized(&replay.arena, id, strcspn(id, ":"));
    struct release_view release = {.pods = pods, .pod_count = 2};
    struct flink_view view = poll_with(&replay, (struct flink_question){.loads_for = &release});
    assert_true(view.answered);
    assert_int_equal(view.task_managers + view.slots + view.jobs_running, 3);
    assert_int_equal(view.job.status, JOB_RUNNING);
    assert_int_equal(view.job.tasks_up, 2);
    assert_int_equal(view.job.restarts, 0);
    assert_int_equal(view.job.checkpoint_interval, SECOND);
    assert_int_equal(view.job.first_checkpoint_id, 1);
    assert_true(view.job.completed.id > 1 && view.job.completed.at > view.job.started_at);
    expect_words(view.job.completed.path, "file:/data/chk/" JOB "/chk-");
    assert_int_equal(view.job.vertex_count, 2);
    assert_int_equal(view.job.vertices[1].max_parallelism, 128);
    assert_int_equal(view.job.vertices[1].wanted, 1);
    assert_int_equal(view.job.vertices[0].sizing, SIZING_FIXED);
    assert_int_equal(view.job.vertices[1].sizing, SIZING_FOLLOWS);
    assert_int_equal(view.job.vertices[1].group, 1);
    assert_false(view.job.failed_over);
    assert_int_equal(view.load_count, 1);
    assert_string_equal(view.loads[0].pod, "busy");
    assert_int_equal(view.loads[0].subtasks, 2);
}

static void a_job_at_rest_is_asked_about_failures_only_once_it_has_restarted(void **version)
{
    REPLAY(replay, version);
    replay.release.run.checkpoint_interval = MINUTE;
    struct flink_view view = poll_with(&replay, (struct flink_question){.at_rest = true});
    assert_int_equal(view.job.checkpoint_interval, MINUTE);
    assert_int_equal(replay.server.request_count, 6);
    replay.situation = "recovered";
    assert_true(poll_with(&replay, (struct flink_question){.at_rest = true}).job.restarts > 0);
    expect_words(replay.server.requests[replay.server.request_count - 1].line, "/exceptions");
}

static void a_failure_is_told_by_its_root_cause(void **version)
{
    REPLAY(replay, version);
    struct job_view job = job_when(&replay, "crashing");
    assert_true(job.failed_over);
    assert_string_equal(job.cause, "java.lang.IllegalStateException: asked to crash");
    job = job_when(&replay, "failed");
    assert_int_equal(job.status, JOB_FAILED);
    assert_string_equal(job.cause, "java.lang.IllegalStateException: asked to fail");
    assert_true(job.restored.id > 0 && job.restored.at > 0);
}

static void a_failed_restore_names_its_path_and_is_no_failover(void **version)
{
    REPLAY(replay, version);
    struct job_view job = job_when(&replay, "changedUid");
    assert_int_equal(job.tasks, 0);
    assert_false(job.failed_over);
    expect_words(job.cause, "checkpoint/savepoint file:/data/sp/savepoint-012345-");
    expect_words(job.cause, "Cannot map checkpoint/savepoint state for operator");
    job = job_when(&replay, "missingPath");
    assert_false(job.failed_over);
    expect_words(job.cause, GATE_IMPOSSIBLE_PATH);
}

static void a_stopped_job_shows_its_savepoint_and_no_discarded_checkpoint(void **version)
{
    REPLAY(replay, version);
    struct job_view job = job_when(&replay, "stopped");
    assert_int_equal(job.status, JOB_FINISHED);
    assert_true(job.savepoint.is_savepoint && job.savepoint.stops_job);
    assert_true(job.savepoint.id > job.completed.id);
    assert_null(job.completed.path);
}

static struct trigger_view trigger_when(struct replay *replay, const char *reply)
{
    replay->trigger = reply;
    size_t before = replay->server.request_count;
    struct flink_view view = poll_with(replay, (struct flink_question){.trigger_id = "t"});
    assert_true(view.answered);
    expect_words(replay->server.requests[before].line, "/savepoints/t");
    return view.trigger;
}

static void a_savepoint_that_is_over_has_a_path_or_a_cause(void **version)
{
    REPLAY(replay, version);
    assert_int_equal(trigger_when(&replay, "unknown.trigger").status, TRIGGER_UNKNOWN);
    expect_words(trigger_when(&replay, "stop").path, "file:/data/sp/savepoint-");
    struct trigger_view failed = trigger_when(&replay, "savepoint.failed");
    assert_int_equal(failed.status, TRIGGER_FAILED);
    assert_null(failed.path);
    assert_string_equal(failed.cause, "java.io.IOException: Failed to create savepoint directory "
                                      "at file:/proc/sp");
}

static void a_job_is_absent_only_when_flink_says_so(void **version)
{
    REPLAY(replay, version);
    replay.release.run.job_id = "another";
    assert_int_equal(job_when(&replay, "running").status, JOB_ABSENT);
    map_set(&replay.arena, replay.replies, "unknown.status", map_get(replay.replies, "disposal"));
    expect_words(poll_with(&replay, (struct flink_question){0}).silence, "does not list it");
}

static void a_job_that_goes_in_mid_poll_is_not_one_without_checkpoints(void **version)
{
    REPLAY(replay, version);
    map_set(&replay.arena, replay.replies, "running.checkpoints",
            map_get(replay.replies, "unknown.checkpoints"));
    assert_false(poll_with(&replay, (struct flink_question){0}).answered);
}

static enum result perform(struct replay *replay, enum effect_kind kind, const char *reply)
{
    SCOPED_ERROR(error);
    replay->trigger = reply;
    struct effect effect = {
        .kind = kind, .release = &replay->release, .trigger_id = "t", .path = "d"};
    return flink_perform(&replay->job_manager, &effect, &error);
}

static void effects_are_spelled_as_flink_wants_them(void **version)
{
    REPLAY(replay, version);
    assert_int_equal(perform(&replay, EFFECT_STOP_WITH_SAVEPOINT, "stop.post"), RESULT_DONE);
    assert_string_equal(replay.server.requests[0].body, "{\"targetDirectory\":\"d\",\"triggerId\":"
                                                        "\"t\",\"formatType\":\"CANONICAL\"}");
    assert_int_equal(perform(&replay, EFFECT_TAKE_SAVEPOINT, "savepoint.post"), RESULT_DONE);
    expect_words(replay.server.requests[1].body, "\"target-directory\":\"d\"");
    assert_int_equal(perform(&replay, EFFECT_CANCEL_JOB, "cancel.ended"), RESULT_CONFLICT);
    assert_int_equal(perform(&replay, EFFECT_DISPOSE_SAVEPOINT, "disposal"), RESULT_DONE);
    assert_int_equal(perform(&replay, EFFECT_DISPOSE_SAVEPOINT, "disposal.gone"), RESULT_DONE);
    assert_int_equal(perform(&replay, EFFECT_DISPOSE_SAVEPOINT, "savepoint.failed"),
                     RESULT_REJECTED);
}

static void the_end_of_a_log_gives_its_exception(void **version)
{
    REPLAY(replay, version);
    const char *tail = node_as_string(map_get(map_get(replay.replies, "wrongClass.log"), "body"));
    assert_string_equal(cause_of_log_tail(&replay.arena, tail),
                        "java.lang.ClassNotFoundException: Nope");
    assert_string_equal(cause_of_log_tail(&replay.arena, "one\nlast  words\n\n"), "last words");
    assert_null(cause_of_log_tail(&replay.arena, " \n"));
}

static void the_proxys_answers_are_never_taken_for_flinks(void **state)
{
    (void)state;
    static const struct http_response others[] = {
        {.status = 404,
         .body = "{\"kind\": \"Status\", \"message\": \"pods \\\"p\\\" not found\"}",
         .headers = ""},
        {.status = 503,
         .body = "{\"kind\": \"Status\", \"message\": \"read tcp 10.0.0.1:40000\"}",
         .headers = ""},
        {.status = 404, .body = "404 page not found", .headers = ""},
        {.status = 200, .body = "<html>", .headers = ""},
    };
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        struct http_response response = others[i];
        response.length = strlen(response.body);
        struct flink_reply reply = flink_read_response(&arena, &response);
        assert_int_equal(reply.status, 0);
        assert_true(reply.problem != NULL && !text_contains(reply.problem, "40000"));
    }
}

static void a_cause_keeps_the_restore_path_and_passes_over_what_was_suppressed(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    assert_string_equal(cause_of_trace(&arena, "a.Outer: no savepoint s3://b/s\n\tat x\n"
                                               "Caused by: a.Denied: two\nlines\n\tat y\n"
                                               "\tSuppressed: a.Other\n\tCaused by: a.Noise\n"),
                        "a.Denied: two lines (a.Outer: no savepoint s3://b/s)");
}

static void a_stop_that_fails_after_its_savepoint_still_gives_the_path(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    const char *text =
        "{\"status\": {\"id\": \"COMPLETED\"}, \"operation\": {\"failure-cause\": "
        "{\"stack-trace\": \"StopWithSavepointStoppingException: A savepoint has been "
        "created at: s3://b/s, but the corresponding job 1 failed\"}}}";
    struct trigger_view trigger = {0};
    assert_true(reply_trigger(&arena, json_parse(&arena, text, strlen(text), &error), &trigger));
    assert_int_equal(trigger.status, TRIGGER_FAILED);
    assert_string_equal(trigger.path, "s3://b/s");
}

static void checkpoints_that_have_left_the_history_bound_the_first_id(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    const char *text = "{\"counts\": {\"total\": 6, \"completed\": 4}, \"latest\": {}, "
                       "\"history\": [{\"id\": 6}, {\"id\": 5}]}";
    struct job_view job = {0};
    assert_true(reply_checkpoints(&arena, json_parse(&arena, text, strlen(text), &error), &job));
    assert_int_equal(job.first_checkpoint_id, 3);
    assert_int_equal(job.first_checkpoint_id_at_least, 1);
}

static millis interval_of(const char *reply)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    struct job_view job = {0};
    assert_true(reply_checkpoint_config(json_parse(&arena, reply, strlen(reply), &error), &job));
    return job.checkpoint_interval;
}

static void an_interval_that_never_passes_means_no_checkpoints(void **state)
{
    (void)state;
    assert_int_equal(interval_of("{\"interval\": 86400000}"), DAY);
    assert_int_equal(interval_of("{\"interval\": 9223372036854775807}"), 0);
    assert_int_equal(interval_of("{\"interval\": 4611686018427387903}"), 0);
}

static void a_stray_job_has_the_mark_and_another_id_and_has_not_ended(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const struct node *reply =
        json_try_parse(&arena, "{\"jobs\": [{\"jid\": \"1-ours\", \"state\": \"CANCELED\"},"
                               "{\"jid\": \"ours-2-theirs\", \"state\": \"RUNNING\"},"
                               "{\"jid\": \"3-ours\", \"state\": \"SUSPENDED\"}]}");
    assert_null(reply_stray_job(reply, "3-ours", "ours"));
    assert_string_equal(reply_stray_job(reply, "4-ours", "ours"), "3-ours");
}

#define ON_BOTH(test)                                                                              \
    cmocka_unit_test_prestate(test, "1.20"), cmocka_unit_test_prestate(test, "2.1")

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_running_job_is_read_whole),
        ON_BOTH(a_brief_poll_asks_only_what_it_is_told_to),
        ON_BOTH(a_paused_job_is_asked_only_for_its_status_until_it_is_up),
        ON_BOTH(a_job_at_rest_is_asked_about_failures_only_once_it_has_restarted),
        ON_BOTH(a_failure_is_told_by_its_root_cause),
        ON_BOTH(a_failed_restore_names_its_path_and_is_no_failover),
        ON_BOTH(a_stopped_job_shows_its_savepoint_and_no_discarded_checkpoint),
        ON_BOTH(a_savepoint_that_is_over_has_a_path_or_a_cause),
        ON_BOTH(a_job_is_absent_only_when_flink_says_so),
        ON_BOTH(a_job_that_goes_in_mid_poll_is_not_one_without_checkpoints),
        ON_BOTH(effects_are_spelled_as_flink_wants_them),
        ON_BOTH(the_end_of_a_log_gives_its_exception),
        cmocka_unit_test(the_proxys_answers_are_never_taken_for_flinks),
        cmocka_unit_test(a_cause_keeps_the_restore_path_and_passes_over_what_was_suppressed),
        cmocka_unit_test(a_stop_that_fails_after_its_savepoint_still_gives_the_path),
        cmocka_unit_test(checkpoints_that_have_left_the_history_bound_the_first_id),
        cmocka_unit_test(an_interval_that_never_passes_means_no_checkpoints),
        cmocka_unit_test(a_stray_job_has_the_mark_and_another_id_and_has_not_ended),
    };
    return run_tests_in_loop(tests, ARRAY_LENGTH(tests));
}
