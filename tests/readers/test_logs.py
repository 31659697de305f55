"""`--extract`, and the advice about logs that no recipe knows."""

import re
import shlex

import pytest
from hypothesis import given, settings

import extrap_pipeline as ep
from extrap_pipeline.errors import ExtrapError, InputError
from extrap_pipeline.reader import ReadOptions
from extrap_readers.logs import LogReader
from tests.conftest import ROOT
from tests.experiments import snapshot
from tests.readers.profilers import damaged
from tests.readers.samples_as_rows import as_rows

TIMERS = shlex.split(re.search(r"extrap-pipeline (run logs/ --extract .*)", (ROOT / "docs/logs.md").read_text())[1])
SIZES = (100, 200, 400, 800, 1600)


def timer_log(n):
    rows = [("solve", 3, 0.03 * n), ("io", 1, 1), ("Total", 1, 0.03 * n + 1)]
    lines = "".join(f"{name:10} {calls:7} {time:10.3f}     50.0%\n" for name, calls, time in rows)
    return f"miniapp 1.2\nstep 1 residual 0.5\n\nTimer        Calls   Time (s)   Percent\n{'-' * 39}\n{lines}Done.\n"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    for n in SIZES:
        (tmp_path / "logs" / f"app.n{n}.r1.log").write_text(timer_log(n))
    return tmp_path / "logs"


@pytest.fixture
def read(tmp_path):
    def read(text, *expressions):
        (tmp_path / "a.log").write_text(text.replace(" / ", "\n"))
        return LogReader().read(tmp_path / "a.log", ReadOptions(extract=expressions))

    return read


def test_the_expression_of_the_docs(cli, logs):
    assert "Whole program: 49 s now, and 97 s" in cli(*TIMERS, "--at", "n=3200").out
    assert set(ep.measurements(metric="calls", callpath="solve").value) == {3}


@pytest.mark.corpus
def test_expressions_go_before_a_recipe(cli, tmp_path, corpus):
    (tmp_path / "logs").symlink_to(corpus / "logs" / "lammps")
    section = r"^(?P<section>\w+) *\|[^|]*\| *(?P<time_s>\S+) *\|"
    cli("run", "logs", "--extract", r"on (?P<p>\d+) procs", "--extract", section)
    assert set(ep.show().callpath) == {"Pair", "Neigh", "Comm", "Output", "Modify", "Other"}
    assert 22.804 in ep.measurements(callpath="Pair", where="p=12288").value.tolist()
    assert ep.status().contents.parameters == {"p": [3072, 6144, 12288, 24576]}


def test_the_message_shows_the_lines_that_differ_and_guesses_nothing(cli, tmp_path):
    for n in (4, 8, 16):
        (run := tmp_path / "runs" / f"n{n}").mkdir(parents=True)
        steps = "".join(f"so far: {k * n}.5 sec\noutput time: 2e-05 sec\n" for k in range(1, 4))
        (run / "stdout.txt").write_text(f"Started with {n} ranks\n{steps}")
        (run / "stderr.txt").write_text("".join(f"+ module load thing{k}\n" for k in range(40)))
        (run / "plot.py").write_text("time = 0.25\n")
    how, _, lines = cli("run", "runs", code=2).err.partition("These lines of ")
    assert "--extract 'Solver took (?P<time_s>" in how
    assert "extrap-pipeline run" not in how
    assert [line.strip() for line in lines.splitlines()[1:]] == ["so far: 48.5 sec", "Started with 16 ranks"]


def test_notes_beside_logs_are_named_and_passed_over(cli, logs):
    (logs / "results.org").write_text("|nodes|stir|pour|\n|1/4|1|3|\n|1|2|3|\n|4|3|4|\n|8|4|5|\n")
    message = cli("run", "logs", code=2).err
    assert re.search(r"Passing over \S+results.org", message)
    assert "These lines of" in message


def test_a_spreadsheet_beside_reports_is_named_and_passed_over(cli, tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "plots.ods").write_bytes(b"PK\x03\x04mimetype")
    for n in SIZES:
        (tmp_path / "runs" / f"app.n{n}.txt").write_text(f"function  time\nsolve     {n}\nio        1\n")
    assert re.search(r"Passing over \S+plots.ods", cli("ingest", "runs").err)
    assert ep.measurements(callpath="solve").value.tolist() == list(SIZES)


def test_a_side_file_does_not_stand_for_the_logs_in_silence(cli, logs):
    (logs / "layout.dat").write_text("i j\n1 2.5\n2 3.5\n3 4.5\n")
    assert "Taking layout.dat for tables, and ignoring app." in cli("run", "logs").err


def test_the_count_in_a_log_is_held_against_its_name(cli, tmp_path):
    for side in (1, 2, 3):
        (tmp_path / f"ranks_{side**3}.log").write_text(f"side {side} took 1.5\n")
    command = ["ingest", ".", "--extract", r"side (?P<p>\d+) took (?P<time>\S+)"]
    option = cli(*command).err.partition("If the name is right, pass ")[2].splitlines()[0].split()
    cli(*command, *option, "--store", "other")
    assert ep.status(store="other").contents.parameters == {"ranks": [1, 8, 27]}


