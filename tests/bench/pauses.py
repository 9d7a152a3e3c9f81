"""How long a job stands still for each kind of change, on real Flink with HA.

A pause is the longest gap between the timestamps of two committed records, of which there are 50 a
second. The baseline is the Apache operator's way: `recreate` with a canonical savepoint.
"""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from audit import KEYS
from figures import Row
from harness import first_release
from harness.kube import install_crd
from harness.ledger import Ledger, Setup
from harness.program import BINARY
from harness.stage import Stage
from harness.zoo import LargeState

# Long enough for the work that follows a start, such as the JIT's, to be over.
CALM_S = 3

ROWS = [
    Row("Pause, default upgrade, tiny state", "tiny", "s", "recreate", 1 / 12),
    Row("Pause, default upgrade, 512 MiB in RocksDB", "large", "s", "large recreate", 1 / 4),
    Row("Pause, `last-state`, the same state", "last-state", "s", "large recreate", 1 / 8),
    Row("Pause, scaling out in place, the same state", "scale out", "s", "large recreate", 1 / 10),
    Row("Pause, scaling in, the same state", "scale in", "s", "large recreate", 1 / 10),
    Row("Push to green for an upgrade, with preflight", "to green", "s", "0.1.0 to green", 1),
]


@dataclass(frozen=True)
class Cost:
    pause: float
    # From the agent's seeing the commit, so that it does not matter when it last polled.
    to_green: float


def cost_of(ledger: Ledger, change: Callable[[], object], action: str = "upgrade") -> Cost:
    ledger.expect_at_rest()
    time.sleep(CALM_S)
    start = time.time()
    change()
    verdict = ledger.stage.verdict(ledger.push(), ledger.context)
    green_at = time.time()
    assert verdict.state == "success", verdict
    ledger.expect_progress()
    record = ledger.record()
    entry = record["history"][-1]
    assert entry["action"] == action, entry
    times = sorted(each.millis / 1000 for each in ledger.records())
    cost = Cost(
        pause=max(after - before for before, after in pairwise(times) if after > start),
        to_green=green_at - datetime.fromisoformat(record["attempt"]["seenAt"]).timestamp(),
    )
    print(f"{ledger.name}: {cost}, on record {entry.get('pause')}", file=sys.stderr)
    return cost


def recreate(ledger: Ledger) -> None:
    ledger.spec |= {"upgrade": {"strategy": "recreate"}, "savepoints": {"format": "canonical"}}
    ledger.spec["job"]["upgradeMode"] = "savepoint"
    ledger.new_version()


def tiny_state(stage: Stage) -> dict[str, float]:
    ledger = Ledger(stage)
    stage.agent.binary = first_release.binary()
    ledger.start()
    earlier = cost_of(ledger, ledger.new_version)
    stage.agent.stop()
    stage.agent.binary = BINARY
    stage.agent.start()
    default = cost_of(ledger, ledger.new_version)
    return {
        "0.1.0 to green": earlier.to_green,
        "to green": default.to_green,
        "tiny": default.pause,
        "recreate": cost_of(ledger, lambda: recreate(ledger)).pause,
    }


def large_state(stage: Stage) -> dict[str, float]:
    # At parallelism 1 nothing shows which operators are pinned, and a rescale would be an upgrade.
    job = LargeState(stage, 512, Setup(slots=2))
    job.start()
    stage.wait_for("each key to have its state", lambda: len(job.records()) > KEYS)
    pauses = {"large": cost_of(job, job.new_version).pause}
    job.spec["job"]["upgradeMode"] = "last-state"
    job.deploy()
    return pauses | {
        "last-state": cost_of(job, job.new_version).pause,
        "scale out": cost_of(job, lambda: job.scale_to(4), "scale").pause,
        "scale in": cost_of(job, lambda: job.scale_to(2), "scale").pause,
        "large recreate": cost_of(job, lambda: recreate(job)).pause,
    }


def one_round(scratch: Path, _size: int) -> dict[str, float]:
    install_crd()
    figures: dict[str, float] = {}
    for trial in (tiny_state, large_state):
        folder = scratch / trial.__name__
        folder.mkdir()
        with closing(Stage(folder)) as stage:
            figures |= trial(stage)
    return figures
