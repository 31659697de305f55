"""The rows of a view, with the series that it adds to the stored ones: derived metrics, and groups of call paths.

These are worked out for each run whenever they are read, so the measurement files hold only what was measured.
"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import inverse
from ..core.expressions import Expression, Operand, parse_expressions
from ..core.settings import View
from ..core.text import shortened
from ..errors import UsageError, counted, listing
from ..profile import Floats, Indices
from ..vocabulary import GROUP_PARADIGM, WHOLE_PROGRAM, counts_calls, seconds_in
from .arithmetic import derived_metric, evaluate
from .columns import gathered, numbered
from .design import Design
from .folder import Store
from .records import MetricInfo
from .rows import Rows
from .sums import WholeRuns, summed, whole_runs
from .views import is_hybrid, reduction_notes, scan

Tally = Counter[tuple[str, str]]
"""By the name of a derived metric or of a group, and what happened: how many values it happened to."""

log = logging.getLogger(__name__)


def view_metrics(store: Store, view: View) -> dict[str, MetricInfo]:
    """The measured and the derived metrics, in the order of their names."""
    measured, expressions = store.metrics, parse_expressions(view.derive)
    derived = {name: derived_metric(one, measured, store.parameters) for name, one in expressions.items()}
    return dict(sorted({**measured, **derived}.items()))


def view_scan(store: Store, view: View, metrics: Sequence[str]) -> Iterator[Rows]:
    """The rows of some metrics, a few at a time, all with the same lists. The first item has only those lists."""
    added = _AddedSeries.of(store, view, metrics)
    yield added.empty
    yield from map(added.renumbered, scan(store, view, metrics))
    yield from map(added.rows, added.packs())


def view_rows(store: Store, view: View, metrics: Sequence[str], callpaths: CallPaths | None = None) -> Rows:
    """All rows of some metrics, or only those of some call paths."""
    parts = view_scan(store, view, metrics)
    return next(parts).followed_by(parts, callpaths)


def view_paths(store: Store, view: View, metrics: Sequence[str]) -> tuple[CallPaths, Indices]:
    """The sorted call paths that any of the metrics has under a view, and the positions of their points."""
    parts = view_scan(store, view, metrics)
    empty = next(parts)
    has_path, has_point = np.zeros(len(empty.paths), bool), np.zeros(len(empty.design.points), bool)
    for rows in parts:
        has_path[rows.callpath] = True
        has_point[rows.point] = True
    return empty.paths.take(has_path), np.flatnonzero(has_point)


def summed_rows(store: Store, view: View, metric: str, members: CallPaths, names: CallPaths) -> Rows:
    """For each run, the sums of some call paths. Member `k` goes into the sum `names[k]`, and may be listed again.

    A call path that a profile lacks counts as 0, and one that a table lacks with the mean of its other repetitions.
    Of minima and maxima, the extreme is taken. The result's call paths are the distinct `names`.
    """
    added, sums = _AddedSeries.of(store, view, [metric]), names.unique()
    pairs = _membership(members.positions(added.empty.paths), np.searchsorted(sums.nodes, names.nodes))
    combines = [view_metrics(store, view)[metric].combine]
    parts = []
    for runs in added.packs(with_stored=True):
        rows, filled = summed(added.rows(runs, with_stored=True), pairs, combines, runs.are_tables)
        if filled:
            log.info("In some sums of %s, a call path that lacks a repetition counts with its others' mean.", metric)
        parts.append(rows)
    return replace(added.empty.followed_by(parts), paths=sums, paradigms=pa.nulls(len(sums), pa.string()))


def view_notes(store: Store, view: View, metrics: Sequence[str]) -> Iterator[str]:
    """What the user must know about the values: which are missing, which were filled in, and which stand in."""
    yield from reduction_notes(store, view)
    added, tally = _AddedSeries.of(store, view, metrics), Tally()
    for runs in added.packs():
        if added.expressions or runs.are_tables:
            added.rows(runs, tally=tally)
    for name in (one.name for one in added.expressions):
        kept, lacking, undefined = (tally[name, outcome] for outcome in ("kept", "lacking", "undefined"))
        values = counted(kept + lacking + undefined, "value")
        if undefined:
            yield f"{name}: {undefined:,} of {values} are missing, from a division by zero or another undefined result."
        if lacking:
            yield (
                f"{name}: {lacking:,} of {values} are missing, since the run or the call path lacks a metric that they "
                "need. For a metric that only one call path has, write METRIC[CALLPATH]."
            )
    for name in added.groups:
        if filled := tally[name, "filled"]:
            yield f"{name}: in {counted(filled, 'sum')}, a member that lacks a repetition counts with its others' mean."


@dataclass(frozen=True)
class _AddedSeries:
    """How to get the series that a view adds to some metrics. Its patterns are matched already."""

    store: Store
    view: View
    expressions: Sequence[Expression]
    empty: Rows  # no rows, with the lists of all results. Its call paths are the store's and the added names.
    place: NDArray[np.int32] | None  # where the store's call paths stand among those, unless no name is added
    groups: Mapping[str, pa.Table]  # the members of each, as `summed` takes them
    nodes: Mapping[str, int]  # of the whole program, each group, and each pattern of an expression

    @classmethod
    def of(cls, store: Store, view: View, metrics: Sequence[str]) -> _AddedSeries:
        """Patterns are matched in the whole store, so that they mean the same in any slice and metric."""
        expressions = [one for name, one in parse_expressions(view.derive).items() if name in metrics]
        empty = Rows.none(store, Design.of(store, view), metrics)
        if not (expressions or view.groups):
            return cls(store, view, [], empty, None, {}, {})
        names = [*view.groups, WHOLE_PROGRAM]
        both = CallPaths.concat([empty.paths, CallPaths.parse(pa.array(names))])
        place, own = np.split(both.nodes.astype(np.int32), [len(empty.paths)])
        paradigms = pa.concat_arrays([empty.paradigms, pa.array([GROUP_PARADIGM] * len(view.groups), pa.string())])
        example = inverse(both.nodes[:-1], len(both.tree))
        paths = CallPaths.of(both.tree)
        empty = replace(empty, paths=paths, paradigms=gathered(paradigms, example))
        nodes, groups = dict(zip(names, own.tolist(), strict=True)), {}
        for name, globs in view.groups.items():
            members = place[_members(store, view, name, globs)]
            groups[name] = _membership(members, np.full(len(members), nodes[name]))
        for one in expressions:
            for pattern in {operand.path for operand in one.operands if operand.path} - groups.keys():
                nodes[pattern] = int(place[_referred(store, one, pattern)])
        return cls(store, view, expressions, empty, place, groups, nodes)

    def renumbered(self, stored: Rows) -> Rows:
        """Stored rows with the call paths of `empty`."""
        if self.place is None:
            return stored
        callpath = self.place[stored.callpath]
        return replace(stored, paths=self.empty.paths, paradigms=self.empty.paradigms, callpath=callpath)

    def packs(self, with_stored: bool = False) -> list[WholeRuns]:
        """The store's runs, a few at a time. There are none if no rows are wanted."""
        return list(whole_runs(self.store, [*self._measured(with_stored), *self._operands(self.expressions)]))

    def rows(self, runs: WholeRuns, with_stored: bool = False, tally: Tally | None = None) -> Rows:
        """The added rows of some runs, and on request the stored ones too."""
        tally = Tally() if tally is None else tally
        operands = self._operands(self.expressions)
        stored = self.renumbered(runs.read(self.store, self.view, sorted({*self._measured(with_stored), *operands})))
        sums = list(self._sums(stored, runs, tally))
        parts = [stored, *sums] if with_stored else sums
        if self.expressions:
            inputs = stored.followed_by(sums).of_metrics(operands)
            parts += [self._derived(one, self._with_own_calls(one, inputs, runs), tally) for one in self.expressions]
        return self.empty.followed_by(part.of_metrics(self.empty.metrics) for part in parts)

    def _measured(self, with_stored: bool) -> list[str]:
        derived = {one.name for one in self.expressions}
        return [name for name in self.empty.metrics if name not in derived and (with_stored or self.groups)]

    def _operands(self, expressions: Sequence[Expression]) -> list[str]:
        """The metrics that expressions need. One of parameters alone needs any, to find the runs."""
        metrics, needed = self.store.metrics, set()
        for expression in expressions:
            named = [one.name for one in expression.operands if one.name in metrics]
            needed.update(named or [max(metrics, key=lambda name: metrics[name].rows)])
        return sorted(needed)

    def _with_own_calls(self, expression: Expression, inputs: Rows, runs: WholeRuns) -> Rows:
        """A time per call divides by the calls of the call path itself, on the threads that the time is of."""
        metrics = {name: self.store.metrics[name] for name in self._operands([expression])}
        calls, is_timed = list(filter(counts_calls, metrics)), any(seconds_in(n, m.unit) for n, m in metrics.items())
        if not (calls and (self.view.inclusive or (is_timed and is_hybrid(self.store)))):
            return inputs
        own = self.renumbered(runs.read(self.store, replace(self.view, inclusive=False), calls, is_timed))
        own = own.followed_by(self._sums(own, runs, Tally())).of_metrics(inputs.metrics)
        return inputs.take(~np.isin(inputs.metrics, calls)[inputs.metric]).followed_by([own])

    def _sums(self, rows: Rows, runs: WholeRuns, tally: Tally) -> Iterator[Rows]:
        metrics = self.store.metrics
        for name, members in self.groups.items():
            sums, filled = summed(rows, members, [metrics[one].combine for one in rows.metrics], runs.are_tables)
            tally[name, "filled"] += filled
            yield sums

    def _derived(self, expression: Expression, rows: Rows, tally: Tally) -> Rows:
        """One row for each call path and run that has all operands. Without a call path's own, one for each run."""
        rows = rows.of_metrics(self._operands([expression]))
        own = [rows.metrics.index(one.name) for one in expression.operands if one.name in rows.metrics and not one.path]
        callpath = rows.callpath if own else np.full_like(rows.callpath, self.nodes[WHOLE_PROGRAM])
        run = numbered(rows.point, rows.repetition)
        cell, wanted = numbered(callpath, run), np.flatnonzero(np.isin(rows.metric, own) | (not own))
        first = wanted[np.unique(cell[wanted], return_index=True)[1]]  # a row for each result

        def operand(one: Operand) -> Floats:
            if one.name not in rows.metrics:
                return np.asarray(rows.design.full[rows.point[first], rows.design.names.index(one.name)])
            is_meant, key, found = rows.metric == rows.metrics.index(one.name), cell, np.full(len(cell), np.nan)
            if one.path:
                is_meant, key = is_meant & (rows.callpath == self.nodes[one.path]), run
            found[key[is_meant]] = rows.value[is_meant]
            return np.asarray(found[key[first]])

        values = {one: operand(one) for one in expression.operands}
        value = np.broadcast_to(evaluate(expression.tree, values), len(first))
        is_whole = np.isfinite([np.zeros(len(first)), *values.values()]).all(axis=0)
        kept = is_whole & np.isfinite(value)
        for outcome, which in {"kept": kept, "lacking": ~is_whole, "undefined": is_whole & ~kept}.items():
            tally[expression.name, outcome] += int(which.sum())
        results = replace(rows, callpath=callpath, metric=np.zeros_like(rows.metric)).take(first[kept])
        return replace(results, metrics=[expression.name], value=value[kept])


