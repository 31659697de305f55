"""Speed-up and parallel efficiency over the number of processes, side by side."""

from __future__ import annotations

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...analysis.speedup import Speedups
from ...modeling.stats.arrays import Mask
from ...profile import Floats
from . import style
from .style import COLOURS, INK, MUTED, Scale

_INCHES = (6.8, 3.2)
_COLOUR = COLOURS[1]


def draw_speedup(answer: Speedups) -> Figure:
    """The figure of `speedup`."""
    facts, measured = answer.facts, np.asarray(answer.columns["measured"])
    names = "processes", "efficiency", "efficiency_lower", "efficiency_upper"
    counts, value, lower, upper = (np.asarray(answer.columns[name], dtype=float) for name in names)
    efficiency = np.array([value, np.fmin(lower, value), np.fmax(upper, value)])
    ideal = np.asarray(answer.columns["cores"]) / answer.rows()[0].cores
    across = Scale(counts[0], counts[-1], True)
    with matplotlib.rc_context(style.SETTINGS):
        figure = Figure(_INCHES, layout="constrained")
        left, right = figure.subplots(1, 2)
        for axes, factor in (left, ideal), (right, np.ones(len(counts))):
            _draw_curve(axes, counts, efficiency * factor, factor, measured, facts.level)
            at = f"  (at {style.point_label(facts.at)})" if facts.at else ""
            across.widened(0.04).apply(axes, "x", style.shortened(facts.parameter) + at, counts[measured], most=5)
            if measured.any():
                style.mark_border(axes, across, counts[measured][-1], "measured")
        speedups = np.append(value * ideal, ideal)
        gain = "scaled speed-up" if facts.scaling == "weak" else "speed-up"
        Scale(np.nanmin(speedups), np.nanmax(speedups), True).widened(0.04).apply(left, "y", gain)
        right.set(ylim=(0, 1.05 * max(np.nanmax(value), 1)), ylabel=f"efficiency, {facts.scaling} scaling")
        right.yaxis.set_major_formatter(PercentFormatter(1))
        right.axhline(facts.efficient.efficiency, color=COLOURS[0], linewidth=0.8)
        if limit := facts.efficient.processes:
            label = f"{facts.efficient.efficiency:.0%} up to {style.point_label({facts.parameter: limit})}"
            right.plot(limit, value[counts == limit], "D", color=COLOURS[0], markersize=5, label=label)
        handles, labels = right.get_legend_handles_labels()
        if facts.fastest and (best := facts.fastest.processes):
            handles += left.plot(best, (value * ideal)[counts == best], "*", color=INK, markersize=8)
            labels.append(f"fastest at {style.point_label({facts.parameter: best})}")
        figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), columnspacing=1.2)
    return figure


def _draw_curve(axes: Axes, counts: Floats, values: Floats, ideal: Floats, measured: Mask, level: float) -> None:
    """`values` are the curve and the ends of its interval."""
    last = np.flatnonzero(measured)[-1] if measured.any() else 0
    axes.plot(counts, ideal, color=MUTED, linewidth=0.8, linestyle=":", label="ideal")
    if measured.any():
        axes.plot(counts[: last + 1], values[0, : last + 1], color=_COLOUR)
        axes.plot(counts[measured], values[0, measured], "o", color=_COLOUR, markersize=4, label="measured")
    if last < len(counts) - 1:
        axes.plot(counts[last:], values[0, last:], color=_COLOUR, linestyle="--", label=f"forecast, {level:g}%")
        axes.fill_between(counts[last:], *values[1:, last:], color=_COLOUR, alpha=0.16, linewidth=0)
    axes.grid(True)
