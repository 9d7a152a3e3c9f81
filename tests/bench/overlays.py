"""How soon the agent has built a commit to a repository of many Kustomize overlays."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import pairwise
from os import cpu_count
from pathlib import Path
from statistics import median

from api_server import ApiServer
from figures import Row
from harness import lab
from harness.kube import install_crd
from processes import measure
from repository import CLUSTER, Repository, name_of, namespace_of
from running_agent import call_webhook, running_agent

SIZE = 200
PUSHES = 7
ONE = f"Webhook to a built commit that changes 1 of {SIZE} overlays"
ROWS = [
    Row(ONE, "one overlay", "s", "one that changes their base", 1 / 20),
    Row("The same", "one overlay", "s", "kustomize build for each", 1 / 20),
    Row("The longest wait for the Lease's renewal while all are built", "lease", "s"),
]

OVERLAY = """\
namespace: {namespace}
nameSuffix: "-{index:05}"
resources: [../../base]
configMapGenerator: [{{name: settings, literals: [TOPIC={name}]}}]
patches:
  - target: {{kind: FlinkCluster}}
    patch: '[{{"op": "replace", "path": "/spec/upgrade/timeout", "value": "{minutes}m"}}]'
"""


class Overlays(Repository):
    def change_base(self) -> None:
        with (self.folder / "base/job.yaml").open("a") as base:
            base.write("# Changed.\n")
        self._commit()

    def overlay(self, index: int) -> Path:
        return self.folder / namespace_of(index) / name_of(index)

    def _write(self, index: int) -> None:
        base = self.folder / "base"
        if not base.exists():
            base.mkdir()
            (base / "kustomization.yaml").write_text("resources: [job.yaml]")
            job = CLUSTER.format(name="job", namespace="base", minutes=1, state=self.state)
            (base / "job.yaml").write_text(job)
        self.overlay(index).mkdir(exist_ok=True)
        (self.overlay(index) / "kustomization.yaml").write_text(
            OVERLAY.format(
                namespace=namespace_of(index),
                index=index,
                name=name_of(index),
                minutes=self._minutes,
            )
        )


def seconds_until_built(log: Path) -> float:
    with log.open() as lines:
        lines.seek(0, 2)
        start, said = time.perf_counter(), ""
        call_webhook()
        while f"{SIZE} clusters, 0 errors" not in said:
            assert time.perf_counter() - start < 300, said
            time.sleep(0.002)
            said += lines.read()
        return time.perf_counter() - start


def lease_gap(since: float) -> float:
    with (lab.folder() / "logs/writes.log").open() as log:
        events = [json.loads(line) for line in log if '"leases"' in line and "flinksync" in line]
    times = [
        datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp()
        for event in events
        if event["userAgent"].startswith("flinksync")
    ]
    return max(later - earlier for earlier, later in pairwise(times) if later >= since)


def overlays(scratch: Path, _size: int) -> dict[str, float]:
    repository = Overlays(scratch / "repository", SIZE, "suspended")
    install_crd()
    ApiServer().create_namespaces(repository.namespaces)
    start = time.perf_counter()
    with ThreadPoolExecutor(cpu_count()) as pool:
        folders = map(repository.overlay, range(SIZE))
        list(pool.map(lambda folder: measure("kustomize", "build", folder), folders))
    figures = {"kustomize build for each": time.perf_counter() - start}
    with running_agent(scratch, repository):
        delays = []
        for _ in range(PUSHES):
            repository.change_one()
            delays.append(seconds_until_built(scratch / "agent.log"))
            time.sleep(1.5)
        repository.change_base()
        since = time.time()
        figures["one that changes their base"] = seconds_until_built(scratch / "agent.log")
        time.sleep(10)
        return figures | {"one overlay": median(delays), "lease": lease_gap(since)}
