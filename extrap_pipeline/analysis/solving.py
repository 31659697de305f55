"""The inverse of a prediction: the largest value of a parameter at which the program keeps a budget."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
import scipy

from ..core.answer import Answer
from ..core.text import interval, number
from ..errors import UsageError
from ..modeling import Forecast
from ..modeling.stats.arrays import TINY
from ..profile import Floats
from ..program import sums, totals
from ..program.intervals import probability_below
from ..program.prediction import FARTHEST, TargetFacts, as_points, describe, forecast_at
from ..store.models import StoredModels
from ..vocabulary import in_base_unit, seconds_in
from .cores import cores_at
from .scaling_line import is_summed

SPAN = 2.0**20
"""The search goes so many times past the runs, in both directions."""
_PER_DOUBLING, _FINER = 2, 128  # values of the first grid, and of the second
CORE_HOURS = "core hours"
_AS_CORE_HOURS = re.compile(r"(?i)(core|cpu)[-_ ]?h(ours?|rs?)?")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SolveFacts(TargetFacts):
    """What was asked. `at` has the other parameters."""

    budget_unit: str
    callpaths: int  # how many the sum has
    searched: list[float]  # from and to


@dataclass(frozen=True)
class LargestValue:
    """Without a largest value, `reason` says why."""

    parameter: str
    metric: str
    budget: float
    formula: str
    value: float | None = None
    lower: float | None = None  # up to here even the upper end of the interval keeps the budget
    upper: float | None = None  # from here even its lower end does not
    whole_value: float | None = None  # where the runs have whole numbers only
    smallest: float | None = None  # where smaller values exceed the budget too, as too few processes do
    prediction: float | None = None  # at `value`
    probability: float | None = None  # that the budget is kept at the whole value, or at the value that `reason` names
    reason: str | None = None


Solutions = Answer[SolveFacts, LargestValue]


def solve(
    models: StoredModels, name: str, amount: float, unit: str, point: Mapping[str, float], per: str | None = None
) -> Solutions:
    """Solve for the parameter `name`, with the others as in `point`.

    The budget is of the sum of `models`, divided by the parameter `per` if one is named.
    """
    info, (metric,), is_cost = models.info, models.metrics, bool(_AS_CORE_HOURS.fullmatch(unit))
    measured = info.design.points[:, info.parameters.index(name)]
    if measured.max() <= 0:
        raise UsageError(f"No run has a positive {name}, and only such values are searched. Choose another --for.")
    hour = _in_own_unit(models, 1, "h", unit) if is_cost else None
    budget = amount if hour else _in_own_unit(models, amount, unit, unit)
    program, per = sums.program_model(models), None if is_cost else per
    is_whole, stop = not (measured % 1).any(), float(measured.max() * SPAN)
    start = 1.0 if is_whole else float(measured[measured > 0].min() / SPAN)

    def forecast(values: Floats) -> Forecast:
        points = as_points(point, name, values)
        factor = _cores_per_value(models, points) / hour if hour else 1
        if per:
            factor = 1 / points[:, info.parameters.index(per)]
        return Forecast(*(one * factor for one in forecast_at(program, points)))

    limits, tried, predicted = _search(forecast, budget, start, stop)
    formula = program.column("formula")[0].as_py()
    row = LargestValue(name, metric, budget, f"({formula}) / {per}" if per else formula, **cast(Any, limits))
    if value := row.value:
        row = replace(row, prediction=forecast(np.array([value])).prediction.item())
        if is_whole:
            value = float(np.floor(value * (1 + 1e-9)))
            row = replace(row, whole_value=value)
    elif predicted[-1] <= budget:
        value, far = stop, f"the forecast keeps the budget as far as it was searched, to {number(stop)}"
        row = replace(row, reason=f"There is no largest {name}: {far}.")
    else:
        value = tried[predicted[tried <= FARTHEST * measured.max()].argmin()].round(0 if is_whole else 15)
        least = number(forecast(np.array([value])).prediction.item())
        row = replace(row, reason=f"No {name} keeps the budget. The least is {least}, at {name}={number(value)}.")
    row = replace(row, probability=probability_below(forecast(np.array([value])), budget, models.level).item())
    if row.value and not measured.min() / FARTHEST <= row.value <= measured.max() * FARTHEST:
        span = interval(measured.min(), measured.max())
        log.warning("The answer is far from the runs, whose %s is %s. Take it as a guess.", name, span)
    facts = SolveFacts(
        *describe(models),
        at={other: value for other, value in point.items() if other != name},
        level=models.level,
        budget_unit=CORE_HOURS if is_cost else info.metrics[metric].unit,
        callpaths=len(totals.whole_program(models)),
        searched=[start, stop],
    )
    if per:
        facts = replace(facts, view=str(replace(info.view, reduce="wall-clock")))
    texts = "parameter", "metric", "formula", "reason"
    schema = pa.schema({key: pa.string() if key in texts else pa.float64() for key in asdict(row)})
    return Answer(pa.Table.from_pylist([asdict(row)], schema), facts, LargestValue)


def _in_own_unit(models: StoredModels, amount: float, unit: str, as_typed: str) -> float:
    """An amount of seconds, bytes or their multiples in the unit of the models' one metric."""
    (metric,) = models.metrics
    own = models.info.metrics[metric].unit
    if not unit or unit == own:
        return amount
    seconds = seconds_in(metric, own)
    given, wanted = in_base_unit(unit), ("s", seconds) if seconds else in_base_unit(own)
    if given is None or wanted is None or given[0] != wanted[0]:
        has = f"is in {own}" if own else "has no unit"
        raise UsageError(f"--budget is in {as_typed!r}, but {metric} {has}. Give a plain number, or change --metric.")
    return amount * given[1] / wanted[1]


