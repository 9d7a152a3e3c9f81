"""An upgrade's savepoint is native only where that is known to be safe, and its pause is timed."""

import json

import pytest

from harness.ledger import Setup
from harness.program import flinksync
from harness.zoo import LargeState

# Each of RocksDB's tables ends in this.
TABLE_MAGIC = bytes.fromhex("f7cff485b741e288")


def holds_rocksdb_files(savepoint):
    return any(file.read_bytes().endswith(TABLE_MAGIC) for file in savepoint.iterdir())


def upgrade(job, *arguments):
    """Returns the pause on record."""
    job.new_version()
    job.spec["job"]["args"] += arguments
    job.deploy()
    job.expect_progress()
    return job.history()[-1]["pause"]


def plan_of_an_upgrade(job):
    document = job.document()
    document["spec"]["image"] += "-b"
    job.stage.repo.work_tree.joinpath(job.file).write_text(json.dumps(document))
    stage = job.stage
    plan = flinksync("plan", "--name", stage.name, "-ojson", cwd=stage.repo.work_tree, status=None)
    (cluster,) = plan.json()["clusters"]
    return cluster


def last_gap_millis(job):
    before = max(record.millis for record in job.records(f"v{int(job.tag[1:]) - 1}"))
    return min(record.millis for record in job.records(job.tag)) - before


@pytest.mark.parametrize("version", ["2.1", pytest.param("1.20", marks=pytest.mark.slow)])
def test_an_upgrade_is_native_until_the_code_changes_the_backend(stage, version):
    job = LargeState(stage, 16, Setup(version))
    job.start()
    assert plan_of_an_upgrade(job)["pauseSummary"].startswith("not known")

    pause = upgrade(job)

    assert pause["snapshot"] == "native"
    assert holds_rocksdb_files(job.restored_from())
    assert pause["millis"] == pause["stopMillis"] + pause["startMillis"] + pause["restoreMillis"]
    assert pause["millis"] == pytest.approx(last_gap_millis(job), rel=0.25, abs=1500)
    assert "(stop " in job.command("history").stdout
    assert "Last pause:" in job.command("status").stdout
    assert plan_of_an_upgrade(job)["pause"] == pause

    earlier = job.savepoints()
    job.command("savepoint")
    (requested,) = job.savepoints() - earlier
    assert not holds_rocksdb_files(requested)

    assert upgrade(job, "backend=hashmap")["snapshot"] == "canonical"
    assert not holds_rocksdb_files(job.restored_from())
    assert "HashMap" in job.flink.of_job("/checkpoints/config")["state_backend"]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.20", "2.1"])
def test_with_timers_on_the_heap_even_a_native_format_is_overruled(stage, version):
    job = LargeState(stage, 16, Setup(version))
    job.spec["flinkConfiguration"]["state.backend.rocksdb.timer-service.factory"] = "HEAP"
    job.spec["savepoints"] = {"format": "native"}
    job.start()
    assert job.record()["current"]["runtime"]["hasHeapTimers"]

    assert upgrade(job)["snapshot"] == "canonical"
    assert not holds_rocksdb_files(job.restored_from())


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.18", "1.20", "2.1"])
def test_last_state_takes_a_savepoint_when_the_code_changes_the_backend(stage, version):
    job = LargeState(stage, 16, Setup(version, slots=2))
    job.spec["job"]["upgradeMode"] = "last-state"
    job.spec["job"]["args"].append("backend=hashmap")
    job.start()

    assert upgrade(job, "backend=rocksdb")["snapshot"] == "canonical"
    assert upgrade(job, "backend=rocksdb")["snapshot"] == "checkpoint"

    job.scale_to(4)
    job.deploy()
    job.expect_progress()
    rescale = job.history()[-1]
    # Flink 1.18 reports the parallelism of every `sinkTo` as set by the code.
    action = "upgrade" if version == "1.18" else "scale"
    assert (rescale["action"], rescale["pause"]["snapshot"]) == (action, "checkpoint")
    assert 0 < rescale["pause"]["restoreMillis"] < rescale["tookMillis"]
