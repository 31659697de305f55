"""Google Benchmark and hyperfine."""

import json
import subprocess

import pytest

import extrap_pipeline as ep
from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import ReadOptions
from extrap_readers.benchmarks import GoogleBenchmarkReader, HyperfineReader, PytestBenchmarkReader
from tests.readers.samples_as_rows import as_rows

GOOGLE_CSV = "Running ./bench\nname,iterations,real_time,cpu_time,time_unit\n" + "".join(
    f'"BM_fill/p:{p}{suffix}",9,{value},1,ns\n'
    for p in (8, 64)
    for suffix, value in [("", 3 * p - 1), ("", 3 * p + 1), ("_mean", 3 * p), ("_stddev", 1), ("_cv", 7), ("_p90", 9)]
)
GOOGLE_CSV += '"BM_fill_BigO",,3,3,N\n"BM_fill_RMS",,0.1,0.1,\n'
GOOGLE_JSON = json.dumps(
    {
        "context": {"num_cpus": 4},
        "benchmarks": [
            {"name": f"BM_fill/p:{p}", "real_time": 3 * p, "cpu_time": 1, "time_unit": "ns"} for p in (8, 64)
        ],
    }
)
HYPERFINE_CSV = "command,mean,stddev,median,user,system,min,max,parameter_p\n" + "".join(
    f"./work -O8 {p},{p / 8},0.1,1,99,0.1,1,9,{p}\n" for p in (8, 64)
)
HYPERFINE_JSON = json.dumps(
    {
        "results": [
            {"command": f"./work -O8 {p}", "mean": p / 8, "times": [p / 16, 3 * p / 16], "parameters": {"p": str(p)}}
            for p in (8, 64)
        ]
    }
)
PYTEST_JSON = json.dumps(
    {
        "machine_info": {},
        "benchmarks": [
            {"fullname": f"t.py::test_fill[{p}]", "params": {"p": p}, "stats": {"mean": 3 * p}} for p in (8, 64)
        ],
    }
)
PROGRAM = """
#include <benchmark/benchmark.h>
static void BM_wait(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(1e-6 * state.range(0));
  state.SetComplexityN(state.range(0));
  state.counters["items"] = 2 * state.range(0);
}
BENCHMARK(BM_wait)->Arg(8)->Arg(32)->UseManualTime()->Iterations(3)->Complexity();
static void BM_fail(benchmark::State& state) { state.SkipWithError("no"); for (auto _ : state) {} }
BENCHMARK(BM_fail)->Arg(8);
BENCHMARK_MAIN();
"""


def google(tmp_path, *names, **fields):
    records = [{"name": name, "real_time": 2.0, "cpu_time": 1.0, "time_unit": "ns", **fields} for name in names]
    (tmp_path / "b.json").write_text(json.dumps({"benchmarks": records}))
    return GoogleBenchmarkReader().read(tmp_path / "b.json", ReadOptions())


def times(samples):
    return [(row[0], *row[2:]) for row in as_rows(samples) if row[1] == "time"]


@pytest.mark.parametrize(
    ("names", "parameters", "expected"),
    [
        (["BM_a/8", "Fixture/b/label/16/real_time"], ["n"], [("BM_a", 8), ("Fixture/b/label", 16)]),
        (["BM_a/8/2/min_time:0.100/repeats:2"], ["n1", "n2"], [("BM_a", 8, 2)]),
        (["BM_a/size:8/threads:2"], ["size", "threads"], [("BM_a", 8, 2)]),
        (["BM_a/8", "BM_b/8/k:2/threads:4"], ["n"], [("BM_a", 8), ("BM_b/k:2/threads:4", 8)]),
        (["BM_a/threads:2", "BM_a/threads:4"], ["threads"], [("BM_a", 2), ("BM_a", 4)]),
        (["BM_a/8_mean", "BM_a/8_stddev"], ["n"], [("BM_a", 8)]),
        (["BM_a", "BM_a_fast"], [], [("BM_a",), ("BM_a_fast",)]),
        (["BM_a_mean", "BM_a_stddev", "BM_a_fast", "BM_a_fast"], [], [("BM_a",), ("BM_a_fast",), ("BM_a_fast",)]),
        (["BM_a/block-size:8"], ["block_size"], [("BM_a", 8)]),
        (["BM_a/8", "BM_a/8/real_time", "BM_b/8/real_time"], ["n"], [("BM_a", 8), ("BM_a/real_time", 8), ("BM_b", 8)]),
        (["BM_a/8/iterations:90", "BM_a/64/iterations:9"], ["n"], [("BM_a", 8), ("BM_a", 64)]),
        (["BM_find_median"], [], [("BM_find_median",)]),
    ],
)
def test_names_of_benchmarks(tmp_path, names, parameters, expected):
    samples = google(tmp_path, *names)
    assert (list(samples.parameters), times(samples)) == (parameters, [(*row, 2) for row in expected])


