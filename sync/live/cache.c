#include "sync/live/cache.h"

#include <stdlib.h>
#include <string.h>

#include "render/base/shared_text.h"
#include "render/base/table.h"
#include "render/base/text.h"
#include "sync/io/clock.h"
#include "sync/io/task.h"
#include "sync/kube/watch.h"

#define ASK_AGAIN_AFTER MINUTE

#define MAX_LISTS_AT_ONCE 2

/* The resources come first, since a missing CRD is the likeliest thing to be wrong. */
static const struct kube_type *const WATCHED[] = {
    &KUBE_FLINK_CLUSTER, &KUBE_POD, &KUBE_DEPLOYMENT, &KUBE_CONFIG_MAP, &KUBE_SERVICE,
};

/* One type in one namespace, or in all. */
struct feed {
    struct cache *cache;
    struct watch watch;
    struct table slots; /* by "namespace/name" of the object */
    struct error first_error;
};

/* A feed of a kind that decisions do not rest on, so its troubles hold nothing up. */
struct side_feed {
    struct feed feed;
    bool is_listing;
    bool is_listed;
    millis ask_again_at; /* after a list that failed */
    struct task_signal list_ended;
    SLIST_ENTRY(side_feed) next;
};

struct cluster {
    struct cluster_id id;
    LIST_HEAD(, slot) slots;
};

struct slot {
    struct summary *summary;
    struct shared_text *status; /* of a resource, which the summary then lacks; it holds specs */
    struct cluster *cluster;
    LIST_ENTRY(slot) in_cluster;
    bool unlisted; /* the list that is under way has not shown it yet */
    bool ahead;    /* it comes from a reply, and the watch has not caught up */
    bool deleted;  /* by us; the slot stays until the watch agrees, to absorb its late news */
};

struct cache {
    struct cache_listener listener;
    bool started;
    struct feed *feeds;
    size_t feed_count;
    SLIST_HEAD(, side_feed) side_feeds;
    struct field_sets field_sets;
    struct table clusters;
    struct task_group followers;
};

static const char *object_key(struct arena *arena, const struct node *object)
{
    return arena_printf(arena, "%s/%s", text_or(node_string_at(object, "metadata.namespace"), ""),
                        text_or(node_string_at(object, "metadata.name"), ""));
}

/* The versions of one type rise as numbers. Any others are taken to be in order of arrival. */
static bool is_older(const char *version, const char *than)
{
    int64_t left = 0;
    int64_t right = 0;
    return text_to_integer(version, &left) && text_to_integer(than, &right) && left < right;
}

static void tell(const struct feed *feed, struct cluster_id id)
{
    const struct cache *cache = feed->cache;
    if (cache->started) {
        cache->listener.changed(cache->listener.context, id,
                                feed->watch.ref.type == &KUBE_FLINK_CLUSTER);
    }
}

static struct cluster *find_cluster(const struct cache *cache, struct cluster_id id)
{
    SCOPED_ARENA(scratch);
    return table_get(&cache->clusters, cluster_label(&scratch, id));
}

static struct slot *add_slot(struct feed *feed, const char *key, struct cluster_id id)
{
    struct cluster *cluster = find_cluster(feed->cache, id);
    if (cluster == NULL) {
        SCOPED_ARENA(scratch);
        cluster = memory_alloc(sizeof(*cluster));
        cluster->id =
            (struct cluster_id){memory_copy_text(id.namespace), memory_copy_text(id.name)};
        table_put(&feed->cache->clusters, cluster_label(&scratch, id), cluster);
    }
    struct slot *slot = memory_alloc(sizeof(*slot));
    slot->cluster = cluster;
    LIST_INSERT_HEAD(&cluster->slots, slot, in_cluster);
    table_put(&feed->slots, key, slot);
    return slot;
}

static void remove_slot(struct feed *feed, const char *key)
{
    struct slot *slot = table_remove(&feed->slots, key);
    if (slot == NULL) {
        return;
    }
    struct cluster *cluster = slot->cluster;
    LIST_REMOVE(slot, in_cluster);
    free(slot->summary);
    shared_text_free(slot->status);
    free(slot);
    tell(feed, cluster->id);
    if (LIST_EMPTY(&cluster->slots)) {
        SCOPED_ARENA(scratch);
        table_remove(&feed->cache->clusters, cluster_label(&scratch, cluster->id));
        free((void *)cluster->id.namespace);
        free((void *)cluster->id.name);
        free(cluster);
    }
}

static void keep_summary(struct slot *slot, struct summary summary)
{
    const char *status = summary.resource.status;
    struct shared_text *old_status = slot->status;
    slot->status = status != NULL ? shared_text_new(status, strlen(status), summary.name) : NULL;
    shared_text_free(old_status);
    summary.resource.status = NULL;
    free(slot->summary);
    slot->summary = summary_pack(&summary);
}

