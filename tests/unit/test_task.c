#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sync/io/log.h"
#include "sync/io/process.h"
#include "sync/io/task.h"
#include "sync/io/thread.h"
#include "tests/unit/in_loop.h"

struct crowd {
    struct semaphore door;
    struct task_signal bell;
    struct buffer order;
    int tickets;
    int inside;
    int most_inside;
    int unwound;
};

static void pass_through_door(void *argument)
{
    struct crowd *crowd = argument;
    int ticket = crowd->tickets++;
    if (semaphore_enter(&crowd->door)) {
        buffer_printf(&crowd->order, "%d", ticket);
        crowd->inside++;
        crowd->most_inside =
            crowd->inside > crowd->most_inside ? crowd->inside : crowd->most_inside;
        task_sleep(1);
        crowd->inside--;
        semaphore_leave(&crowd->door);
    }
}

static void a_semaphore_lets_in_a_few_at_a_time_in_order(void **state)
{
    (void)state;
    struct crowd crowd = {.door.limit = 2};
    struct task_group group = {0};
    for (int i = 0; i < 7; i++) {
        task_spawn(&group, pass_through_door, &crowd);
    }
    task_group_join(&group);
    assert_string_equal(buffer_text(&crowd.order), "0123456");
    assert_int_equal(crowd.most_inside, 2);
    assert_int_equal(crowd.door.taken, 0);
    buffer_release(&crowd.order);
}

static void wait_in_one_way(void *argument, size_t way)
{
    struct crowd *crowd = argument;
    AUTO_FREE char *owned = memory_copy_text("freed on the way out");
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    crowd->inside++;
    bool cancelled = (way == 0 && !task_sleep(HOUR)) ||
                     (way == 1 && task_signal_wait(&crowd->bell, NO_TIMEOUT) == WAIT_CANCELLED) ||
                     (way == 2 && task_wait_readable(ends[0], NO_TIMEOUT) == WAIT_CANCELLED) ||
                     (way == 3 && !semaphore_enter(&crowd->door));
    crowd->unwound += cancelled && owned != NULL && !task_sleep(HOUR);
    close(ends[0]);
    close(ends[1]);
}

static void wait_in_every_way(void *crowd)
{
    task_for_each(4, 4, wait_in_one_way, crowd);
}

static void stopping_a_task_ends_every_kind_of_wait_in_it_and_its_helpers(void **state)
{
    (void)state;
    struct crowd crowd = {0};
    struct task_group group = {0};
    task_spawn(&group, wait_in_every_way, &crowd);
    AWAIT(crowd.inside == 4);
    task_group_stop(&group);
    assert_int_equal(crowd.unwound, 4);
}

static void sleep_briefly(void *slept)
{
    *(bool *)slept = task_sleep(1);
}

static void sleep_shielded(void *slept)
{
    task_shielded(sleep_briefly, slept);
}

static void a_cancelled_task_can_still_do_shielded_work(void **state)
{
    (void)state;
    bool slept = false;
    struct task_group group = {0};
    task_spawn(&group, sleep_shielded, &slept);
    task_group_stop(&group);
    assert_true(slept);
}

static void a_signal_is_not_remembered(void **state)
{
    (void)state;
    struct task_signal bell = {0};
    task_signal_raise(&bell);
    assert_int_equal(task_signal_wait(&bell, 1), WAIT_TIMED_OUT);
}

static void read_one_byte(void *job)
{
    char byte = 0;
    int *descriptors = job;
    descriptors[2] = (int)read(descriptors[0], &byte, 1);
}

static void close_both(void *job)
{
    int *descriptors = job;
    close(descriptors[0]);
    close(descriptors[1]);
    free(job);
}

static void a_thread_that_is_given_up_on_cleans_up_after_itself(void **state)
{
    (void)state;
    SCOPED_ERROR(error);
    int work[2];
    int farewell[2];
    assert_int_equal(pipe(work) + pipe(farewell), 0);
    int *job = memory_alloc(3 * sizeof(int));
    job[0] = work[0];
    job[1] = farewell[1];
    assert_false(thread_run(read_one_byte, close_both, job, 5, &error));
    assert_string_equal(error.message, "no answer in time");
    close(work[1]);
    assert_int_equal(task_wait_readable(farewell[0], MINUTE), WAIT_DONE);
    close(farewell[0]);
}

static void expect_program_fails(const char *script, millis timeout, const char *words)
{
    SCOPED_BUFFER(out);
    SCOPED_ERROR(error);
    const char *arguments[] = {"sh", "-c", script, NULL};
    struct program shell = {.arguments = arguments, .environment = (const char *const *)environ};
    assert_false(process_capture(shell, timeout, &out, &error));
    expect_words(error.message, words);
}

static void a_program_that_fails_hangs_or_floods_is_an_error(void **state)
{
    (void)state;
    expect_program_fails("exit 3", MINUTE, "ended with status 3");
    expect_program_fails("exec sleep 100", 20, "did not end in time");
    expect_program_fails("exec yes", MINUTE, "wrote too much");
}

static void a_program_does_not_inherit_our_indifference_to_sigpipe(void **state)
{
    (void)state;
    expect_program_fails("kill -PIPE $$", MINUTE, "was ended by signal 13");
}

static void a_log_line_cannot_be_forged_by_its_text(void **state)
{
    (void)state;
    struct log_entry entry = {1500, LOG_LEVEL_WARNING, "a/b", "x\ny \x1b[2J \xc2\x9b → z"};
    SCOPED_BUFFER(text);
    log_format_entry(&text, LOG_FORMAT_TEXT, &entry);
    assert_string_equal(buffer_text(&text),
                        "1970-01-01T00:00:01.500Z warning a/b: x\\ny \\u001b[2J \\u009b → z\n");
    SCOPED_BUFFER(json);
    log_format_entry(&json, LOG_FORMAT_JSON, &entry);
    assert_string_equal(buffer_text(&json),
                        "{\"time\":\"1970-01-01T00:00:01.500Z\",\"level\":\"warning\",\"cluster\":"
                        "\"a/b\",\"message\":\"x\\ny \\u001b[2J \\u009b → z\"}\n");
}

/* This one comes last, since the first task stays cancelled. */
static void sigterm_cancels_the_first_task(void **state)
{
    (void)state;
    loop_cancel_on_interrupt();
    assert_int_equal(raise(SIGTERM), 0);
    assert_false(task_sleep(MINUTE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_semaphore_lets_in_a_few_at_a_time_in_order),
        cmocka_unit_test(stopping_a_task_ends_every_kind_of_wait_in_it_and_its_helpers),
        cmocka_unit_test(a_cancelled_task_can_still_do_shielded_work),
        cmocka_unit_test(a_signal_is_not_remembered),
        cmocka_unit_test(a_thread_that_is_given_up_on_cleans_up_after_itself),
        cmocka_unit_test(a_program_that_fails_hangs_or_floods_is_an_error),
        cmocka_unit_test(a_program_does_not_inherit_our_indifference_to_sigpipe),
        cmocka_unit_test(a_log_line_cannot_be_forged_by_its_text),
        cmocka_unit_test(sigterm_cancels_the_first_task),
    };
    return run_tests_in_loop(tests, ARRAY_LENGTH(tests));
}
