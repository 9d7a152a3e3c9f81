/* Keeps the driver's copy of its record equal to the one in Kubernetes. */
#include <string.h>

#include "render/base/json.h"
#include "render/base/text.h"
#include "sync/model/record_codec.h"
#include "sync/reconcile/driver.h"
#include "sync/reconcile/driver_state.h"

/* Less than a standby waits for the Lease. */
#define LONGEST_FIRST_STEP (10 * SECOND)
#define LONGEST_CACHE_LAG MINUTE

static void release_moved_arena(void *arena)
{
    arena_release(arena);
}

static bool stands_for_state(const struct record *record)
{
    const struct cluster_spec *spec = record_running_spec(record);
    return spec != NULL && spec_is_stateful(spec);
}

/* The old copy lives on in `scratch`, since the step's decision may point into it. */
static void install(struct driver *driver, struct arena *scratch, struct resource_copy copy)
{
    struct arena *old = ARENA_NEW(scratch, struct arena);
    *old = driver->known.arena;
    arena_defer(scratch, release_moved_arena, old);
    driver->known = copy;
    const struct record *record = copy.record;
    if (record == NULL || record->epoch != driver->receipt_epoch) {
        receipts_clear(&driver->receipts);
    }
    if (record != NULL) {
        driver->receipt_epoch = record->epoch;
        driver->memory.seen_record =
            stands_for_state(record) ? SEEN_RECORD_WITH_STATE : SEEN_RECORD;
    }
}

static struct resource copy_resource(struct arena *arena, struct resource resource)
{
    resource.uid = arena_text(arena, resource.uid);
    resource.version = arena_text(arena, resource.version);
    resource.status = NULL;
    resource.overrides.request.id = arena_text(arena, resource.overrides.request.id);
    resource.overrides.request.from = arena_text(arena, resource.overrides.request.from);
    return resource;
}

static void decode_into(struct driver *driver, struct arena *scratch, const struct node *status,
                        const struct record *like, struct resource_copy *copy)
{
    static const struct record nothing = {0};
    like = like != NULL ? like : &nothing;
    const struct cluster_spec *known[] = {
        driver->host.desired(driver->host.context, scratch).spec,
        like->applied,
        like->attempt.spec,
        like->operation.spec,
        like->current.spec,
        like->next.spec,
        like->spare.spec,
        like->state_spec,
        like->way_back.spec,
    };
    SCOPED_ERROR(error);
    const struct record *record =
        record_decode(&copy->arena, status, known, ARRAY_LENGTH(known), &error);
    const char *owner = map_string(status, "agent");
    if (owner != NULL && !text_equal(owner, driver->agent)) {
        copy->obstacle = arena_printf(&copy->arena, "it belongs to the agent \"%s\"", owner);
        copy->obstacle_reason = REASON_OTHER_AGENT;
    } else if (record == NULL) {
        copy->obstacle = arena_text(&copy->arena, error.message);
        copy->obstacle_reason = record_decode_reason(status);
    } else {
        copy->record = record;
    }
}

static int64_t serial_of(const struct record *record)
{
    return record != NULL ? record->serial : 0;
}

/* Takes up a resource that was read. False if it is older than what the driver knows. */
static bool take_resource(struct driver *driver, struct arena *scratch,
                          const struct resource *resource, bool is_fresh)
{
    const struct resource_copy *known = &driver->known;
    if (resource->exists == known->resource.exists &&
        text_equal(resource->version, known->resource.version)) {
        return true;
    }
    struct resource_copy copy = {0};
    copy.resource = copy_resource(&copy.arena, *resource);
    /* Of another agent's record too, or its taking over would look like a stale read. */
    int64_t stored_serial = 0;
    if (resource->status != NULL) {
        SCOPED_ERROR(error);
        const struct node *status =
            json_parse(scratch, resource->status, strlen(resource->status), &error);
        decode_into(driver, scratch, status, known->record, &copy);
        stored_serial = map_integer(status, "serial", 0);
        copy.shows_secrets = copy.record != NULL && record_shows_secrets(status);
    }
    bool is_same_object = text_equal(resource->uid, known->resource.uid);
    int64_t serial = serial_of(copy.record);
    if (!is_fresh && known->resource.exists &&
        (!is_same_object || stored_serial < serial_of(known->record))) {
        arena_release(&copy.arena);
        return is_same_object;
    }
    bool has_changed = !is_same_object || serial != serial_of(known->record);
    bool by_other = known->record != NULL && copy.record != NULL &&
                    !(is_same_object && serial == driver->serial_sent);
    install(driver, scratch, copy);
    if (has_changed) {
        driver->host.record_changed(driver->host.context, by_other);
    }
    return true;
}

static bool read_fresh(struct driver *driver, struct arena *scratch, struct error *error)
{
    const struct port *port = driver->port;
    struct resource resource = {0};
    if (!port->read_resource(port->context, scratch, driver->id, true, &resource, error)) {
        return false;
    }
    take_resource(driver, scratch, &resource, true);
    driver->must_reread = false;
    driver->serial_sent = 0;
    memory_replace_text(&driver->wave_claimed, NULL);
    return true;
}

