"""What to measure next: where repetitions are lacking, and which run narrows the predictions most for its cost.

The logarithm of each top call path is linearized around its formula. The unknowns are the formula's coefficients and
exponents, growth that has not shown yet, and bends that the formula misses. The runs so far give their covariance. One
more run at x then lowers the variance at the target t by `cov(x, t)^2 / (var(x) + noise)`. That share of each call
path's forecast interval is what the run is worth.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.answer import Answer
from ..core.settings import Names
from ..errors import UsageError
from ..modeling.stats.arrays import TINY, Mask
from ..modeling.stats.least_squares import WeightedValues, solve
from ..modeling.stats.noise import moderated_variance
from ..profile import Floats
from ..program import totals
from ..program.observations import Observed, observe
from ..program.prediction import TargetFacts, as_points, describe, forecast_at, predicted_at
from ..store.columns import finite
from ..store.design import point_positions
from ..store.models import StoredModels
from ..vocabulary import PARAMETER_PREFIX, seconds_in
from .cores import cores_at

TOP = 10
"""So many of the largest call paths at the target are advised on."""
WANTED_ERROR = 0.025
"""A point needs repetitions until the standard error of its mean is below this share."""
FEWEST_REPETITIONS, MOST_REPETITIONS = 3, 10
WORTHWHILE = 0.03
"""A run that narrows the predictions by less is listed after those that do more, however cheap it is."""
_STEPS = 4  # past the largest value of each parameter
_MOST_NEW = 500
_KNOTS = 12
_EXPONENT_SPREAD, _HIDDEN_SHARE, _LEAST_BEND = 0.3, 0.03, 0.02
_ASSUMED_NOISE, _LEAST_NOISE = 0.03, 0.003
_POINT_PRIOR_DOF = 4.0  # the weight of a series' scatter against that of one of its points
_SMALL_VALUE = 0.02  # of a series' largest; the misfit of a smaller value is relative to this


@dataclass(frozen=True)
class AdviceFacts(TargetFacts):
    """The call paths that the advice is for, and what runs cost."""

    callpaths: list[str]
    cost_unit: str
    spent: float
    budget: float | None


@dataclass(frozen=True)
class PossibleRun:
    """One more run at a measured point or at a new one."""

    action: str
    point: dict[str, float]
    narrowing: float
    cost: float | None
    repetitions: int
    more_repetitions: int
    noise: float | None
    noisiest: str | None


Advice = Answer[AdviceFacts, PossibleRun]


def advise(
    models: StoredModels, point: Mapping[str, float], callpath: Names = None, budget: float | None = None
) -> Advice:
    """One row for each measured point and each new one, the best for its cost first. `models` are one metric."""
    if not models.info.parameters:
        raise UsageError("All runs are at one point. Measure five scales or more first, each three times.")
    if budget is not None and not budget > 0:
        raise UsageError(f"--budget takes a positive number of core hours, but got {budget:g}.")
    chosen = totals.without_idle(models.selected(callpath))
    size = np.abs(predicted_at(chosen, point))
    rows = np.argsort(-size, kind="stable")[:TOP]
    top, shares = chosen.take(rows), (size[rows] + TINY) / (size[rows] + TINY).sum()
    observed, every_run = observe(top), observe(top, measure="mean")  # a point with outliers needs repetitions too
    measured = observed.points_in(models.info.parameters)
    points = np.vstack([measured, new_points(measured, as_points(point)[0])])
    runs = np.pad(every_run.count.max(axis=0), (0, len(points) - len(measured)))
    seconds = seconds_in(models.metrics[0], models.info.metrics[models.metrics[0]].unit)
    costs = _costs(models, points, seconds)
    if budget is not None and not seconds:
        raise UsageError(f"--budget is in core hours, but {models.metrics[0]} is not a time. Choose another --metric.")
    doubt = shares * _interval_widths(top, point)
    narrowing = 1 - doubt @ _remaining_error(top, observed, points, as_points(point)) / doubt.sum()
    value = narrowing / costs
    affordable = costs <= (np.inf if budget is None else budget)
    noise, more, noisiest = _repetitions(every_run, shares, len(points))
    columns = {
        "action": pa.array(["new point", "repeat"]).take((runs > 0) * 1),
        **{PARAMETER_PREFIX + name: points[:, k] for k, name in enumerate(models.info.parameters)},
        "narrowing": narrowing,
        "cost": finite(costs),
        "narrowing_per_cost": finite(value),
        "affordable": affordable,
        "repetitions": runs.astype(np.int64),
        "more_repetitions": more.astype(np.int64),
        "noise": finite(noise),
        "noisiest": top.callpaths.take(pa.array(noisiest.astype(np.int64), mask=np.isnan(noise))),
    }
    worthwhile = narrowing >= min(WORTHWHILE, narrowing[affordable].max(initial=0) / 2)
    table = pa.table(columns).take(np.lexsort((-value, ~worthwhile, ~affordable)))
    facts = AdviceFacts(
        *describe(models),
        at=dict(point),
        callpaths=top.callpaths.to_pylist(),
        cost_unit="core hours" if seconds else "largest runs",
        spent=float(costs @ runs),
        budget=budget,
    )
    return Answer(table.add_column(0, "rank", pa.array(np.arange(1, len(table) + 1))), facts, PossibleRun)


def new_points(measured: Floats, target: Floats) -> Floats:
    """Points worth considering: the measured ones with one parameter changed, and the steps towards the target."""
    axes = [np.unique(column) for column in measured.T]
    further = [_next_values(values, goal) for values, goal in zip(axes, target, strict=True)]
    tops = [np.r_[values[-1], more] for values, more in zip(axes, further, strict=True)]
    found = [np.array([[top[min(step, len(top) - 1)] for top in tops] for step in range(_STEPS + 1)])]
    for k, values in enumerate(map(np.concatenate, zip(axes, further, strict=True))):
        lines = np.unique(np.where(np.arange(len(axes)) == k, 0, measured), axis=0)[-_MOST_NEW:]
        found += [np.where(np.arange(len(axes)) == k, value, lines) for value in values[-4 * _STEPS :]]
    points = np.unique(np.vstack(found), axis=0)
    points = points[point_positions(points, measured) < 0]
    distance = np.abs(np.arcsinh(points) - np.arcsinh(target)).sum(axis=1)
    return points[np.sort(np.argsort(distance)[:_MOST_NEW])]


def _next_values(values: Floats, goal: float) -> Floats:
    """Continue a parameter's values up to the goal: as cubes, as squares, in equal steps, or by their last ratio."""
    steps = np.arange(1, _STEPS + 1)
    for power in (3, 2, 1):
        roots = np.abs(values) ** (1 / power) if power > 1 else values
        whole = power == 1 or np.allclose(roots, roots.round(), rtol=1e-12)
        if len(values) > 2 and whole and np.allclose(np.diff(roots[-4:]), roots[-1] - roots[-2]):
            further = (roots[-1] + (roots[-1] - roots[-2]) * 2.0 ** (steps - 1)) ** power
            break
    else:
        ratio = values[-1] / values[-2] if len(values) > 1 and values[-2] > 0 else 2.0
        further = values[-1] * (ratio if ratio >= 1.2 else 2.0) ** steps
    further = further.round() if (values == values.round()).all() else further.round(9)
    return np.unique(np.minimum(further, goal)) if goal > values[-1] else further[:0]