/* Returns the cluster for which this is news, or NULL. */
static const struct cluster *store(struct feed *feed, const struct node *object, bool from_reply)
{
    SCOPED_ARENA(scratch);
    const struct kube_type *type = feed->watch.ref.type;
    const char *key = object_key(&scratch, object);
    struct cluster_id id = summary_owner(type, object);
    struct slot *slot = table_get(&feed->slots, key);
    const char *version = node_string_at(object, "metadata.resourceVersion");
    /* A new list overrules what came before it, since the server may have lost its data. */
    if (slot != NULL && (from_reply || !slot->unlisted) &&
        is_older(version, slot->summary->version)) {
        return NULL;
    }
    if (slot != NULL && !text_equal(slot->cluster->id.name, id.name)) {
        remove_slot(feed, key);
        slot = NULL;
    }
    if (id.name == NULL) {
        return NULL;
    }
    struct summary summary = summary_of(&scratch, type, object);
    if (type != &KUBE_FLINK_CLUSTER && type != &KUBE_POD) {
        summary.fingerprint = fingerprint_of(&feed->cache->field_sets, object);
    }
    bool is_same = slot != NULL && text_equal(slot->summary->uid, summary.uid);
    bool stays_deleted = is_same && slot->deleted;
    bool is_news = !is_same || (!stays_deleted && summary_differs(slot->summary, &summary));
    if (slot == NULL) {
        slot = add_slot(feed, key, id);
    }
    keep_summary(slot, summary);
    slot->unlisted = false;
    slot->ahead = from_reply;
    slot->deleted = stays_deleted;
    return is_news ? slot->cluster : NULL;
}

static void on_changed(void *context, const struct node *object)
{
    const struct cluster *cluster = store(context, object, false);
    if (cluster != NULL) {
        tell(context, cluster->id);
    }
}

static void on_deleted(void *context, const struct node *object)
{
    SCOPED_ARENA(scratch);
    struct feed *feed = context;
    const char *key = object_key(&scratch, object);
    const struct slot *slot = table_get(&feed->slots, key);
    const char *version = node_string_at(object, "metadata.resourceVersion");
    if (slot != NULL && !is_older(version, slot->summary->version)) {
        remove_slot(feed, key);
    }
}

static void on_list_begins(void *context)
{
    struct feed *feed = context;
    struct table_cursor cursor = {0};
    for (struct slot *slot = NULL; (slot = table_next(&feed->slots, &cursor)) != NULL;) {
        slot->unlisted = true;
    }
}

static void on_list_ends(void *context)
{
    struct feed *feed = context;
    const char *listed_at = buffer_text(&feed->watch.version);
    struct table_cursor cursor = {0};
    for (struct slot *slot = NULL; (slot = table_next(&feed->slots, &cursor)) != NULL;) {
        /* The list would have confirmed a reply from before it, had the object still been there. */
        if (slot->unlisted || (slot->ahead && is_older(slot->summary->version, listed_at))) {
            remove_slot(feed, cursor.key);
        }
    }
}

static void on_trouble_changed(void *context)
{
    const struct cache_listener *listener = &((struct feed *)context)->cache->listener;
    listener->trouble_changed(listener->context);
}

static const struct watch_handlers HANDLERS = {
    on_list_begins, on_changed, on_list_ends, on_deleted, on_trouble_changed,
};

static void open_feed(struct feed *feed, struct cache *cache, struct kube *kube,
                      const struct kube_type *type, const char *namespace)
{
    feed->cache = cache;
    feed->watch = (struct watch){
        .kube = kube,
        .ref = {type, namespace, NULL, NULL},
        .selector = type == &KUBE_FLINK_CLUSTER ? NULL : OUR_OBJECTS,
        .handlers = &HANDLERS,
        .context = feed,
    };
}

static void close_feed(struct feed *feed)
{
    struct table_cursor cursor = {0};
    while (table_next(&feed->slots, &cursor) != NULL) {
        remove_slot(feed, cursor.key);
    }
    table_release(&feed->slots);
    watch_release(&feed->watch);
    error_clear(&feed->first_error);
}

