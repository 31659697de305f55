"""What the store knows about its inputs."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
import xxhash

from ..profile import SUM_OF_ALL, Floats
from ..results import Skipped
from ..vocabulary import canonical_unit

_REDUCTIONS = ("min", "max", "median", "sum", "active_mean", "main_thread")
VALUE_COLUMNS = ("value", *_REDUCTIONS, "inclusive_mean", *(f"inclusive_{name}" for name in _REDUCTIONS))
RATIO = "ratio"
"""How the values of a derived metric merge if they neither add up nor are extremes."""
Point = tuple[tuple[str, float], ...]
"""The values of all parameters, sorted by their names."""


def digest(*parts: object) -> str:
    """A short hash of values that JSON can hold."""
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True).encode())


@dataclass(frozen=True)
class MetricInfo:
    """A metric's unit, how its values merge (`sum`, `min`, `max` or `RATIO`), and how much of it there is."""

    unit: str
    combine: str
    rows: int
    total: float  # of the sizes of all values
    whole: str | None = SUM_OF_ALL  # as in `Samples.wholes`
    is_main: bool = False
    is_summed: bool = False  # its input holds the sum over all processes
    is_derived: bool = False
    is_rate: bool = False  # a derived one that divides by a time. `program.direction` sets it for others too.

    @property
    def has_data(self) -> bool:
        """False where all values are 0, as they are for the metrics that Score-P declares and never fills."""
        return self.total > 0

    def merged(self, other: MetricInfo) -> MetricInfo:
        """The metric in two inputs together. What one of them must not add up is not added."""
        total = min(self.total + other.total, sys.float_info.max)
        whole = None if self.whole is None or other.whole is None else self.whole or other.whole
        rows, is_main = self.rows + other.rows, self.is_main or other.is_main
        return MetricInfo(self.unit or other.unit, self.combine, rows, total, whole, is_main, self.is_summed)

    def same_unit(self, other: MetricInfo) -> bool:
        """Whether the units agree, however they are spelled. An unknown unit agrees with any."""
        units = {canonical_unit(unit) for unit in (self.unit, other.unit) if unit}
        return len(units) < 2


@dataclass(frozen=True)
class Source:
    """One input in the store. It is the footer of the input's own Parquet file, so the two cannot disagree."""

    path: str
    fingerprint: str  # of the content
    reader: str
    recipe: str  # digest of the options that shaped the rows
    application: str  # the text of the name around its parameters, such as `mm` in `mm.p2.r1`
    mark: str  # what tells this repetition from its siblings by name, such as `r1`
    fixed: dict[str, float]  # the parameters that hold for the whole input and are not among its columns
    parameters: list[str]
    points: list[list[float]]
    repetitions: list[int]  # the first and the last number in use
    runs: list[int]  # how many each point has
    metrics: dict[str, MetricInfo]
    has_locations: bool  # otherwise it gives only the mean over its processes, and perhaps their extremes
    metadata: dict[str, str]
    notes: list[str]
    series: str = ""  # of a table with parameters of its own: a digest that is equal where the call paths are
    remarks: list[str] = field(default_factory=list)
    main_threads: int | None = None  # how many of its locations are main threads; None if unknown
    locations: int | None = None  # threads and streams; None if unknown
    reader_version: str = ""  # empty if unknown
    processes: list[int] = field(default_factory=list)  # at each point, if it has locations; empty if unknown
    columns: list[str] = field(default_factory=list)  # those of `VALUE_COLUMNS` that it fills
    has_loose_application: bool = False  # it may have fewer or more words than the name gives today
    totals: dict[str, list[float]] = field(default_factory=dict)  # of its main metric in a run at each point
    has_tree: bool = False  # its reader gave a `Profile`

    def totals_of(self, metric: str) -> list[float]:
        """The mean total of a run at each point, or nothing if that is unknown."""
        is_single = metric in self.metrics and self.runs == [1]
        return [self.metrics[metric].total] if is_single else self.totals.get(metric, [])

    def point_array(self) -> Floats:
        """The points, shaped (M, len(parameters))."""
        return np.array(self.points, dtype=float).reshape(len(self.points), -1)

    def named_points(self) -> list[Point]:
        """The points in a form that does not depend on the order of the parameters."""
        return [tuple(sorted(zip(self.parameters, point, strict=True))) for point in self.points]

    @property
    def is_profile(self) -> bool:
        """Whether it is one whole run, so that what it lacks did not run. What a table lacks is unknown."""
        return (self.has_tree or self.has_locations) and not self.series and sum(self.runs) == 1

    @property
    def is_hybrid(self) -> bool:
        """Whether its processes are known to have several threads or streams."""
        return (self.locations or 0) > (self.main_threads or 0)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Source:
        """The inverse of `to_json`."""
        metrics = {name: MetricInfo(**info) for name, info in fields["metrics"].items()}
        return cls(**{**fields, "metrics": metrics})

    def to_json(self) -> dict[str, Any]:
        """The fields in the types of JSON."""
        return {**vars(self), "metrics": {name: asdict(info) for name, info in self.metrics.items()}}


@dataclass(frozen=True)
class Seen:
    """An input as ingest last saw it. While its size and time stamp stay, it is not read again."""

    stamp: str
    fingerprint: str
    reader: str
    match: int  # how sure the reader was
    excluded_by: str = ""  # the recipe under which `--where` left nothing of it


class Presence(StrEnum):
    """How ingest last found a stored input."""

    FOUND = "found"
    RENEWED = "renewed"
    """It had new content, as did many others."""
    STALE = "stale"
    """It was untouched while many others had new content."""
    GONE = "gone"


@dataclass(frozen=True)
class Entry:
    """What the catalog knows about a measurement file. Times are seconds since 1970, and 0 where unknown."""

    fingerprint: str
    path: str  # where the input is today
    modified: float = 0  # when the input was written
    ingested: float = 0  # when this content entered the store
    presence: Presence = Presence.FOUND


@dataclass
class Catalog:
    """Hints beside the measurements. Losing them costs time, dates and the list of skipped inputs, never data."""

    sources: dict[str, Entry] = field(default_factory=dict)  # by the name of the measurement file
    seen: dict[str, Seen] = field(default_factory=dict)  # by path
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Catalog:
        """The inverse of `dataclasses.asdict`."""
        seen = {path: Seen(**entry) for path, entry in fields["seen"].items()}
        skipped = [Skipped(**entry) for entry in fields["skipped"]]
        sources = {name: Entry(**entry) for name, entry in fields["sources"].items()}
        return cls(**{**fields, "sources": sources, "seen": seen, "skipped": skipped})
