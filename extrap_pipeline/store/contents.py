"""A summary of what a store holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .records import Source


@dataclass(frozen=True)
class Contents:
    """What a store holds. A run is one repetition at one point; an input is a profile or a table."""

    inputs: int
    runs: int
    points: int
    repetitions: tuple[int, int]  # the fewest and the most at one point
    parameters: dict[str, list[float]]  # the values of each; one with a single value is not modeled
    metrics: dict[str, str]  # with their units
    readers: list[str]

    @classmethod
    def of(cls, sources: Iterable[Source]) -> Contents:
        """Sum up the inputs of a store."""
        sources = list(sources)
        names = sources[0].parameters if sources else []
        runs: Counter[tuple[float, ...]] = Counter()
        for source in sources:
            for point, count in zip(source.points, source.runs, strict=True):
                runs[tuple(point[source.parameters.index(name)] for name in names)] += count
        units = {name: info.unit for source in sources for name, info in source.metrics.items()}
        return cls(
            len(sources),
            sum(runs.values()),
            len(runs),
            (min(runs.values(), default=0), max(runs.values(), default=0)),
            {name: sorted({point[k] for point in runs}) for k, name in enumerate(names)},
            dict(sorted(units.items())),
            sorted({source.reader for source in sources}),
        )
