"""Session jobs in the API, the metrics, `status`, `history` and a live plan, by made-up records."""

import pytest

from harness.made_load import give_load
from harness.program import flinksync
from harness.scene import HOUR
from harness.site import promtool
from harness.work_tree import WorkTree


def lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_a_jobs_slots_never_count_as_task_managers(scene):
    _, views, resting, gone = scene.session("a/shared", 4, views=6, resting=2, gone=1)
    views.did(9 * HOUR, "create", (0, 2), countsSlots=False)
    give_load(views.did(HOUR, "scale", (3, 6)), {"Source: views": 2}, lambda _: 100, 3 * HOUR)
    resting.enter("Suspended", "suspended")
    gone.enter("Deleted", "deleted")
    scene.session("b/shared", 1, other=1)
    scene.cluster("a/orders", 3)
    site = scene.show()

    job = site.json("api/status/a/views")
    assert (job["cluster"], job["slots"], job["replicas"]) == ("shared", 6, 0)
    session = site.json("api/status/a/shared")
    assert (session["replicas"], session["totalSlots"]) == (4, 8)
    assert [(each["name"], each["slots"]) for each in session["jobs"]] == [
        ("resting", 0),
        ("views", 6),
    ]
    assert not {"cluster", "slots", "totalSlots", "jobs"} & set(site.json("api/status/a/orders"))
    as_application, entry = site.json("api/history/a/views")["history"]
    assert (as_application["replicas"], as_application.get("slots")) == (2, None)
    assert (entry["fromSlots"], entry["slots"], entry.get("replicas")) == (3, 6, None)

    advice = site.json("api/advice/a/views")
    assert (advice["slots"], advice["advisedSlots"], advice.get("replicas")) == (6, 1, None)
    assert site.json("api/advice")["capacity"] == {"cpuMillis": 0, "memoryBytes": 0}

    assert site.metric("flinksync_cluster_replicas", name="views") is None
    assert site.metric("flinksync_cluster_advised_replicas", name="views") is None
    assert site.metric("flinksync_session_job_slots", name="views", session="shared") == 6
    assert site.metric("flinksync_session_job_advised_slots", name="views") == 1
    assert site.metric("flinksync_session_job_slots", name="orders") is None
    assert site.metric("flinksync_session_slots", namespace="a") == 8
    assert site.metric("flinksync_cluster_phase", name="views", phase="Running") == 1
    promtool("check", "metrics", feed=site.get("metrics").text)


@pytest.fixture
def family(stage, scene):
    """A cluster of 8 slots, and its jobs of 4 and 2."""
    return scene.session(f"{stage.name}/shared", 4, views=4, funnels=2)


def store(stage, family):
    """Puts the records into the lab, and gives a repository of their specs."""
    (stage.scratch / "specs").mkdir()
    tree = WorkTree(stage.scratch / "specs")
    for member in family:
        member.store(stage.kube, stage.name)
    tree.commit(**{member.name: member.document() for member in family})
    return tree


def test_the_commands_show_each_job_with_its_cluster(stage, scene, family):
    views = family[1].did(HOUR, "scale", (2, 4), cause="hold")
    give_load(views, {"Source: views": 2}, lambda _: 100, 3 * HOUR)
    store(stage, family)
    where = ("-n", stage.name)

    table = lines(flinksync("status", *where))
    assert table[0].startswith("NAME CLUSTER PHASE REPLICAS PARALLELISM")
    assert table[1].startswith("funnels shared Running 2 slots 2 ")
    assert table[2].startswith("shared - Running 4 - ")
    session = lines(flinksync("status", "shared", *where))
    assert {"TaskManagers: 4", "Slots: 8"} <= set(session)
    assert session[-2:] == [table[1], table[3]]
    jobs = flinksync("status", "shared", *where, "-o", "json").json()["jobs"]
    assert jobs[1] == flinksync("status", "views", *where, "-o", "json").json()

    job = flinksync("status", "views", *where)
    assert {f"Session job: {stage.name}/views", "Runs on: shared", "Slots: 4"} <= set(lines(job))
    assert " scale hold 2 → 4 slots " in lines(flinksync("history", "views", *where))[1]
    advice = flinksync("recommend", "views", *where, "--agent-url", scene.show().url)
    assert "Slots 4 → 1" in lines(advice)
    assert "TaskManager" not in job.stdout + advice.stdout


def test_a_live_plan_goes_by_the_jobs_as_they_run(stage, family):
    session, views, funnels = family
    funnels.record["current"]["replicas"] = funnels.record["current"]["parallelism"] = 4
    funnels.record["held"] = True
    tree = store(stage, family)

    views.replicas = 5
    tree.write(views=views.document())
    assert tree.clusters()["views"]["action"] == "scale"
    refusal = tree.clusters("--live", status=1)["views"]["reasons"][0]
    assert "needs 5 slots, and shared has 4 free of 8 (funnels has 4)" in refusal

    views.replicas, session.version = 4, "2.0.0"
    tree.write(views=views.document(), shared=session.document())
    planned = tree.clusters("--live")
    assert "its job funnels is on hold" in planned["shared"]["waitReason"]
    assert planned["views"]["action"] == "none"


def test_slots_that_jobs_by_hand_take_are_shown_and_are_not_given_out(stage, family):
    session, views, _ = family
    session.record["slotsByHand"] = 2
    tree = store(stage, family)
    shown = lines(flinksync("status", "shared", "-n", stage.name))
    assert "Slots: 8; jobs that are not in Git take 2" in shown

    views.replicas, session.replicas = 7, 5
    tree.write(views=views.document(), shared=session.document())
    assert tree.clusters("--live", status=1)["views"]["reasons"][0].endswith("6 TaskManagers")


def test_a_live_plan_of_the_clusters_file_alone_still_lists_its_jobs(stage, family):
    tree = store(stage, family)

    def actions():
        plan = flinksync("plan", "-o", "json", "prod/shared.yaml", cwd=tree.folder).json()
        return {each["name"]: each["action"] for each in plan["clusters"]}

    assert actions() == {"shared": "none"}
    family[0].version = "2.0.0"
    tree.write(shared=family[0].document())
    assert actions() == dict.fromkeys(["funnels", "shared", "views"], "upgrade")
