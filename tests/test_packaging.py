"""A wheel and a git URL both give a working command outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of today's files, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("extrap_pipeline", "readers"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def as_repository(folder):
    """The URL of a git repository with these files."""
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ["init"], ["add", "extrap_pipeline", "readers", "*.*"], [*author, "commit", "-m", "."]:
        call("git", *command, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("kind", [pytest.param("git", marks=pytest.mark.shell), "wheel"])
def test_the_installed_command_runs_the_main_job(source, samples, tmp_path, kind):
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-index", "--no-build-isolation"]
    if kind == "git":
        package = as_repository(source)
    else:
        call(*pip, "wheel", *offline, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
        names = zipfile.ZipFile(package).namelist()
        assert {name.split("/")[0] for name in names if "dist-info" not in name} == {
            "extrap_pipeline",
            "extrap_readers",
        }
        assert {"extrap_pipeline/py.typed", "extrap_readers/py.typed", "extrap_pipeline/__init__.pyi"} <= set(names)
    call(*pip, "install", *offline, "--target", tmp_path / "site", package)
    # With -S, Python ignores the link to the checkout. The dependencies are taken from this environment.
    paths = [tmp_path / "site", sysconfig.get_path("purelib")]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}}
    command = [sys.executable, "-S", tmp_path / "site" / "bin" / "extrap-pipeline", "run", samples / "scorep"]
    rows = json.loads(call(*command, "--at", "p=16384", "--report", "report.html", "--format", "json", **options))
    assert rows[0]["callpath"].endswith("build_owner_table")
    assert (tmp_path / "report.html").stat().st_size > 10_000
