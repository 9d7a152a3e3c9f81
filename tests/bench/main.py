"""Measures flinksync side by side with the alternatives. It takes the lab for itself."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import fleet
import offline
import overlays
import pauses
from figures import Samples, add_round, new_samples, print_table
from harness import first_release, lab

TRIALS = {"pauses": pauses.one_round, "overlays": overlays.overlays} | fleet.TRIALS
PARTS = ["offline", *TRIALS]
# It takes as long as the rest of a round, and measures only memory.
ONLY_ONCE = {"large_fleet"}


def run_in_lab(samples: Samples, trial: str, size: int) -> None:
    """Each trial gets a new lab, so that none meets another's objects or a warmer server."""
    kind = [] if trial == "pauses" else ["--api-only"]
    subprocess.run([lab.SCRIPT, "up", *kind], check=True, stdout=subprocess.DEVNULL)
    try:
        command = [sys.executable, __file__, f"--clusters={size}", trial]
        figures = json.loads(subprocess.check_output([lab.SCRIPT, "exec", *command]))
    finally:
        subprocess.run([lab.SCRIPT, "down"], check=True)
    print(f"{trial}: {figures}", file=sys.stderr)
    add_round(samples, figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clusters", type=int, default=1000)
    parser.add_argument("parts", nargs="*", help=f"only some of: {', '.join(PARTS)}")
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")

    if "at_rest" in parts:
        first_release.binary()
    samples = new_samples()
    with tempfile.TemporaryDirectory() as scratch:
        if lab.is_inside():
            print(json.dumps(TRIALS[parts[0]](Path(scratch), options.clusters)))
            return
        if "offline" in parts:
            offline.run(samples, Path(scratch), options.clusters, options.rounds)
    for round_number in range(options.rounds):
        for trial in (part for part in parts if part in TRIALS):
            if round_number == 0 or trial not in ONLY_ONCE:
                run_in_lab(samples, trial, options.clusters)
    rows = pauses.ROWS + offline.rows(options.clusters) + fleet.rows(options.clusters)
    print_table(rows + overlays.ROWS, samples)


if __name__ == "__main__":
    main()
