"""Derived metrics of sums. They are computed from the sums' forecasts, so that a ratio agrees with its parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from ..core.expressions import Expression, Operand
from ..core.pmnf import Flag
from ..core.settings import View
from ..modeling import Forecast
from ..profile import Floats, Indices
from ..store.arithmetic import evaluate
from ..store.models import StoredModels, encode_flags
from ..vocabulary import counts_calls
from .intervals import propagate
from .members import SummedModels, members_of, with_columns
from .prediction import REACH, as_points, forecast_at, own_forecasts, predictions
from .shares import rest_of

_DEPARTS = 0.1  # the relative distance between a formula and its forecast that is flagged


@dataclass(frozen=True)
class DerivedForecaster:
    """Forecasts one derived metric. Rows in which no operand is a sum keep the forecast of their own fit."""

    expression: Expression
    operands: Mapping[Operand, StoredModels]  # all models of its metric, or the one of its call path

    def __call__(self, rows: StoredModels, points: Floats) -> Forecast:
        found, (chosen, operands) = np.array(own_forecasts(rows, points)), self.operands_of(rows)
        if len(chosen):
            found[:, chosen] = self._computed(operands, rows, points)
        return Forecast(*found)

    def operands_of(self, rows: StoredModels) -> tuple[Indices, dict[Operand, StoredModels]]:
        """The rows with a sum among their operands, and those operands: one model for each row, or one for all."""
        places = {}
        has_sum, has_all = np.zeros(len(rows), bool), np.ones(len(rows), bool)
        for operand, models in self.operands.items():
            places[operand] = np.zeros(len(rows), np.int64) if operand.path else rows.paths.positions(models.paths)
            has_sum |= members_of(models)[1].count[places[operand]] > 1
            has_all &= places[operand] >= 0
        chosen = np.flatnonzero(has_sum & has_all)
        operands = {
            operand: replace(models if operand.path else models.take(places[operand][chosen]), level=rows.level)
            for operand, models in self.operands.items()
        }
        return chosen, operands

    def _computed(self, operands: Mapping[Operand, StoredModels], rows: StoredModels, points: Floats) -> Forecast:
        """Where one operand is a part of another, the other's rest takes its place. Their errors are then apart."""
        forecasts = {operand: forecast_at(models, points) for operand, models in operands.items()}
        if nested := nested_pair(operands):
            forecasts[nested[1]] = rest_of(operands[nested[0]], operands[nested[1]], points)
        parameters = {Operand(name): np.array(value) for name, value in rows.info.design.fixed.items()}
        parameters |= {Operand(name): points[:, k] for k, name in enumerate(rows.info.parameters)}

        def function(values: Sequence[Floats]) -> Floats:
            known = parameters | dict(zip(forecasts, values, strict=True))
            if nested:
                known[nested[1]] = known[nested[1]] + known[nested[0]]
            return evaluate(self.expression.tree, known)

        return propagate(function, list(forecasts.values()))


def refers_to_sum(operand: Operand, view: View) -> bool:
    """Whether an operand names a group, or a call path with its callees. Counts of calls never include callees."""
    return operand.path in view.groups or (bool(operand.path) and view.inclusive and not counts_calls(operand.name))


def with_derived(models: SummedModels, expression: Expression) -> SummedModels:
    """The models, in which a derived metric follows from its operands if those are among them and summed."""
    view, operands = models.info.view, {}
    for operand in expression.operands:
        if operand.name in models.info.design.names:
            continue
        if operand.name not in models.info.summed:
            return models
        summed = models.of_metric(operand.name)
        own = _without_callees(summed) if view.inclusive and counts_calls(operand.name) else summed
        if operand.path:
            own = own.take(own.paths.named(operand.path))
        if not len(own) or (operand.path and len(own) > 1):
            return models
        operands[operand] = own
    if not operands:
        return models
    forecasters = dict(models.forecasters) | {expression.name: DerivedForecaster(expression, operands)}
    return _flagged(replace(models, forecasters=forecasters), expression.name)


def _without_callees(models: SummedModels) -> StoredModels:
    """The exclusive models behind inclusive ones, without the groups."""
    members, ranges = models.used
    return members.take(ranges.first[members.paths.nodes[ranges.first] == models.paths.nodes])


def nested_pair(operands: Mapping[Operand, StoredModels]) -> tuple[Operand, Operand] | None:
    """An operand that is a part of another, and that other."""
    pairs = [(part, whole) for whole in operands for part in operands if whole.path and part != whole]
    return next((pair for pair in pairs if _is_part(operands[pair[0]], operands[pair[1]])), None)


def _is_part(parts: StoredModels, whole: StoredModels) -> bool:
    members, all_members = members_of(parts)[0], members_of(whole)[0]
    return parts.metrics == whole.metrics and bool((members.paths.positions(all_members.paths) >= 0).all())


def _flagged(models: SummedModels, metric: str) -> SummedModels:
    """The formulas of a derived metric are fitted to its measurements, so they can differ from the forecasts."""
    rows = np.flatnonzero(np.asarray(pc.equal(models.column("metric"), metric)))
    own, flags, ahead = models.take(rows), models.flags.copy(), as_points(models.info.largest) * REACH
    agrees = np.isclose(own.formula_values(ahead), predictions(own, ahead), rtol=_DEPARTS, atol=0)[:, 0]
    flags[rows[~agrees]] |= Flag.FORECAST_DEPARTS_FROM_FORMULA
    return replace(models, table=with_columns(models.table, flags=encode_flags(flags)))
