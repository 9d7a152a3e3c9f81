"""A local repository, and what `plan` says of its work tree."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from harness.program import Result, flinksync
from harness.specs import Folder


class WorkTree:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.git("init", "--initial-branch=main")

    def git(self, *arguments: str) -> str:
        who = ["-c", "user.name=test", "-c", "user.email=test@test.invalid"]
        variables = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", *who, *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=variables, text=True).strip()

    def write(self, **documents: Any) -> None:
        """Each goes to prod/NAME.yaml; None deletes the file."""
        (self.folder / "prod").mkdir(exist_ok=True)
        for name, document in documents.items():
            file = self.folder / "prod" / f"{name}.yaml"
            if document is None:
                file.unlink()
            else:
                file.write_text(document if isinstance(document, str) else yaml.dump(document))

    def put(self, files: Mapping[str, Any]) -> "WorkTree":
        """By their paths. None deletes a file, and a `Path` makes a link that says it."""
        for name, content in files.items():
            file = self.folder / name
            file.unlink(missing_ok=True)
            if isinstance(content, Path):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.symlink_to(content)
            elif content is not None:
                Folder(self.folder).write({name: content})
        return self

    def commit(self, **documents: Any) -> None:
        self.write(**documents)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change the specs")

    def plan(self, *flags: str, status: int = 0) -> Result:
        return flinksync("plan", "--base", "HEAD", *flags, cwd=self.folder, status=status)

    def clusters(self, *flags: str, status: int = 0) -> dict[str, Any]:
        listed = self.plan("-o", "json", *flags, status=status).json()["clusters"]
        return {entry["name"]: entry for entry in listed}

    def markdown(self, *flags: str, status: int = 0) -> str:
        return self.plan("-o", "markdown", *flags, status=status).stdout
