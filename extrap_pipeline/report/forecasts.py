"""What the page needs to forecast as `program/` does. `scripts/sums.js` and `scripts/ratios.js` read it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.expressions import Node, Operand, Operation
from ..core.pmnf import Formulas
from ..program import totals
from ..program.members import SummedModels, members_of
from ..program.ratios import DerivedForecaster, nested_pair
from ..program.sums import program_model
from ..store.models import StoredModels
from .packing import Blocks
from .selection import stand_in_weights
from .subject import Subject


def pack_forecasts(
    blocks: Blocks, rows: StoredModels, subject: Subject, most: int, whole: StoredModels | None = None
) -> dict[str, Any]:
    """Add the members of some rows of one metric, of which about `most` are not rows themselves.

    If the rows are among the `whole` metric's models, those of its total are added too.
    """
    members, ranges = members_of(whole or rows)
    in_total = ranges[totals.in_program(whole)].covered(len(members)) if whole else np.zeros(len(members), bool)
    ranges = ranges[rows.paths.positions(whole.paths)] if whole else ranges
    target = {name: subject.target[name] for name in rows.info.parameters}
    weights = stand_in_weights(members, ranges, in_total, target, most)
    is_kept, is_sum = weights != 0, ranges.count > 1
    kept, before = members.take(is_kept), np.append(0, is_kept.cumsum())
    first = before[ranges.first]
    columns = {
        **vars(Formulas.concatenate([kept.formulas, rows.formulas[is_sum]])),
        "state": kept.forecast_state,
        "weight": weights[is_kept],
        "inTotal": in_total[is_kept],
        "first": first,
        "count": before[ranges.first + ranges.count] - first,
        "steadiness": np.asarray(rows.column("steadiness")) if is_sum.any() else np.ones(len(rows)),
        "formula": np.where(is_sum, len(kept) + is_sum.cumsum() - 1, first),
    }
    points = rows.info.design.points
    return {
        "block": blocks.add(columns),
        "derived": _derived(blocks, kept, subject, most),
        "ranges": np.column_stack([points.min(axis=0), points.max(axis=0)]).tolist(),
        "steadiness": whole and program_model(whole).column("steadiness")[0].as_py(),
        "isEstimated": bool((weights[is_kept] != 1).any()),
    }


def _derived(blocks: Blocks, rows: StoredModels, subject: Subject, most: int) -> dict[str, Any] | None:
    """For a metric that is computed from sums: its expression, its operands, and the rows that have them."""
    forecaster = rows.forecasters.get(rows.metrics[0]) if isinstance(rows, SummedModels) else None
    if not isinstance(forecaster, DerivedForecaster):
        return None
    chosen, operands = forecaster.operands_of(rows)
    if not len(chosen):
        return None
    order, fixed = list(operands), rows.info.design.fixed

    def plain(node: Node) -> object:
        if isinstance(node, Operation):
            return {"name": node.name, "of": [plain(argument) for argument in node.arguments]}
        if not isinstance(node, Operand):
            return node
        if node in operands:
            return {"operand": order.index(node)}
        return fixed[node.name] if node.name in fixed else {"axis": rows.info.parameters.index(node.name)}

    return {
        "tree": plain(forecaster.expression.tree),
        "rows": chosen.tolist(),
        "operands": [pack_forecasts(blocks, models, subject, most) for models in operands.values()],
        "nested": [order.index(operand) for operand in nested_pair(operands) or ()],
    }
