"""What a spec says is what real Flink gets."""

import json

import pytest

from harness.kube import Object
from harness.ledger import FLINK_CONFIGURATION, Ledger, Setup
from harness.stage import Stage

SQL = "SELECT 'a#b', \"c\" -- `d`\n  FROM t WHERE x = '$(HOME)';\n" * 55
ARGUMENTS = [
    *("two words", " padded ", "", "it's", '"quoted"', "# no comment", "a;b,c", "back\\slash", "*"),
    *("$(FLINKSYNC_POD_IP)", "$$(X)", "$$", "${HOME}", "`id`", "007", "true", SQL),
    *("-n", "-s", "/no/savepoint", "--config", "x", "--", "-D", "parallelism.default=7", "--host"),
    *("-c", "job.properties", "--configDir", "/nowhere", "-Dkey=value", "-h"),
]
VALUES = {
    "lab.hash": "a #b#c",
    "lab.digits": "00123456789012345678901234567890",
    "lab.float": "1.10",
    "lab.word": "off",
    "lab.null": "null",
    "lab.marks": "{a: 'b', \"c\": [d]} \\n",
    "lab.lines": "one\ntwo",
    "lab.prefix": "a value",
    "lab.prefix.longer": "and a key under it",
}
SECRET = 'p@ss #1 "quoted" \\ & $HOME\nsecond line'


class OperatorLedger(Ledger):
    """As a file for the Apache operator: old key names, no entry class, and no `storage`."""

    def document(self) -> Object:
        spec = self.spec
        state = f"file://{self.storage}"
        return {
            "apiVersion": "flink.apache.org/v1beta1",
            "kind": "FlinkDeployment",
            "metadata": {"name": self.name, "namespace": self.kube.name},
            "spec": {
                "image": spec["image"],
                "flinkVersion": "v" + self.setup.version.replace(".", "_"),
                "flinkConfiguration": FLINK_CONFIGURATION
                | VALUES
                | {
                    "taskmanager.numberOfTaskSlots": 2,
                    "state": {"checkpoints.dir": f"{state}/c", "savepoints.dir": f"{state}/s"},
                    "kubernetes.taskmanager.labels": "team:payments",
                },
                "flinkConfigurationFrom": {
                    "lab.from-vault": {"secretKeyRef": {"name": "vault", "key": "value"}}
                },
                "jobManager": {"resource": spec["jobManager"]["resource"]},
                "taskManager": {"resources": {"requests": spec["taskManager"]["resource"]}},
                "podTemplate": spec["podTemplate"],
                "job": {
                    "jarURI": spec["job"]["jarURI"],
                    "args": spec["job"]["args"],
                    "parallelism": 2,
                    "upgradeMode": "savepoint",
                },
            },
        }


@pytest.mark.parametrize("version", ["2.1", pytest.param("1.20", marks=pytest.mark.slow)])
def test_a_flink_deployment_runs_with_its_arguments_and_values_intact(
    stage: Stage, version: str
) -> None:
    ledger = OperatorLedger(stage, Setup(version, ha="none"))
    echo = stage.data / "arguments"
    ledger.spec["job"]["args"] += [f"echo={echo}", *ARGUMENTS]
    stage.kube.kubectl("create", "secret", "generic", "vault", f"--from-literal=value={SECRET}")
    ledger.start()
    ledger.expect_progress()

    assert echo.read_bytes().decode().split("\0") == ledger.spec["job"]["args"]
    assert ledger.flink.parallelism() == 2
    assert len(stage.kube.names("pods", "team=payments")) == 1

    listed = stage.wait_for("Flink's configuration", lambda: ledger.flink.get("/jobmanager/config"))
    config = {entry["key"]: entry["value"] for entry in listed}
    assert {key: config.get(key) for key in VALUES} == VALUES
    assert config["lab.from-vault"] == SECRET
    in_the_open = [stage.kube.all(kind) for kind in ("configmaps", "pods", "controllerrevisions")]
    assert "p@ss" not in json.dumps(in_the_open) + stage.agent.log()

    task_managers = ledger.flink.get("/taskmanagers")["taskmanagers"]
    assert [each["id"] for each in task_managers] == ledger.pods("taskmanager")
