"""Random pushes, autoscaling, lost pods and agent kills on real Flink, for SOAK_MINUTES."""

import os
import random
import time
from pathlib import Path
from statistics import median

import pytest

from harness import ha_store
from harness.ledger import Ledger

MINUTES = float(os.environ.get("SOAK_MINUTES", "4"))
AUTOSCALING = {
    "minReplicas": 1,
    "maxReplicas": 2,
    "targetCPUUtilization": 70,
    "behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}},
}
ON_TARGET = "70m"


def push_upgrade(ledger, dice):
    ledger.spec["upgrade"] = {"strategy": dice.choice(["warm", "warm", "recreate"])}
    ledger.spec["job"]["upgradeMode"] = dice.choice(["savepoint", "last-state"])
    ledger.spec["job"]["entryClass"] = dice.choice(["Ledger", "Ledger", "Ledger", "Missing"])
    ledger.new_version()
    ledger.push()


def push_update(ledger, dice):
    ledger.spec["savepoints"] = {"every": f"{dice.randint(60, 180)}s", "keep": 2}
    ledger.push()


def change_load(ledger, dice):
    ledger.stage.report_cpu(dice.choice(["10m", "200m"]))


def delete_pod(ledger, dice):
    if pods := ledger.pods():
        ledger.kube.kubectl("delete", "pod", dice.choice(pods), "--wait=false", check=False)


def kill_agent(ledger, dice):
    ledger.stage.agent.kill()
    time.sleep(dice.uniform(0, 3))
    ledger.stage.agent.start()


def footprint(ledger):
    """The agent's own memory in KiB, and its open files."""
    process = Path(f"/proc/{ledger.stage.agent.process.pid}")
    memory = int((process / "status").read_text().partition("RssAnon:")[2].split()[0])
    return memory, len(list((process / "fd").iterdir()))


def unblock(ledger):
    """A release that is lost before its first checkpoint leaves the state in doubt, rightly."""
    if ledger.record().get("phase") == "Blocked":
        print("Blocked:", ledger.record()["message"])
        ledger.command("restore", "--latest", status=None)


def stir(ledger, dice, events, minutes):
    footprints = []
    end = time.monotonic() + 60 * minutes
    while time.monotonic() < end:
        event = dice.choice(events)
        print(time.strftime("%T"), event.__name__, flush=True)
        event(ledger, dice)
        time.sleep(dice.uniform(2, 25))
        ledger.stage.agent.check()
        unblock(ledger)
        footprints.append(footprint(ledger))
    return footprints


@pytest.mark.slow
def test_a_job_comes_through_random_trouble_whole(stage):
    seed = int(os.environ.get("E2E_SEED", random.randrange(1 << 32)))
    print(f"E2E_SEED={seed}")
    dice = random.Random(seed)
    ledger = Ledger(stage)
    ledger.spec["autoscaling"] = AUTOSCALING
    stage.report_cpu(ON_TARGET)
    # With its quarantine, ASan's allocator would look like a leak.
    stage.agent.env["ASAN_OPTIONS"] = "quarantine_size_mb=0"
    ledger.start()
    events = [push_upgrade, push_update, change_load, delete_pod]

    stir(ledger, dice, [*events, kill_agent], MINUTES / 2)
    # A leak shows only in an agent that lives on.
    footprints = stir(ledger, dice, events, MINUTES / 2)

    stage.report_cpu(ON_TARGET)
    ledger.spec["job"]["entryClass"] = "Ledger"
    ledger.new_version()
    commit = ledger.push()
    stage.wait_for(
        "the last commit",
        lambda: unblock(ledger) or ledger.record().get("appliedCommit") == commit,
        timeout=600,
    )
    ledger.expect_green(commit)
    print(ledger.expect_progress())
    ledger.expect_at_rest()
    prefix = f"ledger-r{ledger.release()}"
    for kind in ("configmaps", "services", "deployments", "controllerrevisions"):
        names = set(ledger.kube.names(kind, ledger.selector())) - {"ledger-rest"}
        assert all(name.startswith(prefix) for name in names), names
    assert len(ha_store.ha_ids(ledger)) == 1

    half = len(footprints) // 2
    (memory, files), (later_memory, later_files) = (
        map(median, zip(*part, strict=True)) for part in (footprints[:half], footprints[half:])
    )
    print(f"memory {memory} → {later_memory} KiB, open files {files} → {later_files}")
    assert later_memory <= 1.25 * memory
    assert later_files <= files + 8