def _costs(models: StoredModels, points: Floats, seconds: float | None) -> Floats:
    """What one run costs: in core hours if the metric's unit has so many `seconds`, and otherwise in largest runs.

    It is the program's predicted value on all its cores. The top call paths are forecast, and the rest is scaled alike.
    """
    info, program = models.info, totals.whole_program(models)
    design, largest = info.design, as_points(info.largest)
    far = forecast_at(program, np.vstack([largest, points.max(axis=0)])).prediction
    main = np.unique(np.argsort(-np.abs(far), axis=0)[: 20 * TOP])
    values = np.abs(forecast_at(program.take(main), np.vstack([points, largest])).prediction).sum(axis=0) + TINY
    values *= max(float(np.abs(far[:, 0]).sum()) / values[-1], 1)
    if info.view.reduce != "sum":
        name = design.resource_parameter or ""  # a lone parameter of unknown meaning may as well be a size
        counted = name if design.is_named_as_resource(name) else None
        values *= cores_at(models, np.vstack([points, largest]), counted)
    return np.asarray(np.maximum(values[:-1] * (seconds / 3600 if seconds else 1 / values[-1]), TINY))


def _interval_widths(top: StoredModels, point: Mapping[str, float]) -> Floats:
    """The width of each forecast's interval at the target, as a logarithm of its ratio to the prediction."""
    forecast = forecast_at(top, as_points(point))
    width = np.log1p((forecast.upper - forecast.lower) / (np.abs(forecast.prediction) + TINY))[:, 0]
    return np.asarray(np.clip(np.nan_to_num(width), _LEAST_NOISE, 10))


