"""Hot upgrades: the next release is a session cluster that is up before the old job stops."""

import pytest

from harness.ledger import Ledger, Setup


def start_hot(stage, setup):
    ledger = Ledger(stage, setup)
    ledger.spec["upgrade"] = {"strategy": "hot"}
    ledger.start()
    return ledger


@pytest.mark.slow
@pytest.mark.parametrize("setup", [Setup("2.1"), Setup("1.20", "none")], ids=str)
def test_a_hot_upgrade_keeps_the_state_and_a_bad_one_costs_no_cluster(stage, setup):
    ledger = start_hot(stage, setup)
    ledger.new_version()
    ledger.deploy()
    ledger.expect_progress()
    job, pods = ledger.record()["jobId"], ledger.pods()

    ledger.spec["job"]["entryClass"] = "Missing"
    assert "ClassNotFoundException" in ledger.expect_red(ledger.push()).description
    assert ledger.record()["jobId"] == job

    ledger.spec["job"]["entryClass"] = "Ledger"
    args, ledger.spec["job"]["args"] = ledger.spec["job"]["args"], []
    assert "main() failed" in ledger.expect_red(ledger.push()).description
    assert ledger.record()["jobId"] == job

    ledger.spec["job"]["args"] = args
    ledger.spec["job"]["args"][1] = "another-uid"
    assert "takes the state of" in ledger.expect_red(ledger.push()).description
    assert ledger.record()["jobId"] == job

    ledger.spec["upgrade"]["preflight"] = False
    assert "rolled back" in ledger.expect_red(ledger.push()).description
    ledger.release()
    assert ledger.pods() == pods
    assert ledger.record()["jobId"] != job
    ledger.expect_progress()


@pytest.mark.slow
def test_a_hot_release_scales_in_place_fails_over_and_goes_back_to_warm(stage):
    ledger = start_hot(stage, Setup("2.1"))
    job = ledger.record()["jobId"]

    ledger.spec["taskManager"]["replicas"] = 2
    ledger.deploy()
    assert ledger.record()["parallelism"] == 2

    stage.kube.kubectl("delete", "pods", "-l", ledger.selector("jobmanager"))
    ledger.expect_progress()
    stage.wait_for("Ready", ledger.is_ready)
    assert ledger.record()["jobId"] == job

    ledger.spec["upgrade"] = {"strategy": "warm"}
    ledger.new_version()
    ledger.deploy()
    ledger.expect_progress()
