"""A session job's submitter: its pod as rendered, and its JVM against a stand-in for a cluster."""

import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from harness import lab
from harness.session_jobs import ledger_jar
from harness.specs import Folder, Rendered, cluster, document, pod_template

JOB_ID = "0123456789abcdef0123456789abcdef"
slow = pytest.mark.slow


def test_its_pod_has_the_job_managers_files_and_nothing_of_a_server(tmp_path):
    probe = {"livenessProbe": {"tcpSocket": {"port": 8081}}}
    fetcher = {"name": "fetch", "image": "curl"}
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}
    template = pod_template(
        probe | {"envFrom": [{"configMapRef": {"name": "settings"}}]},
        {"name": "proxy", "image": "proxy", "ports": [{"containerPort": 1, "hostPort": 1}]} | probe,
        initContainers=[fetcher],
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
    )
    job = {"cluster": "orders", "job": {"jarURI": "https://example.com/a.jar"}}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    files = {
        "session.yaml": cluster(job=None, jobManager={"podTemplate": template, "replicas": 2}),
        "job.yaml": document("FlinkJob", job, "clicks"),
        "settings.yaml": settings | {"data": {"A": "b"}},
    }

    everything = Folder(tmp_path).write(files).render()

    own = Rendered([each for each in everything.items if "clicks" in each["metadata"]["name"]])
    names = {each["metadata"]["name"] for each in own.items}
    assert names == {"clicks-r1-config", "clicks-r1-gate", "clicks-r1-submitter"}
    assert own.one("Deployment")["spec"]["replicas"] == 1
    pod, theirs = own.pod("submitter"), everything.pod("jobmanager")
    assert pod["serviceAccountName"] == theirs["serviceAccountName"]
    assert pod["initContainers"] == [fetcher]
    assert pod["readinessGates"]
    assert "affinity" not in pod
    main, sidecar = pod["containers"]
    assert sidecar == {"name": "proxy", "image": "proxy"}
    assert not {"ports", "livenessProbe", "readinessProbe", "startupProbe"} & set(main)
    assert main["envFrom"] == theirs["containers"][0]["envFrom"]
    assert "-copy-" in main["envFrom"][0]["configMapRef"]["name"]
    assert main["resources"]["requests"]["memory"] == "384Mi"
    assert main["resources"]["limits"] == theirs["containers"][0]["resources"]["limits"]
    assert "pipeline.classpaths" not in own.config()


class Cluster(ThreadingHTTPServer):
    """Answers a submission with `status`, or with None hangs up. It serves jars too."""

    status: int | None = 202

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.submissions: list[bytes] = []
        self.tokens: list[str | None] = []


class Handler(BaseHTTPRequestHandler):
    server: Cluster

    def reply(self, status, body, location=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if not self.path.endswith(".jar"):
            self.reply(200, b'{"jobs": []}')
            return
        self.server.tokens.append(self.headers["Token"])
        if self.path == "/moved.jar":
            self.reply(302, b"", f"http://localhost:{self.server.server_port}/ledger.jar")
        else:
            jar = ledger_jar("2.1").read_bytes()
            self.reply(200, jar if self.path == "/ledger.jar" else jar[:-100])

    def do_POST(self):
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        self.server.submissions.append(body)
        if self.server.status == 202:
            self.reply(202, json.dumps({"jobUrl": f"/jobs/{JOB_ID}"}).encode())
        elif self.server.status:
            self.reply(self.server.status, b'{"errors": ["not now"]}')


@pytest.fixture
def session(in_lab):
    with Cluster() as server:
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def submit(session: Cluster, folder: Path, *words: str, jar: str = "ledger.jar"):
    """Returns the markers that it leaves, and its log."""
    settings = {
        "$internal.flinksync.session": "shared",
        "$internal.flinksync.jar": f"http://127.0.0.1:{session.server_port}/{jar}",
        "$internal.pipeline.job-id": JOB_ID,
        "user.artifacts.http-headers": "Token:open-sesame",
        "rest.port": session.server_port,
        "rest.retry.delay": 10,
        "high-availability.type": "kubernetes",
    }
    files = {
        "config.yaml": yaml.safe_dump(settings),
        "hosts": f"127.0.0.1 localhost shared-r3-jobmanager {socket.gethostname()}\n",
        "gate/..data/sessionRelease": "3",
        "run/used": "",
    }
    Folder(folder).write(dict(files))
    libraries = lab.folder().parent / "flink/2.1/pyflink/lib"
    java = ["java", "-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.util=ALL-UNNAMED"]
    java += [f"-Djdk.net.hosts.file={folder}/hosts", f"-Dflinksync.dir={folder}"]
    java += [f"-Djava.io.tmpdir={folder}", "-cp", f"{libraries}/*:{lab.ROOT}/build/companion.jar"]
    java += ["flinksync.Submitter", "--configDir", str(folder), "--", "manifest:"]
    done = subprocess.run(
        [*java, f"{folder}/output", "count", "v0", *words], capture_output=True, timeout=90
    )
    markers = {file.name for file in (folder / "run").iterdir()} & {"sent", "taken"}
    return markers, (done.stdout + done.stderr).decode()


@pytest.mark.parametrize(
    ("status", "markers"),
    [
        (None, {"sent"}),
        pytest.param(503, {"sent"}, marks=slow),
        pytest.param(500, {"sent"}, marks=slow),
        pytest.param(400, set(), marks=slow),
    ],
)
def test_a_job_is_sent_once_and_only_a_refusal_proves_that_it_did_not_start(
    session, tmp_path, status, markers
):
    session.status = status
    assert submit(session, tmp_path)[0] == markers
    assert len(session.submissions) == 1


@slow
def test_the_jars_headers_reach_neither_another_server_nor_the_job(session, tmp_path):
    markers, log = submit(session, tmp_path, jar="moved.jar")

    assert markers == {"sent", "taken"}, log
    assert session.tokens == ["open-sesame", None]
    (submission,) = session.submissions
    assert ledger_jar("2.1").read_bytes() in submission
    for text in (b"open-sesame", b"moved.jar", b"companion.jar", b"flinksync.Submission"):
        assert text not in submission


@slow
@pytest.mark.parametrize(
    ("word", "jar", "cause"),
    [
        ("records=1O", "ledger.jar", 'For input string: "1O"'),
        ("exit=0", "ledger.jar", "asked to exit"),
        ("", "cut-short.jar", "not a whole jar"),
    ],
)
def test_a_main_that_ends_early_has_sent_nothing(session, tmp_path, word, jar, cause):
    markers, log = submit(session, tmp_path, word, jar=jar)

    assert (markers, session.submissions) == (set(), [])
    assert cause in log
