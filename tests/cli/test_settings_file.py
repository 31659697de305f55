"""The nightly job as one command."""

import json
from pathlib import Path

import pytest

import extrap_pipeline as ep
from tests.experiments import write_runs

SETTINGS = """
inputs = ["runs/mm.*"]
store = "nightly"
summary = "summary.json"
poly-exponents = [0, "1/2", 1]
max_terms = 1
segments = false
at = { p = 1024 }

[param]
n = 50
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_are_relative_to_the_file_and_the_command_line_wins(cli, encoding):
    (write_runs("job/runs") / "mm.p64.r1.failed").mkdir()
    Path("job/nightly.toml").write_text(SETTINGS, encoding=encoding, newline="\r\n")
    assert "3,072" in cli("run", "--config", "job/nightly.toml", "--max-terms", "3", code=3).out
    state = ep.status(store="job/nightly")
    settings = state.models["settings"]
    assert (settings["poly_exponents"], settings["max_terms"], settings["segments"]) == ([0, 0.5, 1], 3, False)
    assert state.contents.parameters["n"] == [50]
    summary = json.loads(Path("job/summary.json").read_text())
    assert (summary["ingest"]["added"], len(summary["ingest"]["skipped"])) == (5, 1)
    assert (summary["model"]["models"], list(summary["seconds"])) == ({"time": 2}, ["ingest", "model", "rank"])
    assert "Fitted" in cli("model", "--config", "job/nightly.toml").out
    assert "Up to date" in cli("run", "--config", "job/nightly.toml", code=3).out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max-term = 2", "Did you mean 'max-terms'"),
        ("[model]\nmeasure = 'mean'", "outside any [section]"),
        ("[param]\nn = 1\nstore = 'x'", "Move it above"),
        ("jobs = 'two'", "jobs takes a whole number"),
        ("measure = 'average'", "one of robust, mean"),
        ("store = out", "line 1"),
        ("inputs = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(cli, text, message):
    Path("nightly.toml").write_text(text)
    error = cli("run", "--config", "nightly.toml", code=2).err
    assert ("nightly.toml" in error, message in error) == (True, True)


def test_a_summary_does_not_replace_a_foreign_file(cli):
    Path("notes.json").write_text("[1]")
    assert "--force" in cli("run", write_runs("runs"), "--summary", "notes.json", code=2).err
    assert (Path("notes.json").read_text(), Path("extrap-store").exists()) == ("[1]", False)
    cli("run", "runs", "--summary", "notes.json", "--force")
