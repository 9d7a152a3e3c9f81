"""A mutating admission webhook for one namespace, as service meshes and policy engines have."""

import base64
import json
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness import lab
from harness.kube import Object, kubectl

# From an object to the operations of a JSON patch.
Mutation = Callable[[Object], list[dict[str, Any]]]


def _handler(mutate: Mutation) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            patch = base64.b64encode(json.dumps(mutate(request["object"])).encode()).decode()
            verdict = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
            body = json.dumps(review | {"response": verdict | {"patch": patch}}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    return Handler


def _configuration(namespace: str, port: int, certificate: Path) -> Object:
    authority = base64.b64encode(certificate.read_bytes()).decode()
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"]}
    webhook = {
        "name": "mutate.lab.invalid",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://{lab.NODE}:{port}/", "caBundle": authority},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [rule | {"operations": ["CREATE", "UPDATE"]}],
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": namespace},
        "webhooks": [webhook],
    }


@contextmanager
def mutating_deployments(namespace: str, scratch: Path, mutate: Mutation) -> Iterator[None]:
    key, certificate = scratch / "webhook.key", scratch / "webhook.crt"
    request = f"req -x509 -newkey ed25519 -nodes -subj /CN=lab -addext subjectAltName=IP:{lab.NODE}"
    command = ["openssl", *request.split(), "-keyout", str(key), "-out", str(certificate)]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer((lab.NODE, 0), _handler(mutate)) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        configuration = _configuration(namespace, server.server_address[1], certificate)
        try:
            kubectl("create", "-f", "-", stdin=json.dumps(configuration))
            yield
        finally:
            kubectl("delete", "mutatingwebhookconfiguration", namespace, check=False)
            server.shutdown()
