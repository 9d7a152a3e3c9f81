#include "sync/live/revision_store.h"

#include <string.h>

#include "render/base/digest.h"
#include "render/base/embedded.h"
#include "render/base/json.h"
#include "render/base/tree_edit.h"
#include "sync/io/clock.h"
#include "sync/io/task.h"
#include "sync/live/revision.h"

#define COMPONENT "companion"
#define LABEL_DIGEST "flinksync.dev/companion"
#define DIGEST_LENGTH 32

#define PARTS "data.parts"
#define CONFIG_PART PARTS ".config"
#define JAR_KEY "flinksync-companion.jar"

/* Long enough for a burst of releases. A later one finds out if someone has deleted the jar. */
#define KNOWN_FOR MINUTE

/* Of today's jar, in one namespace. */
struct presence {
    struct semaphore turn; /* for storing or removing */
    millis known_until;
    millis alone_until;     /* the namespace has no other jar */
    int releases_under_way; /* they will name it, and no list shows that yet */
};

static const char *digest_of(struct arena *arena, const char *jar)
{
    return arena_text_sized(arena, digest_of_text(arena, jar), DIGEST_LENGTH);
}

static const char *todays_digest(void)
{
    static char digest[DIGEST_LENGTH + 1];
    if (digest[0] == '\0') {
        SCOPED_ARENA(scratch);
        memcpy(digest, digest_of(&scratch, embedded_companion()), DIGEST_LENGTH);
    }
    return digest;
}

static struct kube_ref jar_ref(struct arena *arena, const char *namespace, const char *digest)
{
    return (struct kube_ref){&KUBE_CONTROLLER_REVISION, namespace,
                             arena_printf(arena, MANAGER_NAME "-" COMPONENT "-%s", digest), NULL};
}

static struct presence *presence_in(struct world *world, const char *namespace)
{
    struct presence *presence = table_get(&world->stored_jars, namespace);
    if (presence == NULL) {
        presence = memory_alloc(sizeof(*presence));
        presence->turn.limit = 1;
        table_put(&world->stored_jars, namespace, presence);
    }
    return presence;
}

static bool create_todays_jar(struct world *world, const char *namespace)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(ignored);
    struct kube_ref ref = jar_ref(&scratch, namespace, todays_digest());
    struct node *object = kube_new_object(&scratch, ref);
    struct node *labels = tree_ensure(&scratch, object, "metadata.labels", NODE_MAP);
    map_set_string(&scratch, labels, LABEL_MANAGED_BY, MANAGER_NAME);
    map_set_string(&scratch, labels, LABEL_COMPONENT, COMPONENT);
    map_set_string(&scratch, labels, LABEL_DIGEST, todays_digest());
    map_set_string(&scratch, labels, LABEL_NO_SECRETS, "true");
    map_set_integer(&scratch, object, "revision", 1);
    tree_set_string(&scratch, object, "data.jar", embedded_companion());
    enum kube_result result = kube_create(world->kube, &scratch, ref, object, NULL, &ignored);
    return result == KUBE_OK || result == KUBE_CONFLICT;
}

static bool store_todays_jar(struct world *world, const char *namespace)
{
    struct presence *presence = presence_in(world, namespace);
    if (!semaphore_enter(&presence->turn)) {
        return false;
    }
    bool is_stored = clock_steady() < presence->known_until;
    if (!is_stored && create_todays_jar(world, namespace)) {
        is_stored = true;
        presence->known_until = clock_steady() + KNOWN_FOR;
    }
    presence->releases_under_way += is_stored;
    semaphore_leave(&presence->turn);
    return is_stored;
}

/* The server takes apart whatever is not a text, several times over, to track its fields. */
static enum kube_result create_packed(struct world *world, struct arena *arena, struct kube_ref ref,
                                      struct node *revision, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct node *parts = node_find(revision, PARTS);
    tree_set_string(arena, revision, PARTS, json_text(&scratch, parts));
    enum kube_result result = kube_create(world->kube, &scratch, ref, revision, NULL, error);
    tree_set(arena, revision, PARTS, parts);
    return result;
}

