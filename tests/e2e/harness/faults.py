"""Ways to hurt a cluster or its agent."""

import json
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from harness.kube import Namespace, Write
from harness.ledger import Ledger
from harness.waiting import TIMEOUT_S


def signal_container(kube: Namespace, pod: str, signal: str) -> None:
    """Sends KILL, STOP or CONT to a pod's main container. The kubelet restarts a killed one."""
    found = kube.get("pods", pod)
    assert found, f"no pod {pod}"
    container = found["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
    ctr = ["ctr", "-n", "k8s.io", "tasks"]
    subprocess.run([*ctr, "kill", "--signal", signal, container], check=True)


@contextmanager
def unschedulable(kube: Namespace, labels: Mapping[str, str]) -> Iterator[None]:
    """Meanwhile, the scheduler finds no node for the namespace's new pods with those labels."""
    rule = {"labelSelector": {"matchLabels": dict(labels)}, "topologyKey": "kubernetes.io/hostname"}
    blocker = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "blocker"},
        "spec": {
            "nodeName": "lab",
            "terminationGracePeriodSeconds": 1,
            "containers": [{"name": "pause", "image": "lab.invalid/pause:1"}],
            "affinity": {
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}
            },
        },
    }
    kube.kubectl("create", "-f", "-", stdin=json.dumps(blocker))
    try:
        yield
    finally:
        kube.kubectl("delete", "pod", "blocker")


@contextmanager
def without_job_manager(ledger: Ledger) -> Iterator[None]:
    """Takes the running release's JobManager away, and meanwhile keeps it from coming back."""
    labels = {
        "app.kubernetes.io/component": "jobmanager",
        "flinksync.dev/release": str(ledger.release()),
    }
    with unschedulable(ledger.kube, labels):
        ledger.kube.kubectl("delete", "pods", *ledger.pods("jobmanager"))
        yield


@contextmanager
def failing_savepoints(ledger: Ledger) -> Iterator[None]:
    folder = ledger.storage / "savepoints"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o555)
    try:
        yield
    finally:
        folder.chmod(0o777)


def deploy_killing_at_every_step(ledger: Ledger) -> list[Write]:
    """Kills and restarts the agent right after each of its writes, until the commit is green.

    Only a write that it repeats after a restart is let through, or it would never get past a batch.
    Returns the writes that it was killed after.
    """
    stage = ledger.stage
    log = stage.writes()
    fatal: list[Write] = []
    commit = ledger.push()
    deadline = time.monotonic() + 2 * TIMEOUT_S
    while time.monotonic() < deadline:
        for _ in range(200):
            steps = [w for w in log.take() if w.resource == "flinkclusters" or w not in fatal]
            if steps := [w for w in steps if w.resource != "events"]:
                stage.agent.kill()
                # The rest of a batch lands between the sight of its first write and the kill.
                fatal += steps + [w for w in log.take() if w.resource != "events"]
                stage.agent.start()
            time.sleep(0.003)
        stage.agent.check()
        status = stage.repo.status(commit, ledger.context)
        if status and status.state != "pending":
            break
    ledger.expect_green(commit)
    return fatal


@contextmanager
def in_mid_upgrade(ledger: Ledger) -> Iterator[None]:
    """Holds an upgrade at the point where the old job has been told to stop with a savepoint."""
    stall = ledger.marker("stall")
    savepoints, release = ledger.savepoints(), ledger.next_release()
    ledger.new_version()
    commit = ledger.push()
    ledger.wait_for_phase("Upgrading")
    stall.touch()
    ledger.stage.wait_for("the stop", lambda: stop_is_under_way(ledger))

    yield

    stall.unlink(missing_ok=True)
    ledger.expect_green(commit)
    # After an outage of the API server, its controllers take a while to reroute the Service.
    job_id: str = ledger.record()["current"]["jobId"]
    ledger.stage.wait_for("the Service to lead to it", lambda: ledger.flink.job_id() == job_id)
    assert ledger.savepoints() - savepoints == {ledger.restored_from()}
    assert ledger.release() == release
    ledger.expect_progress()


def stop_is_under_way(ledger: Ledger) -> bool:
    history = ledger.flink.call("GET", f"/jobs/{ledger.flink.job_id()}/checkpoints")["history"]
    return any(each["is_savepoint"] and each["status"] == "IN_PROGRESS" for each in history)
