"""Predictions from stored models, and the point that they are for."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from .. import modeling
from ..core.answer import Answer, Facts
from ..core.calltree.callpaths import positions
from ..core.settings import Pairs, parse_point
from ..core.text import point_text
from ..errors import UsageError, unknown_name
from ..modeling.stats.intervals import interval_of_sum
from ..profile import Floats, Indices
from ..store.columns import finite
from ..store.models import ModelInfo, StoredModels

REACH = 16
"""The default target has so many times the processes of the largest run."""
FARTHEST = 64
"""More than so many times past the runs, a scale that is searched for is only a guess."""
LARGEST_TARGET = 1e30
_BLOCK_CELLS = 32_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TargetFacts(Facts):
    """The facts of an answer about one point."""

    at: dict[str, float]


@dataclass(frozen=True)
class Prediction:
    """One model at the target."""

    callpath: str
    prediction: float | None
    lower: float | None
    upper: float | None
    formula_value: float | None
    formula: str
    flags: list[str]


Predictions = Answer[TargetFacts, Prediction]


@dataclass(frozen=True)
class SummedModels(StoredModels):
    """Models that were fitted to sums of call paths. Their predictions are the sums of those of their `terms`.

    A call path that is still small hardly shows in a sum, however fast it grows, so the terms predict better.
    """

    terms: StoredModels
    sum_of: Indices  # for each term, the key of its sum

    @property
    def keys(self) -> Indices:
        """A number for each model, which stays when others are left out."""
        metric = positions(self.column("metric"), pa.array(list(self.info.metrics)))
        return metric * len(self.tree) + self.paths.nodes


def target_point(info: ModelInfo, at: Pairs) -> dict[str, float]:
    """The point that `--at` names, in the models' parameters. One left out keeps its value of the largest run."""
    given = parse_point(at, "--at")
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


def forecast_at(models: StoredModels, points: Floats) -> modeling.Forecast:
    """The forecasts at `points`, shaped (Q, P) or per model (S, Q, P).

    They are worked out in blocks, so that the arrays in between stay in the processor's cache.
    """
    found, step = np.empty((3, len(models), points.shape[-2])), max(_BLOCK_CELLS // max(points.shape[-2], 1), 1)
    for rows in (slice(start, start + step) for start in range(0, len(models) if found.size else 0, step)):
        at = points[rows] if points.ndim == 3 else points
        block = modeling.forecast(models.formulas[rows], models.forecast_state[rows], at, models.level)
        found[0, rows], found[1, rows], found[2, rows] = block.prediction, block.lower, block.upper
    if isinstance(models, SummedModels) and len(models):
        _add_up(models, points, found)
    return modeling.Forecast(*found)


def predictions(models: StoredModels, points: Floats) -> Floats:
    """The predictions alone, shaped (S, Q)."""
    return forecast_at(models, points).prediction


def predicted_at(models: StoredModels, point: Mapping[str, float]) -> Floats:
    """(S,) the predictions at one point."""
    return predictions(models, as_points(point))[:, 0]


def _add_up(models: SummedModels, points: Floats, found: Floats) -> None:
    """Replace the forecasts (3, S, Q) of the sums that have terms."""
    row = positions(pa.array(models.sum_of), pa.array(models.keys))
    terms, row = models.terms.take(row >= 0), row[row >= 0]
    each, added = forecast_at(terms, points[row] if points.ndim == 3 else points), np.zeros(found.shape)
    for total, values in zip(added, (each.prediction, each.lower, each.upper), strict=True):
        np.add.at(total, row, np.nan_to_num(values))
    row = np.unique(row)
    found[:, row] = added[0, row], *interval_of_sum(added[:, row], found[:, row])


def predict(models: StoredModels, point: Mapping[str, float]) -> Predictions:
    """Each model's prediction with its 95% interval, beside the formula's own value."""
    forecast = forecast_at(models, as_points(point))
    columns = {
        "metric": models.column("metric"),
        **{name: finite(getattr(forecast, name)[:, 0]) for name in ("prediction", "lower", "upper")},
        "formula_value": finite(models.formula_values(as_points(point))[:, 0]),
        "formula": models.column("formula"),
        "flags": models.column("flags"),
    }
    return Answer(pa.table(columns), TargetFacts(*describe(models), at=dict(point)), Prediction, models.paths)


def describe(models: StoredModels) -> tuple[str, dict[str, str], dict[str, float]]:
    """The fields of `Facts`, which every answer about models carries."""
    return str(models.info.view), models.units, models.info.largest
