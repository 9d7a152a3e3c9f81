/* The script that a JobManager's container runs before Flink, and the mount that it reads. */
#pragma once

#include "tests/sim/kubernetes.h"

/* Starts Flink in the pod if the gate, as the pod sees it, allows that. */
void gate_script_run(struct workload *workload, struct pod *pod);

/* Has each pod see the gate's new data: soon if the kubelet is prodded, else within a minute. */
void gate_schedule_refresh(struct workload *workload, bool prodded);
void gate_refresh_when_due(struct workload *workload, struct pod *pod);
