"""`plan`, `validate` and `render` on session clusters and their jobs, from Git alone."""

import pytest

from harness import lab
from harness.program import flinksync
from harness.specs import merged
from harness.work_tree import WorkTree

OPERATORS = "flink.apache.org/v1beta1"


def made(kind, name, spec, version="flinksync.dev/v1"):
    metadata = {"name": name, "namespace": "shop"}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def session(name="shared", replicas=2, slots=4, **changes):
    spec = {
        "image": "flink:2.1.0",
        "flinkVersion": "2.1",
        "storage": "s3://bucket/flink",
        "taskManager": {"replicas": replicas, "slots": slots},
        "flinkConfiguration": {"jobmanager.scheduler": "adaptive"},
    }
    return made("FlinkCluster", name, merged(spec, changes))


def job(name, parallelism, cluster="shared", **fields):
    own = {"jarURI": f"https://jars.example.com/{name}.jar", "parallelism": parallelism}
    return made("FlinkJob", name, {"cluster": cluster, "job": own | fields})


def native_session(image="flink:1.20"):
    resource = {"resource": {"cpu": 1, "memory": "2Gi"}}
    spec = {
        "image": image,
        "flinkVersion": "v1_20",
        "serviceAccount": "flink",
        "flinkConfiguration": {"taskmanager.numberOfTaskSlots": "2"},
        "jobManager": resource,
        "taskManager": resource,
    }
    return made("FlinkDeployment", "native", spec, OPERATORS)


def operators_job(name, parallelism):
    own = job(name, parallelism)["spec"]["job"]
    return made("FlinkSessionJob", name, {"deploymentName": "native", "job": own}, OPERATORS)


@pytest.fixture
def tree(tmp_path):
    """Its jobs take 6 of the cluster's 8 slots."""
    tree = WorkTree(tmp_path)
    tree.commit(shared=session(), views=job("views", 4), funnels=job("funnels", 2))
    return tree


def changes(tree, status=0):
    planned = tree.clusters(status=status).values()
    return {each["name"]: each["action"] for each in planned if each["action"] != "none"}


def test_a_job_changes_alone_and_takes_slots_but_no_capacity(tree):
    tree.write(views=job("views", 4, entryClass="New"), funnels=job("funnels", 3))
    tree.write(new=job("new", 1))
    assert tree.markdown().splitlines()[4:7] == [
        "| shop/views | upgrade | job.entryClass (none) → New | native savepoint |  |",
        "| shop/new | create | a job on shared, parallelism 1 | starts empty | +1 slot |",
        "| shop/funnels | scale, in place | parallelism 2 → 3 | kept | +1 slot |",
    ]
    planned = tree.clusters()
    assert planned["shared"]["action"] == "none"
    assert (planned["funnels"]["cluster"], planned["funnels"]["slotChange"]) == ("shared", 1)
    for each in planned.values():
        assert each["capacity"] == each["surge"] == {"cpuMillis": 0, "memoryBytes": 0}
    assert "TaskManager" not in tree.plan().stdout


@pytest.mark.parametrize("store", ["none", "kubernetes"])
@pytest.mark.parametrize("version", ["2.1", "2.2"])
def test_a_clusters_upgrade_lists_each_job_and_its_state(tree, store, version):
    ha = {"highAvailability": {"type": store}}
    tree.commit(shared=session(**ha), idle=job("idle", 1, state="suspended"), dull=job("dull", 1))
    tree.write(
        shared=session(image="flink:next", flinkVersion=version, **ha),
        dull=job("dull", 1, upgradeMode="stateless", args=["afresh"]),
    )
    assert changes(tree) == dict.fromkeys(["dull", "funnels", "shared", "views"], "upgrade")
    cluster = tree.clusters()["shared"]
    assert [tuple(each.values()) for each in cluster["carriedJobs"]] == [
        ("dull", "lost", True),
        ("funnels", "kept", True),
        ("views", "kept", True),
    ]
    recovers = store != "none" and version == "2.1"
    assert ("recovers by HA" in cluster["assumptions"][0]) == recovers
    comment = tree.markdown()
    assert "Flink plan: 1 job loses state; 2 to upgrade, 2 jobs to carry over" in comment
    assert f"| views | {'native' if version == '2.1' else 'canonical'} savepoint |" in comment
    assert "| dull | **lost** |" in comment


def test_many_carried_jobs_share_a_row_and_take_no_place_in_the_wave(tree):
    jobs = {f"job{n}": job(f"job{n}", 1, f"c{n % 2}") for n in range(12)}
    tree.commit(c0=session("c0"), c1=session("c1"), **jobs)
    tree.write(c0=session("c0", image="flink:next"), c1=session("c1", image="flink:next"))
    comment = tree.markdown()
    assert "shop/job1 and 10 more | upgrade | their session cluster restarts" in comment
    assert "at a time" not in comment


