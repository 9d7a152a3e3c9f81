"""TLS on Flink's REST port, on real Flink. The agent reaches the pods by their addresses."""

import copy
import json
import subprocess

import pytest

from harness import lab
from harness.certificates import DAY_S, FlinkOverTls, authority
from harness.flink import Flink
from harness.kube import kubectl
from harness.ledger import Ledger, Setup
from harness.program import flinksync
from harness.session_jobs import Host, SessionJob

PASSWORD = "password1234"


def service_of(cluster):
    return f"{cluster.name}-rest.{cluster.kube.name}.svc"


def talk_as(cluster, certificate):
    cluster.flink = FlinkOverTls(cluster.kube.name, cluster.name, certificate.context())


def wait_for_message(cluster, words):
    cluster.stage.wait_for(repr(words), lambda: words in cluster.record().get("message", ""))


def why_red(cluster, commit):
    """A commit's status is cut short."""
    cluster.expect_red(commit)
    return cluster.history()[-1]["message"]


def test_mutual_tls_from_a_secret_through_a_change_of_its_authority(stage):
    ledger = Ledger(stage)
    old, new = authority(stage.scratch, "old-root"), authority(stage.scratch, "new-root")
    issuer = old.issue("intermediate", is_authority=True)
    server = issuer.issue(service_of(ledger), valid=(-80 * DAY_S, 10 * DAY_S))
    server.store_in(stage.kube, "ledger-tls")
    client, files = old.issue("agent", "rsa-pkcs1"), stage.scratch / "agent-tls"
    flags = client.mount_at(files)
    stage.agent.arguments += [*flags, "--namespaces", stage.name]
    ledger.spec["restTLS"] = {"secretName": "ledger-tls"}
    # More than the other end of the agent's handshake may take.
    ledger.spec["flinkConfiguration"]["env.java.opts.jobmanager"] += " -Xms100m"
    talk_as(ledger, client)
    ledger.start()

    assert ledger.flink.state() == "RUNNING"
    assert Flink(stage.name, ledger.name).get("/overview") is None
    assert FlinkOverTls(stage.name, ledger.name, client.context(False)).get("/overview") is None
    wait_for_message(ledger, "Flink's certificate expires at")
    assert ledger.record()["certificateExpiresSoon"]
    stage.wait_for(
        "a warning", lambda: "CertificateExpiring" in stage.kube.kubectl("get", "events")
    )
    drift = ("drift", stage.repo.work_tree)
    flinksync(*drift, *flags)
    unchecked = flinksync(*drift, flags[0], status=2)
    assert "Flink asks for a client certificate, and the agent has none" in unchecked.stdout
    job_id, pods = ledger.flink.job_id(), ledger.pods()

    # The agent's own certificate runs out. A commit finds that out while the job runs on.
    old.issue("agent", valid=(-DAY_S, -60)).mount_at(files)
    wait_for_message(ledger, "the agent's certificate expired at")
    ledger.new_version()
    why = why_red(ledger, ledger.push())
    assert "could not talk to release 2: the agent's certificate expired at" in why
    assert why.endswith("the old job runs on")

    # Both Secrets move to another authority, of which the running Flink knows nothing.
    new.issue(service_of(ledger), "rsa-pkcs1").store_in(stage.kube, "ledger-tls")
    client = new.issue("agent")
    client.mount_at(files)
    wait_for_message(ledger, "an authority that --flink-ca-file does not hold: CN=intermediate")
    assert (ledger.flink.job_id(), ledger.flink.state()) == (job_id, "RUNNING")
    assert set(pods) <= set(ledger.pods())

    talk_as(ledger, client)
    ledger.command("retry")
    stage.wait_for("Ready", ledger.is_ready)
    ledger.wait_for_rest_service()
    assert ledger.restored_from().parent.name == job_id
    assert "certificate" not in ledger.record()["message"]
    assert "certificateExpiresSoon" not in ledger.record()
    ledger.expect_progress()


