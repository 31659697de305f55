"""What each column of values holds: a metric, a call path, a repetition, a rank, or one value of a parameter."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from extrap_pipeline.vocabulary import counts_resources, counts_up, key_of, seconds_per

from . import titles as words
from .cells import is_number, to_number
from .columns import Column, Table
from .repetitions import UNLIKE
from .titles import Dimension, Title

TIME, UNNAMED = "time", "value"

_NUMBERED = re.compile(r"(?:(\D*?)[ _=#]*)(\d[\d.]*[kKMG]?i?)(?:[ _]*([^\W\d]+))?")


@dataclass(frozen=True)
class Meaning:
    """What all values of one column share. An empty name leaves it to the row."""

    column: Column
    callpath: str = ""
    metric: str = ""
    repetition: int | None = None
    location: int | None = None
    point: Mapping[str, float] = field(default_factory=dict)

    def describe(self, units: Mapping[str, str]) -> str:
        """The role, for the user."""
        unit = f" in {units[self.metric]}" if self.metric in units else ""
        kinds = {"call path": self.callpath or None, "repetition": self.repetition, "rank": self.location}
        each = [kind for kind, given in kinds.items() if given is not None] + [f"value of {n}" for n in self.point]
        role = "inclusive value" if self.column.is_inclusive else "value"
        metric = "" if self.metric in ("", UNNAMED) else f" of {self.metric}"
        return f"{role}{metric}{unit}, one column per {each[0]}" if each else f"{role}{unit}"


def meanings(table: Table) -> list[Meaning]:
    """One meaning for each column of values. The first is of the metric to rank by."""
    values, has_metric = table.having("value"), table.having("metric")
    if series := _numbered_series(table):
        return [replace(meaning, metric="") for meaning in series] if has_metric else series
    if has_metric and len(values) == 1:
        return [Meaning(values[0])]
    if table.having("callpath"):
        return _told_apart([Meaning(column, metric=column.called) for column in sorted(values, key=_preference)])
    if has_metric:
        return _told_apart([Meaning(column, callpath=column.title.name) for column in values])
    return _told_apart(_wide(values))


def _told_apart(found: list[Meaning]) -> list[Meaning]:
    """Columns such as `time [s]` and `time [%]` go by their whole headers."""
    if len({(one.callpath, one.metric) for one in found}) == len(found):
        return found
    return [
        replace(one, callpath=one.column.header) if one.callpath else replace(one, metric=one.column.header)
        for one in found
    ]


def doubts(found: Sequence[Meaning]) -> Iterator[str]:
    """What was assumed about the metric to rank by, though the header leaves it open."""
    main, column = found[0], found[0].column
    has_wall_time = any({"wall", "elapsed"} & {*one.column.title.words} for one in found[1:])
    if main.point and is_number(column.header) and not column.is_given and main.metric:
        yield f"The header has bare numbers. They are taken for values of {min(main.point)}, and the cells for times."
    if column.key == TIME and has_wall_time and not (column.is_given or main.callpath):
        yield f"If {column.title.text!r} is a simulated time, pass {column.option('ignore')}."


def _preference(column: Column) -> tuple[bool, ...]:
    """Rank by what the user named, a function's own time, the wall time, any time, or the first measured column."""
    kind, title = column.dimension, column.title
    signs = (
        column.is_given,
        kind.is_time or not column.is_inclusive,
        kind.is_time and any(word.startswith(("self", "exc")) for word in title.words),
        (kind.is_time or title.key in words.CENTRES) and not column.is_inclusive,
        title.key == TIME,
        kind == Dimension.WHOLE_TIME or title.key in words.CENTRES,
        kind.is_time and kind != Dimension.TIME_PER,
        kind.is_time,
        not title.is_parameter,
        "%" not in title.text + column.unit,
        kind == Dimension.RATIO or not column.is_whole,
        kind != Dimension.AMOUNT,
    )
    return tuple(not sign for sign in signs)


def _wide(values: list[Column]) -> list[Meaning]:
    """Columns are the call paths of one metric only if they are of one kind. Any other is a metric of its own."""
    free = [column for column in values if not column.name]
    whole = min(_of_dimension(free, Dimension.WHOLE_TIME), key=_preference, default=None)
    unknown = _of_unknown_kind(free)
    if parts := _timed_parts(free, whole, unknown):
        shared = dict.fromkeys([whole, *parts], TIME)
    elif len(unknown) > 1 and not any(column.dimension.is_time for column in free):
        shared = dict.fromkeys(unknown, UNNAMED)
    else:
        shared = {}
    ordered = sorted(values, key=lambda column: (column not in shared, _preference(column)))
    return [Meaning(one, one.title.name, shared[one]) if one in shared else _alone(one, whole) for one in ordered]


