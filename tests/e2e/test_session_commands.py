"""The commands that wait for the agent, on session jobs."""

import pytest
import yaml

from harness.ledger import Setup
from harness.program import flinksync
from harness.session_jobs import Host, SessionJob


def test_sync_does_not_wait_for_the_job_of_a_cluster_that_cannot_start(stage):
    host = Host(stage)
    orders = SessionJob(host, "orders")
    host.spec |= {"image": "lab.invalid/flink:missing", "upgrade": {"timeout": "5s"}}
    commit = host.push()

    result = stage.sync("--namespaces", stage.name, "--timeout", "60s", "-o", "json", status=1)

    job, cluster = result.json()["clusters"]
    assert cluster["outcome"] == job["outcome"] == "failed"
    assert "its session cluster shared" in job["message"]
    assert stage.repo.status(commit, orders.context).state == "failure"
    assert orders.command("status", "-o", "json").json()["cluster"] == "shared"


@pytest.mark.slow
def test_each_incident_command_acts_on_one_job_alone(stage):
    host = Host(stage, Setup("2.1", "kubernetes", 3))
    orders, clicks = SessionJob(host, "orders"), SessionJob(host, "clicks")
    host.spec["flinkConfiguration"]["jobmanager.scheduler"] = "adaptive"
    commit = host.push()
    stage.agent.start("--namespaces", stage.name)
    for member in (host, orders, clicks):
        member.expect_green(commit)
    neighbour = clicks.run()

    assert "held at 2 slots" in orders.command("hold", "--replicas", "2").stderr
    assert orders.flink.parallelism() == 2
    assert "needs 3 slots" in orders.command("hold", "--replicas", "3", status=1).stderr
    orders.command("unhold")
    stage.wait_for("Git's size", lambda: orders.flink.parallelism() == 1 and orders.is_ready())

    orders.command("restart")
    assert orders.savepoints() == {orders.restored_from()}
    orders.expect_progress()
    scales = [each for each in orders.history() if each["action"] == "scale"]
    assert (scales[0]["fromSlots"], scales[0]["slots"]) == (1, 2)
    advice = orders.command("recommend", "-o", "json").json()
    assert (advice["slots"], "busy" in advice) == (1, True)

    host.new_image()
    (stage.repo.work_tree / host.file).write_text(yaml.safe_dump(host.document()))
    plan = flinksync("plan", "-o", "json", cwd=stage.repo.work_tree).json()["clusters"]
    assert [each["name"] for each in plan[-1]["carriedJobs"]] == ["clicks", "orders"]

    path = orders.command("savepoint").stdout.strip()
    job_id = orders.flink.job_id()
    orders.command("restore", "--from", path)
    assert orders.flink.job_id() != job_id
    assert path.endswith(str(orders.restored_from()))
    assert clicks.run() == neighbour
    host.expect_only_its_jobs()
