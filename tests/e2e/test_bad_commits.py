"""A bad commit goes red with its real cause, and the job runs on or is rolled back."""

import pytest

from harness.faults import failing_savepoints, unschedulable


def expect_rejected_with_the_job_running(ledger, *causes):
    old, job_id = ledger.release(), ledger.flink.job_id()

    status = ledger.expect_red(ledger.push())

    for cause in causes:
        assert cause in status.description
    assert ledger.release() == old
    assert ledger.flink.job_id() == job_id
    ledger.expect_progress()


def expect_rolled_back(ledger, cause):
    applied = ledger.record()["appliedCommit"]

    status = ledger.expect_red(ledger.push())

    assert cause in status.description
    ledger.stage.wait_for("the last good spec to run", ledger.is_ready)
    assert ledger.record()["appliedCommit"] == applied
    ledger.expect_progress()


@pytest.mark.slow
def test_a_missing_image_or_jar_never_stops_the_job_and_the_fix_lands(ledger):
    good = ledger.first_spec()
    ledger.spec["upgrade"] = {"timeout": "20s"}

    ledger.spec["image"] = "lab.invalid/flink:missing"
    expect_rejected_with_the_job_running(ledger, "lab.invalid/flink:missing", "pull")
    ledger.spec["image"] = good["image"]
    ledger.spec["job"]["jarURI"] = "local:///opt/flink/usrlib/missing.jar"
    expect_rejected_with_the_job_running(ledger, "missing.jar")

    ledger.spec = good
    ledger.new_version()
    ledger.deploy()
    ledger.expect_progress()


def test_a_changed_operator_uid_is_rolled_back_with_flinks_cause(ledger):
    ledger.spec["job"]["args"][1] = "another-uid"
    expect_rolled_back(ledger, "Cannot map checkpoint/savepoint state")


@pytest.mark.slow
def test_a_wrong_entry_class_is_rolled_back_with_the_exception(ledger):
    ledger.spec["job"]["entryClass"] = "Legder"
    expect_rolled_back(ledger, "ClassNotFoundException")


@pytest.mark.slow
def test_a_failed_savepoint_leaves_the_job_running(ledger):
    with failing_savepoints(ledger):
        ledger.spec["flinkConfiguration"]["pipeline.name"] = "renamed"
        expect_rejected_with_the_job_running(ledger, "savepoint", "Failed to create")


@pytest.mark.slow
def test_a_release_with_no_room_leaves_the_job_running_and_names_recreate(ledger):
    ledger.spec["upgrade"] = {"timeout": "10s"}
    with unschedulable(ledger.kube, {"app.kubernetes.io/instance": ledger.name}):
        ledger.spec["flinkConfiguration"]["pipeline.name"] = "renamed"
        expect_rejected_with_the_job_running(ledger, "anti-affinity", "recreate")


def test_a_changed_max_parallelism_is_refused_before_anything_stops(ledger):
    ledger.spec["job"]["maxParallelism"] = 7
    expect_rejected_with_the_job_running(ledger, "128")
