"""The growth of time beside that of the work done, and the growth of load imbalance."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.answer import Answer
from ..core.calltree.callpaths import positions
from ..core.calltree.tree import inverse
from ..core.pmnf.growth import outgrows
from ..errors import UsageError
from ..modeling.stats.arrays import TINY, Mask
from ..modeling.stats.false_discovery import benjamini_hochberg
from ..modeling.stats.least_squares import WeightedValues, solve
from ..modeling.stats.student import t_tail
from ..profile import Floats, Indices
from ..program import totals
from ..program.observations import observe
from ..program.prediction import TargetFacts, as_points, describe, predicted_at, predictions
from ..program.targets import scaled_parameter
from ..store.columns import finite, lists
from ..store.folder import choose_metrics
from ..store.models import ModelInfo, StoredModels
from ..store.views import gives
from ..vocabulary import seconds_per
from .growth import leading_order, order_texts
from .scaling_line import fullest_line

FALSE_IMBALANCES = 0.02
"""The false discovery rate among the growing imbalances."""
LEAST_SHARE = 0.01
"""A wait state takes at least this share of the whole program at the target."""
LEAST_EXCESS = 1.2
"""Time must grow by this factor more than the work, over the measured range or on the way to the target."""
LEAST_IMBALANCE = 1.1
"""The maximum over the mean must grow by this factor over the measured range."""
_NO_WORK = re.compile(r"(?i)time|duration|latency|elapsed|wait|idle|stall|energy|power|joule|percent|(^|[\W_])secs?\b")
_FINDINGS = ("wait state", "outgrows work", "unclear", "cannot tell", "explained by work", "no growth")
_COLLECTIVE = (
    r"(?i)^p?(mpi|shmem|nccl)_?(\w*_)?i?"
    r"(barrier|bcast|broadcast|(all)?reduce|(all)?gather|scatter|alltoall|(ex)?scan|f?collect|to_all)"
)
_TRAFFIC = r"(?i)sent|received|send|recv|messages|bytes_(put|get)"
_TREE = np.array([0.0, 1.0])  # the order by which a collective's tree multiplies its work


@dataclass(frozen=True)
class RequirementFacts(TargetFacts):
    """The metrics that count as work, and whether there are values for each rank."""

    along: str
    requirements: list[str]
    has_locations: bool


@dataclass(frozen=True)
class WorkGrowth:
    """How one requirement of a call path grows."""

    metric: str
    growth: str


@dataclass(frozen=True)
class TimeAgainstWork:
    """The growth of one call path's time beside that of its work."""

    callpath: str
    finding: str
    along: str
    growth: str
    work_metric: str | None
    work_growth: str | None
    imbalance_grows: bool
    imbalance_smallest: float | None
    imbalance: float | None
    measured: float | None
    prediction: float | None
    requirements: list[WorkGrowth] = field(metadata={"item": WorkGrowth})


Requirements = Answer[RequirementFacts, TimeAgainstWork]


@dataclass(frozen=True)
class _Work:
    """For each call path, its fastest-growing requirement."""

    order: Floats  # (S, 2) minus infinity where it has none
    communicates: Mask  # whether it sends or receives anything
    factors: Floats  # (S, 2) the most that any requirement grows up to the largest run, and from there to the target
    fastest: pa.Array  # its metric and growth
    each: pa.Array  # the same of all requirements that are not 0


def requirement_metrics(info: ModelInfo, time: str, named: Sequence[str] = ()) -> list[str]:
    """The named metrics, or else all that count work: those that add up and are no time, energy or share."""
    if named:
        return [name for name in choose_metrics(info.metrics, named) if name != time]
    return [
        name
        for name, metric in info.metrics.items()
        if name != time
        and metric.has_data
        and metric.combine == "sum"
        and not metric.is_derived
        and not seconds_per(metric.unit)
        and not _NO_WORK.search(name)
    ]


