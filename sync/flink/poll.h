/* Asks one JobManager all that a decision needs. */
#pragma once

#include "sync/flink/rest.h"
#include "sync/model/observed.h"

struct flink_question {
    const struct release *release;
    const char *trigger_id;               /* of a savepoint to ask about; or NULL */
    const struct release_view *loads_for; /* the pods whose loads are wanted; or NULL */
    bool is_brief; /* of a running job, only the status and what each vertex is asked to run at */
    bool with_checkpoints; /* in a brief answer too */
    bool only_cluster;     /* its TaskManagers, and nothing of a job */
    bool awaits_job;       /* with `is_paused`: also for one that is about to be submitted */
    bool at_rest;          /* the release is proven, and no operation is under way */
    bool is_paused;        /* the poll may wait a second for a job that is stopping or starting */
};

/* The view is whole, or it only says why there is no answer. */
struct flink_view flink_poll(struct arena *arena, const struct job_manager *job_manager,
                             const struct flink_question *question);
