#include "sync/io/task.h"
#include "sync/live/schedule.h"
#include "tests/unit/in_loop.h"

struct subject {
    millis first_takes;
    millis later_take;
    millis first_delay;
    int begun;
    int ended;
};

static millis step(void *unused, void *argument)
{
    (void)unused;
    struct subject *subject = argument;
    assert_int_equal(subject->begun++, subject->ended);
    task_sleep(subject->begun == 1 ? subject->first_takes : subject->later_take);
    return ++subject->ended == 1 ? subject->first_delay : HOUR;
}

static struct schedule *running_schedule(size_t places, millis slow_after)
{
    struct schedule *schedule =
        schedule_new((struct schedule_options){places, slow_after, NULL, step, NULL});
    schedule_start(schedule);
    return schedule;
}

static void wakes_during_a_step_become_one_more_step_after_it(void **state)
{
    (void)state;
    struct schedule *schedule = running_schedule(4, HOUR);
    struct subject subject = {.first_takes = 50, .first_delay = HOUR};
    struct schedule_item *item = schedule_add(schedule, &subject);
    schedule_wake(item);
    task_sleep(0);
    assert_int_equal(subject.begun, 1);
    schedule_wake(item);
    schedule_wake(item);
    AWAIT(schedule_is_idle(schedule));
    assert_int_equal(subject.ended, 2);
    schedule_free(schedule);
}

static void an_item_is_stepped_again_when_it_asked_to_be(void **state)
{
    (void)state;
    struct schedule *schedule = running_schedule(1, HOUR);
    struct subject subject = {.first_delay = 10};
    schedule_wake(schedule_add(schedule, &subject));
    AWAIT(subject.ended == 2);
    schedule_free(schedule);
}

static void no_step_begins_before_the_start_or_beyond_the_places(void **state)
{
    (void)state;
    struct schedule *schedule = schedule_new((struct schedule_options){2, HOUR, NULL, step, NULL});
    struct subject subjects[3] = {
        {.first_takes = HOUR}, {.first_takes = HOUR}, {.first_takes = HOUR}};
    for (size_t i = 0; i < ARRAY_LENGTH(subjects); i++) {
        schedule_wake(schedule_add(schedule, &subjects[i]));
    }
    task_sleep(10);
    assert_int_equal(subjects[0].begun, 0);
    assert_false(schedule_is_idle(schedule));
    schedule_start(schedule);
    AWAIT(subjects[1].begun == 1);
    schedule_free(schedule);
    assert_int_equal(subjects[0].ended + subjects[1].ended, 2);
    assert_int_equal(subjects[2].begun, 0);
}

static void items_that_were_slow_leave_the_places_of_the_others_free(void **state)
{
    (void)state;
    struct schedule *schedule = running_schedule(1, 5);
    struct subject slow = {.first_takes = 10, .later_take = HOUR};
    struct subject quick = {.first_delay = HOUR};
    schedule_wake(schedule_add(schedule, &slow));
    AWAIT(slow.begun == 2);
    schedule_wake(schedule_add(schedule, &quick));
    AWAIT(quick.ended == 1);
    assert_int_equal(slow.ended, 1);
    schedule_free(schedule);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wakes_during_a_step_become_one_more_step_after_it),
        cmocka_unit_test(an_item_is_stepped_again_when_it_asked_to_be),
        cmocka_unit_test(no_step_begins_before_the_start_or_beyond_the_places),
        cmocka_unit_test(items_that_were_slow_leave_the_places_of_the_others_free),
    };
    return run_tests_in_loop(tests, ARRAY_LENGTH(tests));
}
