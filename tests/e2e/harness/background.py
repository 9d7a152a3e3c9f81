"""A flinksync command that runs while the test does something else."""

import secrets
import subprocess
from pathlib import Path

from harness.program import BINARY, SANITIZER_REPORT, environment
from harness.waiting import TIMEOUT_S


class Background:
    """As a context, it kills the command at the end, as a closed laptop would."""

    def __init__(self, arguments: list[str], folder: Path) -> None:
        self._file = folder / f"command-{secrets.token_hex(4)}.log"
        with self._file.open("wb") as log:
            self._process = subprocess.Popen(
                [BINARY, *arguments],
                env=environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __enter__(self) -> "Background":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        print(self.output())
        assert not SANITIZER_REPORT.search(self.output())

    def output(self) -> str:
        return self._file.read_text(errors="replace")

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def expect_exit(self, status: int) -> str:
        """Waits for the end, and returns all that it printed."""
        assert self._process.wait(TIMEOUT_S) == status, self.output()
        return self.output()
