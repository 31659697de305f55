"""Results for people: one HTML file that works offline, and figures for papers.

Numerical libraries are imported inside the functions, so that importing the package is quick.
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..config import DEFAULT_STORE, Names, Pairs, PathLike, check_choice, parse_point
from ..errors import ExtrapError, UsageError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["ReportResult", "plot", "report"]

PlotKind = Literal["curves", "shares", "heatmap"]
AxisScale = Literal["auto", "log", "linear"]
MOST_PLOTTED = 8
_PDF_TAIL = 1 << 16


@dataclass(frozen=True)
class ReportResult:
    """A written report. `left_out` counts the models that did not fit into it."""

    path: Path
    size: int  # in bytes
    at: dict[str, float]  # the target scale at which it opens
    models: int
    left_out: int


def report(
    out: PathLike,
    *,
    store: PathLike = DEFAULT_STORE,
    at: Pairs = None,
    metric: Names = None,
    callpath: Names = None,
    where: Pairs = None,
    expect: Names = None,
    expect_file: PathLike | None = None,
    baseline: PathLike | None = None,
    force: bool = False,
) -> ReportResult:
    """Write the ranking, the call tree, plots and findings as one HTML file that needs no network.

    It opens at the target `at`, by default 16 times the largest run. `expect` and `expect_file` add the verdicts of
    `check`, and `baseline` the differences from another store.
    """
    from ..analysis.checking.rules import read_rules
    from ..analysis.loading import load_models
    from ..store import outputs
    from .findings import gather
    from .page import fitting_page
    from .subject import subject_of

    target = outputs.check_output(out, force)
    rules = read_rules(expect, expect_file)
    subject = subject_of(load_models(store, metric, where), at, callpath, where, baseline)
    page = fitting_page(subject, gather(subject, rules))
    with outputs.writing(target) as file:
        file.write_bytes(page.content)
    return ReportResult(target, len(page.content), subject.target, page.models, page.left_out)


def plot(
    out: PathLike | None = None,
    *,
    store: PathLike = DEFAULT_STORE,
    at: Pairs = None,
    metric: str | None = None,
    callpath: Names = None,
    where: Pairs = None,
    kind: PlotKind = "curves",
    along: str | None = None,
    top: int = 5,
    baseline: PathLike | None = None,
    x_scale: AxisScale = "auto",
    y_scale: AxisScale = "auto",
    force: bool = False,
) -> Figure:
    """A matplotlib figure of the `top` call paths at the target, written to `out` as PNG, SVG or PDF if that is given.

    `curves` has their measurements, formulas and forecasts, `shares` their parts of the total, and `heatmap` the
    largest of them over two parameters.
    """
    from ..analysis.loading import load_one_metric
    from .subject import subject_of

    check_choice("kind of plot", kind, PlotKind)
    for scale in (x_scale, y_scale):
        check_choice("scale", scale, AxisScale)
    if not 1 <= top <= MOST_PLOTTED:
        raise UsageError(f"--top takes 1 to {MOST_PLOTTED}, since more curves cannot be told apart, but is {top}.")
    if baseline is not None and kind != "curves":
        raise UsageError(f"--kind {kind} cannot show a baseline. Leave out one of the two.")
    target = None if out is None else _figure_file(out, force)
    if find_spec("matplotlib") is None:
        raise ExtrapError(
            "`plot` needs matplotlib, which is not installed. Run `pip install matplotlib`, or install "
            "extrap-pipeline with its extra [plots]. `report` works without it."
        )
    from .figures import drawing

    subject = subject_of(load_one_metric(store, metric, where), at, callpath, where, baseline, along)
    figure = drawing.draw(subject, kind, top, parse_point(at, "--at"), (x_scale, y_scale))
    if target:
        drawing.save(figure, target)
    return figure


def _figure_file(out: PathLike, force: bool) -> Path:
    """Check the path of a figure. A PDF names its maker at the end, where `check_output` does not look."""
    from ..store import files, outputs

    target = outputs.check_output(out, force=True)
    if target.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"The name {target} does not tell the format. End it with .png, .svg or .pdf.")
    if target.suffix.lower() == ".pdf" and target.is_file() and not force:
        with files.reporting_write_errors(target), target.open("rb") as file:
            file.seek(max(target.stat().st_size - _PDF_TAIL, 0))
            force = f"/Creator ({outputs.MARK}".encode() in file.read()
    return outputs.check_output(out, force)
