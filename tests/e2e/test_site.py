"""The probes, the metrics and the JSON API, over made-up records."""

import pytest

from harness.scene import HOUR, MINUTE, SECRET
from harness.site import promtool
from screenshots import add_fleet


def test_promtool_accepts_the_metrics(scene):
    add_fleet(scene)
    scene.cluster('odd/na"me\\\n\u202e')
    promtool("check", "metrics", feed=scene.show().get("metrics").text)


def test_the_metrics_tell_each_clusters_phase_lag_and_ages(scene):
    scene.cluster("a/well", replicas=3).checkpointed(HOUR).saved(9 * HOUR).saved(2 * HOUR)
    scene.cluster("a/late").attempt(scene.commit("Next"), "pending", "waiting", 5 * HOUR)
    scene.cluster("a/broken").attempt(scene.commit("Bad"), "failed", "no", HOUR).drifted("a field")
    scene.cluster("a/blocked").enter("Blocked", "unknown state").wishes["hold"] = {}
    site = scene.show()

    def of(name, metric, **labels):
        return site.metric(f"flinksync_cluster_{metric}", namespace="a", name=name, **labels)

    assert of("well", "phase", phase="Running") == of("blocked", "phase", phase="Blocked") == 1
    assert of("blocked", "phase", phase="Running") is None
    assert (of("well", "replicas"), of("blocked", "replicas")) == (3, 0)
    assert (of("well", "held"), of("blocked", "held")) == (0, 1)
    assert (of("well", "drifted"), of("broken", "drifted")) == (0, 1)
    assert of("well", "commit_lag_seconds") == 0
    assert of("late", "commit_lag_seconds") == pytest.approx(5 * HOUR, abs=5 * MINUTE)
    assert [of(name, "commit_failed") for name in ("well", "late", "broken")] == [0, 0, 1]
    assert of("well", "checkpoint_age_seconds") == pytest.approx(HOUR, abs=5 * MINUTE)
    assert of("well", "savepoint_age_seconds") == pytest.approx(2 * HOUR, abs=5 * MINUTE)
    assert of("well", "checkpoint_interval_seconds") == 30
    assert of("well", "savepoint_interval_seconds") == 6 * HOUR
    assert of("late", "checkpoint_age_seconds") is of("late", "savepoint_age_seconds") is None


def test_an_action_is_counted_once_and_only_by_the_process_that_led(scene):
    cluster = scene.cluster("a/b").did(HOUR, "scale", (1, 2))
    site = scene.show()
    assert site.metric("flinksync_actions_total", action="scale", outcome="succeeded") == 0

    cluster.did(-1, "scale", (2, 3), tookMillis=1500).did(-1, "scale", (3, 4), tookMillis=40_000)
    cluster.did(-1, "upgrade", (4, 4), outcome="failed")
    scene.show()
    scene.agent["standby"] = True
    cluster.did(-2, "scale", (4, 5))
    scene.show()
    assert site.metric("flinksync_leader") == 0
    assert site.metric("flinksync_cluster_phase") is None
    scene.agent["standby"] = False
    scene.show()

    assert site.metric("flinksync_actions_total", action="scale", outcome="succeeded") == 2
    assert site.metric("flinksync_actions_total", action="upgrade", outcome="failed") == 1
    duration = "flinksync_action_duration_seconds"
    buckets = {"1": 0, "2": 1, "30": 1, "60": 2, "+Inf": 2}
    assert {
        le: site.metric(f"{duration}_bucket", action="scale", le=le) for le in buckets
    } == buckets
    assert site.metric(f"{duration}_sum", action="scale") == 41.5


def test_it_is_ready_once_git_has_been_read_and_stays_so_through_an_outage(scene):
    scene.agent["gitError"] = "cannot fetch"
    site = scene.show()
    assert (site.get("readyz").status, site.get("readyz").text) == (503, "cannot fetch\n")
    assert site.get("healthz").status == 200
    scene.commit("First")
    scene.show()
    assert site.get("readyz").status == 200
    assert site.metric("flinksync_git_up") == 0


def test_no_reply_holds_a_stored_spec(scene):
    add_fleet(scene)
    site = scene.show()
    assert SECRET in (scene.folder / "scene.json").read_text()
    one = "streaming/orders"
    for path in ("metrics", "api/agent", "api/status", f"api/status/{one}", f"api/history/{one}"):
        reply = site.get(path)
        assert reply.status == 200
        assert SECRET not in reply.text
        assert "jarURI" not in reply.text


def test_the_history_tells_what_each_known_commit_says(scene):
    commit = scene.commit("Raise the memory\n\nIt ran out.", author="checkout")
    huge = scene.commit("x" * 1_000_000)
    cluster = scene.cluster("a/b")
    for made in (commit, huge, "f" * 40, "HEAD"):
        cluster.did(HOUR, "upgrade", (1, 1), commit=made)
    notes = scene.show().json("api/history/a/b")["commits"]
    assert list(notes) == [commit]
    assert (notes[commit]["subject"], notes[commit]["author"]) == ("Raise the memory", "checkout")


def test_what_is_not_there_or_not_allowed_is_refused(scene):
    scene.cluster("a/b")
    site = scene.show()
    for path in ("api/status/a/c", "api/status/a", "api/history/", "nothing", "../tsconfig.json"):
        assert site.get(path).status == 404, path
    assert site.get("api/status/a/b", "POST").status == 405
    assert site.get("api/status/a/b", "DELETE").status == 501


def test_on_loopback_it_answers_to_no_foreign_name(scene):
    site = scene.show()
    for host in ("localhost:9000", "LOCALHOST", "[::1]:80", "127.0.0.2"):
        assert site.get("api/status", Host=host).status == 200, host
    for host in ("example.com", "127.0.0.1.example.com:8080", "localhost.example.com", "a b"):
        assert site.get("api/status", Host=host).status == 421, host
