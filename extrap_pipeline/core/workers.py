"""Running independent tasks in this process, in a pool of processes, or on Dask, behind one interface."""

from __future__ import annotations

import logging
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import ExtrapError, UsageError

if TYPE_CHECKING:
    from distributed import Client

START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # Forking is quicker, but safe only on Linux.
SHARED_NODE_WORKERS = 4
SECONDS_WORTH_A_WORKER = 0.25
_SCHEDULER_WAIT_SECONDS = 15
FIRST_WORKER_SECONDS = 3600  # a batch system may keep the workers of a Dask cluster waiting in its queue
NO_WORKER_SECONDS = 60
_POLL_SECONDS = 0.5
# `ulimit -u` counts threads too. A worker has one to watch its parent and some of Arrow's, and the pool needs two.
_THREADS_PER_WORKER, _THREADS_PER_POOL = 4, 2

Task = TypeVar("Task")
Result = TypeVar("Result")

progress = logging.getLogger("extrap_pipeline.progress")
"""Gets a debug record with the arguments (stage, done, total) as each task ends."""
log = logging.getLogger(__name__)


class Executor:
    """Runs tasks one after another. Subclasses change where they run."""

    def map(self, work: Callable[[Task], Result], tasks: Sequence[Task], stage: str, seconds: float) -> list[Result]:
        """The results in the order of the tasks. `seconds` is a rough guess at the time on one core."""
        results: dict[int, Result] = {}
        if tasks:
            progress.debug("%s: %d of %d", stage, 0, len(tasks))
            for index, result in self._completed(work, tasks, seconds):
                results[index] = result
                progress.debug("%s: %d of %d", stage, len(results), len(tasks))
        return [results[index] for index in range(len(tasks))]

    def _completed(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], seconds: float
    ) -> Iterator[tuple[int, Result]]:
        return enumerate(map(work, tasks))


class LocalExecutor(Executor):
    """A pool of processes for each stage. Unless the user chose their number, small stages start none."""

    def __init__(self, jobs: int | None, meanwhile: Callable[[], object] | None = None) -> None:
        self._jobs, self._meanwhile = jobs, meanwhile

    def workers(self, tasks: int, seconds: float) -> int:
        """How many processes a stage gets; 1 means that it runs in this one."""
        return max(1, min(tasks, self._jobs or min(default_jobs(), int(seconds / SECONDS_WORTH_A_WORKER))))

    def _completed(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], seconds: float
    ) -> Iterator[tuple[int, Result]]:
        workers = self.workers(len(tasks), seconds)
        if workers > 1 and (room := _permitted(workers)) < workers:
            log.warning("The limit on processes (`ulimit -u`) leaves room for %d of %d workers.", room, workers)
            self._jobs = workers = room
        if workers == 1 or multiprocessing.current_process().daemon:
            yield from super()._completed(work, tasks, seconds)
            return
        pending = dict(enumerate(tasks))
        for attempt_workers in (workers, 1):
            with suppress(BrokenExecutor), _pool(attempt_workers) as pool:
                try:
                    with _signals_deferred(), _script_hidden():
                        futures = {pool.submit(work, task): index for index, task in pending.items()}
                except (OSError, RuntimeError) as error:
                    raise BrokenExecutor from error
                if self._meanwhile:
                    self._meanwhile()
                for future in as_completed(futures):
                    yield futures[future], future.result()
                    del pending[futures[future]]
                return
            if attempt_workers > 1:
                log.warning("A worker died, or could not start, perhaps for lack of memory. Going on with one.")
        raise ExtrapError(
            "Workers keep dying or cannot start. Nothing stored is lost: run the same command again with more memory, "
            "or with --jobs 1."
        )


