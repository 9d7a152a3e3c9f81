/*
 * Hides secret values in what is about to leave the program. A value is known as secret by the name
 * before it or by its shape, and when in doubt more is hidden rather than less.
 *
 * What is masked is for people: never act on it. Each function takes NULL, and linear time.
 */
#pragma once

#include "render/base/tree.h"

#define MASK "******"

/* Whether the value of a field, a key, a variable or an option of this name must not be shown. */
bool mask_hides_name(const char *name);

/* Gives `text` itself if there is nothing to hide. What is masked already stays as it is. */
const char *mask_text(struct arena *arena, const char *text);

/* A copy of a manifest or another document that is safe to show. It borrows from the original. */
struct node *mask_tree(struct arena *arena, const struct node *node);
/* Likewise for a part of a tree. It `is_secret` if `mask_hides_entry` on the way down to it. */
struct node *mask_value(struct arena *arena, const struct node *node, bool is_secret);
bool mask_hides_entry(const struct node *map, const char *key);

bool manifest_is_secret(const struct node *manifest);
