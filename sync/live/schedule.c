#include "sync/live/schedule.h"

#include <event2/event.h>
#include <stdlib.h>

#include "sync/io/clock.h"
#include "sync/io/task.h"

enum item_state {
    ITEM_WAITING,
    ITEM_DUE,
    ITEM_STEPPING,
    ITEM_STEPPING_AND_DUE,
};

struct lane {
    struct schedule *schedule;
    STAILQ_HEAD(, schedule_item) due;
    size_t workers;
};

struct schedule_item {
    struct schedule *schedule;
    void *subject;
    struct event *timer;
    enum item_state state;
    bool is_slow;
    STAILQ_ENTRY(schedule_item) in_lane;
};

struct schedule {
    struct schedule_options options;
    struct arena arena;
    struct lane quick;
    struct lane slow;
    struct task_group workers;
    size_t busy_items;
    bool paused;
};

struct schedule *schedule_new(struct schedule_options options)
{
    struct schedule *schedule = memory_alloc(sizeof(*schedule));
    schedule->options = options;
    schedule->paused = true;
    schedule->quick.schedule = schedule;
    schedule->slow.schedule = schedule;
    STAILQ_INIT(&schedule->quick.due);
    STAILQ_INIT(&schedule->slow.due);
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    schedule->paused = true;
    task_group_stop(&schedule->workers);
    arena_release(&schedule->arena);
    free(schedule);
}

static void take_step(struct schedule_item *item)
{
    const struct schedule_options *options = &item->schedule->options;
    item->state = ITEM_STEPPING;
    millis started_at = clock_steady();
    millis delay = options->step(options->context, item->subject);
    item->is_slow = clock_steady() - started_at >= options->slow_after;

    bool is_due = delay <= 0 || item->state == ITEM_STEPPING_AND_DUE;
    item->state = ITEM_WAITING;
    item->schedule->busy_items--;
    if (is_due) {
        schedule_wake(item);
    } else {
        struct timeval span = {.tv_sec = delay / SECOND, .tv_usec = delay % SECOND * 1000};
        (void)evtimer_add(item->timer, &span);
    }
    if (options->stepped != NULL && !task_cancelled()) {
        options->stepped(options->context, item->subject);
    }
}

/* The pause between steps lets I/O through, also when no step waits for anything. */
static void work(void *argument)
{
    struct lane *lane = argument;
    while (!lane->schedule->paused && !STAILQ_EMPTY(&lane->due)) {
        struct schedule_item *item = STAILQ_FIRST(&lane->due);
        STAILQ_REMOVE_HEAD(&lane->due, in_lane);
        take_step(item);
        (void)task_sleep(0);
    }
    lane->workers--;
}

static bool add_worker(struct lane *lane)
{
    struct schedule *schedule = lane->schedule;
    if (schedule->paused || lane->workers >= schedule->options.places) {
        return false;
    }
    lane->workers++;
    task_spawn(&schedule->workers, work, lane);
    return true;
}

static void staff(struct lane *lane)
{
    const struct schedule_item *item = STAILQ_FIRST(&lane->due);
    while (item != NULL && add_worker(lane)) {
        item = STAILQ_NEXT(item, in_lane);
    }
}

void schedule_start(struct schedule *schedule)
{
    schedule->paused = false;
    staff(&schedule->quick);
    staff(&schedule->slow);
}

void schedule_wake(struct schedule_item *item)
{
    if (item->state == ITEM_STEPPING) {
        item->state = ITEM_STEPPING_AND_DUE;
    }
    if (item->state != ITEM_WAITING) {
        return;
    }
    struct lane *lane = item->is_slow ? &item->schedule->slow : &item->schedule->quick;
    (void)evtimer_del(item->timer);
    item->state = ITEM_DUE;
    item->schedule->busy_items++;
    STAILQ_INSERT_TAIL(&lane->due, item, in_lane);
    (void)add_worker(lane);
}

static void on_timer(evutil_socket_t unused, short what, void *item)
{
    (void)unused;
    (void)what;
    schedule_wake(item);
}

static void free_timer(void *timer)
{
    event_free(timer);
}

struct schedule_item *schedule_add(struct schedule *schedule, void *subject)
{
    struct schedule_item *item = ARENA_NEW(&schedule->arena, struct schedule_item);
    item->schedule = schedule;
    item->subject = subject;
    item->timer = evtimer_new(loop_event_base(), on_timer, item);
    if (item->timer == NULL) {
        memory_exhausted();
    }
    arena_defer(&schedule->arena, free_timer, item->timer);
    return item;
}

bool schedule_is_idle(const struct schedule *schedule)
{
    return schedule->busy_items == 0;
}
