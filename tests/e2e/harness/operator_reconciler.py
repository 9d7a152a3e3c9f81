"""What the Apache operator does with one of its objects, in one pass."""

import json
import os
import secrets
import ssl
import time
import urllib.request
from typing import Any

from harness import lab
from harness.kube import Object
from harness.operator_cluster import (
    OVERRIDES,
    Cluster,
    Configuration,
    configuration_of,
    has_ha,
    overrides_in,
)
from harness.operator_status import ENDED, PLACEHOLDER, Resource
from harness.waiting import wait_for

OWN = "kubernetes.operator."
SAVEPOINT_FOLDER = ("execution.checkpointing.savepoint-dir", "state.savepoints.dir")
CHECKPOINT_FOLDER = ("execution.checkpointing.dir", "state.checkpoints.dir")
# A change of these alone restarts nothing, and does not even reach `lastReconciledSpec`.
IDLE_KEYS = (OWN, "job.autoscaler.", "parallelism.default")
IDLE_FIELDS = ("upgradeMode", "initialSavepointPath", "allowNonRestoredState")


class Failure(Exception):
    """Goes into the status as a kind and a message. The next pass tries again."""


def first_of(configuration: Configuration, keys: tuple[str, ...]) -> str | None:
    return next((configuration[key] for key in keys if key in configuration), None)


def essence(spec: Object, *also_idle: str) -> Object:
    keys = configuration_of(spec).items()
    return spec | {
        "flinkConfiguration": {k: v for k, v in keys if not k.startswith(IDLE_KEYS + also_idle)},
        "job": {k: v for k, v in (spec["job"] or {}).items() if k not in IDLE_FIELDS},
    }


