"""Repositories of other shapes than the fleet's. Each function gives the base for a plan."""

import subprocess
from pathlib import Path

import yaml

from overlays import Overlays
from repository import CLUSTER, Repository, name_of, namespace_of

TABLE = """\
-- The events of source {index}; see the schema registry for what the fields mean.
CREATE TABLE events_{index} (
{columns}
) WITH ('connector' = 'kafka', 'topic' = '{name}.{index}', 'format' = 'json');
"""
INSERT = "INSERT INTO events_0 SELECT * FROM events_{index} WHERE field_0 <> 'version {version}';\n"


class Shaped(Repository):
    """Its last commit changes every cluster, by raising `version`."""

    version = 0

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__(folder, size)
        self.version += 1
        for index in range(size):
            self._write(index)
        self._commit()

    def _cluster(self, index: int) -> dict[str, dict[str, object]]:
        text = CLUSTER.format(
            name=name_of(index), namespace=namespace_of(index), minutes=60, state="running"
        )
        return dict(yaml.load(text, yaml.CSafeLoader))

    def _save(self, index: int, name: str, text: str) -> None:
        (self.folder / namespace_of(index) / name).write_text(text)


class SqlJobs(Shaped):
    """Each job has a file with 20 tables of 40 columns."""

    def _write(self, index: int) -> None:
        name, cluster = name_of(index), self._cluster(index)
        columns = ",\n".join(f"  field_{number} STRING" for number in range(40))
        tables = [TABLE.format(index=each, name=name, columns=columns) for each in range(20)]
        inserts = [INSERT.format(index=each, version=self.version) for each in range(1, 20)]
        cluster["spec"]["job"] = {"sqlFile": f"{name}.sql"}
        self._save(index, f"{name}.sql", "".join(tables + inserts))
        self._save(index, f"{name}.yaml", yaml.dump(cluster, Dumper=yaml.CSafeDumper))


class BigConfigMaps(Shaped):
    """The jobs of a namespace mount one ConfigMap of 700 KB, with a long file and many keys."""

    def _write(self, index: int) -> None:
        cluster = self._cluster(index)
        volume = {"name": "rules", "configMap": {"name": "rules"}}
        cluster["spec"]["podTemplate"] = {"spec": {"volumes": [volume]}}
        self._save(index, f"{name_of(index)}.yaml", yaml.dump(cluster, Dumper=yaml.CSafeDumper))
        if index > 0 and namespace_of(index) == namespace_of(index - 1):
            return
        keys = "".join(
            f"  rule-{each}: amount > {each} and v{self.version}\n" for each in range(3000)
        )
        rows = "".join(
            f"    {each},merchant-{each},{each % 97},{self.version}\n" for each in range(20000)
        )
        metadata = f"metadata: {{name: rules, namespace: {namespace_of(index)}}}\n"
        text = f"apiVersion: v1\nkind: ConfigMap\n{metadata}data:\n{keys}  merchants.csv: |\n{rows}"
        self._save(index, "rules.yaml", text)


class OneChart(Shaped):
    """A chart makes a FlinkDeployment, as the Apache operator takes it, of each item of a list."""

    def _write(self, index: int) -> None:
        if index > 0:
            return
        deployment = {
            "apiVersion": "flink.apache.org/v1beta1",
            "kind": "FlinkDeployment",
            "metadata": {"name": "{{ .name }}", "namespace": "{{ .namespace }}"},
            "spec": {
                "image": "{{ .image }}",
                "flinkVersion": "v2_1",
                "jobManager": {"resource": {"cpu": 1, "memory": "2048m"}},
                "taskManager": {"resource": {"cpu": 1, "memory": "2048m"}},
                "job": {"jarURI": "local:///opt/flink/usrlib/job.jar", "parallelism": 2},
            },
        }
        jobs = [
            {"name": name_of(each), "namespace": namespace_of(each), "image": f"job:{self.version}"}
            for each in range(self.size)
        ]
        release = {"apiVersion": "flinksync.dev/v1", "kind": "FlinkChart"}
        text = yaml.safe_dump(deployment)
        files = {
            "chart/Chart.yaml": "apiVersion: v2\nname: jobs\nversion: 1.0.0\n",
            "chart/values.yaml": yaml.safe_dump({"jobs": jobs}),
            "chart/templates/all.yaml": f"{{{{ range .Values.jobs }}}}\n---\n{text}{{{{ end }}}}\n",
            "release.yaml": yaml.safe_dump(
                release | {"metadata": {"name": "jobs"}, "spec": {"chart": "chart"}}
            ),
        }
        for path, content in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(content)


def sql_jobs(folder: Path, size: int) -> str:
    SqlJobs(folder, size)
    return "HEAD~"


def config_maps(folder: Path, size: int) -> str:
    BigConfigMaps(folder, size)
    return "HEAD~"


def chart(folder: Path, size: int) -> str:
    OneChart(folder, size)
    return "HEAD~"


def overlays(folder: Path, size: int) -> str:
    Overlays(folder, size).change_one()
    return "HEAD~"


def history(folder: Path, size: int) -> str:
    """So many commits to 100 clusters. The first deletes one, which a plan must trace."""
    Repository(folder, 100)
    commits = []
    for number in range(size):
        index = 1 + number % 99
        name, namespace = name_of(index), namespace_of(index)
        text = CLUSTER.format(name=name, namespace=namespace, minutes=61 + number, state="running")
        first = f"from refs/heads/main^0\nD {namespace_of(0)}/{name_of(0)}.yaml\n"
        commits.append(
            "commit refs/heads/main\ncommitter bench <bench@lab.invalid> now\n"
            f"data 6\nChange\n{'' if number else first}"
            f"M 644 inline {namespace}/{name}.yaml\ndata {len(text)}\n{text}\n"
        )
    git = ["git", "-C", str(folder)]
    subprocess.run(
        [*git, "fast-import", "--quiet", "--date-format=now"],
        input="".join(commits),
        text=True,
        check=True,
    )
    subprocess.run([*git, "reset", "--quiet", "--hard"], check=True)
    return f"HEAD~{size}"
