"""Which column is what, in long and wide tables."""

import csv
import itertools
import re

import pytest

from extrap_pipeline.errors import InputError, UsageError
from extrap_pipeline.reader import ReadOptions
from extrap_readers.tables import TableReader
from tests.conftest import ROOT
from tests.readers.samples_as_rows import as_rows, texts


@pytest.fixture
def read(tmp_path):
    def read(content, **columns):
        (tmp_path / "t.csv").write_text(content.replace(" / ", "\n"))
        return TableReader().read(tmp_path / "t.csv", ReadOptions(columns))

    return read


def series(samples):
    return sorted({row[:2] for row in as_rows(samples)})


@pytest.mark.parametrize("name", ["s", "ms", "b", "max", "delay_ms", "time", "rank"])
def test_any_name_after_param_is_that_parameter(read, name):
    samples = read(f"param_{name},callpath,metric,repetition,value / 8,a,time,1,1 / 16,a,time,1,2")
    assert (list(samples.parameters), as_rows(samples)) == ([name], [("a", "time", 8, 1), ("a", "time", 16, 2)])


def test_p_and_time(read):
    samples = read("p time / 2 1.5 / 4 2")
    assert as_rows(samples) == [("<root>", "time", 2, 1.5), ("<root>", "time", 4, 2)]
    assert samples.remarks == ["Columns: p = parameter; time = value. --column changes a role."]


def test_one_column_per_function(read):
    assert as_rows(read("p,solve,io / 2,10,1 / 4,20,1")) == [
        ("io", "time", 2, 1),
        ("io", "time", 4, 1),
        ("solve", "time", 2, 10),
        ("solve", "time", 4, 20),
    ]


@pytest.mark.parametrize(
    "header", ["time [ms]", "Time (ms)", "time_ms", "TIME[MS]", "time in ms", "time/ms", "time\uff08ms\uff09"]
)
def test_unit_is_kept(read, header):
    samples = read(f"p,{header} / 2,1500")
    assert (as_rows(samples), samples.units) == ([("<root>", "time", 2, 1500)], {"time": "ms"})


def test_units_of_one_metric_are_brought_together(read):
    for content in "p,solve [s],io [ms] / 2,3,500", "region,p,time,unit / solve,2,3,s / io,2,500,ms":
        samples = read(content)
        assert (as_rows(samples), samples.units) == ([("io", "time", 2, 0.5), ("solve", "time", 2, 3)], {"time": "s"})
    with pytest.raises(InputError, match="several units"):
        read("region,p,time,unit / solve,2,3,s / io,2,500,MB")


GRID = " / ".join(f"{p},{b},{p * b + 0.5}" for p in (2, 4, 8) for b in (16, 32))


