"""How the stored columns of a run become its value under a view.

Under `wall-clock`, a time is that of each process's main thread, averaged over the processes, and a count is the sum
over a process's threads and streams. A call path that no main thread runs is concurrent: its time is the mean over
the locations that run it.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..core.settings import View
from ..errors import UsageError, counted
from ..profile import Floats, Indices
from ..vocabulary import DEFAULT_METRIC, counts_calls, seconds_in
from .design import Design
from .folder import Store
from .records import Source
from .rows import Rows, scan_columns


def column_for(reduce: str, inclusive: bool) -> str:
    """The stored column that holds a reduction."""
    name = reduce.replace("-", "_")
    if inclusive:
        return f"inclusive_{name}"
    return "value" if name == "mean" else name


def scan(
    store: Store, view: View, metrics: Sequence[str], files: Iterable[str] | None = None, timed_calls: bool = False
) -> Iterator[Rows]:
    """The stored rows of some metrics with their values under a view, one row group at a time.

    With `timed_calls`, calls are counted on the same locations as times, so that one can be divided by the other.
    A row whose value is not finite counts as absent.
    """
    if view.reduce == "wall-clock" and keeps_the_mean(store):
        view = replace(view, reduce="mean")
    _require_columns(store, view)
    design, counts = Design.of(store, view), counts_of(store)
    is_count = np.array([name in counts and not (timed_calls and counts_calls(name)) for name in metrics], bool)
    is_concurrent = None
    if not is_count.all() and (concurrent := concurrent_nodes(store, view)):
        is_concurrent = np.zeros((len(metrics), len(store.tree.paths)), bool)
        for k, name in enumerate(metrics):
            is_concurrent[k, concurrent.get(name, [])] = True

    def reductions(source: Source) -> list[str]:
        if view.reduce != "wall-clock":
            return [view.reduce if _holds(source, view.reduce) else "mean"]
        if not source.is_hybrid:
            return ["main-thread" if _holds(source, "main-thread") else "mean"]
        for_concurrent = "active-mean" if _holds(source, "active-mean") else "sum"
        needed = [("main-thread", True), ("sum", is_count.any()), (for_concurrent, is_concurrent is not None)]
        return list(dict.fromkeys(reduce for reduce, is_needed in needed if is_needed))

    def columns(source: Source) -> list[str]:
        return [column_for(reduce, view.inclusive) for reduce in reductions(source)]

    for source, rows, stored in scan_columns(store, design, metrics, columns, files):
        value = rows.value
        if view.reduce == "sum" and not source.has_locations:
            # The input has one value per process, so the sum is that value times their number.
            own = [name for name, info in source.metrics.items() if info.combine == "sum" and not info.is_summed]
            if (adds := np.isin(metrics, own)).any():
                value = np.where(adds[rows.metric], value * design.processes()[rows.point], value)
        elif len(stored) > 1:
            by_reduction = dict(zip(reductions(source), stored.values(), strict=True))
            value = _wall_clock(source, rows, by_reduction, is_count, is_concurrent)
        yield replace(rows, value=value).take(np.isfinite(value))


def read_rows(store: Store, view: View, metrics: Sequence[str], callpaths: CallPaths | None = None) -> Rows:
    """All of `scan` at once, or only the rows of some call paths."""
    return Rows.none(store, Design.of(store, view), metrics).followed_by(scan(store, view, metrics), callpaths)


def gives(store: Store, reduce: str) -> bool:
    """Whether all runs have a reduction of their own, for which their mean need not stand in."""
    return all(_holds(source, reduce) for source in store.sources.values())


def is_hybrid(store: Store) -> bool:
    """Whether the processes of some run have several threads or streams."""
    return any(source.is_hybrid for source in store.sources.values())


def keeps_the_mean(store: Store) -> bool:
    """Whether `wall-clock` stands for the mean, since some runs were stored without their main threads.

    Then it does so in all runs, or a series would jump between the old and the new ones.
    """
    return bool(_without_main_threads(store))


def concurrent_nodes(store: Store, view: View) -> Mapping[str, Indices]:
    """By metric, the nodes of the store's tree that no main thread runs. Only times and calls have such."""
    if view.reduce != "wall-clock" or not is_hybrid(store) or keeps_the_mean(store):
        return {}
    return _beside_main_threads(store, store.data_version)


