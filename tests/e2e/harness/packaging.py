"""The forms in which flinksync is shipped: the Debian package, and the agent's image."""

import functools
import hashlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness.lab import ROOT
from harness.program import BINARY


def run(*words: str | Path, **options: Any) -> str:
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{words} exited with {done.returncode}:\n{done.stderr}"
    return str(done.stdout)


def make(*arguments: str, folder: Path = ROOT) -> str:
    # A make that runs the tests would hand down its own flags.
    variables = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return run("make", f"-j{os.cpu_count()}", "-C", folder, *arguments, env=variables)


def unpacked_package(scratch: Path) -> Path:
    """Builds the Debian package, and gives the folder that it was unpacked into."""
    built = re.search(r"'(build/\S+\.deb)'", make("deb"))
    assert built, "make deb named no package"
    run("dpkg-deb", "--raw-extract", ROOT / built[1], scratch / "package")
    return scratch / "package"


def _dockerfile_says(instruction: str) -> str:
    (argument,) = re.findall(rf"^{instruction} (.*)$", (ROOT / "Dockerfile").read_text(), re.M)
    return str(argument)


@functools.cache
def agent_image() -> str:
    """Loads what the Dockerfile's last stage makes into the lab, and gives its name.

    Its program is the one under test, so that the sanitizers also watch the pod.
    """
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run(ROOT / "agent/packaging/rootfs.sh", BINARY, work / "root")
        run("tar", "--mtime=@0", "--sort=name", "-C", "root", "-cf", "layer.tar", ".", cwd=work)
        digest = hashlib.sha256((work / "layer.tar").read_bytes()).hexdigest()
        name = f"lab.invalid/flinksync:{digest[:12]}"
        config = {
            "architecture": run("dpkg", "--print-architecture").strip(),
            "os": "linux",
            "config": {
                "User": _dockerfile_says("USER"),
                "Entrypoint": json.loads(_dockerfile_says("ENTRYPOINT")),
            },
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
        }
        manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
        (work / "config.json").write_text(json.dumps(config))
        (work / "manifest.json").write_text(json.dumps(manifest))
        run("tar", "-cf", "image.tar", "manifest.json", "config.json", "layer.tar", cwd=work)
        run("ctr", "-n", "k8s.io", "images", "import", work / "image.tar")
    return name
