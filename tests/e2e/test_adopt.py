"""`flinksync adopt`, against a stand-in for the Apache operator that drives real Flink.

The Ledger writes to one folder under both. Its tag tells whose job wrote a record, and the audit
finds any that two jobs wrote, or that came from lost state. `pytest -s` prints each pause.
"""

import copy
import json
import time

import pytest
import yaml

from harness import lab
from harness.ledger import Setup
from harness.operated import Operated, OperatedSession, OperatedSessionJob, start_agent
from harness.operator import Operator
from harness.operator_status import PLACEHOLDER, Edition
from harness.program import flinksync
from harness.waiting import TIMEOUT_S, stays
from harness.zoo import ZOO

DRAIN = "kubernetes.operator.job.drain-on-savepoint-deletion"


@pytest.fixture
def idle_operator(stage):
    """It is not started, so an object's status is what the test makes it."""
    operator = Operator(stage.kube)
    yield operator
    operator.stop()
    print(dict(operator.deeds), *operator.troubles[:3], sep="\n")


@pytest.fixture
def operator(idle_operator):
    idle_operator.start()
    return idle_operator


def running(job):
    """Has the operator run the job, and gives the spec a new tag for Git. Returns the old tag."""
    job.run_under_the_operator()
    theirs = job.tag
    job.new_version()
    return theirs


def expect_adopted(job, theirs):
    assert not job.theirs()
    assert "adoption" not in job.record()
    assert job.is_ready()
    job.expect_progress()
    assert "drain" not in job.deeds
    print(f"{job.name}, {job.mode}: {job.pause_s(theirs):.1f} s from their last record to ours")


def expect_restored_from_the_newest_savepoint(job):
    job.wait_for_rest_service()
    assert job.restored_from() == max(job.savepoints(), key=lambda path: path.stat().st_mtime_ns)


def expect_nothing_of_the_operators(job):
    def left():
        kinds = ("deployments", "pods", "services", "configmaps")
        selector = f"app={job.name},type"
        return [name for kind in kinds for name in job.kube.names(kind, selector)]

    job.stage.wait_for("the operator's objects to go", lambda: not left())


def expect_left_alone(job, before, theirs):
    """`before` is the operator's object as it was."""
    assert job.theirs()["spec"] == before["spec"]
    assert job.their_job()["jobId"] == before["status"]["jobStatus"]["jobId"]
    job.expect_progress(theirs)
    assert not job.records(job.tag)


def test_a_running_job_moves_from_the_operator_with_its_state(stage, operator):
    job = Operated(stage, operator)
    job.spec["ingress"] = {"template": "{{name}}.lab.invalid"}
    job.spec["flinkConfiguration"][DRAIN] = "true"
    theirs = running(job)
    commit = job.offer()
    before = job.theirs()
    assert job.releases() == set()

    plan = job.command("adopt", "--dry-run").stdout
    assert all(vertex["name"].split()[0] in plan for vertex in job.flink.vertices())
    assert job.theirs()["metadata"]["annotations"] == before["metadata"]["annotations"]
    assert job.releases() == set()
    expect_left_alone(job, before, theirs)

    assert "try it against the newest checkpoint" in job.command("adopt").stdout

    expect_adopted(job, theirs)
    assert job.deeds == ["start", "savepoint", "delete"]
    job.expect_green(commit)
    expect_restored_from_the_newest_savepoint(job)
    expect_nothing_of_the_operators(job)
    assert stage.kube.names("ingresses", job.selector()) == [job.name]
    # The operator has deleted HA data by label, and Flink gives ours such labels too.
    assert any(job.flink.job_id() in name for name in stage.kube.names("configmaps", "type"))

    release = job.release()
    job.command("adopt")
    assert job.release() == release


# ---- Without Flink ----


def offer_all(stage, jobs):
    commit = stage.repo.push({job.file: job.document() for job in jobs}, "Move the jobs")
    start_agent(stage)
    for job in jobs:
        job.expect_red(commit)


def versions(stage):
    """Changes with each write to an object of the operator, and with each request to the agent."""
    theirs = [each["metadata"]["resourceVersion"] for each in stage.kube.all("flinkdeployments")]
    ours = [
        (each["spec"], each["metadata"].get("annotations"))
        for each in stage.kube.all("flinkclusters")
    ]
    return theirs, ours


