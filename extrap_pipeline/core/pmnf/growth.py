"""The comparison of orders of growth.

An order is the pair `(poly, log)` of the factor `x^poly * log2(x)^log`. Arrays have that pair on their last axis.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

_ROUNDING = 1e-9


def outgrows(order: ArrayLike, other: ArrayLike) -> NDArray[np.bool_]:
    """Where one order grows faster than the other: by its power or, if those are equal, by its logarithm."""
    poly, log = np.moveaxis(np.subtract(order, other), -1, 0)
    return np.asarray((poly > _ROUNDING) | ((poly > -_ROUNDING) & (log > _ROUNDING)))