def _alone(column: Column, whole: Column | None) -> Meaning:
    """`--column solve=value:time` makes a column a call path of that metric. Any other is a metric itself."""
    title = column.title
    if column.name not in ("", title.name) and not title.is_total and not title.is_known:
        return Meaning(column, title.name, column.name)
    is_time = column is whole and title.key not in {*words.TIMES, *words.CENTRES}
    return Meaning(column, metric=TIME if is_time else column.called)


def _of_dimension(columns: list[Column], dimension: Dimension) -> list[Column]:
    return [column for column in columns if column.dimension == dimension]


def _of_unknown_kind(columns: list[Column]) -> list[Column]:
    """The columns whose header names no quantity. Beside fractions, whole numbers are counts and do not belong."""
    unknown = [column for column in _of_dimension(columns, Dimension.UNKNOWN) if not column.title.is_known]
    if all(column.is_whole for column in unknown):
        return unknown
    return [column for column in unknown if column.title.phases or not column.is_whole]


def _timed_parts(columns: list[Column], whole: Column | None, unknown: list[Column]) -> list[Column]:
    """The columns that hold the times of the program's parts."""
    named = [one for one in _of_dimension(columns, Dimension.NAMED_TIME) if not (whole and _dwarfs(one, whole))]
    parts = named + [column for column in unknown if column.title.phases or (named and column.title.is_total)]
    if whole or not parts:
        return parts
    return parts + (_of_dimension(columns, Dimension.CLOCK) if named else unknown)


def _dwarfs(column: Column, whole: Column) -> bool:
    """What is mostly over twice the whole time is no part of it, but a rate such as `updates_s`, or a baseline."""
    own, other = seconds_per(column.unit), seconds_per(whole.unit)
    is_larger = column.numbers * (own / other if own and other else 1) > 2 * whole.numbers
    return not column.title.phases and bool(np.mean(is_larger) > 0.5)


def _numbered_series(table: Table) -> list[Meaning]:
    """Headers that differ only in a number: `run1, run2`, `rank 0, rank 1`, `p=2, p=4` or `2, 4, 8`."""
    values, taken = table.having("value"), {column.key for column in table.having("parameter")}
    stem, numbers = _numbered_headers(values)
    metric = stem if stem in words.QUANTITIES else TIME
    series = [(Meaning(column, metric=column.name or metric), number) for column, number in numbers.items()]
    others = [column for column in values if column not in numbers]
    if series and _are_repetitions(stem, numbers, taken):
        first = int(min(numbers.values()))
        summaries = [Meaning(one, "", _summary_name(one, metric), first) for one in others]
        return [replace(meaning, repetition=int(number)) for meaning, number in series] + summaries
    return [] if others else _ranks_or_points(stem, series, taken)


def _summary_name(column: Column, metric: str) -> str:
    return f"{column.header} (summary)" if column.called == metric else column.called


def _numbered_headers(values: list[Column]) -> tuple[str, dict[Column, float]]:
    """The word that the numbered headers share, and the number of each. There are none unless they form one series."""
    matches = {column: match for column in values if (match := _NUMBERED.fullmatch(column.title.name))}
    numbers = {column: to_number(match[2]) for column, match in matches.items() if is_number(match[2])}
    stems = {key_of(match[1] + (match[3] or "")) for match in matches.values()}
    stems = {stem for stem in stems if not {f"{stem}s", f"{stem}es"} & stems}  # `1 thread` beside `2 threads`
    is_series = len(stems) == 1 and len(matches) == len(set(numbers.values())) > 1
    return (stems.pop(), numbers) if is_series else ("", {})


def _are_repetitions(stem: str, numbers: Mapping[Column, float], taken: set[str]) -> bool:
    """`run1, run2` are. So are `time1, time2`, or `1, 2` beside a parameter, if their values are alike."""
    if stem in words.REPETITIONS | {"r"}:
        return all(number % 1 == 0 and number < 2**31 for number in numbers.values())
    names_value = stem in words.TIMES | words.VALUES | words.QUANTITIES if stem else bool(taken)
    cells = np.array([column.numbers for column in numbers])
    are_alike = np.mean(np.fmax.reduce(cells) / UNLIKE > np.fmin.reduce(cells)) <= 0.5
    return names_value and counts_up(numbers.values()) and bool(are_alike)


def _ranks_or_points(stem: str, series: list[tuple[Meaning, float]], taken: set[str]) -> list[Meaning]:
    if stem in words.LOCATIONS and counts_up(number for _, number in series):
        return [replace(meaning, location=int(number)) for meaning, number in series]
    if stem:
        is_setting = (
            Title.of(stem).is_parameter or Title.of(f"{stem}s").is_parameter or "=" in series[0][0].column.header
        )
        names = stem if is_setting else ""
    else:
        names = "n x" if any(map(counts_resources, taken)) else "p n x"
    name = next((name for name in names.split() if name not in taken), None)
    return [replace(meaning, point={name: number}) for meaning, number in series] if name else []