def test_a_benchmark_without_an_argument_is_named(tmp_path):
    assert "BM_b" in google(tmp_path, "BM_a/8", "BM_b").notes[0]


@pytest.mark.parametrize(
    ("context", "reported"),
    [
        ({"library_build_type": "debug"}, 5),
        ({"library_build_type": "debug", "library_version": "v1.8.5"}, 5),
        ({"library_build_type": "debug", "library_version": "v1.9.0"}, 20),
        ({"library_build_type": "debug", "library_version": "v1.10.2-3-gabc"}, 20),
    ],
)
def test_an_iteration_of_20_ms_on_four_threads_in_each_version(tmp_path, context, reported):
    records = [{"name": "BM_a/threads:4", "real_time": reported, "cpu_time": 19, "time_unit": "ms"}]
    records.append({**records[0], "name": "BM_b/process_time/threads:4", "cpu_time": 4 * reported})
    (tmp_path / "b.json").write_text(json.dumps({"context": context, "benchmarks": records}))
    samples = GoogleBenchmarkReader().read(tmp_path / "b.json", ReadOptions())
    assert ([row[-1] for row in as_rows(samples)], samples.notes) == ([19, 20, 80, 20], [])


@pytest.mark.parametrize(("real", "cpu", "expected", "notes"), [(5, 19, 20, 0), (5, 1, 5, 1)])
def test_csv_shows_an_old_version_only_by_a_busy_thread(tmp_path, real, cpu, expected, notes):
    (tmp_path / "b.csv").write_text(f"name,iterations,real_time,cpu_time,time_unit\na/threads:4,9,{real},{cpu},ms\n")
    samples = GoogleBenchmarkReader().read(tmp_path / "b.csv", ReadOptions())
    assert (times(samples), len(samples.notes)) == ([("a", 4, expected)], notes)


def test_a_skipped_row_of_a_csv_with_counters_is_left_out(tmp_path):
    header = "name,iterations,real_time,cpu_time,time_unit,error_occurred,error_message,flops"
    (tmp_path / "b.csv").write_text(f'{header}\n"a/1",9,10,10,ns,,,5\n"a/2",,,,,false,"no AVX512"\n')
    samples = GoogleBenchmarkReader().read(tmp_path / "b.csv", ReadOptions())
    assert (times(samples), "a/2" in samples.notes[0]) == ([("a", 1, 10)], True)


def hyperfine(tmp_path, *results):
    (tmp_path / "h.json").write_text(json.dumps({"results": results}))
    return HyperfineReader().read(tmp_path / "h.json", ReadOptions())


@pytest.mark.parametrize(
    ("codes", "kept", "note"),
    [((0, 0, 1), [1, 2], "'app 3' failed"), ((0, None, 139), [1], "'app 2', 'app 3'"), ((1, 1, 1), [1, 2, 3], "All")],
)
def test_a_point_at_which_the_command_crashed_is_left_out(tmp_path, codes, kept, note):
    results = [
        {"command": f"app {n}", "times": [n], "user": n, "system": n, "exit_codes": [code], "parameters": {"n": n}}
        for n, code in enumerate(codes, 1)
    ]
    samples = hyperfine(tmp_path, *results)
    assert as_rows(samples) == [("app {n}", metric, n, n) for metric in ("system", "time", "user") for n in kept]
    assert note in samples.notes[0]


def test_the_reference_command_of_hyperfine_is_left_out(tmp_path):
    scan = [{"command": f"app {n}", "mean": n, "parameters": {"n": str(n)}} for n in (1, 2)]
    samples = hyperfine(tmp_path, {"command": "old", "mean": 9}, *scan)
    assert (times(samples), "lack n: old" in samples.notes[0]) == ([("app {n}", 1, 1), ("app {n}", 2, 2)], True)


