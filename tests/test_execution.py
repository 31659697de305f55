"""Serial, parallel and Dask runs give the same models, also when a worker dies."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import extrap_pipeline as ep
from benchmarks.generators import make_series
from extrap_pipeline.core import workers
from extrap_pipeline.fitting import cutting, regrouping
from extrap_readers.cube import CubeReader
from tests.experiments import write_runs


@pytest.fixture(scope="module")
def serial(tmp_path_factory, samples):
    store = tmp_path_factory.mktemp("serial") / "store"
    ep.run(samples / "scorep", store=store, jobs=1)
    return store


def local_cluster(count, processes=False):
    """Workers in threads start at once. Over TCP, they still get each task as a copy."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    return LocalCluster(n_workers=count, threads_per_worker=1, processes=processes, protocol="tcp", **local)


def assert_same_store(first, second):
    pd.testing.assert_frame_equal(*(ep.measurements(store=store) for store in (first, second)), check_exact=True)
    for one, other in zip(*(pq.read_table(store / "models").to_pylist() for store in (first, second)), strict=True):
        assert repr(one) == repr(other)  # as text, since pandas cannot compare lists within lists


def test_serial_parallel_dask_and_incremental_runs_give_the_same_models(tmp_path, monkeypatch):
    """Two parameters, several metrics and missing points, in many shards and batches."""
    monkeypatch.setattr(cutting, "BATCH_ROWS", 1000)
    monkeypatch.setattr(regrouping, "SHARD_ROWS", 1200)
    make_series.main([tmp_path / "all.parquet", "--series", 60, "--metrics", 2, "--parameters", 2, "--missing", 0.2])
    (runs := tmp_path / "runs").mkdir()
    for number, rows in pd.read_parquet(tmp_path / "all.parquet").groupby("rep"):
        rows.to_parquet(runs / f"app.r{number}.parquet", index=False)
    ep.run(runs, store=tmp_path / "serial", jobs=1)
    ep.run(runs, store=tmp_path / "pool", jobs=2)
    with local_cluster(2) as cluster:
        ep.run(runs, store=tmp_path / "dask", scheduler=cluster.scheduler_address)
    for file in sorted(runs.iterdir(), reverse=True):
        ep.run(file, store=tmp_path / "steps", jobs=1)
    for name in "pool", "dask", "steps":
        assert_same_store(tmp_path / name, tmp_path / "serial")


def test_a_pool_survives_a_dead_worker(tmp_path, samples, serial, monkeypatch, caplog):
    read, parent, killed = CubeReader.read, os.getpid(), tmp_path / "killed"

    def dying(self, path, options):
        if "p64" in str(path) and os.getpid() != parent and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return read(self, path, options)

    monkeypatch.setattr(CubeReader, "read", dying)
    ep.run(samples / "scorep", store=tmp_path / "store", jobs=2)
    assert "A worker died" in caplog.text
    assert_same_store(tmp_path / "store", serial)


