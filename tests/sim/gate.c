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
    pod->has_run_main = false;
    pod->awaits_opening = false;
    pod->delivered_gate = (struct gate){0};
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

static bool may_warm_up(const struct pod *pod)
{
    return pod->mounted_gate.state == GATE_WAITING &&
           text_equal(pod->mounted_gate.warm_pod, pod->uid);
}

static bool is_open(const struct gate *gate)
{
    return gate->state == GATE_OPEN || gate->state == GATE_STARTED;
}

static bool is_open_for(const struct gate *gate, const struct pod *pod)
{
    return is_open(gate) && text_equal(gate->pod_uid, pod->uid);
}

void gate_script_run(struct workload *workload, struct pod *pod)
{
    const struct gate *gate = &pod->mounted_gate;
    if (gate->state == GATE_WAITING && gate->warm_pod == NULL &&
        companion_runs_preflight(workload, pod)) {
        return;
    }
    if (pod->first_start_died) {
        return;
    }
    if (may_warm_up(pod) && !pod->made_first_start && !pod->cannot_wait) {
        pod->in_first_start = true;
        start_flink(workload, pod, GATE_IMPOSSIBLE_PATH);
        pod->awaits_opening = true;
    } else if (is_open_for(gate, pod) && !pod->made_first_start) {
        pod->made_first_start = true;
        pod->in_first_start = true;
        pod->allow_non_restored = gate->allow_non_restored;
        pod->session_release = gate->session_release;
        start_flink(workload, pod, drops_path(workload, gate->restore) ? NULL : gate->restore);
    } else if (gate->state == GATE_STARTED && gate->later != LATER_WAIT) {
        pod->allow_non_restored = false;
        start_flink(workload, pod, gate->later == LATER_RESUME ? GATE_IMPOSSIBLE_PATH : NULL);
    }
}

void gate_script_watch(struct workload *workload, struct pod *pod)
{
    if (pod->awaits_opening &&
        (pod->cannot_wait || (!may_warm_up(pod) && !is_open_for(&pod->mounted_gate, pod)))) {
        TRACE(workload->cluster->world, workload->name, "%s has waited in vain", pod->name);
        flink_process_ended(workload, pod);
        pod->in_first_start = false;
        pod->process = PROCESS_AT_GATE;
        pods_changed(workload->cluster);
    }
}

bool gate_lets_main_run(struct workload *workload, struct pod *pod)
{
    const struct gate *gate = &pod->mounted_gate;
    if (pod->has_run_main || !pod->in_first_start) {
        pod->restore = gate->later == LATER_START ? NULL : GATE_IMPOSSIBLE_PATH;
        pod->allow_non_restored = false;
        return is_open(gate);
    }
    if (!pod->awaits_opening) {
        return true;
    }
    if (workload->program.unknown_flink) {
        pod->cannot_wait = true;
        cluster_changed(workload->cluster);
        return false;
    }
    gate = gate->state == GATE_WAITING ? &pod->delivered_gate : gate;
    if (!is_open_for(gate, pod)) {
        return false;
    }
    pod->awaits_opening = false;
    pod->made_first_start = true;
    pod->allow_non_restored = gate->allow_non_restored;
    pod->session_release = gate->session_release;
    pod->restore = drops_path(workload, gate->restore) ? NULL : gate->restore;
    return true;
}

bool gate_has_waiting_main(const struct workload *workload, const struct pod *pod)
{
    bool is_in_main = workload->spec->session != NULL ? pod->process == PROCESS_UP
                                                      : pod == workload->flink.leader;
    return is_in_main && pod->awaits_opening;
}

void gate_deliver(struct workload *workload)
{
    if (workload->gate.state != GATE_OPEN || workload->cluster->weather.mounts_lag) {
        return;
    }
    for (struct pod *pod = workload->pods; pod != NULL; pod = pod->next) {
        if (gate_has_waiting_main(workload, pod)) {
            pod->delivered_gate = workload->gate;
        }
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
