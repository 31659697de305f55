"""Scripts, settings files and plugins that follow the docs of release 2."""

import json
import os
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline import profile, reader, results
from tests.compatibility.surface import command, write_table

pytestmark = pytest.mark.usefixtures("stores")

EXAMPLES = Path(__file__).with_name("release2-examples")
SETTINGS = """
inputs = ["runs/*.csv"]
store = "kept"
at = { p = 4096 }
top = 1
reader = "table"
param = ["n=50"]
column = { p = "parameter" }
decimal = "."
strict = true
dry-run = false
metric = "time"
callpath = ["*"]
reduce = "mean"
scaling = "weak"
inclusive = false
processes = "p"
method = "default"
measure = "median"
max_terms = 1
poly-exponents = [0, "1/2", 1]
log-exponents = "0,1"
segments = false
expect = ["*solve=O(p)"]
expect-file = "rules.toml"
junit = "junit.xml"
report = "report.html"
baseline = "old"
summary = "summary.json"
force = true
jobs = 1
format = "json"
"""
PLUGIN = """
import numpy as np
from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import CallTree, Coded, Locations, Metric, Profile, Samples
from extrap_pipeline.reader import Match

class Flat:
    description = "One number"

    def detect(self, path, head):
        return Match.CONTENT if head.startswith(b"FLAT ") else Match.NO

    def read(self, path, options):
        assert (dict(options.columns), options.decimal, options.sheet) == ({}, ",", None)
        if "broken" in path.read_text():
            raise InputError(path, "it is broken", "Mend it.")
        value = np.array([float(path.read_text().split()[1])])
        return Samples(Coded(["flat"], np.zeros(1, int)), Coded.constant("time", 1), value, units={"time": "s"})

class Tree:
    description = "One number on two ranks"

    def detect(self, path, head):
        return Match.CONTENT if head.startswith(b"TREE ") else Match.NO

    def read(self, path, options):
        if "broken" in path.read_text():
            raise InputError(path, "it is broken", "Mend it.")
        values = np.array([[1, 1], [1, 3]]) * float(path.read_text().split()[1])
        tree, ranks = CallTree(["a", "b"], np.array([-1, 0])), Locations(np.arange(2), np.ones(2, bool))
        return Profile(tree, [Metric("time", "s", lambda nodes: values[nodes])], ranks, {"site": "x"}, ["A note."])
"""


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("--version", 0),
        ("check --store flat --expect *solve=O(1)", 0),
        ("check --store steep --expect *solve=O(1)", 1),
        ("run steep.csv --store steep --expect *solve=O(1)", 1),
        ("diff flat flat", 0),
        ("diff steep flat --threshold 10 --top 1", 0),
        ("diff flat steep", 1),
        ("history flat steep", 0),
        ("status --store flat --runs", 0),
        ("extrap --csv", 2),
        ("rank --store absent", 2),
        ("rank --store flat --no-such-flag", 2),
        ("rank --store flat --top 0", 2),
        ("predict --store flat", 2),
        ("run absent.csv --store unused", 2),
        ("no-such-command", 2),
    ],
)
def test_exit_statuses(line, status):
    assert command(*line.split())[0] == status


def test_result_objects(tmp_path):
    frame = pd.DataFrame({"p": [2, 4, 8, 16, 32], "time": [2.0, 4, 8, 16, 32]})
    done = ep.run(frame, store=tmp_path / "store", jobs=1)
    assert isinstance(done, results.RunResult)
    assert (done.ingest.added, done.ingest.contents.parameters) == (1, {"p": [2, 4, 8, 16, 32]})
    assert (done.model.models, done.model.parameters, done.verdicts, done.report) == ({"time": 1}, ["p"], None, None)
    assert isinstance(ep.model(store="flat", backtest=True, jobs=1).backtest[0], results.Backtest)
    status = ep.status(store="flat")
    assert (status.models["count"], status.models["current"], status.inputs[0]["reader"]) == (2, True, "table")
    exported = ep.export(tmp_path / "models.csv", store="flat")
    assert (exported.path.name, exported.format, exported.content, exported.count) == ("models.csv", "csv", "models", 2)
    page = ep.report(tmp_path / "page.html", store="flat", at="p=64")
    assert (page.size, page.at, page.models, page.left_out) == (page.path.stat().st_size, {"p": 64}, 2, 0)
    assert [Path(path).name for path in ep.remove("flat.csv", store="flat", dry_run=True)] == ["flat.csv"]


