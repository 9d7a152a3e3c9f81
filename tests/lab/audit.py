#!/usr/bin/python3
"""audit.py OUTPUT_DIR: judges the committed output of the Ledger, or of a job of the zoo.

Prints a report as JSON, and exits 1 unless every record is there once, with the right count.
"""

import json
import sys
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

KEYS = 64
SHORTEST_PAUSE_MILLIS = 400


class Record(NamedTuple):
    number: int
    count_for_key: int
    millis: int


@dataclass(frozen=True)
class Report:
    records: int
    duplicated: int
    missing: int
    wrong_state: int
    pauses_s: list[float]

    @property
    def clean(self) -> bool:
        return self.records > 0 and not (self.duplicated or self.missing or self.wrong_state)


def read_records(output: Path, tag: str | None = None) -> list[Record]:
    """The committed records: all, or those of the job that was given this tag."""
    # A file that is not yet committed has a name that starts with a dot.
    parts = list(output.glob(f"[0-9]*/part-{tag}-*" if tag else "[0-9]*/part-*"))
    # A table has a partition for each tag, which counts once its committer has marked it.
    for marker in output.glob(f"tag={tag or '*'}/_SUCCESS"):
        parts += marker.parent.glob("part-*")
    lines = (line for part in parts for line in part.read_text().splitlines())
    return [Record(*map(int, line.split())) for line in lines]


def judge(records: list[Record]) -> Report:
    numbers = {record.number for record in records}
    gaps = (after - before for before, after in pairwise(sorted(r.millis for r in records)))
    return Report(
        records=len(records),
        duplicated=len(records) - len(numbers),
        missing=max(numbers, default=-1) + 1 - len(numbers),
        wrong_state=sum(r.count_for_key != r.number // KEYS + 1 for r in records),
        pauses_s=[round(gap / 1000, 1) for gap in gaps if gap > SHORTEST_PAUSE_MILLIS],
    )


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    report = judge(read_records(Path(sys.argv[1])))
    print(json.dumps(asdict(report)))
    return 0 if report.clean else 1


if __name__ == "__main__":
    sys.exit(main())