def test_hyperfine_2(cli, tmp_path):
    def run(seconds, code):
        memory = {"value": 4096, "unit": "byte"}
        return {"time_wall_clock": {"value": seconds, "unit": "second"}, "memory": memory, "exit_code": code}

    results = [
        {"command": f"app {n}", "measurements": [run(n, 0), run(0.01, 2)], "parameters": {"n": {"value": str(n)}}}
        for n in (1, 2)
    ]
    (tmp_path / "h.json").write_text(json.dumps({"metadata": {"hyperfine_version": "2.0.0"}, "results": results}))
    header = "command,time_wall_clock_unit,time_wall_clock_mean,time_wall_clock_min,memory_unit,memory_mean,parameter_n"
    (tmp_path / "h.csv").write_text(f"{header}\napp 1,s,1,0.5,B,4096,1\napp 2,s,2,0.5,B,4096,2\n")
    for form in "json", "csv":
        assert ep.ingest(f"h.{form}", store=form).contents.metrics == {"time": "s", "memory": "B"}
        rows = ep.measurements(store=form, metric="time")[["callpath", "param_n", "value"]]
        assert rows.to_numpy().tolist() == [["app {n}", 1, 1], ["app {n}", 2, 2]]


PYTEST_CSV = "name,param:kind,param:n,min,mean,iqr,outliers,rounds\nt.py::test_open,,,1,1,0,0;0,5\n" + "".join(
    f"t.py::test_sort[{n}-{kind}],{kind},{n},0,{n**power},0,3;1,5\n"
    for kind, power in [("merge", 1), ("bubble", 2)]
    for n in (2, 4)
)


def pytest_json(kind_of=str):
    records = [
        {"fullname": f"t.py::test_sort[{n}-{k}]", "params": {"n": n, "kind": kind_of(k)}, "stats": {"mean": n**power}}
        for k, power in [("merge", 1), ("bubble", 2)]
        for n in (2, 4)
    ]
    records.append({"fullname": "t.py::test_open", "params": None, "stats": {"mean": 1}})
    return json.dumps({"machine_info": {}, "commit_info": {}, "benchmarks": records})


@pytest.mark.parametrize(
    ("text", "prefix"),
    [(PYTEST_CSV, "kind="), (pytest_json(), "kind="), (pytest_json(lambda _: "UNSERIALIZABLE[<lambda>]"), "")],
    ids=["csv", "json", "functions as parameters"],
)
def test_pytest_benchmark(tmp_path, text, prefix):
    (tmp_path / "b").write_text(text)
    assert PytestBenchmarkReader().detect(tmp_path / "b", text.encode())
    samples = PytestBenchmarkReader().read(tmp_path / "b", ReadOptions())
    bubble, merge = (f"t.py::test_sort[{prefix}{kind}]" for kind in ("bubble", "merge"))
    assert times(samples) == [(bubble, 2, 4), (bubble, 4, 16), (merge, 2, 2), (merge, 4, 4)]
    assert "test_open" in samples.notes[0]


def test_benchmarks_in_different_units(tmp_path):
    (tmp_path / "b.csv").write_text("name,iterations,real_time,cpu_time,time_unit\na/1,1,5,5,ms\nb/1,1,5,5,us\n")
    samples = GoogleBenchmarkReader().read(tmp_path / "b.csv", ReadOptions())
    assert (samples.units["time"], [row[-1] for row in times(samples)]) == ("s", pytest.approx([5e-3, 5e-6]))


@pytest.mark.parametrize("separator", [";", "\t", ", "])
def test_csv_that_went_through_a_spreadsheet(cli, tmp_path, separator):
    (tmp_path / "b.csv").write_text(GOOGLE_CSV.replace("name", "Name").replace(",", separator) + " \n")
    cli("ingest", "b.csv")
    assert sorted(ep.measurements(metric="time").value) == [23, 25, 191, 193]


def test_benchmarks_are_not_added_up(cli, tmp_path):
    google(tmp_path, "BM_a/8", "BM_a/16", "BM_b/8", "BM_b/16")
    assert [row["share"] for row in cli("run", "b.json", "--at", "n=64", "--format", "json").rows] == [None, None]