def test_errors():
    with pytest.raises(ep.StoreError):
        ep.rank(store="absent")
    with pytest.raises(ep.UsageError):
        ep.rank(store="flat", metric="absent")
    error = ep.InputError("file", "cause", "Remedy.")
    assert (error.path, error.cause, error.remedy, str(error)) == ("file", "cause", "Remedy.", "file: cause. Remedy.")


def test_the_commands_of_the_guide(cli, tmp_path, samples):
    (tmp_path / "sample_profiles").symlink_to(samples)
    for line in (EXAMPLES / "guide.txt").read_text().splitlines():
        cli(*shlex.split(line, comments=True), code=int("exit status 1" in line))
    assert "interpolate" in (tmp_path / "plasma.filter").read_text()


def test_the_python_page(tmp_path, monkeypatch, samples):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sample_profiles").symlink_to(samples)
    names = runpy.run_path(str(EXAMPLES / "python.txt"))
    assert names["model"](p=1024) == pytest.approx(2049, rel=0.01)
    assert names["ranking"]["callpath"][0].endswith("build_owner_table")


def test_constants_of_the_reader_contract():
    assert reader.Match.NO < reader.Match.GUESS < reader.Match.NAME < reader.Match.CONTENT
    assert (reader.HEAD_BYTES, profile.SEPARATOR, profile.escape("a->b")) == (16_384, "->", "a-\\>b")


def test_a_settings_file(tmp_path):
    (tmp_path / "runs").mkdir()
    write_table(tmp_path / "runs" / "a.csv", lambda p: 5 * p)
    (tmp_path / "settings.toml").write_text(SETTINGS)
    ep.run(
        tmp_path / "runs", store=tmp_path / "old", param="n=50", metric="time", callpath="*", measure="median", jobs=1
    )
    ep.check(store=tmp_path / "old", init=True, expect_file=tmp_path / "rules.toml")
    status, out = command("run", "--config", tmp_path / "settings.toml")
    assert (status, [row["callpath"] for row in json.loads(out)]) == (0, ["main->solve"])
    assert {"kept", "junit.xml", "report.html", "summary.json"} <= {path.name for path in tmp_path.iterdir()}
    assert ep.status(store=tmp_path / "kept").models["settings"]["poly_exponents"] == [0, 0.5, 1]
    for name in "ingest", "model":
        assert command(name, "--config", tmp_path / "settings.toml")[0] == 0


@pytest.mark.parametrize("line", ['pattern = "p{p}"', 'sheet = "a"', 'where = ["p=2"]', 'scheduler = "x"'])
def test_the_other_keys_of_a_settings_file(tmp_path, line):
    (tmp_path / "settings.toml").write_text(line)
    assert command("run", "--config", tmp_path / "settings.toml", "--help")[0] == 0


@pytest.mark.parametrize(("word", "expected"), [("FLAT", {"flat": 4}), ("TREE", {"a": 4, "a->b": 8})])
def test_a_plugin(tmp_path, word, expected):
    (info := tmp_path / "site" / "old_readers-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: old-readers\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[extrap_pipeline.readers]\nold1 = old:Flat\nold2 = old:Tree\n")
    (tmp_path / "site" / "old.py").write_text(PLUGIN)
    (runs := tmp_path / "runs").mkdir()
    for p, text in (2, 2), (4, 4), (8, "broken"):
        (runs / f"job.p{p}.r1.out").write_text(f"{word} {text}")
    line = [sys.executable, "-m", "extrap_pipeline", "ingest", runs, "--store", tmp_path / "store", "--decimal", ","]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(info.parent)})
    assert done.returncode == 3, done.stderr
    assert "job.p8.r1.out" in done.stderr
    values = ep.measurements(store=tmp_path / "store", where="p=4")
    assert dict(zip(values["callpath"], values["value"], strict=True)) == expected
