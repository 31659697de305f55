"""`export`: measurements and models for other tools."""

from __future__ import annotations

from typing import Annotated

import typer

from .. import api
from ..config import DEFAULT_STORE
from ..errors import counted
from ..export import ExportFormat
from . import options as o
from .messages import tell


def export(
    context: typer.Context,
    out: Annotated[str, typer.Option(metavar="FILE", help="The file to write.")],
    to: Annotated[ExportFormat | None, typer.Option(help="The format.  [default: by the file's suffix]")] = None,
    store: o.Store = DEFAULT_STORE,
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    reduce: o.Reduce = None,
    scaling: o.Scaling = "weak",
    inclusive: o.Inclusive = False,
    processes: o.Processes = None,
    force: o.Force = False,
) -> None:
    """Write measurements or models for other tools.

    extrap-text and jsonl hold the measurements, for Extra-P. csv, parquet, latex and python hold the models.

    \b
    Examples:
      extrap-pipeline export --to jsonl --out runs.jsonl --metric time --reduce max
      extrap-pipeline export --to latex --out models.tex --callpath 'MPI_*'
      extrap-pipeline export --out models.py
    """
    result = api.export(**o.forwarded(context))
    tell(f"Wrote {counted(result.count, result.content.removesuffix('s'))} to {result.path}.")
