"""`ingest` and `model`: the commands that fill a store."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from .. import api
from ..config import DEFAULT_STORE
from ..errors import counted, listing
from ..results import Backtest, Contents, IngestResult, ModelResult
from . import options as o
from .layout import heading, paragraph, percent, table, with_unit
from .output import emit
from .settings_file import Config
from .startup import defer_pandas
from .status_codes import SKIPPED


def ingest(
    context: typer.Context,
    inputs: o.Inputs,
    store: o.Store = DEFAULT_STORE,
    config: Config = None,
    reader: o.Reader = None,
    pattern: o.Pattern = None,
    param: o.Param = None,
    where: o.WhereRead = None,
    column: o.Column = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    strict: o.Strict = False,
    dry_run: o.DryRun = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    format: o.Format = "table",
) -> None:
    """Add runs to the store.

    Runs are found at any depth, and their format is detected. What the store has already is not read again.

    \b
    Examples:
      extrap-pipeline ingest runs/ --dry-run
      extrap-pipeline ingest runs/ --pattern 'app_{p}_{n}'
      extrap-pipeline ingest scorep-20260114_0930_123456 --param n=50
    """
    defer_pandas()
    result = api.ingest(**o.forwarded(context))
    emit([asdict(result)], format, lambda: ingest_lines(result))
    raise typer.Exit(SKIPPED if result.skipped else 0)


def model(
    context: typer.Context,
    store: o.Store = DEFAULT_STORE,
    config: Config = None,
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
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
    backtest: Annotated[
        bool, typer.Option("--backtest", help="Also hide the largest runs, predict them, and report error and cover.")
    ] = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    format: o.Format = "table",
) -> None:
    """Fit every call path and metric.

    The new models replace the stored ones. Nothing is fitted if the data and the settings are as before.

    \b
    Examples:
      extrap-pipeline model --backtest
      extrap-pipeline model --scaling strong --inclusive
      extrap-pipeline model --where size=30 --poly-exponents 0,1/2,1,2
    """
    defer_pandas()
    result = api.model(**o.forwarded(context))
    scores = {score.metric: asdict(score) for score in result.backtest or ()}
    rows = [
        {"metric": name, "models": count, "refitted": result.refitted, **scores.get(name, {})}
        for name, count in result.models.items()
    ]
    emit(rows, format, lambda: model_lines(result))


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


def model_lines(result: ModelResult) -> Iterator[str]:
    """What was fitted, and how the backtest went."""
    models = f"{counted(sum(result.models.values()), 'model')} of {counted(len(result.models), 'metric')}"
    over = f" in {listing(result.parameters)}" * bool(result.parameters)
    yield heading(f"{'Fitted' if result.refitted else 'Up to date:'} {models}{over} ({result.view}).")
    if result.backtest is not None:
        yield from _backtest_lines(result.backtest)


def _backtest_lines(scores: list[Backtest]) -> Iterator[str]:
    if not scores:
        yield "The backtest found no value other than 0 to predict."
        return
    hidden = " or ".join(f"{name}={value:.12g}" for name, value in scores[0].hidden.items())
    yield ""
    yield heading(f"Backtest: the runs with {hidden}, predicted from the others")
    rows = [
        [s.metric, f"{s.predictions:,}", *map(percent, (s.median_error, s.weighted_error, s.cover, s.median_width))]
        for s in scores
    ]
    yield from table(["Metric", ">Predictions", ">Median error", ">Weighted error", ">Cover", ">Median width"], rows, 0)
    yield paragraph(
        "The weighted error counts large call paths most. Cover is the share of measured values inside their 95% "
        "interval. This is one step beyond the data: expect larger errors farther out."
    )
