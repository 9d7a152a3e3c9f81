"""A cluster's REST API, through its Service <name>-rest: Flink's own word on what runs."""

from typing import Any

from harness import web


class Flink:
    def __init__(self, namespace: str, name: str) -> None:
        self.url = f"http://{name}-rest.{namespace}.svc.cluster.local:8081"

    def get(self, path: str) -> Any:
        """None while Flink gives no good answer."""
        try:
            return web.request("GET", self.url + path)
        except OSError:
            return None

    def call(self, method: str, path: str, body: object = None) -> Any:
        return web.request(method, self.url + path, body)

    def job(self) -> dict[str, Any]:
        """The overview of the only job; empty if there is none, or no answer."""
        jobs = (self.get("/jobs/overview") or {}).get("jobs", [])
        assert len(jobs) <= 1, f"more than one job: {jobs}"
        return dict(jobs[0]) if jobs else {}

    def job_id(self) -> str | None:
        return self.job().get("jid")

    def state(self) -> str | None:
        return self.job().get("state")

    def of_job(self, path: str = "") -> dict[str, Any]:
        job_id = self.job_id()
        return dict((job_id and self.get(f"/jobs/{job_id}{path}")) or {})

    def parallelism(self) -> int:
        """That of the widest vertex; 0 if no job is known."""
        return max((int(vertex["parallelism"]) for vertex in self.vertices()), default=0)

    def vertices(self) -> list[dict[str, Any]]:
        """Each has a "parallelism", a "status", and a "name" that lists its chained operators."""
        return list(self.of_job().get("vertices", []))

    def latest(self, kind: str) -> dict[str, Any]:
        """The latest checkpoint that was "completed", "restored" or a "savepoint"; or empty."""
        return dict(self.of_job("/checkpoints").get("latest", {}).get(kind) or {})

    def task_managers(self) -> int:
        return int((self.get("/overview") or {}).get("taskmanagers", 0))
