"""The rules that tell the numbers that were set from those that were measured."""

from __future__ import annotations

import numpy as np

from extrap_pipeline.vocabulary import counts_processes, counts_resources, counts_up

from . import titles as words
from .columns import KEYS, NUMBERS, TEXT, Column, Table
from .patterns import NO_EFFECT, combinations, effect_of, is_crossed, recurs, row_keys, tells_apart
from .titles import Dimension

_MOST_LEVELS = 10_000
_FULL_GRID = 0.8
"""Settings that were combined with each other fill at least this share of their grid."""


def could_be_set(column: Column) -> bool:
    """Whether it is named like no part of a program, and has few enough different numbers."""
    is_phase = column.title.phases and not column.title.is_known
    return not is_phase and len(np.unique(column.numbers[:100_000])) <= _MOST_LEVELS


def a_time_may_have_been_set(table: Table) -> None:
    """A delay is a time too. It has whole numbers that differ widely, and each of them at each point."""
    for column in table.having("value")[:-1]:
        if column.is_given or column.title.is_total or column.title.phases or not column.is_whole:
            continue
        varies = np.ptp(column.numbers) > NO_EFFECT * column.numbers.max()
        if varies and could_be_set(column) and is_crossed(column, table.having("parameter")):
            column.role = NUMBERS


def parameters_were_set_and_tell_rows_apart(table: Table) -> None:
    """What merely follows from other parameters is a metric."""
    keys = [column for column in table.having(*KEYS) if column.role != "parameter"]
    end = table.first_position("value")
    keys += [text for text in table.having(TEXT) if (end <= 1 or text.position < end) and not text.is_generated]
    values = table.having("value") or [column for column in table.having(NUMBERS) if not column.is_whole][-1:]
    chosen = _without_implied_counts(_settings(table, keys, values))
    for column in table.having("parameter"):
        column.role = "parameter" if column in chosen else NUMBERS
    for column in chosen:
        if column.role == NUMBERS:
            column.role = _role_of_setting(column, keys, chosen, values)


def _settings(table: Table, keys: list[Column], values: list[Column]) -> list[Column]:
    """The columns that were set. Each is judged beside those before it, and the user's and the processes come first."""
    named = table.having("parameter")
    lead = max(named, key=lambda column: (counts_processes(column.key), counts_resources(column.key)), default=None)
    last_value = max((column.position for column in values), default=0)
    measured = (values or table.having(NUMBERS))[-1:]
    chosen: list[Column] = []
    for column in sorted(table.having("parameter", NUMBERS), key=lambda one: (not one.is_given, one is not lead)):
        is_in_front = column.position < last_value
        if column.role == "parameter":
            is_set = _stays_a_parameter(column, chosen, is_in_front or not values)
        else:
            is_needed = not (named or chosen)
            is_set = column not in measured and _was_set(column, [*keys, *chosen], is_in_front, is_needed)
        if is_set:
            chosen.append(column)
    return chosen


def _stays_a_parameter(column: Column, chosen: list[Column], is_in_front: bool) -> bool:
    is_certain = column.is_given or column.key.startswith("param") or (column.key in ("n", "size") and is_in_front)
    return is_certain or not chosen or column.distinct == 1 or tells_apart(column, chosen)


def _was_set(column: Column, keys: list[Column], is_in_front: bool, is_needed: bool) -> bool:
    """Settings tell rows apart and recur in a pattern, and measurements only tell them apart.

    `is_in_front` says that a value follows the column, and `is_needed` that the table has no parameter so far.
    """
    if not could_be_set(column):
        return False
    if is_crossed(column, keys):
        return True
    if column.title.dimension == Dimension.RATIO or (column.key in words.RUN_COUNTS and not is_needed):
        return False
    if column.distinct == 1:
        return column.is_whole and is_in_front and column.key not in words.QUANTITIES | words.SAMPLE_SIZES
    if not tells_apart(column, keys) or not (recurs(column) or np.isfinite(column.numbers).all()):
        return False
    return _could_be_scanned(column, is_in_front) if is_needed else _was_combined(column, keys, is_in_front)


def _could_be_scanned(column: Column, is_in_front: bool) -> bool:
    is_sorted = set(np.sign(np.diff(column.numbers))) in ({1}, {-1})
    return column.is_whole or recurs(column) or (is_in_front and is_sorted)


def _was_combined(column: Column, keys: list[Column], is_in_front: bool) -> bool:
    groups, counts = combinations(column, keys)
    if groups > 1 and len(counts) >= _FULL_GRID * groups * column.distinct:
        return column.is_whole or is_in_front
    return column.is_whole and is_in_front and (recurs(column) or "size" in column.title.words)


def _without_implied_counts(chosen: list[Column]) -> list[Column]:
    """A count of nodes says nothing beside the count of the cores that fill them."""
    for column in reversed(chosen):
        counts = [other for other in chosen if counts_resources(other.key)]
        if column in counts and not column.is_given and column.distinct > 1 and not tells_apart(column, counts):
            chosen.remove(column)
    return chosen


def _role_of_setting(column: Column, keys: list[Column], chosen: list[Column], values: list[Column]) -> str:
    """A switch is a label, and so is a setting that some rows lack or one that numbers the regions.

    A setting that counts 1, 2, 3 and has no effect on the value numbers the repetitions.
    """
    levels, others = np.unique(column.numbers), [other for other in chosen if other is not column]
    if np.isnan(levels).any() or levels.tolist() == [0, 1]:
        return "label"
    if not (values and others):
        return "parameter"
    if column.key in {*words.CALLPATHS, *words.METRIC_COLUMNS}:
        return "label"
    if len(levels) == 1 or not counts_up(levels.tolist()):
        return "parameter"
    effect, _ = effect_of(column, row_keys([*keys, *others], len(column.codes)), values[0].numbers)
    return "repetition" if effect < NO_EFFECT else "parameter"
