#include "sync/model/effect.h"

static uint64_t mix(uint64_t key, uint64_t value)
{
    return (key ^ value) * 0x100000001b3U;
}

static uint64_t mix_text(uint64_t key, const char *text)
{
    for (; text != NULL && *text != '\0'; text++) {
        key = mix(key, (unsigned char)*text);
    }
    return mix(key, 0);
}

uint64_t effect_key(const struct effect *effect)
{
    uint64_t key = mix(0xcbf29ce484222325U, (uint64_t)effect->number);
    key = mix(key, effect->parts);
    key = mix(key, effect->stages);
    key = mix(key, effect->heals);
    key = mix(key, (uint64_t)effect->count);
    key = mix_text(key, effect->gate_version);
    return mix_text(key, effect->path);
}

const char *effect_name(enum effect_kind kind)
{
    static const char *const names[] = {
        [EFFECT_NONE] = "doing nothing",
        [EFFECT_APPLY] = "applying objects",
        [EFFECT_TRY_PODS] = "asking whether the pods would be admitted",
        [EFFECT_DELETE_OBJECTS] = "deleting objects",
        [EFFECT_REMOVE_RELEASE] = "removing a release",
        [EFFECT_SET_GATE] = "writing the gate",
        [EFFECT_SET_TASK_MANAGERS] = "setting the number of TaskManagers",
        [EFFECT_SET_SCALE] = "writing the scale",
        [EFFECT_STOP_WITH_SAVEPOINT] = "stopping with a savepoint",
        [EFFECT_TAKE_SAVEPOINT] = "triggering a savepoint",
        [EFFECT_SUBMIT_JOB] = "submitting the job",
        [EFFECT_TAKE_CHECKPOINT] = "triggering a checkpoint",
        [EFFECT_CANCEL_JOB] = "cancelling the job",
        [EFFECT_SET_REQUIREMENTS] = "setting the job's requirements",
        [EFFECT_DISPOSE_SAVEPOINT] = "removing a savepoint",
        [EFFECT_DELETE_HA_DATA] = "deleting HA data",
    };
    return names[kind];
}
