"""The rules for columns that hold statistics of one thing, such as `solve_mean` beside `solve_sd`."""

from __future__ import annotations

import re
from collections import defaultdict

from . import titles as words
from .columns import KEYS, NUMBERS, TEXT, Column, Table
from .parameters import could_be_set
from .patterns import is_crossed, recurs, tells_apart

_PREFERENCE = ("", *words.CENTRES)
_OF_CALIPER = re.compile("(?:avg|min|max)_time_rank")


def calipers_summaries_are_inclusive(table: Table) -> None:
    """Thicket keeps Caliper's names. `Avg time/rank` includes callees, and `Total time` is that times the ranks."""
    summaries = [column for column in table.having("value") if _OF_CALIPER.fullmatch(column.key)]
    for column in table.having("value") if summaries else ():
        column.is_inclusive |= column in summaries
        if column.key == "avg_time_rank" and all(other.key != "time" for other in table.columns):
            column.name = column.name or "time"
        if column.key == "total_time" and not column.is_given:
            column.role = "ignore"


def a_total_time_beside_a_self_time_is_inclusive(table: Table) -> None:
    """That is how profilers title their tables of functions."""
    if table.having("callpath") and any("self" in column.title.words for column in table.having("value")):
        for column in table.having("value"):
            column.is_inclusive |= "total" in column.title.words and column.title.is_total


def the_most_central_statistic_is_the_value(table: Table) -> None:
    """The other statistics of the same thing are ignored."""
    for family in _families(table):
        centres = [column for column in family if column.statistic in _PREFERENCE]
        if not centres:
            continue
        best = min(centres, key=lambda column: (not column.is_given, _PREFERENCE.index(column.statistic)))
        for column in family:
            if column.statistic != best.statistic and not column.is_given:
                column.role = "ignore"
            elif column.statistic:
                _call_by_subject(column, family)


def _call_by_subject(column: Column, family: list[Column]) -> None:
    """`solve_mean` beside `solve_sd` is called `solve`. Alone, a header such as `max_level` keeps its name."""
    subject = column.subject
    if len(family) > 1 or not subject.key:
        column.role = "value"
    is_measurement = len(family) > 1 or (subject.is_known and subject.key not in words.REPETITIONS)
    if subject.key and is_measurement and sum(other.is_given for other in family) < 2:
        column.title = subject


def _families(table: Table) -> list[list[Column]]:
    """The columns of numbers, grouped by what they are statistics of. A bare `max` belongs to the main value."""
    columns = [column for column in table.having("value", NUMBERS) if not _is_setting(column, table)]
    owners = [column.subject.key for column in table.having("value") if column.subject.key]
    if any(column.statistic in words.AVERAGES and not column.subject.key for column in columns):
        owners = [key for key in owners if key in words.VALUES | words.TIMES - {"cpu_time"}]
    families = defaultdict(list)
    for column in columns:
        is_bare = not column.subject.key or (column.statistic in words.SPREADS and column.subject.is_total)
        families[next(iter(owners), "") if is_bare else column.subject.key].append(column)
    return list(families.values())


def _is_setting(column: Column, table: Table) -> bool:
    """A header such as `max_depth` only looks like that of a statistic."""
    if column.role != NUMBERS or not could_be_set(column) or not recurs(column):
        return False
    return column.position < table.first_position("value") or is_crossed(column, table.having("parameter"))


def n_beside_a_spread_counts_samples(table: Table) -> None:
    """In `p, mean, sd, n`, the column `n` is no problem size."""
    if all(column.statistic in _PREFERENCE for column in table.having("ignore", is_given=False)):
        return
    for column in table.having("parameter", NUMBERS, is_given=False):
        has_others = any(other is not column for other in table.having("parameter"))
        if column.key in words.SAMPLE_SIZES and has_others and not tells_apart(column, table.having(*KEYS, TEXT)):
            column.role = "ignore"
