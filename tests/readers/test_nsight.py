"""Nsight Systems' SQLite export."""

import sqlite3
from contextlib import closing

import pytest

import extrap_pipeline as ep
from benchmarks.generators.nsight import RUNTIME, thread_id, write_export
from extrap_pipeline.reader import Match, ReadOptions
from extrap_readers.nsight import NsightReader
from tests.experiments import snapshot
from tests.readers.profilers import column, detected, reduced, refusal, stored_rows

S = 10**9
MAIN, OTHER_PROCESS = thread_id(7, 7), thread_id(8, 8)
SECRET = "hunter2-hunter2"
HOST_TIMES = {"step": 2, "step->cudaLaunchKernel": 1, "step->cudaMemcpy": 3, "step->MPI_Waitall": 4, "<no range>": 1}
GPU_TIMES = {"step->cudaLaunchKernel->stencil(int)": 5, "step->cudaMemcpy-><gpu copy HtoD>": 2}


def write_step(path, scale=1):
    """One process that launches a kernel, copies and waits inside a range."""
    return write_export(
        path,
        ranges=[(0, 10 * S, MAIN, "step"), (11 * S, 11 * S, MAIN, "step")],
        calls=[(S, 2 * S, MAIN, 1, "cudaLaunchKernel_v7000"), (2 * S, 5 * S, MAIN, 2, "cudaMemcpy_v3020")],
        waits=[(6 * S, 10 * S, MAIN, "MPI_Waitall")] * 3,
        kernels=[(2 * S, (2 + 5 * scale) * S, MAIN, 1, "stencil(int)")],
        copies=[(3 * S, 5 * S, MAIN, 2, 4096)],
        environment=f"API_TOKEN={SECRET}",
    )


def change(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def test_gpu_work_lies_below_its_call_on_a_location_of_its_own(tmp_path):
    profile = NsightReader().read(write_step(tmp_path / "a.sqlite"), ReadOptions())
    assert profile.locations.is_thread.tolist() == [True, False]
    expected = {path: [time, 0] for path, time in HOST_TIMES.items()} | {p: [0, t] for p, t in GPU_TIMES.items()}
    assert {path: row.tolist() for path, row in stored_rows(profile, "time").items()} == expected
    assert stored_rows(profile, "bytes_copied")["step->cudaMemcpy-><gpu copy HtoD>"].tolist() == [0, 4096]
    assert stored_rows(profile, "visits")["step->MPI_Waitall"].tolist() == [1, 0]


def test_correlation_ids_hold_within_a_process(tmp_path):
    calls = [(0, S, MAIN, 1, "cudaLaunchKernel"), (0, S, OTHER_PROCESS, 1, "cuLaunchKernel")]
    kernels = [(0, S, MAIN, 1, "a"), (0, S, OTHER_PROCESS, 1, "b"), (0, S, MAIN, 9, "orphan")]
    result = reduced(NsightReader(), write_export(tmp_path / "a.sqlite", calls=calls, kernels=kernels))
    assert {"cudaLaunchKernel->a", "cuLaunchKernel->b", "orphan"} < set(result.callpaths)
    assert len(result.callpaths) == 6


def test_ranges_that_overlap_count_each_moment_once(tmp_path):
    spans = {"all": (0, 20), "a": (0, 10), "b": (2, 8), "c": (5, 12)}
    ranges = [(start * S, end * S, MAIN, name) for name, (start, end) in spans.items()]
    result = reduced(NsightReader(), write_export(tmp_path / "a.sqlite", ranges=[*ranges, (0, None, MAIN, "open")]))
    assert column(result, "time") == {"all": 8, "all->a": 2, "all->a->b": 3, "all->c": 7, "<no range>": 0}


def test_files_of_ranks_keep_their_kernels_concurrent_and_their_environment_to_themselves(cli, tmp_path):
    for p in (2, 3, 4):
        (run := tmp_path / "runs" / f"p{p}").mkdir(parents=True)
        for rank in range(p):
            write_step(run / f"report.rank{rank}.sqlite", scale=p)
    before = snapshot(tmp_path / "runs")
    done = cli("run", "runs")
    cli("report", "--out", "report.html")
    assert ep.measurements(metric="time", reduce="active-mean", callpath="*stencil*").value.tolist() == [10, 15, 20]
    assert ep.measurements(metric="time", reduce="active-mean", callpath="step").value.tolist() == [2, 2, 2]
    kinds = ep.rank(by="kind").callpath.tolist()
    assert [kind for kind in kinds if "concurrent" in kind] == ["GPU (concurrent)"]
    assert SECRET not in done.out + done.err + (tmp_path / "report.html").read_text()
    assert NsightReader().read(run / "report.rank0.sqlite", ReadOptions()).metadata == {}
    stored = [file.read_bytes() for file in (tmp_path / "extrap-store").rglob("*") if file.is_file()]
    assert SECRET.encode() not in b"".join(stored)
    assert snapshot(tmp_path / "runs") == before


def test_a_view_in_the_place_of_a_table_is_never_run(tmp_path):
    endless = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT -id id, 'x' value FROM n"
    path = change(write_step(tmp_path / "a.sqlite"), f"DROP TABLE StringIds; CREATE VIEW StringIds AS {endless}")
    assert "SQLITE_AUTH" in refusal(NsightReader(), path)


def test_work_beyond_the_size_of_the_file_is_stopped(tmp_path):
    calls = [(k, k + 1, MAIN, k, f"call{k}") for k in range(6000)]
    unindexed = "CREATE TABLE s AS SELECT * FROM StringIds; DROP TABLE StringIds; ALTER TABLE s RENAME TO StringIds"
    assert "INTERRUPT" in refusal(NsightReader(), change(write_export(tmp_path / "a.sqlite", calls=calls), unindexed))


def test_text_in_the_place_of_a_time_is_refused_without_showing_it(tmp_path):
    path = change(write_step(tmp_path / "a.sqlite"), f"UPDATE {RUNTIME} SET end = '{SECRET}'")
    assert SECRET not in refusal(NsightReader(), path)


def test_another_database_is_not_claimed(tmp_path):
    assert detected(NsightReader(), change(tmp_path / "a.sqlite", "CREATE TABLE runs (p, time)")) == Match.NO


@pytest.mark.corpus
def test_the_public_export(corpus, tmp_path):
    ep.ingest(corpus / "nsight" / "cloverleaf.sqlite", store=tmp_path / "store", param={"p": 1})

    def total(metric, callpath):
        return ep.measurements(store=tmp_path / "store", metric=metric, callpath=callpath, reduce="sum").value.sum()

    kernels, waits, copies = "cudaLaunchKernel->*", "cudaDeviceSynchronize", "*<gpu copy*"
    assert [total("visits", paths) for paths in (kernels, waits, copies)] == [1312, 1312, 279]
    times = [total("time", paths) for paths in (kernels, waits, copies)]
    assert times == pytest.approx([0.294404540, 0.301652956, 0.009390923], rel=1e-9)
    assert total("bytes_copied", copies) == 225_116_952
