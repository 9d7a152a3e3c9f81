"""One namespace of the lab's Kubernetes."""

import json
import ssl
import subprocess
from dataclasses import dataclass
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

import yaml

from harness import lab, web
from harness.program import flinksync

Object = dict[str, Any]

# Reads go straight to the API server, since polling with kubectl would eat a core.
GROUPS = {
    "configmaps": "api/v1",
    "events": "api/v1",
    "pods": "api/v1",
    "secrets": "api/v1",
    "serviceaccounts": "api/v1",
    "services": "api/v1",
    "controllerrevisions": "apis/apps/v1",
    "deployments": "apis/apps/v1",
    "flinkclusters": "apis/flinksync.dev/v1",
    "flinkdeployments": "apis/flink.apache.org/v1beta1",
    "flinksessionjobs": "apis/flink.apache.org/v1beta1",
    "horizontalpodautoscalers": "apis/autoscaling/v2",
    "ingresses": "apis/networking.k8s.io/v1",
    "leases": "apis/coordination.k8s.io/v1",
}


def kubectl(*arguments: str, stdin: str = "", check: bool = True) -> str:
    done = subprocess.run(["kubectl", *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0 or not check, f"kubectl {arguments}: {done.stderr}"
    return done.stdout


def install_crd() -> None:
    kubectl("apply", "--server-side", "-f", "-", stdin=flinksync("install", "--crd-only").stdout)
    kubectl("wait", "--for=condition=Established", "crd/flinkclusters.flinksync.dev")


class Namespace:
    def __init__(self, name: str) -> None:
        self.name = name
        config = yaml.safe_load((lab.folder() / "kubeconfig").read_text())
        self._server = config["clusters"][0]["cluster"]["server"]
        self._authorization = f"Bearer {config['users'][0]['user']['token']}"
        self._tls = ssl.create_default_context(cafile=lab.folder() / "pki/ca.crt")
        kubectl("create", "namespace", name)

    def kubectl(self, *arguments: str, stdin: str = "", check: bool = True) -> str:
        return kubectl("-n", self.name, *arguments, stdin=stdin, check=check)

    def get(self, resource: str, name: str) -> Object | None:
        return self.call("GET", resource, f"/{name}")

    def all(self, resource: str, selector: str = "") -> list[Object]:
        listing = self.call("GET", resource, f"?labelSelector={quote(selector)}")
        return list(listing["items"]) if listing else []

    def names(self, resource: str, selector: str = "") -> list[str]:
        return [item["metadata"]["name"] for item in self.all(resource, selector)]

    def delete(self) -> None:
        """Returns while the pods are still ending."""
        self.kubectl("delete", "deployments,pods", "--all", "--wait=false")
        kubectl("delete", "namespace", self.name, "--wait=false")

    def call(self, method: str, resource: str, rest: str, body: object = None) -> Object | None:
        """None if there is no such object."""
        url = f"{self._server}/{GROUPS[resource]}/namespaces/{self.name}/{resource}{rest}"
        try:
            return dict(web.request(method, url, body, self._authorization, self._tls))
        except HTTPError as error:
            if error.code == 404:
                return None
            raise


@dataclass(frozen=True)
class Write:
    verb: str
    resource: str
    name: str


class WriteLog:
    """flinksync's writes to one namespace from now on, as the API server's audit log has them."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._file = lab.folder() / "logs/writes.log"
        self._offset = self._file.stat().st_size

    def take(self) -> list[Write]:
        """Those since the last call. Renewals of a Lease do not count."""
        with self._file.open("rb") as log:
            log.seek(self._offset)
            text = log.read()
        # The last line may be half written, as may the first have been when we began.
        whole = text[: text.rfind(b"\n") + 1]
        self._offset += len(whole)
        lines = [line for line in whole.splitlines() if line.startswith(b'{"kind":"Event"')]
        events = [json.loads(line) for line in lines if b'"userAgent":"flinksync' in line]
        return [
            Write(event["verb"], target["resource"], target.get("name", ""))
            for event in events
            if (target := event["objectRef"]).get("namespace") == self._namespace
            and target["resource"] != "leases"
        ]
