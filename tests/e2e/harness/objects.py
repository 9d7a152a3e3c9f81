"""Objects that stand beside a spec, and an agent with only the rights that `install` prints."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from harness import lab
from harness.kube import Object, kubectl
from harness.program import flinksync
from harness.stage import Stage

RBAC = "rbac.authorization.k8s.io"
OWNER = "flinksync.dev/owner"


def document(kind: str, name: str, namespace: str | None, **fields: Any) -> Object:
    version = f"{RBAC}/v1" if "Role" in kind else "v1"
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    metadata |= fields.pop("metadata", {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata} | fields


def role(name: str, namespace: str, resource: str = "configmaps") -> Object:
    verbs = ["get", "list", "watch", "create", "update", "patch", "delete"]
    rules = [{"apiGroups": [""], "resources": [resource], "verbs": verbs}]
    return document("Role", name, namespace, rules=rules)


def binding(name: str, namespace: str, account: str, kind: str = "Role") -> Object:
    """Binds the role of the same name."""
    return document(
        "RoleBinding",
        name,
        namespace,
        roleRef={"apiGroup": RBAC, "kind": kind, "name": name},
        subjects=[{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
    )


def claim(name: str, namespace: str) -> Object:
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    return document("PersistentVolumeClaim", name, namespace, spec=spec)


def service(name: str, namespace: str, port: int = 9249) -> Object:
    return document("Service", name, namespace, spec={"ports": [{"name": "a", "port": port}]})


def defaults(objects: object) -> Object:
    return {"apiVersion": "flinksync.dev/v1", "kind": "FlinkDefaults", "objects": objects}


def volumes(**sources: Any) -> Object:
    """A pod template with a volume for each source, such as configMap={"name": "rules"}."""
    return {"spec": {"volumes": [{"name": key.lower(), key: sources[key]} for key in sources]}}


def stream(*documents: Object) -> str:
    return str(yaml.safe_dump_all(documents, sort_keys=False))


def live(wanted: Object) -> Object | None:
    text = kubectl("get", "-f", "-", "--ignore-not-found", "-ojson", stdin=json.dumps(wanted))
    return dict(json.loads(text)["items"][0]) if text else None


def apply_by_hand(*documents: Object) -> None:
    kubectl("apply", "-f", "-", stdin=stream(*documents))


@contextmanager
def installed_rights(stage: Stage, *flags: str, without: str = "") -> Iterator[list[str]]:
    """Gives the flags with which the agent acts as the account that `install FLAGS` makes."""
    source = ("--repo", stage.repo.url, "--name", stage.name, "--image", "unused")
    printed = flinksync("install", *source, "-n", stage.name, *flags).stdout
    rights = [d for d in yaml.safe_load_all(printed) if "Role" in d["kind"]]
    for each in (each for each in rights if "rules" in each):
        each["rules"] = [rule for rule in each["rules"] if without not in rule["resources"]]
        # A pod reaches Flink directly, and this agent runs outside.
        each["rules"] += [{"apiGroups": [""], "resources": ["pods/proxy"], "verbs": ["*"]}]
    apply_by_hand(*rights)
    config = yaml.safe_load((lab.folder() / "kubeconfig").read_text())
    config["users"][0]["user"]["as"] = f"system:serviceaccount:{stage.name}:flinksync-{stage.name}"
    file = stage.scratch / "installed-kubeconfig"
    file.write_text(yaml.safe_dump(config))
    try:
        yield ["--kubeconfig", str(file)]
    finally:
        kubectl("delete", "-f", "-", "--ignore-not-found", stdin=stream(*rights))