def stores_secret(kube, name, certificate):
    """With the two stores in the forms that cert-manager's `keystores` has."""
    keystore, truststore = certificate.as_pkcs12(PASSWORD), certificate.folder / "truststore.jks"
    keytool = ["keytool", "-importcert", "-noprompt", "-storetype", "JKS", "-storepass", PASSWORD]
    files = ["-file", certificate.folder / "ca.crt", "-keystore", truststore]
    subprocess.run([*keytool, *files], check=True, capture_output=True)
    sources = [f"--from-file={keystore}", f"--from-file={truststore}"]
    kube.kubectl("create", "secret", "generic", name, *sources, f"--from-literal=word={PASSWORD}")


def mount_stores(cluster, name):
    pod = cluster.spec["podTemplate"]["spec"]
    pod["volumes"].append({"name": "stores", "secret": {"secretName": name}})
    pod["containers"][0]["volumeMounts"].append({"name": "stores", "mountPath": "/opt/flink/tls"})


def store_keys(prefix):
    files = {"keystore": "store.p12", "truststore": "truststore.jks"}
    passwords = {f"{prefix}{part}-password": PASSWORD for part in (*files, "key")}
    return {f"{prefix}{key}": f"/opt/flink/tls/{file}" for key, file in files.items()} | passwords


def expect_upgrade_by_savepoint(ledger):
    before = ledger.savepoints()
    ledger.deploy()
    assert ledger.savepoints() - before == {ledger.restored_from()}
    ledger.expect_progress()


@pytest.fixture
def root(stage):
    return authority(stage.scratch, "root")


@pytest.fixture
def client(stage, root):
    """The agent's certificate."""
    certificate = root.issue("agent")
    flags = certificate.mount_at(stage.scratch / "agent-tls")
    stage.agent.arguments += [*flags, "--namespaces", stage.name]
    return certificate


@pytest.mark.slow
def test_an_installed_agent_turns_flinks_own_keys_on_and_off(stage, run_in_pods, root):
    ledger = Ledger(stage, Setup("1.20"))
    plain, client = copy.deepcopy(ledger.spec), root.issue("agent")
    commit = ledger.push()
    kubectl("create", "namespace", "flinksync", "--save-config", check=False)
    kubectl("apply", "-f", "-", stdin=json.dumps(client.secret(stage.name, "flinksync")))
    try:
        run_in_pods("--namespaces", stage.name, "--flink-tls-secret", stage.name)
    finally:
        # The pod keeps its files.
        kubectl("-n", "flinksync", "delete", "secret", stage.name)
    ledger.expect_green(commit)
    job_id = ledger.flink.job_id()

    # As in the Apache operator's example: with Flink's default cipher, and the Service's bare name.
    stores_secret(stage.kube, "stores", root.issue("ledger-rest", "rsa-pkcs8"))
    mount_stores(ledger, "stores")
    config = ledger.spec["flinkConfiguration"]
    config |= store_keys("security.ssl.") | {"security.ssl.keystore-password": "wrong"}
    config |= {"security.ssl.enabled": True, "security.ssl.rest.authentication-enabled": True}
    why = why_red(ledger, ledger.push())
    assert "Flink cannot set up TLS on its REST port: keystore password was incorrect" in why
    assert ledger.flink.job_id() == job_id

    del config["security.ssl.keystore-password"]
    source = {"secretKeyRef": {"name": "stores", "key": "word"}}
    ledger.spec["flinkConfigurationFrom"] = {"security.ssl.keystore-password": source}
    context = client.context()
    context.set_ciphers("DEFAULT")
    ledger.flink = FlinkOverTls(stage.name, ledger.name, context)
    expect_upgrade_by_savepoint(ledger)

    ledger.spec, ledger.flink = plain, Flink(stage.name, ledger.name)
    expect_upgrade_by_savepoint(ledger)