struct cache *cache_new(struct kube *kube, const char *const *namespaces, size_t namespace_count,
                        struct cache_listener listener)
{
    struct cache *cache = memory_alloc(sizeof(*cache));
    cache->listener = listener;
    cache->feed_count = ARRAY_LENGTH(WATCHED) * (namespace_count > 0 ? namespace_count : 1);
    cache->feeds = memory_alloc(cache->feed_count * sizeof(*cache->feeds));
    for (size_t i = 0; i < cache->feed_count; i++) {
        const struct kube_type *type = WATCHED[i % ARRAY_LENGTH(WATCHED)];
        const char *namespace = namespace_count > 0 ? namespaces[i / ARRAY_LENGTH(WATCHED)] : NULL;
        open_feed(&cache->feeds[i], cache, kube, type, namespace);
    }
    return cache;
}

void cache_skip_task_manager_pods(struct cache *cache)
{
    for (size_t i = 0; i < cache->feed_count; i++) {
        struct watch *watch = &cache->feeds[i].watch;
        if (watch->ref.type == &KUBE_POD) {
            watch->selector = OUR_OBJECTS "," LABEL_COMPONENT "=" COMPONENT_JOB_MANAGER;
        }
    }
}

void cache_free(struct cache *cache)
{
    task_group_stop(&cache->followers);
    cache->started = false;
    for (size_t i = 0; i < cache->feed_count; i++) {
        close_feed(&cache->feeds[i]);
    }
    while (!SLIST_EMPTY(&cache->side_feeds)) {
        struct side_feed *side = SLIST_FIRST(&cache->side_feeds);
        SLIST_REMOVE_HEAD(&cache->side_feeds, next);
        close_feed(&side->feed);
        free(side);
    }
    field_sets_release(&cache->field_sets);
    table_release(&cache->clusters);
    free(cache->feeds);
    free(cache);
}

struct first_listing {
    struct feed *feeds;
    bool has_failed;
};

/* None begins after a failure, so that a server that does not answer is waited for only once. */
static void list_feed(void *context, size_t index)
{
    struct first_listing *listing = context;
    struct feed *feed = &listing->feeds[index];
    if (!listing->has_failed && !watch_list(&feed->watch, &feed->first_error)) {
        listing->has_failed = true;
    }
}

static void follow_feed(void *feed)
{
    watch_follow(&((struct feed *)feed)->watch);
}

bool cache_list(struct cache *cache, struct error *error)
{
    struct first_listing listing = {.feeds = cache->feeds};
    task_for_each(cache->feed_count, MAX_LISTS_AT_ONCE, list_feed, &listing);
    for (size_t i = 0; i < cache->feed_count; i++) {
        if (cache->feeds[i].first_error.message != NULL) {
            return error_set(error, "%s", cache->feeds[i].first_error.message);
        }
    }
    return true;
}

bool cache_start(struct cache *cache, struct error *error)
{
    if (!cache_list(cache, error)) {
        return false;
    }
    for (size_t i = 0; i < cache->feed_count; i++) {
        task_spawn(&cache->followers, follow_feed, &cache->feeds[i]);
    }
    cache->started = true;
    return true;
}

void cache_each_resource(const struct cache *cache, void (*visit)(void *, struct cluster_id),
                         void *context)
{
    struct table_cursor cursor = {0};
    for (struct cluster *each = NULL; (each = table_next(&cache->clusters, &cursor)) != NULL;) {
        if (cache_find(cache, each->id, &KUBE_FLINK_CLUSTER, each->id.name) != NULL) {
            visit(context, each->id);
        }
    }
}

static bool feed_covers(const struct feed *feed, const char *namespace)
{
    return feed->watch.ref.namespace == NULL || text_equal(feed->watch.ref.namespace, namespace);
}

static struct side_feed *find_side_feed(const struct cache *cache, const struct kube_type *type,
                                        const char *namespace)
{
    struct side_feed *side = SLIST_FIRST(&cache->side_feeds);
    while (side != NULL &&
           (side->feed.watch.ref.type != type || !feed_covers(&side->feed, namespace))) {
        side = SLIST_NEXT(side, next);
    }
    return side;
}

static struct feed *find_feed(const struct cache *cache, const struct kube_type *type,
                              const char *namespace)
{
    for (size_t i = 0; i < cache->feed_count; i++) {
        if (cache->feeds[i].watch.ref.type == type && feed_covers(&cache->feeds[i], namespace)) {
            return &cache->feeds[i];
        }
    }
    struct side_feed *side = find_side_feed(cache, type, namespace);
    return side != NULL && side->is_listed ? &side->feed : NULL;
}

static void list_side_feed(struct side_feed *side)
{
    struct cache *cache = side->feed.cache;
    side->is_listing = true;
    side->is_listed = watch_list(&side->feed.watch, &side->feed.first_error);
    side->is_listing = false;
    side->ask_again_at = clock_steady() + ASK_AGAIN_AFTER;
    if (side->is_listed && cache->started && !task_cancelled()) {
        task_spawn(&cache->followers, follow_feed, &side->feed);
    }
    task_signal_raise(&side->list_ended);
}

