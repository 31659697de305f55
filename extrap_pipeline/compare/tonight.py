"""One metric of one night against the nights before it: which changes are new, which last, and which are undone."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.calltree.callpaths import CallPaths
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats, Indices
from ..program.direction import direction_of
from ..program.observations import FEWEST_FOR_A_BATCH, Observed
from ..program.totals import adds_up
from ..store.columns import finite, lists
from ..store.design import largest
from ..store.models import StoredModels, time_metric
from . import alignment
from .effects import Side, assess, effect_at_target, offset_explains
from .night_record import SCHEMA, NightRecord
from .nights import NightChanges, latest_changes, night_noise, pooled
from .ratios import LogRatios

_UNDONE_WITHIN = 2.0  # standard errors above the threshold
_LEAST_SEEN = 0.25  # of a change's squared pattern must lie at tonight's points, or tonight cannot clear it
_LEAST_OF_NEW_WORK = 0.1  # of the largest added call path; smaller ones are only listed as added
_LEAST_MOVED = 0.25  # a smaller share of moved work is the noise of the whole program


@dataclass(frozen=True)
class Night:
    """One metric on one night. Tonight has no record yet."""

    label: str
    models: StoredModels
    observed: Observed
    record: NightRecord | None


@dataclass(frozen=True)
class Criteria:
    """What counts as a change, and where its effect is given."""

    least: float
    rate: float  # of false discoveries
    target: Mapping[str, float]


class Tonight:
    """The last of two or more nights. `models_of` gives the metric's models of any night that is still there."""

    def __init__(
        self,
        metric: str,
        nights: Sequence[Night],
        grid: alignment.Grid,
        criteria: Criteria,
        models_of: Callable[[str], StoredModels | None],
    ) -> None:
        self._metric, self._nights, self._criteria, self._models_of = metric, nights, criteria, models_of
        self._worse = direction_of(nights[-1].models, metric) or 1
        self._labels = [night.label for night in nights]
        self._paths = alignment.all_callpaths([night.models for night in nights])
        self._all = [
            night.observed.arranged(self._paths.positions(night.models.paths), grid.names, grid.points)
            for night in nights
        ]
        self._is_added = _is_present(self._all[-1]) & ~np.any(list(map(_is_present, self._all[:-1])), axis=0)
        info = nights[-1].models.info
        if metric == time_metric(info.metrics) and adds_up(nights[-1].models) and not info.view.inclusive:
            self._all[-2] = _with_new_work(self._all[-2], self._all[-1], self._is_added, criteria.least)
        is_normal, self._explained_steps = self._read_past()
        self._normal = [night.only(kept) for night, kept in zip(self._all, is_normal, strict=True)]
        self._new = Side.of(nights[-1].models, self._paths)

    def changes(self) -> pa.Table:
        """The rows of tonight's record."""
        least, rate = self._criteria.least, self._criteria.rate
        noise = night_noise(self._all[:-1], self._explained_steps)
        latest = latest_changes(self._normal, noise, least, rate)
        fresh = [self._found(latest, onset) for onset in np.unique(latest.onset[latest.found])]
        found = pa.concat_tables([SCHEMA.empty_table(), *fresh])
        carried = self._carried(found)
        # A regression that is open keeps its first night. One that is undone may have become an improvement.
        found = _without(found, carried.filter(pc.equal(carried["change"], "worse")))
        measured = self._with_sizes(pa.concat_tables([_without(carried, found), found]))
        return pa.concat_tables([measured, _without(self._unconfirmed(latest), measured)])

    def _read_past(self) -> tuple[Mask, Mask]:
        """What the records of the earlier nights say about each of S series over N nights.

        First (N, S) the nights that are normal: not regressed, and not outdated by an improvement or an accepted night.
        Then (N - 1, S) the steps from night to night that are no noise. A series that keeps changing has none.
        """
        onsets, regressed, outdated = np.zeros((3, len(self._nights), len(self._paths)), bool)
        nights = np.arange(len(self._nights))[:, None]
        for k, night in enumerate(self._nights):
            if night.record is None:
                continue
            outdated[:k] |= night.record.provenance.accepted
            for change in ("worse", "better", "accepted"):
                rows = night.record.rows(self._metric, change)
                series = self._series_of(rows)
                first = np.asarray(pc.index_in(rows["first_night"], pa.array(self._labels)).fill_null(0))
                first, series = first[series >= 0], series[series >= 0]
                onsets[first, series] = True
                if change == "worse":
                    regressed[:, series] |= (first <= nights) & (nights <= k)
                else:
                    outdated[:, series] |= nights < first
        steps = onsets[1:] | regressed[1:] | regressed[:-1]
        return ~regressed & ~outdated, steps & (onsets.sum(axis=0) == 1)

    def _found(self, latest: NightChanges, onset: int) -> pa.Table:
        """The changes that began on one night."""
        rows, least = np.flatnonzero(latest.found & (latest.onset == onset)), self._criteria.least
        before, after = (pooled([n.take(rows) for n in part]) for part in (self._normal[:onset], self._normal[onset:]))
        changes, tables = latest.changes[rows], []
        is_offset, pattern = offset_explains(before, after, changes), LogRatios.of(before, after).values
        size = np.abs([changes.top, changes.level, changes.bottom]).max(axis=0)
        tolerance = np.minimum((least + _UNDONE_WITHIN * changes.error) / np.maximum(size, TINY), 0.5)
        was_normal = np.array([night.count[rows].any(axis=1) for night in self._normal[:onset]])
        last_good = (was_normal.T * np.arange(onset)).max(axis=1)
        for good in np.unique(last_good):
            own = last_good == good
            old = Side.of(self._nights[good].models, self._paths.take(rows[own]))
            found = assess(old, self._new.take(rows[own]), changes[own], is_offset[own], self._criteria.target, least)
            columns = {
                "change": np.where(found.direction * self._worse > 0, "worse", "better"),
                "kind": np.where(found.in_growth, "growth", "level"),
                "first_night": pa.repeat(self._labels[onset], len(old.row)),
                "last_good_night": pa.repeat(self._labels[good], len(old.row)),
                "p_value": changes.p_value[own],
                "old_formula": old.formulas,
                "depends_on_scale": changes.slope[own] != 0,
                "reference": _as_lists(before.value[own]),
                "pattern": _as_lists(pattern[own]),
                "tolerance": tolerance[own],
            }
            tables.append(self._table(rows[own], columns))
        return pa.concat_tables(tables)

    def _carried(self, found: pa.Table) -> pa.Table:
        """Last night's regressions. Each is held against the values from before it, however long ago that was."""
        if (record := self._nights[-2].record) is None:
            return SCHEMA.empty_table()
        rows = record.rows(self._metric, "worse")
        series = self._series_of(rows)
        present = (series >= 0) & (self._new.row[series] >= 0)
        rows, series = rows.filter(present), series[present]
        reference, pattern = (record.at_points(rows, name, self._all[-1]) for name in ("reference", "pattern"))
        pattern, ratios = np.nan_to_num(pattern), self._against(reference, series)
        ratios = ratios.minus(self._drift(series))
        seen = ((ratios.weights > 0) * pattern**2).sum(axis=1) > _LEAST_SEEN * (pattern**2).sum(axis=1)
        undone = seen & (ratios.share_of(pattern) < np.asarray(rows["tolerance"]))
        undone &= ~np.isin(series, self._series_of(found.filter(pc.equal(found["change"], "worse"))))
        change = np.where(undone, "fixed", "worse")
        return _replaced(rows, {"change": change, "reference": _as_lists(reference), "pattern": _as_lists(pattern)})

    def _drift(self, regressed: Indices) -> Floats:
        """(M,) by how much the machine differs tonight, as the series without a regression show it."""
        ratios = LogRatios.of(self._baseline, self._all[-1])
        others = np.asarray(ratios.values.any(axis=1))
        others[regressed] = False
        return ratios[others].usual() if others.sum() >= FEWEST_FOR_A_BATCH else np.zeros(ratios.values.shape[1])

    def _unconfirmed(self, latest: NightChanges) -> pa.Table:
        """The call paths that came or went tonight, and the large changes that the noise could explain."""
        old = Side.of(self._nights[-2].models, self._paths)
        tests = {
            "added": self._is_added,
            "removed": (self._new.row < 0) & (old.row >= 0),
            "undecided": latest.changes.are_large(self._criteria.least) & ~latest.found,
        }
        change = np.select(list(tests.values()), list(tests), "")
        rows = np.flatnonzero(change != "")
        columns = {
            "change": change[rows],
            "first_night": pa.repeat(self._labels[-1], len(rows)),
            "last_good_night": pa.repeat(self._labels[-2], len(rows)),
            "p_value": finite(latest.changes.p_value[rows]),
            "old_formula": old.take(rows).formulas,
            "depends_on_scale": np.ones(len(rows), bool),
            "reference": _as_lists(self._baseline.value[rows]),
        }
        return self._with_sizes(self._table(rows, columns))

    def _with_sizes(self, rows: pa.Table) -> pa.Table:
        """Fill in how large each change is tonight, as measured and at the target."""
        series, target, points = self._series_of(rows), self._criteria.target, self._baseline.points
        reference = np.asarray(rows["reference"].combine_chunks().flatten(), dtype=float).reshape(-1, len(points))
        ratios, sloped = self._against(reference, series), np.asarray(rows["depends_on_scale"], dtype=bool)
        log_ratio = np.where(sloped, ratios.at_the_top(points), ratios.share_of(np.ones(reference.shape)))
        log_ratio[~(ratios.weights > 0).any(axis=1)] = np.nan
        new, before = self._new.take(series), np.full(len(rows), np.nan)
        after = new.predict(target)[:, 0]
        for label in pc.unique(rows["last_good_night"]).to_pylist():
            if models := self._models_of(label):
                own = np.asarray(pc.equal(rows["last_good_night"], label))
                before[own] = Side.of(models, self._paths.take(series[own])).predict(target)[:, 0]
        estimate = np.where(np.isnan(before), after / np.exp(log_ratio), before)  # that night may have been removed
        direction = np.where(np.asarray(pc.equal(rows["change"], "worse")), self._worse, np.sign(log_ratio))
        columns = {
            "ratio": finite(np.where(np.nan_to_num(reference).any(axis=1), np.exp(log_ratio), np.nan)),
            "effect": finite(effect_at_target(estimate, after, log_ratio, sloped, direction)),
            "old_prediction": finite(before),
            "new_prediction": finite(after),
            "new_formula": new.formulas,
        }
        return _replaced(rows, columns)

    @cached_property
    def _baseline(self) -> Observed:
        return pooled(self._normal[:-1])

    def _against(self, reference: Floats, series: Indices) -> LogRatios:
        """Tonight's values of some series over reference values (S, M)."""
        tonight, none = self._all[-1].take(series), np.zeros(reference.shape)
        return LogRatios.of(Observed(tonight.names, tonight.points, reference, none + 1, none, none), tonight)

    def _series_of(self, rows: pa.Table) -> Indices:
        if not len(rows):
            return np.zeros(0, np.int64)
        return CallPaths.parse(rows["callpath"].combine_chunks()).positions(self._paths)

    def _table(self, series: Indices, columns: Mapping[str, object]) -> pa.Table:
        """Rows of a record for some series. The columns that are not given are null."""
        blank = pa.table([pa.nulls(len(series), column.type) for column in SCHEMA], schema=SCHEMA)
        names = {"callpath": self._paths.take(series).text(), "metric": pa.repeat(self._metric, len(series))}
        return _replaced(blank, {**names, **columns})


