"""SQL jobs: on Flink's own classes in one JVM, and as a cluster that is audited like the Ledger."""

import json
import os
import socket
import subprocess
from pathlib import Path
from typing import Any

from audit import KEYS
from harness import lab
from harness.kube import Object
from harness.ledger import Ledger, Setup
from harness.specs import Folder, cluster, pod_template
from harness.stage import Stage

PASSWORD = 'it\'s "a" \\se;cret -- $(PASSWORD) ${{ é }}\n/* x'
FACTORIES = "META-INF/services/org.apache.flink.table.factories.Factory"
CLASSES = ["SqlRunner", "FileCatalog", "Lookup"]
MARK = "flinksync-report: "


def sql_cluster(job: Object, **changes: Any) -> Object:
    return cluster(job={"jarURI": None, "entryClass": None} | job, **changes)


class Planner:
    """Gives the companion a script as the agent renders it; see flink/SqlRunner.java."""

    def __init__(self, version: str, folder: Path) -> None:
        self.folder = folder
        libraries = lab.folder().parent / f"flink/{version}/pyflink/lib"
        assert libraries.is_dir(), "run 'tests/lab/lab fetch', outside the lab"
        class_path = f"{libraries}/*:{lab.ROOT}/build/companion.jar:{folder}/classes"
        sources = [lab.ROOT / f"tests/e2e/flink/{n}.java" for n in CLASSES]
        javac = ["javac", "-proc:none", "-cp", class_path, "-d", f"{folder}/classes"]
        subprocess.run([*javac, *sources], check=True)
        # Flink looks up the host's own name, which nothing in the lab resolves.
        hosts = f"127.0.0.1 localhost {socket.gethostname()}\n"
        Folder(folder).write({f"classes/{FACTORIES}": "FileCatalog\nLookup\n", "hosts": hosts})
        opened = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("util", "lang")]
        options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", *opened]
        options += [f"-Djdk.net.hosts.file={folder}/hosts", f"-Djava.io.tmpdir={folder}"]
        self.process = subprocess.Popen(
            ["java", *options, "-cp", class_path, "flinksync.SqlRunner"],
            env=os.environ | {"PASSWORD": PASSWORD, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def ask(self, verb: str, sql: str, snapshot: str = "") -> Object:
        spec = sql_cluster(
            {"sqlFile": "job.sql", "expandVariables": ["PASSWORD"]},
            podTemplate=pod_template({"envFrom": [{"secretRef": {"name": "db"}}]}),
        )
        files = Folder(self.folder / "specs").write({"job.sql": sql}).render_one(spec).files()
        names = ["flinksync-job.sql", "flinksync-job.index"]
        Folder(self.folder).write({name: files[name] for name in names})
        words = [verb, f"file://{self.folder}", snapshot, "variable:PASSWORD", "sql:"]
        words += [f"{self.folder}/{name}" for name in names]
        assert self.process.stdout
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        line = next(line for line in self.process.stdout if line.startswith(MARK))
        return dict(json.loads(line.removeprefix(MARK)))

    def savepoint_of(self, sql: str, snapshot: str = "") -> str:
        report = self.ask("run", sql, snapshot)
        assert "savepoint" in report, report
        return str(report["savepoint"])


class SqlLedger(Ledger):
    """Counts as the Ledger does. Its folder for output, and a password, come from a Secret."""

    def __init__(self, stage: Stage, setup: Setup | None = None) -> None:
        super().__init__(stage, setup, name="counts")
        self.keys = KEYS
        self.filter = ""
        self.more_columns = ""
        self.more_options = ""
        self.preamble = ""
        self.millis = "UNIX_TIMESTAMP() * 1000"
        values = [f"--from-literal=OUTPUT={self.output}", f"--from-literal=PASSWORD={PASSWORD}"]
        self.kube.kubectl("create", "secret", "generic", "options", *values)

    def first_spec(self) -> dict[str, Any]:
        spec = super().first_spec()
        spec["job"] = {"sqlFile": "counts.sql", "expandVariables": ["OUTPUT", "PASSWORD"]}
        main = spec["podTemplate"]["spec"]["containers"][0]
        main["envFrom"] = [{"secretRef": {"name": "options"}}]
        return spec

    def new_version(self) -> None:
        self._tags += 1

    def sql(self) -> str:
        return f"""\
-- Each number once; with how many of its key have come so far.
SET 'pipeline.name' = 'counts; ${{{{ x }}}} $(HOME)';
{self.preamble}
CREATE TABLE numbers (n BIGINT, arrival AS PROCTIME(){self.more_columns}) WITH (
    'connector' = 'datagen', 'rows-per-second' = '50', 'fields.n.kind' = 'sequence',
    'fields.n.start' = '0', 'fields.n.end' = '60000'{self.more_options});
CREATE TABLE files (n BIGINT, seen BIGINT, millis BIGINT, tag STRING) PARTITIONED BY (tag) WITH (
    'connector' = 'filesystem', 'path' = '$(OUTPUT)', 'format' = 'csv',
    'csv.null-literal' = '$(PASSWORD)',
    'csv.field-delimiter' = ' ', 'sink.partition-commit.policy.kind' = 'success-file',
    'sink.rolling-policy.rollover-interval' = '500 ms',
    'sink.rolling-policy.check-interval' = '500 ms');
INSERT INTO files
SELECT n,
    COUNT(*) OVER (PARTITION BY MOD(n, {self.keys}) ORDER BY arrival ROWS UNBOUNDED PRECEDING),
    {self.millis}, '{self.tag}'
FROM numbers {self.filter};
"""

    def push(self, message: str = "Change the job") -> str:
        files = {self.file: self.document(), f"{self.kube.name}/counts.sql": self.sql()}
        return self.stage.repo.push(files, message)
