"""What the status page tells of a cluster in trouble, and of what surrounds it."""

import re

from harness.scene import HOUR, MINUTE, ago

TRACE = (
    "java.lang.IllegalStateException: no topic\n\tat a.B.c(B.java:1)\nCaused by: x\n\t... 3 more"
)


def test_a_troubled_cluster_has_the_agents_next_step_and_the_stack_trace(scene, browser):
    scene.cluster("a/well").threw(TRACE)
    cluster = scene.cluster("a/b").enter("Unhealthy", "the job keeps failing").threw(TRACE)
    cluster.record["trouble"] = {"jobSince": ago(14 * MINUTE)}
    site = scene.show()
    trouble = site.json("api/status/a/b")["trouble"]
    browser.open(site.url)
    assert browser.texts(".next") == [f"For 14 min. {trouble['nextStep']}"]

    browser.open(site.url + "?cluster=a/b")
    assert browser.texts("h2")[:2] == ["What to do next", "Stack trace"]
    assert browser.texts("#next .step") == [trouble["nextStep"]]
    assert browser.texts("#next code") == trouble["commands"] != []
    browser.element("#next button").click()
    browser.expect("#toast", ["Copied the command"])
    assert browser.clipboard() == trouble["commands"][0]
    browser.element("#trace button").click()
    browser.expect("#toast", ["Copied the stack trace"])
    assert browser.clipboard() == TRACE

    browser.open(site.url + "?cluster=a/well")
    assert browser.texts("#next") == []
    assert browser.texts("h2")[-2:] == ["Stack trace", "Timeline"]


def test_a_running_cluster_that_needs_a_person_is_not_listed_as_well(scene, browser):
    scene.cluster("a/well")
    scene.cluster("b/stuck").record["objectsProblem"] = "Ingress stuck is forbidden"
    scene.cluster("c/old").attempt(scene.commit("Bad"), "refused", "no", HOUR)
    browser.open(scene.show().url)
    assert browser.texts("h1") == ["2 of 3 clusters need attention"]
    assert browser.texts("tbody th") == ["c/old", "b/stuck", "a/well"]
    assert browser.texts(".tag") == ["Commit failed", "Needs attention"]
    assert browser.texts(".now div")[1] == "Ingress stuck is forbidden"


def test_drift_does_not_hide_other_trouble(scene, browser):
    scene.cluster("a/lasting").drifted("a field").more_spec["drift"] = "report"
    scene.cluster("b/passing").drifted("a field")
    worse = scene.cluster("c/worse").drifted("a field")
    worse.more_spec["drift"] = "report"
    worse.record["certificateExpiresSoon"] = True
    browser.open(scene.show().url)
    assert browser.driver.title == "(1) prod · flinksync"
    assert browser.texts("tbody th") == ["c/worse", "a/lasting", "b/passing"]
    assert browser.texts(".tag") == ["Needs attention", "Drifted", "Drifted", "Drifted"]


def test_the_end_of_a_log_is_shown_with_no_cause_picked_from_it(scene, browser):
    log = "WARN retrying\nCaused by: java.net.ConnectException\nPod b has crashed: OOMKilled"
    scene.cluster("a/b").enter("Unhealthy", "it went over its memory limit").threw(log)
    browser.open(scene.show().url + "?cluster=a/b")
    assert browser.texts("#trace > :not(header)") == [log]


def test_commands_and_paths_in_a_message_can_be_copied(scene, browser):
    delete = "kubectl delete deployments,services,configmaps -n a -l a.dev/cluster=b,release=3"
    restore = "flinksync restore b -n a --from 's3://x/it'\\''s \"odd\"'"
    message = (
        f'remove it with "{delete}", then run "{restore}" or `flinksync retry b`. '
        "It's in s3a://x/chk-1, file:/data/chk-2 (or gs://x/v1.2/chk-3). "
        'Cut short are s3://x/savepoint-8f... and "kubectl delete pods -n a...'
    )
    scene.cluster("a/b").enter("Blocked", message)
    browser.resize(390, 800)
    browser.open(scene.show().url + "?cluster=a/b")
    assert browser.run("return document.querySelector('#message').textContent") == message
    paths = ["s3a://x/chk-1", "file:/data/chk-2", "gs://x/v1.2/chk-3"]
    assert browser.texts("#message code") == [delete, restore, "flinksync retry b", *paths]
    assert not browser.overflows()
    browser.element("#message button").click()
    browser.expect("#toast", ["Copied the command"])
    assert browser.clipboard() == delete