def _is_present(night: Observed) -> Mask:
    return np.asarray(night.count.any(axis=1))


def _with_new_work(last: Observed, tonight: Observed, added: Mask, least: float) -> Observed:
    """Last night, with values for the added call paths if they slow the whole program down by `least` or more.

    Their work may have moved there from a caller or from an old name. That share of it is given to last night, so
    that the usual test sees the rest as a change.
    """
    shared = np.flatnonzero(last.count.any(axis=0) & tonight.count.any(axis=0))
    if not added.any() or not len(shared):
        return last
    top = shared[largest(last.points[shared])]
    old, new = np.nan_to_num(last.value[:, top]), np.nan_to_num(tonight.value[:, top])
    excess = min(new.sum() - old.sum(), new[added].sum() - old[~_is_present(tonight)].sum())
    if excess <= max(old.sum() * np.expm1(least), 0):
        return last
    moved = max(1 - excess / new[added].sum(), 0)
    large = (added & (new >= _LEAST_OF_NEW_WORK * new[added].max()))[:, None]
    value = np.where(large, tonight.value * moved * (moved > _LEAST_MOVED), last.value)
    return replace(last, value=value, count=np.where(large, tonight.count, last.count))


def _as_lists(values: Floats) -> pa.Array:
    return lists(np.full(len(values), values.shape[1]), pa.array(values.ravel()))


def _replaced(rows: pa.Table, columns: Mapping[str, object]) -> pa.Table:
    return pa.table({name: columns.get(name, rows[name]) for name in SCHEMA.names}).cast(SCHEMA)


def _without(rows: pa.Table, others: pa.Table) -> pa.Table:
    """The rows whose call path is not among the others."""
    return rows.filter(pc.invert(pc.is_in(rows["callpath"], others["callpath"].combine_chunks())))
