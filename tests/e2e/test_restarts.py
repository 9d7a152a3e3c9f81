"""The servers that an upgrade depends on are killed in the middle of it."""

import pytest

from harness import ha_store, lab
from harness.faults import in_mid_upgrade, unschedulable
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


def shorten_the_registration_timeout(ledger, seconds=60):
    """Flink's 5 minutes are more than a test waits."""
    ledger.spec["flinkConfiguration"]["taskmanager.registration.timeout"] = f"{seconds}s"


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
    old_pods = set(ledger.pods())
    # Long enough for the outage: a TaskManager that exits before the start fails the upgrade.
    shorten_the_registration_timeout(ledger, 90)
    # A warm JobManager would lead before the old job stops.
    ledger.spec["upgrade"] = ledger.spec.get("upgrade", {}) | {
        "strategy": "recreate",
        "preflight": False,
    }
    ledger.new_version()
    labels = {
        "app.kubernetes.io/component": "jobmanager",
        "flinksync.dev/release": str(ledger.next_release()),
    }

    with unschedulable(kube, labels):
        commit = ledger.push()
        (task_manager,) = stage.wait_for(
            "the new TaskManager", lambda: set(ledger.pods("taskmanager")) - old_pods
        )

        def has_logged(words):
            return lambda: words in kube.kubectl("logs", task_manager, check=False)

        stage.wait_for("the TaskManager's start", has_logged("Start job leader service"))
        keep_zookeeper_down(stage, max(OUTAGES_S))
        stage.wait_for("its new session", has_logged("RECONNECTED"))
    # The scheduler would take minutes to try the waiting pod again.
    kube.kubectl("delete", "pods", *ledger.pods("jobmanager"))

    ledger.expect_green(commit)
    ledger.expect_progress()
    assert kube.get("pods", task_manager)["status"]["containerStatuses"][0]["restartCount"] == 1