bool cache_follow(struct cache *cache, const struct kube_type *type, const char *namespace)
{
    const struct feed *model = find_feed(cache, &KUBE_FLINK_CLUSTER, namespace);
    struct side_feed *side = find_side_feed(cache, type, namespace);
    if (model == NULL || type->cluster_scoped) {
        return false;
    }
    if (side == NULL && find_feed(cache, type, namespace) != NULL) {
        return true;
    }
    if (side == NULL) {
        side = memory_alloc(sizeof(*side));
        open_feed(&side->feed, cache, model->watch.kube, type, model->watch.ref.namespace);
        SLIST_INSERT_HEAD(&cache->side_feeds, side, next);
    }
    if (side->is_listing) {
        (void)task_signal_wait(&side->list_ended, NO_TIMEOUT);
    } else if (!side->is_listed && clock_steady() >= side->ask_again_at) {
        list_side_feed(side);
    }
    return side->is_listed && side->feed.watch.trouble.message == NULL;
}

uint64_t cache_digest(const struct cache *cache, struct cluster_id id)
{
    uint64_t sum = 0;
    const struct cluster *cluster = find_cluster(cache, id);
    for (const struct slot *slot = cluster != NULL ? LIST_FIRST(&cluster->slots) : NULL;
         slot != NULL; slot = LIST_NEXT(slot, in_cluster)) {
        sum += slot->deleted ? 0 : slot->summary->fingerprint.digest;
    }
    return sum;
}

bool cache_covers(const struct cache *cache, const char *namespace)
{
    return find_feed(cache, &KUBE_FLINK_CLUSTER, namespace) != NULL;
}

const char *cache_trouble(const struct cache *cache, const char *namespace)
{
    for (size_t i = 0; i < cache->feed_count; i++) {
        const struct feed *feed = &cache->feeds[i];
        if (feed->watch.trouble.message != NULL &&
            (namespace == NULL || feed_covers(feed, namespace))) {
            return feed->watch.trouble.message;
        }
    }
    return NULL;
}

static struct slot *find_slot(const struct cache *cache, struct cluster_id id,
                              const struct kube_type *type, const char *name)
{
    SCOPED_ARENA(scratch);
    const struct feed *feed = find_feed(cache, type, id.namespace);
    const char *key = cluster_label(&scratch, (struct cluster_id){id.namespace, name});
    struct slot *slot = feed != NULL ? table_get(&feed->slots, key) : NULL;
    return slot != NULL && text_equal(slot->cluster->id.name, id.name) ? slot : NULL;
}

const struct summary *cache_find(const struct cache *cache, struct cluster_id id,
                                 const struct kube_type *type, const char *name)
{
    const struct slot *slot = find_slot(cache, id, type, name);
    return slot != NULL && !slot->deleted ? slot->summary : NULL;
}

void cache_copy_resource(const struct cache *cache, struct arena *arena, struct cluster_id id,
                         struct resource *out)
{
    const struct slot *slot = find_slot(cache, id, &KUBE_FLINK_CLUSTER, id.name);
    if (slot != NULL && !slot->deleted) {
        *out = summary_copy(arena, slot->summary)->resource;
        out->status = shared_text_copy(arena, slot->status);
    }
}

struct summaries cache_copy_objects(const struct cache *cache, struct arena *arena,
                                    struct cluster_id id)
{
    struct summaries found = {0};
    const struct cluster *cluster = find_cluster(cache, id);
    for (const struct slot *slot = cluster != NULL ? LIST_FIRST(&cluster->slots) : NULL;
         slot != NULL; slot = LIST_NEXT(slot, in_cluster)) {
        if (!slot->deleted && slot->summary->type != &KUBE_FLINK_CLUSTER) {
            *ARENA_PUSH(arena, found.items, found.count) = summary_copy(arena, slot->summary);
        }
    }
    return found;
}

void cache_note_object(struct cache *cache, const struct kube_type *type, const struct node *object)
{
    struct feed *feed = find_feed(cache, type, node_string_at(object, "metadata.namespace"));
    /* If the watch is past this version, it may also have seen the object go. */
    if (feed != NULL && is_older(buffer_text(&feed->watch.version),
                                 node_string_at(object, "metadata.resourceVersion"))) {
        (void)store(feed, object, true);
    }
}

void cache_note_deletion(struct cache *cache, struct cluster_id id, const struct kube_type *type,
                         const char *name, const char *uid)
{
    struct slot *slot = find_slot(cache, id, type, name);
    if (slot != NULL && text_equal(slot->summary->uid, uid)) {
        slot->deleted = true;
    }
}
