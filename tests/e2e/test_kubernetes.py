"""How flinksync logs in to the real API server and treats what it finds there. No Flink starts."""

import hashlib
import json
import subprocess

import pytest
import yaml

from harness import lab
from harness.kube import kubectl
from harness.ledger import Ledger
from harness.program import Agent, flinksync


@pytest.fixture
def parked(stage):
    """A cluster whose objects can be made, but whose pods no node takes."""
    ledger = Ledger(stage)
    ledger.spec["podTemplate"]["spec"]["nodeSelector"] = {"no-such": "node"}
    return ledger


def kubeconfig_with(tmp_path, user, **cluster):
    config = yaml.safe_load((lab.folder() / "kubeconfig").read_text())
    config["users"][0]["user"] = user or config["users"][0]["user"]
    config["clusters"][0]["cluster"].update(cluster)
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    return tmp_path / "config"


def openssl(folder, command):
    subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)


def test_a_client_certificate_logs_in(stage, tmp_path):
    pki = lab.folder() / "pki"
    openssl(
        tmp_path,
        f"req -x509 -newkey ed25519 -nodes -keyout key -out crt -subj /CN=someone "
        f"-CA {pki}/ca.crt -CAkey {pki}/ca.key",
    )
    config = kubeconfig_with(tmp_path, {"client-certificate": "crt", "client-key": "key"})

    refusal = flinksync("status", "-n", stage.name, "--kubeconfig", config, status=2).stderr
    assert 'User "someone" cannot list' in refusal
    stage.kube.kubectl(
        "create", "rolebinding", "b", "--clusterrole=cluster-admin", "--user=someone"
    )
    flinksync("status", "-n", stage.name, "--kubeconfig", config)


@pytest.mark.slow
def test_a_service_accounts_token_is_read_again_when_it_is_replaced(parked, tmp_path):
    stage = parked.stage
    token = tmp_path / "token"
    for account in ("first", "second"):
        stage.kube.kubectl("create", "serviceaccount", account)
    binding = ("clusterrolebinding", stage.name)
    kubectl(
        "create",
        *binding,
        "--clusterrole=cluster-admin",
        f"--group=system:serviceaccounts:{stage.name}",
    )
    try:
        token.write_text(stage.kube.kubectl("create", "token", "first"))
        config = kubeconfig_with(tmp_path, {"tokenFile": str(token)})
        parked.push()
        stage.agent.start("--kubeconfig", str(config))
        stage.wait_for("the pods", parked.pods)
        token.write_text(stage.kube.kubectl("create", "token", "second"))
        stage.kube.kubectl("delete", "serviceaccount", "first")

        def writes_as_second():
            log = (lab.folder() / "logs/writes.log").read_bytes()[-2_000_000:]
            return f'"username":"system:serviceaccount:{stage.name}:second"'.encode() in log

        stage.wait_for("a write with the new token", writes_as_second)
        assert "401" not in stage.agent.log()
        stage.agent.stop()
    finally:
        kubectl("delete", *binding)


@pytest.mark.slow
def test_the_servers_certificate_is_checked_against_the_given_name_and_authority(stage, tmp_path):
    def status(expected, **cluster):
        config = kubeconfig_with(tmp_path, None, **cluster)
        return flinksync("status", "-n", stage.name, "--kubeconfig", config, status=expected).stderr

    status(0, **{"tls-server-name": "kubernetes.default.svc"})
    assert "another.invalid" in status(2, **{"tls-server-name": "another.invalid"})
    assert "certificate" in status(2, **{"certificate-authority-data": None})


@pytest.mark.slow
def test_a_list_of_several_pages_is_read_whole(stage):
    names = [f"c{number:03}" for number in range(120)]
    items = [
        {"apiVersion": "flinksync.dev/v1", "kind": "FlinkCluster", "metadata": {"name": name}}
        for name in names
    ]
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    stage.kube.kubectl("create", "--validate=false", "-f", "-", stdin=listing)

    shown = flinksync("status", "-n", stage.name, "-o", "json", status=None).json()

    assert [cluster["name"] for cluster in shown["clusters"]] == names


def test_someone_elses_object_is_neither_changed_nor_deleted(parked):
    stage = parked.stage
    stage.kube.kubectl("create", "configmap", "ledger-r1-config", "--from-literal=theirs=yes")
    theirs = stage.kube.get("configmaps", "ledger-r1-config")
    commit = parked.push()
    stage.agent.start()

    assert "ConfigMap ledger-r1-config" in parked.expect_red(commit).description

    stage.wait_for("the release to go", lambda: not stage.kube.names("controllerrevisions"))
    assert stage.kube.get("configmaps", "ledger-r1-config") == theirs
    assert stage.kube.names("deployments") == []


