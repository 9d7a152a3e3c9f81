"""What `validate` says of mistakes."""

import os
import pty
import subprocess
from pathlib import Path

import pytest

from harness.kube import Object
from harness.program import BINARY, environment, flinksync
from harness.specs import BASE, Folder, cluster, deployment, document, pod_template

SIDECAR = {"name": "logs", "image": "fluent-bit:3"}
HPA = {"maxReplicas": 4}
LOAD = {"by": "load", "maxReplicas": 4}
OPERATORS = {"job.autoscaler.enabled": True}


def config(settings: Object, **changes: object) -> Object:
    return cluster(flinkConfiguration=settings, **changes)


ERRORS = [
    (cluster(taskManager={"replica": 2}), 'unknown field "replica"; did you mean "replicas"?'),
    (cluster(parallelism=2), "did you mean spec.job.parallelism?"),
    (cluster(image=None), "spec.image is required"),
    (cluster(image="orders:${TAG}"), "nothing fills in the variable"),
    (cluster(flinkVersion="1.17"), "the oldest is 1.18"),
    (cluster(flinkVersion=1.2), 'write "1.20" in quotes'),
    (cluster(storage=None), "set storage"),
    (cluster(storage="/data"), "must be a URI with a scheme"),
    (cluster(taskManager={"replicas": 0}), "job.state: suspended"),
    (cluster(taskManager={"replicas": 2.5}), "must be a whole number"),
    (cluster(job={"upgradeMode": "laststate"}), 'did you mean "last-state"?'),
    (cluster(job={"maxParallelism": 4}, taskManager={"replicas": 5}), "above job.maxParallelism"),
    (cluster(job={"maxParallelism": 3}, autoscaling=HPA), "above job.maxParallelism"),
    (cluster(job={"parallelismPerTaskManager": 2}), "only 1 slots"),
    (cluster(job={"jarURI": "/job.jar"}), "write local:///job.jar"),
    (cluster(job={"jarURI": "s3://b/job.jar"}, flinkVersion="1.18"), "cannot fetch a remote jar"),
    (cluster(upgrade={"timeout": "500ms"}), "at least 1s"),
    (cluster(podDisruptionBudget={"maxUnavailable": "900%"}), "at most 100%"),
    (cluster(job={"initialSavepointPath": "savepoint-1a2b"}), "needs a whole path"),
    (cluster(upgrade={"timeout": 600}), "a duration such as"),
    (cluster(jobManager={"replicas": 2}, highAvailability="none"), "without high availability"),
    (cluster(highAvailability={"type": "zookeeper"}), "needs highAvailability.quorum"),
    (cluster(jobManager={"resource": {"memory": "2 gigs"}}), "a size such as"),
    (
        cluster(jobManager={"resource": {"memory": "500m"}}),
        "256 MiB metaspace + 192 MiB JVM overhead + 128 MiB off-heap = 576 MiB",
    ),
    (cluster(autoscaling={}), "autoscaling.maxReplicas is required"),
    (cluster(autoscaling=HPA | {"minReplicas": 5}), "below the minReplicas"),
    (cluster(autoscaling=HPA, podTemplate=pod_template({}, SIDECAR)), '"logs" requests no cpu'),
    (cluster(podTemplate=pod_template({"volumeMount": []})), 'did you mean "volumeMounts"?'),
    (cluster(podTemplate={"spec": {"containers": [{"name": "flink"}]}}), "flink-main-container"),
    (
        cluster(podTemplate=pod_template({"volumeMounts": [{"name": "a", "mountPath": "/a"}]})),
        'the pod has no volume "a"',
    ),
    (cluster(flinkConfigurationFrom={"s3.secret-key": "x"}), "needs a source such as"),
    (cluster(autoscaling={"by": "load"}), "autoscaling.maxReplicas is required"),
    (cluster(autoscaling=HPA | {"apply": "never"}), "for apply: never, add by: load"),
    (cluster(autoscaling=LOAD | {"external": True}), "would both set the count"),
    (cluster(autoscaling=LOAD | {"apply": "pull-request"}), "set taskManager.replicas"),
    (cluster(autoscaling=LOAD | {"targetUtilization": 0.7}), "targetUtilization must be"),
    (cluster(autoscaling=LOAD, job=None), "a session cluster has no job"),
    (config({"execution.runtime-mode": "BATCH"}, autoscaling=LOAD), "no steady load"),
    (config(OPERATORS | {"job.autoscaler.scaling.enabled": "flase"}), "must be true or false"),
    (config({"security.ssl.rest.enabled": True}), "needs security.ssl.rest.keystore"),
    (config({"high-availability.cluster-id": "a"}), "not yours to set"),
    (config({"heartbeat.timeout": "soon"}), "must be a duration"),
    (config({"a.b": "x # y"}, flinkVersion="1.18"), 'Flink 1.18 cuts a value at "#"'),
    (
        config({"execution.checkpointing.externalized-checkpoint-retention": "DELETE"}),
        "would lose its checkpoints",
    ),
    (document("FlinkCluster", BASE, name="o" * 46), "leave room for 45"),
    (document("FlinkCluster", BASE, name="Orders"), "lower-case letters"),
    (document("FlinkCluster", BASE, name="orders-${ENV}"), "nothing fills in the variable"),
    (cluster() | {"kind": "FlinkCluser"}, 'did you mean "FlinkCluster"?'),
    (deployment() | {"kind": "flinkdeployment"}, 'did you mean "FlinkDeployment"?'),
    (cluster() | {"apiVersion": "flinksync.io/v1"}, "is flinksync.dev/v1"),
    (deployment() | {"kind": "FlinkSessionJob"}, "spec.deploymentName is required"),
    (deployment() | {"kind": "FlinkBlueGreenDeployment"}, "processes records twice"),
    ({"apiVersion": "flinksync.dev/v1", "Kind": "FlinkCluster"}, "needs a kind"),
]

