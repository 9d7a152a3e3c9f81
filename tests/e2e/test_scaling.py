"""The job's parallelism follows the replica count, whoever sets it."""

import json

import pytest

from harness.faults import unschedulable
from harness.ledger import Ledger, Setup
from harness.session import Session

AT_ONCE = {"stabilizationWindowSeconds": 0}
AUTOSCALING = {
    "minReplicas": 1,
    "maxReplicas": 2,
    "targetCPUUtilization": 50,
    "behavior": {
        direction: AT_ONCE | {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 1}]}
        for direction in ("scaleUp", "scaleDown")
    },
}
# Against the TaskManagers' request of 100m.
IDLE, ON_TARGET, BUSY = "5m", "50m", "200m"


def wait_for_replicas(ledger, replicas):
    def reached():
        at_rest = ledger.record()["phase"] == "Running" and ledger.record()["replicas"] == replicas
        return at_rest and ledger.flink.parallelism() == replicas * ledger.setup.slots

    ledger.stage.wait_for(f"{replicas} replicas", reached)
    ledger.expect_task_managers(replicas)


def scale_of(ledger):
    path = f"/apis/flinksync.dev/v1/namespaces/{ledger.kube.name}/flinkclusters/{ledger.name}/scale"
    return json.loads(ledger.kube.kubectl("get", "--raw", path))


@pytest.mark.slow
def test_a_template_parameter_adds_a_task_manager_that_the_job_uses(ledger):
    job_id = ledger.flink.job_id()
    ledger.spec["taskManager"]["replicas"] = "${{ params.REPLICAS }}"
    template = {
        "apiVersion": "flinksync.dev/v1",
        "kind": "FlinkTemplate",
        "metadata": {"name": "ledger"},
        "parameters": {"REPLICAS": {"type": "integer", "required": True}},
        "spec": ledger.spec,
    }

    for replicas in ("2", "3"):
        ledger.spec = {"template": "ledger", "parameters": {"REPLICAS": replicas}}
        files = {"template.yaml": template, ledger.file: ledger.document()}
        ledger.expect_green(ledger.stage.repo.push(files))
        ledger.expect_task_managers(int(replicas))

    assert ledger.flink.job_id() == job_id
    ledger.expect_progress()


def test_the_hpa_scales_the_job_out_and_in_again(ledger):
    stage = ledger.stage
    job_id = ledger.flink.job_id()
    stage.report_cpu(ON_TARGET)
    ledger.spec["autoscaling"] = AUTOSCALING
    ledger.deploy()

    stage.report_cpu(BUSY)
    wait_for_replicas(ledger, 2)
    (hpa,) = ledger.kube.all("horizontalpodautoscalers")
    conditions = {c["type"]: c["status"] for c in hpa["status"]["conditions"]}
    assert (conditions["AbleToScale"], conditions["ScalingActive"]) == ("True", "True")
    scale = scale_of(ledger)["status"]
    assert scale["replicas"] == 2
    assert ledger.kube.names("pods", scale["selector"]) == ledger.pods("taskmanager")

    stage.report_cpu(IDLE)
    wait_for_replicas(ledger, 1)
    assert ledger.flink.job_id() == job_id
    assert "autoscaler" in ledger.command("history").stdout
    ledger.expect_progress()


@pytest.mark.slow
def test_the_hpas_count_survives_a_sync_an_upgrade_a_rollback_and_a_restart(ledger):
    stage = ledger.stage
    stage.report_cpu(BUSY)
    ledger.spec["autoscaling"] = AUTOSCALING
    ledger.deploy()
    wait_for_replicas(ledger, 2)
    # From here on the HPA is content with any count, so it would not repair a lost one.
    stage.report_cpu(ON_TARGET)

    ledger.expect_at_rest()
    writes = stage.writes()
    stage.agent.stop()
    stage.sync()
    stage.agent.start()
    ledger.expect_progress()
    assert writes.take() == []

    ledger.new_version()
    ledger.deploy()
    ledger.expect_task_managers(2)

    ledger.spec["upgrade"] = {"preflight": False}
    ledger.spec["job"]["entryClass"] = "Legder"
    assert "rolled back" in ledger.expect_red(ledger.push()).description
    stage.wait_for("the rollback", ledger.is_ready)
    ledger.expect_task_managers(2)
    assert scale_of(ledger)["spec"]["replicas"] == 2
    ledger.expect_progress()


