#include "sync/flink/rest.h"

#include "render/base/text.h"
#include "sync/flink/replies.h"
#include "sync/io/clock.h"
#include "sync/io/task.h"

#define DISPOSAL_TIMEOUT (20 * SECOND)
#define MAIN_TIMEOUT (2 * MINUTE)
#define DISPOSAL_POLL ((millis)200)
/* Flink runs any jar in its upload folder by the file's name. */
#define RUN_PATH "/jars/job.jar/run"

static enum result result_of(struct flink_reply reply, struct error *error)
{
    if (reply.problem == NULL) {
        return RESULT_DONE;
    }
    error_set(error, "%s: %s", reply.status == 0 ? "Flink did not answer" : "Flink refused",
              reply.problem);
    /* Flink answers 409 about a job that has ended. */
    if (flink_knows_no_such_job(reply) || reply.status == 409) {
        return RESULT_CONFLICT;
    }
    return reply.status >= 400 && reply.status < 500 ? RESULT_REJECTED : RESULT_UNKNOWN;
}

/* A repeat with the same trigger id is the same operation. 1.18 refuses any unknown field. */
static struct node *savepoint_body(struct arena *arena, const struct effect *effect,
                                   const char *folder_key)
{
    struct node *body = node_map(arena);
    map_set_string(arena, body, folder_key, effect->path);
    map_set_string(arena, body, "triggerId", effect->trigger_id);
    map_set_string(arena, body, "formatType",
                   effect->format == SAVEPOINT_NATIVE ? "NATIVE" : "CANONICAL");
    return body;
}

static struct node *requirements_body(struct arena *arena, const struct effect *effect)
{
    struct node *body = node_map(arena);
    for (size_t i = 0; i < effect->graph.count; i++) {
        const struct vertex *vertex = &effect->graph.vertices[i];
        struct node *bounds = map_ensure(arena, map_ensure(arena, body, vertex->id), "parallelism");
        map_set_integer(arena, bounds, "lowerBound", 1);
        map_set_integer(arena, bounds, "upperBound", vertex->parallelism);
    }
    return body;
}

static enum result await_disposal(const struct job_manager *job_manager, const char *path,
                                  struct error *error)
{
    millis deadline = clock_steady() + DISPOSAL_TIMEOUT;
    while (clock_steady() < deadline && task_sleep(DISPOSAL_POLL)) {
        SCOPED_ARENA(scratch);
        struct flink_reply reply = flink_call(&scratch, job_manager, NULL, path, NULL);
        struct trigger_view disposal = {0};
        if (reply.problem != NULL || !reply_trigger(&scratch, reply.body, &disposal)) {
            break;
        }
        if (disposal.status == TRIGGER_SUCCEEDED ||
            text_starts_with(disposal.cause, "java.io.FileNotFoundException")) {
            return RESULT_DONE;
        }
        if (disposal.status == TRIGGER_FAILED) {
            error_set(error, "%s", disposal.cause);
            return RESULT_REJECTED;
        }
    }
    error_set(error, "Flink has not said whether it removed the savepoint");
    return RESULT_UNKNOWN;
}

static enum result dispose_savepoint(struct arena *arena, const struct job_manager *job_manager,
                                     const char *savepoint, struct error *error)
{
    struct node *body = node_map(arena);
    map_set_string(arena, body, "savepoint-path", savepoint);
    struct flink_reply reply = flink_call(arena, job_manager, "POST", "/savepoint-disposal", body);
    if (reply.problem != NULL) {
        return result_of(reply, error);
    }
    const char *id = text_or(map_string(reply.body, "request-id"), "");
    const char *path = arena_printf(arena, "/savepoint-disposal/%s", http_escape(arena, id));
    return await_disposal(job_manager, path, error);
}

static struct node *program_body(struct arena *arena, const struct release *release)
{
    const struct job_spec *job = &release->spec->job;
    struct node *body = node_map(arena);
    struct node *args = node_list(arena);
    for (size_t i = 0; i < job->arg_count; i++) {
        list_add(arena, args, node_string(arena, job->args[i]));
    }
    map_set_string(arena, body, "entryClass", job->entry_class);
    map_set(arena, body, "programArgsList", args);
    map_set_integer(arena, body, "parallelism", release->run.parallelism);
    map_set_string(arena, body, "jobId", release->run.job_id);
    map_set_string(arena, body, "savepointPath", release->run.origin.path);
    map_set_bool(arena, body, "allowNonRestoredState", job->allow_non_restored_state);
    return body;
}

static enum result run_program(struct arena *arena, const struct job_manager *job_manager,
                               const struct effect *effect, struct error *error)
{
    struct job_manager slow = *job_manager;
    slow.timeout = MAIN_TIMEOUT;
    struct flink_reply reply =
        flink_call(arena, &slow, "POST", RUN_PATH, program_body(arena, effect->release));
    if (text_contains(reply.problem, "DuplicateJobSubmission")) {
        return RESULT_DONE;
    }
    /* A submission that Flink has stopped waiting for may still go through. */
    if (text_contains(reply.problem, "AskTimeoutException") ||
        text_starts_with(reply.problem, "java.util.concurrent.TimeoutException")) {
        error_set(error, "%s", reply.problem);
        return RESULT_UNKNOWN;
    }
    /* Flink answers 500 as well as 400 when the program throws, and 503 while it has no leader. */
    if (reply.status == 400 || reply.status == 500) {
        error_set(error, "%s", reply.problem);
        return RESULT_REJECTED;
    }
    return result_of(reply, error);
}

enum result flink_perform(const struct job_manager *job_manager, const struct effect *effect,
                          struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *method = "POST";
    const char *suffix = NULL;
    const struct node *body = node_map(&scratch);
    switch (effect->kind) {
    case EFFECT_STOP_WITH_SAVEPOINT:
        suffix = "/stop";
        body = savepoint_body(&scratch, effect, "targetDirectory");
        break;
    case EFFECT_TAKE_SAVEPOINT:
        suffix = "/savepoints";
        body = savepoint_body(&scratch, effect, "target-directory");
        break;
    case EFFECT_TAKE_CHECKPOINT:
        suffix = "/checkpoints";
        break;
    case EFFECT_CANCEL_JOB:
        method = "PATCH";
        suffix = "?mode=cancel";
        break;
    case EFFECT_SET_REQUIREMENTS:
        method = "PUT";
        suffix = "/resource-requirements";
        body = requirements_body(&scratch, effect);
        break;
    case EFFECT_SUBMIT_JOB:
        return run_program(&scratch, job_manager, effect, error);
    case EFFECT_DISPOSE_SAVEPOINT:
        return dispose_savepoint(&scratch, job_manager, effect->path, error);
    default:
        error_set(error, "this effect is not one for Flink");
        return RESULT_REJECTED;
    }
    const char *job = http_escape(&scratch, effect->release->run.job_id);
    const char *path = arena_printf(&scratch, "/jobs/%s%s", job, suffix);
    return result_of(flink_call(&scratch, job_manager, method, path, body), error);
}