class Reconciler:
    """`deeds` gains a word for each thing that is done to a job or a cluster."""

    def __init__(self, resource: Resource, deeds: list[str]) -> None:
        self.it = resource
        self.kube = resource.kube
        self.deeds = deeds
        self.host = resource
        if resource.is_session_job:
            found = self.kube.get("flinkdeployments", resource.spec["deploymentName"])
            self.host = Resource(self.kube, found, resource.edition) if found else resource

    def run(self) -> None:
        it = self.it
        try:
            if "deletionTimestamp" in it.object["metadata"]:
                it.save()
                it.set_finalizer(present=not self._clean_up())
                return
            it.set_finalizer(present=True)
            if self._lacks_its_session():
                return
            self._observe()
            self._validate()
            self._reconcile()
        except Failure as failure:
            it.note_error(*failure.args)
        it.save()

    @property
    def cluster(self) -> Cluster:
        """As it was last deployed."""
        return Cluster(self.kube, self.host.object, self.host.last_spec() or self.host.spec)

    def _lacks_its_session(self) -> bool:
        ready = self.host.status.get("jobManagerDeploymentStatus") == "READY"
        return self.it.is_session_job and not ready

    def _settings(self) -> Configuration:
        """The newest spec's: the operator's own keys and the savepoint folder count at once."""
        inherited = self.cluster.configuration if self.it.is_session_job else {}
        return inherited | configuration_of(self.it.spec)

    def _is_on(self, key: str, *, default: bool = False) -> bool:
        return self._settings().get(OWN + key, str(default)).lower() == "true"

    # ---- Looking ----

    def _observe(self) -> None:
        it = self.it
        if not it.is_session_job and it.has_ended():
            self.cluster.release_task_managers()
        if not it.last_spec() or it.is_suspended():
            return
        overview = self.cluster.flink.get("/jobs/overview")
        if not it.is_session_job:
            exists = self.kube.get("deployments", it.name)
            state = "READY" if overview else "DEPLOYING" if exists else "MISSING"
            it.status["jobManagerDeploymentStatus"] = state
            if overview and not it.spec["job"]:
                it.note_stable()
        if it.spec["job"]:
            jobs = (overview or {}).get("jobs", [])
            self._observe_job(next((j for j in jobs if j["jid"] == it.job.get("jobId")), None))

    def _observe_job(self, job: Object | None) -> None:
        it = self.it
        if not job:
            if not it.has_ended():
                it.note_job_state("RECONCILING")
            return
        it.job |= {"jobName": job["name"], "startTime": str(job["start-time"])}
        it.note_job_state(job["state"])
        if job["state"] == "RUNNING":
            it.note_stable()
            it.status.pop("error", None)
        if job["state"] in ENDED:
            self._note_last_snapshot()
        if job["state"] == "CANCELED" and not it.edition.is_old:
            it.note_spec(it.last_spec(), state="suspended")

    def _note_last_snapshot(self) -> None:
        report = self.cluster.flink.get(f"/jobs/{self.it.job['jobId']}/checkpoints") or {}
        latest = (report.get("latest") or {}).values()
        if taken := [each for each in latest if each and each.get("external_path")]:
            newest = max(taken, key=lambda each: int(each["id"]))
            self.it.note_savepoint(newest["external_path"], "UNKNOWN")

    def _validate(self) -> None:
        mode = (self.it.spec["job"] or {}).get("upgradeMode", "stateless")
        needed: dict[str, list[tuple[str, ...]]] = {
            "stateless": [],
            "last-state": [CHECKPOINT_FOLDER],
        }
        for keys in needed.get(mode, [CHECKPOINT_FOLDER, SAVEPOINT_FOLDER]):
            if not first_of(self._settings(), keys):
                raise Failure("Validation", f"upgradeMode {mode} needs {keys[1]}")

    # ---- Deciding ----

    def _reconcile(self) -> None:
        it, last = self.it, self.it.last_spec()
        job = it.spec["job"]
        self._lay_over_the_autoscalers_sizes()
        if not last:
            if not job or job["state"] == "running":
                self._start_afresh()
        elif essence(last) == essence(it.spec) and it.reconciliation["state"] != "UPGRADING":
            it.note_spec(last)
            self._replace_a_lost_job_manager()
        elif not job:
            self._delete_cluster(with_ha_data=False)
            self._start_afresh()
        elif self._can_rescale_in_place(last):
            self._rescale()
        elif not it.is_suspended():
            self._suspend()
        elif job["state"] == "running":
            stateless = job["upgradeMode"] == "stateless"
            self._start("stateless" if stateless else last["job"]["upgradeMode"])

    def _lay_over_the_autoscalers_sizes(self) -> None:
        spec = self.it.spec
        if self._settings().get("job.autoscaler.enabled") == "true":
            stored = self.kube.get("configmaps", f"autoscaler-{self.it.name}")
            if stored:
                sizes = {OVERRIDES: stored["data"]["parallelismOverrides"]}
                spec["flinkConfiguration"] = spec["flinkConfiguration"] | sizes

    def _can_rescale_in_place(self, last: Object) -> bool:
        return (
            self.cluster.native
            and self._settings().get("jobmanager.scheduler", "").lower() == "adaptive"
            and self.it.job.get("state") == "RUNNING"
            and essence(last, OVERRIDES) == essence(self.it.spec, OVERRIDES)
        )

    def _way_to_stop(self) -> str | None:
        """None while there is no way."""
        it = self.it
        mode = str(it.spec["job"]["upgradeMode"])
        running = it.job.get("state") == "RUNNING"
        if it.has_ended():
            return "none"
        if mode == "stateless" or (mode == "savepoint" and running):
            return mode
        falls_back = self._is_on("job.upgrade.last-state-fallback.enabled", default=True)
        if mode == "savepoint" and not falls_back:
            return None
        if not it.is_session_job and self.cluster.ha_data():
            return "last-state"
        return None if it.edition.is_old or it.job.get("state") == "RECONCILING" else "cancel"

    # ---- Acting ----

    def _suspend(self) -> None:
        it = self.it
        way = self._way_to_stop()
        if not way:
            return
        self._stop(way)
        # A job that was cancelled, or had ended, counts as stopped with a savepoint.
        asked = it.spec["job"]["upgradeMode"]
        mode = "stateless" if asked == "stateless" else way if way == "last-state" else "savepoint"
        goes_on = it.spec["job"]["state"] == "running"
        stage = "UPGRADING" if goes_on else "DEPLOYED"
        it.note_spec(it.spec, stage, state="suspended", upgradeMode=mode)

    def _stop(self, way: str) -> None:
        """Nothing of this shows in the status before all of it is done."""
        it = self.it
        if way == "savepoint":
            it.note_savepoint(self._stop_with_savepoint(), "UPGRADE")
        elif way in ("stateless", "cancel"):
            self._cancel()
        if way == "cancel":
            self._note_last_snapshot()
        if it.is_session_job:
            if not it.edition.is_old:
                it.job.pop("jobId", None)
        elif way in ("stateless", "last-state") or (way != "cancel" and not self.cluster.native):
            self._delete_cluster(with_ha_data=way != "last-state")
        it.note_job_state("CANCELED" if way == "cancel" else "FINISHED")

    def _stop_with_savepoint(self) -> str:
        flink, job = self.cluster.flink, f"/jobs/{self.it.job['jobId']}"
        drain = self._is_on("job.drain-on-savepoint-deletion")
        request = {
            "drain": drain,
            "targetDirectory": first_of(self._settings(), SAVEPOINT_FOLDER),
            "formatType": self._settings().get(f"{OWN}savepoint.format.type", "CANONICAL"),
        }
        self.deeds.append("drain" if drain else "savepoint")
        trigger = flink.call("POST", f"{job}/stop", request)["request-id"]
        while not (outcome := flink.call("GET", f"{job}/savepoints/{trigger}").get("operation")):
            time.sleep(0.1)
        if "location" not in outcome:
            raise Failure("UpgradeFailure", "Savepoint Error")
        return str(outcome["location"])

    def _cancel(self) -> None:
        flink, job = self.cluster.flink, f"/jobs/{self.it.job['jobId']}"

        def is_over() -> bool:
            return (flink.get(f"{job}/status") or {"status": "FAILED"})["status"] in ENDED

        if not is_over():
            self.deeds.append("cancel")
            flink.call("PATCH", f"{job}?mode=cancel")
            wait_for("the cancellation", is_over)

    def _delete_cluster(self, *, with_ha_data: bool) -> None:
        self.deeds.append("delete" if with_ha_data else "delete-but-keep-ha")
        self.cluster.delete(self.it.edition.propagation, with_ha_data=with_ha_data)
        self.it.status["jobManagerDeploymentStatus"] = "MISSING"

    def _start_afresh(self) -> None:
        it = self.it
        if not it.spec["job"]:
            self.deeds.append("start")
            Cluster(self.kube, it.object, it.spec).create()
            it.status["jobManagerDeploymentStatus"] = "DEPLOYING"
            it.note_spec(it.spec, "DEPLOYED")
        elif path := it.spec["job"]["initialSavepointPath"]:
            it.note_savepoint(path, "UNKNOWN")
            self._start("savepoint")
        else:
            self._start("stateless")

    def _start(self, mode: str) -> None:
        it = self.it
        savepoint = it.savepoint() if mode == "savepoint" else None
        if mode == "last-state":
            if not self.cluster.ha_data():
                raise Failure("UpgradeFailure", "HA metadata is not available")
            savepoint = PLACEHOLDER
            it.note_savepoint(PLACEHOLDER, "UNKNOWN")
        else:
            if it.status.get("jobManagerDeploymentStatus", "MISSING") != "MISSING":
                self._delete_cluster(with_ha_data=True)
            it.job["jobId"] = secrets.token_hex(16)
        it.note_spec(it.spec, "UPGRADING", state="suspended", upgradeMode=mode)
        it.note_job_state("RECONCILING")
        it.save()
        self.deeds.append("start")
        if it.is_session_job:
            self._submit(savepoint)
        else:
            Cluster(self.kube, it.object, it.spec).create(it.job["jobId"], savepoint)
            it.status["jobManagerDeploymentStatus"] = "DEPLOYING"
        it.note_spec(it.spec, "DEPLOYED", state="running", upgradeMode=mode)

    def _replace_a_lost_job_manager(self) -> None:
        it = self.it
        lost = it.status.get("jobManagerDeploymentStatus") == "MISSING"
        if not lost or not it.spec["job"] or it.is_suspended() or it.has_ended():
            return
        if has_ha(self.cluster.configuration):
            self._start("last-state")
        elif it.spec["job"]["upgradeMode"] == "stateless":
            self._start("stateless")

    def _rescale(self) -> None:
        flink, path = self.cluster.flink, f"/jobs/{self.it.job['jobId']}/resource-requirements"
        needs = flink.call("GET", path)
        for vertex, count in overrides_in(configuration_of(self.it.spec)).items():
            needs[vertex]["parallelism"]["upperBound"] = count
        self.deeds.append("rescale")
        flink.call("PUT", path, needs)
        self.it.note_spec(self.it.spec, "DEPLOYED")
        self.cluster.add_task_managers(self.cluster.parallelism())

    def _submit(self, savepoint: str | None) -> None:
        job, flink = self.it.spec["job"], self.cluster.flink
        jobs = self._session_jobs(self.host.name)
        self.cluster.add_task_managers(sum(j["spec"]["job"].get("parallelism", 1) for j in jobs))
        jar = upload(download(job["jarURI"]), flink.url)
        request: dict[str, Any] = {
            "entryClass": job["entryClass"],
            "programArgsList": job["args"],
            "parallelism": job["parallelism"] or None,
            "jobId": self.it.job["jobId"],
            "savepointPath": savepoint,
            "flinkConfiguration": {"pipeline.name": self.it.name} | configuration_of(self.it.spec),
        }
        post(f"{flink.url}/jars/{jar}/run", json.dumps(request).encode(), "application/json")
        flink.call("DELETE", f"/jars/{jar}")

    def _clean_up(self) -> bool:
        """Whether the object may go."""
        it = self.it
        if not it.spec["job"] and self._has_jobs():
            return False
        if it.spec["job"] and it.last_spec() and not (it.has_ended() or it.is_suspended()):
            if self._lacks_its_session():
                return True
            self._stop("savepoint" if self._is_on("job.savepoint-on-deletion") else "stateless")
        elif not it.is_session_job:
            self._delete_cluster(with_ha_data=True)
        self.kube.call("DELETE", "configmaps", f"/autoscaler-{it.name}")
        return True

    def _session_jobs(self, session: str) -> list[Object]:
        jobs = self.kube.all("flinksessionjobs")
        return [job for job in jobs if job["spec"]["deploymentName"] == session]

    def _has_jobs(self) -> bool:
        it = self.it
        if self._session_jobs(it.name):
            return True
        jobs = (self.cluster.flink.get("/jobs/overview") or {}).get("jobs", [])
        return it.edition.version >= (1, 13) and any(job["state"] not in ENDED for job in jobs)


def download(url: str) -> bytes:
    trust = ssl.create_default_context(cafile=lab.folder().parent / "web-ca/ca.crt")
    with urllib.request.urlopen(url, context=trust, timeout=60) as reply:
        return bytes(reply.read())


def upload(jar: bytes, flink: str) -> str:
    """Returns the jar's id."""
    boundary = secrets.token_hex(16)
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="jarfile"; filename="job.jar"'
    body = f"{head}\r\n\r\n".encode() + jar + f"\r\n--{boundary}--\r\n".encode()
    reply = post(f"{flink}/jars/upload", body, f"multipart/form-data; boundary={boundary}")
    return str(os.path.basename(reply["filename"]))


def post(url: str, body: bytes, kind: str) -> Any:
    """Waits as long as a main() may take on a busy machine."""
    request = urllib.request.Request(url, body, {"Content-Type": kind})
    with urllib.request.urlopen(request, timeout=180) as reply:
        return json.load(reply)
