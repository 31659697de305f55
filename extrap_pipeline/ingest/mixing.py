"""Repetitions that fall into groups, as those of several nights, machines or thread counts do when nothing parts them.

Where the values of the groups differ alike at every point, ingest stops. Other groups may get a warning.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from statistics import fmean

from ..core.settings import to_number
from ..errors import UsageError, listing
from ..store import Source
from ..store.contents import runs_by_point
from ..store.labels import are_dates
from ..store.models import time_metric
from ..store.records import Entry, Point
from ..vocabulary import counts_processes, key_of
from .consistency import shared_points, varying_metadata
from .grouping import grouped
from .names import read_name

_RATIO_APART = 1.1
_RATIO_OF_REPETITIONS = 1.25
"""Groups that are named like repetitions must differ by more."""
_FEWEST_POINTS = 3
_SECONDS_APART = 6 * 3600
_RUNS_PER_VALUE = 4
"""Metadata with so few values among repetitions may be a setting. With more, it is a host name or a result."""
_COUNTS = {"processes": ("p", "process counts"), "threads": ("threads", "thread counts")}
_REPETITION_FOLDER = re.compile(r"(?i)(?:r|rep|repeat|repetition|run|trial|try|attempt|seed)?[-_=.]?\d{1,3}")

_Groups = Mapping[str, Sequence[Source]]


@dataclass(frozen=True)
class _Grouping:
    """One way in which the runs at the same points fall into groups."""

    by: str
    groups: _Groups
    options: Mapping[str, str]  # that keep the groups apart, by what each assumes
    is_doubtful: bool = True  # also where the values agree
    ratio: float = _RATIO_APART
    stops: bool | None = None  # whatever the values are

    def describe(self, difference: str) -> str:
        names = listing(self.groups, 4)
        return f"The repetitions fall into {len(self.groups)} groups by {self.by} ({names}){difference}."


def check_repetitions(
    sources: Mapping[str, Source], entries: Mapping[str, Entry], apart: Sequence[str] | None = None
) -> list[str]:
    """A warning about groups of repetitions. With `apart`, groups that differ raise `UsageError`.

    `apart` are the further arguments that an option needs, which name a new store if this one has runs.
    """
    warnings = []
    for grouping in _groupings(sources, entries):
        difference = _difference(grouping)
        if apart is not None and (bool(difference) if grouping.stops is None else grouping.stops):
            lines = [" ".join([f"{meaning}: {option}", *apart]) for meaning, option in grouping.options.items()]
            cause = f"{grouping.describe(difference)} They are not pooled."
            raise UsageError("\n".join([cause, *lines, "If they are repetitions all the same: --pool"]))
        if difference or grouping.is_doubtful:
            meaning, option = next(iter(grouping.options.items()))
            cause = f"{grouping.describe(difference)} They are pooled, so a change between them counts as noise."
            warnings.append(f"{cause} {meaning}, start a new store: {option}")
    return warnings[:1]


def _groupings(sources: Mapping[str, Source], entries: Mapping[str, Entry]) -> Iterator[_Grouping]:
    if shared := list(shared_points(sources.values()).values()):
        yield from _by_metadata(shared)
        yield from _by_folder(list(sources.values()))
        yield from _by_ingest(grouped((entries[name].ingested, source) for name, source in sources.items()))
        yield from _by_name(shared)


def _by_metadata(shared: Sequence[Sequence[Source]]) -> Iterator[_Grouping]:
    """Metadata that differs among the repetitions of a point, and is not unique to each run, may be a setting."""
    runs = list({run.path: run for own in shared for run in own}.values())
    differing = {key for own in shared for key in varying_metadata(own)}
    for key, texts in sorted(varying_metadata(runs).items(), key=lambda item: item[0] not in _COUNTS):
        is_count = key in _COUNTS or counts_processes(key)
        if key in differing and (is_count or len(texts) <= len(runs) // _RUNS_PER_VALUE):
            name, title = _COUNTS.get(key, (key_of(key), key))
            options = {"To keep one group": "--where " + shlex.quote(f"{key}={texts[0]}")}
            if to_number(texts[0]) is not None and (key in _COUNTS or not runs[0].fixed):
                options = {"To make it a parameter": "--param " + shlex.quote(f"{name}=@{key}"), **options}
            groups = {text: [run for run in runs if run.metadata.get(key) == text] for text in texts}
            yield _Grouping(title, groups, options, stops=is_count or None)


def _by_folder(sources: Sequence[Source]) -> Iterator[_Grouping]:
    paths = [Path(source.path) for source in sources]
    if not all(path.is_absolute() for path in paths):  # A DataFrame has no folder.
        return
    level = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    for depth in range(level, min(len(path.parts) for path in paths) - 1):
        groups = _of_several_points(grouped((path.parts[depth], s) for s, path in zip(sources, paths, strict=True)))
        if groups and not all(re.search(r"(?i)[._-](?:r|rep)\d+$", folder) for folder in groups):
            label = "night" if are_dates(groups) or all("night" in folder for folder in groups) else "set"
            above = paths[0].parts[level - 1 : level] + ("*",) * (depth - level)
            pattern = _pattern(label, sources[0], "/".join(above), paths[0].parts[depth + 1])
            options = {"If they are different nights, machines or inputs": f"--pattern {shlex.quote(pattern)}"}
            are_numbered = all(map(_REPETITION_FOLDER.fullmatch, groups)) and not _with_repetitions(groups)
            ratio = _RATIO_OF_REPETITIONS if are_numbered else _RATIO_APART
            yield _Grouping("folder", groups, options, not are_numbered, ratio)


def _pattern(label: str, source: Source, above: str, below: str) -> str:
    """A pattern that takes the label from a folder, and reads the name below it as it was read without one."""
    text = below
    for parameter in read_name(below).parameters:
        text = re.sub(rf"(?<![A-Za-z])({re.escape(parameter)}[=_-]?)\d+(?![.,]?\d)", rf"\1{{{parameter}}}", text)
    text = re.sub(r"(?<![A-Za-z])(r|rep)\d+", r"\1{rep}", text, count=1)
    is_complete = bool(source.fixed) and all(f"{{{parameter}}}" in text for parameter in source.fixed)
    field = f"{{{label}:label}}"
    return f"{field}/{text}" if is_complete and not re.search(r"\d", text) else f"{above}/{field}"


def _by_ingest(batches: Mapping[float, Sequence[Source]]) -> Iterator[_Grouping]:
    """Single repetitions that were ingested one after the other are doubtful only after some hours."""
    times = {
        f"{number}: {datetime.fromtimestamp(time):%Y-%m-%d %H:%M}" if time else "earlier": time
        for number, time in enumerate(sorted(batches), 1)
    }
    if groups := _of_several_points({title: batches[time] for title, time in times.items()}):
        known = [times[title] for title in groups if times[title]]
        is_doubtful = _with_repetitions(groups) > 1 or known[-1] - known[0] >= _SECONDS_APART
        options = {"If the program or the machine has changed, name only the new runs": f"--label night={date.today()}"}
        yield _Grouping("time of ingest", groups, options, is_doubtful)


def _by_name(shared: Sequence[Sequence[Source]]) -> Iterator[_Grouping]:
    """The first runs of all points form a group, and so on. What looks like a date or a hash may be a setting."""
    ranked = grouped(pair for runs in shared for pair in enumerate(sorted(runs, key=lambda run: run.path)))
    groups = {runs[0].path: list({run.path: run for run in runs}.values()) for runs in ranked.values()}
    marks = {run.mark.rpartition(".")[2] for runs in shared for run in runs}
    are_numbered = all(mark.isdecimal() and int(mark) <= 2 * len(groups) for mark in marks)
    are_tables = "" in marks and any(sum(len(run.points) > 1 for run in runs) > 1 for runs in shared)
    if are_tables:
        options = {"To keep one table": f"--pattern {shlex.quote(Path(min(groups)).name)}"}
    else:
        options = {"If the names differ in a setting": "a --pattern with a field for it"}
    yield _Grouping("name", groups, options, are_tables, _RATIO_OF_REPETITIONS, False if are_numbered else None)


def _of_several_points(groups: _Groups) -> _Groups:
    """The groups that have several points, if they share two of them in some metric. Otherwise none."""
    groups = {name: own for name, own in sorted(groups.items()) if len(groups) > 1 and len(runs_by_point(own)) > 1}
    holders = grouped(
        ((point, metric), name)
        for name, own in groups.items()
        for point, metric in {(p, m) for source in own for p in source.named_points() for m in source.metrics}
    )
    return groups if len({point for (point, _), names in holders.items() if len(names) > 1}) > 1 else {}


def _with_repetitions(groups: _Groups) -> int:
    return sum(max(runs_by_point(sources).values()) > 1 for sources in groups.values())


def _difference(grouping: _Grouping) -> str:
    """Words for it, if some groups are larger than all the others at every point that they share. Otherwise ""."""
    metric = time_metric(next(iter(grouping.groups.values()))[0].metrics)
    sizes: dict[tuple[Point, str], dict[str, list[float]]] = {}
    for name, sources in grouping.groups.items():
        for source in sources:
            for point, total in zip(source.named_points(), source.totals_of(metric), strict=False):
                sizes.setdefault((point, source.series), {}).setdefault(name, []).append(total)
    cells = [{name: fmean(totals) for name, totals in own.items()} for own in sizes.values() if len(own) > 1]
    cells = [cell for cell in cells if min(cell.values()) > 0]
    relative = grouped(
        (name, size / mean) for cell in cells for mean in [fmean(cell.values())] for name, size in cell.items()
    )
    effects = sorted((fmean(own), name) for name, own in relative.items())
    gap = max(range(1, len(effects)), key=lambda k: effects[k][0] / effects[k - 1][0], default=0)
    larger = {name for _, name in effects[gap:]}
    ratios = [
        min(cell[name] for name in cell.keys() & larger) / max(cell[name] for name in cell.keys() - larger)
        for cell in cells
        if cell.keys() & larger and cell.keys() - larger
    ]
    if len(ratios) < _FEWEST_POINTS or min(ratios) <= grouping.ratio:
        return ""
    return f", and {metric} is {min(ratios) - 1:.0%} or more larger in {listing(sorted(larger), 2)} at every point"
