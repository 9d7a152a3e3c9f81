"""Commit statuses on the real Gitea, where commits overtake each other and the agent is killed."""

import shutil

import pytest

from harness.program import flinksync
from harness.suspended import suspended


def version(stage, number):
    return {"orders.yaml": suspended(stage.name, image=f"lab.invalid/orders:{number}")}


def contexts(stage):
    return [stage.context, f"{stage.context}/{stage.name}/orders"]


def push_a_commit_that_stays_pending(stage):
    """A held cluster keeps its commit pending for as long as a test needs."""
    first = stage.repo.push(version(stage, 1))
    stage.agent.start()
    stage.verdict(first)
    flinksync("hold", "orders", "-n", stage.name)
    commit = stage.repo.push(version(stage, 2))
    for context in contexts(stage):
        stage.wait_for("a pending status", lambda c=context: stage.repo.status(commit, c))
        assert stage.repo.status(commit, context).state == "pending"
    return commit


def test_even_the_quickest_change_is_pending_before_it_is_green(stage):
    commit = stage.repo.push(version(stage, 1))

    stage.sync()

    for context in contexts(stage):
        states = [status.state for status in stage.repo.statuses(commit, context)]
        assert (states[0], states[-1]) == ("pending", "success")


def test_an_overtaken_commit_says_by_which_even_if_it_never_was_the_head(stage):
    pending = push_a_commit_that_stays_pending(stage)
    stage.repo.git("commit", "--allow-empty", "--message", "Pushed together with the next")
    passed_over = stage.repo.head()

    newest = stage.repo.push(version(stage, 3))

    for commit, context in [(passed_over, stage.context), *((pending, c) for c in contexts(stage))]:
        status = stage.verdict(commit, context)
        assert (status.state, status.description) == ("warning", f"Overtaken by {newest[:7]}")


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["the cache is lost", "the commit is pushed away"])
def test_nothing_stays_pending_though_the_agent_is_killed(stage, mishap):
    pending = push_a_commit_that_stays_pending(stage)
    stage.agent.kill()
    if mishap == "the cache is lost":
        shutil.rmtree(stage.scratch / "cache")
    else:
        stage.repo.git("reset", "--hard", "HEAD~")
        stage.repo.git("push", "--force", "origin", "HEAD")
    newest = stage.repo.push(version(stage, 3))
    flinksync("unhold", "orders", "-n", stage.name, "--no-wait")
    # The record moves on while nobody reports.
    source = ("--repo", stage.repo.url, "--git-token-file", stage.repo.token_file)
    flinksync("sync", *source, "--name", stage.name, "--lease-namespace", stage.name, env=stage.env)

    stage.agent.start()

    for context in contexts(stage):
        assert stage.verdict(pending, context).description.startswith("Overtaken")
        assert stage.verdict(newest, context).state == "success"


@pytest.mark.slow
def test_a_second_run_repeats_no_status_on_a_commit_with_many_pages_of_them(stage):
    commit = stage.repo.push(version(stage, 1) | {"typo.yaml": suspended(stage.name, "t", x=1)})
    stage.sync(status=1)
    for number in range(55):
        stage.repo.api("POST", f"/statuses/{commit}", {"context": f"a{number}", "state": "success"})
    before = stage.repo.statuses(commit)

    stage.sync(status=1)

    assert stage.repo.statuses(commit) == before
