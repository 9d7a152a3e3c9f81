"""A session cluster, to which the Ledger job is submitted as its users would."""

import json
import subprocess
from typing import Any

from harness.ledger import Ledger


class Session(Ledger):
    def first_spec(self) -> dict[str, Any]:
        spec = super().first_spec()
        del spec["job"]
        return spec

    def submit(self) -> str:
        """Returns the job's id."""
        jar = self.stage.data / "ledger.jar"
        pod = self.pods("jobmanager")[0]
        self.kube.kubectl("exec", pod, "--", "cp", "/opt/flink/usrlib/ledger.jar", str(jar))
        upload = ["curl", "-sSf", "--noproxy", "*", "-F", f"jarfile=@{jar}"]
        reply = json.loads(subprocess.check_output([*upload, f"{self.flink.url}/jars/upload"]))
        jar_id = reply["filename"].rpartition("/")[2]
        run = {"programArgsList": [str(self.output), "count", self.tag], "parallelism": 1}
        return str(self.flink.call("POST", f"/jars/{jar_id}/run", run)["jobid"])