WARNINGS = [
    (config({"execution.checkpointing.intervall": "1s"}), '"execution.checkpointing.interval"?'),
    (config({"taskmanager.heap.size": "1g"}), "Flink 2.1 has dropped it"),
    (config({"user.artifacts.base-dir": "/a"}, flinkVersion="1.18"), "before Flink 1.19"),
    (
        config({"taskmanager.numberOfTaskSlots": 2}, taskManager={"slots": 4}),
        "spec.taskManager.slots overrides it",
    ),
    (
        config({"state.checkpoints.dir": "s3://a", "execution.checkpointing.dir": "s3://b"}),
        "also sets execution.checkpointing.dir",
    ),
    (config({"kubernetes.operator.reconcile.interval": "5s"}), "has no effect"),
    (cluster(flinkVersion="2.3"), "newer than this flinksync knows"),
    (cluster(image="flink:1.20"), "the image's tag says Flink 1.20"),
    (cluster(taskManager={"replicas": 2}, job={"parallelism": 5}), "the job runs at 2"),
    (cluster(podTemplate=pod_template({"command": ["run"]})), "command has no effect"),
    (deployment(mode="native"), "standalone mode"),
    (deployment(autoscaling=HPA), "jobmanager.scheduler: adaptive"),
    (deployment(flinkConfiguration=OPERATORS), "each change of the count will be a whole upgrade"),
    (cluster(autoscaling=HPA | {"maxLag": "1m"}), "maxLag has no effect without by: load"),
    (cluster(autoscaling=LOAD | {"targetCPUUtilization": 50}), "no effect with by: load"),
    (config(OPERATORS, autoscaling=HPA), "spec.autoscaling overrides it"),
    (config(OPERATORS | {"job.autoscaler.metrics.window": "3m"}), "has no such setting"),
    (config(OPERATORS | {"job.autoscaler.utilization.target": 70}), "a share from 0.1 to 0.95"),
    (config(OPERATORS | {"job.autoscaler.vertex.exclude.ids": "a"}), "to keep a vertex as it is"),
    (config({"job.autoscaler.enabled": "yes"}), "has no effect; give true or false"),
    (config({"job.autoscaler.utilization.target": 0.5}), "job.autoscaler.enabled is not true"),
    (
        {
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "spec": {"scaleTargetRef": {"kind": "FlinkDeployment"}, "maxReplicas": 3},
        },
        "autoscaling: {minReplicas: 1, maxReplicas: 3}",
    ),
]

TYPOS = """\
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata: {name: orders}
spec:
  imag: flink:2.1
  flinkVersion: "2.1"
  drift: repair
"""


@pytest.mark.parametrize(("spec", "words"), ERRORS, ids=[words[:40] for _, words in ERRORS])
def test_a_mistake_gets_one_error_that_names_it(tmp_path: Path, spec: Object, words: str) -> None:
    (error,) = Folder(tmp_path).write({"a.yaml": spec}).messages("error")
    assert words in error


@pytest.mark.parametrize(("spec", "words"), WARNINGS, ids=[words[:40] for _, words in WARNINGS])
def test_what_has_no_effect_gets_a_warning(tmp_path: Path, spec: Object, words: str) -> None:
    report = Folder(tmp_path).write({"a.yaml": spec}).validate()
    (warning,) = report["diagnostics"]
    assert report["valid"]
    assert words in warning["message"]


def test_strict_fails_on_a_warning(tmp_path: Path) -> None:
    folder = Folder(tmp_path).write({"a.yaml": cluster(flinkVersion="2.3")})
    assert not folder.validate("--strict", ".")["valid"]


def test_every_error_is_reported_in_one_run_with_its_place(tmp_path: Path) -> None:
    Folder(tmp_path).write({"a.yaml": TYPOS, "b.yaml": "a:\n\tb: 1\n"})
    assert flinksync("validate", ".", status=1, cwd=tmp_path).stderr.splitlines() == [
        'a.yaml:5:3: unknown field "imag"; did you mean "image"?',
        'a.yaml:7:10: drift must be heal or report, not "repair"',
        "b.yaml:2:1: this line is indented with a tab; YAML takes only spaces",
    ]


def test_a_terminal_shows_the_line_with_a_caret(tmp_path: Path) -> None:
    Folder(tmp_path).write({"a.yaml": TYPOS})
    screen, terminal = pty.openpty()
    quiet = environment({"NO_COLOR": "1"})
    subprocess.run([BINARY, "validate", "."], cwd=tmp_path, stderr=terminal, env=quiet)
    os.close(terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    assert "    7 |   drift: repair\r\n      |          ^\r\n" in shown


def test_a_workflow_gets_annotations(tmp_path: Path) -> None:
    Folder(tmp_path).write({"a,b.yaml": TYPOS})
    output = flinksync("validate", "-o", "github", ".", status=1, cwd=tmp_path).stdout
    assert '::error file=a%2Cb.yaml,line=5,col=3::unknown field "imag"' in output


def test_a_path_that_does_not_exist_is_trouble(tmp_path: Path) -> None:
    assert "cannot read prod" in flinksync("validate", "prod", status=2, cwd=tmp_path).stderr
