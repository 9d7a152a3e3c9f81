/* Finds the objects in Git that a cluster cannot run without. */
#include "render/base/tree_edit.h"
#include "render/catalog/catalog.h"
#include "render/manifests/manifests.h"
#include "render/spec/uses.h"

#define RBAC "rbac.authorization.k8s.io/v1"

/* What Git holds of one ServiceAccount, be that applied or not. */
struct account {
    const struct catalog_object *object; /* or NULL */
    struct texts bindings;
};

struct search {
    struct arena *arena; /* the catalog's */
    struct arena scratch;
    const struct table *by_key;
    struct table accounts; /* by "namespace/name" */
    const struct catalog_cluster *cluster;
    struct catalog_object **rendered; /* also by a cluster, whose driver applies them */
    size_t rendered_count;
};

static struct account *account_named(struct search *search, const char *namespace, const char *name)
{
    const char *key = arena_printf(&search->scratch, "%s/%s", namespace, text_or(name, ""));
    if (table_get(&search->accounts, key) == NULL) {
        table_put(&search->accounts, key, ARENA_NEW(&search->scratch, struct account));
    }
    return table_get(&search->accounts, key);
}

static void index_accounts(struct search *search, const struct catalog_object *object)
{
    if (text_equal(object->kind, "ServiceAccount")) {
        account_named(search, object->namespace, object->name)->object = object;
    }
    const struct node *subjects = map_get(object->tree, "subjects");
    for (size_t i = 0; text_equal(object->kind, "RoleBinding") && i < list_count(subjects); i++) {
        const struct node *subject = subjects->items[i];
        const char *namespace = text_or(map_scalar(subject, "namespace"), object->namespace);
        if (text_equal(map_string(subject, "kind"), "ServiceAccount") &&
            text_equal(namespace, object->namespace)) {
            struct account *account = account_named(search, namespace, map_scalar(subject, "name"));
            texts_add(&search->scratch, &account->bindings, object->name);
        }
    }
}

/* NULL if Git has none that may be applied. */
static struct catalog_object *find(const struct search *search, struct object_ref ref)
{
    SCOPED_ARENA(scratch);
    return table_get(search->by_key,
                     catalog_object_key(&scratch, ref.api_version, ref.kind,
                                        search->cluster->namespace, text_or(ref.name, "")));
}

/* The clusters come one after the other, so a repeat can only be of the last. */
static void add_unless_last(struct arena *arena, struct texts *texts, const char *text)
{
    if (texts->count == 0 || !text_equal(texts->items[texts->count - 1], text)) {
        texts_add(arena, texts, arena_text(arena, text));
    }
}

static struct catalog_object *need(const struct search *search, const char *api_version,
                                   const char *kind, const char *name)
{
    struct catalog_object *object = find(search, (struct object_ref){api_version, kind, name});
    if (object != NULL) {
        object->is_managed = true;
        add_unless_last(search->arena, &object->users, search->cluster->name);
    }
    return object;
}

/* Returns it, or NULL. */
static const struct node *need_for_account(const struct search *search, const char *kind,
                                           const char *name, const char *account)
{
    struct catalog_object *object =
        need(search, text_equal(kind, "Secret") ? "v1" : RBAC, kind, name);
    if (object != NULL && !texts_has(object->accounts, account)) {
        texts_add(search->arena, &object->accounts, arena_text(search->arena, account));
    }
    return object != NULL ? object->tree : NULL;
}

/* Returns whether Git has the account itself. */
static bool need_what_serves(struct search *search, const char *name)
{
    const struct account *account = account_named(search, search->cluster->namespace, name);
    for (size_t i = 0; i < account->bindings.count; i++) {
        const struct node *binding =
            need_for_account(search, "RoleBinding", account->bindings.items[i], name);
        if (text_equal(node_string_at(binding, "roleRef.kind"), "Role")) {
            need_for_account(search, "Role", node_scalar_at(binding, "roleRef.name"), name);
        }
    }
    const struct node *secrets =
        account->object != NULL ? map_get(account->object->tree, "imagePullSecrets") : NULL;
    for (size_t i = 0; i < list_count(secrets); i++) {
        need_for_account(search, "Secret", map_scalar(list_at(secrets, i), "name"), name);
    }
    return account->object != NULL;
}

/* A session job's pod is made from its cluster's spec. */
static const struct cluster_spec *spec_of_pods(const struct search *search)
{
    const struct cluster_spec *spec = search->cluster->spec;
    return spec->session != NULL ? spec_session(spec) : spec;
}

/* Returns whether the cluster renders an IMPLIED_ACCOUNT itself. */
static bool note_rendered_objects(struct search *search)
{
    SCOPED_ARENA(scratch);
    bool renders_it = false;
    struct stable_objects stable = manifests_list_stable(&scratch, spec_of_pods(search));
    for (size_t i = 0; i < stable.count; i++) {
        struct object_ref ref = stable.items[i].ref;
        struct catalog_object *twin = find(search, ref);
        if (twin != NULL) {
            *ARENA_PUSH(&search->scratch, search->rendered, search->rendered_count) = twin;
        }
        if (text_equal(ref.kind, "ServiceAccount")) {
            need_what_serves(search, ref.name);
            renders_it = renders_it || text_equal(ref.name, IMPLIED_ACCOUNT);
        }
    }
    return renders_it;
}

static bool mark_needs_of_cluster(struct search *search)
{
    SCOPED_ARENA(scratch);
    need(search, "v1", "Namespace", search->cluster->namespace);
    bool lacks_account = false;
    struct object_uses uses = spec_uses(&scratch, spec_of_pods(search));
    for (size_t i = 0; i < uses.count; i++) {
        const struct object_use *use = &uses.items[i];
        need(search, "v1", use->kind, use->name);
        if (text_equal(use->kind, "ServiceAccount") && !need_what_serves(search, use->name)) {
            lacks_account = lacks_account || text_equal(use->name, IMPLIED_ACCOUNT);
        }
    }
    bool renders_account =
        (search->by_key->count > 0 || lacks_account) && note_rendered_objects(search);
    return lacks_account && !renders_account;
}

void catalog_mark_needed_objects(struct arena *arena, const struct catalog *catalog,
                                 const struct table *by_key, bool *lacks_account)
{
    struct search search = {.arena = arena, .by_key = by_key};
    for (size_t i = 0; i < catalog->object_count; i++) {
        index_accounts(&search, &catalog->objects[i]);
    }
    for (size_t i = 0; i < catalog->cluster_count; i++) {
        search.cluster = &catalog->clusters[i];
        lacks_account[i] = search.cluster->spec != NULL && mark_needs_of_cluster(&search);
    }
    for (size_t i = 0; i < search.rendered_count; i++) {
        search.rendered[i]->is_managed = false;
    }
    table_release(&search.accounts);
    arena_release(&search.scratch);
}
