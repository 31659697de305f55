"""`plot`: figures for papers."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..core.options import (
    BASELINE,
    BY,
    ONE_METRIC,
    TARGET,
    LevelOptions,
    Point,
    SelectionOptions,
    StoreOptions,
    Texts,
    option,
)
from ..core.settings import Grouping, PathLike
from ..core.terminal import paragraph
from ..errors import ExtrapError, UsageError
from .shared.destinations import OutputOptions
from .shared.printout import Printout
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


PlotKind = Literal["curves", "shares", "heatmap"]
AxisScale = Literal["auto", "log", "linear"]
MOST_PLOTTED = 8


class PlotOptions(StoreOptions, OutputOptions, SelectionOptions, LevelOptions):
    out: PathLike | None = option("The file to write: .png, .svg or .pdf.", "FILE", default=None, kw_only=False)
    at: Point = option(*TARGET, default=None)
    metric: Texts = option(*ONE_METRIC, default=None)
    kind: PlotKind = option(
        "Measurements and forecasts, shares of the total, or a map over two parameters.", default="curves"
    )
    by: Grouping = option(*BY, default="callpath")
    along: str | None = option("The parameter on the x axis.  [default: the processes]", "NAME", default=None)
    top: int = option("Plot the N call paths that are largest at the target.", "N", default=5)
    baseline: PathLike | None = option(*BASELINE, default=None)
    x_scale: AxisScale = option("The spacing of the x axis.", default="auto")
    y_scale: AxisScale = option("The spacing of the y axis.", default="auto")


def execute(options: PlotOptions) -> Figure:
    from ..program.loading import load_models
    from ..report.subject import subject_of

    if not 1 <= options.top <= MOST_PLOTTED:
        raise UsageError(
            f"--top takes 1 to {MOST_PLOTTED}, since more curves cannot be told apart, but is {options.top}."
        )
    if options.baseline is not None and options.kind != "curves":
        raise UsageError(f"--kind {options.kind} cannot show a baseline. Leave out one of the two.")
    target = figure_file(options, options.out)
    require_matplotlib()
    from ..report.figures import drawing

    models = load_models(store_of(options), options.metric, options.where, one_metric=True, level=options.level)
    subject = subject_of(models, options.at, options.callpath, options.where, options.baseline, options.along)
    scales = options.x_scale, options.y_scale
    figure = drawing.draw(subject, options.kind, options.top, options.at, scales, options.by)
    if target:
        drawing.save(figure, target)
    return figure


def figure_file(options: OutputOptions, out: PathLike | None) -> Path | None:
    """The file for a figure, if one is named and can be drawn."""
    if (target := options.destination(out)) is None:
        return None
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"The name {target} does not tell the format. End it with .png, .svg or .pdf.")
    require_matplotlib()
    return target


def require_matplotlib() -> None:
    """Say how to get matplotlib if it is missing."""
    if find_spec("matplotlib") is None:
        raise ExtrapError(
            "A plot needs matplotlib, which is not installed. Run `pip install matplotlib`, or install "
            "extrap-pipeline with its extra [plots]. `report` works without it."
        )


@takes(PlotOptions)
def plot(options: PlotOptions) -> Figure:
    """A matplotlib figure of the `top` call paths at the target, written to `out` as PNG, SVG or PDF if that is given.

    `curves` has their measurements, formulas and forecasts, `shares` their parts of the total, and `heatmap` the
    largest of them over two parameters.
    """
    return execute(options)


class PlotFlags(PlotOptions):
    out: PathLike = option("The file to write: .png, .svg or .pdf.", "FILE", kw_only=False)


def terminal(options: PlotFlags) -> Printout:
    """Draw call paths as PNG, SVG or PDF. Needs matplotlib.

    \b
    Examples:
      extrap-pipeline plot --out top.pdf --at p=16384
      extrap-pipeline plot --out kinds.pdf --by kind --kind shares
      extrap-pipeline plot --out solve.svg --callpath '*solve' --baseline last-week
      extrap-pipeline plot --out map.png --callpath MPI_Allreduce --kind heatmap
    """
    execute(options)
    return Printout([paragraph(f"Plot: {options.out}")])
