"""The role of each column: as the user gave it, as its header says, or as its cells show beside the other columns.

`HEADER_RULES` give each column a first role, which may be one of the open roles `NUMBERS` and `TEXT`. `TABLE_RULES`, at
the end of this module, then settle the open roles and correct the others.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from extrap_pipeline.errors import InputError, unknown_name
from extrap_pipeline.vocabulary import counts_processes, counts_resources, key_of, look_like_scales

from . import parameters, statistics
from . import titles as words
from .columns import KEYS, NUMBERS, SQUARE, TEXT, Column, Table
from .patterns import combinations, is_crossed, recurs, tells_apart
from .titles import Title

ROLES = ("parameter", "value", "inclusive", "callpath", "metric", "unit", "repetition", "location", "label", "ignore")

_SYNONYMS = {"param": "parameter", "rank": "location", "rep": "repetition", "region": "callpath", "skip": "ignore"}
_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{4}"
_DATE = re.compile(rf"\s*(?:{_DAY})(?:[T ,_-]+\d[\d:.+ _-]*(?:Z|[AP]M|UTC|[A-Z]{{1,3}}T)?)?\s*")
_NUMBERED_WORD = re.compile(r"\D*\d+")
_SMALLEST_HASH = 1e6


def assign_roles(table: Table, given: Mapping[str, str]) -> None:
    """Give each column its role. `given` holds the user's `ROLE` or `ROLE:NAME` by header or position."""
    for header, text in given.items():
        role, _, name = text.partition(":")
        role = _SYNONYMS.get(role.lower(), role.lower())
        if role not in ROLES:
            raise unknown_name("role for --column", role, ROLES)
        for column in _columns_called(table, header):
            column.role, column.name, column.is_given = role.replace("inclusive", "value"), name.strip(), True
            column.is_inclusive |= role == "inclusive"
            column.title = column.title if column.header else Title.of(name)
    for column in table.columns:
        column.role = column.role or next(rule.role for rule in HEADER_RULES if rule.fits(column))
    for rule in TABLE_RULES:
        rule(table)


def _columns_called(table: Table, header: str) -> list[Column]:
    found = [column for column in table.columns if header in (column.header, column.title.name)]
    found = found or [column for column in table.columns if key_of(header) == column.key != ""]
    found = found or [column for column in table.columns if header == str(column.position)]
    if not found:
        known = unknown_name("column", header, (column.header for column in table.columns))
        raise InputError(table.sheet.path, f"--column asks for {header!r}", str(known))
    return found


class HeaderRule(NamedTuple):
    """A role that a column gets from its header and the look of its cells."""

    name: str
    role: str
    fits: Callable[[Column], bool]


def _holds_dates(column: Column) -> bool:
    is_name = column.key in {*words.CALLPATHS, *words.METRIC_COLUMNS, *words.CATEGORIES}
    return not (column.is_numeric or is_name) and column.looks_like(_DATE)


def _holds_hashes(column: Column) -> bool:
    return column.key == "profile" and column.numeric_share == 1 and np.abs(column.numbers).max() > _SMALLEST_HASH


def _has_numbers(column: Column) -> bool:
    return column.numeric_share > 0 or counts_processes(column.key) or column.looks_like(SQUARE)


def _names_metrics(column: Column) -> bool:
    return column.key in ("variable", "name") and {*map(key_of, column.examples)} <= words.TIMES | words.QUANTITIES


