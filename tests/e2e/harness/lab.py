"""The lab of tests/lab, as seen by a process inside it."""

import functools
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[3]
SCRIPT = ROOT / "tests/lab/lab"
NODE = "10.200.0.1"
GITEA_PORT = 3000
GITEA = f"http://{NODE}:{GITEA_PORT}"
API_SERVER_PORT = 6443
ZOOKEEPER_PORT = 2181
BUCKET = "s3://lab"


def is_inside() -> bool:
    return "LAB_INSIDE" in os.environ


def folder() -> Path:
    return Path(os.environ["LAB_INSIDE"])


@functools.cache
def obstacle() -> str | None:
    """What keeps the lab from running on this machine, if anything does."""
    if is_inside():
        return None
    check = subprocess.run([SCRIPT, "check"], capture_output=True, text=True)
    return check.stderr.strip() if check.returncode else None


def move_inside(arguments: list[str]) -> NoReturn:
    """Replaces this process by a Python in the lab, which is started for it if it is not up."""
    sys.stdout.flush()
    os.execv(SCRIPT, [str(SCRIPT), "run", sys.executable, *arguments])


@functools.cache
def image(version: str) -> str:
    """Loads that Flink version's image and returns its name. The name with "-b" works too."""
    loading = subprocess.run([SCRIPT, "image", version], capture_output=True, text=True)
    assert loading.returncode == 0, loading.stderr + loading.stdout
    return f"lab.invalid/flink:{version}"


def flink_jar(version: str, into: Path) -> Path:
    """Flink's own jar, out of the image."""
    image(version)
    archive = max((folder().parent / "images").glob(f"{version}-*.tar"), key=os.path.getmtime)
    with (
        tarfile.open(archive) as outer,
        tarfile.open(fileobj=outer.extractfile("layer.tar")) as layer,
    ):
        (member,) = (each for each in layer if "/lib/flink-dist" in each.name)
        member.name = "flink-dist.jar"
        layer.extract(member, into)
    return into / member.name


def jar_url(version: str, file: str = "ledger.jar") -> str:
    """The server has the ledger.jar and zoo.jar of each loaded image, and answers 404 to others."""
    image(version)
    return f"https://{NODE}:8444/{version}/{file}"


def s3_configuration() -> dict[str, str]:
    """The Flink settings that lead to MinIO, which holds BUCKET."""
    return {
        "s3.endpoint": f"http://{NODE}:9000",
        "s3.access-key": "lab-access-key",
        "s3.secret-key": (folder() / "s3-secret-key").read_text().strip(),
    }


def _servers(*words: str) -> None:
    subprocess.run([ROOT / "tests/lab/servers.sh", *words], check=True)


@contextmanager
def stopped(server: str) -> Iterator[None]:
    _servers("stop", server)
    try:
        yield
    finally:
        _servers("start", server)


def api_server_is_ready() -> bool:
    question = ["kubectl", "get", "--raw", "/readyz"]
    return subprocess.run(question, capture_output=True).returncode == 0


def wipe_kubernetes() -> None:
    _servers("wipe")