def test_a_job_that_cannot_be_adopted_safely_is_refused_and_nothing_is_written(
    stage, idle_operator
):
    jobs, reasons = {}, {}

    def case(name, reason, metadata=None, state="RUNNING"):
        jobs[name], reasons[name] = Operated(stage, idle_operator, name=name), reason
        return jobs[name].pretend_to_run(metadata, state)

    case("argo", "Argo CD", {"annotations": {"argocd.argoproj.io/tracking-id": "jobs:x/y:z/argo"}})
    case("flux", "Flux", {"labels": {"kustomize.toolkit.fluxcd.io/name": "jobs"}})
    case("helm", "Helm", {"annotations": {"meta.helm.sh/release-name": "jobs"}})
    case("applied", "pulumi")
    flags = ("--server-side", "--field-manager=pulumi")
    stage.kube.kubectl("apply", *flags, "-f", "-", stdin=json.dumps(jobs["applied"].document()))
    # The garbage collector leaves an object alone whose owner is of a kind that it does not know.
    parent = {"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkBlueGreenDeployment"}
    parent |= {"name": "orders", "uid": "0b1e0000-0000-4000-8000-000000000000"}
    case("orders-blue", "FlinkBlueGreenDeployment", {"ownerReferences": [parent]})
    case("restarting", "RESTARTING", state="RESTARTING")
    upgrading = case("upgrading", "UPGRADING")
    upgrading.note_spec(upgrading.spec, "UPGRADING", state="suspended")
    upgrading.save()
    case("just-changed", "change of its spec")
    jobs["just-changed"].patch({"job": {"parallelism": 2}})
    # A plain resume would start the first two from the wrong state.
    for name, mode, path, reason in (
        ("placeholder", "savepoint", PLACEHOLDER, "savepointRedeployNonce"),
        ("stale", "savepoint", "s3://state/savepoint-000000-0123ab", "savepointRedeployNonce"),
        ("killed", "last-state", "s3://state/savepoint-{}-0123ab", "mode last-state"),
    ):
        suspended = case(name, reason, state="FINISHED")
        jobs[name].patch({"job": {"state": "suspended"}})
        suspended.object = jobs[name].theirs()
        suspended.note_savepoint(path.format(suspended.job["jobId"][:6]), "UPGRADE")
        suspended.note_spec(suspended.spec, "DEPLOYED", state="suspended", upgradeMode=mode)
        suspended.save()
    case("forgetful", "upgradeMode: savepoint")
    jobs["forgetful"].spec["job"]["upgradeMode"] = "stateless"
    case("older", "1.20")
    jobs["older"].spec["flinkVersion"] = "v1_20"
    case("uncommitted", "ommit its spec")
    offer_all(stage, [job for job in jobs.values() if job.name != "uncommitted"])
    before = versions(stage)

    results = {name: job.command("adopt", status=None) for name, job in jobs.items()}
    everything = flinksync("adopt", "--all", "-n", stage.name, status=1)

    print(*(result.stderr for result in results.values()))
    assert {name for name, result in results.items() if result.status != 1} == set()
    assert {name for name in jobs if reasons[name] not in results[name].stderr} == set()
    assert {name for name in jobs if name not in everything.stderr} == set()
    assert versions(stage) == before
    assert stage.kube.names("deployments") == []


def test_a_dry_run_and_a_user_who_lacks_a_right_change_nothing(stage, idle_operator):
    job = Operated(stage, idle_operator)
    job.pretend_to_run()
    job.offer()
    kubectl = stage.kube.kubectl
    kubectl("create", "serviceaccount", "user")
    # All but the right to delete, which the last step needs, when the job has long been stopped.
    kubectl("create", "role", "user", "--verb=get,list,watch,patch,update", "--resource=*.*")
    kubectl("create", "rolebinding", "user", "--role=user", f"--serviceaccount={stage.name}:user")
    config = yaml.safe_load((lab.folder() / "kubeconfig").read_text())
    config["users"][0]["user"] = {"token": kubectl("create", "token", "user").strip()}
    kubeconfig = stage.scratch / "user.yaml"
    kubeconfig.write_text(yaml.safe_dump(config))
    before = versions(stage)

    plan = job.command("adopt", "--dry-run")
    refusal = job.command("adopt", "--kubeconfig", str(kubeconfig), "--timeout", "10s", status=1)

    assert "savepoint" in plan.stdout
    assert "delete" in refusal.stderr
    assert "flinkdeployments" in refusal.stderr
    assert versions(stage) == before
    assert stage.kube.names("deployments") == []


