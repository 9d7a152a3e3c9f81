/*
 * Keeps the objects beside the specs equal to Git, in a task of its own, and holds back each
 * cluster's new spec until the objects that it needs are in place. The fleet carries its report.
 */
#pragma once

#include "sync/live/engine.h"

struct object_reconciler;

/* All borrowed. `reported` is called when the report has changed, and may not wait. */
struct object_reconciler *object_reconciler_start(struct kube *kube, struct engine *engine,
                                                  const struct engine_options *options,
                                                  void (*reported)(void *context), void *context);
/* Takes NULL. Stop it before the engine. */
void object_reconciler_stop(struct object_reconciler *reconciler);

/* Call it right after each `fleet_offer`, before any member can be stepped. */
void object_reconciler_offer(struct object_reconciler *reconciler, const char *scope,
                             const char *commit, const struct catalog *catalog);

/* A record in that namespace has changed. This and the next take NULL. */
void object_reconciler_nudge(struct object_reconciler *reconciler, const char *namespace);

/* Another process may have acted, and on a newer commit: nothing is done until the next offer. */
void object_reconciler_forget(struct object_reconciler *reconciler);

/* True if nothing is left but to wait for others. */
bool object_reconciler_is_idle(const struct object_reconciler *reconciler);