def _cores_per_value(models: StoredModels, points: Floats) -> Floats:
    """What turns a value of the models into core time. A sum over the processes has them counted already."""
    info, counted = models.info, models.info.design.resource_parameter
    has_ranks = any(source.has_locations for source in models.store.sources.values())
    if counted is None and info.design.process_parameter is None and not has_ranks:
        raise UsageError("Core hours need the number of processes. Name its parameter with --processes.")
    cores = cores_at(models, points, counted)
    return cores / points[:, info.parameters.index(counted)] if counted and is_summed(models) else cores


def _search(
    forecast: Callable[[Floats], Forecast], budget: float, start: float, stop: float
) -> tuple[dict[str, float | None], Floats, Floats]:
    """Where the forecast and the ends of its interval cross the budget; and the values tried, with their predictions.

    A second grid lies around the least prediction, in case the budget is kept only close to that.
    """
    grid = np.geomspace(start, stop, int(np.log2(stop / start) * _PER_DOUBLING))
    found = np.vstack(forecast(grid))
    if not (found[0] <= budget).any():
        low, high = grid.take(found[0].argmin() + np.array([-1, 1]), mode="clip")
        finer = np.geomspace(low, high, _FINER)
        grid, order = np.unique(np.append(grid, finer), return_index=True)
        found = np.hstack([found, np.vstack(forecast(finer))])[:, order]

    def crossing(end: int, direction: int) -> float | None:
        """The last value in a direction at which an end keeps the budget, unless the search stops before it."""
        keeping = np.flatnonzero(found[end] <= budget)[::direction]
        if not len(keeping) or not 0 <= keeping[-1] + direction < len(grid):
            return None
        known = {grid[place]: found[end, place] for place in (keeping[-1], keeping[-1] + direction)}

        def excess(x: float) -> float:
            return float(known[x] if x in known else forecast(np.array([x]))[end].item()) - budget

        root = scipy.optimize.brentq(excess, min(known), max(known), xtol=TINY)
        return float(root * (1 - direction * 1e-13))  # on the side that keeps it

    limits = {"smallest": crossing(0, -1), "value": crossing(0, 1), "lower": crossing(2, 1)}
    return limits | {"upper": limits["value"] and crossing(1, 1)}, grid, found[0]