def test_a_part_is_made_again_as_it_was_stored(parked):
    stage = parked.stage
    parked.push()
    stage.sync("--no-wait")
    stored = stage.kube.get("controllerrevisions", "ledger-r1")
    # As if 0.1.0 had rendered it otherwise, and stored it in its way.
    stored["data"]["parts"] = json.loads(stored["data"]["parts"])
    stored["data"]["parts"]["config"]["data"]["older"] = "template"
    stored["metadata"] = {"name": "ledger-r1", "labels": stored["metadata"]["labels"]}
    stage.kube.kubectl("delete", "controllerrevision/ledger-r1", "configmap/ledger-r1-config")
    stage.kube.kubectl("create", "-f", "-", stdin=json.dumps(stored))

    stage.sync("--no-wait")

    assert stage.kube.get("configmaps", "ledger-r1-config")["data"]["older"] == "template"


def stored_jars(stage):
    return stage.kube.names("controllerrevisions", "app.kubernetes.io/component=companion")


def make_as_by_another_version(stage, jar):
    """Stores the release and that jar as a flinksync with another companion would have.

    Gives the name under which the jar is stored.
    """
    label, digest = "flinksync.dev/companion", hashlib.sha256(jar.encode()).hexdigest()[:32]
    shared, release = (
        stage.kube.get("controllerrevisions", name) for name in (*stored_jars(stage), "ledger-r1")
    )
    shared["data"]["jar"] = jar
    stage.kube.kubectl("delete", "controllerrevisions", "--all")
    jar_name = f"flinksync-companion-{digest}"
    for each, name in ((shared, jar_name), (release, "ledger-r1")):
        each["metadata"] = {"name": name, "labels": each["metadata"]["labels"] | {label: digest}}
        stage.kube.kubectl("create", "-f", "-", stdin=json.dumps(each))
    return jar_name


def test_the_jar_is_stored_once_and_each_release_gets_its_own_back(parked):
    stage = parked.stage

    def jar_after_healing():
        stage.kube.kubectl("delete", "configmap/ledger-r1-config")
        stage.sync("--no-wait")
        config = stage.kube.get("configmaps", "ledger-r1-config")
        return config["binaryData"]["flinksync-companion.jar"]

    parked.push()
    stage.sync("--no-wait")
    jar = jar_after_healing()
    assert jar not in json.dumps(stage.kube.get("controllerrevisions", "ledger-r1"))
    assert stage.kube.get("controllerrevisions", *stored_jars(stage))["data"]["jar"] == jar

    (todays,) = stored_jars(stage)
    older = make_as_by_another_version(stage, "b2xkZXI=")
    assert jar_after_healing() == "b2xkZXI="

    parked.new_version()
    parked.push()
    stage.agent.start()
    stage.wait_for(f"{older} to give way", lambda: stored_jars(stage) == [todays])


def test_a_release_whose_jar_is_lost_gets_todays_configuration(parked):
    stage = parked.stage
    parked.push()
    stage.sync("--no-wait")
    before = stage.kube.get("configmaps", "ledger-r1-config")
    make_as_by_another_version(stage, "b2xkZXI=")
    stage.kube.kubectl("delete", "controllerrevision", *stored_jars(stage))
    stage.kube.kubectl("delete", "configmap/ledger-r1-config")

    stage.sync("--no-wait")

    after = stage.kube.get("configmaps", "ledger-r1-config")
    assert (after["data"], after["binaryData"]) == (before["data"], before["binaryData"])


@pytest.mark.slow
def test_a_volume_that_cannot_be_mounted_is_named(stage):
    ledger = Ledger(stage)
    pod = ledger.spec["podTemplate"]["spec"]
    pod["volumes"].append({"name": "keys", "secret": {"secretName": "forgotten"}})
    pod["containers"][0]["volumeMounts"].append({"name": "keys", "mountPath": "/keys"})
    ledger.spec["upgrade"] = {"timeout": "30s"}
    commit = ledger.push()
    stage.agent.start()
    assert 'secret "forgotten" not found' in ledger.expect_red(commit).description


def test_scaling_to_zero_is_refused_with_the_way_to_suspend(parked):
    parked.push()
    parked.stage.sync("--no-wait")
    with pytest.raises(AssertionError, match="state: suspended"):
        parked.kube.kubectl("scale", "flinkcluster/ledger", "--replicas=0")


@pytest.mark.slow
def test_each_step_is_an_event_on_the_resource(parked):
    parked.push()
    parked.stage.sync("--no-wait")
    assert "flinksync" in parked.kube.kubectl("describe", "flinkcluster/ledger").split("Events:")[1]


@pytest.mark.slow
def test_one_process_acts_at_a_time_and_a_standby_takes_over(parked, tmp_path):
    stage = parked.stage
    parked.push()
    stage.agent.start()
    stage.wait_for("the pods", parked.pods)
    assert "holds the Lease" in stage.sync("--no-wait", status=2).stderr

    environment = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    standby = Agent(stage.agent.arguments, environment, tmp_path / "standby.log")
    standby.start()
    try:
        stage.wait_for("the standby to wait", lambda: "standing by" in standby.log())
        assert "acting" not in standby.log()
        stage.agent.kill()
        stage.wait_for("the standby to act", lambda: "acting" in standby.log())
    finally:
        standby.stop()

    lease = stage.kube.kubectl("get", "lease", f"flinksync-{stage.name}", "-o", "json")
    assert "holderIdentity" not in json.loads(lease)["spec"]
