"""Jobs on a session cluster, on real Flink. With -s, the upgrades print their pauses."""

import shutil
import time

import pytest

from harness import first_release, lab
from harness.faults import in_mid_upgrade
from harness.ledger import Setup
from harness.outcomes import expect_rejected_with_the_job_running, expect_rolled_back
from harness.program import BINARY, flinksync
from harness.session_jobs import Host, SessionJob, ledger_jar, put_in_bucket
from harness.sql import SqlLedger
from harness.zoo import ZOO

slow = pytest.mark.slow


def session_of(stage, *names, version="2.1", ha="kubernetes", slots=2):
    host = Host(stage, Setup(version, ha, slots))
    return host, *(SessionJob(host, name) for name in names)


def expect_carried_over(host):
    """Pushes the session's spec as it is now."""
    before = [(job, job.flink.job_id(), job.savepoints()) for job in host.jobs]
    began_ms = time.time() * 1000

    commit = host.deploy()
    assert "failure" not in {each.state for each in host.stage.repo.statuses(commit, host.context)}

    for job, old_id, savepoints in before:
        assert job.flink.state() == "RUNNING"
        assert job.flink.job_id() != old_id
        assert job.savepoints() - savepoints == {job.restored_from()}
        job.expect_progress()
        print(f"{job.name} paused for {job.longest_pause_s(began_ms)} s with its session")


def test_one_job_is_upgraded_alone_and_the_sessions_upgrade_carries_both(stage):
    host, orders, clicks = session_of(stage, "orders", "clicks")
    clicks.spec["flinkConfiguration"] = {"execution.checkpointing.interval": "1500ms"}
    host.start()
    host.expect_only_its_jobs()
    assert orders.flink.of_job("/checkpoints/config")["interval"] == 2000
    assert clicks.flink.of_job("/checkpoints/config")["interval"] == 1500
    neighbour, pods, began_ms = clicks.run(), host.pods(), time.time() * 1000

    orders.new_version()
    orders.deploy()

    assert orders.savepoints() == {orders.restored_from()}
    orders.expect_progress()
    print(f"orders paused for {orders.longest_pause_s(began_ms)} s in its own upgrade")
    assert (clicks.run(), host.pods()) == (neighbour, pods)
    host.expect_only_its_jobs()

    host.new_image()
    expect_carried_over(host)

    host.expect_only_its_jobs()
    stage.wait_for("the submitters to go", lambda: not orders.pods() and not clicks.pods())
    assert "No drift in 3" in flinksync("drift", ".", cwd=stage.repo.work_tree).stdout


@slow
def test_jars_come_from_https_and_s3_and_a_bad_commit_stops_nothing(stage):
    host, orders, clicks = session_of(stage, "orders", "clicks")
    host.spec["flinkConfiguration"] |= lab.s3_configuration()
    orders.spec["job"]["jarURI"] = lab.jar_url("2.1")
    del orders.spec["job"]["entryClass"]
    clicks.spec["job"]["jarURI"] = put_in_bucket(ledger_jar("2.1"), stage.name)
    # With the image's own copy in sight, a job would run whatever was downloaded.
    pod = host.spec["podTemplate"]["spec"]
    pod["volumes"].append({"name": "nothing", "emptyDir": {}})
    mount = {"name": "nothing", "mountPath": "/opt/flink/usrlib"}
    pod["containers"][0]["volumeMounts"].append(mount)
    host.start()
    runs = orders.run(), clicks.run()
    good = orders.spec["job"]

    for change, cause in [
        ({"jarURI": lab.jar_url("2.1", "missing.jar")}, "missing.jar answers 404"),
        ({"jarURI": f"{lab.BUCKET}/{stage.name}/missing.jar"}, "missing.jar"),
        ({"args": [*good["args"], "records=1O"]}, 'For input string: "1O"'),
        ({"args": [good["args"][0], "another-uid"]}, "state"),
        ({"parallelism": 2}, "2 slots"),
    ]:
        orders.spec["job"] = good | change
        expect_rejected_with_the_job_running(orders, cause)
    orders.spec["upgrade"] = {"preflight": False}
    orders.spec["job"] = good | {"jarURI": lab.jar_url("2.1", "gone.jar")}
    expect_rejected_with_the_job_running(orders, "gone.jar answers 404")

    assert (orders.run(), clicks.run()) == runs
    clicks.expect_progress()