@pytest.mark.slow
def test_kubectl_scale_is_followed_within_the_bounds_of_an_external_autoscaler(ledger):
    ledger.spec["autoscaling"] = {"external": True, "maxReplicas": 2}
    ledger.deploy()
    assert not ledger.kube.all("horizontalpodautoscalers")

    ledger.kube.kubectl("scale", "flinkcluster", ledger.name, "--replicas=5")

    wait_for_replicas(ledger, 2)
    assert any("5" in condition["message"] for condition in ledger.record()["conditions"])
    ledger.expect_progress()


@pytest.mark.slow
def test_task_managers_that_cannot_be_scheduled_leave_the_job_as_it_was(ledger):
    ledger.expect_at_rest()
    job_id, pods = ledger.flink.job_id(), ledger.pods()
    ledger.spec["upgrade"] = {"timeout": "10s"}
    ledger.spec["taskManager"]["replicas"] = 2

    with unschedulable(ledger.kube, {"app.kubernetes.io/component": "taskmanager"}):
        status = ledger.expect_red(ledger.push())
        ledger.expect_task_managers(1)

    assert "anti-affinity" in status.description
    assert (ledger.flink.job_id(), ledger.pods()) == (job_id, pods)
    ledger.expect_progress()


@pytest.mark.slow
@pytest.mark.parametrize(
    "setup", [Setup(version, slots=n) for version in ("2.1", "1.20") for n in (1, 2)], ids=str
)
def test_scaling_out_and_in_is_in_place(ledger, setup):
    job_id, savepoints = ledger.flink.job_id(), ledger.savepoints()

    def restores():
        return ledger.flink.of_job("/checkpoints")["counts"]["restored"]

    for replicas in (3, 2, 1):
        before = restores()
        ledger.spec["taskManager"]["replicas"] = replicas
        ledger.deploy()

        ledger.expect_task_managers(replicas)
        ledger.expect_progress()
        # With several slots each, Flink may leave no TaskManager idle, and a busy one has to go.
        if setup.slots == 1:
            assert restores() == before + 1, "a busy TaskManager was removed"

    assert (ledger.flink.job_id(), ledger.savepoints()) == (job_id, savepoints)


@pytest.mark.slow
def test_a_job_on_the_default_scheduler_scales_through_a_savepoint_and_says_why(stage):
    ledger = Ledger(stage)
    ledger.spec["flinkConfiguration"]["jobmanager.scheduler"] = "default"
    ledger.start()

    ledger.spec["taskManager"]["replicas"] = 2
    commit = ledger.deploy()

    ledger.expect_task_managers(2)
    assert ledger.savepoints() == {ledger.restored_from()}
    assert any("scheduler" in s.description for s in stage.repo.statuses(commit, ledger.context))
    ledger.expect_progress()


@pytest.mark.slow
def test_a_job_in_reactive_mode_scales_by_replicas_alone(stage):
    ledger = Ledger(stage)
    ledger.spec["flinkConfiguration"]["scheduler-mode"] = "reactive"
    ledger.start()
    job_id = ledger.flink.job_id()

    for replicas in (2, 1):
        ledger.spec["taskManager"]["replicas"] = replicas
        ledger.deploy()
        ledger.expect_task_managers(replicas)

    assert ledger.flink.job_id() == job_id
    ledger.expect_progress()


@pytest.mark.slow
def test_scaling_a_session_cluster_touches_only_its_task_managers(stage):
    session = Session(stage)
    session.start()
    job_id, pods = session.submit(), session.pods()
    session.expect_progress()

    session.spec["taskManager"]["replicas"] = 2
    session.deploy()
    assert session.flink.task_managers() == 2
    assert set(pods) < set(session.pods())

    session.spec["taskManager"]["replicas"] = 1
    session.deploy()
    stage.wait_for("the idle TaskManager to go", lambda: session.pods() == pods)
    assert session.flink.job_id() == job_id
    session.expect_progress()
