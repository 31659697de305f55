"""Rows and runs that are different things are kept apart, or the user is told."""

import shlex

import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.ingest.names import read_name
from extrap_pipeline.reader import ReadOptions
from extrap_readers.tables import TableReader

POINTS = (2, 4, 8, 16, 32)


@pytest.fixture
def read(tmp_path):
    def read(header, *rows):
        """Each row stands at each point, with `{p}` and a time `{t}` filled in."""
        lines = [row.format(p=p, t=p + 0.5 + k / 100) for p in POINTS for k, row in enumerate(rows)]
        (tmp_path / "t.csv").write_text("\n".join([header, *lines]))
        return TableReader().read(tmp_path / "t.csv", ReadOptions())

    return read


def test_call_paths_that_start_with_a_date_stay_apart_in_a_frame():
    names = ["2023-08-24-plmc->Boundaries", "2023-08-24-plmc->Hydro"]
    frame = pd.DataFrame([(p, name, 1.0 * p) for p in POINTS for name in names])
    samples = TableReader().read_frame(frame.set_axis(["param_p", "callpath", "value"], axis=1), ReadOptions())
    assert list(samples.callpath.names) == names


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, ("sort", "grep")) for name in ("description", "job", "index", "node", "")),
        *((name, (1, 2, 3)) for name in ("region", "metric")),
        ("exit_code", (0, 0, 139)),
    ],
)
def test_a_category_is_a_label_whatever_its_header(read, name, cells):
    (label,) = read(f"p,time,{name}", *(f"{{p}},{{t}},{cell}" for cell in cells)).labels.values()
    assert set(label.names) == set(map(str, cells))


@pytest.mark.parametrize(("name", "cells"), [("job", ("job71", "job72")), ("seed", (1, 42, 123)), ("run", (1, 2, 4))])
def test_jobs_and_seeds_are_repetitions(read, name, cells):
    samples = read(f"p,{name},time", *(f"{{p}},{cell},{{t}}" for cell in cells))
    assert (list(samples.parameters), dict(samples.labels), list(samples.notes)) == (["p"], {}, [])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("run", (1, 10, 100)),
        ("rank", (8, 16, 32)),
        ("thread", (0, 2, 4, 8)),
        ("delay_time", (10, 20)),
        ("max_iter", (100, 200)),
    ],
)
def test_a_setting_is_a_parameter_whatever_its_header(read, name, cells):
    samples = read(f"p,{name},time", *(f"{{p}},{cell},{{t}}" for cell in cells))
    assert list(samples.parameters) == ["p", name]


def test_a_setting_behind_the_value_is_no_statistic_of_it(read):
    assert list(read("p,time,sigma", "{p},{t},0.5", "{p},{t},1.5").parameters) == ["p", "sigma"]


def test_times_that_repeat_at_each_point_are_no_setting(read):
    samples = read("p,idle_time,mesh_time,time", "{p},99,0.5,2{t}", "{p},101,0.7,2{t}")
    assert list(samples.parameters) == ["p"]


@pytest.mark.parametrize(("name", "cells"), [("date", ("2024-01-01", "2025-01-01")), ("run", ("gcc9", "icc19"))])
def test_a_pooled_column_that_moves_the_value_is_named_with_an_option_that_works(cli, tmp_path, name, cells):
    rows = [f"{p},{cell},{p * factor}" for p in POINTS for cell, factor in zip(cells, (1.1, 1.5), strict=True)]
    (tmp_path / "t.csv").write_text("\n".join([f"p,{name},time", *rows]))
    (note,) = TableReader().read(tmp_path / "t.csv", ReadOptions()).notes
    cli("ingest", "t.csv", *shlex.split(note.partition("pass ")[2].rstrip(".")))
    assert set(ep.measurements().callpath) == set(cells)


def test_a_name_that_stands_twice_in_each_run(read):
    (note,) = read("p,function,time", "{p},solve,{t}", "{p},io,1", "{p},solve,{t}").notes
    assert "'solve' has more rows" in note


def test_numbered_columns_that_differ_widely_are_no_repetitions(read):
    assert set(read("p,time1,time2", "{p},{t},10{t}").callpath.names) == {"time1", "time2"}


def test_a_column_of_units_is_about_the_times(read):
    assert read("p,time,memory,unit", "{p},{t},1{t},ms").units == {"time": "ms"}


def test_columns_without_a_kind_go_before_a_ratio_and_get_a_warning(read):
    samples = read("p,cyc,ins,ipc", "{p},{p}1,{p}7,0.{p}")
    assert (samples.main_metric, "Nothing says what" in samples.notes[0]) == ("value", True)


@pytest.mark.parametrize(
    ("header", "rows", "option"),
    [
        ("p,serial_time,parallel_time,comm_time", ["{p},100.5,{t},0.5"], "--total none"),
        ("p,timer,time", ["{p},step,1{t}", "{p},step/solve,{t}"], "--total step"),
    ],
)
def test_a_doubtful_sum_is_stated(read, header, rows, option):
    assert option in read(header, *rows).notes[0]


def test_regions_that_never_share_a_run_have_no_total(read):
    assert read("p,kernel,time", "{p},numpy,{t}", "{p}00,numba,{t}").wholes == {"time": None}


@pytest.mark.parametrize("name", ["OpenMPIv4", "MyAppV2Fast"])
def test_words_in_mixed_case_are_no_hash(name):
    assert read_name(f"{name}_p4").identifiers == ()


@pytest.mark.parametrize(
    ("factor", "options", "stops"),
    [(1.5, [], True), (1.05, [], False), (1.5, ["--pattern", "p{p}_{set:label}"], False)],
)
def test_runs_pooled_by_name_that_differ_at_each_point(cli, tmp_path, factor, options, stops):
    (tmp_path / "runs").mkdir()
    for p in POINTS:
        for title, time in ("data10", p), ("data20", p * factor):
            (tmp_path / "runs" / f"p{p}_{title}.csv").write_text(f"function,time\nsolve,{time}\nio,0.5\n")
    assert ("groups by name" in cli("ingest", "runs", *options, code=2 if stops else 0).err) == stops
