"""Output files never replace data, and trouble with a stream is never taken for a finding."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import extrap_pipeline as ep
from extrap_pipeline.cli import main
from tests.experiments import SCALES, snapshot, write_series

WRITERS = [
    "run runs --summary",
    "run runs --report",
    "run runs --expect *=O(p) --junit",
    "check --expect *=O(p) --junit",
    "check --init --expect-file",
    "filter --out",
    "report --out",
    "plot --out",
    "export --to jsonl --out",
    "export --to csv --out",
    "diff extrap-store extrap-store --markdown",
]


@pytest.fixture
def runs(cli):
    Path("runs").mkdir()
    return write_series("runs/in.jsonl", {"f": lambda p: p})


@pytest.mark.parametrize("line", WRITERS)
def test_no_command_writes_over_an_input_or_into_the_store(cli, runs, line):
    cli("run", "runs")
    Path("link").symlink_to(runs)
    before = snapshot(".")
    for path in runs, "link", "runs/../runs/in.jsonl":
        assert "is an input" in cli(*line.split(), path, "--force", code=2).err
    for path in "extrap-store/extrap-store.json", "extrap-store/models/models.parquet", "extrap-store/new.html":
        assert "files of the store" in cli(*line.split(), path, "--force", code=2).err
    assert snapshot(".") == before


def test_an_input_is_safe_on_the_first_run_and_its_neighbour_is_free(cli, runs):
    before = runs.read_bytes()
    assert "is an input" in cli("run", "runs", "--summary", runs, "--force", code=2).err
    assert "is an input" in cli("run", runs, "--store", "other", "--summary", runs, "--force", code=2).err
    assert runs.read_bytes() == before
    for _ in range(2):
        cli("run", "runs", "--report", "runs/report.html", "--summary", "runs/summary.json")
        cli("export", "--out", "runs/models.py")


def test_settings_rules_and_other_stores_are_safe(cli, runs):
    cli("run", "runs", "--store", "other")
    cli("check", "--init", "--store", "other")
    Path("s.toml").write_text("jobs = 1")
    for line in (
        "run runs --config s.toml --summary s.toml",
        "check --store other --junit expectations.toml",
        "run runs --summary other/catalog.json",
        "run runs --summary twice --report twice",
    ):
        before = snapshot(".")
        cli(*line.split(), "--force", code=2)
        assert snapshot(".") == before
    assert "files of the store" in cli("extrap", "--json", runs, "--out", "other/catalog.json", code=2).err
    assert snapshot(".") == before


def test_two_outputs_may_share_a_device_but_not_a_file(cli, runs):
    cli("run", "runs")
    line = "diff", "extrap-store", "extrap-store"
    assert "--junit and --markdown name the same" in cli(*line, "--junit", "x", "--markdown", "./x", code=2).err
    assert not Path("x").exists()
    cli(*line, "--junit", os.devnull, "--markdown", os.devnull)


@pytest.mark.parametrize("redirection", ["2>&-", ">&-", "<&- >&- 2>&-", "2>/dev/full"])
def test_the_work_is_finished_without_a_stream(cli, redirection):
    write_series("in.jsonl", {"f": lambda p: p}, SCALES[:3])  # too few points, which gives a warning
    line = f'"$0" -m extrap_pipeline run in.jsonl --jobs 1 --summary done.json {redirection}'
    assert subprocess.run(["sh", "-c", line, sys.executable], capture_output=True).returncode == 0
    assert (Path("done.json").exists(), ep.status(verify=True).damage) == (True, [])


@pytest.mark.parametrize(("line", "stream"), [("--help", "stdout"), ("rank --no-such-flag", "stderr")])
def test_a_broken_pipe_is_no_finding(line, stream):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-m", "extrap_pipeline", *line.split()], **{stream: writing})
    os.close(writing)
    assert done.returncode == 2


@pytest.mark.parametrize("error", [ZeroDivisionError("planted"), EOFError(), PermissionError(13, "No"), SystemExit(1)])
@pytest.mark.usefixtures("cli")
def test_an_unexpected_error_is_no_finding(monkeypatch, capsys, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("extrap_pipeline.commands.status.execute", fail)
    with pytest.raises(SystemExit) as stop:
        main(["status"])
    assert stop.value.code == 2
    assert isinstance(error, SystemExit) or "Error: " in capsys.readouterr().err


def test_a_carriage_return_stays_inside_its_cell(cli):
    cli("run", write_series("in.jsonl", {"a\r=1+1": lambda p: p}))
    cli("export", "--out", "models.csv")
    for text in cli("show", "--format", "csv").out, Path("models.csv").read_bytes().decode():
        assert [row["callpath"] for row in csv.DictReader(io.StringIO(text, newline=""))] == ["a\r=1+1"]


@pytest.mark.parametrize("line", ["rank", "show", "predict --at p=64", "measurements"])
def test_tables_shorten_signatures_and_keep_them_apart(cli, monkeypatch, line):
    monkeypatch.setenv("COLUMNS", "100")
    name = "main->void lib::For<lib::Policy<int, long, std::allocator<double> >, Kernel{}>::run(std::size_t) const"
    cli("run", write_series("in.jsonl", {name.format(k): lambda p: p for k in (11, 12)}))
    out = cli(*line.split()).out
    assert ("Kernel11>::run" in out, "Kernel12>::run" in out, "allocator" in out) == (True, True, False)