def test_dask_survives_a_dead_worker(tmp_path, samples, serial, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store, killed = tmp_path / "store", tmp_path / "killed"

    class DiesWhileReading(WorkerPlugin):
        def setup(self, worker):
            self.worker = worker.name

        def transition(self, key, start, finish, **_):
            if (
                self.worker == 0
                and finish == "executing"
                and not killed.exists()
                and len(list(store.glob(".staging/*.staged"))) >= 3
            ):
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    with local_cluster(2, processes=True) as cluster, Client(cluster) as client:
        client.run(lambda: __import__("extrap_pipeline.ingest.staging") and None)
        client.register_plugin(DiesWhileReading())
        ep.run(samples / "scorep", store=Path("store"), scheduler=cluster.scheduler_address)
    assert killed.exists()
    assert_same_store(store, serial)


@pytest.mark.parametrize(
    ("cores", "slurm", "seconds", "count"),
    [(128, None, 1000, 4), (2, None, 1000, 2), (128, "48", 1000, 48), (8, "48", 1000, 8), (128, "48", 0.3, 1)],
)
def test_the_default_number_of_workers(monkeypatch, cores, slurm, seconds, count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", slurm or "")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "8")  # as `salloc -c 8` sets it, even on a login node
    assert workers.LocalExecutor(None).workers(500, seconds) == count


def test_an_adaptive_cluster_starts_a_worker_and_keeps_it_between_stages(monkeypatch):
    monkeypatch.setattr(workers, "FIRST_WORKER_SECONDS", 20)
    with local_cluster(0) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="20ms", wait_count=1)
        with workers.executor_for(None, cluster.scheduler_address) as executor:
            time.sleep(0.5)
            assert len(cluster.scheduler.workers) == 1
            assert executor.map(abs, [-1, -2], "Testing", 1) == [1, 2]


def test_spawned_workers_do_not_run_a_script_without_a_guard_again(tmp_path):
    (tmp_path / "script.py").write_text(
        "from extrap_pipeline.core import workers\n"
        "workers.START_METHOD = 'spawn'\n"
        "print(workers.LocalExecutor(2).map(abs, [-1, -2], 'Testing', 1))\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("[1, 2]\n", "")


@pytest.mark.parametrize(("room", "workers"), [(0, 1), (11, 2)])
def test_a_limit_on_processes_means_fewer_workers(tmp_path, samples, serial, monkeypatch, caplog, room, workers):
    """`ulimit -u` does not bind root, under whom CI runs, so this refuses threads as the limit would."""
    start, limit = threading.Thread.start, threading.active_count() + room

    def limited(thread):
        if threading.active_count() >= limit:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", limited)
    ep.run(samples / "scorep", store=tmp_path / "store", jobs=8)
    monkeypatch.undo()
    assert f"room for {workers} of 8 workers" in caplog.text
    assert_same_store(tmp_path / "store", serial)


def test_a_refused_fork_is_a_message(tmp_path, samples, monkeypatch):
    def refused():
        raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    monkeypatch.setattr(os, "fork", refused)
    with pytest.raises(ep.ExtrapError, match="--jobs 1"):
        ep.run(samples / "scorep", store=tmp_path / "store", jobs=2)


def test_the_loss_of_the_last_dask_worker_ends_the_command(tmp_path, samples, serial, monkeypatch):
    monkeypatch.setattr(workers, "NO_WORKER_SECONDS", 1)
    monkeypatch.setattr(workers, "FIRST_WORKER_SECONDS", 1)
    store, read, released = shutil.copytree(serial, tmp_path / "store"), CubeReader.read, threading.Event()
    with local_cluster(1) as cluster:

        def dying(self, path, reading):
            cluster.sync(cluster.workers[0].close, executor_wait=False)
            released.wait()
            return read(self, path, reading)

        monkeypatch.setattr(CubeReader, "read", dying)
        try:
            for message in ("no worker for 1 seconds", "No worker has joined"):
                with pytest.raises(ep.ExtrapError, match=message):
                    ep.run(
                        write_runs(tmp_path / "runs", "plasma.p{p}.r9"),
                        store=store,
                        scheduler=cluster.scheduler_address,
                    )
        finally:
            released.set()
    assert not ep.model(store=store).refitted


def test_one_job_holds_blas_to_one_thread():
    from threadpoolctl import threadpool_info, threadpool_limits

    with threadpool_limits(2), workers.executor_for(1, None):
        assert {library["num_threads"] for library in threadpool_info()} == {1}


def test_a_signal_to_stop_is_not_lost_while_workers_are_forked(tmp_path):
    program = (
        "import os, signal, sys; from extrap_pipeline.cli import main\n"
        "os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGTERM)); main(sys.argv[1:])"
    )
    runs = Path(__file__).parents[1] / "sample_profiles" / "scorep"
    arguments = [sys.executable, "-c", program, "run", runs, "--store", tmp_path / "store", "--jobs", "2"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr) == (143, False)


def test_a_signal_to_stop_is_no_fault_if_a_library_raises_another_error(cli, monkeypatch):
    def interrupted(*_):
        try:
            signal.raise_signal(signal.SIGTERM)
        except SystemExit:
            raise TypeError("Cannot compare structured arrays") from None

    monkeypatch.setattr("extrap_pipeline.commands.status.execute", interrupted)
    assert cli("status", code=143).err == ""
