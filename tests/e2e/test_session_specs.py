"""FlinkJob and FlinkSessionJob files, through the offline commands."""

import jsonschema
import pytest
import yaml

from harness.builders import names
from harness.kube import Object
from harness.program import flinksync
from harness.specs import Folder, cluster, document, merged, pod_template
from harness.work_tree import WorkTree

JAR = {"jarURI": "https://example.com/orders.jar"}
SESSION = {"image": "flink:2.1", "flinkVersion": "2.1", "storage": "s3://bucket/flink"}
CHECKPOINTS = "execution.checkpointing.dir"
FLAT = {"execution.checkpointing.create-subdir": False}


def session(name: str = "shared", **changes: object) -> Object:
    return document("FlinkCluster", merged(SESSION, changes), name)


def job(name: str = "orders", **changes: object) -> Object:
    return document("FlinkJob", merged({"cluster": "shared", "job": JAR}, changes), name)


def session_job(**changes: object) -> Object:
    return document("FlinkSessionJob", merged({"deploymentName": "shared", "job": JAR}, changes))


def defaults(**spec: object) -> Object:
    return document("FlinkDefaults", spec, "defaults")


def inside(namespace: str, spec: Object) -> Object:
    return merged(spec, {"metadata": {"namespace": namespace}})


def text(*documents: Object) -> str:
    return yaml.safe_dump_all(documents, sort_keys=False)


def config_of(folder: Folder, name: str = "orders") -> dict[str, str]:
    files = folder.render().one("ConfigMap", f"{name}-r1-config")["data"]
    return dict(yaml.safe_load(files["config.yaml"]))


ERRORS = [
    ([job()], "there is no cluster default/shared for this job to run on; add a FlinkCluster"),
    ([job(cluster="shard"), session()], 'did you mean "shared"?'),
    ([job(), inside("other", session())], "is in the namespace other, and this job in default"),
    ([job(), session(job=JAR)], "shared runs an application"),
    ([job(), job("shared", cluster="real"), session("real")], "shared is a session job"),
    ([job("shared"), session()], "jobs and clusters share the names of a namespace"),
    ([job("orders.v2"), session()], "lower-case letters, digits and inner dashes"),
    ([job(cluster=None), session()], "spec.cluster is required"),
    ([job(deploymentName="shared"), session()], "a FlinkJob names its cluster in spec.cluster"),
    ([session_job(cluster="shared"), session()], "names its cluster in spec.deploymentName"),
    ([cluster(cluster="shared")], "only a FlinkJob has spec.cluster"),
    ([job(image="other:1"), session()], "only a cluster has spec.image"),
    ([job(restTLS={"secretName": "a"}), session()], "only a cluster has spec.restTLS"),
    ([job(autoscaling={"maxReplicas": 2}), session()], "a session job is not autoscaled"),
    ([job(job={"parallelismPerTaskManager": 2}), session()], "no TaskManagers of its own"),
    ([job(job={"jarURI": None}), session()], "job.entryClass is enough"),
    ([job(job={"jarURI": "http://a/b.jar"}), session()], "over plain HTTP"),
    ([job(), session(storage=None)], "here or on its cluster, or job.upgradeMode: stateless"),
    ([job(storage="file:///data"), session()], "is on the JobManager pod's own disk"),
    ([job(flinkConfiguration={"high-availability": "zookeeper"}), session()], "set it on shared"),
    ([job(flinkConfiguration={"s3.endpoint": "http://a"}), session()], "set it on shared"),
    (
        [job(job={"parallelism": 9}), session(flinkConfiguration={"pipeline.max-parallelism": 8})],
        "above job.maxParallelism of 8",
    ),
    (
        [job(), session(flinkConfiguration={"execution.savepoint.path": "s3://a/savepoint-1"})],
        "cannot be meant for all of its jobs",
    ),
    (
        [job(), session(flinkConfiguration=FLAT | {CHECKPOINTS: "s3://a"})],
        "the jobs of shared would overwrite each other's checkpoints",
    ),
    ([job() | {"kind": "FlinkJbo"}, session()], 'did you mean "FlinkJob"?'),
    ([job() | {"apiVersion": "example.com/v1"}, session()], "is flinksync.dev/v1"),
]

WARNINGS = [
    (session_job(flinkConfiguration={"s3.endpoint": "http://a"}), "set it on shared"),
    (job(flinkConfiguration={"taskmanager.numberOfTaskSlots": 2}), "set it on shared"),
    (job(flinkConfiguration={"jobmanager.scheduler": "adaptive"}), "set it on shared"),
    (session_job(flinkConfiguration={"job.autoscaler.enabled": True}), "is not autoscaled"),
    (job(upgrade={"strategy": "recreate"}), "upgrade.strategy has no effect"),
    (job(job={"args": ["--password", "hunter2"]}), "looks like a secret"),
]