@pytest.mark.parametrize(
    ("content", "parameters", "expected"),
    [
        ("p,time,memory / 2,1,5 / 4,2,6", "p", [("<root>", "memory"), ("<root>", "time")]),
        ("function,p,time,visits / f,2,1,5 / f,4,2,6", "p", [("f", "time"), ("f", "visits")]),
        ("callpath,metric,param_N,repetition,value,max / a->b,bytes,2,1,5,9", "N", [("a->b", "bytes")]),
        ("p,variable,value / 2,time,1 / 2,bytes,8", "p", [("<root>", "bytes"), ("<root>", "time")]),
        ("p,metric,solve,io / 2,flops,1,2", "p", [("io", "flops"), ("solve", "flops")]),
        ("p,solve(int),level[2] / 2,1,2", "p", [("level[2]", "time"), ("solve(int)", "time")]),
        ("n,StdSort,std_stable / 2,1.5,2.5", "n", [("StdSort", "value"), ("std_stable", "value")]),
        ("p,total_time,std_ms,time_std / 2,1.5,0.1,0.1", "p", [("<root>", "time")]),
        ("p,t,min_s,time_s,max_s / 1,1,8,9,10 / 1,2,4,5,6 / 2,1,4,5,6 / 2,2,2,3,4", "p t", [("<root>", "time")]),
        ("p,time,ops_s,MB/s / 2,1,5,6", "p", [("<root>", "MB/s"), ("<root>", "ops_s"), ("<root>", "time")]),
        ("p,time,time per step / 2,10,0.1", "p", [("<root>", "time"), ("<root>", "time per step")]),
        ("p,wall,user,sys / 2,1.5,3,0.1", "p", [("<root>", "sys"), ("<root>", "user"), ("<root>", "wall")]),
        ("n,cpu_time,gpu_time / 2,1.5,3", "n", [("cpu_time", "time"), ("gpu_time", "time")]),
        ("p,computeTimeMs,ioTimeMs / 2,1,3", "p", [("computeTimeMs", "time"), ("ioTimeMs", "time")]),
        ("nodes,cores,time / 1,1,9 / 1,2,5 / 2,4,3", "cores", [("<root>", "nodes"), ("<root>", "time")]),
        ("ranks,NX,time / 1,64,1 / 2,128,1.1", "ranks", [("<root>", "nx"), ("<root>", "time")]),
        ("p,n,time / 1,64,1 / 2,128,1.1", "n p", [("<root>", "time")]),
        ("p,grid,time / 4,2x2,1 / 4,2x2,1.1 / 8,2x4,2 / 8,2x4,2.1", "p", [("<root>", "time")]),
        ("name,n,time / sort_8,8,1 / sort_16,16,2 / sort_32,32,4", "n", [("<root>", "time")]),
        ("n,time,worker_per_node,tasks_per_s / 1,8,2,5", "n worker_per_node",
         [("<root>", "tasks_per_s"), ("<root>", "time")]),
        ("node,time / 1,8 / 2,4 / 4,2", "node", [("<root>", "time")]),
        ("iteration,time / 1000,1.5 / 2000,3 / 4000,6", "iteration", [("<root>", "time")]),
        ("stars,create,fill / 1000,0.1,0.2", "stars", [("create", "value"), ("fill", "value")]),
        ("p,find_max,calc_err / 2,1,2", "p", [("calc_err", "time"), ("find_max", "time")]),
        ("p,solve_mean,solve_sd,io_mean,io_sd / 2,1,2,3,4", "p", [("io", "time"), ("solve", "time")]),
        (",solve,,io, / p,mean,sd,mean,sd / 2,1,2,3,4", "p", [("io", "time"), ("solve", "time")]),
        ("p,time,min,max / 2,2,1,3", "p", [("<root>", "time")]),
        ("p,time [s],time [%] / 2,2,50", "p", [("<root>", "time [%]"), ("<root>", "time [s]")]),
        ("#Procs,Problem Size,Runtime / 2,10,1.5", "problem_size procs", [("<root>", "runtime")]),
        ("n,N,time / 2,3,1", "N n", [("<root>", "time")]),
        ("bodies,foo / 100,1.5 / 200,2.5", "bodies", [("<root>", "foo")]),
        ("dt,time / 0.1,1.5 / 0.05,2.5", "dt", [("<root>", "time")]),
        ("# Size  Latency (us) / 1  0.5 / 2  0.6", "size", [("<root>", "latency")]),
        ("bytes,time / 8,0.5 / 16,0.6", "bytes", [("<root>", "time")]),
        ("p,tile,time / " + GRID, "p tile", [("<root>", "time")]),
        ("p,tile,solve / " + GRID, "p tile", [("solve", "time")]),
        ("p,tile,time / 2,64,1.5 / 4,64,2.5", "p tile", [("<root>", "time")]),
        ("p,solve,time / 2,1.1,3 / 2,1.2,3 / 4,2.1,5 / 4,2.2,5", "p", [("solve", "time"), ("time", "time")]),
        ("function,calls,time / f,10,1.5 / g,20,2.5", "", [(f, m) for f in "fg" for m in ("calls", "time")]),
        ("time / 1.5 / 1.6", "", [("<root>", "time")]),
        ("rank,time / 2,1.5 / 4,2.5 / 8,3", "rank", [("<root>", "time")]),
        ("date,jobid,host,p,time,log / 2026-01-02,71,a,2,1,x / 2026-01-03,72,b,4,2,y / 2026-01-04,73,a,8,3,z",
         "p", [("<root>", "time")]),
        ("p,time,updates_s / 2,4,250 / 4,2,500", "p", [("<root>", "time"), ("<root>", "updates")]),
        ("p,io_ms,throughput_mcells_s / 2,4,250", "p", [("<root>", "throughput_mcells_s"), ("io", "time")]),
        ("p,io_ms,images_sec / 2,4,250", "p", [("<root>", "images_sec"), ("io", "time")]),
        ("p,time,comm_per_step / 2,4,0.1", "p", [("<root>", "comm_per_step"), ("<root>", "time")]),
        ("p,solve,solver_its,comm_volume / 2,1.5,7,9", "p",
         [("<root>", "comm_volume"), ("<root>", "solver_its"), ("solve", "time")]),
        ("nodes,time,node_hours / 2,1800,1", "nodes", [("<root>", "node_hours"), ("<root>", "time")]),
        ("p,t_start,t_end,t_solve / 2,170,174,4", "p", [("t_solve", "time")]),
        ("p,time,time_lower,time_upper / 2,4,3,5", "p", [("<root>", "time")]),
        ("p,repetitions,time / 2,1,4 / 2,5,4 / 4,1,2 / 4,1,2", "p", [("<root>", "repetitions"), ("<root>", "time")]),
        ("SizeX,SizeY,time / 1,1,9.5 / 2,2,5.5 / 4,4,3.5 / 4,8,2.5", "SizeX SizeY", [("<root>", "time")]),
        ("p,time,# solver rows / 2,1.5,80 / 4,1,90", "p", [("<root>", "# solver rows"), ("<root>", "time")]),
        ("p,n,mean,sd / 2,10,1,0.1 / 2,20,2,0.1", "n p", [("<root>", "mean")]),
    ],
)  # fmt: skip
def test_inferred_roles(read, content, parameters, expected):
    samples = read(content)
    assert (sorted(samples.parameters), series(samples), samples.labels) == (parameters.split(), expected, {})