@slow
def test_a_session_of_the_first_release_takes_a_job_and_then_the_jar_that_was_tried(stage):
    host = Host(stage, Setup(ha="none"))
    jar, library = stage.data / "moving.jar", stage.data / "library.jar"
    for copy in (jar, library):
        shutil.copy(ledger_jar("2.1"), copy)
    pod = host.spec["podTemplate"]["spec"]
    pod["volumes"].append({"name": "library", "hostPath": {"path": str(library)}})
    mount = {"name": "library", "mountPath": "/opt/flink/lib/ledger.jar"}
    pod["containers"][0]["volumeMounts"].append(mount)
    stage.agent.binary = first_release.binary()
    host.start()
    pods = host.pods()
    stage.agent.stop()
    stage.agent.binary = BINARY
    stage.agent.start("--namespaces", stage.name)

    orders = SessionJob(host, "orders")
    del orders.spec["job"]["jarURI"]
    orders.deploy()

    orders.spec["job"]["jarURI"] = f"local://{jar}"
    with in_mid_upgrade(orders):
        jar.write_text("no jar any more")

    assert host.pods() == pods


@slow
@pytest.mark.parametrize(("version", "ha"), [("2.1", "kubernetes"), ("1.20", "none")])
def test_what_fails_only_at_the_real_start_is_rolled_back_beside_a_neighbour(stage, version, ha):
    host, orders, clicks = session_of(stage, "orders", "clicks", version=version, ha=ha)
    host.start()
    neighbour, good = clicks.run(), orders.spec["job"]

    for word, cause in [
        (f"throw-on-run={orders.marker('ran')}", "asked to throw"),
        (f"second-job={stage.data / 'second'}", "Cannot have more than one execute()"),
    ]:
        orders.spec["job"] = good | {"args": [*good["args"], word]}
        expect_rolled_back(orders, cause)
    orders.spec["upgrade"] = {"preflight": False}
    orders.spec["job"] = good | {"args": [good["args"][0], "another-uid"]}
    expect_rolled_back(orders, "Cannot map checkpoint/savepoint state")

    assert clicks.run() == neighbour
    host.expect_only_its_jobs()


@slow
def test_a_job_is_scaled_suspended_deleted_and_brought_back_with_its_state(stage):
    host, orders, clicks = session_of(stage, "orders", "clicks", slots=3)
    host.spec["flinkConfiguration"]["jobmanager.scheduler"] = "adaptive"
    host.start()
    neighbour, job_id = clicks.run(), orders.flink.job_id()

    orders.spec["job"]["parallelism"] = 2
    orders.deploy()
    assert (orders.flink.job_id(), orders.flink.parallelism()) == (job_id, 2)
    orders.expect_progress()

    orders.spec["job"]["state"] = "suspended"
    orders.deploy()
    assert host.running_ids() == {neighbour[0]}
    orders.spec["job"]["state"] = "running"
    orders.deploy()
    assert orders.savepoints() == {orders.restored_from()}
    orders.expect_progress()

    savepoints = orders.savepoints()
    deletion = stage.repo.push({orders.file: None})
    orders.expect_green(deletion)
    assert host.running_ids() == {neighbour[0]}
    orders.expect_green(stage.repo.revert(deletion))
    assert orders.savepoints() - savepoints == {orders.restored_from()}
    orders.expect_progress()
    assert clicks.run() == neighbour


class SqlJob(SessionJob):
    """The script of a SqlLedger, whose Secret the session's pods get."""

    def __init__(self, host):
        self.script = SqlLedger(host.stage, host.setup)
        super().__init__(host, self.script.name)
        self.spec["job"] = self.script.spec["job"]
        host.spec["podTemplate"] = self.script.spec["podTemplate"]

    def files(self):
        return super().files() | {f"{self.kube.name}/counts.sql": self.script.sql()}


