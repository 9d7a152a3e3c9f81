"""Fails unless includes between folders, and calls between the core's files, point one way."""

import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A folder may include those that follow it in a line, and whatever they may include.
LAYERS = """
    agent/cli agent/cli/commands agent/cli/flags agent/runtime agent/commit_status agent/web
    agent/cli/flags agent/cli/parser agent/view
    agent/cli/commands agent/review agent/plan agent/source agent/git
    agent/cli/commands agent/propose agent/plan
    agent/propose agent/forge
    agent/cli/commands agent/install sync/kube
    agent/cli/commands agent/drift agent/view
    agent/cli/commands agent/adopt agent/view
    agent/runtime agent/state_ref agent/git
    agent/runtime agent/source sync/reconcile
    agent/review agent/forge agent/view
    agent/commit_status agent/forge
    agent/state_ref sync/live
    agent/web agent/view agent/git sync/io
    agent/plan agent/view sync/live
    agent/git agent/build sync/io
    agent/build render/catalog
    agent/view sync/objects sync/live

    sync/live sync/reconcile sync/decide sync/decide/upkeep sync/decide/steps sync/decide/track
    sync/decide/track sync/decide/edit sync/decide/query sync/decide/change sync/model
    sync/decide/query sync/load sync/model
    sync/flink sync/load
    sync/live sync/flink sync/kube sync/io render/mask
    sync/live sync/ha sync/kube sync/model
    sync/live sync/drift sync/model render/manifests
    sync/reconcile render/catalog

    render/catalog render/manifests render/spec render/flink render/yaml render/base
    render/spec render/mask render/base
"""
PRODUCT = ["render", "sync", "agent"]

Graph = dict[str, set[str]]


def allowed_includes() -> Graph:
    below: Graph = defaultdict(set)
    for line in map(str.split, LAYERS.splitlines()):
        for upper, lower in zip(line, line[1:], strict=False):
            below[upper].add(lower)
    allowed: Graph = {}
    for folder in TopologicalSorter(below).static_order():
        allowed[folder] = {folder}.union(*(allowed[lower] for lower in below[folder]))
    return allowed


def wrong_includes() -> list[str]:
    allowed = allowed_includes()
    return [
        f"{path}: {path.parent}/ may not include {header}; see LAYERS in {sys.argv[0]}"
        for top in PRODUCT
        for path in sorted(Path(top).rglob("*.[ch]"))
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
        if str(Path(header).parent) not in allowed.get(str(path.parent), ())
    ]


def call_cycles() -> list[str]:
    """The files of a layer share a header, so their includes do not tell."""
    sources = {str(path): path.read_text() for path in Path("sync/decide").rglob("*.c")}
    homes = {
        name: path
        for path, text in sources.items()
        for name in re.findall(r"^(?!static)\w[^(\n]*?(\w+)\(", text, re.MULTILINE)
    }
    used = re.compile(r"(?<![.>/])\b\w+(?=[(,])")
    calls = {
        path: {homes[name] for name in used.findall(text) if name in homes} - {path}
        for path, text in sources.items()
    }
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        return [f"these files call each other: {' <- '.join(error.args[1])}"]
    return []


if __name__ == "__main__":
    sys.exit("\n".join(wrong_includes() + call_cycles()) or None)
