"""What `make install` and `make deb` put on a machine, and the files of the agent's image."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.lab import ROOT
from harness.packaging import make, run, unpacked_package
from harness.program import flinksync


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    destination = tmp_path_factory.mktemp("with space")
    make("install", "PREFIX=/opt/tools", f"DESTDIR={destination}")
    return destination / "opt/tools"


@pytest.fixture(scope="module")
def flags_by_command():
    listing = flinksync("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert "completion" in commands
    helps = {each: flinksync(each, "-h").stdout.partition("Examples:")[0] for each in commands}
    return {each: re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", helps[each], re.M) for each in commands}


def complete_in_bash(prefix, *words, cwd=None):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _flinksync'
    file = prefix / "share/bash-completion/completions/flinksync"
    listing = f'{script}; echo "${{COMPREPLY[@]}}"'
    return run("bash", "-c", listing, file, "flinksync", *words, cwd=cwd).split()


def complete_in_zsh(prefix, line):
    """Types the line and a tab into a real shell, and gives what the line has become."""
    script = r"""
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell 'fpath=($FOLDER $fpath); autoload compinit; compinit -u -D'
        zpty -w shell 'flinksync() { print -r -- "ran:$*:"end }'
        zpty -w shell "$1"$'\t'
        zpty -r shell screen '*:end*'
        print -r -- $screen
    """
    folder = {"FOLDER": str(prefix / "share/zsh/site-functions"), "TERM": "vt100"}
    screen = run("zsh", "-f", "-c", script, "zsh", line, env=os.environ | folder, timeout=60)
    return re.findall(r"ran:(.*):end", screen)[-1]


def test_make_install_puts_four_files_under_the_prefix(prefix):
    files = {str(file.relative_to(prefix)) for file in prefix.rglob("*") if file.is_file()}

    assert files == {
        "bin/flinksync",
        "share/man/man1/flinksync.1",
        "share/bash-completion/completions/flinksync",
        "share/zsh/site-functions/_flinksync",
    }
    assert run(prefix / "bin/flinksync", "--version") == flinksync("--version").stdout


def test_the_manual_page_has_every_command_and_flag_and_no_warning(prefix, flags_by_command):
    page = subprocess.run(
        ["man", "--warnings", "-l", prefix / "share/man/man1/flinksync.1"],
        capture_output=True,
        text=True,
        env=os.environ | {"LC_ALL": "C.UTF-8", "MANWIDTH": "100"},
    )

    assert (page.returncode, page.stderr) == (0, "")
    sections = {part.split()[0]: part for part in page.stdout.split("\n   flinksync ")[1:]}
    assert sections.keys() == flags_by_command.keys()
    for command, flags in flags_by_command.items():
        assert [flag for flag in flags if flag not in sections[command]] == []


@pytest.mark.slow
def test_bash_completes_every_command_and_flag(prefix, flags_by_command):
    assert complete_in_bash(prefix, "") == list(flags_by_command)
    for command, flags in flags_by_command.items():
        assert complete_in_bash(prefix, command, "--") == ["--help", *flags]


def test_bash_completes_choices_and_files(prefix, tmp_path):
    (tmp_path / "token").touch()

    assert complete_in_bash(prefix, "run", "--forge", "gite") == ["gitea"]
    assert complete_in_bash(prefix, "run", "--forge", "=", "gite") == ["gitea"]
    assert complete_in_bash(prefix, "run", "--git-token-file", "t", cwd=tmp_path) == ["token"]
    assert complete_in_bash(prefix, "run", "--name", "", cwd=tmp_path) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("compl", "completion"),
        ("run --interv", "run --interval="),
        ("run --forge gite", "run --forge gitea"),
    ],
)
def test_zsh_completes_commands_flags_and_choices(prefix, typed, completed):
    assert complete_in_zsh(prefix, f"flinksync {typed}") in (completed, completed.rstrip("="))


def test_an_unknown_shell_is_refused_with_the_known_ones():
    assert "bash or zsh" in flinksync("completion", "fish", status=2).stderr


def test_the_package_names_its_libraries_and_holds_the_licence(tmp_path):
    root = unpacked_package(tmp_path)

    control = (root / "DEBIAN/control").read_text()
    assert f"Version: {flinksync('--version').stdout.split()[1]}\n" in control
    assert re.search(r"^Depends: .*libgit2", control, re.M)
    assert "Apache License" in (root / "usr/share/doc/flinksync/copyright").read_text()
    assert (root / "usr/share/man/man1/flinksync.1.gz").exists()
    assert (root / "usr/share/zsh/vendor-completions/_flinksync").exists()
    assert run(root / "usr/bin/flinksync", "--version", cwd=tmp_path).startswith("flinksync ")


def test_the_image_holds_the_programs_and_a_licence_for_each_part(tmp_path):
    make()
    run(ROOT / "agent/packaging/rootfs.sh", ROOT / "build/flinksync", tmp_path)

    programs = sorted(str(file.relative_to(tmp_path)) for file in tmp_path.glob("usr/*bin/*"))
    assert programs == [f"usr/bin/{name}" for name in ("flinksync", "helm", "kustomize", "sops")]
    assert not list(tmp_path.glob("*bin/*"))
    for package in ("kustomize", "kubernetes-helm", "go-sops"):
        assert list(Path(tmp_path, "usr/share/doc", package).glob("**/LICENSE*")), package
    packages = {file.name for file in (tmp_path / "var/lib/dpkg/status.d").iterdir()}
    assert "libc6" in packages
    for package in packages:
        assert Path(tmp_path, "usr/share/doc", package, "copyright").stat().st_size > 0
