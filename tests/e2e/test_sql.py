"""A SQL job on real Flink, judged by the audit."""

import json

import pytest

from harness.ledger import Setup
from harness.outcomes import expect_rejected_with_the_job_running, expect_rolled_back
from harness.sql import SqlLedger
from harness.zoo import ZOO

slow = pytest.mark.slow
WATERMARK = ", ts AS LOCALTIMESTAMP, WATERMARK FOR ts AS ts"
MISFIT = "the SQL does not fit the job's state: OverAggregate"


def started(stage, setup=None):
    job = SqlLedger(stage, setup)
    job.start()
    job.expect_progress()
    return job


def deploy_new_version(job):
    job.new_version()
    job.deploy()
    job.expect_progress()


def operators(job):
    return " ".join(vertex["name"] for vertex in job.flink.vertices())


def all_that_others_can_read(job):
    texts = [job.kube.kubectl("get", "cm,deploy,pods,flinkclusters,controllerrevisions", "-ojson")]
    texts += [job.kube.kubectl("logs", pod, "--all-containers") for pod in job.pods()]
    texts += [json.dumps(job.flink.of_job(path)) for path in ("", "/config", "/jobmanager/config")]
    return "\n".join([*texts, job.stage.agent.log()])


@pytest.mark.parametrize(
    "version", ["2.1", *(pytest.param(each, marks=slow) for each in ("1.18", "1.20", "2.2"))]
)
def test_a_sql_job_is_edited_refused_and_rolled_back(stage, version):
    job = started(stage, Setup(version))
    assert job.flink.job()["name"] == "counts; ${{ x }} $(HOME)"
    assert "se;cret" not in all_that_others_can_read(job)

    # The audit would find numbers twice if the source lost its place, and wrong counts.
    job.filter, job.more_columns = "WHERE n >= 0", WATERMARK
    deploy_new_version(job)
    assert "WatermarkAssigner" in operators(job)

    job.keys = 32
    expect_rejected_with_the_job_running(job, MISFIT)
    assert "allowNonRestoredState" in job.history()[-1]["message"]

    job.spec["upgrade"] = {"preflight": False}
    expect_rolled_back(job, MISFIT)


@slow
def test_bad_sql_is_red_with_its_line_or_rolled_back(stage):
    job = started(stage)

    job.filter = "\nWHERE nope > 0"
    line = job.sql().count("\n")
    expect_rejected_with_the_job_running(job, f"/counts.sql:{line}: Column 'nope' not found")

    job.filter = "WHERE 1 / (n - n) > 0"
    expect_rolled_back(job, "by zero")


@slow
def test_the_state_outlasts_a_new_flink_a_rescale_and_a_failover(stage):
    job = SqlLedger(stage, Setup("1.20"))
    job.more_columns, job.more_options = WATERMARK, ", 'scan.parallelism' = '1'"
    job.start()
    job.expect_progress()

    job.setup, job.more_columns = Setup("2.1"), ""
    job.spec = job.first_spec()
    deploy_new_version(job)
    assert "WatermarkAssigner" not in operators(job)

    job.spec["taskManager"]["replicas"] = 2
    job.deploy()
    job.expect_progress()
    job.expect_task_managers(2)

    job.kube.kubectl("delete", "pod", *job.pods("jobmanager"))
    job.expect_failover()


@slow
def test_the_guard_needs_neither_a_running_job_nor_its_record(stage):
    job = started(stage)
    stage.agent.stop()
    job.kube.kubectl("delete", "flinkcluster", job.name)
    job.keys = 32
    commit = job.push()
    stage.agent.start()
    assert MISFIT in job.expect_red(commit).description

    job.spec["job"]["state"] = "suspended"
    job.deploy()
    job.spec["job"]["state"] = "running"
    assert MISFIT in job.expect_red(job.push()).description

    job.keys = 64
    deploy_new_version(job)


@slow
def test_the_way_out_keeps_the_sources_place_and_counts_anew(stage):
    job = started(stage)
    job.keys = 32
    job.spec["job"]["allowNonRestoredState"] = True
    job.new_version()

    job.deploy()

    assert "started OverAggregate" in job.history()[-1]["message"]
    stage.wait_for("new output", lambda: job.records("v1"))
    first = min(job.records("v1"))
    assert (first.number, first.count_for_key) == (max(job.records("v0")).number + 1, 1)


@slow
@pytest.mark.parametrize("version", ["1.20", "2.1"])
def test_a_function_comes_from_a_jar_and_set_reaches_the_checkpoints(stage, version):
    job = SqlLedger(stage, Setup(version))
    job.millis = "MILLIS()"
    job.preamble = f"""
        SET 'execution.checkpointing.interval' = '3s';
        CREATE FUNCTION MILLIS AS 'zoo.Sql$Millis' USING JAR 'file://{ZOO}/zoo.jar';"""
    job.start()
    job.expect_progress()
    assert job.flink.of_job("/checkpoints/config")["interval"] == 3000

    job.preamble = "CREATE FUNCTION MILLIS AS 'zoo.Sql$Millis';"
    job.spec["flinkConfiguration"]["pipeline.classpaths"] = f"file://{ZOO}/zoo.jar"
    deploy_new_version(job)


@slow
def test_a_batch_runs_to_its_end(stage):
    job = SqlLedger(stage)
    sql = """
        CREATE TABLE total (n INT) WITH (
            'connector' = 'filesystem', 'path' = '$(OUTPUT)', 'format' = 'csv');
        INSERT INTO total SELECT SUM(n) FROM (VALUES (40), (2)) AS t (n);"""
    job.spec["job"] |= {"sqlFile": None, "sql": sql, "upgradeMode": "stateless"}
    del job.spec["flinkConfiguration"]["execution.checkpointing.interval"]
    job.spec["flinkConfiguration"]["execution.runtime-mode"] = "batch"

    job.start()

    (part,) = stage.wait_for("the result", lambda: list(job.output.glob("part-*")))
    assert part.read_text() == "42\n"
