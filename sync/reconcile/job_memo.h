/*
 * What Flink last said of a job at rest, so that most polls need not ask it all again.
 *
 * Flink's list of jobs has the time at which any task last changed its state. While that stands
 * still, there has been no failover, rescale, restore or change of leader, and so only the
 * checkpoints and the requirements can be new.
 */
#pragma once

#include "sync/model/observed.h"

/* Zeroed, it knows nothing. */
struct job_memo {
    struct arena arena;
    struct flink_view view;
    int64_t epoch;          /* of the record under which it was seen */
    millis unchanged_since; /* 0: the view is empty */
    bool saw_change;        /* at that moment, and did not just begin to look */
    millis checkpoints_asked_at;
    millis expires_at; /* 0: the view may still lag behind the job's last change */
};

/* The bits of enum look that will do for the next look; 0 if it must be a whole one. */
unsigned job_memo_looks(const struct job_memo *memo, const struct record *record, millis now);

/*
 * Fills in what a look with those bits has left out. False if the job has changed, and a whole look
 * is needed. The view then borrows from the memo, until its next use.
 */
bool job_memo_complete(struct job_memo *memo, unsigned looks, millis looked_at,
                       struct flink_view *view);

/* Takes note of a whole look. `entropy` keeps the memos of a fleet from expiring together. */
void job_memo_note(struct job_memo *memo, const struct record *record,
                   const struct flink_view *view, millis looked_at, uint64_t entropy);

/* The moment for the next look, which is sooner than planned just after the job has changed. */
millis job_memo_next_look(const struct job_memo *memo, millis now, millis planned);

void job_memo_release(struct job_memo *memo);
