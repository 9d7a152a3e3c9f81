"""The objects that the jobs of tests read."""

from typing import Any


def config_map(namespace: str, name: str = "rules", **data: Any) -> dict[str, Any]:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def secret(namespace: str, name: str = "db", **data: Any) -> dict[str, Any]:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def template(*manifests: dict[str, Any]) -> dict[str, Any]:
    header = {"apiVersion": "flinksync.dev/v1", "kind": "FlinkTemplate"}
    return header | {"metadata": {"name": "extras"}, "spec": {}, "manifests": list(manifests)}
