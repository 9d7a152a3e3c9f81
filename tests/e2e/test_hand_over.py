"""Taking a job over from the Apache operator. The operator itself does not run in the lab."""

import json

import pytest

from harness.kube import kubectl
from harness.ledger import Ledger

OPERATORS_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "flinkdeployments.flink.apache.org"},
    "spec": {
        "group": "flink.apache.org",
        "scope": "Namespaced",
        "names": {"kind": "FlinkDeployment", "plural": "flinkdeployments"},
        "versions": [
            {
                "name": "v1beta1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


class Deployed(Ledger):
    """The same spec, as the operator's kind of file."""

    def document(self):
        document = super().document()
        document["spec"]["job"] |= {"upgradeMode": "savepoint", "parallelism": 1}
        return document | {"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment"}


def savepoint_of_a_suspended_job(stage):
    """Stands in for the operator's half: a job that ran, and was stopped with a savepoint."""
    earlier = Ledger(stage, name="earlier")
    earlier.start()
    earlier.spec["job"]["state"] = "suspended"
    earlier.deploy()
    (savepoint,) = earlier.savepoints()
    return earlier, savepoint


@pytest.mark.slow
def test_no_job_starts_beside_the_operators_and_the_hand_over_keeps_the_state(stage):
    kubectl("apply", "-f", "-", stdin=json.dumps(OPERATORS_CRD))
    earlier, savepoint = savepoint_of_a_suspended_job(stage)
    job = Deployed(stage)
    job.output = earlier.output
    job.new_version()
    job.spec["job"]["initialSavepointPath"] = f"file://{savepoint}"
    stage.kube.kubectl("apply", "-f", "-", stdin=json.dumps(job.document()))

    too_early = job.expect_red(job.push())
    assert "the Apache operator still has a FlinkDeployment" in too_early.description
    assert f"kubectl delete flinkdeployment ledger -n {stage.name}" in too_early.description
    assert job.releases() == set()

    stage.kube.kubectl("delete", "flinkdeployment", "ledger")
    job.command("retry")

    assert job.restored_from() == savepoint
    job.expect_progress()
