"""What a spec says is what real Flink gets."""

import json

import pytest

from harness import lab
from harness.kube import Object
from harness.ledger import FLINK_CONFIGURATION, Ledger, Setup
from harness.stage import Stage
from harness.zoo import ZOO, Animal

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
CONF = "/opt/flink/conf"
PYTHON_JOB = """
import sys
import helper
from pyflink.table import EnvironmentSettings, TableEnvironment

tables = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
tables.create_java_temporary_system_function("millis", "zoo.Sql$Millis")
tables.execute_sql("CREATE TABLE a (n INT) WITH ('connector'='datagen', 'rows-per-second'='2')")
tables.execute_sql("CREATE TABLE b (words STRING, n BIGINT) WITH ('connector'='print')")
tables.execute_sql(f"INSERT INTO b SELECT '{helper.WORD} {sys.argv[1:][0]}', millis() FROM a")
"""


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


def main_container(ledger: Ledger) -> Object:
    container: Object = ledger.spec["podTemplate"]["spec"]["containers"][0]
    return container


def in_pod(ledger: Ledger, component: str, *command: str) -> str:
    (pod,) = ledger.pods(component)
    return ledger.kube.kubectl("exec", pod, "-c", "flink-main-container", "--", *command)


def pass_secret(ledger: Ledger, value: str) -> None:
    """Makes $(PASSWORD) in the job's arguments stand for the value."""
    ledger.kube.kubectl("create", "secret", "generic", "db", f"--from-literal=password={value}")
    source = {"secretKeyRef": {"name": "db", "key": "password"}}
    main_container(ledger)["env"] = [{"name": "PASSWORD", "valueFrom": source}]
    ledger.spec["job"]["expandVariables"] = ["PASSWORD"]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["2.1", "1.18"])
def test_files_and_variables_in_the_pod_are_as_the_spec_says(stage: Stage, version: str) -> None:
    ledger = Ledger(stage, Setup(version))
    pod, flink = ledger.spec["podTemplate"]["spec"], main_container(ledger)
    logging = (lab.ROOT / "render/templates/log4j-console.properties").read_text() + "# mine\n"
    files = {"core-site.xml": "<configuration/>", "log4j-console.properties": logging}
    literals = [f"--from-literal={name}={text}" for name, text in files.items()]
    stage.kube.kubectl("create", "configmap", "files", *literals)
    stage.kube.kubectl("create", "configmap", "env", "--from-literal=FLINK_CONF_DIR=/nowhere")
    pod["securityContext"] = {"runAsUser": 9999}
    pod["volumes"] += [
        {"name": "files", "configMap": {"name": "files"}},
        {"name": "jars", "emptyDir": {}},
        {"name": "nothing", "emptyDir": {}},
    ]
    flink["volumeMounts"] += [
        *({"name": "files", "mountPath": f"{CONF}/{name}", "subPath": name} for name in files),
        {"name": "files", "mountPath": f"{CONF}/more/hadoop"},
        {"name": "jars", "mountPath": "/jars"},
        {"name": "nothing", "mountPath": "/opt/flink/usrlib"},
    ]
    copy = ["cp", "/opt/flink/usrlib/ledger.jar", "/jars/my job.jar"]
    mounts = [{"name": "jars", "mountPath": "/jars"}]
    pod["initContainers"] = [
        {"name": "copy", "image": ledger.spec["image"], "command": copy, "volumeMounts": mounts}
    ]
    ledger.spec["job"]["jarURI"] = "local:///jars/my%20job.jar"
    flink["envFrom"] = [{"configMapRef": {"name": "env"}}]
    flink["env"] = [{"name": "REGION", "value": "eu"}, {"name": "REGION", "value": "us"}]
    ledger.spec["flinkConfiguration"]["env.java.home"] = "/opt/./jre"
    ledger.start()
    ledger.expect_progress()

    for component in ("jobmanager", "taskmanager"):
        for name in (*files, "more/hadoop/core-site.xml"):
            assert in_pod(ledger, component, "cat", f"{CONF}/{name}") == files[name.split("/")[-1]]
    assert in_pod(ledger, "taskmanager", "bash", "-c", "echo $REGION") == "us\n"
    assert in_pod(ledger, "taskmanager", "cat", "/proc/1/cmdline").startswith("/opt/./jre/bin/java")


@pytest.mark.slow
def test_a_secret_reaches_main_as_an_argument_and_nothing_else(stage: Stage) -> None:
    ledger = Ledger(stage)
    echo = stage.data / "arguments"
    pass_secret(ledger, SECRET)
    ledger.spec["job"]["args"] += [f"echo={echo}", "--password=$(PASSWORD)", "$(HOME)"]
    ledger.start()

    assert echo.read_bytes().decode().split("\0")[-2:] == [f"--password={SECRET}", "$(HOME)"]
    in_the_open = [stage.kube.all(kind) for kind in ("configmaps", "pods", "controllerrevisions")]
    log = stage.kube.kubectl("logs", *ledger.pods("jobmanager"))
    assert "$(PASSWORD)" in json.dumps(in_the_open)
    assert "p@ss" not in json.dumps(in_the_open) + stage.agent.log() + log


@pytest.mark.slow
def test_pyflink_gets_its_options_and_the_jars_of_the_class_path(stage: Stage) -> None:
    job = Animal(stage, "python")
    (stage.data / "job.py").write_text(PYTHON_JOB)
    (stage.data / "library").mkdir()
    (stage.data / "library/helper.py").write_text("WORD = 'helped'")
    pass_secret(job, "+1")
    del job.spec["job"]["jarURI"], job.spec["job"]["entryClass"]
    job.spec["job"]["args"] = [
        *("-pyclientexec", "/usr/bin/python", "-py", f"{stage.data}/job.py"),
        *("-pyfs", f"{stage.data}/library/helper.py", "$(PASSWORD)"),
    ]
    job.spec["flinkConfiguration"]["pipeline.classpaths"] = f"file://{ZOO}/zoo.jar"
    job.start()

    stage.wait_for(
        "a row from the jar's function",
        lambda: "+I[helped +1, 1" in stage.kube.kubectl("logs", *job.pods("taskmanager")),
    )


@pytest.mark.slow
@pytest.mark.parametrize("version", ["2.1", "1.20"])
def test_nested_settings_reach_flink_as_it_reads_them(stage: Stage, version: str) -> None:
    ledger = Ledger(stage, Setup(version))
    settings = ledger.spec["flinkConfiguration"]
    settings["pipeline.global-job-parameters"] = {"n": "7"}
    settings["pipeline.serialization-config"] = [{"java.util.Date": {"type": "kryo"}}]
    ledger.start()
    assert ledger.flink.of_job("/config")["execution-config"]["user-config"]["n"] == "7"

    settings["pipeline.serialization-config"].append({"java.util.BitSet": {"type": "krio"}})
    ledger.expect_red(ledger.push())
    assert "krio" in ledger.record()["attempt"]["message"]
