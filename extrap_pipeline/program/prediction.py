"""Predictions from stored models, and the point that they are for."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from .. import modeling
from ..core.answer import Facts
from ..core.pmnf import Flag
from ..core.settings import LEVEL
from ..core.text import point_text
from ..errors import UsageError, unknown_name
from ..modeling import Forecast
from ..profile import Floats
from ..store.models import ModelInfo, StoredModels
from .intervals import Moments, at_level, interval_of_sum, trend_points
from .members import Ranges, SummedModels, by_metric, members_of

REACH = 16
"""The default target has so many times the processes of the largest run."""
FARTHEST = 64
"""More than so many times past the runs, a scale that is searched for is only a guess."""
LARGEST_TARGET = 1e30
_BLOCK_CELLS = 32_000
_MEMBER_CELLS = 1_000_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TargetFacts(Facts):
    """The facts of an answer about one point."""

    at: dict[str, float]
    level: float = field(default=LEVEL, kw_only=True)  # of the intervals, in percent


def target_point(info: ModelInfo, given: Mapping[str, float]) -> dict[str, float]:
    """The point that `--at` names, in the models' parameters. One left out keeps its value of the largest run."""
    check_point(info, given)
    if assumed := {name: value for name, value in info.largest.items() if name not in given}:
        log.info("Taking %s from the largest run. --at sets it.", point_text(assumed))
    return {name: given.get(name, value) for name, value in info.largest.items()}


def check_point(info: ModelInfo, given: Mapping[str, float]) -> None:
    """Refuse values of parameters about which the models say nothing."""
    design = info.design
    for name, value in given.items():
        if name not in design.names:
            raise unknown_name("parameter", name, design.names)
        if design.fixed.get(name, value) != value:
            raise UsageError(
                f"All modeled runs have {point_text({name: design.fixed[name]})}, so the models cannot tell what "
                f"happens at {point_text({name: value})}. Add runs with other values of {name}, or leave it out."
            )
        if value <= 0 < design.full[:, design.names.index(name)].min():
            raise UsageError(f"--at {name}={value:g}: the models hold for positive values of {name} only.")
        if abs(value) > LARGEST_TARGET:
            raise UsageError(f"--at {name}={value:g} is past the limit of {LARGEST_TARGET:g}. Choose a smaller value.")


def as_points(point: Mapping[str, float], along: str | None = None, values: Floats | None = None) -> Floats:
    """A point as an array (1, P), or a copy of it for each of `values`, which replace the parameter `along`."""
    points = np.array([list(point.values())], dtype=float)
    if along is None or values is None:
        return points
    points = np.broadcast_to(points, (*values.shape, len(point))).copy()
    points[..., list(point).index(along)] = values
    return points


def forecast_at(models: StoredModels, points: Floats) -> Forecast:
    """The forecasts at `points` (Q, P), with intervals of the models' level.

    A throttled call path has none. It still counts in sums, since its caller holds the rest of its time.
    """
    found = np.array(_forecasts(models, points, models.level))
    found[:, models.flags & Flag.THROTTLED != 0] = np.nan
    return Forecast(*found)


def own_forecasts(models: StoredModels, points: Floats, level: float | None = None) -> Forecast:
    """The forecasts of models that were fitted as series, at points (Q, P) or per model (S, Q, P).

    They are worked out in blocks, so that the arrays in between stay in the processor's cache.
    """
    found, step = np.empty((3, len(models), points.shape[-2])), max(_BLOCK_CELLS // max(points.shape[-2], 1), 1)
    level = models.level if level is None else level
    for rows in (slice(start, start + step) for start in range(0, len(models) if found.size else 0, step)):
        at = points[rows] if points.ndim == 3 else points
        found[:, rows] = modeling.forecast(models.formulas[rows], models.forecast_state[rows], at, level)
    return Forecast(*found)


def predictions(models: StoredModels, points: Floats) -> Floats:
    """The predictions alone as they count in sums, shaped (S, Q), at points (Q, P) or per model (S, Q, P)."""
    members, ranges = members_of(models)
    if members is models:
        return _forecasts(models, points, level=0).prediction
    if points.ndim == 3:
        owner, member = ranges.pairs()
        return Ranges.consecutive(ranges.count).reduce(np.nan_to_num(predictions(members.take(member), points[owner])))
    return np.hstack([ranges.reduce(np.nan_to_num(predictions(members, some))) for some in _blocks(points, members)])


def predicted_at(models: StoredModels, point: Mapping[str, float]) -> Floats:
    """(S,) the predictions at one point."""
    return predictions(models, as_points(point))[:, 0]


def moments_at(models: StoredModels, points: Floats) -> Moments:
    """What the interval of each model needs to know of its members."""
    members, ranges = members_of(models)
    near, back, _ = trend_points(points, models.info.design.points)
    distinct, index = np.unique(np.vstack([near, back]), axis=0, return_inverse=True)
    trend = np.split(predictions(members, distinct)[:, index.ravel()], 2, axis=1)
    return Moments.of(_forecasts(members, points, LEVEL), *trend).added(ranges)


def _forecasts(models: StoredModels, points: Floats, level: float) -> Forecast:
    if not isinstance(models, SummedModels) or points.ndim == 3:
        return own_forecasts(models, points, level)
    found = np.empty((3, len(models), len(points)))
    for name, rows, own in by_metric(models):
        forecaster = models.forecasters.get(name, _summed_forecasts)
        found[:, rows] = forecaster(own if level == own.level else replace(own, level=level), points)
    return Forecast(*found)


def _summed_forecasts(models: StoredModels, points: Floats) -> Forecast:
    """A row with one member has that member's own forecast."""
    members, ranges = members_of(models)
    is_sum, found = ranges.count > 1, np.empty((3, len(models), len(points)))
    found[:, ~is_sum] = _forecasts(members.take(ranges.first[~is_sum]), points, models.level)
    if is_sum.any():
        sums, measured = models if is_sum.all() else models.take(is_sum), models.info.design.points
        steady = np.asarray(sums.column("steadiness"))[:, None]
        pieces = [
            at_level(interval_of_sum(moments_at(sums, some), trend_points(some, measured)[2], steady), models.level)
            for some in _blocks(points, members)
        ]
        found[:, is_sum] = np.concatenate(pieces, axis=2)
    return Forecast(*found)


def _blocks(points: Floats, members: StoredModels) -> list[Floats]:
    """The points in pieces at which the forecasts of all members take a bounded amount of memory."""
    return np.array_split(points, max(min(-(-len(members) * len(points) // _MEMBER_CELLS), len(points)), 1))


def describe(models: StoredModels) -> tuple[str, dict[str, str], dict[str, float]]:
    """The fields of `Facts`, which every answer about models carries."""
    return str(models.info.view), models.units, models.info.largest
