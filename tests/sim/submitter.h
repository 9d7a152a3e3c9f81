/* A session job's one pod, which runs main() once and sends the job to its cluster. */
#pragma once

#include "tests/sim/job.h"

struct pod;

/* A job that has been sent. It arrives whether or not its sender lives to hear of that. */
struct submission {
    struct workload *host; /* NULL: none is on its way */
    millis led_since;      /* tells the leader that it was sent to */
    struct pod *sender;
    struct job_graph graph;
    millis lands_at;
};

/* For a pod whose JVM is up. */
void submitter_run(struct workload *workload, struct pod *pod);
void submission_advance(struct workload *workload);
/* The pod whose log tells what became of main() after it had submitted the job. Or NULL. */
const struct pod *submitter_that_reports(const struct workload *workload);