enum kube_result revision_store_create(struct world *world, struct arena *arena,
                                       struct kube_ref ref, struct node *revision,
                                       struct error *error)
{
    struct node *config = node_find(revision, CONFIG_PART);
    if (map_get(config, "binaryData") == NULL || !store_todays_jar(world, ref.namespace)) {
        return create_packed(world, arena, ref, revision, error);
    }
    struct node *binaries = tree_take(config, "binaryData");
    map_set_string(arena, node_find(revision, "metadata.labels"), LABEL_DIGEST, todays_digest());
    enum kube_result result = create_packed(world, arena, ref, revision, error);
    map_set(arena, config, "binaryData", binaries);
    presence_in(world, ref.namespace)->releases_under_way--;
    return result;
}

enum kube_result revision_store_get(struct world *world, struct arena *arena, struct kube_ref ref,
                                    struct node **out, struct error *error)
{
    enum kube_result result = kube_get(world->kube, arena, ref, out, error);
    /* 0.1.0 stored them as a map. */
    if (node_is(node_find(*out, PARTS), NODE_STRING)) {
        tree_set(arena, *out, PARTS, json_try_parse(arena, node_string_at(*out, PARTS)));
    }
    const char *digest = kube_label(*out, LABEL_DIGEST);
    struct node *config = node_find(*out, CONFIG_PART);
    if (digest == NULL || !node_is(config, NODE_MAP)) {
        return result;
    }
    const char *jar = embedded_companion();
    if (!text_equal(digest, todays_digest())) {
        struct node *stored = NULL;
        result =
            kube_get(world->kube, arena, jar_ref(arena, ref.namespace, digest), &stored, error);
        if (result != KUBE_OK && result != KUBE_NOT_FOUND) {
            return result;
        }
        error_clear(error);
        jar = text_or(node_string_at(stored, "data.jar"), "");
        if (!text_equal(digest, digest_of(arena, jar))) {
            tree_take(*out, CONFIG_PART);
            return KUBE_OK;
        }
    }
    map_set_string(arena, map_ensure(arena, config, "binaryData"), JAR_KEY, jar);
    return KUBE_OK;
}

static enum kube_result remove_if_unused(struct world *world, const char *namespace,
                                         const char *digest, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct presence *presence = presence_in(world, namespace);
    const char *selector = arena_printf(&scratch, LABEL_INSTANCE "," LABEL_DIGEST "=%s", digest);
    const char *query =
        arena_printf(&scratch, "limit=1&labelSelector=%s", http_escape(&scratch, selector));
    struct kube_ref ref = {&KUBE_CONTROLLER_REVISION, namespace, NULL, NULL};
    struct node *users = NULL;
    if (!semaphore_enter(&presence->turn)) {
        error_set(error, "interrupted");
        return KUBE_FAILED;
    }
    enum kube_result result = KUBE_OK;
    if (presence->releases_under_way == 0 || !text_equal(digest, todays_digest())) {
        result = kube_call_on(world->kube, &scratch, ref, query, (struct kube_request){0}, &users,
                              error);
    }
    if (result == KUBE_OK && users != NULL && list_count(map_get(users, "items")) == 0 &&
        text_is_empty(node_string_at(users, "metadata.continue"))) {
        presence->known_until = 0;
        result = kube_delete(world->kube, jar_ref(&scratch, namespace, digest), NULL, error);
    }
    semaphore_leave(&presence->turn);
    return result == KUBE_NOT_FOUND ? KUBE_OK : result;
}

enum kube_result revision_store_remove_unused_jars(struct world *world, const char *namespace,
                                                   struct error *error)
{
    SCOPED_ARENA(scratch);
    struct presence *presence = presence_in(world, namespace);
    /* To list the jars, the server goes through all of the namespace's revisions. */
    if (clock_steady() < presence->alone_until) {
        return remove_if_unused(world, namespace, todays_digest(), error);
    }
    struct kube_ref ref = {&KUBE_CONTROLLER_REVISION, namespace, NULL, NULL};
    const struct node *jars = NULL;
    enum kube_result result = kube_list_metadata(
        world->kube, &scratch, ref, OUR_OBJECTS "," LABEL_COMPONENT "=" COMPONENT "," LABEL_DIGEST,
        &jars, error);
    for (size_t i = 0; result == KUBE_OK && i < list_count(jars); i++) {
        const char *digest = text_or(kube_label(list_at(jars, i), LABEL_DIGEST), "");
        if (list_count(jars) == 1 && text_equal(digest, todays_digest())) {
            presence->alone_until = clock_steady() + KNOWN_FOR;
        }
        result = remove_if_unused(world, namespace, digest, error);
    }
    return result;
}
