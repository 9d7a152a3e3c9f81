/*
 * The content of the ConfigMaps and Secrets that specs name by digest. A stored spec has no room
 * for it, and may not hold a Secret's. The process keeps what it has seen of it for as long as any
 * spec names the digest, and once for all of them.
 */
#pragma once

#include "render/base/tree.h"

/*
 * What pods get of the object, as JSON with one spelling for each meaning: a Secret's stringData is
 * in its data. NULL if it has no entries.
 */
const char *contents_of(struct arena *arena, const char *kind, const struct node *object);

/* Keeps the digest's content, whenever that turns up, until the arena is released. */
void contents_hold(struct arena *arena, const char *digest);

/* Does nothing unless the digest is held. Takes a NULL `content`. */
void contents_learn(const char *digest, const char *content);

/* Borrowed for as long as the digest is held. NULL if it is not known, and for NULL. */
const char *contents_find(const char *digest);
