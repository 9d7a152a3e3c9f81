"""The commands that wait for the agent, on session jobs."""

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
