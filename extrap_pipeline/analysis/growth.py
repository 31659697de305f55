"""The orders of growth of formulas.

An order is the pair `(poly, log)` of the factor `x^poly * log2(x)^log`. Arrays of orders have that pair on their last
axis.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..core.pmnf import Formulas
from ..core.pmnf.text import growth_texts
from ..profile import Floats


def leading_order(formulas: Formulas, parameter: int) -> Floats:
    """(S, 2) the growth of each formula in one parameter."""
    return np.stack(formulas.growth(parameter), axis=1)


def order_texts(orders: Floats, parameters: Sequence[str]) -> pa.Array:
    """Orders (S, P, 2) as texts such as `p^2 * n`, or `1`."""
    has_term = np.any(orders, axis=(1, 2)) * 1.0
    formulas = Formulas(1 - has_term, has_term[:, None], orders[:, None, :, 0], orders[:, None, :, 1])
    return growth_texts(formulas, parameters)
