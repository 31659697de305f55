"""From the lines that regular expressions match to a table."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from extrap_pipeline.errors import InputError, UsageError, counted, listing
from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import ReadOptions

from ..tables import titles
from ..tables.cells import is_missing, is_number, parse_number
from ..tables.melting import to_samples
from ..tables.sheet import Sheet
from ..tables.titles import Dimension, Title
from .matching import LogMatch, read_lines, search, shortened, with_groups

_RUNNING_CLOCK = (
    "A time rises from each match to the next, so it is taken for a running clock, and only its last value counts. "
    "If these are different runs or steps, add a named group that tells them apart."
)
_LINES_SHOWN = 8
_MATCHES_SHOWN = 12


def extract(path: Path, options: ReadOptions) -> Samples:
    """Read a log with the expressions of `--extract`."""
    lines = read_lines(path)
    patterns = compiled(path, options.extract, lines)
    found = search(path, patterns, lines)
    names = list(dict.fromkeys(name for pattern in patterns for name in pattern.groupindex))
    values = _value_groups(names, found, options)
    counts = Counter(one.pattern for one in found)
    idle = [k for k in range(len(patterns)) if not counts[k]]
    rows = rows_of(found, values)
    if needed := [k for k in idle if not (rows and values & patterns[k].groupindex.keys())]:
        cause = f"no line matches the expression '{options.extract[needed[0]]}'"
        raise InputError(path, cause, f"Check it, and that the run finished.\nThe file starts with:{_start(lines)}")
    if not rows:
        raise InputError(
            path, "no match has a number for a value", f"Check the expression.\nThe file starts with:{_start(lines)}"
        )
    notes = [f"No line matches the expression '{options.extract[k]}'." for k in idle]
    if len(final := _without_running_clocks(rows, values)) < len(rows):
        rows, notes = final, [*notes, _RUNNING_CLOCK]
    samples = tabulate(path, rows, found, values, options)
    remarks = list(samples.remarks)
    if options.explain:
        summary = listing(f"{counted(counts[k], 'time')} for {listing(p.groupindex)}" for k, p in enumerate(patterns))
        remarks.insert(0, f"--extract matched {summary}. {preview(found, lines)}")
    return replace(samples, notes=[*notes, *samples.notes], remarks=remarks)


def compiled(path: Path, expressions: Sequence[str], lines: Sequence[str]) -> list[re.Pattern[str]]:
    """The expressions of `--extract`, each of which must have a named group."""
    patterns = []
    for text in expressions:
        try:
            patterns.append(with_groups(text))
        except ValueError as error:
            cause = f"The expression '{text}' cannot be used: {error}"
            raise UsageError(f"{cause}. {path} starts with:{_start(lines)}") from error
    return patterns


def tabulate(
    path: Path,
    rows: Sequence[LogMatch],
    found: Sequence[LogMatch],
    values: Collection[str],
    options: ReadOptions,
    hidden: Collection[str] = (),
) -> Samples:
    """Read the rows as a table with a column for each group that was found."""
    names = sorted(
        dict.fromkeys(name for one in found for name in one.groups if name not in hidden), key=values.__contains__
    )
    columns = [pa.chunked_array([_cells(name, rows, found, values)], pa.string()) for name in names]
    sheet = Sheet(path, names, columns, lambda row: f"line {rows[row].line}")
    return to_samples(sheet, replace(options, columns={**_roles(names, values, found), **options.columns}))


def _value_groups(names: Sequence[str], found: Sequence[LogMatch], options: ReadOptions) -> set[str]:
    """The groups that hold measurements: those named so, or else those with fractions, or else the last one."""
    given = {name for name in names if options.columns.get(name, "").startswith("value")}
    free = [Title.of(name) for name in names if name not in options.columns]
    free = [title for title in free if not title.is_parameter and title.key not in titles.CALLPATHS]
    named = {title.text for title in free if title.dimension.is_time or title.key in titles.VALUES} - {"t"}
    likely = {title.text for title in free if title.phases or title.dimension == Dimension.RATIO}
    if given or named:
        return given | named | likely
    numbers = {name: text for one in found for name, text in one.groups.items() if is_number(text)}
    fractions = {title.text for title in free if not numbers.get(title.text, "0").isdecimal()}
    return likely | fractions or {title.text for title in [t for t in free if t.text in numbers][-1:]}


def rows_of(found: Sequence[LogMatch], values: Collection[str]) -> list[LogMatch]:
    """The matches with a value, with the groups set so far. Different values of one thing share a row."""
    rows: list[LogMatch] = []
    context: dict[str, str] = {}
    latest: dict[object, dict[str, str]] = {}
    for one in sorted(found, key=lambda one: (one.line, any(name in values for name in one.groups))):
        own = {name: text for name, text in one.groups.items() if name in values}
        if not own:
            context |= one.groups
        elif any(is_missing(text) or re.search(r"\d", text) for text in own.values()):  # and so is no header
            groups = {**context, **one.groups}
            key = tuple(sorted(pair for pair in groups.items() if pair[0] not in values))
            if key in latest and not own.keys() & latest[key].keys():
                latest[key] |= own
            else:
                latest[key] = groups
                rows.append(LogMatch(one.line, one.pattern, groups))
    return rows


def _without_running_clocks(rows: Sequence[LogMatch], values: Collection[str]) -> list[LogMatch]:
    """A time that rises from each match to the next is the clock so far, and only its last reading counts."""
    clocks = [name for name in values if Title.of(name).dimension.is_time]
    series = defaultdict(list)
    for row in rows:
        series[frozenset(pair for pair in row.groups.items() if pair[0] not in values)].append(row)

    def is_running(own: Sequence[LogMatch], name: str) -> bool:
        times = [(number := parse_number(row.groups.get(name, ""))) and number.with_point for row in own]
        known = [time for time in times if time is not None]
        return len(known) == len(own) and known == sorted(known) and known[-1] > 2 * known[0] and len({*known}) > 3

    running = (own for own in series.values() if len(own) > 3 and any(is_running(own, name) for name in clocks))
    earlier = {id(row) for own in running for row in own[:-1]}
    return [row for row in rows if id(row) not in earlier]


def _cells(name: str, rows: Sequence[LogMatch], found: Sequence[LogMatch], values: Collection[str]) -> list[str]:
    """A group's column. What has one value in the whole file holds for all rows, wherever it stands."""
    if Title.of(name).key in titles.CALLPATHS:  # a row without one is named after its value
        return [row.groups.get(name) or next(key for key in row.groups if key in values) for row in rows]
    texts = {one.groups[name] for one in found if name in one.groups}
    default = texts.pop() if len(texts) == 1 and name not in values else ""
    return [row.groups.get(name, default) for row in rows]