@pytest.mark.parametrize("name", ["tol", "learning_rate", "sigma", "max_size"])
def test_what_nested_loops_have_set_is_a_parameter_whatever_its_name(read, name):
    rows = " / ".join(f"{p},{value},{p + value}" for p in (2, 4, 8) for value in (0.1, 0.2))
    assert list(read(f"p,{name},time / {rows}").parameters) == ["p", name]


def test_a_square_size_stands_for_its_side(read):
    assert read("size,time / 64x64,1 / 128x128,4").parameters["size"].tolist() == [64, 128]
    assert list(read("size,time / 64x64,1 / 64x128,2").labels) == ["size"]


@pytest.mark.parametrize("names", [("2023-08-24-a->f", "2023-08-24-a->g"), ("2023-08-24", "2023-08-25"), ("1", "2")])
def test_a_column_called_callpath_is_one_whatever_it_holds(read, names):
    assert texts(read("callpath,p,time / {},2,1.5 / {},2,1.5".format(*names)).callpath) == list(names)


@pytest.mark.parametrize(
    ("ending", "labels"), [("-gcc", ["x"]), ("", []), ("T10:00:00Z", []), (" 10:00:00.5+01:00", []), (" 9:30 PM", [])]
)
def test_only_a_whole_cell_is_a_date(read, ending, labels):
    assert list(read(f"x,p,time / 2023-08-24{ending},2,1.5 / 2023-08-25{ending},2,1.5").labels) == labels


def test_without_a_header_each_column_that_tells_rows_apart_is_offered(read):
    with pytest.raises(InputError, match="as --column 2=parameter:p --column 3=parameter:n --column 4=value:time"):
        read("7,2,8,0.5 / 7,2,16,1.5 / 7,4,8,0.5 / 7,4,16,2.5")


def test_a_setting_behind_the_value(read):
    rows = " / ".join(f"{p},{p + tol},{tol}" for p in (2, 4, 8) for tol in (0.1, 0.2))
    assert list(read(f"p,time,tol / {rows}").parameters) == ["p", "tol"]


def test_a_setting_that_some_rows_lack_is_a_label(read):
    rows = " / ".join(f"{p},{chunk},{p}.5" for p in (2, 4) for chunk in ("", 1, 64))
    assert texts(read(f"p,chunk,time / {rows}").labels["chunk"]) == ["(empty)", "1", "64"] * 2


@pytest.mark.parametrize(
    ("name", "effect", "parameters"),
    [("run_number", 1, "p"), ("TrialID", 1, "p"), ("Try", 1, "p"), ("Versuch", 0.01, "p"), ("order", 1, "p order")],
)
def test_what_counts_up_numbers_repetitions_by_its_name_or_for_want_of_an_effect(read, name, effect, parameters):
    samples = read(f"p,{name},time / " + " / ".join(f"{p},{k},{p + effect * k}" for p in (2, 4) for k in (1, 2, 3)))
    assert (list(samples.parameters), samples.repetition is None) == (parameters.split(), parameters != "p")


def test_unlike_repetitions_are_pointed_out(read):
    assert "count as repetitions" in read("p,time / 2,1 / 2,5 / 4,2 / 4,9").notes[0]
    assert not read("p,time / 2,1 / 2,1.5 / 4,2 / 4,9").notes


def test_a_numeric_category_of_a_short_table(read):
    assert texts(read("version,p,time / 1,2,1.5 / 2,2,2.5").labels["version"]) == ["1", "2"]


def test_without_a_time_a_result_is_ranked_before_the_memory(read):
    assert read("size,Memory (%),Memory (GiB),Actual / 20,16.5,2.6,887.4 / 25,26.2,4.1,1175.8").main_metric == "Actual"


