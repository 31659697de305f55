"""Programs with threads and GPU streams, and the metrics that Score-P declares without data."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from sample_profiles.cube_writer import CubeMetric, Node, system_xml, write_cubex, write_run
from tests.experiments import SCALES


def write_hybrid(serial, threads=lambda p: 8):
    """Each thread works for 10 s, and the first of each process also spends `serial(p)` in MPI."""
    for p in SCALES:
        first = np.tile(np.arange(threads(p)) == 0, p)
        times = {"main->work": 10, "main->MPI_Allreduce": serial(p) * first}
        write_run(f"runs/a.p{p}", times, processes=p, threads=threads(p))
    return "runs"


def write_gpu(nodes, seconds, streams=lambda p: 1, visits=None, **others):
    """`seconds(p)` gives each node's time on the thread and on each stream."""
    for p in SCALES:
        values = np.array([([host] + [device] * streams(p)) * p for host, device in seconds(p)], float)
        metrics = [CubeMetric("time", values), *(CubeMetric(name, None, unit="bytes") for name in others)]
        if visits:
            metrics.append(CubeMetric("visits", (values > 0) * np.array(visits)[:, None], dtype="UINT64", unit="occ"))
        system = system_xml([["thread"] + ["gpu"] * streams(p)] * p)
        write_cubex(Path(f"runs/a.p{p}/profile.cubex"), nodes, metrics, system)
    return "runs"


def by_callpath(frame, column):
    return dict(zip(frame.callpath, frame[column], strict=True))


def test_times_are_those_of_the_main_threads(cli):
    done = cli("run", write_hybrid(lambda p: p / 2), "--jobs", 1, "--format", "json")
    rows = {row["callpath"]: row for row in done.rows}
    assert (rows["main->MPI_Allreduce"]["measured"], rows["main->work"]["measured"]) == (16, 10)
    assert rows["main->MPI_Allreduce"]["measured_share"] == pytest.approx(16 / 26)
    assert (rows["main->MPI_Allreduce"]["flags"], "Warning" in done.err) == ([], False)
    assert ep.rank(reduce="mean").attrs["total"]["measured"] == 12
    assert ep.measurements(callpath="MPI_Allreduce", where="p=32").value.tolist() == [16]
    stored = pd.read_parquet("extrap-store/measurements").query("param_p == 32")
    assert by_callpath(stored, "value")["main->MPI_Allreduce"] == 2


def test_kernels_keep_their_own_time_and_are_no_part_of_the_total(cli):
    nodes, visits = [Node("solve"), Node("k", 0)], [1, 5]
    cli("run", write_gpu(nodes, lambda p: [(10, 0), (0, 3)], streams=lambda p: p, visits=visits), "--jobs", 1)
    assert by_callpath(ep.show(metric="time"), "formula") == {"solve": "10", "solve->k": "3"}
    ranking = ep.rank("p=64")
    assert by_callpath(ranking, "flags") == {"solve": [], "solve->k": ["concurrent"]}
    assert ranking.share.isna().tolist() == ranking.measured_share.isna().tolist() == [False, True]
    assert (ranking.attrs["total"]["measured"], ranking.attrs["total"]["prediction"]) == pytest.approx((10, 10))
    assert by_callpath(ep.rank(inclusive=True), "measured") == {"solve": 10, "solve->k": 3}
    assert "concurrent" not in cli("rank", "--reduce", "mean").out


def test_counts_are_per_process_and_a_time_per_call_is_that_of_one_call(cli):
    for p in SCALES:
        time = np.array([[2.0] * 4 * p, [0, 6, 6, 0] * p])
        metrics = [CubeMetric("time", time), CubeMetric("visits", (time > 0) * 100, dtype="UINT64", unit="occ")]
        nodes = [Node("loop"), Node("worker")]
        write_cubex(Path(f"runs/a.p{p}/profile.cubex"), nodes, metrics, system_xml([["thread"] * 4] * p))
    cli("run", "runs", "--derive", "each=time/visits", "--jobs", 1)
    assert by_callpath(ep.rank(metric="visits"), "measured") == {"loop": 400, "worker": 200}
    assert ep.rank(metric="visits").attrs["total"]["measured"] == 600
    assert by_callpath(ep.rank(metric="each"), "measured") == pytest.approx({"loop": 0.02, "worker": 0.06})


