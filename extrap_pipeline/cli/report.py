"""`report` and `plot`: results for people."""

from __future__ import annotations

from typing import Annotated

import typer

from .. import api
from ..config import DEFAULT_STORE
from ..errors import counted
from ..report import AxisScale, PlotKind, ReportResult
from . import options as o
from .layout import paragraph
from .output import emit


def report(
    context: typer.Context,
    out: Annotated[str, typer.Option(metavar="FILE", help="The HTML file to write.")],
    store: o.Store = DEFAULT_STORE,
    at: o.Target = None,
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    expect: o.Expect = None,
    expect_file: o.ExpectFile = None,
    baseline: o.Baseline = None,
    force: o.Force = False,
) -> None:
    """Write one HTML file with the ranking, call tree and plots.

    It opens in any browser, needs no network, and can be sent to a colleague.

    \b
    Examples:
      extrap-pipeline report --out report.html --at p=16384
      extrap-pipeline report --out report.html --baseline last-week --expect '*MPI_Allreduce=O(log p)'
    """
    result = api.report(**o.forwarded(context))
    emit([], "table", lambda: [report_line(result)])


def plot(
    context: typer.Context,
    out: Annotated[str, typer.Option(metavar="FILE", help="The file to write: .png, .svg or .pdf.")],
    store: o.Store = DEFAULT_STORE,
    at: o.Target = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="The metric.  [default: time]")] = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    kind: Annotated[
        PlotKind, typer.Option(help="Measurements and forecasts, shares of the total, or a map over two parameters.")
    ] = "curves",
    along: Annotated[
        str | None, typer.Option(metavar="NAME", help="The parameter on the x axis.  [default: the processes]")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", help="Plot the N call paths that are largest at the target.")] = 5,
    baseline: o.Baseline = None,
    x_scale: Annotated[AxisScale, typer.Option(help="The spacing of the x axis.")] = "auto",
    y_scale: Annotated[AxisScale, typer.Option(help="The spacing of the y axis.")] = "auto",
    force: o.Force = False,
) -> None:
    """Draw call paths as PNG, SVG or PDF. Needs matplotlib.

    \b
    Examples:
      extrap-pipeline plot --out top.pdf --at p=16384
      extrap-pipeline plot --out solve.svg --callpath '*solve' --baseline last-week
      extrap-pipeline plot --out map.png --callpath MPI_Allreduce --kind heatmap
    """
    api.plot(**o.forwarded(context))
    emit([], "table", lambda: [paragraph(f"Plot: {out}")])


def report_line(result: ReportResult) -> str:
    """Where the report is."""
    return paragraph(f"Report: {result.path} ({counted(result.models, 'model')}, {result.size / 1e6:.1f} MB)")
