#include "tests/sim/ha_store.h"

#include "tests/sim/world.h"

static const char NO_ANSWER[] = "the HA store does not answer";

struct ha_data *ha_store_entry(struct cluster *cluster, enum ha_type type, const char *id)
{
    if (type == HA_NONE) {
        return NULL;
    }
    for (struct ha_data *each = cluster->ha_data; each != NULL; each = each->next) {
        if (each->type == type && text_equal(each->id, id)) {
            return each;
        }
    }
    struct arena *arena = &cluster->world->arena;
    struct ha_data *data = ARENA_NEW(arena, struct ha_data);
    *data = (struct ha_data){.next = cluster->ha_data, .type = type, .id = arena_text(arena, id)};
    cluster->ha_data = data;
    return data;
}

void ha_store_wipe(struct ha_data *data)
{
    *data = (struct ha_data){
        .next = data->next,
        .type = data->type,
        .id = data->id,
        .has_result = data->has_result,
    };
}

static bool agent_can_reach(const struct cluster *cluster)
{
    millis now = cluster->world->now;
    return now >= cluster->weather.ha_unreachable_until && now >= cluster->weather.ha_down_until;
}

struct ha_view ha_store_read(struct cluster *cluster, const struct release *release)
{
    const struct ha_data *data = ha_store_entry(cluster, release->spec->ha.type, release->ha_id);
    if (data == NULL) {
        return (struct ha_view){.answered = true};
    }
    if (!agent_can_reach(cluster)) {
        return (struct ha_view){.silence = NO_ANSWER};
    }
    return (struct ha_view){
        .answered = true,
        .has_job = data->has_job,
        .checkpoint_id = data->checkpoint == NULL ? 0 : data->checkpoint->id,
    };
}

enum result ha_store_delete(struct cluster *cluster, const struct retired_release *retired,
                            struct error *error)
{
    struct ha_data *data = ha_store_entry(cluster, retired->ha.type, retired->ha_id);
    if (data == NULL) {
        return RESULT_DONE;
    }
    if (!agent_can_reach(cluster)) {
        error_set(error, "%s", NO_ANSWER);
        return RESULT_UNKNOWN;
    }
    judge_ha_deletion(cluster, data);
    ha_store_wipe(data);
    return RESULT_DONE;
}
