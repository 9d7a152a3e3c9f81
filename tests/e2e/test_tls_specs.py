"""TLS on Flink's REST port without a cluster: specs, the stores of a Secret, and the flags."""

import json
import subprocess

import pytest
import yaml

from harness import lab
from harness.certificates import KEYS, authority
from harness.program import flinksync
from harness.specs import Folder, cluster, deployment, document, pod_template

SHORT = {"restTLS": {"secretName": "orders-tls"}}
OWN = {"security.ssl.rest.enabled": True, "security.ssl.rest.keystore": "/tls/keystore.jks"}
JAVA = ["java", "-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.util=ALL-UNNAMED", "-cp"]
COMPANION = lab.ROOT / "build/companion.jar"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def secrets_of(pod):
    return [each["secret"]["secretName"] for each in pod["volumes"] if "secret" in each]


@pytest.mark.parametrize("job", [{}, None], ids=["application", "session"])
def test_the_short_way_gives_the_key_to_the_job_manager_alone(folder, job):
    rendered = folder.render_one(cluster(**SHORT, job=job, taskManager={"replicas": 1}))

    config, pod = rendered.config(), rendered.pod("jobmanager")
    assert config["security.ssl.rest.authentication-enabled"] == "true"
    assert config["security.ssl.protocol"] == "TLSv1.3"
    assert (secrets_of(pod), secrets_of(rendered.pod("taskmanager"))) == (["orders-tls"], [])
    assert {"name": "flinksync-tls", "emptyDir": {"medium": "Memory"}} in pod["volumes"]
    assert rendered.main("jobmanager")["readinessProbe"]["tcpSocket"] == {"port": 8081}
    assert "flinksync-companion.jar" in rendered.one("ConfigMap", "-config")["binaryData"]
    assert rendered.one("Service", "-rest")["spec"]["ports"][0]["appProtocol"] == "https"


def test_a_submitter_gets_its_sessions_stores(folder):
    job = {"cluster": "orders", "job": {"jarURI": "local:///a.jar", "parallelism": 1}}
    folder.write({"job.yaml": document("FlinkJob", job, "clicks")})
    rendered = folder.render_one(cluster(**SHORT, job=None))

    assert secrets_of(rendered.pod("submitter")) == ["orders-tls"]
    assert "readinessProbe" not in rendered.main("submitter")


@pytest.mark.parametrize(
    "own",
    [
        {"security.ssl.internal.enabled": "true"},
        {"security.ssl.algorithms": "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"},
        {"security.ssl.protocol": "TLSv1.2"},
    ],
)
def test_the_short_way_keeps_what_internal_connections_go_by(folder, own):
    config = folder.render_one(cluster(**SHORT, flinkConfiguration=own)).config()

    assert config.items() >= own.items()
    assert config.get("security.ssl.protocol", "TLSv1.2") == "TLSv1.2"
    assert "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384" in config["security.ssl.algorithms"]


@pytest.mark.parametrize(
    ("version", "keys", "has_tls"),
    [
        ("1.20", {"security.ssl.enabled": True}, True),
        ("1.20", {"security.ssl.enabled": True, "security.ssl.rest.enabled": False}, False),
        ("2.1", {"security.ssl.enabled": True}, False),
        ("2.1", {"security.ssl.rest.enabled": "TRUE"}, True),
    ],
)
def test_flinks_own_keys_mean_what_they_mean_to_flink(folder, version, keys, has_tls):
    keys = keys | {"security.ssl.keystore": "/tls/keystore.jks"}
    rendered = folder.render_one(cluster(flinkVersion=version, flinkConfiguration=keys))

    assert ("tcpSocket" in rendered.main("jobmanager")["readinessProbe"]) == has_tls
    assert secrets_of(rendered.pod("jobmanager")) == []


def probed(port):
    main = {"livenessProbe": {"httpGet": {"path": "/config", "port": port}}}
    main["ports"] = [{"name": "ui", "containerPort": 8081}]
    return cluster(**SHORT, jobManager={"podTemplate": pod_template(main)})


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (cluster(restTLS={}), "restTLS.secretName is required"),
        (cluster(restTLS={"secretName": "A b"}), "cannot be a Secret's name"),
        (cluster(**SHORT, flinkConfiguration=OWN), "restTLS sets security.ssl.rest.keystore;"),
        (
            cluster(**SHORT, flinkConfiguration={"security.ssl.rest.enabled": False}),
            "restTLS sets security.ssl.rest.enabled;",
        ),
        (
            cluster(**SHORT, flinkConfiguration={"security.ssl.rest.keystore-type": "JKS"}),
            "restTLS sets security.ssl.rest.keystore-type;",
        ),
        (
            cluster(flinkConfiguration=OWN | {"security.ssl.rest.authentication-enabled": True}),
            "needs security.ssl.rest.truststore",
        ),
        (probed(8081), "livenessProbe can never pass"),
        (probed("ui"), "livenessProbe can never pass"),
    ],
)
def test_what_could_not_work_is_refused(folder, spec, words):
    (message,) = folder.write({"orders.yaml": spec}).messages("error")

    assert words in message


