"""Tables as they are found in public, from the file to the ranking, and the remedies in their messages."""

import re
import subprocess

import pytest

import extrap_pipeline as ep

POINTS = (2, 4, 8, 16, 32)


@pytest.fixture
def table(tmp_path, cli):
    """Writes t.csv with one or several rows for each point."""

    def write(header, rows, name="t.csv"):
        lines = [line for p in POINTS for line in rows(p).split(" / ")]
        (tmp_path / name).write_text("\n".join([header, *lines]) + "\n")

    return write


def ranking(cli, *options, at="p=64", source="t.csv"):
    return {row["callpath"]: row for row in cli("run", source, "--at", at, "--format", "json", *options).rows}


def suggestions(message):
    """Each run of options in a message, as the words that a shell makes of it."""
    one = r"--(?:column|total|decimal|where) (?:'[^']*'|[.,](?= )|\S*[^\s.,;])"
    runs = re.findall(rf"(?:{one} ?)+", " ".join(message.replace("--column changes", "").split()))
    shell = [subprocess.run(["sh", "-c", f"printf '%s\\n' {run}"], capture_output=True, text=True) for run in runs]
    return [done.stdout.splitlines() for done in shell]


@pytest.mark.parametrize("other", ["rate", "size_mb", "iterations", "efficiency", "GFLOP/s", "tile", "foo", "Speed-up"])
def test_what_stands_beside_the_time_is_a_metric_of_its_own(cli, table, other):
    table(f"processes,time,{other}", lambda p: f"{p},{64 / p},{150 * p}")
    (row,) = ranking(cli, at="processes=64").values()
    assert (row["metric"], row["measured"], row["share"]) == ("time", 2, 1)
    assert len(ep.status().contents.metrics) == 2


@pytest.mark.parametrize("header", ["elapsed", "secs", "Mean", "Wall Time (sec)", "tiempo"])
def test_the_time_is_ranked_whatever_it_is_called(cli, table, header):
    table(f"p,calls,cpu_time,{header}", lambda p: f"{p},{p},{9.5 * p},1.5")
    assert [row["measured"] for row in ranking(cli).values()] == [1.5]


def test_the_parts_of_a_run_have_shares(cli, table):
    table("p,solve,io", lambda p: f"{p},3,1")
    rows = ranking(cli)
    assert {name: (row["metric"], row["share"]) for name, row in rows.items()} == {
        "solve": ("time", pytest.approx(0.75)),
        "io": ("time", pytest.approx(0.25)),
    }


def test_worded_headers(cli, table):
    header = "Rate,No. Ranks,No. Nodes,Wall Time (sec),File"
    table(header, lambda p: " / ".join(f"{10 * p}.{k},{p},1,{64 / p},runs/j{p}{k}/out.log" for k in (1, 2)))
    (row,) = ranking(cli, at="no_ranks=64").values()
    assert (row["callpath"], row["metric"], row["measured"]) == ("<root>", "wall time", 2)


@pytest.mark.parametrize(
    ("header", "metric"), [("Actual,Ideal", "value"), ("naive_ms,blocked_ms", "time"), ("solve_cpu,solve_gpu", "time")]
)
def test_columns_that_need_not_be_parts_get_no_shares(cli, table, header, metric):
    table(f"p,{header}", lambda p: f"{p},{900 * p},{1000 * p}")
    assert [(row["metric"], row["share"]) for row in ranking(cli).values()] == [(metric, None)] * 2


@pytest.mark.parametrize(
    ("header", "rows", "part"),
    [
        ("p,time_taken,mpi_times", lambda p: f"{p},10,4", "mpi_times"),
        ("p,Total,solve,io", lambda p: f"{p},10,4,6", "solve"),
        ("p,total [s],solve [ms]", lambda p: f"{p},10,4000", "solve"),
        ("function,p,time", lambda p: f"solve,{p},4 / io,{p},1 / Total,{p},10", "solve"),
    ],
)
def test_a_total_is_not_added_to_its_parts(cli, table, header, rows, part):
    table(header, rows)
    done = cli("run", "t.csv", "--at", "p=64")
    assert "Whole program: 10 " in done.out
    assert "is taken for the total" in done.err
    assert ranking(cli)[part]["share"] == pytest.approx(0.4)


