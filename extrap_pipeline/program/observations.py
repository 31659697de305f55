"""The measurements behind some models: one value per point, and how much its repetitions scatter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.settings import Measure, View
from ..modeling.stats.arrays import Mask, median
from ..modeling.stats.noise import noise_scale
from ..modeling.stats.repetitions import summarize
from ..profile import Floats, Indices
from ..store.derived import summed_rows, view_rows
from ..store.design import in_parameters, point_positions
from ..store.models import StoredModels
from ..store.rows import Rows
from .members import SummedModels

FEWEST_FOR_A_BATCH = 8
"""Fewer series than this say nothing about what they have in common."""
_RUN_SAMPLE = 500


@dataclass(frozen=True)
class Observed:
    """S series at M points."""

    names: Sequence[str]  # of the parameters
    points: Floats  # (M, len(names))
    value: Floats  # (S, M) NaN where nothing was measured
    count: Floats  # (S, M) repetitions, without outliers
    scatter: Floats  # (S, M) the sum of their squared relative deviations
    dof: Floats  # (S, M) the degrees of freedom of that scatter
    run_scatter: float = 0.0  # the same of the factors that were taken out of whole runs
    run_dof: float = 0.0
    sample: float = 0.0  # what one sample is worth, where the values are counts of samples

    def points_in(self, names: Sequence[str]) -> Floats:
        """The points in some of the parameters."""
        return in_parameters(self.points, self.names, names)

    def take(self, rows: slice | NDArray[Any]) -> Observed:
        """Some of the series."""
        return replace(self, **{name: getattr(self, name)[rows] for name in ("value", "count", "scatter", "dof")})

    def only(self, kept: Mask) -> Observed:
        """All series, as if the others than these had not been measured."""
        tables = {name: getattr(self, name) * kept[:, None] for name in ("count", "scatter", "dof")}
        return replace(self, value=np.where(kept[:, None], self.value, np.nan), **tables)

    def arranged(self, rows: Indices, names: Sequence[str], points: Floats) -> Observed:
        """The series at these positions, at points in some of the parameters. The position -1 gives a series that was
        not measured."""
        columns = point_positions(points, self.points_in(names))
        if np.array_equal(rows, np.arange(len(self.value))) and np.array_equal(columns, np.arange(len(self.points))):
            return replace(self, names=names, points=points)

        def moved(table: Floats, absent: float) -> Floats:
            return np.pad(table, (0, 1), constant_values=absent)[np.ix_(rows, columns)]

        tables = moved(self.value, np.nan), moved(self.count, 0), moved(self.scatter, 0), moved(self.dof, 0)
        return Observed(names, points, *tables, self.run_scatter, self.run_dof)


def rows_of(models: StoredModels, view: View | None = None) -> Rows:
    """The value of each run behind models of one metric, under their own view or another."""
    (metric,), view = models.metrics, view or models.info.view
    if isinstance(models, SummedModels) and models.are_labels:
        members, ranges = models.used
        owner, member = ranges.pairs()
        if metric in models.info.summed:  # the members are exclusive
            view = replace(view, inclusive=False)
        return summed_rows(models.store, view, metric, members.paths.take(member), models.paths.take(owner))
    whole = len(models) == models.info.metrics[metric].rows and not models.info.selection["callpath"]
    return view_rows(models.store, view, [metric], None if whole else models.paths)


def observe(
    models: StoredModels, view: View | None = None, *, measure: Measure | None = None, level_runs: bool = False
) -> Observed:
    """The series of models of one metric, in their order, under their own view and measure or others.

    `level_runs` divides each run by the factor by which most of its call paths differ from the point's other runs.
    """
    rows, measure = rows_of(models, view), measure or models.info.settings.measure
    run_scatter = run_dof = 0.0
    if level_runs and len(rows.value):
        rows, run_scatter, run_dof = _leveled(rows)
    measured, present = rows.measured(), rows.paths.take(rows.present())
    blocks = [_summarized(series.values, measure) for series in rows.blocks(measured)] if len(present) else []
    value, count, scatter = np.concatenate([np.zeros((3, 0, len(measured))), *blocks], axis=1)
    names, points = rows.design.names, rows.design.full[measured]
    found = Observed(names, points, value, count, scatter, np.maximum(count - 1, 0), run_scatter, run_dof)
    return found.arranged(models.paths.positions(present), names, points)


def _summarized(values: Floats, measure: Measure) -> Floats:
    """`value`, `count` and `scatter`, shaped (3, S, M), of repetitions (S, M, R)."""
    summary = summarize(values, measure)
    scale = noise_scale(np.abs(np.nan_to_num(summary.value)) / summary.unit)
    return np.array([summary.value.T, summary.count.T, (summary.scatter / scale**2).T])


def sampled(rows: Indices, most: int) -> Indices:
    """At most so many of the rows, evenly spread."""
    return rows[:: max(-(-len(rows) // most), 1)]


def _leveled(rows: Rows) -> tuple[Rows, float, float]:
    """The rows without the noise that is common to a run, and that noise's scatter and degrees of freedom."""
    cell = rows.callpath.astype(np.int64) * len(rows.design.points) + rows.point
    mean = np.bincount(cell, rows.value)[cell] / np.bincount(cell)[cell]
    varies = np.bincount(rows.callpath, np.abs(rows.value - mean) > 1e-9 * np.abs(mean)) > 0
    if varies.sum() < FEWEST_FOR_A_BATCH:
        return rows, 0.0, 0.0
    slots = np.unique(rows.repetition)
    shape = len(rows.design.points), len(slots)
    if shape[0] * shape[1] * _RUN_SAMPLE > 50 * len(cell) + 1e6:  # the numbers do not stand for runs
        return rows, 0.0, 0.0
    slot, chosen = np.searchsorted(slots, rows.repetition), sampled(np.flatnonzero(varies), _RUN_SAMPLE)
    place = np.full(len(varies), -1)
    place[chosen] = np.arange(len(chosen))
    used = (place[rows.callpath] >= 0) & (rows.value > 0) & (mean > 0)
    ratios = np.full((*shape, len(chosen)), np.nan)
    ratios[rows.point[used], slot[used], place[rows.callpath[used]]] = rows.value[used] / mean[used]
    factors = np.where(np.isfinite(ratios).sum(axis=2) >= FEWEST_FOR_A_BATCH, median(ratios, axis=2), np.nan)
    centre, count, scatter = _summarized(factors[None], "robust")[:, 0]
    factor = np.nan_to_num(factors / centre[:, None], nan=1.0)[rows.point, slot]
    leveled = replace(rows, value=np.where(varies[rows.callpath], rows.value / factor, rows.value))
    return leveled, float(scatter.sum()), float(np.maximum(count - 1, 0).sum())
