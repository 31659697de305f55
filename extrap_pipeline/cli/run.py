"""`run`: the whole pipeline in one command."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated

import typer

from .. import api
from ..config import DEFAULT_STORE
from ..results import RunResult
from . import options as o
from .building import ingest_lines, model_lines
from .checking import VERDICT_ROWS, verdict_lines
from .layout import paragraph
from .messages import tell
from .output import emit, records
from .ranking import ranking_lines
from .settings_file import Config
from .startup import defer_pandas
from .status_codes import FOUND, SKIPPED

_ROWS = 10


def run(
    context: typer.Context,
    inputs: o.Inputs,
    store: o.Store = DEFAULT_STORE,
    config: Config = None,
    at: o.At = None,
    top: o.Top = None,
    reader: o.Reader = None,
    pattern: o.Pattern = None,
    param: o.Param = None,
    where: o.WhereRead = None,
    column: o.Column = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    strict: o.Strict = False,
    dry_run: o.DryRun = False,
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    reduce: o.Reduce = None,
    scaling: o.Scaling = "weak",
    inclusive: o.Inclusive = False,
    processes: o.Processes = None,
    method: o.Method = "default",
    measure: o.Measure = "robust",
    max_terms: o.MaxTerms = 2,
    poly_exponents: o.PolyExponents = None,
    log_exponents: o.LogExponents = None,
    segments: o.Segments = True,
    expect: o.Expect = None,
    expect_file: o.ExpectFile = None,
    junit: o.Junit = None,
    report: Annotated[str | None, typer.Option(metavar="FILE", help="Write the HTML report to this file.")] = None,
    baseline: o.Baseline = None,
    summary: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write counts, skipped inputs and times to this JSON file.")
    ] = None,
    force: o.Force = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    format: o.Format = "table",
) -> None:
    """Ingest, model, and show the top of the ranking.

    Run it again when there are more profiles: only the new work is done.

    \b
    Examples:
      extrap-pipeline run scorep-runs/ --at p=4096 --report report.html
      extrap-pipeline run timings.csv --scaling strong
      extrap-pipeline run caliper-runs/ --param p=@jobsize
      extrap-pipeline run --config nightly.toml
    """
    defer_pandas()
    result = api.run(**o.forwarded(context, "top"), top=_ROWS if top is None and format == "table" else top)
    if format != "table":
        tell(_plain("\n".join([*_progress_lines(result), *_closing_lines(result)])))
    emit([] if format == "table" or result.ranking is None else result.ranking, format, lambda: _lines(result))
    if result.verdicts is not None and result.verdicts.attrs["counts"]["mismatch"]:
        raise typer.Exit(FOUND)
    raise typer.Exit(SKIPPED if result.ingest.skipped else 0)


def _plain(text: str) -> str:
    return re.sub(r"\x1b\[\d+m", "", text)


def _progress_lines(result: RunResult) -> Iterator[str]:
    yield from ingest_lines(result.ingest)
    if result.model:
        yield from model_lines(result.model)


def _lines(result: RunResult) -> Iterator[str]:
    yield from _progress_lines(result)
    if answer := result._ranking:  # the rows behind `result.ranking`, which spare the import of pandas
        yield ""
        yield from ranking_lines(answer.table.to_pylist(), answer.facts)
        if not answer.facts["at"] and (along := answer.facts["along"]):
            target = f"{along}={answer.facts['largest_run'][along] * 16:.12g}"
            yield paragraph(f"To see what dominates at your target scale, add --at {target}, here or to `rank`.")
    yield from _closing_lines(result)


def _closing_lines(result: RunResult) -> Iterator[str]:
    if result.verdicts is not None:
        yield ""
        yield from verdict_lines(records(result.verdicts.head(VERDICT_ROWS)), result.verdicts.attrs)
    if result.report:
        yield ""
        yield paragraph(f"Report: {result.report}")
