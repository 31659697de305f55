"""The command contract: formats, keys, exit statuses and messages."""

import csv
import inspect
import io
import subprocess
import sys
from math import sqrt

import pytest
import typer.main

import extrap_pipeline as ep
from extrap_pipeline.cli.app import application
from tests.experiments import write_runs, write_series

COMMANDS = typer.main.get_command(application()).commands
KEYS = {
    "measurements": {"callpath", "metric", "param_p", "repetition", "value"},
    "show": {"callpath", "metric", "formula", "constant", "terms", "rss", "adjusted_r2", "smape", "flags", "segments"},
    "predict --at p=64": {"callpath", "metric", "prediction", "lower", "upper", "formula_value"},
    "rank": {"rank", "callpath", "metric", "formula"},
    "rank --at p=64": {"rank", "callpath", "metric", "formula", "prediction", "share"},
    "run runs": {"rank", "callpath", "metric", "formula"},
    "ingest runs": {"added", "skipped", "contents"},
    "model": {"metric", "models"},
    "status": {"format_version", "contents", "skipped", "inputs", "models"},
    "readers": {"name", "description"},
}


@pytest.fixture
def ready(cli):
    cli("run", write_runs("runs"))
    return cli


@pytest.mark.parametrize("command", KEYS)
def test_json_and_csv_have_the_promised_keys(ready, command):
    rows = ready(*command.split(), "--format", "json").rows
    assert KEYS[command] <= rows[0].keys()
    lines = list(csv.DictReader(io.StringIO(ready(*command.split(), "--format", "csv").out)))
    assert (len(lines), list(lines[0])) == (len(rows), list(rows[0]))
    assert ready(*command.split()).out


def test_terms_are_numbers(ready):
    (row,) = ready("show", "--callpath", "solve", "--format", "json").rows
    assert row["terms"] == [{"coefficient": pytest.approx(3), "factors": [{"parameter": "p", "poly": 1, "log": 0}]}]


def test_json_is_complete_and_the_table_says_what_it_leaves_out(cli):
    cli("run", write_series("t.jsonl", {f"main->f{k}": lambda p, k=k: k + 1.2345678901234567e-20 for k in range(100)}))
    for command in (["rank"], ["show"], ["predict", "--at", "p=9"]):
        assert len(cli(*command, "--format", "json").rows) == 100
        assert "are left out" in cli(*command).out
    assert cli("measurements", "--format", "json").rows[0]["value"] == 1.2345678901234567e-20


def test_detail_has_t_intervals(cli):
    for value in (9, 10, 14):
        write_series("t.jsonl", {"f": lambda p, value=value: value})
    cli("run", "t.jsonl")
    point = cli("show", "--detail", "--format", "json").rows[0]["detail"][0]
    margin = 4.302653 * sqrt(7 / 3)  # Student's t for two degrees of freedom, times the standard error
    assert [point[key] for key in ("repetitions", "mean", "lower", "upper")] == pytest.approx(
        [3, 11, 11 - margin, 11 + margin]
    )
    assert "4.428 to 17.57" in cli("show", "--detail").out


def test_segments_are_shown_and_used(cli):
    cli("run", write_series("t.jsonl", {"f": lambda p: p**2 if p <= 5 else 30 + p}, range(1, 11)))
    (row,) = cli("show", "--detail", "--format", "json").rows
    assert [(s["start"], s["end"], s["formula"]) for s in row["segments"]] == [(1, 5, "1 * p^2"), (6, 10, "30 + 1 * p")]
    assert [at["formula_value"] for at in row["detail"]] == pytest.approx([1, 4, 9, 16, 25, 36, 37, 38, 39, 40])
    assert "p=1 to 5: 1 * p^2" in cli("show").out
    assert ep.predict("p=100")["prediction"][0] == pytest.approx(130, rel=0.01)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rank --metric tiem", "Did you mean 'time'"),
        ("show --callpath slove", "Did you mean 'solve'"),
        ("predict --at P=64", "Did you mean 'p'"),
        ("predict --at p=many", "not a number"),
        ("predict --at p=0", "positive values"),
        ("predict", "--at p=4096"),
        ("measurements --where p=3", "Measured values of p: 2, 4, 8, 16, 32"),
        ("model --poly-exponents 1,half", "'half' is not an exponent"),
        ("model --scaling strong --reduce max", "Leave one of them out"),
        ("model --jobs 0", "at least 1"),
        ("rank --store nowhere", "There is no store at nowhere"),
        ("ingest runs --reader cub", "Did you mean 'cube'"),
        ("remove", "Say what to remove"),
    ],
)
def test_mistakes_get_a_remedy(ready, command, message):
    done = ready(*command.split(), code=2)
    assert (message in done.err, done.out) == (True, "")


