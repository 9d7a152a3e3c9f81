"""Serves metrics.k8s.io to the real HPA controller; the lab's pods have no cgroups to measure.

Each container reports the CPU use written in the lab folder's `cpu-<namespace>`, or else in its
`cpu`, or else 100m.
"""

import json
import ssl
import subprocess
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlparse

GROUP = "metrics.k8s.io/v1beta1"
DISCOVERY = {
    "apiVersion": "v1",
    "kind": "APIResourceList",
    "groupVersion": GROUP,
    "resources": [
        {"name": "pods", "namespaced": True, "kind": "PodMetrics", "verbs": ["get", "list"]}
    ],
}


def cpu_use(namespace: str) -> str:
    for file in (Path(f"cpu-{namespace}"), Path("cpu")):
        if file.exists():
            return file.read_text().strip()
    return "100m"


def pod_metrics(namespace: str, selector: str) -> dict[str, Any]:
    command = ["kubectl", "get", "pods", "-n", namespace, "-l", selector, "-o", "json"]
    pods = json.loads(subprocess.check_output(command))["items"]
    usage = {"cpu": cpu_use(namespace), "memory": "512Mi"}
    items = [
        {
            "metadata": {"name": pod["metadata"]["name"], "namespace": namespace},
            "timestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "window": "1s",
            "containers": [{"name": c["name"], "usage": usage} for c in pod["spec"]["containers"]],
        }
        for pod in pods
    ]
    return {"apiVersion": GROUP, "kind": "PodMetricsList", "items": items}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlparse(self.path)
        if url.path == f"/apis/{GROUP}":
            self.reply(DISCOVERY)
        elif url.path.endswith("/pods"):
            selector = parse_qs(url.query).get("labelSelector", [""])[0]
            self.reply(pod_metrics(url.path.split("/")[-2], selector))
        else:
            self.send_error(404)

    def reply(self, body: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 4443), Handler)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("pki/api.crt", "pki/api.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
