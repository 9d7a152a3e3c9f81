"""One object of the Apache operator, and the status that the operator keeps in it."""

import copy
import json
import time
from dataclasses import dataclass
from urllib.error import HTTPError

from harness.kube import Namespace, Object
from harness.operator_cluster import AS_OPERATOR

PLACEHOLDER = "KUBERNETES_OPERATOR_LAST_STATE"
ENDED = ("FINISHED", "CANCELED", "FAILED")
# The operator writes out each field of a spec, with null for those that were left out.
JOB_DEFAULTS: Object = {
    "parallelism": 0,
    "args": [],
    "state": "running",
    "upgradeMode": "stateless",
} | dict.fromkeys(
    (
        *("jarURI", "entryClass", "initialSavepointPath", "allowNonRestoredState"),
        *("savepointTriggerNonce", "checkpointTriggerNonce", "savepointRedeployNonce"),
    )
)
SPEC_DEFAULTS: dict[str, Object] = {
    "FlinkSessionJob": dict.fromkeys(("restartNonce", "flinkConfiguration")),
    "FlinkDeployment": dict.fromkeys(
        (
            *("job", "restartNonce", "flinkConfiguration", "imagePullPolicy"),
            *("ingress", "logConfiguration", "mode"),
        )
    ),
}


@dataclass(frozen=True)
class Edition:
    """What differs between installations of the operator."""

    version: tuple[int, int] = (1, 15)
    # How it deletes a Deployment: "Foreground", or "Background", which does not wait for the rest.
    propagation: str = "Foreground"

    @property
    def is_old(self) -> bool:
        return self.version <= (1, 9)


def now_millis() -> int:
    return int(time.time() * 1000)


class Resource:
    """`spec` is a copy to work on. Changes to `status` count from `save()` on."""

    def __init__(self, kube: Namespace, found: Object, edition: Edition) -> None:
        self.kube = kube
        self.object = found
        self.edition = edition
        self.name = str(found["metadata"]["name"])
        self.plural = f"{found['kind'].lower()}s"
        self.is_session_job = found["kind"] == "FlinkSessionJob"
        self.spec: Object = SPEC_DEFAULTS[found["kind"]] | copy.deepcopy(found["spec"])
        if self.spec["job"]:
            self.spec["job"] = JOB_DEFAULTS | self.spec["job"]
        self.status: Object = copy.deepcopy(found.get("status") or self._first_status())
        self.job: Object = self.status["jobStatus"]
        self.reconciliation: Object = self.status["reconciliationStatus"]
        self._saved = found.get("status")

    def _first_status(self) -> Object:
        job = {
            "savepointInfo": {"lastPeriodicSavepointTimestamp": 0, "savepointHistory": []},
            "checkpointInfo": {"lastPeriodicCheckpointTimestamp": 0},
        }
        status: Object = {"jobStatus": job, "reconciliationStatus": {"state": "UPGRADING"}}
        return status | ({} if self.is_session_job else {"jobManagerDeploymentStatus": "MISSING"})

    # ---- The spec that was last acted on ----

    def last_spec(self) -> Object:
        """Empty before the first start."""
        text = self.reconciliation.get("lastReconciledSpec")
        return dict(json.loads(text)["spec"]) if text else {}

    def is_suspended(self) -> bool:
        return bool((self.last_spec().get("job") or {}).get("state") == "suspended")

    def note_spec(self, spec: Object, stage: str | None = None, **job: str) -> None:
        """`job` replaces fields of the spec's job: they say what was done, not what was asked."""
        spec = spec | ({"job": spec["job"] | job} if job else {})
        generation = self.object["metadata"]["generation"]
        about: Object = {"apiVersion": self.object["apiVersion"]}
        if self.edition.is_old:
            about["metadata"] = {"generation": generation}
        if self.edition.version >= (1, 8):
            self.status["observedGeneration"] = generation
        was = json.loads(self.reconciliation.get("lastReconciledSpec", "{}"))
        about["firstDeployment"] = not was or (
            was["resource_metadata"]["firstDeployment"] and stage != "UPGRADING"
        )
        text = json.dumps({"spec": spec, "resource_metadata": about}, separators=(",", ":"))
        self.reconciliation["lastReconciledSpec"] = text
        if stage:
            self.reconciliation |= {"state": stage, "reconciliationTimestamp": now_millis()}
            self.status.pop("error", None)
        if stage == "DEPLOYED" and self.is_suspended():
            self.note_stable()

    def note_stable(self) -> None:
        self.reconciliation["lastStableSpec"] = self.reconciliation["lastReconciledSpec"]

    # ---- The job ----

    def note_job_state(self, state: str) -> None:
        if self.job.get("state") != state:
            self.job |= {"state": state, "updateTime": str(now_millis())}

    def has_ended(self) -> bool:
        return self.job.get("state") in ENDED

    def savepoint(self) -> str | None:
        last = self.job["savepointInfo"].get("lastSavepoint", {})
        path: str | None = self.job.get("upgradeSavepointPath") or last.get("location")
        return path

    def note_savepoint(self, path: str, trigger: str) -> None:
        """A newer operator leaves `lastSavepoint` as an older one has left it."""
        if not self.edition.is_old:
            self.job["upgradeSavepointPath"] = path
        elif path not in (PLACEHOLDER, self.savepoint()):
            savepoint = {"location": path, "timeStamp": now_millis(), "triggerType": trigger}
            self.job["savepointInfo"]["lastSavepoint"] = savepoint | {"formatType": "CANONICAL"}
            self.job["savepointInfo"]["savepointHistory"].append(savepoint)

    def note_error(self, kind: str, message: str) -> None:
        kind = f"org.apache.flink.kubernetes.operator.exception.{kind}Exception"
        self.status["error"] = json.dumps({"type": kind, "message": message, "throwableList": []})

    # ---- Writing ----

    def _lifecycle(self) -> str:
        if "deletionTimestamp" in self.object["metadata"] and not self.edition.is_old:
            return "DELETING"
        if not self.last_spec():
            return "FAILED" if "error" in self.status else "CREATED"
        if self.reconciliation["state"] == "UPGRADING":
            return "UPGRADING"
        if self.is_suspended():
            return "SUSPENDED"
        if self.job.get("state") == "FAILED":
            return "FAILED"
        stable = self.reconciliation.get("lastStableSpec")
        return "STABLE" if stable == self.reconciliation["lastReconciledSpec"] else "DEPLOYED"

    def save(self) -> None:
        self.status["lifecycleState"] = self._lifecycle()
        if self.status != self._saved:
            self._replace("/status", {"status": self.status})
            self._saved = copy.deepcopy(self.status)

    def set_finalizer(self, *, present: bool) -> None:
        ours = f"{self.plural}.flink.apache.org/finalizer"
        finalizers = self.object["metadata"].get("finalizers", [])
        if (ours in finalizers) != present:
            wanted = [*finalizers, ours] if present else [f for f in finalizers if f != ours]
            self._replace("", {}, {"finalizers": wanted})

    def _replace(self, part: str, fields: Object, metadata: Object | None = None) -> None:
        while latest := self.kube.get(self.plural, self.name):
            latest |= fields | {"metadata": latest["metadata"] | (metadata or {})}
            try:
                self.kube.call("PUT", self.plural, f"/{self.name}{part}{AS_OPERATOR}", latest)
                return
            except HTTPError as error:
                if error.code != 409:
                    raise
