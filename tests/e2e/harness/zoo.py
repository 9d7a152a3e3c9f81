"""The jobs of the lab's zoo, each as a FlinkCluster that is driven and audited like the Ledger."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from harness import lab
from harness.ledger import Ledger, Setup
from harness.stage import Stage

ZOO = "/opt/flink/zoo"


@dataclass(frozen=True)
class Species:
    entry_class: str
    arguments: tuple[str, ...] = ()
    # Operators, by a word of their names. All that are not pinned follow the job's parallelism.
    pinned: tuple[str, ...] = ("numbers",)
    following: tuple[str, ...] = ("count", "files")
    finishing: tuple[str, ...] = ()
    slot_groups: int = 1
    configuration: dict[str, str] = field(default_factory=dict)


ROCKSDB = {"state.backend.type": "rocksdb", "state.backend.incremental": "true"}
SPECIES = {
    "pinned": Species("zoo.Pinned", pinned=("numbers", "single")),
    "pinned-max": Species("zoo.Pinned", ("max-parallelism=1",), pinned=("numbers", "single")),
    "pinned-job": Species(
        "zoo.PinnedJob", pinned=("numbers", "count", "single", "files"), following=()
    ),
    "global-window": Species("zoo.WindowAll", pinned=("numbers", "window")),
    "no-uids": Species(
        "zoo.NoUids", pinned=("numbers", "single"), following=("parse", "count", "format", "files")
    ),
    "two-groups": Species("zoo.TwoGroups", following=("parse", "count", "files"), slot_groups=2),
    "side-input": Species("zoo.SideInput", finishing=("steps",)),
    "sql": Species(
        "zoo.Sql",
        pinned=("numbers", "PartitionCommitter", "end"),
        following=("OverAggregate", "StreamingFileWriter"),
    ),
    "rocksdb": Species("zoo.LargeState", ("megabytes=256",), configuration=ROCKSDB),
    "https": Species("Ledger", following=("KeyedProcess",)),
    "s3": Species("Ledger", following=("KeyedProcess",)),
    "python": Species("org.apache.flink.client.python.PythonDriver"),
}


class Animal(Ledger):
    """`kind` is a key of SPECIES. Only those that run the Ledger heed the marker files."""

    def __init__(self, stage: Stage, kind: str, setup: Setup | None = None) -> None:
        self.kind = kind
        self.species = SPECIES[kind]
        super().__init__(stage, setup, name=kind)

    def first_spec(self) -> dict[str, Any]:
        spec = super().first_spec()
        job = spec["job"]
        job["entryClass"] = self.species.entry_class
        job["args"] += self.species.arguments
        spec["taskManager"]["replicas"] = self.replicas_for(1)
        spec["flinkConfiguration"] |= self.species.configuration
        if self.species.entry_class.startswith("zoo."):
            job["jarURI"] = f"local://{ZOO}/zoo.jar"
        elif self.kind == "https":
            job["jarURI"] = lab.jar_url(self.setup.version)
            # With the image's own copy in sight, the job would run whatever was downloaded.
            pod = spec["podTemplate"]["spec"]
            pod["volumes"].append({"name": "nothing", "emptyDir": {}})
            mount = {"name": "nothing", "mountPath": "/opt/flink/usrlib"}
            pod["containers"][0]["volumeMounts"].append(mount)
        elif self.kind == "s3":
            spec["storage"] = f"{lab.BUCKET}/{self.stage.name}"
            spec["flinkConfiguration"] |= lab.s3_configuration()
        elif self.kind == "python":
            spec["image"] = lab.image(f"{self.setup.version}-python") + self._image_suffix
            job["jarURI"] = f"local:///opt/flink/opt/flink-python-{self.setup.version}.0.jar"
            job["args"] = ["-py", f"{ZOO}/python_count.py", *job["args"]]
        return spec

    def replicas_for(self, parallelism: int) -> int:
        return -(-parallelism * self.species.slot_groups // self.setup.slots)

    def scale_to(self, parallelism: int) -> None:
        """Changes the spec's TaskManagers to as many as that parallelism needs."""
        self.spec["taskManager"]["replicas"] = self.replicas_for(parallelism)

    def mistype_argument(self) -> str:
        """Makes main() throw, and returns words of the exception's message."""
        self.spec["job"]["args"].append("records=1O")
        return "invalid literal for int()" if self.kind == "python" else 'For input string: "1O"'

    def expect_parallelism(self, parallelism: int) -> None:
        """By Flink's report, whose cache may be a few seconds behind."""
        self.stage.wait_for("the job's vertices", self.flink.vertices)
        try:
            self.stage.wait_for("the right graph", lambda: not self._faults(parallelism), 15)
        except AssertionError as error:
            raise AssertionError(f"{error}: {self._faults(parallelism)}") from None

    def _faults(self, parallelism: int) -> list[str]:
        species = self.species
        unseen = {*species.pinned, *species.following, *species.finishing}
        faults = []
        for vertex in self.flink.vertices():
            words = set(re.findall(r"\w+", vertex["name"]))
            unseen -= words
            # A chain that holds both kinds of operator can only be right at parallelism 1.
            wanted = {1} if words.intersection(species.pinned) else {parallelism}
            if words.intersection(species.following):
                wanted.add(parallelism)
            if wanted != {vertex["parallelism"]}:
                faults.append(f"{vertex['name']} runs at parallelism {vertex['parallelism']}")
            status = "FINISHED" if words.intersection(species.finishing) else "RUNNING"
            if vertex["status"] != status:
                faults.append(f"{vertex['name']} is {vertex['status']}")
        return faults + [f"no vertex holds {name}" for name in sorted(unseen)]


class LargeState(Animal):
    """The RocksDB job, with as much state as it is told."""

    def __init__(self, stage: Stage, megabytes: int, setup: Setup | None = None) -> None:
        self.megabytes = megabytes
        super().__init__(stage, "rocksdb", setup)

    def first_spec(self) -> dict[str, Any]:
        self.species = replace(self.species, arguments=(f"megabytes={self.megabytes}",))
        return super().first_spec()