def job_drifted(scene, name):
    cluster = scene.cluster(f"a/{name}")
    cluster.record["drift"] = {"job": "a field of the job", "since": ago(MINUTE)}
    return cluster


def test_the_drift_outlook_knows_each_wait_and_what_stays(scene):
    backs_off = {"health": {"recoveries": 9, "recoveredAt": ago(10 * MINUTE)}}
    failed = {"outsideCount": {"failed": 2, "failedAt": ago(MINUTE)}}
    foreign = {"trouble": {"phaseReason": "foreignJob"}}
    stopped = {"current": {}, "phase": "Failed"}
    restart = r"in 19m\w*, since restarts back off"
    rescale = r"in 8m\w*, since the last rescale failed"
    cases = [
        (False, backs_off | stopped, restart),
        (False, stopped, "now"),
        (False, backs_off, "now"),
        (False, failed, rescale),
        (False, {"outsideCount": {"failed": 5, "failedAt": ago(MINUTE)}}, "now"),
        (False, {"outsideCount": {"failed": 2, "failedAt": ago(HOUR)}}, "now"),
        (True, backs_off, f"now, but a changed pod template only {restart}"),
        (True, backs_off | stopped, f"now, but the stopped job only {restart}"),
        (True, failed, f"now, but a changed count only {rescale}"),
        (True, foreign, r"now\. The rest stays: the agent never cancels a job that is not in Git"),
    ]
    for number, (objects_too, facts, _) in enumerate(cases):
        record = job_drifted(scene, f"c{number}").record
        record |= facts
        record["drift"] |= {"objects": "a field"} if objects_too else {}
    site = scene.show()
    for number, (_, _, words) in enumerate(cases):
        drift = site.json(f"api/status/a/c{number}")["live"]["drift"]
        assert drift["willHeal"], number
        assert re.fullmatch(words, drift["outlook"]), number


def test_the_agent_says_whether_drift_will_be_healed(scene, browser):
    def drifted(name):
        return scene.cluster(f"a/{name}").drifted("a field")

    drifted("plain")
    drifted("reported").more_spec["drift"] = "report"
    held = drifted("held")
    held.wishes["hold"], held.record["held"] = {}, True
    drifted("busy").operate("upgrade", "verify", "a new image")
    drifted("healing").operate("restart", "verify", "a field", "drift")
    drifted("fought").record["drift"] |= {"heals": 30, "healedAt": ago(0)}
    drifted("unproven").record["current"]["proven"] = False
    job_drifted(scene, "foreign").record["trouble"] = {"phaseReason": "foreignJob"}
    job_drifted(scene, "blocked").enter("Blocked", "its state is unknown")
    homeless = job_drifted(scene, "homeless").enter("Failed", "…")
    homeless.record["trouble"] = {"phaseReason": "session"}
    site = scene.show()

    for name, heals, words in [
        ("plain", True, "now"),
        ("reported", False, 'the spec has "drift: report"'),
        ("held", False, "the cluster is on hold"),
        ("busy", True, "after the upgrade that is under way"),
        ("healing", True, "by the restart that is under way"),
        ("fought", True, "slows down"),
        ("unproven", True, "only once the job is green"),
        ("foreign", False, "never cancels a job"),
        ("blocked", False, "blocked"),
        ("homeless", False, "blocked"),
    ]:
        status = site.json(f"api/status/a/{name}")
        assert status["live"]["drift"]["willHeal"] == heals == ("trouble" not in status), name
        assert words in status["live"]["drift"]["outlook"]
    browser.open(site.url + "?cluster=a/plain")
    assert browser.texts(".outlook") == ["It will be healed now"]


TLS = [{"hosts": ["*.example.com"], "secretName": "certificate"}]