def test_each_mistake_gets_one_error_in_its_file(tmp_path):
    for number, (documents, expected) in enumerate(ERRORS):
        folder = Folder(tmp_path / str(number)).write({"a.yaml": text(*documents)})
        (error,) = [
            each for each in folder.validate()["diagnostics"] if each["severity"] == "error"
        ]
        assert expected in error["message"]
        assert error["file"] == "a.yaml"


def test_what_has_no_effect_on_a_job_gets_a_warning_and_stays_the_clusters(tmp_path):
    folder = Folder(tmp_path).write({"shared.yaml": session(), "a.yaml": job()})
    plain = config_of(folder)
    for spec, expected in WARNINGS:
        (warning,) = folder.write({"a.yaml": spec}).messages("warning")
        assert expected in warning
        assert config_of(folder) == plain


def test_a_copy_of_the_clusters_configuration_gets_no_warning(tmp_path):
    keys = {"taskmanager.numberOfTaskSlots": "2", "high-availability": "kubernetes", "s3.a": "b"}
    documents = text(session(flinkConfiguration=keys), job(flinkConfiguration=keys))
    assert Folder(tmp_path).write({"a.yaml": documents}).validate()["diagnostics"] == []


def test_a_job_that_is_read_without_its_cluster_is_told_where_that_is(tmp_path):
    WorkTree(tmp_path).commit(shared=session(), orders=job())
    (error,) = Folder(tmp_path).messages("error", "prod/orders.yaml")
    assert "if it is the one in prod/shared.yaml, give that path too" in error


def test_a_clusters_error_is_one_of_its_jobs_and_deletes_none(tmp_path):
    tree = WorkTree(tmp_path)
    tree.commit(shared=session(), orders=job())
    tree.write(shared=session(flinkVersion="old"))
    plan = tree.plan("-o", "json", status=1).json()
    assert "delete" not in {each["action"] for each in plan["clusters"]}
    assert any("the cluster shared has errors" in str(each) for each in plan["errors"])


@pytest.mark.parametrize("kind", [job, session_job])
def test_a_job_whose_file_is_damaged_is_not_deleted(tmp_path, kind):
    tree = WorkTree(tmp_path)
    tree.commit(shared=session(), orders=kind())
    for damaged in ("", text(kind())[:30], text(kind() | {"apiVersion": "a.io/v1", "spec": {}})):
        tree.write(orders=damaged)
        plan = tree.plan("-o", "json", status=1).json()
        assert "delete" not in {each["action"] for each in plan["clusters"]}


def test_a_job_takes_nothing_from_a_cluster_whose_file_is_cut_short(tmp_path):
    tree = WorkTree(tmp_path)
    whole = text(session(savepoints={"keep": 100}))
    tree.commit(shared=whole, orders=job())
    tree.write(shared=whole.removesuffix("00\n"))
    assert not tree.clusters(status=1)["orders"]["valid"]


def test_two_jobs_may_share_a_checkpoint_folder_only_by_job_id(tmp_path):
    def with_keys(keys):
        jobs = [job(name, flinkConfiguration=keys) for name in ("one", "two")]
        return Folder(tmp_path).write({"a.yaml": text(session(), *jobs)}).messages("error")

    assert with_keys({CHECKPOINTS: "s3://a"}) == []
    assert with_keys(FLAT) == []
    first, second = with_keys(FLAT | {CHECKPOINTS: "s3://a"})
    assert "this job and default/two would overwrite" in first
    assert "this job and default/one would overwrite" in second


def test_what_only_looks_like_a_job_is_left_alone(tmp_path):
    theirs = {"apiVersion": "example.com/v1", "kind": "FlinkJob", "metadata": {"name": "a"}}
    files = {
        "theirs.yaml": theirs | {"spec": {"jarPath": "/a.jar"}},
        "alerts.yaml": "{{ if .a }}\nalert: FlinkJobManagerDown\nclass: a.FlinkJob\n{{ end }}: [",
        "shared.yaml": session(),
    }
    report = Folder(tmp_path).write(files).validate("--strict", ".")
    assert names(report) == ["default/shared"]


def test_an_exported_job_is_read_and_must_name_its_newest_state(tmp_path):
    path = "s3://bucket/savepoint-1a2b"
    exported = session_job(
        job={"args": [], "parallelism": 0, "state": "running", "upgradeMode": "savepoint"},
        flinkConfiguration={},
    )
    exported["metadata"] |= {"uid": "1", "finalizers": ["flinksessionjobs.flink.apache.org/f"]}
    exported["status"] = {"jobStatus": {"state": "FINISHED", "upgradeSavepointPath": path}}
    folder = Folder(tmp_path).write({"shared.yaml": session(), "a.yaml": exported})
    assert "the job would start empty" in folder.messages("error")[0]
    exported["spec"]["job"]["initialSavepointPath"] = path
    assert folder.write({"a.yaml": exported}).validate()["diagnostics"] == []