def test_of_a_running_clock_the_last_reading_counts(read):
    samples = read("t 1 / t 2 / t 3 / t 4 / t 4", r"t (?P<time>\S+)")
    assert (samples.value.tolist(), "running clock" in samples.notes[0]) == ([4], True)
    for repetitions in ("t 1.0 / t 1.1 / t 1.2 / t 1.3", "t 1 / t 3 / t 2 / t 4"):
        assert len(read(repetitions, r"t (?P<time>\S+)").value) == 4


def test_a_dry_run_shows_what_matched(cli, logs, tmp_path):
    assert "gives timer=io, calls=1, time_s=1.000" in cli(*TIMERS, "--dry-run").err
    assert not (tmp_path / "extrap-store").exists()
    assert "matched" not in cli(*TIMERS).err


def test_another_expression_reads_the_logs_again(cli, logs):
    cli(*TIMERS)
    cli("run", "logs", "--extract", r"^(?P<timer>io) +\d+ +(?P<time>\S+)")
    assert set(ep.measurements().callpath) == {"io"}


@pytest.mark.parametrize(
    ("text", "expressions", "expected"),
    [
        ("p 2 / t 1.5 / t 1.6 / p 4 / t 3", [r"p (?P<p>\d+)", r"t (?P<time>\S+)"],
         [("<root>", "time", 2, 1.5), ("<root>", "time", 2, 1.6), ("<root>", "time", 4, 3)]),
        ("t 1.5 / atoms 20", [r"t (?P<time>\S+)", r"atoms (?<atoms>\d+)"], [("<root>", "time", 20, 1.5)]),
        ("dt 0.1 / t 2", [r"^dt (?P<dt>\S+)", r"^t (?P<time>\S+)"], [("<root>", "time", 0.1, 2)]),
        ("solve 3 / io 1", [r"solve (?P<solve>\S+)", r"io (?P<io>\S+)"], [("io", "time", 1), ("solve", "time", 3)]),
        ("[a] / t 1 / [b] / t 2", [r"\[(?P<phase>\w+)", r"t (?P<time>\S+)"], [("a", "time", 1), ("b", "time", 2)]),
        ("name time / a 1 / \x1b[1mb\x1b[0m 2", [r"(?P<region>\S+) (?P<time>\S+)"],
         [("a", "time", 1), ("b", "time", 2)]),
        ("n=8 FOM 12", [r"n=(?P<n>\d+) FOM (?P<score>\S+)"], [("<root>", "score", 8, 12)]),
        ("a 1 / took 5", [r"(?P<region>a) (?P<time>\S+)", r"took (?P<time>\S+)"],
         [("a", "time", 1), ("time", "time", 5)]),
    ],
)  # fmt: skip
def test_matches_become_rows(read, text, expressions, expected):
    assert as_rows(read(text, *expressions)) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [("(?P<time>", "missing )"), (r"\d+", "no named group"), (r"Wall (?P<time>\S+)", "no line matches")],
)
def test_a_useless_expression_shows_the_start_of_the_file(cli, logs, expression, cause):
    message = cli("run", "logs", "--extract", expression, code=2).err
    assert cause in message
    assert "miniapp 1.2" in message


def test_an_unfinished_log_is_skipped(cli, logs):
    (logs / "app.n3200.r1.log").write_text("miniapp 1.2\n")
    assert "app.n3200.r1.log" in cli(*TIMERS, code=3).err
    assert ep.status().contents.points == len(SIZES)


def test_faults_name_their_line(read, monkeypatch):
    with pytest.raises(InputError, match=r"line 2, column 'time': '3x4' is not a number"):
        read("t 1 / t 3x4", r"t (?P<time>\S+)")
    monkeypatch.setattr("extrap_readers.logs.matching.MOST_MATCHES", 1)
    with pytest.raises(InputError, match="the limit"):
        read("t 1 / t 2", r"t (?P<time>\S+)")


@settings(max_examples=60)
@given(content=damaged(timer_log(100).encode()))
def test_damage_gives_an_error_or_a_result(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "damaged.log").write_bytes(content)
    try:
        message = path.name * bool(len(LogReader().read(path, ReadOptions(extract=TIMERS[-1:])).value))
    except ExtrapError as error:
        message = str(error)
    assert path.name in message


def test_the_lines_that_a_message_quotes_are_not_stored(cli, tmp_path):
    (tmp_path / "logs").mkdir()
    for p, text in ((2, "took 1.5"), (4, "took 2.5"), (8, "killed")):
        (tmp_path / "logs" / f"app.p{p}.log").write_text(f"TOKEN=hunter2\n{text}\n")
    assert "hunter2" in cli("ingest", "logs", "--extract", r"took (?P<time>\S+)", code=3).err
    assert "no line matches" in cli("status").out
    assert b"hunter2" not in b"".join(snapshot(tmp_path / "extrap-store").values())
