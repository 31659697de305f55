"""What the commands return that give no DataFrame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Skipped:
    """An input that was not stored, and why."""

    path: str
    reason: str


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


@dataclass(frozen=True)
class IngestResult:
    """What became of the inputs, and what the store holds now or, after a dry run, would hold."""

    contents: Contents
    added: int
    replaced: int
    unchanged: int
    copies: int
    excluded: int  # by `where`
    skipped: Sequence[Skipped]
    dry_run: bool
    labels: dict[str, str] = field(default_factory=dict)  # in a study, of the newest part given, which `contents` is of
    parts: list[dict[str, str]] = field(default_factory=list)  # the labels of each part that was opened, oldest first
    unchanged_parts: int = 0  # those that were not opened, and whose inputs are not counted


@dataclass(frozen=True)
class Backtest:
    """How the predictions for hidden runs did in one metric. Errors and widths are relative to the measured value."""

    metric: str
    hidden: dict[str, float]  # the runs with any of these values
    predictions: int
    median_error: float
    weighted_error: float  # the sum of the errors over the sum of the values, in which large call paths count most
    cover: float  # the share of measured values inside their 95% interval
    median_width: float


@dataclass(frozen=True)
class ModelResult:
    """The models of a store. `refitted` is false where they were current already."""

    models: dict[str, int]  # how many each metric has
    parameters: list[str]
    view: str
    refitted: bool
    hints: list[str]
    backtest: list[Backtest] | None = None
    always_zero: dict[str, int] = field(default_factory=dict)  # how many of the `models` are 0 in every run


@dataclass(frozen=True)
class RunResult:
    """The outcome of each stage of `run`. After a dry run there is only `ingest`."""

    ingest: IngestResult
    model: ModelResult | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    verdicts: pd.DataFrame | None = None  # as from `check`, if there were expectations
    report: Path | None = None
    _ranking: Any = field(default=None, repr=False)
    _verdicts: Any = field(default=None, repr=False)
    _changes: Any = field(default=None, repr=False)

    @cached_property
    def ranking(self) -> pd.DataFrame | None:
        """The top of the ranking, as from `rank`."""
        return None if self._ranking is None else self._ranking.frame()

    @cached_property
    def changes(self) -> pd.DataFrame | None:
        """With `compare`, what differs tonight. A row whose `change` is `worse` is a regression."""
        return None if self._changes is None else self._changes.frame()


@dataclass(frozen=True)
class Damage:
    """A file of the store that is damaged or lost, and how to get it back."""

    file: str
    cause: str
    remedy: str


@dataclass(frozen=True)
class PartStatus:
    """One part of a study."""

    labels: dict[str, str]
    path: str
    inputs: int
    skipped: int
    warnings: int
    has_models: bool


@dataclass(frozen=True)
class Status:
    """What a store holds. `models` is None without models, and `damage` is None unless the store was verified.

    For a study, `parts` and `damage` cover all parts that have the given labels, and the rest describes the newest.
    """

    path: str
    format_version: int
    contents: Contents
    skipped: Sequence[Skipped]
    inputs: list[dict[str, Any]]  # each with its path, reader, fingerprint, parameters, runs, metadata and notes
    models: dict[str, Any] | None  # `count`, `current`, `view`, `settings` and `hints`
    damage: list[Damage] | None = None
    warnings: Sequence[str] = ()  # of the last ingest
    labels: dict[str, str] = field(default_factory=dict)
    parts: Sequence[PartStatus] = ()  # oldest first


@dataclass(frozen=True)
class ExportResult:
    """The file that was written, and how many `measurements` or `models` it holds."""

    path: Path
    format: str
    content: Literal["measurements", "models"]
    count: int


@dataclass(frozen=True)
class ReportResult:
    """A written report. `left_out` counts the models that did not fit into it."""

    path: Path
    size: int  # in bytes
    at: dict[str, float]  # the target scale at which it opens
    models: int
    left_out: int
