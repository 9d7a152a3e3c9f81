"""The barest client of the lab's API server: kept-alive connections, and nothing else."""

import http.client
import json
import ssl
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import yaml

from harness import lab

T = TypeVar("T")
Object = dict[str, Any]

# As many as flinksync has under way at most.
CONCURRENCY = 32


def path_of(manifest: Object) -> str:
    version, metadata = manifest["apiVersion"], manifest["metadata"]
    group = "api/v1" if version == "v1" else f"apis/{version}"
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    return f"/{group}{scope}/{manifest['kind'].lower()}s/{metadata['name']}"


def concurrently(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        list(pool.map(work, items))


def lab_token() -> str:
    config = yaml.safe_load((lab.folder() / "kubeconfig").read_text())
    return str(config["users"][0]["user"]["token"])


class ApiServer:
    def __init__(self) -> None:
        self._authorization = f"Bearer {lab_token()}"
        self._tls = ssl.create_default_context(cafile=lab.folder() / "pki/ca.crt")
        self._threads = threading.local()

    def send(self, method: str, path: str, body: bytes | None = None, kind: str = "json") -> bytes:
        if not hasattr(self._threads, "connection"):
            self._threads.connection = http.client.HTTPSConnection(
                lab.NODE, lab.API_SERVER_PORT, context=self._tls, timeout=120
            )
        headers = {"Authorization": self._authorization, "Content-Type": f"application/{kind}"}
        self._threads.connection.request(method, path, body, headers)
        response = self._threads.connection.getresponse()
        reply: bytes = response.read()
        assert response.status < 300, f"{method} {path}: {reply!r}"
        return reply

    def get(self, path: str) -> Object:
        return dict(json.loads(self.send("GET", path)))

    def apply_text(self, path: str, body: bytes) -> None:
        """With the options that flinksync uses, which are the cheapest for the server."""
        query = "fieldManager=bench&fieldValidation=Ignore"
        self.send("PATCH", f"{path}?{query}", body, "apply-patch+yaml")

    def apply(self, manifest: Object) -> None:
        self.apply_text(path_of(manifest), json.dumps(manifest).encode())

    def patch(self, path: str, patch: Object) -> None:
        self.send("PATCH", path, json.dumps(patch).encode(), "merge-patch+json")

    def create_namespaces(self, names: list[str]) -> None:
        for name in names:
            self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
