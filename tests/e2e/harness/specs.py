"""Spec files in a folder, and what the offline commands make of them."""

import copy
from pathlib import Path
from typing import Any

import yaml

from harness.kube import Object
from harness.program import flinksync

BASE: Object = {
    "image": "registry.example.com/orders:1",
    "flinkVersion": "2.1",
    "storage": "s3://bucket/flink",
    "job": {"jarURI": "local:///opt/flink/usrlib/orders.jar", "entryClass": "Orders"},
}


def merged(lower: Object, upper: Object) -> Object:
    """None removes a key."""
    result = copy.deepcopy(lower)
    for key, value in upper.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def document(kind: str, spec: Object, name: str = "orders", **more: Any) -> Object:
    is_operators = kind in ("FlinkDeployment", "FlinkSessionJob")
    group = "flink.apache.org/v1beta1" if is_operators else "flinksync.dev/v1"
    return {"apiVersion": group, "kind": kind, "metadata": {"name": name}, "spec": spec} | more


def cluster(**changes: Any) -> Object:
    return document("FlinkCluster", merged(BASE, changes))


def deployment(**changes: Any) -> Object:
    return document("FlinkDeployment", merged(BASE, {"storage": None} | changes))


def pod_template(main: Object | None = None, *sidecars: Object, **pod: Any) -> Object:
    containers = [{"name": "flink-main-container"} | (main or {}), *sidecars]
    return {"spec": {"containers": containers} | pod}


class Rendered:
    """The objects of one cluster."""

    def __init__(self, items: list[Object]) -> None:
        self.items = items

    def all(self, kind: str) -> list[Object]:
        return [item for item in self.items if item["kind"] == kind]

    def one(self, kind: str, suffix: str = "") -> Object:
        (found,) = [item for item in self.all(kind) if item["metadata"]["name"].endswith(suffix)]
        return found

    def pod(self, component: str) -> Object:
        return dict(self.one("Deployment", component)["spec"]["template"]["spec"])

    def main(self, component: str) -> Object:
        return dict(self.pod(component)["containers"][0])

    def replicas(self) -> int:
        return int(self.one("Deployment", "taskmanager")["spec"]["replicas"])

    def files(self) -> dict[str, str]:
        return dict(self.one("ConfigMap", "-config")["data"])

    def config(self) -> dict[str, str]:
        files = self.files()
        if "config.yaml" in files:
            return dict(yaml.safe_load(files["config.yaml"]))
        pairs = (line.split(": ", 1) for line in files["flink-conf.yaml"].splitlines())
        return {pair[0]: pair[1] for pair in pairs}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, files: dict[str, Object | str | bytes]) -> "Folder":
        for name, content in files.items():
            text = (
                yaml.safe_dump(content, sort_keys=False) if isinstance(content, dict) else content
            )
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return self

    def validate(self, *words: str) -> Object:
        result = flinksync("validate", "-ojson", *(words or ["."]), status=None, cwd=self.path)
        report = dict(result.json())
        assert result.status == (0 if report["valid"] else 1)
        return report

    def messages(self, severity: str, *words: str) -> list[str]:
        found = self.validate(*words)["diagnostics"]
        return [each["message"] for each in found if each["severity"] == severity]

    def render(self, *words: str) -> Rendered:
        result = flinksync("render", "-ojson", *(words or ["."]), cwd=self.path)
        return Rendered(result.json()["items"])

    def render_one(self, spec: Object) -> Rendered:
        return self.write({"orders.yaml": spec}).render()
