"""`plot`: figures for papers."""

from __future__ import annotations

from ..api.plot import PlotOptions, execute
from ..core.options import option
from ..core.settings import PathLike
from .layout import paragraph
from .output import say


class PlotFlags(PlotOptions):
    out: PathLike = option("The file to write: .png, .svg or .pdf.", "FILE", kw_only=False)


def plot(options: PlotFlags) -> None:
    """Draw call paths as PNG, SVG or PDF. Needs matplotlib.

    \b
    Examples:
      extrap-pipeline plot --out top.pdf --at p=16384
      extrap-pipeline plot --out solve.svg --callpath '*solve' --baseline last-week
      extrap-pipeline plot --out map.png --callpath MPI_Allreduce --kind heatmap
    """
    execute(options)
    say([paragraph(f"Plot: {options.out}")])
