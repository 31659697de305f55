"""Readers from other packages. The working one is the example in the docs."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.conftest import ROOT


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """Runs the program with the example installed, beside a reader that cannot be imported."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name, text in re.findall(r"(?s)```\w+\n# (\S+)\n(.*?)```", (ROOT / "docs" / "readers.md").read_text()):
        (source / name).write_text(text + 'broken = "no_such_module:Reader"\n' * name.endswith(".toml"))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True, capture_output=True)

    def run(*arguments):
        line = [sys.executable, "-m", "extrap_pipeline", *arguments]
        return subprocess.run(line, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(site)})

    return run


def test_a_plugin_is_used_and_a_broken_one_is_named(command, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for p in 2, 4, 8, 16, 32:
        (logs / f"job.p{p}.r1.log").write_text(f"starting\nTIMER main 1\nTIMER main/solve {3 * p}\n")
    (logs / "job.p64.r1.log").write_text("TIMER main slow\n")
    done = command("run", logs, "--store", tmp_path / "store", "--format", "json")
    assert done.returncode == 3
    assert [(row["callpath"], row["formula"]) for row in json.loads(done.stdout)] == [
        ("main->solve", "3 * p"),
        ("main", "1"),
    ]
    assert "line 1 is not a timer" in done.stderr
    assert "reader broken of timer-reader is left out" in done.stderr


def test_readers_lists_both(command):
    rows = {row["name"]: row for row in json.loads(command("readers", "--format", "json").stdout)}
    assert (rows["timers"]["package"], rows["timers"]["problem"]) == ("timer-reader", None)
    assert "no_such_module" in rows["broken"]["problem"]
