"""What to measure next: the run that settles an open question, or else the one that tells most for its cost.

A question is open where the two readings of a call path differ by much of the program at the target.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..core.answer import Answer
from ..core.pmnf.text import formula_texts
from ..errors import UsageError
from ..modeling.stats.arrays import TINY
from ..modeling.stats.least_squares import WeightedValues, solve
from ..profile import Floats
from ..program import totals
from ..program.observations import Observed, observe
from ..program.prediction import TargetFacts, as_points, describe, forecast_at, predictions
from ..store.columns import finite
from ..store.design import point_positions
from ..store.models import StoredModels
from ..vocabulary import PARAMETER_PREFIX, seconds_in
from .cores import cores_at
from .readings import TOLD_APART, Readings

TOP = 10
"""So many of the largest call paths at the target are advised on."""
WANTED_ERROR = 0.025
"""A point needs repetitions until the standard error of its mean is below this share."""
FEWEST_REPETITIONS, MOST_REPETITIONS = 3, 10
WORTHWHILE = 0.1
"""A run that narrows the predictions by less is listed after those that do more, however cheap it is."""
_STEPS = 4  # past the largest value of each parameter
_MOST_NEW = 500
_AT_STAKE = 0.1  # of the program at the target: readings that differ by less leave no question
_ASSUMED_NOISE, _LEAST_NOISE = 0.03, 0.003


@dataclass(frozen=True)
class AdviceFacts(TargetFacts):
    """The call paths that the advice is for, and what runs cost."""

    callpaths: list[str]
    cost_unit: str
    spent: float
    budget: float | None
    question: str  # the call path whose two outcomes the runs have
    readings: list[str]  # its gentle and its steep formula; without them the outcomes are the ends of its interval
    at_target: list[float]  # its two outcomes there


@dataclass(frozen=True)
class PossibleRun:
    """One more run at a measured point or at a new one."""

    action: str
    point: dict[str, float]
    narrowing: float
    settles: float | None
    expected_low: float | None
    expected_high: float | None
    cost: float | None
    repetitions: int
    more_repetitions: int
    noise: float | None
    noisiest: str | None


Advice = Answer[AdviceFacts, PossibleRun]


def advise(models: StoredModels, point: Mapping[str, float], callpath: Sequence[str], budget: float | None) -> Advice:
    """One row for each measured point and each new one, the best first. `models` are one metric."""
    if not models.info.parameters:
        raise UsageError("All runs are at one point. Measure five scales or more first, each three times.")
    if budget is not None and not budget > 0:
        raise UsageError(f"--budget takes a positive number of core hours, but got {budget:g}.")
    seconds = seconds_in(models.metrics[0], models.info.metrics[models.metrics[0]].unit)
    if budget is not None and not seconds:
        raise UsageError(f"--budget is in core hours, but {models.metrics[0]} is not a time. Choose another --metric.")
    chosen, target = totals.without_idle(models.selected(callpath)), as_points(point)
    found = np.abs(np.nan_to_num(np.array(forecast_at(chosen, target))[..., 0]))
    rows = np.argsort(-found[0], kind="stable")[:TOP]
    top, shares = chosen.take(rows), (found[0, rows] + TINY) / (found[0, rows] + TINY).sum()
    observed = observe(top, measure="mean")  # a point with outliers needs repetitions too
    measured = observed.points_in(models.info.parameters)
    points = np.vstack([measured, new_points(measured, target[0])])
    runs = np.pad(observed.count.max(axis=0), (0, len(points) - len(measured)))
    costs, narrowing = _costs(models, points, seconds), _narrowing(top, shares, observed, points, target)
    risky = chosen.take(np.union1d(rows, np.argsort(-found[2], kind="stable")[: 10 * TOP]))
    question, readings, outcomes, settles = _question(risky, found[0].sum(), np.vstack([points, target]))
    value, affordable = narrowing / costs, costs <= (np.inf if budget is None else budget)
    noise, more, noisiest = _repetitions(observed, shares, len(points))
    columns = {
        "action": pa.array(["new point", "repeat"]).take((runs > 0) * 1),
        **{PARAMETER_PREFIX + name: points[:, k] for k, name in enumerate(models.info.parameters)},
        "narrowing": narrowing,
        "settles": finite(settles[:-1]),
        "expected_low": finite(outcomes[0, :-1]),
        "expected_high": finite(outcomes[1, :-1]),
        "cost": finite(costs),
        "narrowing_per_cost": finite(value),
        "affordable": affordable,
        "repetitions": runs.astype(np.int64),
        "more_repetitions": more.astype(np.int64),
        "noise": finite(noise),
        "noisiest": top.callpaths.take(pa.array(noisiest.astype(np.int64), mask=np.isnan(noise))),
    }
    worthwhile = narrowing >= min(WORTHWHILE, narrowing[affordable].max(initial=0) / 2)
    table = pa.table(columns).take(
        np.lexsort((-value, ~worthwhile, np.where(settles[:-1] >= TOLD_APART, costs, np.inf), ~affordable))
    )
    facts = AdviceFacts(
        *describe(models),
        at=dict(point),
        callpaths=top.callpaths.to_pylist(),
        cost_unit="core hours" if seconds else "largest runs",
        spent=float(costs @ runs),
        budget=budget,
        question=question.callpaths[0].as_py(),
        readings=readings,
        at_target=outcomes[:, -1].tolist(),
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


def _question(models: StoredModels, total: float, points: Floats) -> tuple[StoredModels, list[str], Floats, Floats]:
    """The model that is most in doubt at the last of `points`, its readings, and their values (2, Q).

    Also returns (Q,) the probability that a run tells them apart. It is NaN if no readings matter beside the `total`.
    """
    readings = Readings.of(models)
    values = readings.at(points)
    gentle, steep = np.nan_to_num(values[..., -1])
    stake = (steep - gentle) * (steep > 1.5 * gentle)
    if stake.max(initial=0) <= _AT_STAKE * total:
        leader = models.take(np.abs(predictions(models, points[-1:])).argmax(axis=0))
        return leader, [], np.vstack(forecast_at(replace(leader, level=80), points)[1:]), np.full(len(points), np.nan)
    first = stake.argmax(keepdims=True)
    texts = [formula_texts(one[first], models.info.parameters)[0].as_py() for one in (readings.gentle, readings.steep)]
    settles = readings.told_apart(models, points)[first[0]]
    return models.take(readings.rows[first]), texts, values[:, first[0]], settles


def _narrowing(top: StoredModels, shares: Floats, observed: Observed, points: Floats, target: Floats) -> Floats:
    """(Q,) the share by which one more run at each point would narrow the intervals at the target.

    A larger run leaves a shorter way to go, and the interval of that shorter way. It is worth less the further it lies
    below the largest run in other parameters. Any run also lessens the noise.
    """
    largest, places = as_points(top.info.largest), np.vstack([points, target])
    with np.errstate(all="ignore"):
        ratio = np.where((places > 0) & (largest > 0), places / largest, 1)
        found = forecast_at(top, np.vstack([target / np.maximum(ratio[:-1], 1), target]))
        width = np.log1p((found.upper - found.lower) / (np.abs(found.prediction) + TINY))
    width = np.clip(np.nan_to_num(width), _LEAST_NOISE, 10)
    nearer = np.maximum(width[:, -1:] - width[:, :-1], 0) * np.minimum(ratio[:-1], 1).prod(axis=1) ** 0.25
    quieter = _less_noise(observed, np.log(ratio), width[:, -1:])
    return np.asarray(shares @ np.maximum(nearer, quieter) / (shares @ width[:, -1]))


def _less_noise(observed: Observed, logs: Floats, width: Floats) -> Floats:
    """(S, Q) what one more run takes off the `width` (S, 1), for a power law. `logs` are the points and the target."""
    columns, weights = np.column_stack([np.ones(len(logs)), logs]).T, observed.count.T + TINY
    root = solve(WeightedValues(0 * weights, weights), list(columns[:, : len(weights), None])).root
    spread = np.einsum("jq,jks->sqk", columns, root)
    variance, covariance = (spread**2).sum(axis=2), (spread[:, :-1] * spread[:, -1:]).sum(axis=2)
    dof = observed.dof.sum(axis=1, keepdims=True)
    noise = np.where(dof > 0, observed.scatter.sum(axis=1, keepdims=True) / np.maximum(dof, 1), _ASSUMED_NOISE**2)
    from_noise = np.minimum(4**2 * noise * variance[:, -1:], width**2)  # an interval spans four standard errors
    return np.asarray(
        width - np.sqrt(width**2 - from_noise * covariance**2 / (1 + variance[:, :-1]) / variance[:, -1:])
    )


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