HEADER_RULES = (
    HeaderRule("an empty parameter", "parameter", lambda c: c.is_empty and c.title.is_parameter),
    HeaderRule("an empty value", "value", lambda c: c.is_empty and c.key in words.MEASUREMENTS),
    HeaderRule("an empty column", "ignore", lambda c: c.is_empty),
    HeaderRule("dates", "ignore", _holds_dates),
    HeaderRule("numbers of nodes", "location", lambda c: c.key == "node" and c.is_numeric),
    HeaderRule("ids", "ignore", lambda c: c.key in words.BOOKKEEPING and c.is_numeric),
    HeaderRule("hosts and notes", TEXT, lambda c: c.key in words.BOOKKEEPING),
    HeaderRule("Thicket's profiles", "repetition", _holds_hashes),
    HeaderRule("numbers of runs", "repetition", lambda c: c.key in words.REPETITIONS and c.is_numeric),
    HeaderRule("names of runs", "repetition", lambda c: c.key in words.REPETITIONS and c.looks_like(_NUMBERED_WORD)),
    HeaderRule("ranks", "location", lambda c: c.key in words.LOCATIONS and (c.is_numeric or c.key.endswith("rank"))),
    HeaderRule("a usual value", "value", lambda c: c.key in words.MEASUREMENTS),
    HeaderRule("a usual parameter", "parameter", lambda c: c.title.is_parameter and _has_numbers(c)),
    HeaderRule("call paths", "callpath", lambda c: c.key == "callpath"),
    HeaderRule("numbered categories", TEXT, lambda c: c.is_numeric and c.key in words.CATEGORIES),
    HeaderRule("times", "value", lambda c: c.is_numeric and c.title.dimension.is_time and c.key != "t"),
    HeaderRule("other numbers", NUMBERS, lambda c: c.is_numeric),
    HeaderRule("metrics", "metric", lambda c: c.key in words.METRIC_COLUMNS or _names_metrics(c)),
    HeaderRule("regions", "callpath", lambda c: c.key in words.CALLPATHS),
    HeaderRule("units", "unit", lambda c: c.key in words.UNIT_COLUMNS),
    HeaderRule("other text", TEXT, lambda c: True),
)
"""The first that fits holds."""


def a_table_needs_a_header(table: Table) -> None:
    """Without one, the user names the columns by their positions. The message has a guess at those options."""
    numeric = [column for column in table.having(NUMBERS) if column.is_unnamed]
    if table.has_header or not numeric or table.having("value", is_given=True):
        return
    value = next((column for column in numeric if not column.is_whole), numeric[-1])
    before = numeric[: numeric.index(value)]
    varying = [column for column in numeric if column is not value and column.distinct > 1]
    settings = [column for column in before if tells_apart(column, before)] or varying[:1]
    options = " ".join([*map(Column.option, settings, map("parameter:{}".format, "pnmk")), value.option("value:time")])
    remedy = f"Say what the columns hold by their positions, such as {options}."
    raise InputError(table.sheet.path, "it has no header that names its columns", remedy)


def unnamed_text_names_rows_or_is_a_remark(table: Table) -> None:
    """The names in the corner of a wide table have no header, nor have remarks in the margin."""
    for column in table.having(TEXT):
        if column.is_unnamed and column is table.first_filled:
            column.role = "callpath"
        elif column.is_unnamed and table.has_header and not is_crossed(column, table.having("parameter")):
            column.role = "ignore"


def unnamed_numbers_count_rows(table: Table) -> None:
    """pandas and R write row numbers without a header. Other numbers need one, if only a sign such as `%`."""
    for column in table.having(NUMBERS):
        if not column.is_unnamed:
            continue
        counts_rows = column is table.first_filled and (0 in column.numbers or (np.diff(column.numbers) == 1).all())
        if counts_rows or not table.has_header:
            column.role = "ignore"
        elif column.header:
            column.role = "value"
        else:
            remedy = f"Give it one, or leave it out with {column.option('ignore')}."
            raise column.error(np.argmax(~np.isnan(column.numbers)), "a column of numbers has no name", remedy)


def one_column_names_the_callpath(table: Table) -> None:
    """Of several that could, the best does, and the others are plain text. So it is for metrics and units."""
    for role in ("callpath", "metric", "unit"):
        inferred = table.having(role, is_given=False)
        inferred.sort(key=lambda column: [*words.CALLPATHS, column.key].index(column.key))
        is_taken = role != "callpath" and table.having(role, is_given=True)
        for column in inferred if is_taken else inferred[1:]:
            column.role = TEXT


def _grows_by_factors(column: Column) -> bool:
    levels = np.unique(column.numbers[column.numbers > 0]).tolist()
    return look_like_scales(levels) and not column.key.endswith(("id", "seed", "stream", "profile"))


def _has_gaps(column: Column) -> bool:
    return bool((np.diff(np.unique(column.numbers)) != 1).any())


def repetitions_count_in_small_steps(table: Table) -> None:
    """A column `run` with 1, 10, 100 numbers no repetitions, and neither does `iteration` with 20, 30, 40."""
    for column in table.having("repetition", is_given=False):
        if column.numeric_share == 1:
            is_amount = column.key.startswith(("iter", "sample")) and column.numbers.min() > 1 and _has_gaps(column)
            if is_amount or _grows_by_factors(column):
                column.role = NUMBERS


