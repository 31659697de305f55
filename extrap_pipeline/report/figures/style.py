"""What all figures share: colours, scales, labels, and the border of the measured range."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from ...core.pmnf.notation import LATEX, latex_symbol
from ...core.text import printable
from ...profile import Floats
from ...store.models import StoredModels
from ..wording import label_of

# The hues are Okabe and Ito's, for colour-blind readers.
COLOURS = ("#d55e00", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#000000", "#8c6d31")
MARKERS = "osD^vPXh"
INK, MUTED, REST = "#1a2230", "#596475", "#ccd1da"
SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "grid.color": "#e7eaef",
    "text.usetex": False,  # names must stay text
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "extrap-pipeline",  # the same figure gives the same file
}
_LONGEST_FORMULA = 90
_TERMS_PER_LINE = 3
_FULL_WIDTH, _LEGEND_LINE = 0.97, 0.19


@dataclass(frozen=True)
class Scale:
    """A range of values, spaced evenly or logarithmically."""

    low: float
    high: float
    logarithmic: bool

    def steps(self, count: int, low: float | None = None, high: float | None = None) -> Floats:
        """Evenly spaced values over the scale, or over a part of it."""
        ends = (self.low if low is None else low, self.high if high is None else high)
        return np.geomspace(*ends, count) if self.logarithmic else np.linspace(*ends, count)

    def widened(self, part: float) -> Scale:
        """The scale with a margin at both ends."""
        if self.logarithmic:
            factor = (self.high / self.low) ** part
            return Scale(self.low / factor, self.high * factor, True)
        margin = (self.high - self.low) * part
        return Scale(self.low - margin, self.high + margin, False)

    def apply(self, axes: Axes, which: str, label: str, measured: Floats | None = None, most: int = 10) -> None:
        """Set up the `x` or `y` axis. It counts in powers of two if the measured values do."""
        axes.set(**{f"{which}scale": "log" if self.logarithmic else "linear", f"{which}label": label})
        axes.set(**{f"{which}lim": (self.low, self.high)})
        binary = measured is not None and bool((measured >= 1).all() and (np.log2(measured) % 1 == 0).all())
        self.put_ticks(getattr(axes, f"{which}axis"), binary, most)

    def put_ticks(self, axis: Axis, binary: bool = False, most: int = 10) -> None:
        """Round values as plain numbers. A logarithmic axis has about `most` of them."""
        decades = np.log10(self.high / self.low) if self.logarithmic else 0
        if decades > 0.8:
            multiples = (1.0,) if binary or decades > 0.3 * most else (1.0, 2.0, 5.0)
            axis.set_major_locator(ticker.LogLocator(2 if binary else 10, multiples, numticks=most))
        else:
            axis.set_major_locator(ticker.MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: tick_text(value)))


def tick_text(value: float) -> str:
    """`16,384`, `0.25` or `1e-5`."""
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return f"{value + 0.0:,.7g}"
    digits, _, power = f"{value:.3e}".partition("e")
    return f"{float(digits):g}e{int(power)}"


def shortened(text: str, room: int = 40) -> str:
    """At most `room` characters of a name, with its control characters spelled out."""
    cut = text if len(text) <= room else text[: room - 1] + "…"
    return printable(cut)


def value_label(models: StoredModels) -> str:
    """`time [s]`."""
    return shortened(label_of(models.info, models.metrics[0]), 64)


def point_label(point: Mapping[str, float]) -> str:
    """`p = 4,096, n = 50`."""
    return ", ".join(f"{shortened(name, 20)} = {tick_text(value)}" for name, value in point.items())


def typeset(model: StoredModels) -> tuple[str, bool]:
    """One model's formula in lines of matplotlib's mathtext, and True; or as plain text if it has an odd name."""
    row, parameters = model.table.select(["formula", "constant", "terms"]).to_pylist()[0], model.info.parameters
    if not all(re.fullmatch(r"[A-Za-z_]\w{0,19}", name, re.ASCII) for name in parameters):
        return shortened(row["formula"].replace(" * ", "·"), _LONGEST_FORMULA), False
    terms = re.split(" (?=[+-] )", LATEX.write(row, {name: latex_symbol(name) for name in parameters}))
    return "\n".join(
        f"${' '.join(terms[k : k + _TERMS_PER_LINE])}$" for k in range(0, len(terms), _TERMS_PER_LINE)
    ), True


def legend_below(axes: Axes, handles: Sequence[Artist], labels: Sequence[tuple[str, bool]], columns: int = 2) -> None:
    """A legend that makes the figure taller, in smaller type if it is too wide. Labels say if they are mathtext."""
    figure, size = cast(Figure, axes.figure), SETTINGS["legend.fontsize"]
    rows: dict[str, Any] = {"handleheight": 2.2, "labelspacing": 0, "columnspacing": 0.5}  # of even height
    lines = sum(1 + label.count("\n") for label, _ in labels) / columns
    figure.set_figheight(figure.get_figheight() + _LEGEND_LINE * lines)
    while True:
        legend = figure.legend(
            handles, [" "] * len(handles), loc="outside lower center", ncols=columns, fontsize=size, **rows
        )
        for text, (label, is_math) in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=is_math)  # given earlier, a name that starts with _ would be dropped
        if (excess := legend.get_window_extent().width / figure.bbox.width) <= _FULL_WIDTH or size < 4:
            return
        legend.remove()
        size *= min(_FULL_WIDTH / excess, 0.95)


def mark_border(axes: Axes, own: Scale, last: float, before: str) -> None:
    """Draw the border past which values are extrapolated. `before` names what is drawn up to there."""
    if last >= own.high:
        return
    axes.axvline(last, color=INK, linewidth=0.9)
    sides = [(" extrapolated ▸", "left")]
    if last > own.steps(7)[1]:
        sides.append((f"◂ {before} ", "right"))
    for text, align in sides:
        axes.text(last, 1.01, text, transform=axes.get_xaxis_transform(), ha=align, va="bottom", color=MUTED, size=8)
