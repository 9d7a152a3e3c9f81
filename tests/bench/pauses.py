"""How long the Ledger job stands still for each kind of change, on real Flink with HA.

A pause is the longest gap between the timestamps of two records, of which there are 50 a second.
"""

import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from figures import Row
from harness.kube import install_crd
from harness.ledger import Ledger
from harness.stage import Stage

# Long enough for the pods of the last change to be gone, and for the new ones' start to be over.
CALM_S = 5

ROWS = [
    Row("Pause, `hot` upgrade", "hot", "s", "recreate", 1 / 8),
    Row("The first one, from a `warm` release", "first hot", "s", "recreate", 1 / 8),
    Row("Pause, `warm` upgrade", "warm", "s", "recreate", 0.7),
    Row("Pause, scaling out in place", "scale out", "s", "recreate", 1 / 10),
    Row("Pause, scaling in", "scale in", "s", "recreate", 1 / 10),
]


def pause_of(ledger: Ledger, change: Callable[[], object]) -> float:
    ledger.expect_at_rest()
    time.sleep(CALM_S)
    start = time.time()
    change()
    ledger.deploy()
    ledger.expect_progress()
    times = sorted(record.millis / 1000 for record in ledger.records())
    return max(after - before for before, after in pairwise(times) if after > start)


def upgrade(ledger: Ledger, strategy: str) -> None:
    ledger.spec["upgrade"] = {"strategy": strategy}
    ledger.new_version()


def one_round(scratch: Path, _size: int) -> dict[str, float]:
    install_crd()
    stage = Stage(scratch)
    try:
        ledger = Ledger(stage)
        ledger.start()
        task_manager = ledger.spec["taskManager"]
        return {
            "scale out": pause_of(ledger, lambda: task_manager.update(replicas=2)),
            "scale in": pause_of(ledger, lambda: task_manager.update(replicas=1)),
            "recreate": pause_of(ledger, lambda: upgrade(ledger, "recreate")),
            "warm": pause_of(ledger, lambda: upgrade(ledger, "warm")),
            "first hot": pause_of(ledger, lambda: upgrade(ledger, "hot")),
            "hot": pause_of(ledger, lambda: upgrade(ledger, "hot")),
        }
    finally:
        stage.close()
