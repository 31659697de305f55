"""How the cells of some columns combine across the rows, which shows what was set and what was measured."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrow_columns import distinct_codes
from .columns import Column

NO_EFFECT = 0.1
"""The means of the first, the second and the other repetitions lie within this share of each other."""
_RECURRING = 0.6
"""A setting has at most so many different values per row."""


def row_keys(columns: Sequence[Column], rows: int) -> NDArray[Any]:
    """A number per row, from 0 on, that is equal for the rows that agree in all these columns."""
    return reduce(_paired, (column.codes for column in columns), np.zeros(rows, np.int64))


def _paired(key: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    pairs = key.astype(np.int64, copy=False) * (int(codes.max()) + 1) + codes
    return (np.bincount(pairs).astype(bool).cumsum() - 1)[pairs] if pairs.max() < len(pairs) else distinct_codes(pairs)


def combinations(column: Column, others: Sequence[Column]) -> tuple[int, NDArray[Any]]:
    """How many combinations the other columns have, and the number of rows of each combination with this one too."""
    key = row_keys([other for other in others if other is not column], len(column.codes))
    return int(key.max()) + 1, np.bincount(_paired(key, column.codes))


def tells_apart(column: Column, others: Sequence[Column]) -> bool:
    """Whether some rows differ in this column and in none of the others."""
    groups, counts = combinations(column, others)
    return len(counts) > groups


def is_crossed(column: Column, others: Sequence[Column]) -> bool:
    """Whether each of its cells stands equally often at each point of the others, as nested loops make it."""
    groups, counts = combinations(column, others)
    is_full = len(counts) == column.distinct * groups
    return min(column.distinct, groups) > 1 and is_full and bool(counts.min() == counts.max())


def recurs(column: Column) -> bool:
    """Whether it has far fewer different cells than rows."""
    return column.distinct <= _RECURRING * len(column.codes)


def effect_of(column: Column, key: NDArray[Any], value: NDArray[Any]) -> tuple[float, float]:
    """By what share of its mean at a point the column moves the value, and what share of the variance that explains."""
    known = np.isfinite(value)
    key, codes, value = key[known], distinct_codes(column.codes[known]), value[known]
    with np.errstate(all="ignore"):
        relative = value * np.bincount(key)[key] / np.bincount(key, value)[key]
        means = np.bincount(codes, relative) / np.bincount(codes)
        return (float(np.ptp(means)), float(means[codes].var() / relative.var())) if known.any() else (0.0, 0.0)
