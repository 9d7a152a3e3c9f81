/* The script that a JobManager's container runs before Flink, and the mount that it reads. */
#pragma once

#include "tests/sim/kubernetes.h"

/* Starts Flink in the pod if the gate, as the pod sees it, allows that. */
void gate_script_run(struct workload *workload, struct pod *pod);

/* For a JobManager whose JVM runs. */
void gate_script_watch(struct workload *workload, struct pod *pod);
/* The companion's part. It sets the pod's restore path for this run of main(). */
bool gate_lets_main_run(struct workload *workload, struct pod *pod);
bool gate_has_waiting_main(const struct workload *workload, const struct pod *pod);
/* Hands an opening to the JobManager that waits for it, ahead of the mount. */
void gate_deliver(struct workload *workload);
/* Has each pod see the gate's new data: soon if the kubelet is prodded, else within a minute. */
void gate_schedule_refresh(struct workload *workload, bool prodded);
void gate_refresh_when_due(struct workload *workload, struct pod *pod);
