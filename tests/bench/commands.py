"""Each command that needs no cluster, the API and the page, on a small input and a large one."""

from pathlib import Path

import inputs
import page
from figures import Row, Samples, add_round
from processes import FLINKSYNC, measure

INPUTS = [
    ("SQL jobs of 20 KB", inputs.sql_jobs, 10, 1000),
    ("jobs that mount a ConfigMap of 700 KB", inputs.config_maps, 2, 200),
    ("FlinkDeployments from one chart", inputs.chart, 10, 1000),
    ("Kustomize overlays", inputs.overlays, 2, 50),
    ("commits to 100 clusters", inputs.history, 10, 5000),
]
READERS = ["validate", "render", "plan"]
# What these print depends on no repository.
PRINTERS = [
    ["init", "starter"],
    ["install", "--image", "flinksync", "--repo", "https://git.example.com/team/jobs.git"],
    ["schema"],
    ["completion", "bash"],
    ["manual"],
]

ROWS = [
    *(
        Row(
            f"`{command}`, {large:,} {what}",
            f"{command}, {large} {what}",
            "s",
            f"{command}, {small} {what}",
        )
        for what, _, small, large in INPUTS
        for command in READERS
    ),
    *(Row(f"`{words[0]}`", words[0], "s") for words in PRINTERS),
    *page.ROWS,
]


def read(folder: Path, base: str, command: str) -> float:
    arguments = ["--base", base, "-o", "markdown"] if command == "plan" else ["."]
    return measure(FLINKSYNC, command, *arguments, cwd=folder).seconds


def run(samples: Samples, scratch: Path, rounds: int) -> None:
    for what, make, *sizes in INPUTS:
        for size in sizes:
            folder = scratch / f"{make.__name__}-{size}"
            base = make(folder, size)
            for command in READERS:
                name = f"{command}, {size} {what}"
                samples[name] = [read(folder, base, command) for _ in range(rounds)]
    for number in range(rounds):
        (folder := scratch / f"empty-{number}").mkdir()
        times = {words[0]: measure(FLINKSYNC, *words, cwd=folder).seconds for words in PRINTERS}
        add_round(samples, times)
    page.run(samples, scratch)