# ---- Bad days ----


def adopt_with_a_kill_at_each_phase(job):
    """Returns the stages at which the command was killed. A run may go through a phase again."""

    def phase():
        metadata = job.theirs().get("metadata", {})
        note = json.loads(metadata.get("annotations", {}).get("flinksync.dev/adoption", "{}"))
        return job.adoption_stage(), frozenset(note), metadata.get("generation")

    seen = {phase()}
    while True:
        deadline = time.monotonic() + TIMEOUT_S
        with job.adopt_in_background() as command:
            while (now := phase()) in seen and not command.has_ended():
                assert time.monotonic() < deadline
                time.sleep(0.05)
            if command.has_ended():
                command.expect_exit(0)
                return {stage for stage, _, _ in seen}
        seen.add(now)


@pytest.mark.slow
def test_an_old_operators_job_survives_bad_commits_and_a_kill_at_each_phase(stage, operator):
    operator.edition = Edition((1, 7), "Background")
    job = Operated(stage, operator, Setup("1.20"), mode="standalone")
    running(job)
    theirs = running(job)
    (stale,) = job.savepoints()
    assert job.their_job()["savepointInfo"]["lastSavepoint"]["location"].endswith(stale.name)
    before = job.theirs()

    job.spec["job"]["entryClass"] = "Legder"
    job.offer()
    assert "Legder" in job.command("adopt", status=1).stderr
    expect_left_alone(job, before, theirs)

    job.spec["job"] |= {"entryClass": "Ledger"}
    job.spec["job"]["args"][1] = "renamed"
    job.offer()
    assert "takes the state" in job.command("adopt", status=1).stderr
    expect_left_alone(job, before, theirs)

    job.new_version()
    job.offer()
    stages = adopt_with_a_kill_at_each_phase(job)

    assert {"preparing", "waiting", "starting", "kept"} <= stages
    expect_adopted(job, theirs)
    assert job.deeds.count("savepoint") == 2
    expect_restored_from_the_newest_savepoint(job)
    expect_nothing_of_the_operators(job)


@pytest.mark.slow
def test_a_job_that_had_no_folders_moves_with_its_state_to_a_newer_flink(stage, operator):
    """Without checkpoints, since 2.1 rejects what the FileSink of 1.20.0 keeps of earlier ones."""
    job = Operated(stage, operator, Setup("1.20", "none"))
    in_git = copy.deepcopy(job.spec)
    del job.spec["job"]["upgradeMode"]
    for key in ("interval", "dir", "savepoint-dir"):
        del job.spec["flinkConfiguration"][f"execution.checkpointing.{key}"]
    job.apply()
    job.wait_for_lifecycle("STABLE")
    stage.wait_for("a first record", lambda: any(job.output.glob("*/.part-*")))
    theirs = job.tag
    job.spec = in_git | {"image": lab.image("2.1"), "flinkVersion": "v2_1"}
    job.new_version()
    job.offer()

    job.command("adopt")

    expect_adopted(job, theirs)
    expect_restored_from_the_newest_savepoint(job)
    assert job.flink.get("/config")["flink-version"].startswith("2.1")


@pytest.mark.slow
def test_state_that_a_newer_flink_cannot_read_is_dropped_where_only_git_allows_it(stage, operator):
    job = Operated(stage, operator, Setup("1.20"))
    theirs = running(job)
    job.spec |= {"image": lab.image("2.1"), "flinkVersion": "v2_1"}
    # A stop commits all files, so the sink's state can go. The audit needs the rest.
    job.spec["job"]["args"].append("sink-uid=out-2")
    job.spec["job"]["allowNonRestoredState"] = True
    job.offer()

    job.command("adopt")

    expect_adopted(job, theirs)
    expect_restored_from_the_newest_savepoint(job)
    assert job.flink.get("/config")["flink-version"].startswith("2.1")


