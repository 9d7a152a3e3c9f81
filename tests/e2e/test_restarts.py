"""The servers that an upgrade depends on are killed in the middle of it."""

import pytest

from harness import ha_store, lab
from harness.faults import in_mid_upgrade, signal_container
from harness.ledger import Setup
from harness.waiting import stays

pytestmark = [
    pytest.mark.slow,
    pytest.mark.alone,
    pytest.mark.parametrize("setup", [Setup("2.1", "zookeeper")], ids=str),
]

# Shorter than the Lease and than Flink's session, and then longer than both.
OUTAGES_S = [1, 20]


@pytest.mark.parametrize("seconds", OUTAGES_S)
def test_an_upgrade_outlives_a_restart_of_the_api_server(ledger, seconds):
    stage = ledger.stage
    with in_mid_upgrade(ledger):
        before = len(stage.agent.log())
        with lab.stopped("apiserver"):
            stays("the agent runs", lambda: stage.agent.process.poll() is None, seconds)
            assert len(stage.agent.log()[before:].splitlines()) <= 6
        stage.wait_for("the API server", lab.api_server_is_ready)


def shorten_the_registration_timeout(ledger):
    """Flink's 5 minutes are more than a test waits."""
    ledger.spec["flinkConfiguration"]["taskmanager.registration.timeout"] = "60s"


def wait_for_the_start(ledger):
    ledger.stage.wait_for(
        "the new release's start",
        lambda: ledger.record().get("operation", {}).get("step") == "verify",
    )


def keep_zookeeper_down(stage, seconds):
    with lab.stopped("zookeeper"):
        stays("the agent runs", lambda: stage.agent.process.poll() is None, seconds)


@pytest.mark.parametrize("seconds", OUTAGES_S)
def test_an_upgrade_outlives_a_restart_of_zookeeper(ledger, seconds):
    old_ids = ha_store.ha_ids(ledger)
    shorten_the_registration_timeout(ledger)
    ledger.new_version()
    commit = ledger.push()
    wait_for_the_start(ledger)

    keep_zookeeper_down(ledger.stage, seconds)

    ledger.expect_green(commit)
    ledger.expect_progress()
    ledger.stage.wait_for("the old HA data to go", lambda: not ha_store.ha_ids(ledger) & old_ids)


def test_a_task_manager_that_is_back_in_zookeeper_before_any_leader_joins_in_the_end(ledger):
    stage, kube = ledger.stage, ledger.kube
    old_pods, stall = ledger.pods(), ledger.marker("stall")
    shorten_the_registration_timeout(ledger)

    with in_mid_upgrade(ledger):
        (job_manager,) = set(ledger.pods("jobmanager")) - set(old_pods)
        (task_manager,) = set(ledger.pods("taskmanager")) - set(old_pods)

        def has_logged(words):
            return lambda: words in kube.kubectl("logs", task_manager)

        stage.wait_for("the TaskManager's start", has_logged("Start job leader service"))
        signal_container(kube, job_manager, "STOP")
        stall.unlink()
        wait_for_the_start(ledger)
        keep_zookeeper_down(stage, max(OUTAGES_S))
        stage.wait_for("its new session", has_logged("RECONNECTED"))
        signal_container(kube, job_manager, "CONT")

    assert kube.get("pods", task_manager)["status"]["containerStatuses"][0]["restartCount"] == 1