def test_an_ingress_must_be_told(folder):
    def warnings(**ingress):
        spec = deployment(**SHORT, job=None, ingress={"template": "a.example.com"} | ingress)
        return [
            each for each in folder.write({"a.yaml": spec}).messages("warning") if "TLS" in each
        ]

    assert "backend-protocol: HTTPS" in warnings()[0]
    assert not warnings(annotations={"nginx.ingress.kubernetes.io/backend-protocol": "HTTPS"})


def make_stores(certificate):
    command = [*JAVA, COMPANION, "flinksync.Stores", certificate.folder, certificate.folder]
    return subprocess.run(command, capture_output=True, text=True)


def contents(store):
    command = ["openssl", "pkcs12", "-in", store, "-passin", "pass:flinksync", "-nodes"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    return authority(tmp_path_factory.mktemp("tls"), "root").issue("middle", is_authority=True)


@pytest.mark.parametrize("key", KEYS)
def test_the_stores_hold_each_kind_of_key_with_its_chain(issuer, key):
    certificate = issuer.issue("orders-rest", key)
    for file in ("tls.crt", "tls.key", "ca.crt"):
        as_on_windows = "\ufeff" + certificate.text(file).replace("\n", "\r\n")
        (certificate.folder / file).write_bytes(as_on_windows.encode())

    assert make_stores(certificate).returncode == 0

    own = contents(certificate.folder / "keystore.p12")
    assert (own.count("BEGIN PRIVATE KEY"), own.count("BEGIN CERTIFICATE")) == (1, 2)
    assert issuer.text("ca.crt") in contents(certificate.folder / "truststore.p12")


@pytest.mark.parametrize(
    ("file", "spoil", "words"),
    [
        ("ca.crt", lambda issuer: "", "it has no ca.crt; put there the authority"),
        ("tls.crt", lambda issuer: issuer.text("tls.key"), "tls.crt holds no certificate"),
        ("tls.key", lambda issuer: issuer.text("tls.key"), "tls.key is not the key of the first"),
        (
            "tls.key",
            lambda issuer: issuer.text("tls.key").replace("EC PRIVATE", "ENCRYPTED PRIVATE"),
            "tls.key is encrypted",
        ),
    ],
)
def test_a_secret_that_is_of_no_use_says_why_in_its_last_line(issuer, file, spoil, words):
    certificate = issuer.issue("orders-rest")
    (certificate.folder / file).write_text(spoil(issuer))

    done = make_stores(certificate)

    assert done.returncode == 1
    assert words in done.stdout.splitlines()[-1]


@pytest.fixture(scope="module")
def flink_jar(in_lab, tmp_path_factory):
    return lab.flink_jar("2.1", tmp_path_factory.mktemp("flink"))


@pytest.mark.parametrize("usage", ["serverAuth", "serverAuth,clientAuth"])
def test_a_session_jobs_preflight_finds_out_whether_it_can_submit(folder, flink_jar, issuer, usage):
    certificate = issuer.issue("orders-rest", usage=usage)
    make_stores(certificate)
    config = folder.render_one(cluster(**SHORT)).config()
    settings = {
        key: value.replace("/flinksync/tls", str(certificate.folder))
        for key, value in config.items()
        if key.startswith("security.")
    }
    settings["$internal.flinksync.session"] = "orders"
    folder.write({"config.yaml": settings, "request": "trial=yes"})

    java = [*JAVA, f"{flink_jar}:{COMPANION}", "flinksync.Preflight", folder.path / "request"]
    words = ["--configDir", folder.path, "--job-classname", "flinksync.Launcher", "--", "Missing"]
    output = subprocess.run([*java, *words], capture_output=True, text=True).stdout

    report = json.loads(output.split("flinksync-report: ")[1].splitlines()[0])["preflight"]
    if usage == "serverAuth":
        assert 'it needs the usage "client auth"' in report["setUpError"]
    else:
        assert "Missing" in report["mainError"]


def test_install_mounts_the_agents_secret_and_grants_no_right_on_it():
    install = ("install", "--repo", "https://git.example.com/a.git", "--image", "flinksync:1")
    *others, agent = yaml.safe_load_all(flinksync(*install, "--flink-tls-secret", "own").stdout)

    pod = agent["spec"]["template"]["spec"]
    assert secrets_of(pod) == ["flinksync", "own"]
    assert "--flink-key-file=/etc/flinksync-tls/tls.key" in pod["containers"][0]["args"]
    assert others == list(yaml.safe_load_all(flinksync(*install).stdout))[:-1]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--flink-ca-file=/no/ca.crt"], "/no/ca.crt"),
        (["--flink-cert-file=a"], "and --flink-key-file together"),
        (["--flink-cert-file=a", "--flink-key-file=b"], "needs --flink-ca-file"),
    ],
)
def test_flags_that_could_not_work_are_refused_at_the_start(flags, words):
    assert words in flinksync("sync", "--repo", "/no/repository", *flags, status=2).stderr