def requirements(
    models: StoredModels,
    metrics: Sequence[str],
    point: Mapping[str, float],
    callpath: Sequence[str] = (),
    along: str | None = None,
) -> Requirements:
    """One row per call path, with the wait states first. `metrics` are the time and then its `requirement_metrics`.

    Growth is judged in the scaled parameter. Unless `along` names that, wait states are sought in the others too.
    """
    if (scaled := scaled_parameter(models.info, along)) is None:
        raise UsageError("All runs are at one point, so nothing can be said about growth. Add runs at other scales.")
    names = [name for name in metrics[1:] if name in models.metrics]
    time = totals.without_idle(totals.without_groups(models.of_metric(metrics[0])))
    place = positions(models.column("metric"), pa.array(names, pa.string()))
    work = models.take(place >= 0).take(np.argsort(place[place >= 0], kind="stable"))  # in the order of `names`
    prediction = predicted_at(time, point)
    program = np.nan_to_num(prediction[totals.in_program(time)])
    whole = program.sum() if totals.adds_up(totals.whole_program(time)) else program.max()
    matters = prediction >= LEAST_SHARE * whole
    table = _against_work(time, work, scaled, point, matters)
    # Messages grow with the size of a problem, so where no bytes are counted, that may be what a transfer's time shows.
    suspects = matters & (
        any(re.search(_TRAFFIC, name) for name in names) or totals.is_named(time, f"{_COLLECTIVE}|barrier")
    )
    for other in () if along else (name for name in models.info.parameters if name != scaled):
        if len(rows := np.flatnonzero(suspects & ~np.asarray(table["wait_state"]))):
            found = _against_work(time.take(rows), work, other, point, matters[rows])
            waits, chosen = np.asarray(found["wait_state"]), np.arange(len(time))
            chosen[rows[waits]] = len(time) + np.flatnonzero(waits)
            table = pa.concat_tables([table, found]).take(chosen)
    first, last, widens = _imbalance(time, models.info.parameters.index(scaled))
    columns = {
        "metric": time.column("metric"),
        **dict(zip(table.column_names, table.columns, strict=True)),
        "imbalance_grows": widens,
        "imbalance_smallest": finite(first),
        "imbalance": finite(last),
        "measured": finite(time.measured),
        "prediction": finite(prediction),
        "formula": time.column("formula"),
    }
    order = np.lexsort((-np.nan_to_num(prediction), ~widens, ~np.asarray(table["wait_state"])))
    order = order[time.paths.select(callpath)[order]]
    has_locations = bool(np.isfinite(last).any())
    facts = RequirementFacts(
        *describe(time), at=dict(point), along=scaled, requirements=names, has_locations=has_locations
    )
    return Answer(pa.table(columns), facts, TimeAgainstWork, time.paths).take(order)


def _against_work(
    time: StoredModels, counts: StoredModels, along: str, point: Mapping[str, float], matters: Mask
) -> pa.Table:
    """The findings in one parameter, with the growths that they rest on."""
    info, axis, kinds = time.info, time.info.parameters.index(along), totals.kinds(time)
    scales = np.array([info.design.points[:, axis].min(), info.largest[along], point[along]])
    line = as_points(info.largest, along, scales)
    work = _fastest_work(time, counts, axis, line)
    work_metric, work_growth = work.fastest.flatten()
    finding = _findings(time, work, axis, line, (totals.is_waiting(time) | work.communicates) & matters)
    columns = {
        "wait_state": finding == _FINDINGS.index("wait state"),
        "finding": pa.array(_FINDINGS).take(finding),
        "kind": kinds,
        "along": pa.repeat(along, len(time)),
        "growth": _growth_along(time, axis),
        "work_metric": work_metric,
        "work_growth": work_growth,
        "requirements": work.each,
    }
    return pa.table(columns)


def _findings(time: StoredModels, work: _Work, axis: int, line: Floats, may_wait: Mask) -> Indices:
    """Positions in `_FINDINGS`. Time outgrows work for sure only if the slowest growth that the data allow does."""
    known, own = np.isfinite(work.order[:, 0]), leading_order(time.formulas, axis)
    is_collective = totals.is_named(time, _COLLECTIVE) & (
        time.info.parameters[axis] == time.info.design.process_parameter
    )
    explained = work.order + is_collective[:, None] * _TREE
    excess = (_factors(time, line) / work.factors).max(axis=1)
    faster = known & outgrows(own, explained) & (excess >= LEAST_EXCESS)
    surely = faster.copy()
    if faster.any():
        surely[faster] = outgrows(time.take(faster).growth_bounds[0][:, axis], explained[faster])
    tests = [surely & may_wait, surely, faster, ~known, outgrows(own, np.zeros(2))]
    return np.select(tests, range(len(tests)), len(tests))