def _remaining_error(top: StoredModels, observed: Observed, points: Floats, target: Floats) -> Floats:
    """(S, Q) the share of the standard error at the target that is left after one more run at each point."""
    count = len(observed.points)
    used = np.isfinite(observed.value) & (points[:count] > 0).all(axis=1) & _in_last_segment(top, points[:count])
    misfit = _misfit(top, observed, points[:count], used)
    dof = observed.dof.sum(axis=1)
    noise = np.maximum(np.where(dof > 0, observed.scatter.sum(axis=1) / np.maximum(dof, 1), misfit), _LEAST_NOISE**2)
    bend = np.sqrt(np.maximum(misfit - noise, 0) + _LEAST_BEND**2)
    features = _features(top, np.vstack([points, target]), count, bend)
    own = observed.scatter / np.maximum(observed.dof, 1)
    local = np.maximum(moderated_variance(own, observed.dof, noise[:, None], _POINT_PRIOR_DOF), _LEAST_NOISE**2)
    # The prior of each unknown is one more observation, of that unknown alone.
    series, _, unknowns = features.shape
    design = np.concatenate([features[:, :count], np.tile(np.eye(unknowns), (series, 1, 1))], axis=1)
    weights = np.hstack([used * observed.count / local, np.ones((series, unknowns))]).T
    root = solve(WeightedValues(np.zeros(weights.shape), weights), list(design.T)).root
    spread = features @ root.transpose(2, 0, 1)
    variance, covariance = (spread**2).sum(axis=2), (spread[:, :-1] * spread[:, -1:]).sum(axis=2)
    of_run = np.hstack([local, np.repeat(noise[:, None], len(points) - count, axis=1)])
    explained: Floats = covariance**2 / (variance[:, :-1] + of_run) / variance[:, -1:]
    return np.sqrt(np.maximum(1 - explained, 0))


def _in_last_segment(models: StoredModels, points: Floats) -> Mask:
    """(S, M) the points that each model's formula describes."""
    inside, segments = np.ones((len(models), len(points)), bool), models.segments
    last = np.diff(segments.series, append=-1) != 0
    inside[segments.series[last]] = points.T[segments.parameter[last]] >= segments.start[last, None]
    return inside


def _misfit(models: StoredModels, observed: Observed, points: Floats, used: Mask) -> Floats:
    """The relative variance of one repetition that would explain how far the values lie from the stored formula."""
    values = np.where(used, observed.value, 0)
    size = np.hypot(values, _SMALL_VALUE * np.abs(values).max(axis=1, keepdims=True)) + TINY
    errors = np.where(used, np.clip(np.nan_to_num((models.formulas.evaluate(points) - values) / size), -1, 1), 0)
    spare = used.sum(axis=1) - 1 - (models.formulas.coefficients != 0).sum(axis=1)
    return np.where(spare > 0, (observed.count * errors**2).sum(axis=1) / np.maximum(spare, 1), _ASSUMED_NOISE**2)


def _features(top: StoredModels, points: Floats, measured: int, bend: Floats) -> Floats:
    """How ln of each call path at the points answers to independent unknowns of variance 1, shaped (S, Q, F)."""
    floor = np.where(points > 0, points, np.inf).min(axis=0) / 2
    positive = np.maximum(points, np.where(np.isfinite(floor), floor, 1))
    logs = np.log(positive) - np.log(positive[:measured].max(axis=0))
    terms = np.nan_to_num(top.formulas.term_values(positive), posinf=0, neginf=0)
    parts = np.concatenate(
        [np.broadcast_to(top.formulas.constant[:, None, None], (*terms.shape[:2], 1)), terms], axis=2
    )
    shares = parts / (np.abs(parts).sum(axis=2, keepdims=True) + TINY)
    exponents = (shares[:, :, 1:, None] * logs[:, None]).reshape(*terms.shape[:2], -1)
    hidden = np.abs(shares[:, :, :1]) * np.log1p(_HIDDEN_SHARE * np.exp(logs))
    knots = np.linspace(logs.min(axis=0), logs.max(axis=0), _KNOTS, endpoint=False)
    hinges = np.maximum(logs[:, None] - knots, 0) * np.sqrt(np.ptp(logs, axis=0) / _KNOTS)
    bends = bend[:, None, None] * hinges.reshape(len(points), -1)
    return np.concatenate([np.ones((*terms.shape[:2], 1)), shares, _EXPONENT_SPREAD * exponents, hidden, bends], axis=2)


def _repetitions(observed: Observed, shares: Floats, rows: int) -> Floats:
    """For each point: the noise of the top call paths, the repetitions that it lacks, and who is noisiest there."""
    pooled = observed.scatter.sum(axis=1, keepdims=True) / np.maximum(observed.dof.sum(axis=1, keepdims=True), 1)
    variances = shares[:, None] * (observed.scatter + pooled) / (observed.dof + 1)
    runs, variance = observed.count.max(axis=0), variances.sum(axis=0)
    wanted = np.clip(np.ceil(variance / WANTED_ERROR**2), FEWEST_REPETITIONS, MOST_REPETITIONS)
    result = np.zeros((3, rows))
    result[0] = np.nan
    noise = np.where(observed.dof.any(axis=0), np.sqrt(variance), np.nan)
    result[:, : len(runs)] = noise, np.maximum(wanted - runs, 0), variances.argmax(axis=0)
    return result
