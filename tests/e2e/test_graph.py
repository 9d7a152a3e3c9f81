"""Scaling follows the job's graph. test_zoo.py takes each kind of job through a whole life."""

import pytest

from harness.first_release import binary as first_release_binary
from harness.ledger import Ledger, Setup
from harness.outcomes import expect_rejected_with_the_job_running, expect_rolled_back
from harness.program import BINARY
from harness.waiting import stays
from harness.zoo import Animal


def deploy_at(animal, parallelism):
    animal.deploy()
    animal.expect_progress()
    animal.expect_parallelism(parallelism)


def test_a_pinned_operator_without_a_uid_stays_single_and_keeps_its_state(stage):
    animal = Animal(stage, "no-uids")
    animal.start()

    animal.scale_to(2)
    deploy_at(animal, 2)
    assert "the code sets the parallelism in" in animal.history()[-1]["message"]

    job_id = animal.flink.job_id()
    animal.scale_to(1)
    deploy_at(animal, 1)
    assert animal.flink.job_id() == job_id

    animal.new_version()
    deploy_at(animal, 1)


@pytest.mark.slow
def test_a_new_job_manager_recovers_the_graph_with_its_ids_and_labels(stage):
    animal = Animal(stage, "no-uids")
    animal.start()
    animal.scale_to(2)
    deploy_at(animal, 2)

    animal.kube.kubectl("delete", "pod", *animal.pods("jobmanager"))
    animal.expect_failover()

    job_id = animal.flink.job_id()
    animal.scale_to(1)
    deploy_at(animal, 1)
    assert animal.flink.job_id() == job_id


def test_two_slot_sharing_groups_share_the_task_managers(stage):
    animal = Animal(stage, "two-groups")
    animal.start()

    animal.expect_parallelism(1)
    status = animal.command("status", "-o", "json").json()
    assert (status["replicas"], status["parallelism"]) == (2, 1)
    assert [vertex["slotSharingGroup"] for vertex in status["vertices"]] == [1, 2]

    animal.spec["taskManager"]["replicas"] = 1
    expect_rejected_with_the_job_running(animal, "2 slot sharing groups", "needs 2 slots")


@pytest.mark.slow
@pytest.mark.parametrize("preflight", [True, False])
def test_a_stated_parallelism_gets_task_managers_for_each_group(stage, preflight):
    animal = Animal(stage, "two-groups", Setup(slots=2))
    del animal.spec["taskManager"]["replicas"]
    animal.spec["job"]["parallelism"] = 2
    animal.spec["upgrade"] = {"preflight": preflight}

    animal.start()

    animal.expect_parallelism(2)
    assert (animal.record()["replicas"], animal.record()["parallelism"]) == (2, 2)
    animal.expect_progress()


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.20", "2.1"])
def test_a_vertex_override_gets_its_slots_and_survives_a_rescale(stage, version):
    ledger = Ledger(stage, Setup(version, slots=2))
    del ledger.spec["taskManager"]["replicas"]
    ledger.spec["job"]["parallelism"] = 1
    ledger.start()
    counter = ledger.flink.vertices()[1]["id"]

    ledger.spec["flinkConfiguration"]["pipeline.jobvertex-parallelism-overrides"] = f"{counter}:3"
    ledger.deploy()
    ledger.spec["job"]["parallelism"] = 2
    ledger.deploy()

    assert [vertex["parallelism"] for vertex in ledger.flink.vertices()] == [1, 3]
    assert (ledger.record()["replicas"], ledger.record()["parallelism"]) == (2, 3)
    ledger.expect_progress()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["no-uids", "global-window", "pinned-max"])
def test_a_rollback_after_a_rescale_in_place_restores_the_state(stage, kind):
    animal = Animal(stage, kind)
    animal.scale_to(2)
    animal.start()
    job_id = animal.flink.job_id()
    animal.scale_to(1)
    deploy_at(animal, 1)
    assert animal.flink.job_id() == job_id

    animal.spec["upgrade"] = {"preflight": False}
    expect_rolled_back(animal, animal.mistype_argument())


@pytest.fixture(scope="session")
def first_release():
    return first_release_binary()


def swap_agent(animal):
    """Today's agent takes over, and leaves the job as it is."""
    agent = animal.stage.agent
    animal.expect_at_rest()
    before = animal.pods(), animal.flink.job_id(), len(animal.history())
    agent.stop()
    agent.binary = BINARY
    agent.start()
    animal.stage.wait_for(
        "the graph to be on record", lambda: animal.record()["current"].get("vertices")
    )
    stays("nothing happens", lambda: before[0] == animal.pods(), 8)
    assert before == (animal.pods(), animal.flink.job_id(), len(animal.history()))
    assert not animal.record().get("drift")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["no-uids", "pinned-max", "sql"])
def test_a_job_that_the_first_release_started_scales_with_its_state(stage, first_release, kind):
    animal = Animal(stage, kind)
    stage.agent.binary = first_release
    animal.start()
    ids = {vertex["id"] for vertex in animal.flink.vertices()}
    swap_agent(animal)

    animal.scale_to(2)
    deploy_at(animal, 2)

    assert ids <= {vertex["id"] for vertex in animal.flink.vertices()}
    animal.new_version()
    deploy_at(animal, 2)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["warm", "hot"])
def test_a_job_that_the_first_release_rescaled_is_upgraded_with_its_state(
    stage, first_release, strategy
):
    animal = Animal(stage, "global-window")
    animal.spec["upgrade"] = {"strategy": strategy}
    stage.agent.binary = first_release
    animal.start()
    animal.scale_to(2)
    animal.deploy()
    swap_agent(animal)

    animal.new_version()
    animal.deploy()

    animal.expect_progress()
    # The sink's state was written in the window's chain, under its max parallelism of 1.
    assert {vertex["name"]: vertex["parallelism"] for vertex in animal.flink.vertices()} == {
        "Source: numbers": 1,
        "count": 2,
        "window": 1,
        "files: Writer -> files: Committer": 1,
    }
