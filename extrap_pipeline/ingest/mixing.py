"""Noticing repetitions that fall into groups, as those of several nights or machines do when they have no labels."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from ..errors import listing
from ..store import Source
from ..store.contents import runs_by_point
from ..store.labels import are_dates
from ..store.records import Entry, Point
from .grouping import grouped
from .names import read_name

# Single repetitions that were ingested one after the other belong apart if they differ by this much.
_SECONDS_APART = 6 * 3600
_RATIO_APART = 1.1
# Repetitions of one ingest belong apart if the same one is larger by this factor at each of so many points.
_RATIO_UNLIKE, _FEWEST_POINTS = 1.25, 3
_REPETITION_FOLDER = re.compile(r"(?i)(?:r|rep|repeat|repetition|run|trial|try|attempt|seed)?[-_=.]?\d{1,3}")

Groups = Mapping[str, Sequence[Source]]


def mixing_warnings(sources: Mapping[str, Source], entries: Mapping[str, Entry]) -> list[str]:
    """A warning if whole series of runs, told apart by their folders, time of ingest or values, are pooled."""
    warning = _by_folder(list(sources.values())) or _by_time(sources, entries) or _by_value(sources.values())
    return [warning] if warning else []


def _by_folder(sources: Sequence[Source]) -> str | None:
    paths = [Path(source.path) for source in sources if Path(source.path).is_absolute()]
    if len(paths) < max(2, len(sources)):
        return None
    level = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    for depth in range(level, min(len(path.parts) for path in paths) - 1):
        groups = grouped((path.parts[depth], source) for source, path in zip(sources, paths, strict=True))
        counts_repetitions = all(map(_REPETITION_FOLDER.fullmatch, groups)) and _most_repetitions(groups) == 1
        if len(_shared_points(groups)) > 1 and not counts_repetitions and not _are_runs(groups):
            label = "night" if are_dates(groups) or all("night" in folder for folder in groups) else "set"
            pattern = shlex.quote(_pattern(label, sources[0], paths[0].parts[depth - 1], paths[0].parts[depth + 1]))
            return (
                f"The repetitions fall into {len(groups)} groups by folder ({listing(sorted(groups), 4)}), and are "
                f"pooled. If these are different nights, machines or inputs, a change between them counts as noise. "
                f"To keep them apart, use --pattern {pattern} with a new --store."
            )
    return None


def _are_runs(folders: Iterable[str]) -> bool:
    """Whether each folder is named like a single repetition of a run, as `app.r1` is."""
    return all(re.search(r"(?i)[._-](?:r|rep)\d+$", folder) for folder in folders)


def _pattern(label: str, source: Source, above: str, below: str) -> str:
    """A pattern that takes the label from a folder, and reads the name below it as it was read without one."""
    text = below
    for parameter in read_name(below).parameters:
        text = re.sub(rf"(?<![A-Za-z])({re.escape(parameter)}[=_-]?)\d+(?![.,]?\d)", rf"\1{{{parameter}}}", text)
    text = re.sub(r"(?<![A-Za-z])(r|rep)\d+", r"\1{rep}", text, count=1)
    is_complete = bool(source.fixed) and all(f"{{{parameter}}}" in text for parameter in source.fixed)
    field = f"{{{label}:label}}"
    return f"{field}/{text}" if is_complete and not re.search(r"\d", text) else f"{above}/{field}"


def _by_time(sources: Mapping[str, Source], entries: Mapping[str, Entry]) -> str | None:
    batches = grouped((entries[name].ingested, source) for name, source in sources.items())
    groups = {str(time): batch for time, batch in batches.items() if len(batches) > 1 and len(runs_by_point(batch)) > 1}
    times = sorted(map(float, groups))
    if len(_shared_points(groups)) < 2:
        return None
    repeated = sum(max(runs_by_point(batch).values()) > 1 for batch in groups.values())
    if repeated < 2 and times[-1] - max(times[0], min(filter(None, times))) < _SECONDS_APART and _agree(groups):
        return None
    dates = (f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M}" if time else "earlier" for time in times)
    return (
        f"The repetitions fall into {len(groups)} groups by time of ingest ({listing(dates, 4)}), and are pooled. "
        "If the program or the machine changed in between, the change counts as noise. To keep them apart, give each "
        "a label such as --label night=$(date +%F), with a new --store."
    )


def _by_value(sources: Iterable[Source]) -> str | None:
    """What looks like a repetition, a date or a hash in a name may be a setting, as in `data10` and `data20`."""
    runs: dict[Point, list[tuple[str, float]]] = defaultdict(list)
    for source in sources:
        if sum(source.runs) == 1 and source.metrics:
            metric = source.metrics.get("time") or source.metrics[min(source.metrics)]
            runs[source.named_points()[0]].append((source.path, metric.total))
    repeated = [sorted(found) for found in runs.values() if len(found) > 1]
    for first, other in pairwise(zip(*repeated, strict=False)) if len(repeated) >= _FEWEST_POINTS else ():
        for low, high in (first, other), (other, first):
            if all(0 < _RATIO_UNLIKE * a < b for (_, a), (_, b) in zip(low, high, strict=True)):
                return (
                    f"{low[0][0]} and {high[0][0]} are pooled as repetitions, but the second is over "
                    f"{_RATIO_UNLIKE - 1:.0%} larger, and so are its like at all other points. If their names differ "
                    "in a setting, give it a field in --pattern, with a new --store."
                )
    return None


def _agree(groups: Groups) -> bool:
    """Whether no group's runs are all larger, in some metric, than the other runs at the same points."""
    totals: dict[tuple[str, str], dict[Point, float]] = defaultdict(dict)
    for group, sources in groups.items():
        for source in (source for source in sources if sum(source.runs) == 1):
            for metric, info in source.metrics.items():
                totals[metric, group][source.named_points()[0]] = info.total
    first: dict[str, dict[Point, float]] = {}
    for (metric, _), own in totals.items():
        other = first.setdefault(metric, own)
        ratios = [own[point] / other[point] for point in own if other.get(point)]
        if len(ratios) > 1 and (min(ratios) > _RATIO_APART or max(ratios) < 1 / _RATIO_APART):
            return False
    return True


def _most_repetitions(groups: Groups) -> int:
    return max(max(runs_by_point(sources).values()) for sources in groups.values())


def _shared_points(groups: Groups) -> list[Point]:
    """The points at which several groups measure the same metric, of those groups that have several points."""
    counts: Counter[tuple[Point, str]] = Counter()
    for sources in (sources for sources in groups.values() if len(groups) > 1 and len(runs_by_point(sources)) > 1):
        counts.update({(point, metric) for s in sources for point in s.named_points() for metric in s.metrics})
    return list({point for (point, _), count in counts.items() if count > 1})
