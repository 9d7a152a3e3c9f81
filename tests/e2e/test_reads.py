"""A ConfigMap or Secret that a job reads belongs to its release."""

import base64
import json

import pytest

from harness.kube import kubectl
from harness.ledger import Ledger
from harness.objects import installed_rights
from harness.program import BINARY, Agent, flinksync
from harness.reads import config_map, secret, template
from harness.suspended import suspended
from harness.waiting import stays
from test_graph import first_release  # noqa: F401


def reader(stage, **changes):
    """The job's tag comes from a ConfigMap, and its counter's uid and a word from a Secret."""
    ledger = Ledger(stage)
    ledger.spec |= changes
    ledger.spec["job"]["args"][2:] = ["$(TAG)", "$(WORD)"]
    ledger.spec["job"]["expandVariables"] = ["TAG", "WORD"]
    pod = ledger.spec["podTemplate"]["spec"]
    main = pod["containers"][0]
    main["envFrom"] = [{"configMapRef": {"name": "rules"}}]
    main["env"] = [{"name": "WORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "word"}}}]
    main["volumeMounts"].append({"name": "rules", "mountPath": "/rules"})
    pod["volumes"].append({"name": "rules", "configMap": {"name": "rules"}})
    return ledger


def beside(stage, tag, word):
    return {
        "rules.yaml": config_map(stage.name, TAG=tag),
        "db.yaml": secret(stage.name, word=word),
    }


def copies(stage, kind):
    """The entries of each, by its name."""
    found = [each for each in stage.kube.all(kind) if "-copy-" in each["metadata"]["name"]]
    assert all(each["immutable"] for each in found)
    decode = (lambda text: base64.b64decode(text).decode()) if kind == "secrets" else str
    return {
        each["metadata"]["name"]: {key: decode(text) for key, text in each["data"].items()}
        for each in found
    }


def wait_for_copies(stage, tag, word):
    def found():
        return [list(copies(stage, kind).values()) for kind in ("configmaps", "secrets")]

    stage.wait_for(f"only {tag} and {word}", lambda: found() == [[{"TAG": tag}], [{"word": word}]])


def expect_no_leak(stage, *commits):
    kinds = ("flinkclusters", "controllerrevisions", "events", "configmaps", "deployments")
    shown = [stage.kube.all(kind) for kind in kinds] + [stage.agent.log()]
    shown += [stage.repo.statuses(commit) for commit in commits]
    for word in ("hunter", base64.b64encode(b"hunter").decode()):
        assert word not in str(shown)


def test_an_edit_upgrades_the_job_and_a_bad_one_is_rolled_back_to_the_old_content(stage):
    ledger = reader(stage, upgrade={"preflight": False})
    stage.repo.push(beside(stage, "first", "hunter-1"))
    ledger.start()
    ledger.expect_progress("first")

    edit = stage.repo.push(beside(stage, "second", "hunter-2"))
    assert "Secret db changes, ConfigMap rules changes" in ledger.expect_green(edit).description
    ledger.expect_progress("second")
    wait_for_copies(stage, "second", "hunter-2")

    bad = stage.repo.push(beside(stage, "third", "exit=3"))
    stage.wait_for("the bad release", lambda: ledger.record().get("next"))
    # The old content is now in no process, and not at the head of the branch.
    stage.agent.stop()
    stage.agent.start()

    assert ledger.expect_red(bad).description.startswith("rolled back")
    stage.wait_for("the last good spec to run", ledger.is_ready)
    ledger.expect_progress("second")
    wait_for_copies(stage, "second", "hunter-2")
    assert not ledger.records("third")

    for kind in ("configmaps", "secrets"):
        stage.kube.kubectl("delete", kind, *copies(stage, kind))
    wait_for_copies(stage, "second", "hunter-2")
    expect_no_leak(stage, edit, bad)


def dormant_reader(stage, **changes):
    sources = [{"configMap": {"name": "rules"}}, {"secret": {"name": "db"}}]
    pod = {"spec": {"volumes": [{"name": "all", "projected": {"sources": sources}}]}}
    return {"orders.yaml": suspended(stage.name, podTemplate=pod, **changes)}


def create(stage, *objects):
    for each in objects:
        stage.kube.kubectl("apply", "-f", "-", stdin=json.dumps(each))


def test_a_copy_that_is_replaced_shows_as_drift_and_is_healed(stage):
    stage.repo.push(dormant_reader(stage) | beside(stage, "first", "hunter-1"))
    stage.sync()
    wait_for_copies(stage, "first", "hunter-1")
    flinksync("drift", stage.repo.work_tree)
    writes = stage.writes()
    stage.sync()
    assert writes.take() == []

    ((rules, _),), ((db, _),) = (copies(stage, kind).items() for kind in ("configmaps", "secrets"))
    forged = stage.kube.get("secrets", db) | {"data": {"word": "aHVudGVyLTk="}}
    forged["metadata"] = {key: forged["metadata"][key] for key in ("name", "labels")}
    stage.kube.kubectl("delete", f"configmap/{rules}", f"secret/{db}")
    stage.kube.kubectl("create", "-f", "-", stdin=json.dumps(forged))

    report = flinksync("drift", stage.repo.work_tree, status=1).stdout
    assert rules in report
    assert db in report
    assert "hunter" not in report
    assert "aHVudGVy" not in report
    stage.agent.start()
    wait_for_copies(stage, "first", "hunter-1")


def test_placeholders_in_git_are_never_copied_over_what_another_tool_provides(stage):
    create(stage, *beside(stage, "first", "hunter-real").values())
    stage.repo.push(dormant_reader(stage) | beside(stage, "first", "CHANGE-ME"))
    stage.sync()
    assert list(copies(stage, "configmaps").values()) == [{"TAG": "first"}]
    assert copies(stage, "secrets") == {}

    # The ConfigMap was as Git said, so Git speaks for it, even if nobody applies the original.
    stage.repo.push(beside(stage, "second", "CHANGE-ME"))
    stage.sync()
    assert list(copies(stage, "configmaps").values()) == [{"TAG": "second"}]

    stage.repo.push(beside(stage, "second", "hunter-new"))
    refusal = stage.sync(status=1)
    assert "Secret db has changed in Git, but the live one is another tool's" in (
        refusal.stdout + refusal.stderr
    )
    assert copies(stage, "secrets") == {}

    create(stage, secret(stage.name, word="hunter-new"))
    stage.sync()
    wait_for_copies(stage, "second", "hunter-new")


def test_a_templates_immutable_objects_can_be_edited(stage):
    for tag, word in (("first", "hunter-1"), ("second", "hunter-2")):
        frozen = [each | {"immutable": True} for each in beside(stage, tag, word).values()]
        files = dormant_reader(stage, template="extras") | {"template.yaml": template(*frozen)}
        stage.repo.push(files)
        stage.sync()
        wait_for_copies(stage, tag, word)
        assert stage.kube.get("configmaps", "rules")["data"] == {"TAG": tag}
    for hidden in ("hunter", "scrypt"):
        assert hidden not in str(stage.kube.all("flinkclusters"))
    writes = stage.writes()
    stage.sync()
    assert writes.take() == []
    flinksync("drift", stage.repo.work_tree)


def test_a_config_map_of_a_mebibyte_stays_out_of_the_record(stage):
    large = "x" * (1024 * 1024 - 10)
    stage.repo.push(dormant_reader(stage) | beside(stage, large, "hunter-1"))
    stage.sync()
    assert list(copies(stage, "configmaps").values()) == [{"TAG": large}]
    assert len(json.dumps(stage.kube.get("flinkclusters", "orders")["status"])) < 10_000


def test_without_rights_or_a_key_nothing_is_copied_or_dropped_and_the_status_says_why(stage):
    stage.repo.push(dormant_reader(stage) | beside(stage, "first", "hunter-1"))
    stage.sync()
    before = copies(stage, "secrets")

    with installed_rights(stage) as without_secrets:
        edit = stage.repo.push(beside(stage, "first", "hunter-2"))
        stage.sync(*without_secrets, status=None)
    assert "--manage-secrets" in stage.verdict(edit).description
    assert (stage.verdict(edit).state, copies(stage, "secrets")) == ("failure", before)

    encrypted = secret(stage.name, word="ENC[AES256_GCM,data:AAAA]") | {"sops": {"mac": "x"}}
    edit = stage.repo.push({"db.yaml": encrypted})
    stage.sync(status=None)
    assert "--sops-age-key-file" in stage.verdict(edit).description
    assert (stage.verdict(edit).state, copies(stage, "secrets")) == ("failure", before)

    stage.repo.push(beside(stage, "first", "hunter-2"))
    stage.sync()
    wait_for_copies(stage, "first", "hunter-2")


def test_a_plan_compares_with_what_runs(stage):
    def planned(*flags):
        plan = flinksync("plan", "-o", "json", *flags, cwd=stage.repo.work_tree)
        assert "hunter" not in plan.stdout
        return plan.json()["clusters"][0]

    stage.repo.push(dormant_reader(stage) | beside(stage, "first", "hunter-1"))
    stage.sync()
    assert planned()["action"] == "none"
    stage.repo.push(beside(stage, "second", "hunter-2"))
    for flags in ((), ("--live", "--base", "HEAD~1")):
        assert planned(*flags)["reasons"] == ["ConfigMap rules changes", "Secret db changes"]
        assert "-first\n+second\n" in planned(*flags)["diff"]


@pytest.mark.slow
def test_an_agent_after_the_first_release_restarts_nothing_and_sees_the_next_edit(
    stage,
    first_release,  # noqa: F811
):
    def extras(text):
        return {"template.yaml": template(config_map(stage.name, "extra", TEXT=text))}

    def copied():
        return sorted(
            text for each in copies(stage, "configmaps").values() for text in each.values()
        )

    ledger, agent = reader(stage, template="extras"), stage.agent
    del ledger.spec["job"]["expandVariables"]
    ledger.spec["podTemplate"]["spec"]["containers"][0]["envFrom"] = [
        {"configMapRef": {"name": "extra"}}
    ]
    ledger.new_version()
    create(stage, config_map(stage.name, TAG="first"), secret(stage.name, word="hunter-real"))
    stage.repo.push(beside(stage, "first", "CHANGE-ME") | extras("old"))
    agent.binary = first_release
    ledger.start()
    ledger.expect_at_rest()
    before = ledger.pods(), ledger.flink.job_id(), len(ledger.history())

    agent.stop()
    agent.binary = BINARY
    agent.start()
    stage.wait_for("the copies", lambda: copied() == ["first", "old"])
    stays("the pods are the same", lambda: ledger.pods() == before[0], 6)
    assert before == (ledger.pods(), ledger.flink.job_id(), len(ledger.history()))
    assert not ledger.record().get("drift")

    edit = stage.repo.push(beside(stage, "second", "CHANGE-ME") | extras("new"))
    stage.wait_for("the next release", lambda: len(ledger.releases()) == 2)
    assert stage.kube.get("configmaps", "extra")["data"] == {"TEXT": "old"}
    ledger.expect_green(edit)
    ledger.expect_progress()
    assert ledger.flink.job_id() != before[1]
    assert (copied(), copies(stage, "secrets")) == (["new", "second"], {})
    assert stage.kube.get("configmaps", "extra")["data"] == {"TEXT": "new"}
    assert stage.kube.get("configmaps", "rules")["data"] == {"TAG": "first"}


def test_a_new_job_waits_for_a_file_that_may_hold_what_it_reads(stage):
    ledger = reader(stage)
    files = beside(stage, "first", "hunter-1") | {"rules.yaml": "kind: ConfigMap\ndata: ["}
    commit = stage.repo.push(files | {ledger.file: ledger.document()})
    stage.agent.start()
    assert "may be in a file with errors" in ledger.expect_red(commit).description
    assert stage.kube.names("deployments") == []
    stage.repo.push(beside(stage, "first", "hunter-1"))
    stage.wait_for("the job's pods", lambda: stage.kube.names("deployments"))


@pytest.mark.slow
def test_a_secret_that_is_briefly_gone_is_not_replaced_by_gits_placeholders(stage):
    create(stage, *beside(stage, "first", "hunter-real").values())
    first = stage.repo.push(dormant_reader(stage) | beside(stage, "first", "CHANGE-ME"))
    stage.agent.start()
    assert stage.verdict(first).state == "success"
    stage.kube.kubectl("delete", "secret", "db")
    stays("no copy of the placeholders", lambda: copies(stage, "secrets") == {}, 14)


@pytest.mark.slow
def test_two_agents_that_meet_a_new_namespace_end_up_with_one_key(stage):
    kube = stage.add_namespace()
    kubectl("delete", "namespace", kube.name)
    agents = {}
    for name in ("a", "b"):
        pod = {"spec": {"volumes": [{"name": "db", "secret": {"secretName": name}}]}}
        cluster = suspended(kube.name, name, podTemplate=pod)
        stage.repo.push(
            {f"{name}/db.yaml": secret(kube.name, name, word=name), f"{name}/o.yaml": cluster}
        )
        flags = [*stage.agent.arguments, "--path", name]
        flags[flags.index("--name") + 1] += f"-{name}"
        cache = {"XDG_CACHE_HOME": str(stage.scratch / name)}
        agents[name] = Agent(flags, cache, stage.scratch / f"{name}.log")

    def copies_once_green():
        commit = stage.repo.push({})
        for name in agents:
            context = f"{stage.context}-{name}"
            stage.wait_for(
                context,
                lambda at=context: getattr(stage.repo.status(commit, at), "state", "") == "success",
            )
        return sorted(name for name in kube.names("secrets") if "-copy-" in name)

    try:
        for agent in agents.values():
            agent.start()
            stage.wait_for("its first look", lambda each=agent: "does not exist" in each.log())
        kubectl("create", "namespace", kube.name)
        before = copies_once_green()
        for agent in agents.values():
            agent.stop()
            agent.start()
        assert copies_once_green() == before
        assert len(before) == 2
    finally:
        for agent in agents.values():
            agent.stop()