def _roles(names: Sequence[str], values: Collection[str], found: Sequence[LogMatch]) -> dict[str, str]:
    """A number that is set for the rows below it is a parameter, though one file holds only one of its values."""
    above = [one.groups for one in found if one.groups.keys().isdisjoint(values)]
    settings = {name: text for groups in above for name, text in groups.items() if name in names}
    known = titles.REPETITIONS | titles.LOCATIONS | titles.BOOKKEEPING | titles.CATEGORIES | {*titles.CALLPATHS}
    roles = {name: "parameter" for name, text in settings.items() if is_number(text) and name.lower() not in known}
    return roles | {name: "value" for name in names if name in values and not Title.of(name).dimension.is_time}


def preview(found: Sequence[LogMatch], lines: Sequence[str]) -> str:
    """The first lines that matched, with what each group took from them."""
    shown = [
        f"\n  line {one.line}: {shortened(lines[one.line - 1])}\n    gives "
        + ", ".join(f"{name}={text}" for name, text in one.groups.items())
        for one in found[:_MATCHES_SHOWN]
    ]
    if len(found) > len(shown):
        shown.append(f"\n  and {len(found) - len(shown):,} more")
    return "These lines matched:" + "".join(shown)


def _start(lines: Sequence[str]) -> str:
    return "".join(f"\n  {shortened(line)}" for line in [line for line in lines[:100] if line.strip()][:_LINES_SHOWN])