def test_defaults_reach_a_job_once(tmp_path):
    files = {
        "defaults.yaml": defaults(
            **SESSION,
            taskManager={"slots": 2},
            job={"parallelism": 3},
            flinkConfiguration={"a.a": "root", "a.b": "root", "a.c": "root"},
        ),
        "shared.yaml": session(storage="s3://other", flinkConfiguration={"a.b": "cluster"}),
        "jobs/defaults.yaml": defaults(
            cluster="shared", flinkConfiguration={"a.c": "${{ cluster.name }}", "rest.port": 1}
        ),
        "jobs/orders.yaml": job(cluster=None),
    }
    folder = Folder(tmp_path).write(files)
    config = config_of(folder)
    assert folder.validate()["diagnostics"] == []
    assert [config[key] for key in ("a.a", "a.b", "a.c")] == ["root", "cluster", "orders"]
    assert config["parallelism.default"] == "3"
    assert config[CHECKPOINTS] == "s3://other/default/orders/checkpoints"


def test_a_job_takes_a_template_and_a_file_of_sql(tmp_path):
    spec = {"cluster": "${{ params.ON }}", "job": {"parallelism": "${{ params.WIDTH }}"}}
    parameters = {"ON": {"default": "shared"}, "WIDTH": {"type": "integer"}}
    own = {"template": "query", "parameters": {"WIDTH": 4}, "job": {"sqlFile": "a.sql"}}
    files = {
        "shared.yaml": session(),
        "template.yaml": document("FlinkTemplate", spec, "query", parameters=parameters),
        "orders.yaml": document("FlinkJob", own),
        "a.sql": "INSERT INTO b SELECT * FROM a;\n",
    }
    folder = Folder(tmp_path).write(files)
    assert config_of(folder)["parallelism.default"] == "4"
    assert "INSERT INTO b" in str(folder.render().one("ConfigMap", "orders-r1-config"))


def test_a_job_needs_its_clusters_objects(tmp_path):
    reader = pod_template({"envFrom": [{"configMapRef": {"name": "env"}}]})
    env = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "env"}, "data": {"a": "b"}}
    folder = Folder(tmp_path).write({"a.yaml": text(session(podTemplate=reader), job(), env)})
    rendered = folder.render()
    mounted = rendered.main("submitter")["envFrom"]
    assert mounted == rendered.main("jobmanager")["envFrom"]
    assert mounted[0]["configMapRef"]["name"].startswith("env-copy-")
    assert rendered.pod("submitter")["serviceAccountName"] == "shared-flink"


@pytest.mark.parametrize("kind", [job, session_job])
@pytest.mark.parametrize("host", ["FlinkCluster", "FlinkDeployment"])
def test_a_job_follows_the_name_that_kustomize_gives_its_cluster(tmp_path, kind, host):
    files = {
        "base/kustomization.yaml": "resources: [a.yaml]",
        "base/a.yaml": text(document(host, SESSION, "shared"), kind()),
        "prod/kustomization.yaml": "namespace: prod\nnamePrefix: eu-\nresources: [../base]",
    }
    report = Folder(tmp_path).write(files).validate("prod")
    assert report["valid"]
    assert names(report) == ["prod/eu-orders", "prod/eu-shared"]


def test_a_job_follows_a_cluster_that_is_renamed_in_a_folder_beside_it(tmp_path):
    files = {
        "kustomization.yaml": "resources: [cluster, jobs]",
        "cluster/kustomization.yaml": "nameSuffix: -v2\nresources: [a.yaml]",
        "cluster/a.yaml": session(),
        "jobs/kustomization.yaml": "resources: [a.yaml]",
        "jobs/a.yaml": job(),
    }
    assert Folder(tmp_path).write(files).validate()["diagnostics"] == []


def test_a_chart_gives_jobs_to_a_cluster_in_a_plain_file(tmp_path):
    template = text(session_job()).replace("name: orders", "name: {{ .Release.Name }}")
    files = {
        "shared.yaml": session(),
        "release.yaml": document("FlinkChart", {"chart": "chart"}, "clicks"),
        "chart/Chart.yaml": "apiVersion: v2\nname: job\nversion: 1.0.0\n",
        "chart/templates/job.yaml": template,
    }
    report = Folder(tmp_path).write(files).validate("--strict", ".")
    assert report["valid"]
    assert names(report) == ["default/clicks", "default/shared"]


def test_the_schema_knows_which_kind_has_which_field():
    is_valid = jsonschema.Draft7Validator(flinksync("schema").json()).is_valid
    assert all(map(is_valid, [job(), session_job(), defaults(cluster="a", image="b")]))
    wrong = [
        job(image="a"),
        job(deploymentName="a"),
        session_job(cluster="a"),
        session(cluster="a"),
    ]
    assert not any(map(is_valid, wrong))
