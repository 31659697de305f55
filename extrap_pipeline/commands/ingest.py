"""`ingest`: add runs to the store."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Annotated, Any, Protocol, runtime_checkable

from ..core.options import (
    DRY_RUN,
    Parsed,
    ReadingOptions,
    StoreOptions,
    WorkerOptions,
    option,
    parse_paths,
)
from ..core.settings import PathLike
from ..core.terminal import heading, paragraph
from ..core.text import labels_text, with_unit
from ..errors import counted, listing
from ..results import Contents, IngestResult
from .shared.printout import SKIPPED, FormatOptions, Printout, SettingsFileOptions
from .shared.signature import takes

log = logging.getLogger(__name__)


@runtime_checkable
class DataFrameLike(Protocol):
    """Stands for `pandas.DataFrame`, which is slow to import."""

    @property
    def columns(self) -> Any: ...


Input = PathLike | DataFrameLike


class IngestOptions(StoreOptions, ReadingOptions, WorkerOptions):
    inputs: Annotated[Parsed[Input | Iterable[Input], list[Input]], parse_paths] = option(
        "Profiles, tables, or folders that hold them.",
        "INPUT...",
        reads=True,
        is_argument=True,
        kw_only=False,
    )
    dry_run: bool = option(*DRY_RUN, default=False)


def execute(options: IngestOptions) -> IngestResult:
    from ..core.workers import executor_for
    from ..ingest.routing import Ingestion

    settings, labels = options.ingest_settings(), options.label
    with executor_for(options.jobs, options.scheduler) as executor:
        result = Ingestion(settings, executor, options.dry_run).into(options.store, options.inputs, labels)
    for name in settings.where.keys() & result.contents.parameters.keys():
        log.info("All values of the parameter %s are stored. Give --where to `model` to fit one of them.", name)
    return result


@takes(IngestOptions)
def ingest(options: IngestOptions) -> IngestResult:
    """Add profiles, tables, folders of them, or DataFrames to the store. What it has already is not read again."""
    return execute(options)


def terminal(options: IngestOptions, _: SettingsFileOptions, output: FormatOptions) -> Printout:
    """Add runs to the store.

    Runs are found at any depth, and their format is detected. What the store has already is not read again.

    \b
    Examples:
      extrap-pipeline ingest runs/ --dry-run
      extrap-pipeline ingest runs/ --pattern 'app_{p}_{n}'
      extrap-pipeline ingest runs/ --store study --label machine=genoa
      extrap-pipeline ingest scorep-20260114_0930_123456 --param n=50
    """
    result = execute(options)
    return Printout(ingest_lines(result), [asdict(result)], SKIPPED if result.skipped else 0)


def ingest_lines(result: IngestResult) -> Iterator[str]:
    """What was understood."""
    counts = {
        "new": result.added,
        "changed": result.replaced,
        "unchanged": result.unchanged,
        "copied": result.copies,
        "left out by --where": result.excluded,
        "skipped": len(result.skipped),
    }
    outcome = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    if result.labels:
        yield heading(_part_title(result))
    remark = " This is a dry run, so nothing was stored." if result.dry_run else ""
    yield heading(f"Inputs: {outcome}.{remark}")
    yield from contents_lines(result.contents)


def _part_title(result: IngestResult) -> str:
    title, others = f"Part {labels_text(result.labels)}", []
    if len(result.parts) > 1:
        others.append(f"{counted(len(result.parts) - 1, 'other part')} updated")
    if result.unchanged_parts:
        others.append(f"{counted(result.unchanged_parts, 'part')} unchanged")
    return f"{title} ({', '.join(others)})." if others else f"{title}."


def contents_lines(contents: Contents) -> Iterator[str]:
    """The runs, parameters and metrics of a store."""
    fewest, most = contents.repetitions
    repetitions = counted(most, "repetition") if fewest == most else f"{fewest} to {most:,} repetitions"
    runs = f"{counted(contents.runs, 'run')} at {counted(contents.points, 'point')}, {repetitions} each"
    yield paragraph(f"{runs}; format: {listing(contents.readers) or 'none'}", "  ")
    for name, values in contents.parameters.items():
        remark = " (one value: stored, not modeled)" if len(values) == 1 else ""
        yield paragraph(f"Parameter {name}: {listing((f'{value:.12g}' for value in values), 16)}{remark}", "  ")
    yield paragraph(f"Metrics: {listing((with_unit(*pair) for pair in contents.metrics.items()), 16)}", "  ")
