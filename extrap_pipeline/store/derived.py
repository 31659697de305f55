"""The series that a view adds to the stored ones: derived metrics, and groups of call paths.

They are worked out for each run whenever they are read, so the measurement files hold only what was measured.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from weakref import WeakKeyDictionary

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
from ..vocabulary import GROUP_PARADIGM, WHOLE_PROGRAM, counts_calls
from .arithmetic import derived_metric, evaluate
from .columns import numbered
from .design import Design
from .folder import Store
from .records import MetricInfo
from .row_groups import find_groups
from .series import Rows, joined, merge_paradigms, read_rows, scan
from .sums import Members, WholeRuns, summed, whole_runs

Tally = Counter[tuple[str, str]]
"""By the name of a derived metric or of a group, and what happened: how many values it happened to."""

_ALL_PATHS: WeakKeyDictionary[Store, tuple[str, CallPaths]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Derivation:
    """How to get the series that a view adds to some metrics. Its patterns are matched already."""

    store: Store
    view: View
    metrics: Sequence[str]
    expressions: Sequence[Expression]
    groups: Mapping[str, CallPaths]  # the members of each
    references: Mapping[str, CallPaths]  # the call path or group that each pattern of an expression means

    @classmethod
    def of(cls, store: Store, view: View, metrics: Sequence[str]) -> Derivation:
        """Patterns are matched in the whole store, so that they mean the same in any slice and metric."""
        expressions = [one for name, one in parse_expressions(view.derive).items() if name in metrics]
        groups = {name: _members(store, view, name, globs) for name, globs in view.groups.items()}
        references = {
            operand.path: _referred(store, view, one, operand.path)
            for one in expressions
            for operand in one.operands
            if operand.path
        }
        return cls(store, view, metrics, expressions, groups, references)

    def packs(self, with_stored: bool = False) -> list[WholeRuns]:
        """The store's runs, a few at a time. There are none if no rows are wanted."""
        if not (self.expressions or self.groups or with_stored):
            return []
        needed = sorted({*self._measured(with_stored), *self._operands(self.expressions)})
        return list(whole_runs(self.store, self.view, needed))

    def rows(self, runs: WholeRuns, with_stored: bool = False, tally: Tally | None = None) -> Rows:
        """The added rows of some runs, and on request the stored ones too."""
        tally = Tally() if tally is None else tally
        measured, operands = self._measured(with_stored), self._operands(self.expressions)
        # A time per call divides by the calls of the call path itself, also where the time includes its callees.
        calls = [name for name in operands if self.view.inclusive and counts_calls(name)]
        stored = runs.read(self.store, self.view, sorted({*measured, *operands}))
        sums = list(self._sums(stored, runs, tally))
        parts = [stored if with_stored else stored.take(np.zeros(0, np.int64)), *sums]
        if self.expressions:
            inputs = joined([stored, *sums], [name for name in operands if name not in calls])
            if calls:
                own = runs.read(self.store, replace(self.view, inclusive=False), calls)
                inputs = joined([inputs, own, *self._sums(own, runs, Tally())], operands)
            parts += [self._derived(expression, inputs, tally) for expression in self.expressions]
        return joined(parts, self.metrics)

    def _measured(self, with_stored: bool) -> list[str]:
        derived = {one.name for one in self.expressions}
        return [name for name in self.metrics if name not in derived and (with_stored or self.groups)]

    def _operands(self, expressions: Sequence[Expression]) -> list[str]:
        """The metrics that expressions need. One of parameters alone needs any, to find the runs."""
        metrics = self.store.metrics
        each = ([one.name for one in expression.operands if one.name in metrics] for expression in expressions)
        return sorted({name for names in each for name in names or [max(metrics, key=lambda m: metrics[m].rows)]})

    def _sums(self, rows: Rows, runs: WholeRuns, tally: Tally) -> Iterator[Rows]:
        combines = [info.combine for info in map(self.store.metrics.__getitem__, rows.metrics)]
        for name, paths in self.groups.items():
            members = Members(paths, _named(name).take(np.zeros(len(paths), np.int64)))
            sums, filled = summed(rows, members, combines, runs.are_tables)
            tally[name, "filled"] += filled
            yield replace(sums, paradigms=pa.array([GROUP_PARADIGM]))

    def _derived(self, expression: Expression, rows: Rows, tally: Tally) -> Rows:
        """One row for each call path and run that has all operands. Without a call path's own, one for each run."""
        place = {name: k for k, name in enumerate(rows.metrics)}
        own = [place[one.name] for one in expression.operands if one.name in place and not one.path]
        rows = rows.take(np.isin(rows.metric, [place[name] for name in self._operands([expression])]))
        run = numbered(rows.point, rows.repetition)
        cell = numbered(rows.callpath, run) if own else run
        chosen = np.flatnonzero(np.isin(rows.metric, own) if own else np.ones(len(cell), bool))
        first = inverse(cell[chosen], len(cell))
        first = chosen[first[first >= 0]]

        def column(operand: Operand) -> Floats:
            if operand.name not in place:
                return rows.design.full[:, rows.design.names.index(operand.name)].take(rows.point[first])
            key, taken = cell, rows.metric == place[operand.name]
            if operand.path:
                key, taken = run, taken & (rows.callpath == self.references[operand.path].positions(rows.paths)[0])
            values = np.full(len(key), np.nan)
            values[key[taken]] = rows.value[taken]
            return values[key[first]]

        columns = {operand: column(operand) for operand in expression.operands}
        value = np.broadcast_to(evaluate(expression.tree, columns), first.shape)
        is_whole = np.isfinite([np.zeros(len(first)), *columns.values()]).all(axis=0)
        kept = is_whole & np.isfinite(value)
        for outcome, which in {"kept": kept, "lacking": ~is_whole, "undefined": is_whole & ~kept}.items():
            tally[expression.name, outcome] += int(which.sum())
        zeros = np.zeros(kept.sum(), np.int32)
        rows = replace(rows.take(first[kept]), metrics=[expression.name], metric=zeros, value=value[kept])
        if own:
            return rows
        return replace(rows, paths=_named(WHOLE_PROGRAM), paradigms=merge_paradigms(1, []), callpath=zeros)


