"""Logs that are read by a recipe. The conformance test holds the times of each sample against `LOGS`."""

import re

import pytest

import extrap_pipeline as ep
from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import ReadOptions
from extrap_readers.logs import LogReader
from tests.conftest import ROOT
from tests.readers import logs_of_tools as logs
from tests.readers.samples_as_rows import as_rows, texts

(OWN_RECIPE,) = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / "docs" / "logs.md").read_text())
PERFLOG = "result|job_completion_time|name|num_tasks|system|stir_value|stir_unit|flow_value|flow_unit\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "a.log").write_text(text)
        return LogReader().read(tmp_path / "a.log", ReadOptions())

    return read


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def values(samples, metric="time"):
    return {row[0]: row[-1] for row in as_rows(samples) if row[1] == metric}


@pytest.mark.corpus
def test_the_public_logs_of_petsc(cli, corpus):
    cli("run", corpus / "logs" / "petsc")
    assert ep.status().contents.parameters == {"p": [24, 48, 96, 192, 384, 768]}
    assert sorted(ep.measurements(metric="time", callpath="*KSPSolve", where="p=768").value) == [8.0486, 9.2289]
    assert ep.measurements(metric="time", callpath="Total", where="p=768").value.tolist() == [131.2]
    assert set(ep.measurements(metric="time", callpath="*KSPSolve").groupby("callpath", observed=True).size()) == {6}


@pytest.mark.corpus
def test_the_public_logs_of_lammps(cli, corpus):
    cli("run", corpus / "logs" / "lammps")
    assert ep.status().contents.parameters["p"] == [3072, 6144, 12288, 24576]
    pair = ep.measurements(callpath="Pair", where="p=12288").value.tolist()
    assert (len(pair), 22.804 in pair) == (3, True)


def test_nested_timers_are_not_added_up(cli, tmp_path):
    write(tmp_path, {f"runs/heat_{p}.log": logs.PETSC.replace("with 64", f"with {p}") for p in (2, 4, 8, 16, 32)})
    assert "Whole program: 12 s now, and 12 s" in cli("run", "runs", "--at", "p=64").out
    assert set(ep.measurements(metric="time", callpath="Main Stage", inclusive=True).value) == {2}


def test_nested_timers_without_a_total_have_no_whole(read):
    assert read(logs.GPTL.replace("total", "model")).wholes["time"] is None


def test_numbers_that_tell_stages_apart_stay(read):
    times = values(read(logs.PETSC.replace("Main Stage", "Solve on 32 cells")))
    assert (times["Solve on 32 cells"], times["Solve on 640 cells"]) == (2, 10)


def test_a_count_that_touches_its_ratio_is_left_out_and_one_without_a_time_is_kept(read):
    calls = values(read(logs.PETSC), "calls")
    assert ("Solve on # cells: MatMult" in calls, calls["Solve on # cells: VecSet"]) == (False, 25)


def test_the_run_commands_of_one_lammps_job_add_up(read):
    second = logs.LAMMPS_RUN.replace("Comm ", "Kspace").replace("32000", "31990")
    samples = read(logs.LAMMPS.replace("Total wall", second + "Total wall"))
    assert values(samples) == {"Loop time": 20, "Pair": 14, "Comm": 2.5, "Kspace": 2.5, "Other": 1}
    assert samples.metadata == {"processes": "64", "threads": "1", "atoms": "31990"}


@pytest.mark.parametrize("usage", ["", "398.8% CPU use with 16 MPI tasks x 4 OpenMP threads\n"])
def test_the_procs_of_lammps_are_its_tasks_times_its_threads(read, usage):
    text = logs.LAMMPS.replace("MPI task timing", usage + "MPI task timing")
    samples = read(text if usage else text.replace("using 1 ", "using 4 "))
    assert (samples.metadata["processes"], samples.metadata["threads"]) == ("16", "4")


def test_the_table_of_the_threads_of_lammps_is_not_added(read):
    threads = "Thread timing breakdown (MPI rank 0):\nPair    | 6.9 | 6.9 | 6.9 |   0.0 | 99.98\n"
    assert values(read(logs.LAMMPS.replace("Total wall", threads + "Total wall")))["Pair"] == 7


@pytest.mark.parametrize("name", logs.LOGS)
def test_a_log_that_was_copied_from_a_terminal_or_a_web_page(read, name):
    text, times = logs.LOGS[name]
    assert values(read("\x1b[32m" + text.replace("  ", " \N{NO-BREAK SPACE}"))) == pytest.approx(times)


def test_the_extremes_of_a_summary_are_kept(read):
    assert read(logs.GPTL_SUMMARY).minimum.tolist() == [9.9, 7]
    samples = read(logs.AMREX)
    row = list(zip(texts(samples.callpath), texts(samples.metric), strict=True)).index(("Amr::advance()", "time"))
    assert (samples.minimum[row], samples.value[row], samples.maximum[row]) == (5, 6, 7)


@pytest.mark.parametrize("name", ["petsc.log", "lammps.log", "cp2k.out", "md.log", "amrex.out"])
def test_several_jobs_in_one_log_are_runs_of_their_own(read, name):
    text, times = logs.LOGS[name]
    rows = [row for row in as_rows(read(text + text + text.replace(" 64", " 128"))) if row[1] == "time"]
    assert sorted(rows) == sorted((path, "time", p, time) for path, time in times.items() for p in (64, 64, 128))


def test_of_the_reports_that_amrex_flushes_the_last_counts(read):
    later = logs.AMREX.partition("initialized\n")[2].replace(" 6 ", " 9 ")
    assert values(read(logs.AMREX + later))["Amr::advance()"] == 9