def ranks_are_numbered_or_counted(table: Table) -> None:
    """A column `rank` with 0, 1, 2 names ranks, and one with 2, 4, 8 counts them. With 1, 2, 3 it could do either."""
    has_count = any(counts_resources(column.key) for column in table.having("parameter"))
    for column in table.having("location", is_given=False):
        if column.numeric_share == 1:
            column.role = _role_of_ranks(column, has_count)


def _role_of_ranks(column: Column, has_count: bool) -> str:
    key, low, high = column.key, column.numbers.min(), column.numbers.max()
    as_names = "ignore" if key == "node" else "location"
    if _grows_by_factors(column):
        return NUMBERS if has_count else "parameter"
    if not low > 0:
        return as_names
    if not column.is_whole:
        return NUMBERS
    if has_count and re.search("^node$|rank|id$", key):
        return as_names
    if _has_gaps(column):
        return "parameter"
    if low < high and not key.endswith(("id", "idx", "location", "stream")):
        remedy = f"Pass {column.option('parameter')} for counts, or {column.option('location')} for parts of a run."
        raise column.error(0, f"{low:g} to {high:g} could count or number its {key}s", remedy)
    return "location"


def _is_remark(column: Column, table: Table) -> bool:
    """Whether text stands above its rows, or behind the statistics of their value."""
    before = [other for other in table.having("ignore") if other.position <= column.position]
    return column.holds_headings or any(words.STATISTIC.search(other.title.name) for other in before)


def recurring_text_is_a_label(table: Table) -> None:
    """It names a category. Other text is judged later, when the parameters are known."""
    for column in table.having(TEXT):
        if recurs(column) and not (column.key in words.BOOKKEEPING or column.is_generated or _is_remark(column, table)):
            column.role = "label"


def other_text_is_a_label_or_a_description(table: Table) -> None:
    """Text is ignored if it only describes its row or its point, as a file's name or `4x8` does."""
    names = [column for column in table.having("callpath", is_given=False) if column.key in ("name", "benchmark")]
    for column in reversed([*names, *table.having(TEXT)]):
        if _only_describes(column, table):
            column.role = "ignore"
        elif column.role == TEXT:
            column.role = "label"


def _only_describes(column: Column, table: Table) -> bool:
    points, counts = combinations(column, table.having("parameter"))
    levels = len(column.texts.names)
    if column.key in words.BOOKKEEPING:  # Hosts and notes count only if each of them has all the points.
        is_id = column.is_generated and not column.key.startswith(("host", "node"))
        return is_id or min(points, levels) == 1 or len(counts) < levels * points
    is_of_point = points > 1 and len(counts) == levels
    if column.role == "callpath" and not is_of_point:
        return False
    if tells_apart(column, table.having(*KEYS, TEXT)):
        return (is_of_point or column.holds_headings) and column.looks_like(words.IDENTIFIER)
    is_behind = column.position > table.first_position("value", NUMBERS)
    return _is_remark(column, table) or (is_of_point and (is_behind or column.is_generated))


def other_numbers_are_values(table: Table) -> None:
    """But beside the columns `metric` and `value`, they are statistics of that value."""
    plain = [column for column in table.having("value") if column.is_given or column.key in words.VALUES]
    is_long = plain and table.having("metric")
    for column in table.having("value", NUMBERS):
        column.role = "ignore" if is_long and column not in plain else "value"


def headers_must_differ(table: Table) -> None:
    """Two columns of one name would be read as one."""
    first: dict[str, Column] = {}
    for column in table.columns:
        if column.role != "ignore" and column.header and first.setdefault(column.header, column) is not column:
            remedy = f"Rename one of them, or leave the second out with --column {column.position}=ignore."
            raise InputError(table.sheet.path, f"two columns are called {column.header!r}", remedy)


TABLE_RULES = (
    a_table_needs_a_header,
    unnamed_text_names_rows_or_is_a_remark,
    unnamed_numbers_count_rows,
    one_column_names_the_callpath,
    repetitions_count_in_small_steps,
    ranks_are_numbered_or_counted,
    statistics.calipers_summaries_are_inclusive,
    statistics.a_total_time_beside_a_self_time_is_inclusive,
    statistics.the_most_central_statistic_is_the_value,
    statistics.n_beside_a_spread_counts_samples,
    recurring_text_is_a_label,
    parameters.a_time_may_have_been_set,
    parameters.parameters_were_set_and_tell_rows_apart,
    other_text_is_a_label_or_a_description,
    other_numbers_are_values,
    headers_must_differ,
)
"""Each sees the roles that those before it gave."""