def test_a_call_path_that_a_main_thread_runs_in_any_run_is_not_concurrent(cli):
    cli("run", write_gpu([Node("main"), Node("task")], lambda p: [(5, 0), (p == 2, 4)]), "--jobs", 1)
    assert ep.measurements(callpath="task").value.tolist() == [1, 0, 0, 0, 0]
    assert ep.rank().attrs["total"]["measured"] == 5


def test_threads_in_a_table(cli):
    rows = [(p, rank, thread) for p in SCALES for rank in range(p) for thread in (0, 1)]
    lines = [f"{p},{rank},{thread},{'io' if thread else 'solve'},{p + 7 * thread},3" for p, rank, thread in rows]
    Path("t.csv").write_text("\n".join(["p,rank,thread,callpath,time,calls", *lines]))
    ranking = ep.run("t.csv", jobs=1).ranking
    assert by_callpath(ranking, "measured") == {"solve": 32, "io": 39}
    assert by_callpath(ranking, "flags") == {"solve": [], "io": ["concurrent"]}
    assert by_callpath(ep.rank(metric="calls"), "measured") == {"solve": 3, "io": 3}


def test_sleeping_threads_are_not_ranked(cli):
    nodes = [Node("main"), Node("poll", 0), Node("progress"), Node("__GI___poll", 2), Node("syscall", 3)]
    cli("run", write_gpu(nodes, lambda p: [(5, 0), (1, 0), (0, 1), (0, 2), (0, 3)]), "--jobs", 1)
    assert set(ep.rank().callpath) == {"main", "main->poll", "progress"}


def write_summed_threads(columns):
    """Two processes of four threads. Each column is (threads, time of `main`, time of `worker`)."""
    counts, *times = np.array(columns * 2, float).T
    metrics = [CubeMetric("time", times), CubeMetric("num_threads", [counts, counts], dtype="UINT64", unit="threads")]
    system = system_xml([["thread"] * len(columns)] * 2)
    return write_cubex(Path("a.p2/profile.cubex"), [Node("main"), Node("worker")], metrics, system)


def test_sums_of_all_threads_give_only_their_mean_and_their_sum(cli):
    assert "--reduce mean" in cli("run", write_summed_threads([(4, 20, 0)]), code=2).err
    for reduce in ("max", "min", "median", "active-mean", "main-thread"):
        assert "sums of threads" in cli("measurements", "--reduce", reduce, code=2).err
    values = {reduce: ep.measurements(metric="time", reduce=reduce).value[0] for reduce in ("mean", "sum")}
    assert values == {"mean": 5, "sum": 40}


def test_key_threads_give_the_wall_clock_time(cli):
    ranking = ep.run(write_summed_threads([(1, 11, 0), (3, 9, 6)]), jobs=1).ranking
    assert by_callpath(ranking, "measured") == {"main": 11, "worker": 2}
    assert (ranking.attrs["total"]["measured"], ranking.slowest.isna().all()) == (11, True)


def test_runs_stored_without_main_threads_keep_the_mean_until_they_are_read_again(cli, samples):
    shutil.copytree(Path(__file__).parents[1] / "store/format-1/store", "extrap-store")
    assert "means over all threads" in cli("model", "--metric", "time", "--jobs", 1).err
    assert ep.measurements(metric="time").equals(ep.measurements(metric="time", reduce="mean"))
    message = cli("model", "--reduce", "main-thread", code=2).err
    assert "must be read again" in message
    command = shlex.split(message.rpartition("extrap-pipeline")[2])
    cli(command[0], samples / "scorep", *command[2:])  # the fixture's own folder was on another machine
    assert "means over all threads" not in cli("model", "--metric", "time", "--jobs", 1).err


