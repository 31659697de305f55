"""Sums of call paths, taken for each run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.settings import View
from ..profile import Indices
from ..vocabulary import GROUP_PARADIGM
from .columns import grouped, joined, numbered
from .design import Design
from .folder import Store
from .rows import Rows
from .views import scan

PACK_ROWS = 2_000_000
_CELL = ["sum", "metric", "point"]

Item = TypeVar("Item")


@dataclass(frozen=True)
class WholeRuns:
    """Measurement files that hold all that some runs have."""

    files: Sequence[str]
    are_tables: bool  # where a table lacks a row, the value is unknown. What a profile lacks did not run.
    are_split: bool = False  # the tables have different call paths or metrics, and so each a part of a run

    def read(self, store: Store, view: View, metrics: Sequence[str], timed_calls: bool = False) -> Rows:
        """The rows of `scan`. Those of one run have the same point and repetition."""
        parts = scan(store, view, metrics, self.files, timed_calls)
        rows = Rows.none(store, Design.of(store, view), metrics).followed_by(parts)
        return _paired(rows) if self.are_split and len(rows.value) else rows


def whole_runs(store: Store, metrics: Sequence[str]) -> Iterator[WholeRuns]:
    """The files with these metrics, in packs that split no run. Profiles come a few at a time, and tables last."""
    sources = {name: one for name, one in store.sources.items() if not one.metrics.keys().isdisjoint(metrics)}
    tables = [name for name, source in sources.items() if not source.is_profile]

    def rows_of(name: str) -> int:
        return sum(info.rows for metric, info in sources[name].metrics.items() if metric in metrics)

    for pack in packed(sorted(sources.keys() - tables), rows_of, PACK_ROWS):
        yield WholeRuns(pack, are_tables=False)
    if tables:
        contents = {(sources[name].series, *sorted(sources[name].metrics)) for name in tables}
        yield WholeRuns(tables, are_tables=True, are_split=len(contents) > 1)


def count_runs(store: Store, design: Design, metrics: Sequence[str]) -> tuple[Indices, Indices]:
    """How many runs have each metric at each point, and how many profiles. Both are shaped (K, M).

    Profiles count only for a metric that adds up, and where no table has a part in it. Each run has a derived metric.
    """
    measured = store.metrics
    runs, profiles = np.zeros((2, len(metrics), len(design.points) + 1), np.int64)  # one more for points sliced away
    for source in store.sources.values():
        own = np.flatnonzero([name in source.metrics or name not in measured for name in metrics])
        cells = np.ix_(own, design.position(source.point_array()))
        runs[cells] += source.runs
        profiles[cells] += 1 if source.is_profile else 0
    adds_up = np.array([[name in measured and measured[name].combine == "sum"] for name in metrics])
    return runs[:, :-1], np.where(adds_up & (profiles == runs), profiles, 0)[:, :-1]


def packed(items: Iterable[Item], rows_of: Callable[[Item], int], most: int) -> Iterator[list[Item]]:
    """The items in their order, in packs of up to `most` rows. A larger item is a pack of its own."""
    pack: list[Item] = []
    rows = 0
    for item in items:
        if pack and rows + rows_of(item) > most:
            yield pack
            pack, rows = [], 0
        pack.append(item)
        rows += rows_of(item)
    if pack:
        yield pack


def summed(rows: Rows, members: pa.Table, combines: Sequence[str], fill_gaps: bool) -> tuple[Rows, int]:
    """The rows of some sums. In `members`, each `callpath` goes into a `sum`, which becomes the result's `callpath`.

    `combines` says for each metric how its values merge: `sum`, `min` or `max`. With `fill_gaps`, a member that lacks
    one repetition of a point counts with the mean of its others. The number of such sums is returned too.
    """
    terms = joined(rows.table(), members, ["callpath"])
    totals = [("value", "sum"), ("value", "min"), ("value", "max")]
    if fill_gaps and _has_gaps(rows):
        means = grouped(terms, [*_CELL, "callpath"], [("value", "mean")])
        terms = joined(terms, means, [*_CELL, "callpath"])
        runs = grouped(terms, [*_CELL, "repetition"], [*totals, ("value_mean", "sum"), ("value", "count")])
        cells = grouped(means, _CELL, [("value_mean", "sum"), ("callpath", "count")])
        runs = joined(runs, cells.rename_columns({"value_mean_sum": "all_means"}), _CELL)
        is_short = np.less(runs["value_count"], runs["callpath_count"])
        gaps = np.where(is_short, np.subtract(runs["all_means"], runs["value_mean_sum"]), 0)
    else:
        runs = grouped(terms, [*_CELL, "repetition"], totals)
        gaps = np.zeros(len(runs))
    combine = np.array(combines)[np.asarray(runs["metric"])]
    extremes = [np.asarray(runs["value_min"]), np.asarray(runs["value_max"])]
    value = np.select([combine == "min", combine == "max"], extremes, np.asarray(runs["value_sum"]) + gaps)
    table = runs.rename_columns({"sum": "callpath"}).append_column("value", pa.array(value))
    return rows.with_table(table), int(np.count_nonzero(gaps))


def _has_gaps(rows: Rows) -> bool:
    """Whether some run lacks a call path that another has."""
    runs = numbered(rows.metric, rows.point, rows.repetition).max(initial=-1) + 1
    return bool(len(rows.value) != runs * len(rows.present()))


def are_groups(paradigms: pa.Array) -> np.typing.NDArray[np.bool_]:
    """Which series are groups, and so must count in no total."""
    return np.asarray(pc.equal(paradigms, GROUP_PARADIGM).fill_null(False))


def _paired(rows: Rows) -> Rows:
    """Each input numbers its runs apart from the others'. Here the k-th values of all series at a point make a run."""
    cell = numbered(rows.metric, rows.callpath, rows.point)
    counts = np.bincount(cell)
    position = numbered(cell, rows.repetition) - (counts.cumsum() - counts)[cell]
    return replace(rows, repetition=position + rows.repetition.min())