def test_flinks_address_comes_from_the_ingress_or_is_left_out(scene):
    cases = [
        ({"template": "{{name}}.example.com"}, "http://c0.example.com/"),
        ({"template": "{{name}}.example.com", "tls": TLS}, "https://c1.example.com/"),
        ({"template": "deep.flink.example.com", "tls": TLS}, "http://deep.flink.example.com/"),
        ({"template": "x.test", "tls": [{"secretName": "s"}]}, "https://x.test/"),
        ({"template": "https://x.test:8443/{{name}}"}, "https://x.test:8443/c4/"),
        ({"template": "x.test/{{namespace}}/{{name}}(/|$)(.*)"}, "http://x.test/a/c5/"),
        ({"template": "x.test/v1.2/.*"}, "http://x.test/v1.2/"),
        ({"template": "x.test/*"}, "http://x.test/"),
        ({"template": "x.test/(a|b)/{{name}}"}, None),
        ({"template": "/{{namespace}}/{{name}}(/|$)(.*)"}, None),
        ({"template": "*.example.com"}, None),
        ({"template": "javascript:alert(1)"}, "http://javascript/"),
    ]
    for number, (ingress, _) in enumerate(cases):
        scene.cluster(f"a/c{number}").more_spec["ingress"] = ingress
    scene.cluster("a/plain")
    scene.cluster("a/resting").enter("Suspended", "…").more_spec["ingress"] = cases[0][0]
    site = scene.show()

    def address(name):
        return site.json(f"api/status/a/{name}")["live"].get("flinkUrl")

    assert [address(f"c{number}") for number in range(len(cases))] == [url for _, url in cases]
    assert address("plain") is address("resting") is None


def test_a_session_job_links_to_its_own_page_in_its_clusters_ui(scene, browser):
    session, job = scene.session("a/shared", 2, views=1)
    session.more_spec["ingress"] = {"template": "{{name}}.example.com"}
    scene.session("a/idle", 1)
    site = scene.show()
    browser.open(site.url + "?cluster=a/views")
    page = f"http://shared.example.com/#/job/running/{job.record['current']['jobId']}/overview"
    assert browser.attributes("a.flink", "href") == [page]

    browser.open(site.url + "?cluster=a/idle")
    assert browser.texts("#jobs p") == ["take 0 of 2 slots", "No FlinkJob runs on this cluster."]
    assert browser.texts("a.flink") == []


def test_the_last_preflight_shows_its_verdict_and_each_finding(scene, browser):
    warnings = ['dropped the state of "count" (427 MiB)', "not checked whether a; b can be written"]
    scene.commit("Change the job")
    scene.cluster("a/passed").preflighted()
    scene.cluster("a/warnings").preflighted(*warnings)
    scene.cluster("a/refused").preflighted(failure="main() failed")
    site = scene.show()
    for verdict, findings in [
        ("Passed", []),
        ("Warnings", warnings),
        ("Refused", ["main() failed"]),
    ]:
        browser.open(f"{site.url}?cluster=a/{verdict.lower()}")
        shown = browser.texts("#preflight :is(.tag, .subject, li)")
        assert shown == [verdict, "Change the job", *findings]


