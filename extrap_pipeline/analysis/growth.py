"""The orders of growth of formulas.

An order is the pair `(poly, log)` of the factor `x^poly * log2(x)^log`. Arrays of orders have that pair on their last
axis.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.pmnf import Formulas
from ..core.pmnf.text import formula_texts, growth_texts
from ..modeling.stats.arrays import Mask
from ..profile import Floats
from ..store.models import StoredModels


def leading_order(formulas: Formulas, parameter: int) -> Floats:
    """(S, 2) the growth of each formula in one parameter."""
    return np.stack(formulas.growth(parameter), axis=1)


def growth_column(models: StoredModels, along: str | None = None) -> pa.Array:
    """Each model's growth as text: such as `p^2` or `falls to 0.038`, and null where only one point was measured."""
    formulas, names = models.formulas, models.info.parameters
    texts = growth_texts(formulas, names, names.index(along) if along else None)
    for words, sign in ("falls to ", 1), ("rises to ", -1):
        if (rows := levels_off(formulas, sign)).any():
            level = formula_texts(Formulas.constants(formulas.constant, len(names)), names)
            texts = pc.if_else(rows, pc.binary_join_element_wise(words, level, ""), texts)
    is_known = np.asarray(models.column("points").fill_null(2)) > 1
    return pc.if_else(is_known & bool(names), texts, None)


def levels_off(formulas: Formulas, sign: int = 1) -> Mask:
    """(S,) which formulas fall towards a positive constant in all parameters, or with the `sign` -1 rise to it."""
    used, absent = formulas.coefficients != 0, (formulas.poly == 0) & (formulas.log == 0)
    fades = (sign * formulas.coefficients > 0) & ((formulas.poly < 0) | absent).all(axis=2)
    return np.asarray((fades == used).all(axis=1) & used.any(axis=1) & (formulas.constant > 0))


def is_always_zero(models: StoredModels) -> Mask:
    """(S,) which series are 0 in every run."""
    is_zero = (models.formulas.constant == 0) & ~models.formulas.coefficients.any(axis=1)
    return np.asarray(is_zero & ~(np.asarray(models.column("rss"), dtype=float) > 0))


def order_texts(orders: Floats, parameters: Sequence[str]) -> pa.Array:
    """Orders (S, P, 2) as texts such as `p^2 * n`, or `1`."""
    has_term = np.any(orders, axis=(1, 2)) * 1.0
    formulas = Formulas(1 - has_term, has_term[:, None], orders[:, None, :, 0], orders[:, None, :, 1])
    return growth_texts(formulas, parameters)