class DaskExecutor(Executor):
    """The workers of a Dask scheduler. They must see the inputs and the store under the same paths."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._claim = _claim_a_worker(client)

    def _completed(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], seconds: float
    ) -> Iterator[tuple[int, Result]]:
        import distributed

        client: Any = self._client
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            calls = [partial(_on_one_core, work, task) for task in tasks]  # Dask would look into arguments
            futures = {client.submit(call, pure=False): index for index, call in enumerate(calls)}
            for future in futures:
                future.add_done_callback(ended.put)
            for _ in futures:
                future = self._next(ended)
                yield futures[future], future.result()
        except (distributed.KilledWorker, distributed.CancelledError, OSError, ImportError) as error:
            raise ExtrapError(
                f"Dask could not finish a task ({error}). Check that its workers have extrap-pipeline installed "
                "and enough memory, then run the same command again. Nothing stored is lost."
            ) from error

    def _next(self, ended: queue.SimpleQueue[Any]) -> Any:
        """The next task to end. The scheduler itself would keep tasks for ever when its last worker is gone."""
        last_seen, told = time.monotonic(), False
        while True:
            with suppress(queue.Empty):
                return ended.get(timeout=_POLL_SECONDS)
            if _has_workers(self._client):
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > NO_WORKER_SECONDS:
                raise ExtrapError(
                    f"The Dask scheduler has had no worker for {NO_WORKER_SECONDS} seconds. Start new workers, or "
                    "leave out --scheduler, and run the same command again. Nothing stored is lost."
                )
            elif not told:
                log.warning("The last Dask worker is gone. Waiting up to %s seconds for another.", NO_WORKER_SECONDS)
                told = True


def _on_one_core(work: Callable[[Task], Result], task: Task) -> Result:
    _use_one_core()
    return work(task)


@contextmanager
def executor_for(
    jobs: int | None, scheduler: str | None, meanwhile: Callable[[], object] | None = None
) -> Iterator[Executor]:
    """The executor that `--jobs` and `--scheduler` ask for. Inside it, this process computes on one core.

    `meanwhile` is called whenever a pool has got its tasks, so that a slow import costs no time of its own.
    """
    if jobs is not None and jobs < 1:
        raise UsageError(f"--jobs must be at least 1, but is {jobs}.")
    with _use_one_core():
        if scheduler is None:
            yield LocalExecutor(jobs, meanwhile)
        else:
            with _connect(scheduler) as client:
                yield DaskExecutor(client)


def default_jobs() -> int:
    """All cores that a Slurm job has on this node; elsewhere a few, since the machine may be a shared login node."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Slurm sets this only where a job runs, and so not in the shell that `salloc` opens on a login node.
    granted = os.environ.get("SLURM_CPUS_ON_NODE", "")
    if granted.isdecimal():
        return max(1, min(allowed, int(granted)))
    return min(allowed, SHARED_NODE_WORKERS)


def _permitted(workers: int) -> int:
    """How many of these workers the limit on a user's processes leaves room for. A pool that hits it may hang."""
    release, started = threading.Event(), []
    with suppress(RuntimeError):
        for _ in range(_THREADS_PER_POOL + workers * _THREADS_PER_WORKER):
            (thread := threading.Thread(target=release.wait, daemon=True)).start()
            started.append(thread)
    release.set()
    for thread in started:
        thread.join()
    return max(1, (len(started) - _THREADS_PER_POOL) // _THREADS_PER_WORKER)


def _use_one_core() -> ExitStack:
    """Hold BLAS and Arrow to one thread, since tasks are the unit of parallel work. Closing the result undoes it."""
    import numpy  # noqa: F401 (it loads the BLAS that is to be limited)
    import pyarrow as pa
    from threadpoolctl import threadpool_limits

    restore = ExitStack()
    restore.enter_context(threadpool_limits(1))
    restore.callback(pa.set_cpu_count, pa.cpu_count())
    pa.set_cpu_count(1)
    return restore


@contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    import pyarrow as pa

    pa.array([])  # with its first array Arrow imports pandas, which each worker would otherwise do for itself
    context = multiprocessing.get_context(START_METHOD)
    before = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, context, _start_worker, (os.getpid(),))
    try:
        yield pool
    except BaseException:
        for process in set(multiprocessing.active_children()) - before:
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _script_hidden() -> Iterator[None]:
    """A spawned worker first runs the module `__main__` again, which a script without a guard does not survive."""
    script = sys.modules["__main__"]
    if START_METHOD == "spawn":
        sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Python drops an exception that is raised in the hooks around a fork, so a signal to stop would be lost there."""
    caught: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if is_main and callable(signal.getsignal(number))]
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    _use_one_core()


def _has_workers(client: Any) -> bool:
    if client.status != "running":
        raise OSError("the connection to the scheduler is lost")
    return bool(client.nthreads())


def _claim_a_worker(client: Any) -> Any:
    """Wait for a worker, before any store is locked, and give the future of a small task that ran on it.

    An adaptive cluster starts a worker only for a task, and keeps its last one only while that holds a result.
    """
    if not client.nthreads():
        log.info("Waiting up to %d minutes for a worker to join the Dask scheduler.", FIRST_WORKER_SECONDS // 60)
    claim = client.submit(os.getpid, pure=False)
    try:
        claim.result(timeout=FIRST_WORKER_SECONDS)
    except OSError as error:
        raise ExtrapError("No worker has joined the Dask scheduler. Start one, or leave out --scheduler.") from error
    return claim


def _connect(address: str) -> Client:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError('--scheduler needs Dask. In the checkout, run `pip install ".[dask]"`.') from None
    try:
        return Client(address, timeout=_SCHEDULER_WAIT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {address} ({error}). Start one, or leave out --scheduler."
        ) from error
