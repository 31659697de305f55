"""What is normal for each series, and what the last nights did. A first night is its own baseline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats, Indices
from ..program import totals
from ..program.direction import COST, direction_of
from ..program.observations import Observed, observe
from ..program.prediction import as_points, forecast_at
from ..program.sums import program_model
from ..store.models import StoredModels
from ..vocabulary import WHOLE_PROGRAM, counts_calls
from .ratios import PerSeries

WINDOW = 10
"""The noise between nights is learned from so many."""
MOST_TERMS = 3
"""So many members of a sum are spelled out."""
Texts = NDArray[np.object_]
_AT_POINTS = ("value", "count", "scatter", "dof", "bias", "excess", "past")
_FEWEST_STRAYS = 3
_MOST_COUNTED = 1e6  # larger whole numbers are sums of periods, and no counts of samples
_BLANK = {"f": np.nan, "O": None}


@dataclass(frozen=True)
class Baseline(PerSeries):
    """S series at M points in P parameters. What is unknown is NaN, None or 0."""

    value: Floats  # (S, M) these four as in `Observed`, pooled over the first normal nights
    count: Floats
    scatter: Floats
    dof: Floats
    nights: Indices  # how many those are
    bias: Floats  # (S, M) the relative error of a value that stems from a model
    forecast: Floats  # (S, 3) the prediction at the target and its interval, on the last quiet night
    formula: Texts
    orders: Floats  # (S, P) of that formula's growth, as one number that rises with it
    past: Floats  # (S, N, M) the values of the last nights, of which there are up to `WINDOW`
    marks: Indices  # (S, N) 1 on the nights of a regression, and -1 on those of an improvement
    pending: Indices  # how many of the last nights are not pooled in `value`
    is_new: Mask  # it came after the last accepted night
    is_blamed: Mask  # it is new work that has slowed the program down
    # The rest describes a regression that is open.
    excess: Floats  # (S, M) by how much it raised the values when it was found
    size: Floats  # the logarithm of that ratio
    is_sloped: Mask  # the ratio depends on the scale
    p_value: Floats
    kind: Texts
    along: Texts
    was: Texts
    first_night: Texts
    last_good_night: Texts

    @classmethod
    def of(cls, models: StoredModels, observed: Observed, target: Mapping[str, float]) -> Baseline:
        """One night's series of one metric."""
        count, info, shape = len(models), models.info, observed.value.shape
        at = forecast_at(models, as_points({name: target.get(name, value) for name, value in info.largest.items()}))
        orders = np.zeros((count, len(observed.names)))
        for k, name in enumerate(info.parameters):
            poly, log = models.formulas.growth(k)
            orders[:, observed.names.index(name)] = poly + log / 100
        fields: dict[str, Any] = {
            **{name: getattr(observed, name) for name in ("value", "count", "scatter", "dof")},
            **dict.fromkeys(("bias", "excess"), np.zeros(shape)),
            **dict.fromkeys(("is_new", "is_blamed", "is_sloped"), np.zeros(count, bool)),
            **dict.fromkeys(("size", "p_value"), np.full(count, np.nan)),
            **dict.fromkeys(("kind", "along", "was", "first_night", "last_good_night"), np.full(count, None)),
            "past": observed.value[:, None],
            "marks": np.zeros((count, 1), np.int8),
            "forecast": np.c_[at.prediction, at.lower, at.upper],
            "formula": models.column("formula").to_numpy(zero_copy_only=False),
        }
        return cls(nights=np.ones(count, np.int64), pending=np.zeros(count, np.int64), orders=orders, **fields)

    @classmethod
    def from_flat(cls, arrays: Mapping[str, NDArray[Any]], count: int) -> Baseline:
        """From the flattened arrays of so many series."""
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys([*_AT_POINTS, "forecast", "orders", "marks"], (count, -1))
        shapes["past"] = count, len(arrays["marks"]) // count, -1
        return cls(**{name: array.reshape(shapes.get(name, count)) for name, array in arrays.items()})

    @property
    def is_known(self) -> Mask:
        """Which series have any value."""
        return np.asarray(np.isfinite(self.value).any(axis=1))

    def observed(self, like: Observed) -> Observed:
        """The normal values, with the points and the noise of whole runs of `like`."""
        count, scatter, dof = np.nan_to_num([self.count, self.scatter, self.dof])
        return replace(like, value=self.value, count=count, scatter=scatter, dof=dof)

    def arranged(self, rows: Indices) -> Baseline:
        """The series at these positions. The position -1 gives a series of which nothing is known."""
        return Baseline(*(_taken(column, rows, 0) for column in vars(self).values()))

    def on_grid(self, points: Indices, parameters: Indices, has_same_target: bool = True) -> Baseline:
        """The same series at other points and in other parameters, given by their positions or -1."""
        columns: dict[str, Any] = {name: _taken(getattr(self, name), points, -1) for name in _AT_POINTS}
        columns["forecast"] = self.forecast if has_same_target else self.forecast * np.nan
        return replace(self, orders=np.nan_to_num(_taken(self.orders, parameters, -1)), **columns)

    def scaled(self, part: Floats, whole: Floats) -> Baseline:
        """As if all nights so far had measured these shares (S, M) of their values."""
        factor = np.divide(part, whole, out=part * 0, where=whole != 0)
        return replace(self, value=self.value * factor, past=self.past * factor[:, None])

    def pooled_with(self, night: Baseline, joins: Mask) -> Baseline:
        """With one more night in the normal values, at the cells (S, M) where it `joins` them."""
        count = np.nan_to_num(self.count)
        added = np.nan_to_num([night.count, night.scatter, night.dof]) * joins
        step = np.nan_to_num(night.value - self.value) * added[0] / np.maximum(count + added[0], 1)
        value = np.where(np.isnan(self.value) & joins, night.value, self.value + step)
        scatter, dof = np.nan_to_num([self.scatter, self.dof]) + added[1:]
        return replace(self, value=value, count=count + added[0], scatter=scatter, dof=dof)

    def summed(self, container: Indices, combine: np.ufunc = np.add) -> Baseline:
        """Each series that is the `container` of others becomes their sum, or their maximum. The others stay."""
        heads = np.unique(container[container != np.arange(len(container))])
        if not len(heads):
            return self
        rows = np.flatnonzero(np.isin(container, heads))
        # The sum takes its growth and its open regression from the most pressing member.
        rows = rows[np.lexsort((-np.nan_to_num(self.forecast[rows, 0]), np.isnan(self.size[rows]), container[rows]))]
        members, starts = self[rows], np.searchsorted(container[rows], heads)

        def total(values: Floats, how: np.ufunc = combine) -> Floats:
            is_known = np.logical_or.reduceat(np.isfinite(values), starts)
            return np.where(is_known, how.reduceat(np.nan_to_num(values), starts), np.nan)

        size = np.abs(members.value) + TINY
        share = size / np.repeat(total(size, np.add), np.diff(starts, append=len(rows)), axis=0)
        count, dof = (total(share * column, np.add) for column in (members.count, members.dof))
        scatter = dof * total(share**2 * members.scatter / np.maximum(members.dof, 1), np.add)
        past = np.where(np.isnan(members.past), members.value[:, None], members.past)
        past = np.where(np.isnan(total(members.past)), np.nan, total(past))
        sums: dict[str, Any] = {name: total(getattr(members, name)) for name in ("value", "excess", "forecast")}
        sums |= {"count": count, "dof": dof, "scatter": scatter, "past": past}
        sums["formula"] = np.array([_sum_text(own) for own in np.split(members.formula, starts[1:])], object)
        return self.put(heads, replace(members[starts], **sums))


