"""An agent that has brought its fleet to rest.

As in a pod, it calls the JobManagers itself. From outside, it goes through the API server's proxy.
"""

import hashlib
import hmac
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from api_server import lab_token
from harness import lab
from harness.program import environment
from processes import FLINKSYNC
from repository import Repository

WEBHOOK_ADDRESS = "127.0.0.1:8099"
SECRET = b"benchmark"
SETTLE_S = 15


def call_webhook() -> None:
    signature = hmac.new(SECRET, b"{}", hashlib.sha256).hexdigest()
    headers = {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Event": "push"}
    request = urllib.request.Request(f"http://{WEBHOOK_ADDRESS}/", b"{}", headers)
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def as_in_a_pod(scratch: Path) -> list[str]:
    """Words to put before a command, for it to find a service account and no kubeconfig."""
    account = scratch / "run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True, exist_ok=True)
    (account / "token").write_text(lab_token())
    (account / "namespace").write_text("default")
    shutil.copy(lab.folder() / "pki/ca.crt", account)
    return [
        *("env", "--unset=KUBECONFIG", f"HOME={scratch}"),
        f"KUBERNETES_SERVICE_HOST={lab.NODE}",
        f"KUBERNETES_SERVICE_PORT={lab.API_SERVER_PORT}",
        *("unshare", "--mount", "sh", "-c", 'mount --bind "$HOME/run" /var/run && exec "$@"', "sh"),
    ]


def wait_for_lines(log: Path, words: str, count: int) -> None:
    """Until that many lines of the whole log have the words."""
    deadline, seen, line = time.monotonic() + 300 + count, 0, ""
    with log.open() as lines:
        while seen < count:
            line += lines.readline()
            if line.endswith("\n"):
                seen, line = seen + (words in line), ""
            else:
                assert time.monotonic() < deadline, f"only {seen} of {count} lines say {words!r}"
                time.sleep(0.01)


@contextmanager
def agent_process(
    scratch: Path, repository: Repository, outside: bool = False, binary: Path = FLINKSYNC
) -> Iterator[int]:
    """Gives its process id. The agents of one trial share a log."""
    (scratch / "secret").write_bytes(SECRET)
    flags = ["--webhook-listen", WEBHOOK_ADDRESS, "--webhook-secret-file", str(scratch / "secret")]
    prefix = [] if outside else as_in_a_pod(scratch)
    log = scratch / "agent.log"
    with log.open("a") as errors:
        agent = subprocess.Popen(
            [*prefix, binary, "run", "--repo", repository.folder, *flags],
            env=environment({"XDG_CACHE_HOME": str(scratch)}),
            stderr=errors,
        )
    try:
        yield agent.pid
        assert agent.poll() is None, log.read_text()[-2000:]
    finally:
        agent.terminate()
        agent.wait()


@contextmanager
def running_agent(scratch: Path, repository: Repository, outside: bool = False) -> Iterator[int]:
    with agent_process(scratch, repository, outside) as pid:
        wait_for_lines(scratch / "agent.log", ": succeeded\n", repository.size)
        time.sleep(SETTLE_S)
        yield pid