@pytest.mark.slow
@pytest.mark.parametrize("ha", ["kubernetes", "none"])
def test_the_operators_job_is_resumed_only_if_ours_took_no_checkpoint(stage, operator, ha):
    job = Operated(stage, operator, Setup(ha=ha), mode="native" if ha == "none" else "standalone")
    job.spec["job"] |= {"upgradeMode": "last-state", "state": "running"}
    job.spec["flinkConfiguration"][DRAIN] = "true"
    theirs = running(job)
    if ha != "none":
        theirs = running(job)
        assert job.their_job()["upgradeSavepointPath"] == PLACEHOLDER
    spec = job.theirs()["spec"]

    job.marker("fail").touch()
    job.offer()
    assert "has resumed" in job.command("adopt", status=1).stderr
    job.wait_for_lifecycle("STABLE")
    job.expect_progress(theirs)
    assert job.theirs()["spec"] == spec
    assert not job.records(job.tag)

    # The agent is away while our next job takes a checkpoint and fails, so it is never green.
    job.new_version()
    job.marker("stall").touch()
    job.offer()
    with job.adopt_in_background():
        stage.wait_for("our start", lambda: job.adoption_stage() == "starting")
        stage.wait_for("our job", lambda: job.our_flink().state() == "RUNNING")
    stage.agent.kill()
    job.marker("stall").unlink()
    job.expect_progress()
    job.marker("fail").touch()
    stage.wait_for("our job to fail", lambda: job.our_flink().state() == "FAILED")
    starts = job.deeds.count("start")
    start_agent(stage)

    assert "not resumed" in job.command("adopt", status=1).stderr
    job.expect_silence(5)
    assert job.theirs()["status"]["lifecycleState"] == "SUSPENDED"

    job.new_version()
    job.push()
    job.expect_progress()
    job.command("adopt")
    expect_adopted(job, theirs)
    assert job.deeds.count("start") == starts


def is_asked_to_stop(job):
    return job.theirs()["spec"]["job"].get("state") == "suspended"


@pytest.mark.slow
def test_nothing_starts_unless_the_operator_has_stopped_its_job_with_a_new_savepoint(
    stage, operator
):
    job = Operated(stage, operator, mode="standalone")
    job.spec["job"]["state"] = "running"
    running(job)
    crash = job.marker("crash")
    theirs = running(job)
    stale = job.their_job()["upgradeSavepointPath"]
    job.spec["flinkConfiguration"]["execution.checkpointing.savepoint-dir"] += "-ours"
    job.offer()

    # The savepoint fails, since its folder cannot be written.
    before = job.theirs()
    (job.storage / "savepoints").chmod(0o555)
    assert "Savepoint Error" in job.command("adopt", status=1).stderr
    (job.storage / "savepoints").chmod(0o777)
    expect_left_alone(job, before, theirs)
    job.wait_for_lifecycle("STABLE")

    # Someone's script sets last-state again before the operator looks. The status is then as
    # after a savepoint, but for the mode, and its path is that of the upgrade before.
    with operator.paused(), job.adopt_in_background():
        stage.wait_for("the request to stop", lambda: is_asked_to_stop(job))
        stays("ours waits", lambda: job.adoption_stage() == "waiting", 3)
        job.patch({"job": {"upgradeMode": "last-state"}})
    job.wait_for_lifecycle("SUSPENDED")
    assert job.their_job()["upgradeSavepointPath"] == stale
    assert "has resumed" in job.command("adopt", status=1).stderr
    job.wait_for_lifecycle("STABLE")
    job.expect_progress(theirs)
    assert not job.records(job.tag)

    # The job is restarting when the operator looks, which by default makes the stop last-state.
    with job.adopt_in_background() as command:
        with operator.paused():
            stage.wait_for("the request to stop", lambda: is_asked_to_stop(job))
            crash.touch()
            stage.wait_for("a restart", lambda: job.flink.state() == "RESTARTING")
        time.sleep(0.5)
        crash.unlink()
        command.expect_exit(0)

    expect_adopted(job, theirs)
    assert job.deeds.count("delete-but-keep-ha") == 1
    expect_restored_from_the_newest_savepoint(job)


def sizes(job):
    return {vertex["id"]: vertex["parallelism"] for vertex in job.flink.vertices()}


