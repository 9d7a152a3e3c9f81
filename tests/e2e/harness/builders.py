"""Input for Kustomize, Helm and SOPS, and stand-ins that show what they are allowed."""

import subprocess
from pathlib import Path
from typing import Any

import yaml

from harness import lab
from harness.kube import Object
from harness.program import BUILDERS
from harness.specs import Folder

CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: job\nversion: 1.0.0\n",
    "chart/values.yaml": "enabled: true\ntag: one\nreplicas: 1\n",
    "chart/templates/_names.tpl": '{{- define "name" }}{{ .Release.Name }}{{ end }}',
    "chart/templates/cluster.yaml": """\
{{- if .Values.enabled }}
apiVersion: flinksync.dev/v1
kind: FlinkCluster
metadata:
  name: {{ include "name" . }}
spec:
  image: orders:{{ .Values.tag }}
  flinkVersion: "2.1"
  storage: s3://bucket/flink
  taskManager:
    replicas: {{ .Values.replicas }}
  job:
    jarURI: local:///opt/flink/usrlib/orders.jar
{{- end }}
""",
}


def flink_chart(name: str = "orders", namespace: str = "shop", **spec: Any) -> Object:
    return {
        "apiVersion": "flinksync.dev/v1",
        "kind": "FlinkChart",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"chart": "../chart"} | spec,
    }


def names(report: Object) -> list[str]:
    return [f"{each['namespace']}/{each['name']}" for each in report["clusters"] if each["valid"]]


def findings(folder: Folder, *words: str) -> list[str]:
    found = folder.validate(*words)["diagnostics"]
    return [f"{each['file']}:{each['line']}: {each['message']}" for each in found]


class AgeKey:
    def __init__(self, file: Path) -> None:
        self.file = file
        subprocess.run([BUILDERS / "age-keygen", "-o", file], check=True, capture_output=True)
        made = subprocess.check_output([BUILDERS / "age-keygen", "-y", file], text=True)
        self.recipient = made.strip()

    def encrypt(self, content: Object | str, form: str = "yaml", only_data: bool = True) -> str:
        flags = ["--age", self.recipient, "--input-type", form, "--output-type", form]
        if only_data and form == "yaml":
            flags += ["--encrypted-regex", "^(data|stringData)$"]
        return subprocess.check_output(
            [BUILDERS / "sops", "--config", "/dev/null", "encrypt", *flags, "/dev/stdin"],
            input=content if isinstance(content, str) else yaml.safe_dump(content),
            text=True,
        )


def compile_helper(name: str, program: Path) -> Path:
    """One of the programs in tests/confinement."""
    program.parent.mkdir(exist_ok=True)
    source = lab.ROOT / f"tests/confinement/{name}.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-o", program, source], check=True)
    return program