@pytest.mark.slow
def test_a_job_without_ha_outlives_its_certificate_and_keeps_its_state(stage, root, client):
    ledger = Ledger(stage, Setup("1.20", "none"))
    lab.image("1.20")
    root.issue(service_of(ledger), valid=(-DAY_S, 150)).store_in(stage.kube, "ledger-tls")
    ledger.spec["restTLS"] = {"secretName": "ledger-tls"}
    talk_as(ledger, client)
    flags, commit = client.mount_at(stage.scratch / "own"), ledger.push()
    stage.sync(*flags, "--namespaces", stage.name)
    stage.agent.start()
    ledger.expect_green(commit)
    job_id, pods = ledger.flink.job_id(), ledger.pods()
    where = ("--sample-for", "6s", "--agent-url", "http://127.0.0.1:1", "-o", "json")
    advice = ledger.command("recommend", *where, *flags).json()
    assert (advice["source"], len(advice["vertices"])) == ("sample", 2)
    root.issue(service_of(ledger), "ec-pkcs8").store_in(stage.kube, "ledger-tls")

    stage.wait_for("its end", lambda: "certificate expired" in ledger.record()["message"], 180)
    tag = ledger.tag
    ledger.new_version()
    why = why_red(ledger, ledger.push())
    assert "Flink's certificate expired at" in why
    assert "the job was left as it is" in why
    assert set(pods) <= set(ledger.pods())
    ledger.expect_progress(tag)

    ledger.command("restart")
    ledger.wait_for_rest_service()
    assert ledger.restored_from().parent.name == job_id
    ledger.expect_progress(tag)


@pytest.mark.slow
def test_a_session_with_internal_tls_serves_its_jobs_and_tries_a_new_secret(stage, root, client):
    host = Host(stage, Setup(slots=2))
    job = SessionJob(host, "orders")
    root.issue(service_of(host)).store_in(stage.kube, "good")
    stores_secret(stage.kube, "stores", authority(stage.scratch, "inner").issue("all", "rsa-pkcs8"))
    mount_stores(host, "stores")
    host.spec["flinkConfiguration"] |= store_keys("security.ssl.internal.")
    host.spec["flinkConfiguration"]["security.ssl.internal.enabled"] = True
    host.spec["restTLS"] = {"secretName": "good"}
    talk_as(host, client)
    job.flink.url, job.flink.get = host.flink.url, host.flink.get
    host.start()
    job.expect_progress()
    run = job.run()

    root.issue("another-rest").store_in(stage.kube, "misnamed")
    lacking = root.issue(service_of(host))
    (lacking.folder / "ca.crt").unlink()
    lacking.store_in(stage.kube, "lacking")
    for secret, strategy, words in (
        ("misnamed", "warm", f"for another name; it needs the name {service_of(host)}"),
        ("misnamed", "recreate", "for another name"),
        ("lacking", "warm", "the Secret that restTLS names is of no use: it has no ca.crt"),
    ):
        host.spec |= {"restTLS": {"secretName": secret}, "upgrade": {"strategy": strategy}}
        assert words in why_red(host, host.push())
        assert job.run() == run

    host.spec["restTLS"] = {"secretName": "good"}
    host.new_image()
    host.deploy()
    assert job.savepoints() == {job.restored_from()}
    job.expect_progress()

    # Under another authority nothing can be asked, so HA carries the job over.
    job_id, other = job.flink.job_id(), authority(stage.scratch, "other")
    other.issue(service_of(host)).store_in(stage.kube, "good")
    client = other.issue("agent")
    client.mount_at(stage.scratch / "agent-tls")
    wait_for_message(job, "an authority that --flink-ca-file does not hold: CN=root")
    host.flink.context = client.context()
    host.command("restart")
    job.expect_failover()
    assert job.flink.job_id() == job_id


@pytest.mark.slow
def test_a_session_without_ha_that_tls_hides_moves_only_on_a_retry(stage, root, client):
    host = Host(stage, Setup(ha="none"))
    job = SessionJob(host, "orders")
    root.issue(service_of(host)).store_in(stage.kube, "old")
    host.spec["restTLS"] = {"secretName": "old"}
    talk_as(host, client)
    job.flink.url, job.flink.get = host.flink.url, host.flink.get
    host.start()
    run = job.run()

    other = authority(stage.scratch, "other")
    other.issue(service_of(host)).store_in(stage.kube, "new")
    client = other.issue("agent")
    client.mount_at(stage.scratch / "agent-tls")
    host.spec["restTLS"] = {"secretName": "new"}
    assert "ends any job that is not in Git" in why_red(host, host.push())
    assert job.run() == run

    host.flink.context = client.context()
    host.command("retry", status=None)
    job.expect_failover()
    assert job.restored_from().parent.name == run[0]