def test_a_store_without_models_says_what_to_run(cli):
    cli("ingest", write_runs("runs"))
    assert "extrap-pipeline model" in cli("rank", code=2).err


def test_exponents_are_options(cli):
    cli(
        "run",
        write_series("t.jsonl", {"f": lambda p: 2 * p**0.2}),
        "--poly-exponents",
        "0,1/5,1",
        "--log-exponents",
        "0",
    )
    assert ep.show()["formula"].tolist() == ["2 * p^(1/5)"]


def test_names_stay_text(cli):
    names = ["=1+1", "[bold]x[/bold]", "\x1b[2Jwipe", "a_b%", "é" * 3000]
    cli("run", write_series("t.jsonl", dict.fromkeys(names, lambda p: p)))
    for command in (["rank"], ["show"], ["show", "--detail"], ["measurements"], ["predict", "--at", "p=64"]):
        text = cli(*command).out
        assert ("[bold]x[/bold]" in text, "\\x1b[2Jwipe" in text, "\x1b" in text) == (True, True, False)
    assert {row["callpath"] for row in cli("rank", "--format", "json").rows} == set(names)
    assert "'=1+1" in {row["callpath"] for row in csv.DictReader(io.StringIO(cli("rank", "--format", "csv").out))}
    assert len(cli("rank", "--callpath", "[bold]*", "--format", "json").rows) == 1


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"extrap"}))
def test_each_command_has_examples_and_a_function_with_its_options(cli, name):
    assert f"extrap-pipeline {name} " in cli(name, "--help").out.partition("Example")[2]
    arguments = inspect.signature(getattr(ep, name)).parameters
    assert {option.name for option in COMMANDS[name].params} - {"format", "config", "top", "runs"} <= arguments.keys()


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "extrap_pipeline", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_numerical_library():
    for arguments in (["--help"], ["run", "--help"], ["--version"]):
        imported = imported_by(*arguments)
        assert ("typer" in imported, imported & {"numpy", "pandas", "scipy", "pyarrow"}) == (True, set())


def test_a_run_with_nothing_to_fit_imports_no_special_functions(cli):
    runs = write_runs("runs")
    first, again = (any(name.startswith("scipy.special") for name in imported_by("run", runs)) for _ in range(2))
    assert (first, again) == (True, False)


def test_pandas_is_imported_only_on_demand_and_arrow_then_knows_a_series(ready):
    program = (
        "import sys; from extrap_pipeline.cli import main\n"
        "try: main(['rank'])\n"
        "except SystemExit: print('pandas' in sys.modules)\n"
        "import pandas, pyarrow; print(pyarrow.array(pandas.Series([1, 2], index=[1, 0])).to_pylist())"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-2:] == ["False", "[1, 2]"]


def test_a_closed_pipe_is_no_error(ready):
    command = [sys.executable, "-m", "extrap_pipeline", "measurements", "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(("terminal", "expected"), [(True, "━"), (False, "Reading: 5 of 5")])
def test_progress_is_a_bar_on_a_terminal_and_lines_in_a_log(cli, monkeypatch, terminal, expected):
    from extrap_pipeline.cli import messages

    monkeypatch.setattr(messages, "_BAR_AFTER_SECONDS", 0)
    monkeypatch.setattr(messages, "_LINE_EVERY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    done = cli("ingest", write_runs("runs"))
    assert (expected in done.err, "\x1b" in done.err, "Reading" in done.out) == (True, terminal, False)
