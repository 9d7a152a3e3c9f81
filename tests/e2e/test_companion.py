"""The companion's search, and the shape that it gives a graph, on Flink's own classes."""

import json
import os
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import lab

JAVA = ["java", "-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.util=ALL-UNNAMED"]


class Shapes:
    def __init__(self, version: str, folder: Path) -> None:
        self.folder = folder
        self.flink = lab.flink_jar(version, folder)
        source = lab.ROOT / "tests/e2e/flink/Shapes.java"
        self.run("javac", "-cp", self.flink, "-d", folder / "classes", source)
        self.run("jar", "cf", folder / "shapes.jar", "-C", folder / "classes", ".")

    def run(self, *command) -> str:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def checkpoint(self, name: str) -> str:
        # Flink looks up the host's own name, which nothing in the lab resolves.
        hosts = self.folder / "hosts"
        hosts.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
        class_path = f"{self.flink}:{self.folder}/shapes.jar"
        java = [*JAVA, f"-Djdk.net.hosts.file={hosts}", "-cp", class_path]
        return self.run(*java, "Shapes", name, self.folder / name).strip()

    def preflight(self, name: str, parallelism: int, snapshot: str | None = None, caps: str = ""):
        lines = ["trial=yes", f"jar={self.folder}/shapes.jar"]
        lines += [f"snapshot={snapshot}"] if snapshot else []
        return self.first_report(lines, name, parallelism, caps)["preflight"]

    def first_report(
        self, lines: list[str], name: str = "sum", parallelism: int = 1, caps: str = ""
    ):
        request = self.folder / "request"
        request.write_text("\n".join(lines))
        settings = f"parallelism.default: {parallelism}\n"
        settings += f"$internal.flinksync.caps: '{caps}'\n" if caps else ""
        (self.folder / "config.yaml").write_text(settings)
        output = self.run(
            *(*JAVA, "-cp", f"{self.flink}:{lab.ROOT}/build/companion.jar"),
            *("flinksync.Preflight", request, "--configDir", self.folder),
            *("--job-classname", "flinksync.Launcher", "--", "Shapes", name),
        )
        return json.loads(output.split("flinksync-report: ")[1].splitlines()[0])


@pytest.fixture(scope="module", params=["2.1", pytest.param("1.20", marks=pytest.mark.slow)])
def shapes(in_lab, request, tmp_path_factory):
    return Shapes(request.param, tmp_path_factory.mktemp("shapes"))


def chains(report):
    return [(vertex["name"], vertex["parallelism"]) for vertex in report["vertices"]]


def test_what_follows_a_capped_operator_stays_behind_it_in_order(shapes):
    report = shapes.preflight("capped", 4)

    assert chains(report)[1:] == [("sum -> format -> out: Writer", 2)]


def test_caps_narrow_vertices_but_never_one_end_of_a_forward_edge(shapes):
    source, total, after = (each["id"] for each in shapes.preflight("unchained", 4)["vertices"])

    def widths(caps):
        vertices = shapes.preflight("unchained", 4, caps=caps)["vertices"]
        assert [each["id"] for each in vertices] == [source, total, after]
        return [each["parallelism"] for each in vertices]

    assert widths(f"{total}:2,{after}:2,gone:1") == [1, 2, 2]
    assert widths(f"{total}:2") == [1, 4, 4]
    # An adoption fixes what the Apache operator has resized, where a cap would not hold.
    assert widths(f"{total}:2:fixed,{after}:6:fixed") == [1, 2, 6]


def test_an_exchange_with_records_in_flight_is_not_chained_away(shapes):
    assert len(chains(shapes.preflight("slow", 1))) == 1

    report = shapes.preflight("slow", 1, shapes.checkpoint("slow"))

    assert chains(report) == [("Source: Sequence Source", 1), ("slow -> out: Writer", 1)]
    in_flight = [state for state in report["states"] if state["inFlight"]]
    assert {state["vertex"] for state in in_flight} == {each["id"] for each in report["vertices"]}


def test_the_state_of_another_graph_is_not_handed_to_an_operator_in_the_same_place(shapes):
    report = shapes.preflight("max-then-sum", 2, shapes.checkpoint("sum"))

    (keyed,) = (state for state in report["states"] if "keyed state" in state["contents"])
    assert "vertex" not in keyed


def test_a_search_lists_only_complete_snapshots_that_fit_its_pattern(shapes, tmp_path):
    def leave(path, metadata):
        (tmp_path / path).mkdir(parents=True)
        if metadata is not None:
            (tmp_path / path / "_metadata").write_bytes(metadata)

    whole = (Path(shapes.checkpoint("sum").removeprefix("file:")) / "_metadata").read_bytes()
    for number in range(20):
        folder = f"a b/{number}-ours/chk-{100 - number}"
        leave(folder, whole)
        # Files that are written one after another can get the same time.
        os.utime(tmp_path / folder / "_metadata", (time.time() - 100 + number,) * 2)
    leave("a b/last-ours/chk-101", None)
    leave("a b/last-ours/chk-102", b"")
    leave("a b/theirs/chk-500", whole)
    leave("savepoints/r1-ours/savepoint-cut-short", whole[:40])
    places = [f"*ours file:{tmp_path}/{name}" for name in ("a b", "savepoints", "not yet made")]

    search = shapes.first_report([f"search.{i}={each}" for i, each in enumerate(places)])["search"]

    ids = {each["id"] for each in search["snapshots"]}
    assert {81, 100} <= ids <= set(range(81, 101))
    assert len(ids) < 20


def test_a_search_waits_for_a_checkpoint_that_is_under_way(shapes, tmp_path):
    for name in ("chk-7", "chk-8"):
        (tmp_path / "job" / name).mkdir(parents=True)
    (tmp_path / "job/chk-7/_metadata").write_text("whole")
    os.utime(tmp_path / "job/chk-7/_metadata", (time.time() - 30,) * 2)
    request = [f"search.0=* file:{tmp_path}", "quietMillis=25000"]
    assert not shapes.first_report(request)["search"]["stillAppear"]
    finish = threading.Timer(10, (tmp_path / "job/chk-8/_metadata").write_text, ["whole"])
    finish.start()

    search = shapes.first_report([*request, "checkpointTimeoutMillis=45000"])["search"]

    finish.join()
    assert search["stillAppear"]
