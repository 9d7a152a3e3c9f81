"""A job at rest is asked little, and each kind of trouble is still seen within 15 s."""

import time

import pytest

from harness.ledger import Ledger, Setup
from harness.site import site_of

SEEN_WITHIN_S = 15
# The shortest for which a job may go without a checkpoint.
CHECKPOINT_WINDOW_S = 30
# The list of jobs, the requirements, and at times the checkpoints.
BRIEF_POLL = (2, 3)


def wait_for_brief_polls(ledger):
    site = site_of(ledger.stage.agent)

    def requests():
        return site.metric("flinksync_requests_total", target="flink")

    def next_poll_is_brief():
        before = requests()
        ledger.stage.wait_for("a poll", lambda: requests() > before)
        time.sleep(1)
        return requests() - before in BRIEF_POLL and ledger.is_ready()

    ledger.stage.wait_for("a brief poll", next_poll_is_brief)


def expect_seen(ledger, what, probe, since=None):
    since = since or time.time()
    ledger.stage.wait_for(what, lambda: probe(ledger.record()))
    assert time.time() - since <= SEEN_WITHIN_S, what


def fail_over_once(ledger):
    changed_at = ledger.flink.job()["last-modification"]
    ledger.marker("crash").touch()
    while ledger.flink.job()["last-modification"] == changed_at:
        time.sleep(0.05)
    ledger.marker("crash").unlink()


def require_parallelism(ledger, parallelism):
    path = f"/jobs/{ledger.flink.job_id()}/resource-requirements"
    requirements = ledger.flink.get(path)
    requirements[ledger.flink.vertices()[-1]["id"]]["parallelism"]["upperBound"] = parallelism
    ledger.flink.call("PUT", path, requirements)


@pytest.mark.parametrize("version", ["2.1", pytest.param("1.20", marks=pytest.mark.slow)])
def test_trouble_is_seen_in_time_by_brief_polls(stage, version):
    ledger = Ledger(stage, Setup(version))
    ledger.spec["drift"] = "report"
    ledger.spec["flinkConfiguration"] |= {
        "execution.checkpointing.timeout": "5s",
        "execution.checkpointing.tolerable-failed-checkpoints": "1000",
    }
    ledger.start()

    # Each trouble begins just after a poll, which is the worst moment.
    wait_for_brief_polls(ledger)
    fail_over_once(ledger)
    expect_seen(ledger, "the failover", lambda record: record.get("health", {}).get("restartedAt"))

    # With no slot for it, this changes no task.
    wait_for_brief_polls(ledger)
    require_parallelism(ledger, 2)
    expect_seen(ledger, "the requirement", lambda record: "parallelism is 2" in str(record))
    require_parallelism(ledger, 1)

    wait_for_brief_polls(ledger)
    ledger.marker("stall").touch()
    time.sleep(CHECKPOINT_WINDOW_S / 2)
    completed_at = ledger.flink.latest("completed")["latest_ack_timestamp"] / 1000
    assert ledger.is_ready()
    expect_seen(
        ledger,
        "the stalled checkpoints",
        lambda record: "checkpoints have stopped completing" in record["message"],
        completed_at + CHECKPOINT_WINDOW_S,
    )
    ledger.marker("stall").unlink()
    ledger.expect_progress()

    wait_for_brief_polls(ledger)
    ledger.flink.call("PATCH", f"/jobs/{ledger.flink.job_id()}?mode=cancel")
    expect_seen(ledger, "the end", lambda record: record["phase"] != "Running")
