"""`ingest`: add runs to the store."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from ..api.ingest import IngestOptions, execute
from ..core.text import labels_text, with_unit
from ..errors import counted, listing
from ..results import Contents, IngestResult
from .layout import heading, paragraph
from .output import FormatOptions, emit
from .settings_file import SettingsFileOptions
from .status_codes import SKIPPED


def ingest(options: IngestOptions, _: SettingsFileOptions, output: FormatOptions) -> int:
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
    emit([asdict(result)], output.format, ingest_lines(result))
    return SKIPPED if result.skipped else 0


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
        others = [f"{counted(len(result.parts) - 1, 'other part')} updated"] * (len(result.parts) > 1)
        others += [f"{counted(result.unchanged_parts, 'part')} unchanged"] * bool(result.unchanged_parts)
        yield heading(f"Part {labels_text(result.labels)}" + f" ({', '.join(others)})" * bool(others) + ".")
    yield heading(f"Inputs: {outcome}." + " This is a dry run, so nothing was stored." * result.dry_run)
    yield from contents_lines(result.contents)


def contents_lines(contents: Contents) -> Iterator[str]:
    """The runs, parameters and metrics of a store."""
    fewest, most = contents.repetitions
    repetitions = f"{fewest} to " * (fewest != most) + counted(most, "repetition")
    runs = f"{counted(contents.runs, 'run')} at {counted(contents.points, 'point')}, {repetitions} each"
    yield paragraph(f"{runs}; format: {listing(contents.readers) or 'none'}", "  ")
    for name, values in contents.parameters.items():
        remark = " (one value: stored, not modeled)" * (len(values) == 1)
        yield paragraph(f"Parameter {name}: {listing((f'{value:.12g}' for value in values), 16)}{remark}", "  ")
    yield paragraph(f"Metrics: {listing((with_unit(*pair) for pair in contents.metrics.items()), 16)}", "  ")
