"""The agent's web site, as a script or Prometheus sees it."""

import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.request
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any

import pytest

from harness.program import Agent
from harness.waiting import wait_for


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    text: str


class Site:
    def __init__(self, address: str) -> None:
        self.address = address
        self.url = f"http://{address}/"

    def get(self, path: str, method: str = "GET", **headers: str) -> Reply:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        request = urllib.request.Request(self.url + path, headers=headers, method=method)
        try:
            reply = opener.open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return Reply(reply.status, reply.headers, reply.read().decode())

    def json(self, path: str) -> Any:
        reply = self.get(path)
        assert reply.status == 200, reply.text
        return json.loads(reply.text)

    def metric(self, metric: str, **labels: str) -> float | None:
        """The one sample that has these labels, or None."""
        samples = re.findall(rf"^{metric}{{(.*)}} (\S+)$", self.get("metrics").text, re.MULTILINE)
        wanted = {f'{name}="{value}"' for name, value in labels.items()}
        values = [float(value) for has, value in samples if wanted <= set(has.split(","))]
        assert len(values) <= 1, samples
        return values[0] if values else None


def site_of(agent: Agent) -> Site:
    """Where the running agent says that it listens."""

    def addresses() -> list[str]:
        agent.check()
        this_life = agent.log().rpartition("---- SIGKILL ----")[2]
        return re.findall(r"the status page is at http://(\S+?)/", this_life)

    return Site(wait_for("the agent to listen", addresses)[-1])


def promtool(*arguments: str | Path, feed: str = "") -> None:
    """Fails unless promtool is content."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "flinksync-lab"
    folder = Path(os.environ.get("LAB_CACHE") or cache) / "promtool/usr/bin"
    program = shutil.which("promtool") or shutil.which("promtool", path=folder)
    if not program:
        pytest.skip("promtool is missing; `make deps` installs it")
    done = subprocess.run([str(program), *arguments], input=feed, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