def test_a_job_that_does_not_fit_is_refused_with_the_count_that_it_needs(tree):
    tree.write(a=job("a", 2), b=job("b", 1), c=job("c", 6))
    assert changes(tree, status=1) == {"a": "create", "b": "refused", "c": "refused"}
    text = tree.plan(status=1).stdout
    assert "shop/b: the job needs 1 slot, and shared has 0 free of 8" in text
    assert "The jobs of shop/shared need 4 TaskManagers in all, and its spec gives it 2." in text
    tree.write(shared=session(replicas=4))
    assert changes(tree) == {"a": "create", "b": "create", "c": "create", "shared": "scale"}


@pytest.mark.parametrize(
    ("views", "action"),
    [
        (None, "delete"),
        (job("views", 1), "scale"),
        (job("views", 4, state="suspended"), "suspend"),
        (job("views", 4, cluster="other"), "upgrade"),
    ],
)
def test_slots_that_a_job_gives_back_count_for_the_others_and_for_the_cluster(tree, views, action):
    tree.commit(other=session("other"))
    tree.write(views=views, funnels=job("funnels", 7))
    assert changes(tree) == {"funnels": "scale", "views": action}
    tree.write(funnels=job("funnels", 2), shared=session(replicas=1))
    assert changes(tree) == {"shared": "scale", "views": action}


def test_a_cluster_that_would_crowd_its_jobs_out_is_refused_and_leaves_them_alone(tree):
    for smaller in (session(replicas=1), session(slots=2)):
        tree.write(shared=smaller)
        assert changes(tree, status=1) == {"shared": "refused"}
    reason = tree.clusters(status=1)["shared"]["reasons"][0]
    assert reason.startswith("its job views cannot be carried over: the job needs 4 slots")
    assert reason.endswith("Give it 3 TaskManagers")


def test_a_job_with_errors_is_carried_over_and_one_that_is_refused_holds_its_cluster_up(tree):
    invalid = job("funnels", 2, jarUrl="misspelt")
    tree.write(shared=session(image="flink:next"), funnels=invalid)
    assert changes(tree, 1) == {"funnels": "refused", "shared": "upgrade", "views": "upgrade"}
    carried = tree.clusters(status=1)["shared"]["carriedJobs"]
    assert [each["name"] for each in carried] == ["funnels", "views"]

    tree.write(views=job("views", 7))
    assert changes(tree, 1) == {"funnels": "refused", "shared": "refused", "views": "refused"}
    reason = tree.clusters(status=1)["shared"]["reasons"][0]
    assert reason.startswith("its job views cannot be carried over: the job needs 7 slots")


def test_a_cluster_that_becomes_a_job_waits_for_the_jobs_that_still_name_it(tree):
    tree.commit(other=session("other"))
    tree.write(shared=job("shared", 1, cluster="other"))
    assert "still runs on it" in tree.clusters(status=1)["shared"]["waitReason"]


def test_a_cluster_is_deleted_only_after_its_jobs(tree):
    tree.commit(other=session("other"))
    tree.write(shared=None, views=None, funnels=job("funnels", 2, cluster="other"))
    assert changes(tree) == {"funnels": "upgrade", "shared": "delete", "views": "delete"}
    assert all("waitReason" not in each for each in tree.clusters().values())
    tree.write(funnels=made("FlinkJob", "funnels-v2", job("funnels", 2, "other")["spec"]))
    assert "its job funnels still runs on it" in tree.clusters(status=1)["shared"]["waitReason"]


def test_a_cluster_that_states_no_count_has_the_one_that_its_jobs_give_it(tmp_path):
    tree = WorkTree(tmp_path)
    tree.commit()
    tree.write(native=native_session(), a=operators_job("a", 3), b=operators_job("b", 2))
    assert "| a session cluster, 3 TaskManagers for its jobs |" in tree.markdown()
    rendered = flinksync("render", "-o", "json", tmp_path).json()["items"]
    assert {
        each["metadata"]["name"]: each["spec"]["replicas"]
        for each in rendered
        if each["kind"] == "Deployment"
    } == {
        "a-r1-submitter": 1,
        "b-r1-submitter": 1,
        "native-r1-jobmanager": 1,
        "native-r1-taskmanager": 3,
    }

    tree.commit()
    assert changes(tree) == {}
    tree.write(c=operators_job("c", 4))
    assert "| scale, in place | 3 → 5 TaskManagers for its jobs |  | +2 CPU," in tree.markdown()
    tree.write(c=None, a=None)
    assert tree.clusters()["native"]["replicasForJobs"] == 1
    assert "need 1 TaskManager, so it gives up the other 2 as they fall idle" in tree.markdown()


def test_the_example_is_a_cluster_with_two_jobs_that_fit(tmp_path):
    example = lab.ROOT / "examples/session/analytics.yaml"
    assert flinksync("validate", "--strict", example).stdout == "Valid: 1 cluster, 2 session jobs\n"
    listed = flinksync("validate", "-o", "json", example).json()["clusters"]
    assert [each.get("cluster") for each in listed] == [None, "analytics", "analytics"]
    tree = WorkTree(tmp_path)
    tree.commit()
    tree.write(analytics=example.read_text())
    assert list(changes(tree).values()) == ["create"] * 3
