#include "tests/sim/gate.h"

#include "tests/sim/companion.h"
#include "tests/sim/world.h"

/* Only past this id can an empty start not catch up, unseen, with the state that it missed. */
enum {
    OLD_CHECKPOINT_ID = 1000
};

static void start_flink(struct workload *workload, struct pod *pod, const char *restore)
{
    struct cluster *cluster = workload->cluster;
    TRACE(cluster->world, workload->name, "%s passes the gate, to start from %s", pod->name,
          text_or(restore, "nothing"));
    pod->restore = restore;
    pod->process = PROCESS_BOOTING;
    pod->boots_at = cluster->world->now + cluster_delay(cluster, 2 * SECOND, 5 * SECOND);
    cluster_changed(cluster);
}

/* An option that Flink does not know makes it drop the restore path without a word. */
static bool drops_path(struct workload *workload, const char *path)
{
    struct cluster *cluster = workload->cluster;
    if (!cluster->weather.drops_restore_path || path == NULL) {
        return false;
    }
    const struct snapshot *snapshot = storage_find(cluster->world, path);
    if (snapshot == NULL || snapshot->id < OLD_CHECKPOINT_ID) {
        return false;
    }
    cluster->weather.drops_restore_path = false;
    workload->evidence.astray = true;
    return true;
}

void gate_script_run(struct workload *workload, struct pod *pod)
{
    const struct gate *gate = &pod->mounted_gate;
    if (gate->state == GATE_WAITING && companion_runs_preflight(workload, pod)) {
        return;
    }
    if (workload->identity.is_hot) {
        if (gate->state == GATE_WAITING ||
            (gate->state == GATE_STARTED && gate->later == LATER_RESUME)) {
            start_flink(workload, pod, NULL);
        }
        return;
    }
    bool admits = gate->state == GATE_OPEN || gate->state == GATE_STARTED;
    if (!admits || pod->first_start_died) {
        return;
    }
    if (text_equal(gate->pod_uid, pod->uid) && !pod->made_first_start) {
        pod->made_first_start = true;
        pod->in_first_start = true;
        pod->allow_non_restored = gate->allow_non_restored;
        start_flink(workload, pod, drops_path(workload, gate->restore) ? NULL : gate->restore);
    } else if (gate->state == GATE_STARTED && gate->later != LATER_WAIT) {
        pod->allow_non_restored = false;
        start_flink(workload, pod, gate->later == LATER_RESUME ? GATE_IMPOSSIBLE_PATH : NULL);
    }
}

void gate_schedule_refresh(struct workload *workload, bool prodded)
{
    struct cluster *cluster = workload->cluster;
    for (struct pod *pod = workload->pods; pod != NULL; pod = pod->next) {
        if (!pod->is_job_manager) {
            continue;
        }
        bool is_quick = prodded && !cluster->weather.mounts_lag;
        millis at = cluster->world->now + (is_quick ? cluster_delay(cluster, 100, 900)
                                                    : cluster_delay(cluster, SECOND, MINUTE));
        if (pod->mount_refreshes_at == 0 || at < pod->mount_refreshes_at) {
            pod->mount_refreshes_at = at;
        }
    }
}

/* The mount of a ConfigMap that has been deleted keeps its last data. */
void gate_refresh_when_due(struct workload *workload, struct pod *pod)
{
    if (pod->mount_refreshes_at == 0 ||
        !cluster_is_due(workload->cluster, pod->mount_refreshes_at)) {
        return;
    }
    pod->mount_refreshes_at = 0;
    if (workload->has[PART_GATE]) {
        pod->mounted_gate = workload->gate;
        cluster_changed(workload->cluster);
    }
}
