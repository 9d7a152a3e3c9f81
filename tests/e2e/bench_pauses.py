"""Measures how long the Ledger job stands still for a rescale and for an upgrade.

    make && E2E_BINARY=build/flinksync /usr/bin/python3 -m pytest -s tests/e2e/bench_pauses.py

A pause is the longest gap between the timestamps of two records, of which there are 50 a second.
This is a benchmark: no test run collects it, and no time makes it fail.
"""

import time
from itertools import pairwise
from statistics import median

import pytest

from harness.ledger import Ledger, Setup
from harness.stage import Stage

ROUNDS = 3


def pause_since(ledger: Ledger, start: float) -> float:
    """Output is committed only by a checkpoint, so this takes some until it has enough."""
    end = time.time()

    def committed() -> bool:
        ledger.flink.call("POST", f"/jobs/{ledger.flink.job_id()}/checkpoints", {})
        time.sleep(1)
        return any(record.millis > end * 1000 for record in ledger.records())

    ledger.stage.wait_for("output", committed)
    ledger.audit()
    times = sorted(record.millis / 1000 for record in ledger.records())
    return max(after - before for before, after in pairwise(times) if after > start)


def measure_round(ledger: Ledger) -> dict[str, float]:
    seconds = {}
    ledger.stage.wait_for("one TaskManager", lambda: ledger.flink.task_managers() == 1)

    start = time.time()
    ledger.spec["taskManager"]["replicas"] = 2
    commit = ledger.push()
    ledger.stage.wait_for("two TaskManagers", lambda: ledger.flink.task_managers() == 2)
    registered = time.time()
    ledger.expect_green(commit)
    seconds["registration to green"] = time.time() - registered
    seconds["pause, scaling out"] = pause_since(ledger, start)

    start = time.time()
    ledger.spec["taskManager"]["replicas"] = 1
    ledger.deploy()
    seconds["pause, scaling in"] = pause_since(ledger, start)

    start = time.time()
    ledger.new_version()
    ledger.deploy()
    seconds["pause, warm upgrade"] = pause_since(ledger, start)
    return seconds


@pytest.mark.parametrize("interval", ["2s", "10min"])
@pytest.mark.parametrize("version", ["2.1", "1.20"])
def test_pauses(stage: Stage, version: str, interval: str) -> None:
    ledger = Ledger(stage, Setup(version))
    ledger.spec["flinkConfiguration"]["execution.checkpointing.interval"] = interval
    ledger.start()

    rounds = [measure_round(ledger) for _ in range(ROUNDS)]

    print(f"\nFlink {version}, a checkpoint every {interval}, {ROUNDS} rounds")
    for name in rounds[0]:
        values = [seconds[name] for seconds in rounds]
        print(f"  {name:24} median {median(values):4.1f} s, longest {max(values):4.1f} s")
