"""The array types of the statistics, and the two reductions that all of them use."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.pmnf.formulas import Floats

Mask = NDArray[np.bool_]
Numbers = NDArray[Any]
"""Floats, counts or a mask: whatever can be added up."""
TINY = 1e-300
"""Stands in for 0 below a fraction bar or in a logarithm."""


def dot(a: Floats, b: Floats) -> Floats:
    """The scalar product of each series' column in `a` with its column in `b`: (M, S), (M, S) -> (S,)."""
    products: Floats = np.einsum("ms,ms->s", a, b)
    return products


def median(values: Floats, axis: int = 0) -> Floats:
    """The median without NaN. Where all values are NaN it is NaN, and unlike `numpy.nanmedian` gives no warning."""
    ordered = np.sort(np.moveaxis(values, axis, 0), axis=0)
    return median_of_sorted(ordered, (~np.isnan(ordered)).sum(axis=0))


def median_of_sorted(ordered: Floats, count: NDArray[np.int64]) -> Floats:
    """The median along the first axis of sorted values, of which the first `count` are there. NaN if none is."""
    if (count == len(ordered)).all():
        low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    else:
        low, high = np.take_along_axis(ordered, np.stack([np.maximum(count - 1, 0) // 2, count // 2]), axis=0)
    middle: Floats = low / 2 + high / 2
    return middle
