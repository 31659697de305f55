"""The inverse of a prediction: the largest value of a parameter at which the program keeps a budget."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa

from ..core.answer import Answer, Facts
from ..core.text import interval, number
from ..errors import UsageError
from ..modeling.stats.arrays import Mask
from ..profile import Floats
from ..program import sums, totals
from ..program.prediction import FARTHEST, as_points, describe, forecast_at
from ..store.models import StoredModels
from ..vocabulary import in_base_unit, seconds_in
from .crossing import first_value, last_value

SPAN = 2.0**20
"""The search goes so many times past the runs, in both directions."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SolveFacts(Facts):
    """What was asked."""

    at: dict[str, float]  # the other parameters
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
    lower: float | None = None  # up to here even the upper end of the 95% interval keeps the budget
    upper: float | None = None  # from here even its lower end does not
    whole_value: float | None = None  # where the runs have whole numbers only
    smallest: float | None = None  # where smaller values exceed the budget too, as too few processes do
    prediction: float | None = None  # at `value`
    reason: str | None = None


Solutions = Answer[SolveFacts, LargestValue]


def budget_in_unit(models: StoredModels, amount: float, unit: str) -> float:
    """An amount of seconds, bytes or their multiples in the unit of the models' one metric."""
    (metric,) = models.metrics
    own = models.info.metrics[metric].unit
    if not unit or unit == own:
        return amount
    seconds = seconds_in(metric, own)
    given, wanted = in_base_unit(unit), ("s", seconds) if seconds else in_base_unit(own)
    if given is None or wanted is None or given[0] != wanted[0]:
        has = f"is in {own}" if own else "has no unit"
        raise UsageError(f"--budget is in {unit!r}, but {metric} {has}. Give a plain number, or change --metric.")
    return amount * given[1] / wanted[1]


def solve(models: StoredModels, name: str, budget: float, point: Mapping[str, float]) -> Solutions:
    """Solve for the parameter `name`, with the others as in `point`. The budget is of the sum of `models`."""
    program, info, parts = sums.program_model(models), models.info, totals.whole_program(models)
    measured = info.design.points[:, info.parameters.index(name)]
    if measured.max() <= 0:
        raise UsageError(f"No run has a positive {name}, and only such values are searched. Choose another --for.")
    is_whole = not (measured % 1).any()
    start, stop = 1.0 if is_whole else measured[measured > 0].min() / SPAN, measured.max() * SPAN

    def forecast(values: Floats, part: str = "prediction") -> Floats:
        return np.asarray(getattr(forecast_at(program, as_points(point, name, values)), part)[0])

    def fits(part: str) -> Callable[[Floats], Mask]:
        return lambda values: forecast(values, part) <= budget

    found: dict[str, float | None] = {}
    reason, smallest = None, first_value(fits("prediction"), start, stop)
    if smallest is None:
        values = np.geomspace(start, FARTHEST * measured.max(), 2048)
        values = values.round() if is_whole else values
        least, where = forecast(values).min(), values[forecast(values).argmin()]
        reason = f"No {name} keeps the budget. The least is {number(least)}, at {name}={number(where)}."
    elif fits("prediction")(np.array([stop]))[0]:
        reason = (
            f"There is no largest {name}: the forecast keeps the budget as far as it was searched, to {number(stop)}."
        )
        if not fits("upper")(np.array([stop]))[0]:
            found["lower"] = last_value(fits("upper"), start, stop)
    else:
        value = last_value(fits("prediction"), start, stop) or smallest
        found = {
            "value": value,
            "lower": last_value(fits("upper"), start, value),
            "upper": first_value(lambda values: ~fits("lower")(values), value, stop),
            "whole_value": float(np.floor(value * (1 + 1e-9))) if is_whole else None,
            "prediction": float(forecast(np.array([value]))[0]),
        }
        if not measured.min() / FARTHEST <= value <= measured.max() * FARTHEST:
            span = interval(measured.min(), measured.max())
            log.warning("The answer is far from the runs, whose %s is %s. Take it as a guess.", name, span)
    found["smallest"] = smallest if smallest and smallest > start * (1 + 1e-9) else None
    row = LargestValue(name, models.metrics[0], budget, program.column("formula")[0].as_py(), **found, reason=reason)
    others = {other: value for other, value in point.items() if other != name}
    facts = SolveFacts(*describe(models), at=others, callpaths=len(parts), searched=[float(start), float(stop)])
    types = {
        key: pa.string() if key in ("parameter", "metric", "formula", "reason") else pa.float64() for key in asdict(row)
    }
    return Answer(pa.Table.from_pylist([asdict(row)], pa.schema(types)), facts, LargestValue)
