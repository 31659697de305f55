"""From a table's rows for each rank or thread to the reductions of each run."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..core.calltree.tree import inverse
from ..profile import Floats, Indices
from ..store.columns import numbered

_ROUNDING = 1.02


def main_threads(
    starts: Indices, metric: NDArray[np.int32], run: Indices, location: Indices, process: Indices, value: Floats
) -> tuple[NDArray[np.bool_], Indices, Indices]:
    """Which rows are of a main thread, the lowest location of a process. For each group of rows, which holds one series
    in one run, over how many processes their mean is taken, and how many the run has.

    A process without a row is left out of the mean, since its value is unknown. But if such means add up to more
    than the busiest process took, the missing rows can only be call paths that it did not run, and count as 0.
    """
    run = numbered(metric, run)
    owner = numbered(run, process)
    lowest = np.full(owner.max() + 1, location.max())
    np.minimum.at(lowest, owner, location)
    is_main = location == lowest[owner]
    run_of_owner = run[inverse(owner, len(lowest))]
    processes = np.bincount(run_of_owner)[run[starts]]
    present = np.maximum(np.add.reduceat(is_main, starts, dtype=np.int64), 1)
    on_main = np.where(is_main, value, 0)
    busiest = np.zeros(run.max() + 1)
    np.maximum.at(busiest, run_of_owner, np.bincount(owner, on_main))
    added = np.bincount(metric[starts], np.add.reduceat(on_main, starts) / present)
    is_too_much = added > _ROUNDING * np.bincount(metric[inverse(run, len(busiest))], busiest)
    return is_main, np.where(is_too_much[metric[starts]], processes, present), processes


def reduce_groups(values: Floats, starts: Indices, is_main: NDArray[np.bool_], averaged: Indices) -> dict[str, Floats]:
    """Each reduction of each group of rows."""
    sizes = np.diff(starts, append=len(values))
    total = np.add.reduceat(values, starts)
    active = np.add.reduceat(values != 0, starts, dtype=np.int64)
    median = np.empty(len(starts))
    for size in np.unique(sizes).tolist():
        rows = np.sort(values[starts[sizes == size, None] + np.arange(size)], axis=1)
        median[sizes == size] = (rows[:, (size - 1) // 2] + rows[:, size // 2]) / 2
    return {
        "mean": total / sizes,
        "min": np.minimum.reduceat(values, starts),
        "max": np.maximum.reduceat(values, starts),
        "median": median,
        "sum": total,
        "active_mean": total / np.maximum(active, 1),
        "main_thread": np.add.reduceat(np.where(is_main, values, 0), starts) / averaged,
    }
