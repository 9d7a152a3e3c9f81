"""A FlinkCluster that runs the lab's Ledger job: its spec, its commits, and its audit."""

import copy
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit import Record, Report, judge, read_records
from harness import lab
from harness.flink import Flink
from harness.gitea import Status
from harness.kube import Namespace, Object
from harness.program import Result, flinksync
from harness.stage import Stage

# Failures are noticed sooner than by Flink's defaults, but not so soon that load looks like one.
FLINK_CONFIGURATION = {
    "execution.checkpointing.interval": "2s",
    "env.java.opts.jobmanager": "-XX:+UseSerialGC",
    "env.java.opts.taskmanager": "-XX:+UseSerialGC",
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": "1000000",
    "restart-strategy.fixed-delay.delay": "1s",
    "heartbeat.interval": "2s",
    "heartbeat.timeout": "20s",
}
HA_CONFIGURATION: dict[str, dict[str, str]] = {
    "none": {},
    "kubernetes": {
        "high-availability.kubernetes.leader-election.lease-duration": "10s",
        "high-availability.kubernetes.leader-election.renew-deadline": "8s",
        "high-availability.kubernetes.leader-election.retry-period": "1s",
    },
    "zookeeper": {"high-availability.zookeeper.client.session-timeout": "10s"},
}


@dataclass(frozen=True)
class Setup:
    version: str = "2.1"
    ha: str = "kubernetes"
    slots: int = 1

    def __str__(self) -> str:
        return f"{self.version}-{self.ha}" + (f"-{self.slots}slots" if self.slots > 1 else "")


class Ledger:
    """Change `spec`, then `push()` it, or `deploy()` it to wait for green as well."""

    def __init__(
        self,
        stage: Stage,
        setup: Setup | None = None,
        name: str = "ledger",
        kube: Namespace | None = None,
    ) -> None:
        self.stage = stage
        self.setup = setup or Setup()
        self.name = name
        self.kube = kube or stage.kube
        self.file = f"{self.kube.name}/{name}.yaml"
        self.context = f"{stage.context}/{self.kube.name}/{name}"
        self.flink = Flink(self.kube.name, name)
        # Pods see the data folder at the same path as the tests do.
        self.output = stage.data / f"output-{self.kube.name}-{name}"
        self._tags = 0
        self.spec = self.first_spec()

    # ---- The spec ----

    def first_spec(self) -> dict[str, Any]:
        data = str(self.stage.data)
        mount = {"name": "data", "mountPath": data}
        markers = [f"{kind}-while={self.marker(kind)}" for kind in ("crash", "fail", "stall")]
        return {
            "image": lab.image(self.setup.version),
            "flinkVersion": self.setup.version,
            "storage": f"file://{data}/state",
            "highAvailability": high_availability(self.setup.ha),
            "jobManager": {"resource": {"cpu": 0.1, "memory": "800m"}},
            "taskManager": {
                "replicas": 1,
                "slots": self.setup.slots,
                "resource": {"cpu": 0.1, "memory": "1024m"},
            },
            "job": {
                "jarURI": "local:///opt/flink/usrlib/ledger.jar",
                "entryClass": "Ledger",
                "args": [str(self.output), "count", f"v{self._tags}", *markers],
            },
            "flinkConfiguration": FLINK_CONFIGURATION | HA_CONFIGURATION[self.setup.ha],
            "podTemplate": {
                "spec": {
                    "containers": [{"name": "flink-main-container", "volumeMounts": [mount]}],
                    "volumes": [{"name": "data", "hostPath": {"path": data}}],
                }
            },
        }

    def document(self) -> Object:
        return {
            "apiVersion": "flinksync.dev/v1",
            "kind": "FlinkCluster",
            "metadata": {"name": self.name, "namespace": self.kube.name},
            "spec": copy.deepcopy(self.spec),
        }

    @property
    def tag(self) -> str:
        return str(self.spec["job"]["args"][2])

    def new_version(self) -> None:
        """Changes the job, so that its output has a new tag and it heeds new marker files."""
        self._tags += 1
        self.spec["job"]["args"] = self.first_spec()["job"]["args"]

    def marker(self, kind: str) -> Path:
        """While this file exists, the job's newest version will "crash", "fail" or "stall"."""
        return self.stage.data / f"{kind}-{self.kube.name}-{self.name}-v{self._tags}"

    # ---- Commits ----

    def push(self, message: str = "Change the job") -> str:
        return self.stage.repo.push({self.file: self.document()}, message)

    def deploy(self) -> str:
        commit = self.push()
        self.expect_green(commit)
        return commit

    def expect_green(self, commit: str) -> Status:
        status = self.stage.verdict(commit, self.context)
        assert status.state == "success", status
        return status

    def expect_red(self, commit: str) -> Status:
        status = self.stage.verdict(commit, self.context)
        assert status.state == "failure", status
        return status

    def command(self, verb: str, *flags: str, status: int | None = 0) -> Result:
        """Runs a flinksync command that takes a cluster's name."""
        return flinksync(verb, self.name, "-n", self.kube.name, *flags, status=status)

    # ---- Kubernetes ----

    def record(self) -> Object:
        """The resource's status; empty if there is none."""
        return dict((self.kube.get("flinkclusters", self.name) or {}).get("status", {}))

    def condition(self, kind: str) -> Object:
        conditions = self.record().get("conditions", [])
        return next((c for c in conditions if c["type"] == kind), {})

    def is_ready(self) -> bool:
        return self.condition("Ready").get("status") == "True"

    def wait_for_phase(self, phase: str) -> None:
        self.stage.wait_for(f"phase {phase}", lambda: self.record().get("phase") == phase)

    def selector(self, component: str | None = None) -> str:
        ours = f"app.kubernetes.io/instance={self.name}"
        return f"{ours},app.kubernetes.io/component={component}" if component else ours

    def pods(self, component: str | None = None) -> list[str]:
        return self.kube.names("pods", self.selector(component))

    def releases(self) -> set[int]:
        """The numbers of those that have a Deployment or a pod."""
        found = [
            o for kind in ("deployments", "pods") for o in self.kube.all(kind, self.selector())
        ]
        return {int(o["metadata"]["labels"]["flinksync.dev/release"]) for o in found}

    # ---- The output ----

    def records(self, tag: str | None = None) -> list[Record]:
        return read_records(self.output, tag)

    def audit(self) -> Report:
        """Fails if any committed record is lost, repeated or miscounted."""
        report = judge(self.records())
        # A checkpoint's files are committed one by one, so a gap may be about to close.
        if report.missing:
            self.stage.wait_for(
                f"gaps to close: {report}", lambda: not judge(self.records()).missing, 15
            )
            report = judge(self.records())
        assert report.records, "no committed output"
        assert (report.duplicated, report.wrong_state) == (0, 0), report
        return report

    def expect_progress(self, tag: str | None = None) -> Report:
        """Waits until the spec's job, or the tagged one, commits what it wrote after this call."""
        tag = tag or self.tag
        now = time.time() * 1000
        self.stage.wait_for(
            f"new output of job {tag}", lambda: any(r.millis > now for r in self.records(tag))
        )
        return self.audit()


def high_availability(store: str) -> dict[str, str]:
    return {"type": store} | ({"quorum": lab.ZOOKEEPER} if store == "zookeeper" else {})
