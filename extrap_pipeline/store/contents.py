"""Summing up what a store holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ..results import Contents
from .records import Point, Source


def runs_by_point(sources: Iterable[Source]) -> Counter[Point]:
    """How many runs each point has."""
    runs: Counter[Point] = Counter()
    for source in sources:
        runs.update(dict(zip(source.named_points(), source.runs, strict=True)))
    return runs


def contents_of(sources: Iterable[Source]) -> Contents:
    """Count the runs, points and metrics of some inputs."""
    sources = list(sources)
    names = sources[0].parameters if sources else []
    runs = runs_by_point(sources)
    units = {name: info.unit for source in sources for name, info in source.metrics.items()}
    return Contents(
        len(sources),
        sum(runs.values()),
        len(runs),
        (min(runs.values(), default=0), max(runs.values(), default=0)),
        {name: sorted({dict(point)[name] for point in runs}) for name in names},
        dict(sorted(units.items())),
        sorted({source.reader for source in sources}),
    )