def test_a_total_row_in_each_file(cli, tmp_path):
    (tmp_path / "runs").mkdir()
    for p in POINTS:
        (tmp_path / "runs" / f"a.p{p}.csv").write_text(f"function,time\nsolve,{p}\nio,1\nTotal,{p + 1}\n")
    assert "Whole program: 33 now, and 65 " in cli("run", "runs", "--at", "p=64").out


def test_a_caller_that_may_be_a_total_is_pointed_out(cli, table):
    table("function,p,time", lambda p: f"main,{p},10 / solve,{p},4")
    done = cli("run", "t.csv", "--at", "p=64")
    assert "Whole program: 14 " in done.out
    assert "Whole program: 10 " in cli("run", "t.csv", "--at", "p=64", *suggestions(done.err)[0]).out


def test_two_machines_are_never_added(cli, table):
    costs = {("old", "solve"): 6, ("old", "io"): 2, ("new", "solve"): 3, ("new", "io"): 1}
    table("machine,p,function,time", lambda p: " / ".join(f"{m},{p},{f},{cost}" for (m, f), cost in costs.items()))
    assert "Whole program" not in cli("run", "t.csv", "--at", "p=64").out
    assert ep.rank(at="p=64").share.isna().all()
    assert "Whole program: 4 now" in cli("run", "t.csv", "--at", "p=64", "--where", "machine=new").out


def test_counts_in_the_file_of_one_run_are_no_parameter(cli, tmp_path):
    (tmp_path / "runs").mkdir()
    for p in POINTS:
        (tmp_path / "runs" / f"a.p{p}.csv").write_text(f"Event,Count,Time\nMatMult,{p},3.5\nVecDot,7,1.5\n")
    assert {name: row["measured"] for name, row in ranking(cli, source="runs").items()} == {
        "MatMult": 3.5,
        "VecDot": 1.5,
    }
    assert ranking(cli, "--total", "sum", source="runs")["VecDot"]["share"] == pytest.approx(0.3)


def test_what_is_assumed_about_bare_numbers_and_about_minus_one_is_said(cli, table):
    table("photons,2,4,8", lambda p: f"{p},4.5,2.5,{1.5 if p > 2 else -1}")
    message = cli("run", "t.csv").err
    assert "taken for values of p, and the cells for times" in message
    assert "Left out 1 value of 'time', since -1 is no time" in message
    assert (ep.measurements().value.min(), len(ep.measurements())) == (1.5, 14)


def test_minus_one_among_other_negative_times_is_kept(cli, table):
    table("p,time", lambda p: f"{p},{p - 5}")
    cli("ingest", "t.csv")
    assert ep.measurements().value.tolist() == [-3, -1, 3, 11, 27]


def test_rates_of_functions_are_not_added(cli, table):
    table("function,p,time,GB/s", lambda p: f"solve,{p},3,5 / io,{p},1,7")
    cli("run", "t.csv")
    assert ep.rank(at="p=64", metric="GB/s").share.isna().all()


@pytest.mark.parametrize(("column", "values"), [("host", "ab"), ("version", "12"), ("use_gpu", "01")])
def test_categories_are_not_pooled(cli, table, column, values):
    table(f"{column},p,time", lambda p: f"{values[0]},{p},1.5 / {values[1]},{p},2.5")
    assert {name: row["measured"] for name, row in ranking(cli).items()} == dict(zip(values, (1.5, 2.5), strict=True))


