"""How sure the stored models are of their orders of growth.

An order is the pair `(poly, log)` of the factor `x^poly * log2(x)^log`. Arrays of orders have that pair on their last
axis.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..core.pmnf import Formulas
from ..core.pmnf.text import growth_texts
from ..fitting.stores import fit_slice
from ..profile import Floats
from ..store.models import StoredModels


def leading_order(formulas: Formulas, parameter: int) -> Floats:
    """(S, 2) the growth of each formula in one parameter."""
    return np.stack(formulas.growth(parameter), axis=1)


def order_texts(orders: Floats, parameters: Sequence[str]) -> pa.Array:
    """Orders (S, P, 2) as texts such as `p^2 * n`, or `1`."""
    has_term = np.any(orders, axis=(1, 2)) * 1.0
    formulas = Formulas(1 - has_term, has_term[:, None], orders[:, None, :, 0], orders[:, None, :, 1])
    return growth_texts(formulas, parameters)


def with_growth_bounds(models: StoredModels) -> StoredModels:
    """Models of one metric with the credible range of their growth.

    Store format 1 lacks that range, so there it comes from a fit that is not stored. The formulas stay.
    """
    if not models.column("growth_bounds").null_count:
        return models
    fitted = fit_slice(models, models.info.view, models.metrics)
    row = models.paths.positions(fitted.paths)
    if fitted.info.parameters != models.info.parameters or (row < 0).any():  # runs were added or removed since
        return models
    place, bounds = models.table.schema.get_field_index("growth_bounds"), fitted.column("growth_bounds").take(row)
    return replace(models, table=models.table.set_column(place, "growth_bounds", bounds))
