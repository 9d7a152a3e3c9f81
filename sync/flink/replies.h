/*
 * What the replies of Flink's REST API mean, from 1.18 on. Pure. A reader returns false for a reply
 * of another shape, and its results borrow from the reply and the arena.
 */
#pragma once

#include "render/base/tree.h"
#include "sync/model/observed.h"

/* The message of Flink's own error reply, on one line. NULL for anyone else's. */
const char *reply_error(struct arena *arena, const struct node *reply);

/* /overview */
bool reply_cluster_overview(const struct node *reply, struct flink_view *out);

/* /jobs/overview. `job_id` may be NULL. */
bool reply_jobs_overview(const struct node *reply, const char *job_id, struct flink_view *out);
/* The id of a failed job that the companion has listed for main()'s exception; or NULL. */
const char *reply_stand_in_beside(const struct node *reply, const char *job_id);
/* The id of a job other than `job_id` that ends in `mark` and has not ended; or NULL. */
const char *reply_stray_job(const struct node *reply, const char *job_id, const char *mark);

/* One of a job's vertices, with the description that holds the companion's label. */
struct vertex_view reply_vertex(const struct node *vertex, const char *description);

/* /jobs/:id */
bool reply_job_details(struct arena *arena, const struct node *reply, struct job_view *out);

/* /jobs/:id/resource-requirements, after the details. */
bool reply_requirements(struct arena *arena, const struct node *reply, struct job_view *out);

/* The same without them: each vertex has only its id and what it is asked to run at. */
bool reply_requirements_alone(struct arena *arena, const struct node *reply, struct job_view *out);

/* /jobs/:id/checkpoints */
bool reply_checkpoints(struct arena *arena, const struct node *reply, struct job_view *out);

/* /jobs/:id/checkpoints/config */
bool reply_checkpoint_config(const struct node *reply, struct job_view *out);

/* /jobs/:id/metrics?get=numRestarts */
bool reply_restarts(const struct node *reply, struct job_view *out);

/* /jobs/:id/execution-result */
bool reply_execution_result(struct arena *arena, const struct node *reply, struct job_view *out);

/* /jobs/:id/exceptions, after the overview and the execution result. */
bool reply_exceptions(struct arena *arena, const struct node *reply, struct job_view *out);

/* /jobs/:id/savepoints/:trigger and /savepoint-disposal/:trigger */
bool reply_trigger(struct arena *arena, const struct node *reply, struct trigger_view *out);

/* /taskmanagers, with a list of the /jobs/:id/vertices/:vertex replies; NULL without a job. */
bool reply_loads(struct arena *arena, const struct node *reply, const struct node *vertices,
                 const struct release_view *release, struct flink_view *out);

/*
 * What the companion, render/companion/, has reported in a JobManager's log. Pure. A later report
 * replaces an earlier one of its kind. The result borrows from the arena.
 */
struct companion_view reply_companion_log(struct arena *arena, const char *log);
