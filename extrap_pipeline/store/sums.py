"""Sums of call paths, taken for each run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import inverse
from ..core.settings import View
from ..profile import Floats, Indices
from ..vocabulary import GROUP_PARADIGM
from .columns import numbered
from .design import Design
from .folder import Store
from .records import Source
from .row_groups import RowGroup, find_groups, packed
from .series import Rows, merge_paradigms, read_rows_of

PACK_ROWS = 2_000_000


@dataclass(frozen=True)
class Members:
    """Distinct call paths, and for each the name of the sum that it goes into."""

    paths: CallPaths
    sums: CallPaths


@dataclass(frozen=True)
class WholeRuns:
    """Row groups that hold all that some runs have of some metrics."""

    groups: Sequence[RowGroup]
    are_tables: bool  # where a table lacks a row, the value is unknown. What a profile lacks did not run.
    are_split: bool = False  # the tables have different call paths or metrics, and so each a part of a run

    def read(self, store: Store, view: View, metrics: Sequence[str]) -> Rows:
        """The rows. Those of one run have the same point and repetition."""
        rows = read_rows_of(store, view, metrics, self.groups)
        return _paired(rows) if self.are_split and len(rows.value) else rows


def whole_runs(store: Store, view: View, metrics: Sequence[str]) -> Iterator[WholeRuns]:
    """The row groups of these metrics, in packs that split no run. Profiles come a few at a time, and tables last."""
    by_file = defaultdict(list)
    for group in find_groups(store, Design.of(store, view), metrics):
        by_file[group.file].append(group)
    tables = [name for name in by_file if _is_table(store.sources[name])]
    profiles = [by_file[name] for name in sorted(by_file.keys() - tables)]
    for pack in packed(profiles, lambda groups: sum(group.rows for group in groups), PACK_ROWS):
        yield WholeRuns([group for groups in pack for group in groups], are_tables=False)
    if tables:
        contents = {(store.sources[name].series, *sorted(store.sources[name].metrics)) for name in tables}
        yield WholeRuns([group for name in tables for group in by_file[name]], True, len(contents) > 1)


def summed(rows: Rows, members: Members, combines: Sequence[str], fill_gaps: bool) -> tuple[Rows, int]:
    """The rows of the sums. `combines` says for each metric how its values merge: `sum`, `min` or `max`.

    With `fill_gaps`, a member that lacks one repetition of a point counts with the mean of its others. The number of
    such sums is returned too.
    """
    names = members.sums.unique()
    into = np.append(np.searchsorted(names.nodes, members.sums.nodes), -1)[rows.paths.positions(members.paths)]
    rows = rows.take(into[rows.callpath] >= 0)
    cell = numbered(into[rows.callpath], rows.metric, rows.point)
    run = numbered(cell, rows.repetition)
    first = inverse(run, int(run.max(initial=-1)) + 1)
    value = np.bincount(run, rows.value).astype(float)
    gaps = _gaps(rows, cell, run, first) if fill_gaps else np.zeros(len(value))
    value += gaps
    for combine, extreme in ("min", np.minimum), ("max", np.maximum):
        if (own := np.equal(combines, combine)[rows.metric]).any():
            value[run[own]] = rows.value[own]
            extreme.at(value, run[own], rows.value[own])
    rows, nothing = rows.take(first), merge_paradigms(len(names), [])
    rows = replace(rows, paths=names, paradigms=nothing, callpath=into[rows.callpath].astype(np.int32), value=value)
    return rows, int(np.count_nonzero(gaps))


def are_groups(paradigms: pa.Array) -> np.typing.NDArray[np.bool_]:
    """Which series are groups, and so must count in no total."""
    return np.asarray(pc.equal(paradigms, GROUP_PARADIGM).fill_null(False))


def _is_table(source: Source) -> bool:
    return bool(source.series) or sum(source.runs) > 1


def _paired(rows: Rows) -> Rows:
    """Each input numbers its runs apart from the others'. Here the k-th values of all series at a point make a run."""
    cell = numbered(rows.metric, rows.callpath, rows.point)
    counts = np.bincount(cell)
    position = numbered(cell, rows.repetition) - (counts.cumsum() - counts)[cell]
    return replace(rows, repetition=position + rows.repetition.min())


def _gaps(rows: Rows, cell: Indices, run: Indices, first: Indices) -> Floats:
    """For each run of a sum, the means of the members that only other runs of its point have."""
    series = numbered(cell, rows.callpath)
    share = 1 / np.bincount(series)[series]
    mean = np.bincount(series, rows.value * share)[series]
    is_short = np.bincount(run) < np.bincount(cell, share).round()[cell[first]]
    return np.where(is_short, np.bincount(cell, mean * share)[cell[first]] - np.bincount(run, mean), 0)
