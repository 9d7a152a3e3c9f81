"""Certificates as an issuer would make them, and a cluster's REST API behind them."""

import base64
import json
import secrets
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import web
from harness.flink import Flink
from harness.kube import Namespace, Object

DAY_S = 24 * 3600
# The commands that write each form of key. cert-manager writes the first two unless told otherwise.
KEYS = {
    "rsa-pkcs1": "genrsa -traditional 2048",
    "ec-sec1": "ecparam -genkey -name prime256v1",
    "rsa-pkcs8": "genpkey -algorithm RSA",
    "ec-pkcs8": "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384",
    "ed25519": "genpkey -algorithm ed25519",
}
ISSUER = """
[ca]
default_ca = issuer
[issuer]
database = index
new_certs_dir = .
rand_serial = yes
default_md = default
policy = any
copy_extensions = copy
[any]
commonName = supplied
"""


def _openssl(folder: Path, words: str, *more: str) -> str:
    command = ["openssl", *words.split(), *more]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def _date(seconds_from_now: float) -> str:
    return time.strftime("%Y%m%d%H%M%SZ", time.gmtime(time.time() + seconds_from_now))


@dataclass(frozen=True)
class Certificate:
    """Its folder holds what a kubernetes.io/tls Secret does: tls.crt, tls.key and ca.crt."""

    folder: Path

    def issue(
        self,
        name: str,
        key: str = "ec-sec1",
        valid: tuple[float, float] = (-3600, 90 * DAY_S),
        is_authority: bool = False,
        usage: str = "serverAuth,clientAuth",
    ) -> "Certificate":
        """`valid` is in seconds from now. The chain holds every authority but the root."""
        new = _request(self.folder.parent, name, key, None if is_authority else usage)
        signer = ("-cert", str(self.folder / "tls.crt"), "-keyfile", str(self.folder / "tls.key"))
        chain = "" if self.text("tls.crt") == self.text("ca.crt") else self.text("tls.crt")
        (new.folder / "tls.crt").write_text(_sign(new, valid, *signer) + chain)
        (new.folder / "ca.crt").write_text(self.text("ca.crt"))
        return new

    def text(self, file: str) -> str:
        return (self.folder / file).read_text()

    def secret(self, name: str, namespace: str) -> Object:
        files = [file for file in ("tls.crt", "tls.key", "ca.crt") if (self.folder / file).exists()]
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "kubernetes.io/tls",
            "metadata": {"name": name, "namespace": namespace},
            "data": {file: base64.b64encode(self.text(file).encode()).decode() for file in files},
        }

    def store_in(self, kube: Namespace, name: str) -> None:
        kube.kubectl("apply", "-f", "-", stdin=json.dumps(self.secret(name, kube.name)))

    def mount_at(self, link: Path) -> list[str]:
        """Swaps all files at once, as the kubelet does. Returns the flags that name them."""
        draft = link.with_suffix(".new")
        draft.symlink_to(self.folder)
        draft.replace(link)
        files = {"ca": "ca.crt", "cert": "tls.crt", "key": "tls.key"}
        return [f"--flink-{kind}-file={link / file}" for kind, file in files.items()]

    def as_pkcs12(self, password: str) -> Path:
        words = "pkcs12 -export -in tls.crt -inkey tls.key -out store.p12 -passout"
        _openssl(self.folder, words, f"pass:{password}")
        return self.folder / "store.p12"

    def context(self, shows_itself: bool = True) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.folder / "ca.crt")
        context.check_hostname = False
        if shows_itself:
            context.load_cert_chain(self.folder / "tls.crt", self.folder / "tls.key")
        return context


def _request(parent: Path, name: str, key: str, usage: str | None) -> Certificate:
    """Without a usage, that of an authority."""
    folder = parent / f"certificate-{secrets.token_hex(4)}"
    folder.mkdir()
    (folder / "tls.key").write_text(_openssl(folder, KEYS[key]))
    extension = f"subjectAltName=DNS:{name} -addext extendedKeyUsage={usage}"
    extension = extension if usage else "basicConstraints=CA:TRUE"
    _openssl(folder, f"req -new -key tls.key -out request -subj /CN={name} -addext {extension}")
    return Certificate(folder)


def _sign(new: Certificate, valid: tuple[float, float], *signer: str) -> str:
    (new.folder / "index").touch()
    (new.folder / "issuer.cnf").write_text(ISSUER)
    dates = f"-startdate {_date(valid[0])} -enddate {_date(valid[1])}"
    return _openssl(
        new.folder, f"ca -batch -notext -config issuer.cnf -in request {dates}", *signer
    )


def authority(parent: Path, name: str) -> Certificate:
    root = _request(parent, name, "ec-sec1", None)
    text = _sign(root, (-365 * DAY_S, 3650 * DAY_S), "-selfsign", "-keyfile", "tls.key")
    for file in ("tls.crt", "ca.crt"):
        (root.folder / file).write_text(text)
    return root


class FlinkOverTls(Flink):
    def __init__(self, namespace: str, name: str, context: ssl.SSLContext) -> None:
        super().__init__(namespace, name)
        self.url = self.url.replace("http:", "https:")
        self.context = context

    def get(self, path: str) -> Any:
        try:
            return self.call("GET", path)
        except OSError:
            return None

    def call(self, method: str, path: str, body: object = None) -> Any:
        return web.request(method, self.url + path, body, tls=self.context)
