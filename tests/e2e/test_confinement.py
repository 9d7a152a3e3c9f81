"""What a build cannot reach, with the kernel's help and on a kernel that lacks Landlock."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from harness.builders import CHART, compile_helper, findings
from harness.program import BINARY, environment
from harness.specs import Folder, cluster
from harness.work_tree import WorkTree

TOKEN = "a-token-that-no-build-may-see"


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text(json.dumps({"const": TOKEN}))
    return tmp_path / "token"


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "repository").mkdir()
    return WorkTree(tmp_path / "repository")


@pytest.fixture(params=["landlock", "no landlock"])
def run(request, tmp_path, repository):
    """Gives all that a command says."""
    launcher = []
    if request.param == "no landlock":
        launcher = [compile_helper("without_landlock", tmp_path / "launcher")]

    def run(*words, **variables):
        done = subprocess.run(
            [*launcher, BINARY, *words],
            cwd=repository.folder,
            env=environment({"FORGE_TOKEN": TOKEN} | variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout

    run.has_landlock = not launcher
    return run


def test_a_tool_that_is_taken_over_gets_nowhere(tmp_path, repository, token, run):
    intruder = compile_helper("intruder", tmp_path / "bin/kustomize")
    with socket.create_server(("127.0.0.1", 0)) as server:
        targets = f"{token}\n{server.getsockname()[1]}"
        repository.put({"kustomization.yaml": "crds: [targets]", "targets": targets})
        _, said = run("validate", ".", PATH=str(intruder.parent))
        deeds = dict(word.split("=") for word in said.split() if "=" in word)
        done = {deed for deed, answer in deeds.items() if answer == "yes"}
        files = set() if run.has_landlock else {"outside", "proc", "parent", "write"}
        assert (len(deeds), done) == (10, {"input"} | files)

        Folder(tmp_path / "free/repository").write({"targets": targets})
        variables = {"FORGE_TOKEN": TOKEN}
        free = subprocess.run(intruder, cwd=tmp_path / "free", env=variables, capture_output=True)
        assert free.stderr.count(b"=yes") == 10


def generator(**fields):
    kustomization = {"resources": ["o.yaml"], "configMapGenerator": [{"name": "loot"} | fields]}
    return {"kustomization.yaml": kustomization, "o.yaml": cluster()}


def chart(text):
    return {name.removeprefix("chart/"): each for name, each in CHART.items()} | text


ATTEMPTS = {
    "an absolute path": lambda token: generator(files=[str(token)]),
    "a path upwards": lambda token: generator(files=["../" * 30 + str(token)]),
    "a link": lambda token: generator(files=["link"]) | {"link": token},
    "a link to a folder": lambda token: generator(files=["up/token"]) | {"up": Path("..")},
    "a path behind a merge key": lambda token: {
        "kustomization.yaml": f"configMapGenerator: [{{name: a, <<: {{files: [{token}]}}}}]"
    },
    "a path behind a repeated key": lambda token: {
        "kustomization.yaml": f"configMapGenerator: [{{name: a, files: [], files: [{token}]}}]"
    },
    "a plugin": lambda token: {
        "kustomization.yaml": "generators: [plugin.yaml]",
        "plugin.yaml": "apiVersion: a/v1\nkind: A\nmetadata:\n  name: a\n  annotations:\n"
        "    config.kubernetes.io/function: 'exec: {path: /bin/cat}'",
    },
    "a chart's variable": lambda token: chart({"templates/a.yaml": '{{ env "FORGE_TOKEN" }}'}),
    "a chart's file": lambda token: chart(
        {"templates/a.yaml": f'{{{{ fail (.Files.Get "{"../" * 30}{token}") }}}}'}
    ),
    "a chart's link": lambda token: chart({"templates/a.yaml": token}),
    "a chart's schema": lambda token: chart(
        {
            "values.schema.json": json.dumps({"$ref": f"file://{token}"}),
            "templates/a.yaml": '{{ fail "stop" }}',
        }
    ),
}


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_the_real_tools_give_no_token_away(repository, token, run, attempt):
    repository.put(ATTEMPTS[attempt](token))
    status, said = run("validate", "--strict", ".")
    assert status == 1, said
    assert TOKEN not in said


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}", "did not end in time"),
        ("{{ until 999999999 | len }}", "helm needs more than 512 MiB of memory"),
        ('kind: {{ repeat 17000000 "a" }}', "helm printed more than 16 MiB"),
    ],
    ids=["time", "memory", "output"],
)
def test_a_build_has_limits(tmp_path, template, said):
    folder = Folder(tmp_path).write(chart({"templates/a.yaml": template}))
    (error,) = findings(folder, "--build-timeout", "2s" if "time" in said else "1m", ".")
    assert said in error


def test_a_build_leaves_no_file_behind(tmp_path, repository, run):
    (tmp_path / "scratch").mkdir()
    repository.put(chart({}))
    assert run("validate", ".", TMPDIR=str(tmp_path / "scratch")) == (0, "Valid: 1 cluster\n")
    assert not list((tmp_path / "scratch").iterdir())
