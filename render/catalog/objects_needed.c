/* Finds the objects in Git that a cluster cannot run without. */
#include "render/base/tree_edit.h"
#include "render/catalog/catalog.h"
#include "render/manifests/manifests.h"
#include "render/spec/uses.h"

#define RBAC "rbac.authorization.k8s.io/v1"

struct search {
    struct arena *arena; /* the catalog's */
    const struct catalog *catalog;
    const struct table *by_key;
    const struct catalog_cluster *cluster;
};

static void add_once(struct arena *arena, struct texts *texts, const char *text)
{
    if (!texts_has(*texts, text)) {
        texts_printf(arena, texts, "%s", text);
    }
}

/* NULL if Git has none that may be applied. */
static struct catalog_object *need(const struct search *search, const char *api_version,
                                   const char *kind, const char *name)
{
    SCOPED_ARENA(scratch);
    struct catalog_object *object = table_get(
        search->by_key, catalog_object_key(&scratch, api_version, kind, search->cluster->namespace,
                                           text_or(name, "")));
    if (object != NULL) {
        object->is_managed = true;
        add_once(search->arena, &object->users, search->cluster->name);
    }
    return object;
}

static bool binds(const struct catalog_object *binding, const char *account)
{
    const struct node *subjects = map_get(binding->tree, "subjects");
    for (size_t i = 0; i < list_count(subjects); i++) {
        const struct node *subject = subjects->items[i];
        const char *namespace = text_or(map_scalar(subject, "namespace"), binding->namespace);
        if (text_equal(map_string(subject, "kind"), "ServiceAccount") &&
            text_equal(map_scalar(subject, "name"), account) &&
            text_equal(namespace, binding->namespace)) {
            return true;
        }
    }
    return false;
}

static void need_binding(const struct search *search, const char *name, const char *account)
{
    struct catalog_object *binding = need(search, RBAC, "RoleBinding", name);
    if (binding == NULL) {
        return;
    }
    add_once(search->arena, &binding->accounts, account);
    const struct node *granted = map_get(binding->tree, "roleRef");
    struct catalog_object *role = text_equal(map_string(granted, "kind"), "Role")
                                      ? need(search, RBAC, "Role", map_scalar(granted, "name"))
                                      : NULL;
    if (role != NULL) {
        add_once(search->arena, &role->accounts, account);
    }
}

/* Returns whether Git has the account itself, be it applied or not. */
static bool need_what_serves(const struct search *search, const char *account)
{
    bool is_in_git = false;
    for (size_t i = 0; i < search->catalog->object_count; i++) {
        const struct catalog_object *object = &search->catalog->objects[i];
        if (!text_equal(object->namespace, search->cluster->namespace)) {
            continue;
        }
        if (text_equal(object->kind, "RoleBinding") && binds(object, account)) {
            need_binding(search, object->name, account);
        } else if (text_equal(object->kind, "ServiceAccount") &&
                   text_equal(object->name, account)) {
            const struct node *secrets = map_get(object->tree, "imagePullSecrets");
            for (size_t each = 0; each < list_count(secrets); each++) {
                need(search, "v1", "Secret", map_scalar(secrets->items[each], "name"));
            }
            is_in_git = true;
        }
    }
    return is_in_git;
}

/* Returns whether the cluster makes an IMPLIED_ACCOUNT itself. */
static bool need_rights_of_own_accounts(const struct search *search)
{
    SCOPED_ARENA(scratch);
    bool makes_it = false;
    struct stable_objects stable = manifests_list_stable(&scratch, search->cluster->spec);
    for (size_t i = 0; i < stable.count; i++) {
        const struct object_ref *ref = &stable.items[i].ref;
        if (text_equal(ref->kind, "ServiceAccount")) {
            need_what_serves(search, ref->name);
            makes_it = makes_it || text_equal(ref->name, IMPLIED_ACCOUNT);
        }
    }
    return makes_it;
}

bool catalog_mark_needed_objects(struct arena *arena, const struct catalog *catalog, size_t index,
                                 const struct table *by_key)
{
    SCOPED_ARENA(scratch);
    struct search search = {arena, catalog, by_key, &catalog->clusters[index]};
    if (search.cluster->spec == NULL) {
        return false;
    }
    need(&search, "v1", "Namespace", search.cluster->namespace);
    bool lacks_account = false;
    struct object_uses uses = spec_uses(&scratch, search.cluster->spec);
    for (size_t i = 0; i < uses.count; i++) {
        const struct object_use *use = &uses.items[i];
        need(&search, "v1", use->kind, use->name);
        if (text_equal(use->kind, "ServiceAccount") && !need_what_serves(&search, use->name)) {
            lacks_account = lacks_account || text_equal(use->name, IMPLIED_ACCOUNT);
        }
    }
    bool makes_account =
        (by_key->count > 0 || lacks_account) && need_rights_of_own_accounts(&search);
    return lacks_account && !makes_account;
}
