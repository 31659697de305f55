"""`status`, `remove` and `readers`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from .. import api
from ..config import DEFAULT_STORE, View, point_text
from ..errors import counted
from ..results import Status
from . import options as o
from .building import contents_lines
from .layout import heading, paragraph, table
from .output import emit, records
from .status_codes import UNUSABLE


def status(
    store: o.Store = DEFAULT_STORE,
    runs: Annotated[bool, typer.Option("--runs", help="List each input with its parameters.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Read every file. Damage gives exit status 2.")] = False,
    format: o.Format = "table",
) -> None:
    """Say what the store holds and what was skipped.

    \b
    Examples:
      extrap-pipeline status --runs
      extrap-pipeline status --verify --store nightly/
    """
    result = api.status(store=store, verify=verify)
    emit([asdict(result)], format, lambda: _status_lines(result, runs))
    raise typer.Exit(UNUSABLE if result.damage else 0)


def remove(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Ingested paths, their folders, or patterns.")
    ] = None,
    store: o.Store = DEFAULT_STORE,
    where: o.WhereRead = None,
    dry_run: o.DryRun = False,
    format: o.Format = "table",
) -> None:
    """Take runs out of the store.

    The profiles themselves stay. Move them away too, or the next run over their folder adds them again.

    \b
    Examples:
      extrap-pipeline remove runs/app.p64.r3
      extrap-pipeline remove --where p=2 --dry-run
    """
    removed = api.remove(paths or (), store=store, where=where, dry_run=dry_run)
    title = heading(f"{'Would remove' if dry_run else 'Removed'} {counted(len(removed), 'input')}:")
    emit([{"path": path} for path in removed], format, lambda: [title, *(paragraph(path, "  ") for path in removed)])


def readers(format: o.Format = "table") -> None:
    """List the formats that can be read.

    \b
    Example:
      extrap-pipeline readers --format json
    """
    frame = api.readers()
    rows = [[row["name"], row["package"], row["description"] or f"Broken: {row['problem']}"] for row in records(frame)]
    emit(frame, format, lambda: table(["Reader", "Package", "Reads"], rows))


def _status_lines(result: Status, runs: bool) -> Iterator[str]:
    yield heading(f"Store {result.path} (format version {result.format_version})")
    yield from contents_lines(result.contents)
    if models := result.models:
        state = "current" if models["current"] else "out of date; refit with `extrap-pipeline model`"
        yield paragraph(f"{counted(models['count'], 'model')} ({View(**models['view'])}): {state}", "  ")
    else:
        yield "  No models. Fit them with `extrap-pipeline model`."
    if runs:
        rows = [[one["path"], point_text(one["parameters"]), str(one["runs"])] for one in result.inputs]
        yield from [
            "",
            *table(["Input", "Parameters", ">Runs"], rows, None, [" ".join(i["notes"]) for i in result.inputs]),
        ]
    if result.skipped:
        yield from ["", heading(f"Skipped {counted(len(result.skipped), 'input')}:")]
        yield from (paragraph(f"{one.path}: {one.reason}", "  ") for one in result.skipped)
    if result.damage:
        yield from ["", heading(f"{counted(len(result.damage), 'damaged file')}:")]
        yield from (paragraph(f"{one.file}: {one.cause}. {one.remedy}", "  ") for one in result.damage)
    elif result.damage is not None:
        yield "  Every file is sound."
