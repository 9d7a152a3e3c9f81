/* The steps of a pass, and what they share. Private to this folder. */
#pragma once

#include "sync/objects/pass.h"

/* item.c */

struct kube_ref item_ref(const struct object_item *item);
bool item_is_ours(const struct object_pass *pass, const struct object_item *item);

/* Gives it a state, a message that may be NULL, and the time of its next look. */
void item_set(struct object_pass *pass, struct object_item *item, enum object_state state,
              const char *message);

/* A failure that may pass is told only once it has lasted. */
void item_fail(struct object_pass *pass, struct object_item *item, enum kube_result result,
               const char *message);

/* The server's refusal, with the way to the rights that it takes. */
const char *item_refusal(struct object_pass *pass, const struct object_item *item,
                         const char *message);

/* The clusters of its namespace. NULL if they cannot be read, and then the item has failed. */
const struct object_users *item_users(struct object_pass *pass, struct object_item *item);

/* judge.c: gives a state to a wanted object that has been fetched. */
void item_judge(struct object_pass *pass, struct object_item *item);
/* Afterwards: rights are implied only for an account that the agent makes. */
void items_judge_implied(struct object_pass *pass);

/* apply.c: carries out what the wanted objects' states ask for. */
void items_apply(struct object_pass *pass);

/* prune.c: gives a state to an object that has left Git, and deletes it if that is due. */
void item_prune(struct object_pass *pass, struct object_item *item);