@dataclass(frozen=True)
class Tracked:
    """The baselines of one metric. Where the call paths add up, the whole program is a series too."""

    paths: CallPaths
    series: Baseline
    runs: list[float]  # `run_scatter` and `run_dof` of the last night

    @classmethod
    def of(cls, models: StoredModels, observed: Observed, target: Mapping[str, float]) -> Tracked:
        """One night."""
        paths, series = models.paths, Baseline.of(models, observed, target)
        if has_program(models):
            whole = program_model(models)
            own = Baseline.of(whole, observed_on(whole, observed.names, observed.points), target)
            paths = CallPaths.concat([paths, CallPaths.parse(pa.array([WHOLE_PROGRAM]))])
            series = Baseline(*map(np.concatenate, zip(vars(series).values(), vars(own).values(), strict=True)))
        return cls(paths, series, [observed.run_scatter, observed.run_dof])


def has_program(models: StoredModels) -> bool:
    """Whether a metric's sum is a cost of the program. That of calls is not: outlining raises it for nothing."""
    is_suite = models.info.metrics[models.metrics[0]].whole is None
    return not is_suite and totals.adds_up(totals.whole_program(models)) and not counts_calls(models.metrics[0])


def observed_on(models: StoredModels, names: Sequence[str], points: Floats) -> Observed:
    """The series of one metric at these points. Where it was sampled, a run that lacks a call path had no sample."""
    (metric,), rows = models.metrics, np.arange(len(models))
    info, sources = models.info.metrics[metric], models.store.sources.values()
    is_sampled = "sample" in metric.lower() or any("sampled" in one.metadata for one in sources)
    if not is_sampled or counts_calls(metric) or info.combine != "sum" or direction_of(models, metric) != COST:
        return observe(models, level_runs=True).arranged(rows, names, points)
    found = observe(models, measure="mean").arranged(rows, names, points)
    runs, sums = found.count.max(axis=0), np.nan_to_num(found.value) * found.count
    value = np.where(runs > 0, sums / np.maximum(runs, 1), np.nan)
    return replace(found, value=value, count=np.broadcast_to(runs, sums.shape), sample=_one_sample(sums, found.count))


def _one_sample(sums: Floats, count: Floats) -> float:
    """The step that all values are multiples of, or else the value of a call path that was hit only once."""
    strays, gaps = sums[(count.sum(axis=1) == 1) & sums.any(axis=1)].sum(axis=1), np.diff(np.unique(np.append(sums, 0)))
    is_whole = np.allclose(sums, sums.round(), rtol=1e-12) and sums.max() < _MOST_COUNTED
    step = 1 if is_whole else gaps[gaps > 1e-9 * sums.max()].min(initial=sums.max())
    return float(np.quantile(strays, 0.25) if len(strays) >= _FEWEST_STRAYS else step)


def _sum_text(formulas: Texts) -> str | None:
    known = [text for text in formulas if text]
    terms = [text for text in known if text != "0"] or known[:1]
    return " + ".join(terms if len(terms) <= MOST_TERMS else [*terms[:MOST_TERMS], "..."]) or None


def _taken(column: NDArray[Any], positions: Indices, axis: int) -> NDArray[Any]:
    if np.array_equal(positions, np.arange(column.shape[axis])):
        return column
    shape = list(column.shape)
    shape[axis] = 1
    blank = np.full(shape, _BLANK.get(column.dtype.kind, 0), column.dtype)
    return np.concatenate([column, blank], axis).take(positions, axis)
