"""The inverse of a prediction: the largest value of a parameter at which the program keeps a budget."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.answer import Answer
from ..core.text import interval, number
from ..errors import UsageError
from ..modeling import Forecast
from ..modeling.stats.arrays import Mask
from ..profile import Floats
from ..program import sums, totals
from ..program.intervals import probability_below
from ..program.lines import ForecastLine
from ..program.prediction import FARTHEST, TargetFacts, as_points, describe
from ..store.models import StoredModels
from ..vocabulary import in_base_unit, seconds_in
from .cores import cores_at
from .crossing import first_value, last_value
from .scaling_line import is_summed

SPAN = 2.0**20
"""The search goes so many times past the runs, in both directions."""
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


def solve(models: StoredModels, name: str, amount: float, unit: str, point: Mapping[str, float]) -> Solutions:
    """Solve for the parameter `name`, with the others as in `point`. The budget is of the sum of `models`."""
    info, (metric,), is_cost = models.info, models.metrics, bool(_AS_CORE_HOURS.fullmatch(unit))
    measured = info.design.points[:, info.parameters.index(name)]
    if measured.max() <= 0:
        raise UsageError(f"No run has a positive {name}, and only such values are searched. Choose another --for.")
    hour = _in_own_unit(models, 1, "h", unit) if is_cost else None
    budget = amount if hour else _in_own_unit(models, amount, unit, unit)
    program = sums.program_model(models)
    line = ForecastLine(program, point, name)

    def forecast(values: Floats) -> Forecast:
        factor = _cores_per_value(models, as_points(point, name, values)) / hour if hour else 1
        return Forecast(*(one * factor for one in line(values)))

    search = _BudgetSearch(forecast, budget, name, measured, models.level)
    line.pin(filter(None, search.limits().values()))
    row = LargestValue(name, metric, budget, program.column("formula")[0].as_py(), **search.result())
    if row.value and not measured.min() / FARTHEST <= row.value <= measured.max() * FARTHEST:
        span = interval(measured.min(), measured.max())
        log.warning("The answer is far from the runs, whose %s is %s. Take it as a guess.", name, span)
    facts = SolveFacts(
        *describe(models),
        at={other: value for other, value in point.items() if other != name},
        level=models.level,
        budget_unit=CORE_HOURS if is_cost else info.metrics[metric].unit,
        callpaths=len(totals.whole_program(models)),
        searched=list(search.span),
    )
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


@dataclass(frozen=True)
class _BudgetSearch:
    """Where a forecast along the parameter `name` crosses a budget."""

    forecast: Callable[[Floats], Forecast]
    budget: float
    name: str
    measured: Floats  # the parameter's values in the runs
    level: float

    @property
    def is_whole(self) -> bool:
        return not (self.measured % 1).any()

    @property
    def span(self) -> tuple[float, float]:
        start = 1.0 if self.is_whole else self.measured[self.measured > 0].min() / SPAN
        return float(start), float(self.measured.max() * SPAN)

    def limits(self) -> dict[str, float | None]:
        """The `smallest` value that keeps the budget, and the largest by the forecast and by its interval."""
        start, stop = self.span
        smallest = first_value(self._keeps("prediction"), start, stop)
        if smallest is None:
            return {"smallest": None}
        if self._keeps("prediction")(np.array([stop]))[0]:
            is_safe = self._keeps("upper")(np.array([stop]))[0]
            return {"smallest": smallest, "lower": None if is_safe else last_value(self._keeps("upper"), start, stop)}
        value = last_value(self._keeps("prediction"), start, stop) or smallest
        return {
            "smallest": smallest,
            "value": value,
            "lower": last_value(self._keeps("upper"), start, value),
            "upper": first_value(lambda values: ~self._keeps("lower")(values), value, stop),
        }

    def result(self) -> dict[str, Any]:
        """The fields of a `LargestValue`."""
        (start, stop), name, found = self.span, self.name, dict[str, Any](self.limits())
        if value := found.get("value"):
            found["prediction"] = float(self.forecast(np.array([value])).prediction[0])
            if self.is_whole:
                value = found["whole_value"] = float(np.floor(value * (1 + 1e-9)))
        elif found["smallest"]:
            value = stop
            found["reason"] = (
                f"There is no largest {name}: the forecast keeps the budget as far as it was searched, "
                f"to {number(stop)}."
            )
        else:
            values = np.geomspace(start, FARTHEST * self.measured.max(), 2048)
            values = values.round() if self.is_whole else values
            predicted = self.forecast(values).prediction
            least, value = predicted.min(), values[predicted.argmin()]
            found["reason"] = f"No {name} keeps the budget. The least is {number(least)}, at {name}={number(value)}."
        if found["smallest"] and found["smallest"] <= start * (1 + 1e-9):
            found["smallest"] = None
        chance = probability_below(self.forecast(np.array([value])), self.budget, self.level)
        return found | {"probability": float(chance[0])}

    def _keeps(self, end: str) -> Callable[[Floats], Mask]:
        return lambda values: getattr(self.forecast(values), end) <= self.budget