def test_the_timeline_has_pauses_snapshots_and_leftover_checkpoints(scene, browser):
    commit = scene.commit("Release 2")
    pause = {"stopMillis": 3200, "startMillis": 1400, "restoreMillis": 900, "snapshot": "native"}
    cluster = scene.cluster("a/b").did(MINUTE, "upgrade", (2, 2), commit=commit, pause=pause)
    old, checkpoint, savepoint = (
        cluster.saved(3 * HOUR, False)
        .saved(2 * HOUR, False)
        .saved(HOUR, False)
        .record["savepoints"]
    )
    checkpoint |= {"format": "checkpoint", "bytes": 1536, "keptBecause": "a/other names it"}
    old["removing"] = True
    savepoint |= {"format": "native", "bytes": 427 << 20, "commit": commit, "image": "job:2"}
    browser.open(scene.show().url + "?cluster=a/b")

    words = "5.5 s (stop 3.2 s, start 1.4 s, restore 0.9 s), with a native savepoint"
    assert browser.texts("#timeline .pause") == [f"Paused for {words}"]
    assert browser.texts('[data-key="Last pause"] dd')[0].startswith(words)
    assert browser.texts("#timeline b")[1:] == ["Savepoint", "Leftover checkpoint", "Savepoint"]
    assert browser.texts("#timeline .remark")[1:] == [
        *("native · 427 MiB · took 7.3 s", "1.5 KiB · took 7.3 s", "took 7.3 s")
    ]
    assert browser.texts("#timeline .detail")[1:] == [
        *(f"Written by {commit[:7]} Release 2 · job:2", "Kept: a/other names it")
    ]
    assert browser.texts("#timeline li:last-child .tag") == ["Being removed"]
    paths = [each["path"] for each in (savepoint, checkpoint, old)]
    assert browser.texts("#timeline .copyable code") == paths


def test_objects_are_listed_worst_first_and_on_the_clusters_that_use_them(scene, browser):
    container = {"name": "flink-main-container", "envFrom": [{"configMapRef": {"name": "rules"}}]}
    scene.cluster("a/b").more_spec["podTemplate"] = {"spec": {"containers": [container]}}
    scene.beside("Namespace", "a")
    for namespace in "bcdefg":
        scene.beside("ConfigMap", f"{namespace}/rules")
    scene.beside("PersistentVolumeClaim", "a/cache", "awaitsPrune", "it may hold data")
    scene.beside("ConfigMap", "a/rules", "failed", "a webhook denies it")
    site = scene.show()
    browser.open(site.url)

    assert browser.texts("#summary .notice p") == ["ConfigMap a/rules: a webhook denies it"]
    assert browser.texts("#objects > ul .tag") == ["Failed", "Awaits prune"]
    prune = "flinksync prune cache --kind PersistentVolumeClaim -n a"
    assert browser.texts("#objects code") == [prune]
    assert browser.texts("#objects summary") == ["7 applied objects"]
    browser.element("#filter").send_keys("g/r")
    browser.expect("#objects .name", ["ConfigMap g/rules"])

    browser.open(site.url + "?cluster=a/b")
    assert browser.texts("#objects .name") == ["ConfigMap a/rules", "Namespace a"]


def test_a_rollback_that_prepares_its_release_has_stopped_the_job(scene, browser):
    cluster = scene.cluster("a/b").operate("rollback", "prepare", "the last good spec", "failure")
    del cluster.record["current"]
    browser.open(scene.show().url + "?cluster=a/b")

    assert browser.texts("li.done") == ["Stop"]
    assert browser.texts("li.current") == ["Start"]


def test_an_upgrade_that_prepares_after_the_stop_does_not_step_back(scene, browser):
    scene.cluster("a/warm").operate("upgrade", "prepare", "the image changed")
    del scene.cluster("a/cold").operate("upgrade", "prepare", "the image changed").record["current"]
    url = scene.show().url

    browser.open(url + "?cluster=a/warm")
    assert browser.texts("li.current") == ["Prepare"]
    browser.open(url + "?cluster=a/cold")
    assert browser.texts("li.current") == ["Start"]


def test_a_refusal_does_not_plot_a_running_job_at_zero(scene, browser):
    cluster = scene.cluster("a/b", replicas=3).did(HOUR, "upgrade", (0, 0), outcome="refused")
    cluster.did(MINUTE, "scale", (2, 3))
    browser.open(scene.show().url + "?cluster=a/b")

    assert browser.attributes("#replicas .plot", "aria-label") == ["TaskManagers: 2, 3"]


def test_ha_files_that_are_left_are_listed(scene, browser):
    files = {"haId": "b-r1-0badcafe", "directory": "s3://bucket/ha", "problem": "Access Denied"}
    scene.cluster("a/b").record["haFiles"] = [files]
    browser.open(scene.show().url + "?cluster=a/b")

    assert browser.texts("#timeline li") == [
        "Safe to delete: the folders named b-r1-0badcafe under s3://bucket/ha (Access Denied)"
    ]