@pytest.mark.parametrize(
    ("name", "last"),
    [("petsc.log", "MGSmooth"), ("lammps.log", "Other"), ("cp2k.out", " qs_f"), ("md.log", " Rest"), ("gptl.txt", "*")],
)
def test_a_table_that_is_cut_off_is_refused(read, name, last):
    with pytest.raises(InputError, match="ends before the timers"):
        read(logs.LOGS[name][0].partition(last)[0])


def test_a_log_is_found_by_its_end_and_one_without_timers_is_named(cli, tmp_path):
    steps = "  1 KSP Residual norm 1.0e+00\n" * 2000
    write(tmp_path, {f"runs/heat_{p}.log": steps + logs.PETSC.replace("with 64", f"with {p}") for p in (2, 4)})
    write(tmp_path, {"runs/heat_8.log": steps, "runs/job_8.sh": "srun heat\n"})
    message = cli("ingest", "runs", code=3).err
    assert ("heat_8.log" in message, "job_8.sh" in message) == (True, False)
    assert ep.status().contents.parameters == {"p": [2, 4]}


def test_expressions_choose_their_own_files_beside_known_logs(cli, tmp_path):
    write(tmp_path, {"runs/n1.log": logs.PETSC, "runs/n1.out": "took 3.5\n"})
    cli("ingest", "runs", "--extract", r"took (?P<time>\S+)")
    assert ep.measurements().value.tolist() == [3.5]


def test_the_files_of_gptl_are_the_ranks_of_a_run_unless_it_has_a_summary(cli, tmp_path):
    for n in (10, 20):
        write(tmp_path, {f"runs/n{n}/timing.{k}": logs.GPTL.replace(" 8.000", f" {k + 1}.000") for k in range(3)})
    write(tmp_path, {"runs/n20/timing.summary": logs.GPTL_SUMMARY})
    cli("ingest", "runs")
    assert ep.measurements(metric="time", callpath="dynamics").value.tolist() == [2, 8]


def test_each_value_of_a_perflog_has_its_own_unit(read):
    points = [(2, 8), (2, 16), (4, 8), (4, 16)]
    rows = "".join(f"pass|2026-02-01|Kettle %np={p} %size={n}|{p}|pond|{n / p}|s|{p}.5|MB/s\n" for p, n in points)
    samples = read(PERFLOG + rows)
    assert (samples.units, sorted(samples.parameters)) == ({"stir": "s", "flow": "MB/s"}, ["p", "size"])
    assert {("Kettle", "stir", 4, 16, 4), ("Kettle", "flow", 2, 8, 2.5)} < set(as_rows(samples))
    with pytest.raises(InputError, match="line 2 has 4 cells"):
        read(PERFLOG + "pass|2026-02-01|Kettle|2")


def test_a_row_of_a_perflog_inherits_nothing_from_the_one_above(read):
    names = ["Kettle %mode=fast", "Kettle %mode=safe", "Kettle"]
    samples = read(PERFLOG + "".join(f"pass|2026-02-01|{name}|2|pond|1|s|2|MB/s\n" for name in names))
    assert texts(samples.labels["mode"])[::2] == ["fast", "safe", "(empty)"]


def test_the_systems_of_a_perflog_are_not_pooled(cli, tmp_path):
    rows = "".join(f"pass|2026-02-01|Kettle|{p}|{name}|1|s|2|MB/s\n" for p in (2, 4) for name in ("pond", "lake"))
    write(tmp_path, {"Kettle.log": PERFLOG + rows})
    cli("ingest", "Kettle.log")
    assert set(ep.measurements().callpath) == {"pond->Kettle", "lake->Kettle"}


def test_a_perflog_of_reframe_3(read):
    samples = read(logs.REFRAME_3)
    assert (as_rows(samples), samples.units) == ([("Heat", "time", 64, 2.5)], {"time": "s"})


def test_the_recipe_of_the_docs_and_a_change_to_it(cli, tmp_path):
    for p in (2, 4):
        steps = "".join(f"timer stir: {k * p} ms\ntimer all: {k * p + 1} ms\n" for k in (1, 2, 3))
        write(tmp_path, {f"logs/job-{p}.out": f"Kettle 2.1 on {p} ranks, {10 * p} cells\n{steps}"})
    write(tmp_path, {"recipes.toml": OWN_RECIPE, "logs/job.sh": "srun kettle\n"})
    command = ("ingest", "logs", "--reader-option", "recipes=recipes.toml")
    cli(*command)
    assert ep.measurements(callpath="stir").value.tolist() == [6, 12]
    assert ep.status().contents.metrics == {"time": "ms"}
    write(tmp_path, {"recipes.toml": OWN_RECIPE.replace('"last"', '"sum"')})
    cli(*command)
    assert ep.measurements(callpath="stir").value.tolist() == [12, 24]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("detect =", "detekt =", "kettle.detekt"),
        ("detect =", "# detect =", "kettle.detect"),
        ("'^Kettle", "'(^Kettle", "kettle.detect cannot be used: missing )"),
        ('"last"', '"first"', "kettle.repeated"),
        ("true", '"yes"', "kettle.nested"),
        ("{ time", "{ tme", "kettle.units names tme"),
        ("units =", "# units =", "kettle.units"),
        ("nested", "between = ['a']\nnested", "kettle.between"),
        ("[kettle]", "", "outside a recipe"),
        ("[kettle]", "[kettle", "not valid TOML"),
    ],
)
def test_a_faulty_recipe_is_named_with_its_key(cli, tmp_path, old, new, words):
    write(tmp_path, {"mine.toml": OWN_RECIPE.replace(old, new, 1), "a.log": "Kettle\n"})
    message = cli("ingest", "a.log", "--reader-option", "recipes=mine.toml", code=2).err
    assert "mine.toml" in message
    assert words in message