def reduction_notes(store: Store, view: View) -> Iterator[str]:
    """Where another value stands in for the one that the view asks for."""
    if view.reduce == "wall-clock" and (old := _without_main_threads(store)):
        yield (
            "The values are means over all threads and streams. If a process has several, these do not add up to the "
            f"wall-clock time. That needs the main threads, {_read_again(store, old)}"
        )
    elif view.reduce not in ("wall-clock", "mean", "sum", "main-thread") and not gives(store, view.reduce):
        yield f"Some inputs have one value per run and no ranks. For them --reduce {view.reduce} is that value."


def _wall_clock(
    source: Source,
    rows: Rows,
    by_reduction: Mapping[str, Floats],
    is_count: NDArray[np.bool_],
    is_concurrent: NDArray[np.bool_] | None,
) -> Floats:
    """The values of some rows of a run with several threads or streams in a process."""
    value = by_reduction["main-thread"]
    if is_concurrent is not None:
        own = by_reduction.get("active-mean")
        if own is None:  # The further threads were added up, so all of them are taken to run it.
            own = by_reduction["sum"] / ((source.locations or 0) - (source.main_threads or 0))
        value = np.where(is_concurrent[rows.metric, rows.callpath], own, value)
    if is_count.any():
        processes = np.zeros(len(rows.design.points) + 1)  # the last takes the points that are sliced away
        processes[rows.design.position(source.point_array())] = source.processes or source.main_threads
        value = np.where(is_count[rows.metric], by_reduction["sum"] / processes[rows.point], value)
    return value


def counts_of(store: Store) -> set[str]:
    """The metrics in which the threads of a process add up. Times, extremes and ratios do not."""
    adding = {name: info for name, info in store.metrics.items() if info.combine == "sum" and info.whole is not None}
    return {name for name, info in adding.items() if not seconds_in(name, info.unit)} - {DEFAULT_METRIC}


@lru_cache(maxsize=2)
def _beside_main_threads(store: Store, data_version: str) -> dict[str, Indices]:
    """The nodes that have a value in some run, though no main thread has one in them or below them in any."""

    def columns(source: Source) -> list[str]:
        on_main = column_for("main-thread" if _holds(source, "main-thread") else "mean", True)
        return list(dict.fromkeys([on_main, "inclusive_mean"]))

    counts = {name for name in counts_of(store) if not counts_calls(name)}
    metrics = [name for name, info in store.metrics.items() if info.has_data and name not in counts]
    on_main, anywhere = np.zeros((2, len(metrics), len(store.tree.paths)), bool)
    for _, rows, stored in scan_columns(store, Design.of(store, View()), metrics, columns):
        cell = rows.metric * np.int64(on_main.shape[1]) + rows.callpath
        on_main.reshape(-1)[cell[np.abs(rows.value) > 0]] = True
        anywhere.reshape(-1)[cell[np.abs(stored["inclusive_mean"]) > 0]] = True
    return {name: np.flatnonzero(own) for name, own in zip(metrics, anywhere & ~on_main, strict=True) if own.any()}


def _holds(source: Source, reduce: str) -> bool:
    """Whether an input fills the columns of a reduction."""
    return column_for(reduce, False) in source.columns


def _without_main_threads(store: Store) -> list[str]:
    """The profiles with several locations whose main threads are unknown."""
    profiles = (source for source in store.sources.values() if source.has_locations and "threads" in source.metadata)
    return [source.path for source in profiles if source.main_threads is None]


def _read_again(store: Store, paths: Sequence[str]) -> str:
    command = shlex.join(["extrap-pipeline", "ingest", os.path.commonpath(paths), "--store", str(store.path)])
    return (
        f"which the store lacks for {counted(len(paths), 'run')} such as {paths[0]}. They must be read again, "
        f"with the options that they were first read with: {command}"
    )


def _require_columns(store: Store, view: View) -> None:
    """Refuse a view for which the mean of a run is known to be a wrong substitute."""
    if view.reduce == "main-thread" and (old := _without_main_threads(store)):
        raise UsageError(f"--reduce main-thread needs values {_read_again(store, old)}")
    needed = "main-thread" if view.reduce == "wall-clock" else view.reduce
    for source in (source for source in store.sources.values() if not _holds(source, needed)):
        if source.is_hybrid:
            lacking = "the wall-clock time" if view.reduce == "wall-clock" else f"--reduce {view.reduce}"
            raise UsageError(
                f"{source.path} holds sums of threads, which cannot give {lacking}. Choose --reduce mean for the mean "
                "over all threads, or --reduce sum. Or measure again with SCOREP_PROFILING_FORMAT=cube4."
            )
        if needed in ("median", "active-mean") and _holds(source, "max"):
            raise UsageError(
                f"{source.path} states only the mean, the minimum and the maximum over its processes, which cannot "
                f"give --reduce {needed}. Choose --reduce mean, min or max."
            )
