"""Each top call path's share of the total as the scale grows."""

from __future__ import annotations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ...errors import UsageError
from ...program import totals
from ...program.prediction import as_points, predictions
from ...program.shares import total_of
from . import style
from .scene import Scene
from .style import COLOURS, MARKERS, REST

_STEPS = 48


def draw_shares(axes: Axes, scene: Scene) -> None:
    """Bands that add up to the whole program, or lines where the shares overlap, as groups and callers do."""
    models, along = scene.models, scene.along
    if along is None:
        raise UsageError("All runs are at one point, so shares cannot change. Leave out --kind.")
    own = scene.scale(along, scene.x_scale)
    x = own.steps(_STEPS)
    points = as_points(scene.point, along, x)
    total = total_of(scene.program)
    whole = predictions(total, points)[0] if total else np.zeros(len(x))
    if total is None or not whole.any():
        raise UsageError(f"{models.metrics[0]} has no total to take shares of. Leave out --kind, or change --metric.")
    has_share = totals.has_share(models, total)
    labels = [label for label, shown in zip(scene.labels, has_share, strict=True) if shown]
    models = models.take(has_share)
    shares = np.divide(predictions(models, points), whole, out=np.zeros((len(models), len(x))), where=whole != 0)
    rest = 1 - shares.sum(axis=0)
    handles: list[Artist] = []
    overlap = models.info.view.inclusive or totals.is_group(models).any()
    if overlap or (shares < 0).any() or (rest < -1e-9).any():
        for share, colour, marker in zip(shares, COLOURS, MARKERS, strict=False):
            handles += axes.plot(x, share, color=colour, marker=marker, markevery=8, markersize=4)
        axes.grid(True)
    else:
        if (rest[whole != 0] > 1e-9).any():
            shares, labels = np.vstack([shares, rest * (whole != 0)]), [*labels, "all others"]
        colours = [*COLOURS[: len(models)], REST]
        handles += axes.stackplot(x, shares, colors=colours, edgecolor="white", linewidth=0.6)
        axes.set_ylim(0, 1)
    own.apply(axes, "x", style.shortened(along), scene.measured(along))
    axes.set_ylabel(f"modeled share of the total {style.shortened(models.metrics[0])}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    style.mark_border(axes, own, scene.measured(along)[-1], "interpolated")
    style.legend_below(axes, handles, [(label, False) for label in labels])
