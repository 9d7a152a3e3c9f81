"""What Flink keeps in either HA store for one stage."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kazoo.client import KazooClient
from kazoo.exceptions import NoNodeError, NotEmptyError

from harness import lab
from harness.ledger import Ledger

FLINK_LABEL = "type=flink-native-kubernetes"
LEASE = "control-plane.alpha.kubernetes.io/leader"
# Longer than the Ledger's session timeout.
SESSION_ENDS_S = 15


@contextmanager
def zookeeper() -> Iterator[Any]:
    client = KazooClient(f"{lab.NODE}:{lab.ZOOKEEPER_PORT}")
    client.start()
    try:
        yield client
    finally:
        client.stop()
        client.close()


def ha_ids(ledger: Ledger, store: str | None = None) -> set[str]:
    """The cluster ids that have data in the store; by default, in the ledger's own."""
    if (store or ledger.setup.ha) == "kubernetes":
        return {c["metadata"]["labels"]["app"] for c in ledger.kube.all("configmaps", FLINK_LABEL)}
    with zookeeper() as client:
        root = f"/{ledger.stage.name}"
        return set(client.get_children(root)) if client.exists(root) else set()


def wipe(ledger: Ledger) -> None:
    if ledger.setup.ha == "kubernetes":
        ledger.kube.kubectl("delete", "configmaps", "-l", FLINK_LABEL, "--wait=false")
        return
    with zookeeper() as client:
        _delete_tree(client, f"/{ledger.stage.name}")


def _delete_tree(client: Any, node: str) -> None:
    """Processes that still live make the empty nodes again at which they look for a leader."""
    with suppress(NoNodeError, NotEmptyError):
        for child in client.get_children(node):
            _delete_tree(client, f"{node}/{child}")
        client.delete(node)


def leader(ledger: Ledger) -> str:
    """The JobManager pod that runs the job."""
    (ha_id,) = ha_ids(ledger)
    if ledger.setup.ha == "kubernetes":
        found = ledger.kube.get("configmaps", f"{ha_id}-cluster-config-map") or {}
        address = found["data"]["org.apache.flink.k8s.leader.dispatcher"]
    else:
        with zookeeper() as client:
            node = f"/{ledger.stage.name}/{ha_id}/leader/dispatcher/connection_info"
            address = client.get(node)[0].decode("latin-1")
    pods = ledger.kube.all("pods", ledger.selector("jobmanager"))
    (name,) = [p["metadata"]["name"] for p in pods if f"@{p['status'].get('podIP')}:" in address]
    return str(name)


def _ha_id(ledger: Ledger, release: int) -> str:
    (found,) = (each for each in ha_ids(ledger) if f"-r{release}-" in each)
    return found


def unseat_leader(ledger: Ledger, release: int, address: str) -> None:
    """Has the JobManager at that address lose its leadership. Its JVM lives on, and wins again."""
    if ledger.setup.ha == "kubernetes":
        name = f"{_ha_id(ledger, release)}-cluster-config-map"
        found = ledger.kube.get("configmaps", name) or {}
        lease = json.loads(found["metadata"]["annotations"][LEASE])
        taken = json.dumps(lease | {"holderIdentity": "another"})
        ledger.kube.kubectl("annotate", "--overwrite", "configmap", name, f"{LEASE}={taken}")
        return
    pattern = f"java .*EntryPoint .*jobmanager.rpc.address={address} "
    jvm = int(subprocess.check_output(["pgrep", "-f", pattern]))
    os.kill(jvm, signal.SIGSTOP)
    time.sleep(SESSION_ENDS_S)
    os.kill(jvm, signal.SIGCONT)


def forget_job(ledger: Ledger, release: int) -> None:
    """Takes the job's graph out of the store, and leaves the election as it is."""
    ha_id = _ha_id(ledger, release)
    if ledger.setup.ha == "kubernetes":
        name = f"{ha_id}-cluster-config-map"
        keys = (ledger.kube.get("configmaps", name) or {})["data"]
        graphs = {key: None for key in keys if key.startswith(("jobGraph-", "executionPlan-"))}
        ledger.kube.kubectl("patch", "configmap", name, "-p", json.dumps({"data": graphs}))
        return
    with zookeeper() as client:
        for folder in ("jobgraphs", "execution-plans"):
            _delete_tree(client, f"/{ledger.stage.name}/{ha_id}/{folder}")