def test_a_report_draws_no_baseline_of_means_beside_the_wall_clock(cli, samples):
    shutil.copytree(Path(__file__).parents[1] / "store/format-1/store", "old")
    cli("run", samples / "scorep", "--jobs", 1)
    assert "--reduce mean" in cli("report", "--out", "r.html", "--baseline", "old", code=2).err
    cli("model", "--reduce", "mean", "--jobs", 1)
    cli("report", "--out", "r.html", "--baseline", "old")


def test_idle_time_is_no_work(cli):
    nodes = [Node("main"), Node("KERNELS", 0), Node("gemm", 1), Node("COMPUTE IDLE", 1, paradigm="cuda")]
    cli("run", write_gpu(nodes, lambda p: [(6, 0), (0, 0), (0, 2), (0, 10 * p)], visits=[1, 1, 1, 1]))
    ranking = ep.rank("p=64")
    assert by_callpath(ranking, "prediction") == pytest.approx(
        {"main": 6, "main->KERNELS->gemm": 2, "main->KERNELS": 0}
    )
    for command in ("requirements", "advise", "filter"):
        assert "IDLE" not in cli(command, "--format", "json").out
    assert ep.show(callpath="COMPUTE IDLE", metric="time").formula.tolist() == ["10 * p"]


def test_metrics_without_data_are_stored_and_nothing_more(cli):
    runs = write_gpu([Node("main")], lambda p: [(p, 0)], visits=[1], bytes_put=None)
    assert "bytes_put" in cli("run", runs).out
    assert "bytes_put" not in cli("requirements").out + cli("requirements", "--format", "json").out
    assert "no data for bytes_put" in cli("check", "--expect", "main=O(1)", "--metric", "bytes_put", code=2).err
    shutil.rmtree(runs)
    write_gpu([Node("main"), Node("new", 0)], lambda p: [(p, 0), (p, 0)], visits=[1, 1], bytes_put=None)
    cli("run", runs, "--store", "new")
    assert {row["metric"] for row in cli("diff", "extrap-store", "new", "--format", "json", code=None).rows} == {
        "time",
        "visits",
    }


@pytest.fixture
def paradigms(cli):
    regions = {
        "gemm_kernel": "hip:HIP_KERNEL",
        "!$omp target @a.c:9": "openmp target",
        "axpy": "kokkos:Kokkos parallel_for",
        "mod:get": "user:mod",
        "DEMANGLED": "compiler",
    }
    nodes = [Node("main"), *(Node(name, 0, paradigm=paradigm) for name, paradigm in regions.items())]
    nodes.append(Node("Vec::at(int) const", 0, symbol="_ZNK3Vec2atEi"))
    seconds = [(8, 0), (0, 4), (0, 2), *[(0.01, 0)] * 4]
    cli("run", write_gpu(nodes, lambda p: seconds, visits=[1, 1, 1, *[10**6] * 4]))


@pytest.mark.usefixtures("paradigms")
def test_kernels_have_the_kind_of_their_paradigm():
    ranking = ep.rank(by="kind")
    assert dict(zip(ranking.callpath, ranking.measured, strict=True)) == pytest.approx(
        {"computation": 8.03, "GPU": 6, "Kokkos": 0.01}
    )


@pytest.mark.usefixtures("paradigms")
def test_the_filter_excludes_regions_of_groups_and_writes_mangled_rules_last(cli):
    rules = [line.strip() for line in cli("filter").out.splitlines() if "EXCLUDE" in line]
    assert sorted(rules[:-1]) == ["EXCLUDE [D]EMANGLED", "EXCLUDE axpy", "EXCLUDE mod:get"]
    assert rules[-1] == "EXCLUDE MANGLED _ZNK3Vec2atEi"
    shutil.rmtree("runs")
    done = cli("filter")
    assert ("EXCLUDE Vec::at(int)\\ const" in done.out, "run time only" in done.err) == (True, True)


@pytest.mark.corpus
def test_the_idle_region_of_a_real_profile_is_not_ranked(cli, corpus):
    assert "IDLE" not in cli("run", corpus / "cube/single/cuda.cubex").out