@pytest.mark.slow
@pytest.mark.parametrize("chained", [True, False])
def test_a_job_without_uids_keeps_the_sizes_that_the_operators_autoscaler_gave_it(
    stage, operator, chained
):
    """Without chains, the autoscaler resizes one end of a forward edge."""
    job = Operated(stage, operator, Setup(slots=4))
    job.spec["job"] |= {"jarURI": f"local://{ZOO}/zoo.jar", "entryClass": "zoo.NoUids"}
    job.spec["job"]["parallelism"] = 2
    job.spec["flinkConfiguration"] |= {
        "jobmanager.scheduler": "adaptive",
        "job.autoscaler.enabled": "true",
        "pipeline.operator-chaining.enabled": str(chained).lower(),
    }
    theirs = running(job)
    wanted = {"count": 4, "format": 1}
    scaled = sizes(job) | {
        vertex["id"]: size
        for vertex in job.flink.vertices()
        for word, size in wanted.items()
        if word in vertex["name"]
    }
    assert sorted(scaled.values()) == ([1, 1, 1, 2, 4] if chained else [1, 1, 1, 2, 2, 2, 4])
    operator.autoscale(job.name, scaled)
    stage.wait_for("the new sizes", lambda: sizes(job) == scaled)
    job.expect_progress(theirs)
    job.wait_for_lifecycle("STABLE")
    before = job.theirs()

    # Without autoscaling, Git would set other sizes.
    with_autoscaling = copy.deepcopy(job.spec)
    del job.spec["flinkConfiguration"]["job.autoscaler.enabled"]
    job.offer()
    assert "pipeline.jobvertex-parallelism-overrides" in job.command("adopt", status=1).stderr
    expect_left_alone(job, before, theirs)

    job.spec = with_autoscaling
    job.offer()
    job.command("adopt")

    expect_adopted(job, theirs)
    job.wait_for_rest_service()
    assert sizes(job) == scaled

    job.new_version()
    job.deploy()
    job.expect_progress()
    assert sizes(job).keys() == scaled.keys()
    assert sizes(job) == scaled or not chained


@pytest.mark.slow
def test_a_session_and_its_jobs_move_one_by_one_and_all_takes_the_rest(stage, operator):
    session = OperatedSession(stage, operator, Setup(slots=3), name="shared")
    session.apply()
    first, second = (OperatedSessionJob(session, name) for name in ("first", "second"))
    alone = Operated(stage, operator, Setup(ha="none"), name="alone")
    # The operator's default, with which a plain suspend would drop the state.
    del alone.spec["job"]["upgradeMode"]
    tags = {job: running(job) for job in (first, second, alone)}
    alone.spec["job"]["upgradeMode"] = "savepoint"
    offer_all(stage, [session, *tags])
    before = second.theirs()

    first.command("adopt")
    expect_adopted(first, tags[first])
    expect_left_alone(second, before, tags[second])
    assert "deletionTimestamp" not in session.theirs()["metadata"]

    flinksync("adopt", "--all", "-n", stage.name, timeout=400)

    for job in (second, alone):
        expect_adopted(job, tags[job])
    first.expect_progress()
    assert not session.theirs()
    assert (first.deeds, second.deeds) == (["start", "savepoint"], ["start", "savepoint"])
    expect_nothing_of_the_operators(session)
    session.wait_for_rest_service()
    states = [job["state"] for job in session.flink.get("/jobs/overview")["jobs"]]
    assert states == ["RUNNING", "RUNNING"]


@pytest.mark.slow
def test_the_steps_for_a_dead_operator_keep_the_state(stage, operator):
    job = Operated(stage, operator)
    running(job)
    operator.stop()
    stop = {"targetDirectory": f"file://{job.storage}/savepoints"}
    job.flink.call("POST", f"/jobs/{job.flink.job_id()}/stop", stop)
    stage.wait_for("the job to end", lambda: job.flink.state() == "FINISHED")
    (savepoint,) = job.savepoints()
    job.spec["job"]["initialSavepointPath"] = f"file://{savepoint}"
    job.offer()
    assert job.releases() == set()

    stage.kube.kubectl("delete", "flinkdeployment", job.name, "--cascade=foreground")
    stage.kube.kubectl("delete", "configmap", "-l", "app=ledger,type=flink-native-kubernetes")
    job.command("retry")

    job.expect_progress()
    job.wait_for_rest_service()
    assert job.restored_from() == savepoint
