"""The state is in the storage, and the record does not say where."""

import shutil
from pathlib import Path

import pytest

from harness.dormant import Dormant
from harness.faults import signal_container, stop_is_under_way
from harness.ledger import Ledger, Setup
from harness.program import Agent
from harness.zoo import Animal


def forget(ledger):
    """Leaves as much of the cluster as a deleted namespace does, and an agent that never saw it."""
    ledger.stage.agent.stop()
    ledger.kube.kubectl("delete", "flinkclusters,deployments,services", "--all")
    ledger.stage.wait_for("the pods to go", lambda: not ledger.pods())
    ledger.kube.kubectl("delete", "configmaps,controllerrevisions", "--all")
    # If the job was killed in mid-checkpoint, --latest waits for as long as one may take.
    ledger.spec["flinkConfiguration"] |= {"execution.checkpointing.timeout": "20s"}
    ledger.push()
    ledger.stage.agent.start()


def share_folders(ledger):
    shared = f"file://{ledger.stage.data}/shared"
    ledger.spec["flinkConfiguration"] |= {
        "state.checkpoints.dir": f"{shared}/checkpoints",
        "state.savepoints.dir": f"{shared}/savepoints",
    }


def expect_block_and_latest(ledger):
    ledger.wait_for_phase("Blocked")
    message = ledger.record()["message"]
    assert "has run before" in message
    ledger.expect_silence(3)

    ledger.command("restore", "--latest")

    assert ledger.flink.latest("restored")["external_path"] in message
    ledger.expect_progress()


def test_a_forgotten_job_is_blocked_and_latest_brings_it_back(ledger):
    ledger.expect_progress()
    forget(ledger)
    expect_block_and_latest(ledger)


@pytest.mark.slow
def test_a_forgotten_job_is_found_in_a_bucket_without_preflight(stage):
    ledger = Animal(stage, "s3")
    ledger.spec["upgrade"] = {"preflight": False}
    ledger.start()
    ledger.command("savepoint")
    forget(ledger)
    expect_block_and_latest(ledger)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.18", "2.2"])
def test_a_suspended_job_is_found_among_others_in_a_shared_folder(stage, version):
    ledger, neighbour = Ledger(stage, Setup(version)), Ledger(stage, Setup(version), "neighbour")
    for each in (ledger, neighbour):
        share_folders(each)
    ledger.start()
    ledger.command("savepoint")
    ledger.spec["job"]["state"] = "suspended"
    ledger.deploy()
    stop = ledger.record()["state"]["point"]["path"]
    neighbour.deploy()
    stage.agent.stop()
    ledger.kube.kubectl("delete", "flinkcluster", ledger.name)
    ledger.kube.kubectl("delete", "services", "-l", ledger.selector())
    stage.agent.start()

    ledger.spec["job"]["state"] = "running"
    ledger.expect_red(ledger.push())

    assert stop in ledger.record()["message"]
    expect_block_and_latest(ledger)


@pytest.mark.slow
def test_latest_is_refused_while_the_job_runs_elsewhere(stage):
    here = Ledger(stage, kube=stage.add_namespace())
    elsewhere = Ledger(stage)
    elsewhere.spec["flinkConfiguration"]["state.checkpoints.dir"] = (
        f"file://{here.storage}/checkpoints"
    )
    elsewhere.start()
    here.expect_red(here.push())

    refusal = here.command("restore", "--latest", status=1)

    assert "snapshots still appear" in refusal.stderr
    assert here.record()["phase"] == "Blocked"
    assert not here.records()


@pytest.mark.slow
def test_storage_that_cannot_be_read_is_not_taken_for_empty(stage):
    locked = Ledger(stage, name="locked")
    folder = locked.storage / "savepoints"
    folder.mkdir(parents=True)
    for each in (folder, *folder.parents[:3]):
        each.chmod(0o777)
    folder.chmod(0o333)
    refused = Animal(stage, "s3")
    refused.spec["flinkConfiguration"] = {
        key: "wrong" if "secret" in key else value
        for key, value in refused.spec["flinkConfiguration"].items()
    }
    stage.agent.start()

    for each in (locked, refused):
        each.spec["upgrade"] = {"preflight": False}
        assert "whether this cluster has run before" in each.expect_red(each.push()).description
        assert not each.records()

    folder.chmod(0o777)
    locked.command("retry")
    locked.expect_progress()