@slow
def test_sql_and_python_jobs_are_upgraded_with_their_state(stage):
    host, python = session_of(stage, "python")
    host.spec["image"] = lab.image("2.1-python")
    host.spec["taskManager"]["resource"]["memory"] = "1400m"
    job = python.spec["job"]
    job["entryClass"] = "org.apache.flink.client.python.PythonDriver"
    job["jarURI"] = "local:///opt/flink/opt/flink-python-2.1.0.jar"
    job["args"] = ["-py", f"{ZOO}/python_count.py", *job["args"]]
    counts = SqlJob(host)
    host.start()
    counts.expect_progress()

    counts.script.new_version()
    job["args"][4] = "v1"
    commit = host.push()

    for each in (counts, python):
        each.expect_green(commit)
        assert each.savepoints() == {each.restored_from()}
        each.expect_progress("v1")


@slow
@pytest.mark.parametrize("ha", ["none", "kubernetes"])
def test_the_session_moves_from_flink_1_20_to_2_1_with_its_jobs(stage, ha):
    host, orders, clicks = session_of(stage, "orders", "clicks", version="1.20", ha=ha)
    host.start()

    # Flink 2.1 restores what the FileSink of 1.20.0 has kept, and then fails on it.
    host.spec |= {"image": lab.image("2.1"), "flinkVersion": "2.1"}
    commit = host.push()
    host.expect_red(commit)
    for job in (orders, clicks):
        job.expect_failover()
    assert host.flink.get("/overview")["flink-version"].startswith("1.20")

    # A stop commits all of the sink's files, so its state can go.
    for job in (orders, clicks):
        job.spec["job"]["args"].append("sink-uid=out-2")
        job.spec["job"]["allowNonRestoredState"] = True
    expect_carried_over(host)

    assert host.flink.get("/overview")["flink-version"].startswith("2.1")
    host.expect_only_its_jobs()


@slow
def test_a_job_that_was_submitted_by_hand_recovers_by_ha_or_refuses_the_upgrade(stage):
    host, orders = session_of(stage, "orders", version="1.20")
    host.start()
    by_hand = host.submit()
    host.expect_progress()

    host.new_image()
    expect_carried_over(host)
    host.expect_progress()
    host.expect_only_its_jobs(by_hand)

    run = orders.run()
    host.spec |= {"image": lab.image("2.1"), "flinkVersion": "2.1"}
    host.expect_red(host.push())
    assert orders.run() == run
    host.expect_only_its_jobs(by_hand)


@slow
@pytest.mark.parametrize("ha", ["none", "kubernetes"])
def test_jobs_come_back_with_their_state_after_the_job_manager_is_lost(stage, ha):
    host, orders, clicks = session_of(stage, "orders", "clicks", ha=ha)
    host.start()
    ids = {job.flink.job_id() for job in host.jobs}
    for job in host.jobs:
        job.release()

    host.kube.kubectl("delete", "pods", *host.pods("jobmanager"))

    for job in (orders, clicks):
        job.expect_failover()
    host.expect_only_its_jobs()
    assert (host.running_ids() == ids) == (ha != "none")


class OperatorsHost(Host):
    def document(self):
        spec = self.first_spec()
        state = spec.pop("storage")
        del spec["highAvailability"], spec["taskManager"]["replicas"], spec["taskManager"]["slots"]
        spec["flinkVersion"] = "v2_1"
        spec["flinkConfiguration"] |= {
            "state.checkpoints.dir": f"{state}/checkpoints",
            "state.savepoints.dir": f"{state}/savepoints",
        }
        group = {"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment"}
        return super().document() | group | {"spec": spec}


class OperatorsJob(SessionJob):
    def document(self):
        job = self.spec["job"] | {"upgradeMode": "savepoint", "parallelism": 1}
        group = {"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkSessionJob"}
        return super().document() | group | {"spec": {"deploymentName": self.host.name, "job": job}}


@slow
def test_the_operators_native_session_grows_and_shrinks_with_its_jobs(stage):
    host = OperatorsHost(stage, Setup(ha="none"))
    orders = OperatorsJob(host, "orders")
    host.start()
    run = orders.run()
    assert len(host.pods("taskmanager")) == 1

    clicks = OperatorsJob(host, "clicks")
    clicks.deploy()
    assert len(host.pods("taskmanager")) == 2
    clicks.expect_progress()

    clicks.expect_green(stage.repo.push({clicks.file: None}))
    stage.wait_for("a TaskManager to go", lambda: len(host.pods("taskmanager")) == 1)
    orders.expect_progress()
    assert orders.run() == run
