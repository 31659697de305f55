"""Summing up what a store holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ..results import Contents
from .records import Source


def contents_of(sources: Iterable[Source]) -> Contents:
    """Count the runs, points and metrics of some inputs."""
    sources = list(sources)
    names = sources[0].parameters if sources else []
    runs: Counter[tuple[float, ...]] = Counter()
    for source in sources:
        for point, count in zip(source.points, source.runs, strict=True):
            runs[tuple(point[source.parameters.index(name)] for name in names)] += count
    units = {name: info.unit for source in sources for name, info in source.metrics.items()}
    return Contents(
        len(sources),
        sum(runs.values()),
        len(runs),
        (min(runs.values(), default=0), max(runs.values(), default=0)),
        {name: sorted({point[k] for point in runs}) for k, name in enumerate(names)},
        dict(sorted(units.items())),
        sorted({source.reader for source in sources}),
    )