def view_metrics(store: Store, view: View) -> dict[str, MetricInfo]:
    """The measured and the derived metrics, in the order of their names."""
    measured, expressions = store.metrics, parse_expressions(view.derive)
    derived = {name: derived_metric(one, measured, store.parameters) for name, one in expressions.items()}
    return dict(sorted({**measured, **derived}.items()))


def view_rows(store: Store, view: View, metrics: Sequence[str], callpaths: CallPaths | None = None) -> Rows:
    """`read_rows`, with the series that the view adds."""
    rows, derivation = read_rows(store, view, metrics, callpaths), Derivation.of(store, view, metrics)
    if not (packs := derivation.packs()):
        return rows
    added = (derivation.rows(runs).of_paths(callpaths) for runs in packs)
    return joined([rows, *added], metrics)


def view_paths(store: Store, view: View, metrics: Sequence[str]) -> tuple[CallPaths, Indices]:
    """The sorted call paths that any of the metrics has under a view, and the positions of their points."""
    design, derivation = Design.of(store, view), Derivation.of(store, view, metrics)
    stored = scan(store, view, metrics, find_groups(store, design, metrics))
    seen = np.zeros(len(design.points), bool)
    used: dict[CallPaths, NDArray[np.bool_]] = {}
    for rows in chain(stored, map(derivation.rows, derivation.packs())):
        seen[rows.point] = True
        used.setdefault(rows.paths, np.zeros(len(rows.paths), bool))[rows.callpath] = True
    return CallPaths.concat([paths.take(mask) for paths, mask in used.items()]).unique(), np.flatnonzero(seen)


def view_notes(store: Store, view: View, metrics: Sequence[str]) -> Iterator[str]:
    """What the user must know about the added series: which values are missing, and which were filled in."""
    derivation, tally = Derivation.of(store, view, metrics), Tally()
    for runs in derivation.packs():
        if derivation.expressions or runs.are_tables:
            derivation.rows(runs, tally=tally)
    for name in (one.name for one in derivation.expressions):
        kept, lacking, undefined = (tally[name, outcome] for outcome in ("kept", "lacking", "undefined"))
        values = counted(kept + lacking + undefined, "value")
        if undefined:
            yield f"{name}: {undefined:,} of {values} are missing, from a division by zero or another undefined result."
        if lacking:
            yield (
                f"{name}: {lacking:,} of {values} are missing, since the run or the call path lacks a metric that they "
                "need. For a metric that only one call path has, write METRIC[CALLPATH]."
            )
    for name in derivation.groups:
        if filled := tally[name, "filled"]:
            yield f"{name}: in {counted(filled, 'sum')}, a member that lacks a repetition counts with its others' mean."


def _named(name: str) -> CallPaths:
    return CallPaths.parse(pa.array([name]))


def _all_paths(store: Store) -> CallPaths:
    if _ALL_PATHS.get(store, [None])[0] != store.data_version:
        _ALL_PATHS[store] = store.data_version, view_paths(store, View(), list(store.metrics))[0]
    return _ALL_PATHS[store][1]


def _matching(paths: CallPaths, glob: str) -> CallPaths:
    exact = paths.equal_to(glob)  # a name may hold a * or a ? of its own
    return paths.take(exact if exact.any() else paths.select(glob))


def _members(store: Store, view: View, name: str, globs: Sequence[str]) -> CallPaths:
    """The call paths of a group, without those that another one holds already: a total, and included callees."""
    paths = _all_paths(store)
    if paths.with_callers().equal_to(name).any():
        raise UsageError(f"--group {name}: there is a call path of that name. Choose another name for the group.")
    try:
        members = CallPaths(paths.tree, np.unique(np.concatenate([_matching(paths, glob).nodes for glob in globs])))
    except UsageError as error:
        raise UsageError(f"--group {name}: {error}") from None
    for total in filter(None, {info.whole for info in store.metrics.values()}):
        members = members.take(~members.equal_to(total)) if len(members) > 1 else members
    return members.take(members.parents() < 0) if view.inclusive else members


def _referred(store: Store, view: View, expression: Expression, pattern: str) -> CallPaths:
    try:
        found = _named(pattern) if pattern in view.groups else _matching(_all_paths(store), pattern)
    except UsageError as error:
        raise expression.blamed(error) from None
    if len(found) > 1:
        some = listing(shortened(path, 70) for path in found.take(slice(3)).text().to_pylist())
        raise expression.blamed(
            f"{pattern!r} fits {len(found):,} call paths, such as {some}. Name one in full, or --group them."
        )
    return found
