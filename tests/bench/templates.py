"""Running clusters that take a large pod template from their shared defaults."""

import time
from pathlib import Path

import yaml

from api_server import ApiServer
from figures import Row, Samples, add_round, new_samples
from fleet import count_deployments
from harness.kube import install_crd
from harness.waiting import wait_for
from pod_template import pod_template
from processes import FLINKSYNC, cpu_seconds, measure, peak_mib
from repository import DEFAULTS, Repository, name_of, namespace_of
from running_agent import agent_process, call_webhook, wait_for_lines
from stand_in import StandIn

SUCCEEDED = ": succeeded\n"
QUEUED = "other upgrades of this commit go first"
UPGRADES_AT_ONCE = 3
MEMORY = "peak memory with templates"
FIRST = f"{namespace_of(0)}/{name_of(0)}"
COMMANDS = [["status", "-A"], ["status", FIRST], ["history", FIRST], ["plan", "."], ["drift", "."]]


def rows(size: int) -> list[Row]:
    def against_a_tenth(work: str, name: str, target: float | None = None) -> Row:
        return Row(work, f"{name}, {size}", "s", f"{name}, {size // 10}", target)

    fleet = f"{size:,} clusters with 20 KB pod templates"
    return [
        Row(f"The agent's peak memory, {fleet}", f"{MEMORY}, {size}", "MiB", target=80),
        against_a_tenth("A commit to their defaults", "commit", 11),
        against_a_tenth("The agent's CPU time for that", "commit's CPU", 11),
        *(against_a_tenth(f"`{name}` beside them", name) for name in map(" ".join, COMMANDS)),
        against_a_tenth("`sync` with nothing to do", "sync"),
    ]


class Templated(Repository):
    def __init__(self, folder: Path, size: int) -> None:
        super().__init__(folder, size)
        self.change_defaults()

    def change_defaults(self, restarts: int = 5, version: int = 0) -> None:
        """A new number of `restarts` leaves the jobs alone. A new `version` upgrades them all."""
        defaults = yaml.safe_load(DEFAULTS)
        defaults["spec"] |= {
            "health": {"maxRestarts": restarts},
            "podTemplate": pod_template(version),
        }
        (self.folder / "defaults.yaml").write_text(yaml.safe_dump(defaults, sort_keys=False))
        self._commit()


def commit_to_defaults(log: Path, repository: Templated, pid: int, number: int) -> dict[str, float]:
    """From the webhook until the commit is green for every cluster."""
    repository.change_defaults(restarts=5 + number)
    start, used = time.perf_counter(), cpu_seconds(pid)
    call_webhook()
    wait_for_lines(log, SUCCEEDED, (1 + number) * repository.size)
    return {"commit": time.perf_counter() - start, "commit's CPU": cpu_seconds(pid) - used}


def templates(scratch: Path, size: int, rounds: int) -> Samples:
    """The first sync takes most of the time, so the rounds share it and one peak of memory."""
    api, repository = ApiServer(), Templated(scratch / "repository", size)
    log, samples = scratch / "agent.log", new_samples()
    install_crd()
    api.create_namespaces(repository.namespaces)
    with agent_process(scratch, repository) as pid:
        wait_for("the first sync", lambda: count_deployments(api) == 2 * size, 60 + size)
        stand_in = StandIn(api)
        stand_in.start_pods()
        wait_for_lines(log, SUCCEEDED, size)
        first_peak = peak_mib(pid)
    for words in COMMANDS:
        samples[" ".join(words)] = [measure(FLINKSYNC, *words, cwd=repository.folder).seconds]
    samples["sync"] = [measure(FLINKSYNC, "sync", "--repo", repository.folder).seconds]
    with agent_process(scratch, repository) as pid:
        stand_in.wait_for_polls(2)
        for number in range(1, 1 + rounds):
            add_round(samples, commit_to_defaults(log, repository, pid, number))
        # The stand-in starts no pods for this one, so each cluster stays with two specs.
        repository.change_defaults(version=1)
        call_webhook()
        wait_for_lines(log, QUEUED, size - UPGRADES_AT_ONCE)
        samples[MEMORY] = [max(first_peak, peak_mib(pid))]
    return Samples(list, {f"{name}, {size}": values for name, values in samples.items()})


SERIES = {
    "templates": templates,
    "few_templates": lambda scratch, size, rounds: templates(scratch, size // 10, rounds),
}
