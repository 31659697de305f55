"""Rows at one point count as repetitions. These checks notice where they are something else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import KEYS, Column, Table
from .patterns import NO_EFFECT, effect_of, row_keys
from .titles import Dimension

UNLIKE = 2.0
"""Repetitions do not differ by this factor at most of the points."""
_EXPLAINED = 0.8
"""A column accounts for the differences between repetitions if it explains this share of their variance."""
_FEWEST_POINTS = 3


def doubt_repetitions(table: Table, value: Column) -> Iterator[str]:
    """Notes, the most telling first. Reading stops if a column of values may be a setting."""
    others = [one for one in table.having("ignore", "repetition", "value") if one is not value and _may_be_set(one)]
    if table.having("repetition") and not others:
        return
    keys = [column for column in table.having(*KEYS) if column not in others]
    if (key := row_keys(keys, table.rows)).max() + 1 == table.rows:
        return
    for column in others:
        yield from _doubt_column(column, key, row_keys([*keys, column], table.rows), value)
    if _are_unlike(key, value.numbers):
        yield (
            f"Rows at one point count as repetitions, but most differ by more than a factor of {UNLIKE:g}. If they are "
            "different things, they need a column or a named group that tells them apart."
        )
    yield from _doubt_names(table.having("callpath"), key)


def _may_be_set(column: Column) -> bool:
    """False for a column that the user has decided, that was plainly measured, or that counts 1, 2, 3."""
    if column.is_given or column.is_empty:
        return False
    if column.role == "value":
        return not column.title.dimension.is_time and column.title.dimension != Dimension.RATIO and column.is_whole
    return column.role == "ignore" or column.numeric_share < 1 or bool(np.ptp(column.numbers) >= column.distinct)


def _doubt_column(column: Column, key: NDArray[Any], parted: NDArray[Any], value: Column) -> Iterator[str]:
    """`key` numbers the points, and `parted` numbers them as if this column were a parameter too."""
    cause = f"rows that differ in it have different values of {value.title.text!r}"
    if column.role == "value" and _are_unlike(key, value.numbers) and not _are_unlike(parted, value.numbers, 0.25):
        remedy = f"Pass {column.option('parameter')} if it is, or else {column.option('value')}."
        raise column.error(0, f"{cause}, so it may be a setting", remedy)
    effect, explained = effect_of(column, key, value.numbers)
    if parted.max() + 1 >= _FEWEST_POINTS * column.distinct and effect > NO_EFFECT and explained > _EXPLAINED:
        name = column.header or column.position
        yield f"Column {name!r} is pooled, but {cause}. To keep them apart, pass {column.option('label')}."


def _are_unlike(key: NDArray[Any], numbers: NDArray[Any], share: float = 0.5) -> bool:
    low, high = np.full(key.max() + 1, np.inf), np.zeros(key.max() + 1)
    np.fmin.at(low, key, numbers)
    np.fmax.at(high, key, numbers)
    return bool(np.mean((high / UNLIKE > low) & (low > 0)) > share)


def _doubt_names(callpaths: Sequence[Column], key: NDArray[Any]) -> Iterator[str]:
    """A name that always stands more often than the others is more likely that of several places in the program."""
    for column in callpaths[:1]:
        counts, texts = np.bincount(key)[key], column.texts
        least = np.full(len(texts.names), len(key))
        np.minimum.at(least, texts.codes, counts)
        row = np.argmax(fewest := least[texts.codes])
        if fewest[row] >= 2 * np.median(counts[fewest == fewest.min()]):
            yield (
                f"{texts.names[texts.codes[row]]!r} has more rows at each point than other call paths. They count as "
                "repetitions. If they are parts of one run, give each its own name."
            )
