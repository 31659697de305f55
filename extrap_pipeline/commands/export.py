"""`export`: measurements and models in the formats of other tools."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ..core.options import AT, BY, LevelOptions, Point, SelectionOptions, StoreOptions, ViewOptions, option
from ..core.outputs import writing
from ..core.settings import Grouping, PathLike, View
from ..errors import UsageError, counted, listing
from ..results import ExportResult
from .shared.destinations import OutputOptions
from .shared.printout import (
    Printout,
)
from .shared.signature import takes
from .shared.stores import store_of

ExportFormat = Literal["extrap-text", "jsonl", "csv", "parquet", "latex", "python"]

_BY_SUFFIX = {
    ".txt": "extrap-text",
    ".jsonl": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
    ".tex": "latex",
    ".py": "python",
}

log = logging.getLogger(__name__)


class ExportOptions(StoreOptions, OutputOptions, SelectionOptions, ViewOptions, LevelOptions):
    out: PathLike = option("The file to write.", "FILE", kw_only=False)
    to: ExportFormat | None = option("The format.  [default: by the file's suffix]", default=None)
    at: Point = option(*AT._replace(help="Add the forecasts and shares at this scale to a table."), default=None)
    by: Grouping = option(*BY, default="callpath")


def execute(options: ExportOptions) -> ExportResult:
    from ..export.measurements import write_measurements
    from ..export.models import write_models
    from ..program.loading import load_models, with_stored_series
    from ..program.prediction import target_point
    from ..program.sums import summed_by
    from ..store import Store

    format = options.to or _BY_SUFFIX.get(Path(options.out).suffix.lower())
    if format is None:
        raise UsageError(f"Say which format {options.out} is to have, with --to: {listing(_BY_SUFFIX.values())}.")
    if options.at and format in ("extrap-text", "jsonl", "python"):
        raise UsageError(f"--at adds forecasts to a table, and {format} is none. Export csv, parquet or latex.")
    target = options.destination(options.out)
    if format in ("extrap-text", "jsonl"):
        if options.by != "callpath":
            raise UsageError(f"--by adds models up, and {format} holds measurements. Use --group for sums of those.")
        view, store = options.view(options.where), Store.open(store_of(options))
        if options.metric or options.callpath:  # unasked, they would count as measurements when the file is read
            stored = with_stored_series(store, view)
            view = replace(
                view,
                derive=(stored if options.metric else view).derive,
                group=(stored if options.callpath else view).group,
            )
        with writing(target) as path, path.open("w", encoding="utf-8", newline="") as file:
            count = write_measurements(file, store, view, options.metric, options.callpath, as_text=format != "jsonl")
        return ExportResult(target, format, "measurements", count)
    if replace(options.view(), inclusive=False) != View():
        raise UsageError(
            "Models are exported as they were fitted. Give options such as --reduce or --derive to `model`."
        )
    inclusive = options.inclusive or None
    models = load_models(store_of(options), options.metric, options.where, level=options.level, inclusive=inclusive)
    rows = summed_by(models.selected(options.callpath), options.by)
    with writing(target) as path:
        write_models(path, rows, models, options.at and target_point(models.info, options.at), format)
    return ExportResult(target, format, "models", len(rows))


@takes(ExportOptions)
def export(options: ExportOptions) -> ExportResult:
    """Write the measurements (`extrap-text`, `jsonl`) or the models (`csv`, `parquet`, `latex`, `python`).

    Without `to`, the suffix of `out` gives the format. `reduce`, `scaling`, `inclusive` and `processes` choose the
    view of the measurements. Models keep the view that they were fitted in, but `inclusive` and `by` add them up.
    """
    return execute(options)


def terminal(options: ExportOptions) -> Printout:
    """Write measurements or models for other tools.

    extrap-text and jsonl hold the measurements, for Extra-P. csv, parquet, latex and python hold the models.

    \b
    Examples:
      extrap-pipeline export --to jsonl --out runs.jsonl --metric time --reduce max
      extrap-pipeline export --to latex --out models.tex --callpath 'MPI_*'
      extrap-pipeline export --out proposal.tex --metric time --by kind --at p=4096 --level 80
      extrap-pipeline export --out models.py
    """
    result = execute(options)
    log.info("Wrote %s to %s.", counted(result.count, result.content.removesuffix("s")), result.path)
    return Printout([])