def test_points_across_and_a_parameter_down(read):
    assert as_rows(read("photons,2,4,8 / 200,4,2,1.5 / 400,8,4,2.5"))[0] == ("<root>", "time", 2, 200, 4)
    assert list(read("nodes,10,66,200 / 8,1,2,3").parameters) == ["nodes", "n"]
    assert list(read("n,1 thread,2 threads / 8,4,2").parameters) == ["n", "threads"]


@pytest.mark.parametrize("header", ["run1,run2", "t1,t2", "Time 1,Time 2", "1,2"])
def test_one_column_per_repetition(read, header):
    samples = read(f"p,{header} / 2,1.5,1.6 / 4,2.5,2.6")
    assert series(samples) == [("<root>", "time")]
    assert (samples.repetition.tolist(), samples.value.tolist()) == ([1, 1, 2, 2], [1.5, 2.5, 1.6, 2.6])


@pytest.mark.parametrize(("header", "name"), [("2,4", "p"), ("n=2,n=4", "n"), ("2 ranks,4 ranks", "ranks")])
def test_one_column_per_point(read, header, name):
    samples = read(f"function,{header} / f,1,2 / g,3,5")
    assert list(samples.parameters) == [name]
    assert as_rows(samples) == [("f", "time", 2, 1), ("f", "time", 4, 2), ("g", "time", 2, 3), ("g", "time", 4, 5)]


@pytest.mark.parametrize(("first", "names"), [("time", ("<root>", "time")), ("solve", ("solve", "time"))])
def test_table_on_its_side(read, first, names):
    samples = read(f"ranks,2,4,8 / {first},1.5,2.5,4")
    assert list(samples.parameters) == ["ranks"]
    assert as_rows(samples) == [(*names, 2, 1.5), (*names, 4, 2.5), (*names, 8, 4)]


def test_ranks_are_locations(read):
    samples = read("p,rank,time / 2,0,1 / 2,1,3")
    assert (list(samples.parameters), samples.location.tolist(), samples.repetition) == (["p"], [0, 1], None)
    assert read("p,proc_id,time / 2,0,1 / 2,1,3").location.tolist() == [0, 1]
    assert read("p,rank0,rank1 / 2,1,3").location.tolist() == [0, 1]
    assert len(set(read("rank,thread,time / 0,0,1 / 0,1,1 / 1,0,1 / 1,1,1").location)) == 4


def test_text_column_is_a_label(read):
    samples = read("library,p,time / A,2,1 / B,2,3 / A,4,2 / B,4,5")
    assert texts(samples.labels["library"]) == ["A", "B", "A", "B"]


def test_options_override(read):
    content = "lib,op,p,x,y / A,bcast,2,7,1.5 / B,bcast,2,8,2.5"
    samples = read(content, lib="callpath", X="parameter:size", y="value:bytes", p="ignore")
    assert list(samples.parameters) == ["size"]
    assert as_rows(samples) == [("A->bcast", "bytes", 7, 1.5), ("B->bcast", "bytes", 8, 2.5)]
    assert read("p,mean,median / 2,1,5", median="value").value.tolist() == [5]
    assert texts(read("version,p,time / 1.5,2,1 / 2,2,1", version="label").labels["version"]) == ["1.5", "2"]


def test_mistyped_options(read):
    with pytest.raises(UsageError, match="Did you mean 'value'"):
        read("p,time / 2,1", time="valeu")
    with pytest.raises(InputError, match="Did you mean 'time'"):
        read("p,time / 2,1", tiem="value")
    with pytest.raises(InputError, match=r"no column holds measured values.*--column n=value"):
        read("p,n / 2,1")


@pytest.mark.corpus
def test_mpi_timings(corpus):
    path = corpus / "extrap" / "mpi_data.csv"
    rows = list(csv.DictReader(path.read_text().splitlines()))
    samples = TableReader().read(path, ReadOptions())
    assert (list(samples.parameters), list(samples.labels)) == (["ranks"], ["mpi"])
    assert texts(samples.labels["mpi"]) == [row["mpi"] for row in rows]
    assert texts(samples.callpath) == [row["variable"] for row in rows]
    assert samples.value.tolist() == [float(row["mean"]) for row in rows]


@pytest.mark.parametrize(
    ("table", "printed"),
    re.findall(r"```\n([^`]*)```\n```console\n(.*)\n", (ROOT / "docs" / "tables.md").read_text()),
    ids=itertools.count(),
)
def test_the_examples_of_the_docs(cli, tmp_path, table, printed):
    (tmp_path / "example.csv").write_text(table)
    assert printed in cli("ingest", "example.csv", "--dry-run").err