def test_failed_runs_of_hyperfine_are_left_out(tmp_path):
    result = {"command": "cc", "mean": 3, "times": [1.0, 5.0], "exit_codes": [1, 0], "parameters": {"lib": "a"}}
    (tmp_path / "h.json").write_text(json.dumps({"results": [result]}))
    samples = HyperfineReader().read(tmp_path / "h.json", ReadOptions())
    assert (times(samples), "'cc' failed" in samples.notes[0]) == ([("cc (lib=a)", 5)], True)


@pytest.mark.parametrize("template", ["sleep 0.0{n}", "app -n {n}000 -j 2", "app{n} -O1 1e{n}"])
def test_a_parameter_of_hyperfine_may_be_part_of_a_number(tmp_path, template):
    results = [{"command": template.format(n=n), "mean": n, "parameters": {"n": str(n)}} for n in (1, 2, 10)]
    (tmp_path / "h.json").write_text(json.dumps({"results": results}))
    assert times(HyperfineReader().read(tmp_path / "h.json", ReadOptions())) == [(template, n, n) for n in (1, 2, 10)]


def test_a_parameter_of_hyperfine_that_pandas_wrote_with_a_point(tmp_path):
    (tmp_path / "h.csv").write_text(HYPERFINE_CSV.replace(",8\n", ",8.0\n").replace(",64\n", ",64.0\n"))
    assert list(HyperfineReader().read(tmp_path / "h.csv", ReadOptions()).callpath.names) == ["./work -O8 {p}"]


def test_a_cut_row_and_the_limit_are_named(tmp_path, monkeypatch):
    (tmp_path / "h.csv").write_text(HYPERFINE_CSV[:-9])
    with pytest.raises(InputError, match="line 3 is damaged"):
        HyperfineReader().read(tmp_path / "h.csv", ReadOptions())
    monkeypatch.setattr("extrap_readers.benchmarks.records.MOST_BYTES", 10)
    with pytest.raises(InputError, match="the limit"):
        HyperfineReader().read(tmp_path / "h.csv", ReadOptions())


@pytest.mark.tools
def test_what_google_benchmark_writes(tmp_path):
    (tmp_path / "b.cc").write_text(PROGRAM)
    subprocess.run(["g++", "b.cc", "-lbenchmark", "-lpthread"], cwd=tmp_path, check=True)
    for form in "json", "csv":
        options = ["--benchmark_repetitions=2", f"--benchmark_out=b.{form}", f"--benchmark_out_format={form}"]
        subprocess.run(["./a.out", *options], cwd=tmp_path, check=True, capture_output=True)
        store = tmp_path / form
        assert ep.ingest(tmp_path / f"b.{form}", store=store).contents.metrics["time"] == "ns"
        for metric, factor in ("time", 1000), ("items", 2):
            rows = ep.measurements(store=store, metric=metric)
            assert (set(rows.callpath), sorted(rows.param_n)) == ({"BM_wait/manual_time"}, [8, 8, 32, 32])
            assert rows.value.tolist() == pytest.approx((factor * rows.param_n).tolist())


@pytest.mark.tools
def test_what_hyperfine_writes(tmp_path):
    options = ["-N", "-r", "2", "-L", "n", "1,2", "--export-json", "h.json", "--export-csv", "h.csv"]
    subprocess.run(["hyperfine", *options, "echo 1, {n}"], cwd=tmp_path, check=True, capture_output=True)
    means = [result["mean"] for result in json.loads((tmp_path / "h.json").read_text())["results"]]
    for form, count in ("json", 4), ("csv", 2):
        ep.ingest(tmp_path / f"h.{form}", store=tmp_path / form)
        rows = ep.measurements(store=tmp_path / form, metric="time")
        assert (set(rows.callpath), len(rows)) == ({"echo 1, {n}"}, count)
        assert rows.groupby("param_n").value.mean().tolist() == pytest.approx(means)


@pytest.mark.parametrize("last", ["Total,9,,,,", "Average,3,0,1,1,2"])
def test_a_total_below_a_csv_is_left_out_and_named(tmp_path, last):
    rows = [f"app {n},{n + 1},0,1,1,{n}" for n in (1, 2, 3)]
    (tmp_path / "h.csv").write_text("\n".join(["command,mean,stddev,user,system,parameter_n", *rows, last]))
    samples = HyperfineReader().read(tmp_path / "h.csv", ReadOptions())
    assert times(samples) == [("app {n}", n, n + 1) for n in (1, 2, 3)]
    assert last.partition(",")[0] in samples.notes[0]