/* The watch brings back each of the driver's own writes, and none is worth parsing. */
static bool is_echo(const struct driver *driver, const struct resource *resource)
{
    return resource->exists && text_equal(resource->uid, driver->known.resource.uid) &&
           text_index(resource->version, (const char *const *)driver->own_versions,
                      OWN_VERSIONS_KEPT) >= 0;
}

bool driver_refresh(struct driver *driver, struct arena *scratch, struct error *error)
{
    const struct port *port = driver->port;
    struct resource resource = {0};
    if (!port->read_resource(port->context, scratch, driver->id, false, &resource, error)) {
        return false;
    }
    if (!text_equal(resource.version, driver->cached_version)) {
        memory_replace_text(&driver->cached_version, resource.version);
        if (!is_echo(driver, &resource) && !take_resource(driver, scratch, &resource, false)) {
            driver->must_reread = true;
        }
    }
    /* A watch that was broken meanwhile shows nothing of a resource that has come and gone. */
    if (!resource.exists && driver->known.resource.exists &&
        port->now(port->context) > driver->stored_at + LONGEST_CACHE_LAG) {
        driver->must_reread = true;
    }
    return !driver->must_reread || read_fresh(driver, scratch, error);
}

bool driver_would_change(const struct driver *driver, const struct record *next)
{
    const struct record *last = driver->known.record;
    if (driver->known.shows_secrets) {
        return true;
    }
    /* A decision starts from a byte copy, so equal bytes settle the common case. */
    if (last != NULL && memcmp((const char *)last, (const char *)next, sizeof(*next)) == 0) {
        return false;
    }
    return last == NULL || !record_equal(last, next);
}

static enum result create_resource(struct driver *driver, struct arena *scratch,
                                   const struct record *record, struct resource *out,
                                   struct error *error)
{
    const struct cluster_spec *spec = driver->host.desired(driver->host.context, scratch).spec;
    int replicas = record->current.replicas;
    if (replicas == 0) {
        replicas = spec != NULL ? spec->task_manager.replicas : 1;
    }
    const struct port *port = driver->port;
    return port->create_resource(port->context, scratch, driver->id, replicas, out, error);
}

static bool is_step_overdue(const struct driver *driver)
{
    return driver->port->now(driver->port->context) > driver->step_began_at + LONGEST_FIRST_STEP;
}

enum result driver_store(struct driver *driver, struct arena *scratch, struct record *record,
                         struct error *error)
{
    const struct port *port = driver->port;
    struct resource resource = driver->known.resource;
    record->serial++;
    driver->serial_sent = record->serial;
    memory_replace_text(&driver->wave_claimed,
                        record->operation.in_wave ? record->attempt.commit : NULL);
    driver->must_reread = true;

    bool resource_existed = resource.exists;
    enum result result =
        resource_existed ? RESULT_DONE : create_resource(driver, scratch, record, &resource, error);
    if (result == RESULT_DONE && !resource_existed && is_step_overdue(driver)) {
        /* Another agent may have run the cluster meanwhile, under a record that has gone again. */
        driver->memory.was_held_up = true;
        result = RESULT_CONFLICT;
    }
    const struct node *status = record_encode(scratch, driver->id, record);
    const char *version = NULL;
    if (result == RESULT_DONE) {
        /* The driver's own copy stays unmasked, or each decision would find its message to be new.
         */
        const char *masked = json_text(scratch, record_mask(scratch, status));
        result = port->write_status(port->context, scratch, driver->id, &resource, masked, &version,
                                    error);
    }
    if (result != RESULT_DONE) {
        driver->serial_sent = result == RESULT_UNKNOWN ? driver->serial_sent : 0;
        return result;
    }
    resource.version = version;
    driver->stored_at = port->now(port->context);
    memory_replace_text(&driver->own_versions[driver->writes++ % OWN_VERSIONS_KEPT], version);
    struct resource_copy copy = {0};
    copy.resource = copy_resource(&copy.arena, resource);
    decode_into(driver, scratch, status, record, &copy);
    install(driver, scratch, copy);
    driver->must_reread = false;
    driver->serial_sent = 0;
    memory_replace_text(&driver->wave_claimed, NULL);
    driver->host.record_changed(driver->host.context, false);
    return RESULT_DONE;
}

enum result driver_confirm(struct driver *driver, struct arena *scratch, struct error *error)
{
    const char *version = arena_text(scratch, driver->known.resource.version);
    if (!read_fresh(driver, scratch, error)) {
        return RESULT_UNKNOWN;
    }
    return text_equal(version, driver->known.resource.version) ? RESULT_DONE : RESULT_CONFLICT;
}

enum takeover driver_takeover_of(struct arena *arena, const struct resource *resource,
                                 struct record *record)
{
    SCOPED_ERROR(unreadable);
    const char *text = resource->status != NULL ? resource->status : "";
    const struct node *status = json_parse(arena, text, strlen(text), &unreadable);
    const struct record *found = record_decode(arena, status, NULL, 0, &unreadable);
    if (found == NULL || found->attempt.commit == NULL || found->attempt.spec != NULL) {
        return TAKEOVER_NO;
    }
    *record = *found;
    /* A deletion that is held back or has failed leaves the job running, and it can run on. */
    return found->operation.kind == OPERATION_NONE ? TAKEOVER_NOW : TAKEOVER_SOON;
}
