#include "tests/sim/submitter.h"

#include "tests/sim/flink_rest.h"
#include "tests/sim/gate.h"
#include "tests/sim/world.h"

static const char NO_REPLY[] = "ConnectionClosedException: Channel became inactive.";

static void send_job(struct workload *workload, struct pod *pod)
{
    struct cluster *cluster = workload->cluster;
    const struct cluster *session = session_of(cluster->world, workload->spec);
    struct workload *host = workload_find(session, pod->session_release);
    if (workload->program.main_error != NULL) {
        pod_crash(workload, pod, workload->program.main_error);
        return;
    }
    if (!rest_is_serving(host)) {
        /* A client cannot always tell that nothing has left it. */
        pod->has_sent = chance_one_in(&cluster->world->chance, 2);
        pod_crash(workload, pod, "java.net.ConnectException: Connection refused");
        return;
    }
    TRACE(cluster->world, workload->name, "%s sends the job to %s", pod->name, host->name);
    pod->has_sent = true;
    workload->submission = (struct submission){
        .host = host,
        .led_since = host->flink.led_since,
        .sender = pod,
        .graph = job_graph_new(workload, pod->restore, pod->allow_non_restored),
        .lands_at = cluster->world->now + cluster_delay(cluster, 50, 1500) +
                    cluster->weather.submission_takes,
    };
    cluster_changed(cluster);
}

void submitter_run(struct workload *workload, struct pod *pod)
{
    struct cluster *cluster = workload->cluster;
    if (!pod->has_run_main && gate_lets_main_run(workload, pod)) {
        pod->has_run_main = true;
        pod->has_sent = false;
        pod->sends_at = cluster->world->now + cluster_delay(cluster, 200, 2500);
    }
    if (pod->has_run_main && !pod->has_sent && cluster_is_due(cluster, pod->sends_at)) {
        send_job(workload, pod);
    }
}

static bool awaits_reply(const struct pod *pod)
{
    return pod->process == PROCESS_UP && pod->has_sent;
}

static void land(struct workload *workload, struct submission sent)
{
    struct weather *weather = &workload->cluster->weather;
    const struct flink *flink = &sent.host->flink;
    const char *failure = NULL;
    if (flink->leader == NULL || flink->led_since != sent.led_since || weather->drops_submission) {
        failure = NO_REPLY;
    } else if (!session_accept(sent.host, workload, sent.graph)) {
        failure = "DuplicateJobSubmissionException: Job has already been submitted.";
    }
    weather->drops_submission = false;
    if (failure != NULL && awaits_reply(sent.sender)) {
        pod_crash(workload, sent.sender, failure);
    }
}

void submission_advance(struct workload *workload)
{
    struct cluster *cluster = workload->cluster;
    struct submission sent = workload->submission;
    if (sent.host == NULL) {
        return;
    }
    if (cluster->weather.cuts_submitter_off && awaits_reply(sent.sender)) {
        cluster->weather.cuts_submitter_off = false;
        pod_crash(workload, sent.sender, NO_REPLY);
    }
    if (cluster_is_due(cluster, sent.lands_at)) {
        workload->submission = (struct submission){0};
        land(workload, sent);
        cluster_changed(cluster);
    }
}

const struct pod *submitter_that_reports(const struct workload *workload)
{
    const struct pod *pod = workload->pods;
    while (pod != NULL && !awaits_reply(pod)) {
        pod = pod->next;
    }
    return pod;
}
