"""Ledger jobs on a session cluster, each driven and audited like a cluster of its own."""

import subprocess
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness import lab
from harness.flink import Flink
from harness.kube import Object
from harness.ledger import Ledger, Setup
from harness.session import Session
from harness.stage import Stage


def ledger_jar(version: str) -> Path:
    lab.image(version)
    return lab.folder() / "www" / version / "ledger.jar"


def put_in_bucket(file: Path, folder: str) -> str:
    """Returns its address for Flink."""
    s3 = lab.s3_configuration()
    place = f"{lab.BUCKET}/{folder}/{file.name}"
    curl = ["curl", "-sSf", "--aws-sigv4", "aws:amz:us-east-1:s3", "--upload-file", str(file)]
    curl += ["--user", f"{s3['s3.access-key']}:{s3['s3.secret-key']}"]
    curl += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    subprocess.run([*curl, place.replace("s3:/", s3["s3.endpoint"])], check=True)
    return place


class Host(Session):
    """A session cluster that is pushed together with its `jobs`."""

    def __init__(self, stage: Stage, setup: Setup | None = None, name: str = "shared") -> None:
        super().__init__(stage, setup, name)
        self.jobs: list[SessionJob] = []

    def push(self, message: str = "Change the session") -> str:
        files: dict[str, object] = {self.file: self.document()}
        for job in self.jobs:
            files |= job.files()
        return self.stage.repo.push(files, message)

    def start(self) -> None:
        commit = self.push("Add the session")
        self.stage.agent.start("--namespaces", self.kube.name)
        for member in (self, *self.jobs):
            member.expect_green(commit)

    def running_ids(self) -> set[str]:
        """By Flink's word."""
        listed = self.flink.call("GET", "/jobs/overview")["jobs"]
        ended = {"FINISHED", "CANCELED", "FAILED"}
        return {job["jid"] for job in listed if job["state"] not in ended}

    def expect_only_its_jobs(self, *others: str) -> None:
        assert self.running_ids() == {*others, *(job.flink.job_id() for job in self.jobs)}


class SharedFlink(Flink):
    """Speaks of the one job that a record names."""

    def __init__(self, owner: "SessionJob") -> None:
        super().__init__(owner.kube.name, owner.host.name)
        self.owner = owner

    def job(self) -> dict[str, Any]:
        job_id = self.owner.record().get("current", {}).get("jobId")
        jobs = (self.get("/jobs/overview") or {}).get("jobs", [])
        return next((dict(job) for job in jobs if job["jid"] == job_id), {})


class SessionJob(Ledger):
    def __init__(self, host: Host, name: str) -> None:
        self.host = host
        super().__init__(host.stage, host.setup, name)
        self.flink = SharedFlink(self)
        host.jobs.append(self)

    def first_spec(self) -> dict[str, Any]:
        return {"cluster": self.host.name, "job": super().first_spec()["job"]}

    def document(self) -> Object:
        return super().document() | {"kind": "FlinkJob"}

    def files(self) -> dict[str, object]:
        return {self.file: self.document()}

    def push(self, message: str = "Change the job") -> str:
        return self.stage.repo.push(self.files(), message)

    def release(self) -> int:
        """Waits until no submitter is left."""
        self.stage.wait_for("the submitter to go", lambda: not self.releases())
        return int(self.record()["current"]["number"])

    def run(self) -> tuple[str | None, int]:
        """Changes when the job is replaced, and when any of its tasks restarts."""
        job = self.flink.job()
        return job["jid"], job["last-modification"]

    def longest_pause_s(self, since_ms: float) -> float:
        times = sorted(record.millis for record in self.records())
        return max(after - before for before, after in pairwise(times) if after > since_ms) / 1000