def _factors(models: StoredModels, line: Floats) -> Floats:
    """By how much each model grows from one point of the line to the next. From 0 to 0 it is 1."""
    values = np.abs(predictions(models, line))
    values += 1e-9 * values.max(axis=1, keepdims=True) + TINY
    return np.asarray(values[:, 1:] / values[:, :-1])


def _growth_along(models: StoredModels, axis: int) -> pa.Array:
    return order_texts(leading_order(models.formulas, axis)[:, None], [models.info.parameters[axis]])


def _fastest_work(time: StoredModels, counts: StoredModels, axis: int, line: Floats) -> _Work:
    """`counts` are the models of all requirements. Of those that grow alike, the first is taken."""
    owner = counts.paths.positions(time.paths)
    used = (owner >= 0) & ((counts.formulas.constant != 0) | counts.formulas.coefficients.any(axis=1))
    counts, owner = counts.take(used), owner[used]
    metric, orders = counts.column("metric"), leading_order(counts.formulas, axis)
    by_growth = np.lexsort((-orders[:, 1], -orders[:, 0]))
    fastest = np.append(by_growth, -1)[inverse(owner[by_growth], len(time))]
    factors = np.full((len(time), 2), 1e-9)
    np.maximum.at(factors, owner, _factors(counts, line))
    entries = pa.StructArray.from_arrays([metric, _growth_along(counts, axis)], ["metric", "growth"])
    return _Work(
        order=np.vstack([orders, (-np.inf, 0)])[fastest],
        communicates=np.bincount(owner, np.asarray(pc.match_substring_regex(metric, _TRAFFIC)), len(time)) > 0,
        factors=factors,
        fastest=entries.take(pa.array(fastest, mask=fastest < 0)),
        each=lists(np.bincount(owner, minlength=len(time)), entries.take(owner.argsort(kind="stable"))),
    )


def _imbalance(time: StoredModels, axis: int) -> tuple[Floats, Floats, Mask]:
    """The maximum over the mean at both ends of the fullest line of runs along an axis, and whether it grows."""
    info, nothing = time.info, np.full(len(time), np.nan)
    if not gives(time.store, "max"):
        return nothing, nothing, np.zeros(len(time), bool)
    mean, most = (observe(time, replace(info.view, reduce=reduce)) for reduce in ("wall-clock", "max"))
    points = mean.points_in(info.parameters)
    used = (mean.value > 0) & (most.value > 0) & (points > 0).all(axis=1)
    ratio = np.log(np.divide(most.value, mean.value, out=np.ones(used.shape), where=used))
    columns = np.column_stack([np.ones(len(points)), np.log(np.where(points > 0, points, 1))])
    fit = solve(WeightedValues(ratio.T, used.T.astype(float)), list(columns.T[..., None]))
    dof = used.sum(axis=1) - columns.shape[1]
    error = np.sqrt(fit.variances[axis + 1] * (fit.rss / np.maximum(dof, 1) + 1e-8))
    line = as_points(fullest_line(info, info.parameters[axis], {}))
    on_line = used & np.delete(points == line, axis, axis=1).all(axis=1)
    named = np.where(on_line.sum(axis=1, keepdims=True) > 1, on_line, used)  # all runs, where it has no line
    ends = []
    for sign in (-1, 1):
        place = np.where(named, sign * points[:, axis], -np.inf)
        end = named & (place == place.max(axis=1, keepdims=True))
        ends.append(np.where(used.any(axis=1), np.exp((ratio * end).sum(axis=1) / np.maximum(end.sum(1), 1)), np.nan))
    large = (ends[1] >= LEAST_IMBALANCE * ends[0]) & (dof > 0)
    p_values = np.where(large, t_tail(fit.coefficients[axis + 1] / np.maximum(error, TINY), dof * 1.0), np.nan)
    return ends[0], ends[1], benjamini_hochberg(p_values, FALSE_IMBALANCES)
