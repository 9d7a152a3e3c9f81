#include "sync/ha/store.h"

#include <string.h>

#include "render/base/text.h"

static const struct ha_store *store_of(const struct ha_place *place)
{
    switch (place->spec->type) {
    case HA_KUBERNETES:
        return &KUBERNETES_HA_STORE;
    case HA_ZOOKEEPER:
        return &ZOOKEEPER_HA_STORE;
    case HA_NONE:
        break;
    }
    return NULL;
}

/* The id comes from a record that anyone may have edited, and bounds what is deleted. */
static bool check_id(const char *id, struct error *error)
{
    bool is_plain =
        !text_is_empty(id) && id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789-")] == '\0';
    return is_plain || error_set(error, "\"%s\" is not an HA id", text_or(id, ""));
}

struct ha_view ha_read(struct arena *arena, const struct ha_place *place, const char *job_id)
{
    SCOPED_ERROR(error);
    const struct ha_store *store = store_of(place);
    struct ha_view view = {.answered = true};
    if (store != NULL &&
        !(check_id(place->ha_id, &error) && store->read(place, job_id, &view, &error))) {
        return (struct ha_view){.silence = arena_text(arena, error.message)};
    }
    return view;
}

bool ha_delete(const struct ha_place *place, struct error *error)
{
    const struct ha_store *store = store_of(place);
    return store == NULL || (check_id(place->ha_id, error) && store->clear(place, error));
}
