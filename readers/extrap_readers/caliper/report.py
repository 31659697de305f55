"""The table that Caliper's `runtime-report` prints, also in the middle of a job's log."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from extrap_pipeline.errors import InputError

from ..sparse_profile import COPY_AGAIN
from . import REPORT_HEADER
from .attributes import Attribute
from .formats import NUMBER
from .records import PRECISE_MEAN, Records

_CELL = re.compile(r"\S+")
_EXCLUSIVE_TIMES = ("Time (E)", "Exclusive time")
_INCLUSIVE_TIMES = ("Time (I)", "Inclusive time")
_MEAN = "Avg time/rank"
_RANK_TIMES = {"Min time/rank": "min", _MEAN: "avg", "Max time/rank": "max"}
_FEWER_RANKS = 1.02  # a mean that is so much above its share is not over all ranks
_ALL_PERCENT = 101  # with room for rounding
_USE_A_PROFILE = "Record with CALI_CONFIG=runtime-profile or spot."


def parse_report(text: str, path: Path) -> Records:
    """The rows of the report. A region's depth is its indentation, and numbers end where their column does."""
    header, *others = list(REPORT_HEADER.finditer(text))
    if others:
        cause = f"It holds {len(others) + 1} reports, which may be of ranks or of runs"
        raise InputError(path, cause, "Give each run its own file, with runtime-report(output=FILE).")
    first_line = text.count("\n", 0, header.start()) + 2
    width = header.start("titles") - header.start()
    below = [_aligned(line, header[0], width) for line in text[header.end() + 1 :].split("\n")]
    lines = _table(below, width, first_line, path)
    ends = sorted({cell.end() for _, line in lines for cell in _CELL.finditer(line, width)})
    titles = {end: header[0][start:end].strip() for start, end in pairwise([width, *ends])}
    if not all(title and not header[0][end : end + 1].strip() for end, title in titles.items()):
        raise InputError(path, "Its numbers do not line up with the titles of its columns", COPY_AGAIN)
    rows: list[dict[str, Any]] = []
    callers: list[tuple[int, str]] = []
    for _, line in lines:
        indentation = len(line) - len(line.lstrip())
        callers = [*(caller for caller in callers if caller[0] < indentation), (indentation, line[:width].strip())]
        cells = {titles[cell.end()]: float(cell[0]) for cell in _CELL.finditer(line, width)}
        rows.append({**cells, "path": [name for _, name in callers]})
    notes = []
    if any("~~" in row["path"][-1] for row in rows):
        notes.append("Caliper shortened some names, which may merge regions. max_column_width=200 keeps them whole.")
    attributes = _attributes(list(titles.values()), rows, notes)
    _count_idle_ranks(rows, any(attribute.inclusive for attribute in attributes))
    renamed = [{"path": row["path"], **{a.name: row[a.alias] for a in attributes if a.alias in row}} for row in rows]
    placed = {f"Line {number}": row for (number, _), row in zip(lines, renamed, strict=True)}
    return Records(placed, attributes, {}, notes)


def _aligned(line: str, header: str, width: int) -> str:
    """Caliper pads names by their bytes, so the numbers after a name with accents stand too far to the left."""
    extra = len(line.encode(errors="replace")) - len(line)
    if not 0 < extra < width or len(line.rstrip()) + extra not in {cell.end() for cell in _CELL.finditer(header)}:
        return line
    return line[: width - extra] + " " * extra + line[width - extra :]


def _table(lines: Sequence[str], width: int, first_line: int, path: Path) -> list[tuple[int, str]]:
    """The numbered lines up to the last with numbers. What follows them belongs to the log."""

    def is_row(line: str) -> bool:
        return line[width - 1 : width] in ("", " ") and all(map(NUMBER.fullmatch, line[width:].split()))

    filled = [(number, line.rstrip()) for number, line in enumerate(lines, first_line) if line.strip()]
    count = next((k for k, (_, line) in enumerate(filled) if not is_row(line)), len(filled))
    if any(line.lstrip().startswith("|-") for _, line in filled[: count + 1]):
        raise InputError(path, "Its report has several rows for one region", _USE_A_PROFILE)
    if any(is_row(line) and len(line[width:].split()) > 1 for _, line in filled[count : count + 2]):
        cause = f"Line {filled[count][0]} interrupts the report"
        raise InputError(path, cause, "Delete that line, or write the report apart with runtime-report(output=FILE).")
    while count and len(filled[count - 1][1]) <= width:
        count -= 1
    return filled[:count]


def _attributes(titles: Sequence[str], rows: Sequence[Mapping[str, Any]], notes: list[str]) -> list[Attribute]:
    """The columns under the names that they have in a profile. Shares, and the same time twice, are left out."""
    has_exclusive = any(title in _EXCLUSIVE_TIMES for title in titles)
    form = "inclusive#" if _RANK_TIMES.keys() & set(titles) and _includes_callees(rows, notes) else ""
    attributes = []
    for title in titles:
        if title in _RANK_TIMES:
            attributes.append(Attribute(f"{_RANK_TIMES[title]}#{form}sum#time.duration", title, "sec"))
        elif title in _EXCLUSIVE_TIMES:
            attributes.append(Attribute("sum#time.duration", title, "sec"))
        elif title in _INCLUSIVE_TIMES and not has_exclusive:
            attributes.append(Attribute("inclusive#sum#time.duration", title, "sec"))
        elif "%" not in title and title not in _INCLUSIVE_TIMES:
            attributes.append(Attribute(title, title))
    return attributes


def _count_idle_ranks(rows: Sequence[dict[str, Any]], inclusive: bool) -> None:
    """Make the mean over the ranks that entered a region the mean over all, which its share of all time gives."""
    title = next((title for row in rows for title in row if title.startswith("Time %")), "")
    timed = [row for row in rows if row.get(title) and row.get(_MEAN, 0) > PRECISE_MEAN]
    if not timed or not (inclusive or abs(sum(row.get(title, 0) for row in rows) - 100) < 1):
        return
    largest = max(timed, key=lambda row: row[title])
    # The least ratio is that of a region which all ranks entered. Small shares have too few digits to tell it.
    per_percent = min(row[_MEAN] / row[title] for row in timed if row[title] >= largest[title] / 20)
    partial = [row for row in timed if row[_MEAN] > _FEWER_RANKS * per_percent * row[title]]
    if inclusive and largest in partial:
        return  # all ranks enter the outermost region, so these shares are not those of the times
    for row in partial:
        row[_MEAN] = per_percent * row[title]


def _includes_callees(rows: Sequence[Mapping[str, Any]], notes: list[str]) -> bool:
    """Older versions print exclusive times per rank, and newer ones inclusive times, under the same titles."""
    longest = {tuple(row["path"]): row.get("Max time/rank", row.get(_MEAN)) for row in rows}
    pairs = [(longest.get(names[:-1]), time) for names, time in longest.items() if len(names) > 1]
    if not pairs or any(caller is not None and callee is not None and callee > caller for caller, callee in pairs):
        return False
    percent = sum(row.get("Time %", 0) for row in rows)
    if percent > _ALL_PERCENT:
        return True
    if percent > 200 - _ALL_PERCENT:
        return False
    notes.append(f"The report does not show whether its times include nested regions, as is assumed. {_USE_A_PROFILE}")
    return True