@pytest.mark.parametrize("form", ["# {}\n# p time\n", "{}\np time\n"])
def test_blocks_under_different_headings_are_not_pooled(cli, tmp_path, form):
    costs = {"gcc": 1.5, "clang": 2.5}
    blocks = [form.format(name) + "".join(f"{p} {cost}\n" for p in POINTS) for name, cost in costs.items()]
    (tmp_path / "t.dat").write_text("\n".join(blocks))
    assert {name: row["measured"] for name, row in ranking(cli, source="t.dat").items()} == costs


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("| p | mode | time |\n|---|---|---|", "| {} | fast | {}.0 |"),
        ("| p | Mean [ms] | Min [ms] |\n|:---|---:|---:|", "| {} | {}.0 ± 0.1 | 3.8 |"),
        ("| p | time |\n|---|---|", "| `{}` | **{}.0 ms +/- 0.1 ms** |"),
    ],
)
def test_markdown(cli, table, header, row):
    table(header, lambda p: row.format(p, 2 * p), "t.md")
    cli("ingest", "t.md")
    assert sorted(ep.measurements().value) == [4, 8, 16, 32, 64]


def test_long_text_is_ignored(cli, table):
    table("solve,history,num_processes,options", lambda p: f"{p / 2},{f'k{p}-' * 90},{p},{f'-o{p} ' * 60}")
    assert {name: row["measured"] for name, row in ranking(cli, at="num_processes=64").items()} == {"solve": 16}


def test_mpi_ranks_counts_processes_and_block_size_does_not(cli, table):
    table("mpi_ranks,time", lambda p: f"{p},{64 / p}")
    assert ranking(cli, "--scaling", "strong", at="mpi_ranks=64")["<root>"]["prediction"] == pytest.approx(64)
    table("block_size,time", lambda p: f"{p},{64 / p}")
    assert "--processes" in cli("run", "t.csv", "--scaling", "strong", "--store", "other", code=2).err


def test_growth_is_judged_in_the_nodes_before_a_size(cli, table):
    table("bytes,nodes,time", lambda p: f"8,{p},{p}.5 / 64,{p},{8 * p}.5")
    assert "by growth in nodes" in cli("run", "t.csv").out


def test_spellings_of_a_unit_are_one_unit(cli, tmp_path):
    for p, unit in enumerate(("ms", "msec", "millis"), 1):
        (tmp_path / f"{unit}.csv").write_text(f"p,time [{unit}]\n{p},5\n")
    cli("ingest", "ms.csv", "msec.csv", "millis.csv")
    assert (ep.status().contents.metrics, ep.measurements().value.tolist()) == ({"time": "ms"}, [5, 5, 5])


@pytest.mark.parametrize(
    ("header", "rows", "code", "count"),
    [
        ("# no names", lambda p: f"{p},{p}.5", 2, 1),
        ("thread,time", lambda p: f"{p.bit_length() - 1},{64 / p}", 2, 2),
        ("p,thread,time", lambda p: f"{p},1,4 / {p},2,2", 2, 2),
        ("p,time,tile (width)", lambda p: f"{p},1.5,{p} / {p},9.5,{3 * p}", 2, 2),
        ("p,time", lambda p: f'"{p},024",3', 2, 2),
        ("p,time,", lambda p: f"{p},3,{p}", 2, 1),
        ("p,time,time", lambda p: f"{p},3,4", 2, 1),
        ("p,No. Nodes", lambda p: f"{p},3", 2, 1),
        ("p,Our Code,a=b", lambda p: f"{p},3.5,4.5", 0, 1),
        ("p,Time,dt,ElapsedTime", lambda p: f"{p},0.5,0.1,{64 / p}", 0, 1),
        ("p,old_ms,new_ms", lambda p: f"{p},3,4", 0, 1),
        ("p,wall time,io time", lambda p: f"{p},5,4", 0, 1),
        ("MPI library,p,time", lambda p: f"Open MPI,{p},5 / MPICH,{p},4", 0, 2),
        ("MPI library,p,time", lambda p: f"{'x' * p},{p},5", 2, 3),
    ],
)
def test_each_suggested_option_works(cli, table, header, rows, code, count):
    table(header, rows)
    found = suggestions(cli("run", "t.csv", code=code).err)
    assert len(found) == count
    for number, options in enumerate(found):
        cli("run", "t.csv", "--store", f"store{number}", *options)
