#include "sync/objects/watches.h"

#include "sync/kube/watch.h"

#define UNWATCHED_LOOK (10 * MINUTE)

struct feed {
    struct object_watches *watches;
    struct watch watch;
};

static void touch(const struct feed *feed, const struct node *object, const char *version)
{
    SCOPED_ARENA(scratch);
    const struct kube_type *type = feed->watch.ref.type;
    const char *name = text_or(node_string_at(object, "metadata.name"), "");
    const char *namespace = text_or(node_string_at(object, "metadata.namespace"), "");
    bool is_namespace =
        object_is_namespace((struct object_ref){type->api_version, type->kind, name});
    const char *key = catalog_object_key(&scratch, type->api_version, type->kind,
                                         is_namespace ? name : namespace, name);
    feed->watches->touched(feed->watches->context, key, version);
}

static void on_changed(void *feed, const struct node *object)
{
    touch(feed, object, node_string_at(object, "metadata.resourceVersion"));
}

static void on_deleted(void *feed, const struct node *object)
{
    touch(feed, object, NULL);
}

/* A list does not tell what was deleted before it. */
static void on_list_ends(void *feed)
{
    touch(feed, NULL, NULL);
}

static void ignore(void *feed)
{
    (void)feed;
}

static const struct watch_handlers HANDLERS = {ignore, on_changed, on_list_ends, on_deleted,
                                               ignore};

static void follow(void *argument)
{
    SCOPED_ERROR(error);
    struct feed *feed = argument;
    while (!watch_list(&feed->watch, &error) && task_sleep(UNWATCHED_LOOK)) {
        touch(feed, NULL, NULL);
    }
    watch_follow(&feed->watch);
    watch_release(&feed->watch);
}

void object_watches_add(struct object_watches *watches, const struct kube_type *type,
                        const char *namespace)
{
    SCOPED_ARENA(scratch);
    const struct object_options *options = watches->options;
    namespace = type->cluster_scoped || options->namespaces.count == 0 ? NULL : namespace;
    const char *key =
        catalog_object_key(&scratch, type->api_version, type->kind, text_or(namespace, ""), "");
    if (table_put(&watches->started, key, watches) != NULL) {
        return;
    }
    struct feed *feed = ARENA_NEW(&watches->arena, struct feed);
    feed->watches = watches;
    feed->watch = (struct watch){
        .kube = options->kube,
        .ref = {.type = type, .namespace = arena_text(&watches->arena, namespace)},
        .selector = arena_printf(&watches->arena, LABEL_OWNER "=%s", options->agent),
        .handlers = &HANDLERS,
        .context = feed,
    };
    task_spawn(&watches->tasks, follow, feed);
}

void object_watches_stop(struct object_watches *watches)
{
    task_group_stop(&watches->tasks);
    table_release(&watches->started);
    arena_release(&watches->arena);
}
