"""`--unit`, which says what a count or a bare number is worth."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UsageError, listing
from ..profile import Metric, Profile, Samples
from ..vocabulary import in_base_unit

_WORTH = re.compile(r"((?:\d*\.)?\d+(?:[eE][-+]?\d+)?)? *([^\W\d].*)")

_Worth = tuple[str, float]
"""A unit, and the factor that brings a metric's values to it."""


def parse_worth(text: str) -> _Worth:
    """`s` and 0.001 for `1ms` or `ms`. Times become seconds and sizes bytes, and other units stay."""
    found = _WORTH.fullmatch(text)
    if not found or not 0 < float(found[1] or 1) < np.inf:
        raise UsageError(f"--unit takes a unit, perhaps after a number, as in samples=0.001s, but got {text!r}.")
    unit, factor = in_base_unit(found[2]) or (found[2], 1.0)
    return unit, factor * float(found[1] or 1)


def with_units(data: Profile | Samples, given: Mapping[str, str]) -> Profile | Samples:
    """The input with the worth that the user gave to some metrics, by their names or by what they count."""
    if not given:
        return data
    if isinstance(data, Profile):
        worths, notes = _worths({metric.name: metric.unit for metric in data.metrics}, given)
        metrics = [_scaled(one, *worths[one.name]) if one.name in worths else one for one in data.metrics]
        return replace(data, metrics=metrics, notes=[*data.notes, *notes])
    worths, notes = _worths({name: data.units.get(name, "") for name in data.metric.names}, given)
    factors = np.array([worths.get(name, ("", 1.0))[1] for name in data.metric.names])[data.metric.codes]
    scaled = {key: old * factors for key in ("value", "minimum", "maximum") if (old := getattr(data, key)) is not None}
    units = {**data.units, **{name: unit for name, (unit, _) in worths.items()}}
    return replace(data, **scaled, units=units, notes=[*data.notes, *notes])


def _worths(units: Mapping[str, str], given: Mapping[str, str]) -> tuple[dict[str, _Worth], list[str]]:
    worths = {}
    for name, unit in units.items():
        if text := given.get(name) or given.get(unit):
            worths[name] = parse_worth(text)
            if in_base_unit(unit) not in (None, worths[name]):
                raise UsageError(f"--unit {name}={text}: the input gives it in {unit}. Leave the option out.")
    unknown = [name for name in given if name not in units and name not in units.values()]
    return worths, [f"--unit names {name!r}, but its metrics are {listing(units)}." for name in unknown]


def _scaled(metric: Metric, unit: str, factor: float) -> Metric:
    def scaled(rows: Callable[[Any], Any] | None) -> Any:
        return rows and (lambda nodes: rows(nodes) * factor)

    extremes = {"minimum": scaled(metric.minimum), "maximum": scaled(metric.maximum)}
    return replace(metric, unit=unit, rows=scaled(metric.rows), **extremes)