def _membership(members: NDArray[np.integer], sums: Indices) -> pa.Table:
    return pa.table({"callpath": members.astype(np.int32), "sum": sums})


@lru_cache(maxsize=1)
def _measured_paths(store: Store, data_version: str) -> CallPaths:
    """The call paths that have a row, as nodes of the store's tree. That also has the callers which a table omits."""
    return view_paths(store, View(reduce="mean"), list(store.metrics))[0]


def _matching(store: Store, glob: str) -> CallPaths:
    paths = _measured_paths(store, store.data_version)
    exact = paths.equal_to(glob)  # a name may hold a * or a ? of its own
    return paths.take(exact if exact.any() else paths.select(glob))


def _members(store: Store, view: View, name: str, globs: Sequence[str]) -> Indices:
    """The nodes of a group, without those that another one holds already: a total, and included callees."""
    paths = store.tree.paths
    if paths.equal_to(name).any():
        raise UsageError(f"--group {name}: there is a call path of that name. Choose another name for the group.")
    try:
        members = paths.take(np.unique(np.concatenate([_matching(store, glob).nodes for glob in globs])))
    except UsageError as error:
        raise UsageError(f"--group {name}: {error}") from None
    for total in filter(None, {info.whole for info in store.metrics.values()}):
        if len(members) > 1:
            members = members.take(~members.equal_to(total))
    return members.nodes[members.parents() < 0] if view.inclusive else members.nodes


def _referred(store: Store, expression: Expression, pattern: str) -> int:
    """The node of the one call path that a pattern in an expression means."""
    try:
        found = _matching(store, pattern)
    except UsageError as error:
        raise expression.blamed(error) from None
    if len(found) > 1:
        some = listing(shortened(path, 70) for path in found.take(slice(3)).text().to_pylist())
        raise expression.blamed(
            f"{pattern!r} fits {len(found):,} call paths, such as {some}. Name one in full, or --group them."
        )
    return int(found.nodes[0])
