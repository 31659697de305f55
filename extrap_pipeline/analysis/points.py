"""Many points at once, as callers of the Python interface give them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.text import point_text
from ..errors import UsageError, listing, unknown_name
from ..profile import Floats
from ..program.prediction import check_point
from ..store.models import ModelInfo
from ..vocabulary import PARAMETER_PREFIX


def point_arrays(info: ModelInfo, given: Any) -> tuple[Floats, tuple[int, ...]]:
    """The points (Q, P) of a DataFrame or a dict of arrays, and the shape to which the arrays broadcast.

    A parameter may be called `p` or `param_p`. A DataFrame may have other columns too.
    """
    columns = _parameter_columns(info, given)
    if missing := {name: value for name, value in info.largest.items() if name not in columns}:
        raise UsageError(f"Give a value of {listing(missing)} too. The largest run has {point_text(missing)}.")
    try:
        arrays = dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))
    except ValueError:
        shapes = listing(f"{name} has {values.shape}" for name, values in columns.items())
        raise UsageError(f"The arrays' shapes do not fit together: {shapes}.") from None
    shape = next((values.shape for values in arrays.values()), ())
    points = np.empty((int(np.prod(shape)), len(info.parameters)))
    for k, name in enumerate(info.parameters):
        points[:, k] = arrays[name].ravel()
    for extreme in (np.min, np.max) if len(points) else ():
        check_point(info, {name: extreme(values) for name, values in columns.items()})
    return points, shape


def _parameter_columns(info: ModelInfo, given: Any) -> dict[str, Floats]:
    is_frame = hasattr(given, "columns")
    if not (is_frame or isinstance(given, Mapping)):
        raise UsageError(f"Give the points as a DataFrame or as a dict of arrays, such as {info.largest}.")
    columns = {}
    for key in given:
        name = key if key in info.design.names else str(key).removeprefix(PARAMETER_PREFIX)
        if name in columns:
            raise UsageError(f"The parameter {name} is given twice. Keep one.")
        if name in info.design.names:
            columns[name] = _numbers(name, given[key])
        elif not is_frame:
            raise unknown_name("parameter", name, info.design.names)
    return columns


def _numbers(name: str, values: Any) -> Floats:
    try:
        numbers = np.asarray(values, dtype=float)
    except (ValueError, TypeError, OverflowError) as error:
        raise UsageError(f"The values of {name} must be numbers: {error}.") from None
    if not np.isfinite(numbers).all():
        raise UsageError(f"Some values of {name} are missing or infinite. Leave them out.")
    return numbers
