"""A stand-in for the Apache Flink Kubernetes operator, which cannot run in the lab.

It serves the FlinkDeployments and FlinkSessionJobs of one namespace on real Flink, and shares
nothing with flinksync. It has no rollback, health check, ZooKeeper, snapshot objects or webhook.
"""

import functools
import json
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from harness.kube import Namespace, Object, kubectl
from harness.operator_cluster import NATIVE
from harness.operator_reconciler import Reconciler
from harness.operator_status import Edition, Resource
from harness.waiting import wait_for

GROUP = "flink.apache.org"
KINDS = ("FlinkDeployment", "FlinkSessionJob")
LOOK_S = 0.2
# An object whose spec has not changed is looked at this often. The operator takes 15 to 60 s.
REVISIT_S = 2.0


@functools.cache
def install_operators_crds() -> None:
    """They stay, since other runs may share the lab."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1beta1", "served": True, "storage": True}
    version |= {"schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}}}
    for kind in KINDS:
        names = {"kind": kind, "plural": f"{kind.lower()}s"}
        name = f"{names['plural']}.{GROUP}"
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": name},
            "spec": {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]},
        }
        flags = ("--server-side", "--force-conflicts")
        kubectl("apply", *flags, "-f", "-", stdin=json.dumps(definition))
        kubectl("wait", "--for=condition=Established", f"crd/{name}")


def chart_objects() -> Object:
    """The account that the operator's chart makes for the jobs."""
    rbac = "rbac.authorization.k8s.io"
    named = {"apiVersion": f"{rbac}/v1", "metadata": {"name": "flink"}}
    rules = [
        {"apiGroups": [""], "resources": ["pods", "configmaps"], "verbs": ["*"]},
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["*"]},
    ]
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "flink"},
        "subjects": [{"kind": "ServiceAccount", "name": "flink"}],
    }
    items = [
        named | {"apiVersion": "v1", "kind": "ServiceAccount"},
        named | {"kind": "Role", "rules": rules},
        named | {"kind": "RoleBinding"} | binding,
    ]
    return {"apiVersion": "v1", "kind": "List", "items": items}


class Operator:
    """Runs from `start()` to `stop()`. `deeds` lists, by an object's name, what it has done."""

    def __init__(self, kube: Namespace) -> None:
        self.kube = kube
        self.edition = Edition()
        self.deeds: dict[str, list[str]] = defaultdict(list)
        self.troubles: list[str] = []
        self._passes: dict[str, threading.Thread] = {}
        self._last_pass: dict[str, tuple[int, float]] = {}
        self._turn = threading.Lock()
        self._ending = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        install_operators_crds()

    def start(self) -> None:
        self.kube.kubectl("create", "-f", "-", stdin=json.dumps(chart_objects()))
        self._watcher.start()

    def stop(self) -> None:
        """Lets go of its objects too, or their namespace would never end."""
        self._ending.set()
        if self._watcher.is_alive():
            self._watcher.join()
        for found in self._objects():
            Resource(self.kube, found, self.edition).set_finalizer(present=False)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """As an operator that is down, or has a long queue."""
        with self._turn:
            passes = self._passes.values()
            wait_for("the operator to rest", lambda: not any(p.is_alive() for p in passes))
            yield

    def autoscale(self, name: str, sizes: dict[str, int]) -> None:
        """Decides on a parallelism for each vertex id, which never shows in the object's spec."""
        labels = {"app": name, "type": NATIVE, "component": "autoscaler"}
        overrides = ",".join(f"{vertex}:{count}" for vertex, count in sizes.items())
        stored = {
            "metadata": {"name": f"autoscaler-{name}", "labels": labels},
            "data": {"parallelismOverrides": overrides},
        }
        self.kube.call("POST", "configmaps", "", stored)

    def _objects(self) -> list[Object]:
        return [found for kind in KINDS for found in self.kube.all(f"{kind.lower()}s")]

    def _watch(self) -> None:
        while not self._ending.wait(LOOK_S):
            with self._turn, self._noting_trouble():
                idle = {uid for uid, each in self._passes.items() if not each.is_alive()}
                for found in self._objects():
                    uid = found["metadata"]["uid"]
                    # What was read during a pass may be older than what that pass wrote.
                    if uid in idle or uid not in self._passes:
                        self._begin_pass_if_due(uid, found)

    def _begin_pass_if_due(self, uid: str, found: Object) -> None:
        generation, when = self._last_pass.get(uid, (0, 0.0))
        if generation != found["metadata"]["generation"] or time.monotonic() > when + REVISIT_S:
            self._last_pass[uid] = (found["metadata"]["generation"], time.monotonic())
            self._passes[uid] = threading.Thread(target=self._pass, args=(found,), daemon=True)
            self._passes[uid].start()

    def _pass(self, found: Object) -> None:
        with self._noting_trouble():
            resource = Resource(self.kube, found, self.edition)
            Reconciler(resource, self.deeds[resource.name]).run()

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.troubles.append(traceback.format_exc())
