"""The program as it was released as 0.1.0, built from Git."""

import fcntl
import os
import subprocess
from pathlib import Path

from harness import lab

COMMIT = "264f1f1"


def binary() -> Path:
    """Optimized as today's is, since the benchmark compares the two. It is built only once."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("LAB_CACHE") or caches / "flinksync-lab", f"release-{COMMIT}")
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "build/flinksync"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            source = subprocess.check_output(["git", "-C", lab.ROOT, "archive", COMMIT])
            subprocess.run(["tar", "-xC", folder], input=source, check=True)
            subprocess.run(["make", "-sj2", "-C", folder], check=True, capture_output=True)
    return program
