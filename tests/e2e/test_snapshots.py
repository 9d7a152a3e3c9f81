"""Each state backend gets the kind of snapshot that it needs, and Flink owns only its own."""

import pytest

from harness.ledger import Ledger, Setup

pytestmark = pytest.mark.slow

CLAIM = {"execution.state-recovery.claim-mode": "CLAIM"}


def changelog(ledger):
    return {
        "state.changelog.enabled": "true",
        # Until the first, checkpoints build on the snapshot that the job was restored from.
        "state.changelog.periodic-materialize.interval": "5s",
        "state.changelog.storage": "filesystem",
        "state.changelog.dstl.dfs.base-path": f"file://{ledger.stage.data}/changelog",
    }


def running(ledger):
    return ledger.flink.call("GET", f"/jobs/{ledger.flink.job_id()}/checkpoints/config")


def upgrade(ledger):
    ledger.new_version()
    ledger.deploy()
    ledger.expect_progress()
    return ledger.restored_from()


def expect_deletion(ledger, snapshot):
    ledger.stage.wait_for("Flink to delete it", lambda: not (snapshot / "_metadata").exists())


def test_forst_is_saved_and_upgraded_by_native_savepoints(stage):
    ledger = Ledger(stage)
    ledger.spec["flinkConfiguration"] |= {"state.backend.type": "forst"}
    ledger.start()
    assert "ForSt" in running(ledger)["state_backend"]

    ledger.command("savepoint")

    assert ledger.flink.latest("savepoint")["savepointFormat"] == "NATIVE"
    assert not ledger.flink.latest("restored")
    assert upgrade(ledger) in ledger.savepoints()


@pytest.mark.parametrize("version", ["2.1", "1.18"])
def test_the_changelog_claims_the_upgrades_savepoint_and_none_that_was_named(stage, version):
    ledger = Ledger(stage, Setup(version))
    ledger.spec["flinkConfiguration"] |= changelog(ledger) | CLAIM
    ledger.start()
    assert running(ledger)["state_changelog_enabled"]

    claimed = upgrade(ledger)

    expect_deletion(ledger, claimed)
    assert str(claimed) not in str(ledger.command("history", "-ojson").json()["savepoints"])
    assert "claimed" in ledger.command("restore", "--from", f"file://{claimed}", status=1).stderr

    ledger.spec["job"]["state"] = "suspended"
    ledger.deploy()
    (kept,) = ledger.savepoints()
    ledger.command("restore", "--from", f"file://{kept}")
    ledger.spec["job"]["state"] = "running"
    ledger.deploy()
    ledger.expect_progress()
    ledger.expect_progress()
    assert (kept / "_metadata").exists()

    ledger.command("restore", "--from", f"file://{kept}", "--claim")
    expect_deletion(ledger, kept)


@pytest.mark.parametrize("version", ["1.20", "2.1"])
def test_the_changelog_needs_no_claim_mode(stage, version):
    ledger = Ledger(stage, Setup(version))
    ledger.spec["flinkConfiguration"] |= changelog(ledger)
    ledger.spec["job"]["upgradeMode"] = "last-state"
    ledger.start()

    origin = upgrade(ledger)

    ledger.expect_progress()
    assert origin in ledger.savepoints()


def test_last_state_goes_by_savepoint_to_another_backend_and_from_unaligned_checkpoints(stage):
    ledger = Ledger(stage)
    ledger.spec["job"]["upgradeMode"] = "last-state"
    ledger.spec["savepoints"] = {"format": "native"}
    ledger.start()

    ledger.spec["flinkConfiguration"] |= {"state.backend.type": "rocksdb"}
    assert upgrade(ledger) in ledger.savepoints()
    assert "RocksDB" in running(ledger)["state_backend"]

    ledger.spec["flinkConfiguration"] |= {"execution.checkpointing.unaligned.enabled": "true"}
    assert upgrade(ledger).name.startswith("chk-")
    assert upgrade(ledger) in ledger.savepoints()
