"""Pull requests and webhooks on the real Gitea."""

import hashlib
import hmac
import re
import urllib.error
import urllib.request

import pytest

from harness import lab
from harness.suspended import suspended


def open_pull(stage, branch, files):
    stage.repo.git("switch", "--create", branch)
    commit = stage.repo.push(files)
    stage.repo.git("switch", "main")
    # Gitea learns of a first push through a queue, and until then takes no pull request.
    stage.wait_for("Gitea to see the push", lambda: not stage.repo.api("GET", "")["empty"])
    pull = stage.repo.api("POST", "/pulls", {"head": branch, "base": "main", "title": "A change"})
    return pull["number"], commit


def comments(stage, number):
    return [comment["body"] for comment in stage.repo.api("GET", f"/issues/{number}/comments")]


def defaults(**spec):
    return {"apiVersion": "flinksync.dev/v1", "kind": "FlinkDefaults", "spec": spec}


@pytest.mark.slow
def test_a_plan_is_made_as_merged_and_follows_its_base_in_one_comment(stage):
    stage.repo.push({"orders.yaml": suspended(stage.name)})
    number, head = open_pull(stage, "report", {"defaults.yaml": defaults(drift="report")})
    stage.agent.start()
    context = f"{stage.context}/plan"
    assert stage.verdict(head, context).state == "success"
    (comment,) = comments(stage, number)
    assert "orders" in comment
    assert "clicks" not in comment

    stage.repo.push({"clicks.yaml": suspended(stage.name, "clicks")})

    stage.wait_for("a new plan", lambda: stage.verdict(head, context).description == "2 to update")
    (comment,) = comments(stage, number)
    assert "clicks" in comment


@pytest.mark.slow
def test_an_invalid_change_and_a_conflict_turn_the_plan_red(stage):
    stage.repo.push({"orders.yaml": suspended(stage.name)})
    number, head = open_pull(stage, "typo", {"orders.yaml": suspended(stage.name, image=["x"])})
    stage.agent.start()
    context = f"{stage.context}/plan"
    assert stage.verdict(head, context).state == "failure"
    assert "orders.yaml:" in comments(stage, number)[0]

    stage.repo.push({"orders.yaml": suspended(stage.name, image="lab.invalid/other:1")})

    stage.wait_for("the conflict", lambda: "conflicts" in stage.verdict(head, context).description)
    (comment,) = comments(stage, number)
    assert "conflicts with its base in orders.yaml" in comment


def start_with_webhooks(stage, host):
    """Gives the listener's URL. The agent would not look at Git again for an hour."""
    (stage.scratch / "secret").write_text("shared secret\n")
    secret = ("--webhook-secret-file", str(stage.scratch / "secret"))
    stage.agent.arguments = [*stage.source_flags, "--interval", "1h", *secret]
    first = stage.repo.push({"orders.yaml": suspended(stage.name)})
    stage.agent.start("--webhook-listen", f"{host}:0")
    stage.verdict(first)
    return "http://" + re.search(r"webhooks at (\S+)", stage.agent.log())[1]


@pytest.mark.slow
def test_giteas_webhooks_wake_the_poll_for_a_push_and_a_pull_request(stage):
    url = start_with_webhooks(stage, lab.NODE)
    config = {"url": url, "content_type": "json", "secret": "shared secret"}
    hook = {"type": "gitea", "config": config, "events": ["push", "pull_request"], "active": True}
    stage.repo.api("POST", "/hooks", hook)

    assert stage.verdict(stage.repo.push({"README.md": "Specs."})).state == "success"
    _, head = open_pull(stage, "add", {"clicks.yaml": suspended(stage.name, "clicks")})
    assert stage.verdict(head, f"{stage.context}/plan").state == "success"


def deliver(url, body, headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return opener.open(urllib.request.Request(url, body, headers), timeout=20).status
    except urllib.error.HTTPError as error:
        return error.code


def test_only_a_webhook_that_proves_the_secret_is_taken(stage):
    url = start_with_webhooks(stage, "127.0.0.1")
    body = b'{"ref": "refs/heads/main"}\0 and more'
    signature = hmac.new(b"shared secret", body, hashlib.sha256).hexdigest()
    proofs = {
        "X-Hub-Signature-256": f"sha256={signature}",
        "X-Gitea-Signature": signature,
        "X-Forgejo-Signature": signature,
        "X-Gitlab-Token": "shared secret",
    }

    assert deliver(url, body, {}) == 401
    assert deliver(url, None, {}) == 405
    assert deliver(url, body + b"!", {"X-Gitea-Signature": signature}) == 401
    for header, proof in proofs.items():
        assert deliver(url, body, {header: proof[:-1]}) == 401
        assert deliver(url, body, {header: proof}) == 202
