"""Reading a log by a recipe: as with `--extract`, and with what the recipe knows about its timers."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import SUM_OF_ALL, Samples, escape
from extrap_pipeline.reader import ReadOptions

from ..tables import titles
from ..tables.cells import to_number
from .extraction import preview, rows_of, tabulate
from .matching import LogMatch, search
from .recipes import Recipe

_UNFINISHED = "Check that the run finished and that the file was copied whole."
_EXTREMES = ("minimum", "maximum")
_NUMBER = re.compile(r"\b\d+\b")


def read_timers(path: Path, lines: Sequence[str], recipe: Recipe, options: ReadOptions) -> Samples:
    """The values of each run in a log."""
    searched = _titled(path, lines, recipe.separator) if recipe.separator else lines
    inside = set(_table_lines(path, lines, recipe))
    parts = (part for one in search(path, recipe.extract, searched) for part in _by_metric(one, recipe.units))
    found = [one for one in parts if one.line in inside or "value" not in one.groups]
    starts = [number for number, line in enumerate(lines, 1) if recipe.start.search(line)] if recipe.start else []
    _give_callpaths(found, starts, recipe.total)
    # Below a header, each line stands for itself, and inherits nothing from those above.
    blocks = [list(own) for _, own in groupby(found, attrgetter("line"))] if recipe.separator else [found]
    rows = _merged(path, [row for block in blocks for row in rows_of(block, {"value"})], starts, recipe)
    if not rows:
        raise InputError(path, f"it looks like a log of {recipe.name}, but has no timers", _UNFINISHED)
    if recipe.end and not any(map(recipe.end.search, lines[max(row.line for row in rows) - 1 :])):
        raise InputError(path, f"it ends before the job of {recipe.name} does", _UNFINISHED)

    # Metadata that differs between the runs of one log becomes a column, so that these runs are not pooled.
    stated = {name: {row.groups.get(name, "") for row in rows} - {""} for name in recipe.metadata}
    metadata = {name: min(texts) for name, texts in stated.items() if len(texts) == 1}
    hidden = {*_EXTREMES, *_echoes(rows), *(name for name in stated if len(stated[name]) < 2)}

    callpaths = sorted({row.groups["callpath"] for row in rows if "callpath" in row.groups})
    total = next((name for name in callpaths if name.lower() == recipe.total.lower()), None)
    whole = options.total or total or ("none" if recipe.nested else "sum")
    samples = tabulate(path, rows, found, {"value"}, replace(options, total=whole), hidden)
    if any("maximum" in row.groups for row in rows) and len(rows) == len(samples.value):
        minimum, maximum = (np.array([_number(path, row, name) for row in rows]) for name in _EXTREMES)
        samples = replace(samples, minimum=minimum, maximum=maximum)
    remarks = [f"Read with the recipe {recipe.name}."]
    if options.explain:
        remarks.append(preview(rows, lines))
    wholes = {**samples.wholes, **dict.fromkeys(list(recipe.units)[1:], SUM_OF_ALL)}  # The total is the first metric's.
    return replace(samples, units={**samples.units, **recipe.units}, metadata=metadata, remarks=remarks, wholes=wholes)


def _titled(path: Path, lines: Sequence[str], separator: str) -> list[str]:
    """The rows below a header, rewritten as `|title=cell|title=cell` for the expressions."""
    header, rows = lines[0].split(separator), [""]
    for number, line in enumerate(lines[1:], 2):
        cells = line.split(separator) if line.strip() and line != lines[0] else []
        if cells and len(cells) != len(header):
            raise InputError(path, f"line {number} has {len(cells)} cells, and the header {len(header)}", _UNFINISHED)
        rows.append("".join(f"|{title.strip()}={cell.strip()}" for title, cell in zip(header, cells, strict=False)))
    return rows


def _table_lines(path: Path, lines: Sequence[str], recipe: Recipe) -> Iterator[int]:
    """The numbers of the lines in which values count."""
    if not recipe.between:
        yield from range(1, len(lines) + 1)
        return
    first, last = recipe.between
    is_inside = False
    for number, line in enumerate(lines if lines[-1] else lines[:-1], 1):
        is_inside = is_inside or bool(first.search(line))
        if is_inside:
            yield number
            is_inside = not last.search(line)
    if is_inside:
        raise InputError(path, f"it ends before the timers of {recipe.name} do", _UNFINISHED)


def _by_metric(match: LogMatch, metrics: Collection[str]) -> Iterator[LogMatch]:
    """One match for each value that a match has. A minimum and a maximum belong to the first metric."""
    rest = {name: text for name, text in match.groups.items() if name not in metrics}
    if len(rest) == len(match.groups):
        yield match
    for metric in metrics:
        if metric in match.groups:
            yield LogMatch(match.line, match.pattern, {**rest, "metric": metric, "value": match.groups[metric]})
        rest = {name: text for name, text in rest.items() if name not in _EXTREMES}


def _give_callpaths(found: Sequence[LogMatch], starts: Sequence[int], total: str) -> None:
    """Give the matches whole call paths, and processes for cores.

    A value without a name belongs to its section, or else is the total. A number in the name of a section often states
    the size of the run. It becomes `#`, unless it tells two apart.
    """
    sections = {(bisect_right(starts, one.line), one.groups["section"]) for one in found if "section" in one.groups}
    alike = Counter((run, _NUMBER.sub("#", name)) for run, name in sections)
    section, threads = "", 1.0
    for one in found:
        groups = one.groups
        threads = (to_number(groups["threads"]) or 1) if "threads" in groups else threads
        if cores := groups.pop("cores", ""):
            groups["processes"] = f"{to_number(cores) / threads:.0f}"
        if own := groups.pop("section", ""):
            masked = _NUMBER.sub("#", own)
            section = masked if alike[bisect_right(starts, one.line), masked] == 1 else own
        if timer := next((groups.pop(name) for name in titles.CALLPATHS if name in groups), ""):
            groups["callpath"] = escape(f"{section}: {timer}" if section else timer)
        elif (own or total) and "value" in groups:
            groups["callpath"] = escape(section if own else total)


def _merged(path: Path, rows: list[LogMatch], starts: Sequence[int], recipe: Recipe) -> list[LogMatch]:
    """One row for each timer of a run: the sum of its rows, or the last. All get the last metadata of their run."""
    if not recipe.repeated:
        return rows
    numbers = {"value", *_EXTREMES}
    ignored = {*numbers, *recipe.metadata}
    merged: dict[tuple[int, object], LogMatch] = {}
    metadata: dict[int, dict[str, str]] = defaultdict(dict)
    for row in rows:
        run = bisect_right(starts, row.line)
        metadata[run] |= {name: text for name, text in row.groups.items() if name in recipe.metadata}
        key = run, tuple(sorted(pair for pair in row.groups.items() if pair[0] not in ignored))
        if key in merged and recipe.repeated == "sum":
            for name in numbers & row.groups.keys():
                row.groups[name] = repr(_number(path, merged[key], name) + _number(path, row, name))
        merged[key] = row
    for (run, _), row in merged.items():
        row.groups.update(metadata[run])
    return list(merged.values())


def _number(path: Path, row: LogMatch, group: str) -> float:
    try:
        return float(row.groups.get(group, "nan"))
    except ValueError as error:
        raise InputError(path, f"line {row.line}: {row.groups[group]!r} is not a number", _UNFINISHED) from error


def _echoes(rows: Sequence[LogMatch]) -> list[str]:
    """The groups that only repeat the number of processes, as a parameter of a ReFrame test often does."""
    names = rows[0].groups.keys() - {"p", "value"}
    return [name for name in names if all(row.groups.get(name) == row.groups.get("p") for row in rows)]
