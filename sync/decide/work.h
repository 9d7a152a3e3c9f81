/* The parts of `decide` that choose the next piece of work. */
#pragma once

#include "sync/decide/edit/edit.h"

/* ---- attempt.c ---- */

/* Puts a changed goal on record as a new attempt. Only between operations. */
void attempt_note_desired(struct context *context);
/* Begins the operation that the attempt needs, or says why not, or declares it done. */
enum flow attempt_pursue(struct context *context);

/* ---- requests.c ---- */

/* Only between operations. */
enum flow request_take(struct context *context);
/* Answers a `retry` or a `prune` once the attempt that it revived has an outcome. */
void request_answer_from_attempt(struct context *context);

/* ---- adoption.c ---- */

/* Continues only with an `obstacle`. */
enum flow adoption_begin(struct context *context, const char **obstacle);
/* Only between operations, and before any other begins. */
enum flow adoption_follow(struct context *context);

/* ---- first_record.c ---- */

/* Unless it decides, there is a record now, to go on with. */
enum flow first_record_make(struct context *context);

/* ---- summary.c ---- */

void summary_update(struct context *context);
