"""What an expression gives: its values on arrays, its unit, and whether its call paths add up."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from ..core.expressions import Expression, Node, Operand
from ..errors import UsageError, unknown_name
from ..profile import Floats
from ..vocabulary import WHOLE_PROGRAM, canonical_unit, seconds_per
from .records import RATIO, MetricInfo

_OPERATIONS: dict[str, Callable[..., Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda above, below: above / np.where(below == 0, np.nan, below),
    "^": np.power,
    "min": np.minimum,
    "max": np.maximum,
    **{name: getattr(np, name) for name in ("abs", "exp", "log", "log2", "log10", "sqrt")},
}
_CONVERTS_FROM = 50  # a constant factor this large, such as 60 or 1024, may turn one unit into another
_DURATION = re.compile("(?i)time|cycles|_cyc")


class _Degree(IntEnum):
    """How a value depends on the metrics of the call path that it is computed for."""

    NONE = 0
    LINEAR = 1
    OTHER = 2


@dataclass(frozen=True)
class _Quantity:
    degree: _Degree = _Degree.NONE
    powers: Mapping[str, float] = field(default_factory=dict)  # of units. A metric without one stands for its own.
    is_known: bool = True  # whether the powers are the whole unit
    constant: float | None = None


def evaluate(tree: Node, values: Mapping[Operand, Floats]) -> Floats:
    """The result for arrays of one shape. What is undefined, as a division by zero is, is not finite."""
    if isinstance(tree, float):
        return np.array(tree)
    if isinstance(tree, Operand):
        return values[tree]
    with np.errstate(all="ignore"):
        return _OPERATIONS[tree.name](*(evaluate(argument, values) for argument in tree.arguments))


def derived_metric(expression: Expression, metrics: Mapping[str, MetricInfo], parameters: Sequence[str]) -> MetricInfo:
    """The description of a derived metric, from those of the measured ones. Its `total` only says if it has data."""
    try:
        _check_names(expression, metrics, parameters)
        result = _quantity(expression.tree, metrics, check_units=expression.unit is None)
    except UsageError as error:
        raise expression.blamed(error) from None
    used = [metrics[one.name] for one in expression.operands if one.name in metrics]
    own = [metrics[one.name] for one in expression.operands if one.name in metrics and not one.path]
    is_linear = result.degree == _Degree.LINEAR and (len(own) == 1 or all(one.combine == "sum" for one in own))
    wholes = {one.whole for one in own} or {WHOLE_PROGRAM}
    whole = wholes.pop() if len(wholes) == 1 else None
    unit = _unit_text(result.powers) if result.is_known and any(one.unit for one in used) else ""
    return MetricInfo(
        unit if expression.unit is None else expression.unit,
        own[0].combine if is_linear else RATIO,
        rows=0,
        total=float(not used or any(one.has_data for one in used)),
        whole=whole if is_linear else whole or None,
        is_derived=True,
        is_rate=sum(power for name, power in result.powers.items() if seconds_per(name) or _DURATION.search(name)) < 0,
    )


def _check_names(expression: Expression, metrics: Mapping[str, MetricInfo], parameters: Sequence[str]) -> None:
    if expression.name in (*metrics, *parameters):
        raise UsageError(f"There is a metric or parameter {expression.name} already. Choose another name.")
    for operand in expression.operands:
        if operand.name not in (known := [*metrics] if operand.path else [*metrics, *parameters]):
            raise unknown_name("metric" if operand.path else "metric or parameter", operand.name, known)


def _quantity(tree: Node, metrics: Mapping[str, MetricInfo], check_units: bool) -> _Quantity:
    if isinstance(tree, float):
        return _Quantity(constant=tree)
    if isinstance(tree, Operand):
        if tree.name not in metrics:
            return _Quantity()
        unit = metrics[tree.name].unit
        above, *below = map(canonical_unit, unit.split("/")) if unit else [tree.name]
        powers = _product({above: 1} if above not in ("", "1") else {}, dict.fromkeys(below, 1), -1)
        return _Quantity(_Degree.NONE if tree.path else _Degree.LINEAR, powers)
    parts = [_quantity(argument, metrics, check_units) for argument in tree.arguments]
    if all(part.constant is not None for part in parts):
        return _Quantity(constant=float(evaluate(tree, {})))
    if tree.name in ("+", "-", "min", "max"):
        stated = {_unit_text(p.powers) for p in parts if p.powers and p.is_known and not p.powers.keys() & metrics}
        if check_units and len(stated) > 1:
            units = " and ".join(sorted(stated))
            raise UsageError(f"`{tree.name}` joins values in {units}. Convert one, or write NAME [UNIT]= to allow it.")
    return _combined(tree.name, parts[0], parts[-1])


def _combined(operation: str, left: _Quantity, right: _Quantity) -> _Quantity:
    """The result of an operation. For a function of one argument, `left` and `right` are the same."""
    result = _Quantity(
        _Degree.OTHER if left.degree or right.degree else _Degree.NONE, {}, left.is_known and right.is_known
    )
    if operation in ("*", "/"):
        factor = abs(left.constant or right.constant or 1)
        is_linear = not right.degree or (operation == "*" and not left.degree)
        return _Quantity(
            max(left.degree, right.degree) if is_linear else _Degree.OTHER,
            _product(left.powers, right.powers, 1 if operation == "*" else -1),
            result.is_known and 1 / _CONVERTS_FROM < factor < _CONVERTS_FROM,
        )
    if operation in ("+", "-", "min", "max", "abs"):
        is_linear = operation in ("+", "-") and left.degree == right.degree
        return replace(result, degree=left.degree if is_linear else result.degree, powers=left.powers or right.powers)
    if operation == "sqrt" or (operation == "^" and right.constant is not None):
        return replace(result, powers=_product({}, left.powers, 0.5 if right.constant is None else right.constant))
    return result


def _product(left: Mapping[str, float], right: Mapping[str, float], exponent: float) -> dict[str, float]:
    powers = {name: left.get(name, 0) + exponent * right.get(name, 0) for name in {**left, **right}}
    return {name: power for name, power in powers.items() if power}


def _unit_text(powers: Mapping[str, float]) -> str:
    """`s/occ`, `1/s` or `s^2`."""
    texts = {name: name if abs(power) == 1 else f"{name}^{abs(power):.3g}" for name, power in powers.items()}
    below = "".join(f"/{text}" for name, text in texts.items() if powers[name] < 0)
    above = "*".join(text for name, text in texts.items() if powers[name] > 0)
    return f"{above or 1}{below}" if below else above
