/*
 * A long text that is kept for long, such as a spec. Whatever it has in common with other such
 * texts is held once, wherever in them that stands. So a thousand specs that take one pod template
 * from their defaults cost little more than one, whether they came from Git or from Kubernetes.
 */
#pragma once

#include <stddef.h>

#include "render/base/arena.h"

/*
 * It may hold NULs. `own_word`, which may be NULL, is what sets it apart from the others in many
 * places, such as a cluster's name; the text around that is then shared too. The caller frees it.
 */
struct shared_text *shared_text_new(const char *bytes, size_t length, const char *own_word);
/* Takes NULL. */
void shared_text_free(struct shared_text *text);

/* In one piece, with a NUL after it. NULL for NULL. */
char *shared_text_copy(struct arena *arena, const struct shared_text *text);

/* The bytes that all shared texts hold together. */
size_t shared_text_total(void);