@pytest.mark.slow
@pytest.mark.parametrize("setup", [Setup(), Setup("1.20", "none")], ids=str)
def test_an_upgrade_goes_on_when_its_job_manager_is_evicted_as_it_stops(stage, setup):
    ledger = Ledger(stage, setup)
    ledger.start()
    (old,) = ledger.pods("jobmanager")
    stall = ledger.marker("stall")
    ledger.new_version()
    commit = ledger.push()
    ledger.wait_for_phase("Upgrading")
    stall.touch()
    stage.wait_for("the stop", lambda: stop_is_under_way(ledger))
    # The agent must not hear how the stop has ended.
    stage.agent.kill()
    stall.unlink()
    stage.wait_for("the job's end", lambda: ledger.flink.state() == "FINISHED")
    ledger.kube.kubectl("delete", "pod", old)
    stage.agent.start()

    ledger.expect_green(commit)

    assert {ledger.restored_from()} == ledger.savepoints()
    assert "look for its state in the storage" in stage.agent.log()
    ledger.expect_progress()


@pytest.mark.slow
def test_without_ha_a_job_goes_on_by_itself_and_is_blocked_if_its_checkpoints_are_gone(stage):
    ledger = Ledger(stage, Setup(ha="none"))
    ledger.start()

    # The first time it could start empty, and the second time from the state of the first.
    for crash in (
        lambda pod: ledger.kube.kubectl("delete", "pod", pod),
        lambda pod: signal_container(ledger.kube, pod, "KILL"),
    ):
        ledger.expect_at_rest()
        old = ledger.release()
        crash(ledger.pods("jobmanager")[0])
        ledger.wait_for_successor_of(old)
        ledger.expect_progress()

    ledger.expect_at_rest()
    stage.agent.kill()
    folder = Path(ledger.newest_checkpoint().removeprefix("file://")).parent
    ledger.kube.kubectl("delete", "pod", *ledger.pods("jobmanager"))
    aside = shutil.move(folder, stage.data / "aside")
    stage.agent.start()
    ledger.wait_for_phase("Blocked")
    ledger.command("restore", "--latest", status=1)
    shutil.move(aside, folder)
    ledger.restore_as_advised()
    ledger.expect_progress()


@pytest.mark.slow
def test_a_spec_that_moves_between_agents_takes_its_state_along(stage):
    ledger, resident = Ledger(stage), Dormant(stage, name="resident")
    resident.spec["job"]["entryClass"] = "Another"
    flags = [*stage.agent.arguments, "--path", "two"]
    flags[flags.index("--name") + 1] += "-two"
    second = Agent(flags, {"XDG_CACHE_HOME": str(stage.scratch / "two")}, stage.scratch / "two.log")
    contexts = [ledger.context, f"{stage.context}-two/{stage.name}/ledger"]
    stage.agent.arguments += ["--path", "one"]
    stage.repo.push({"one/resident.yaml": resident.document(), "two/empty.yaml": "# None yet.\n"})
    ledger.file = "one/ledger.yaml"
    ledger.start()
    second.start()

    def move(source, target):
        commit = stage.repo.push({source: None, target: ledger.document()})
        stage.wait_for(
            "both agents' green",
            lambda: all(
                getattr(stage.repo.status(commit, each), "state", None) == "success"
                for each in contexts
            ),
        )
        ledger.wait_for_rest_service()
        ledger.expect_progress()

    try:
        move("one/ledger.yaml", "two/ledger.yaml")
        assert {ledger.restored_from()} == ledger.savepoints()
        job_id = ledger.flink.job_id()
        # It is the second agent's only cluster, so that one does not stop it.
        move("two/ledger.yaml", "one/ledger.yaml")
        assert (ledger.flink.job_id(), ledger.record()["agent"]) == (job_id, stage.name)
    finally:
        second.stop()
