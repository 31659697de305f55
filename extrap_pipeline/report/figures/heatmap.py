"""One call path over two parameters: the forecast as colour, under the measured means in the same colours."""

from __future__ import annotations

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from ...analysis import listing
from ...errors import UsageError
from ...modeling.stats.student import mean_intervals
from ...program.prediction import as_points, forecast_at
from . import style
from .scene import Scene
from .style import Scale

_CELLS = 96
_MARGIN = 0.05
_LOG_FROM_RATIO = 10


def second_parameter(scene: Scene) -> str:
    """The parameter of the vertical axis."""
    if len(scene.point) < 2:
        raise UsageError("A heat map needs two parameters that vary, and these models have fewer. Leave out --kind.")
    return next(name for name in scene.point if name != scene.along)


def draw_heat_map(axes: Axes, scene: Scene) -> None:
    """The dotted box holds the measured range."""
    model, parameters = scene.models, list(scene.point)
    names = (str(scene.along), second_parameter(scene))
    columns = [parameters.index(name) for name in names]
    scales = [scene.scale(name, choice) for name, choice in zip(names, (scene.x_scale, scene.y_scale), strict=True)]
    steps = [own.widened(_MARGIN).steps(2 * _CELLS + 1) for own in scales]
    centres = [np.where((x <= 0) & (own.low > 0), own.low, x)[1::2] for x, own in zip(steps, scales, strict=True)]
    grid = np.repeat(as_points(scene.point), _CELLS**2, axis=0)
    grid[:, columns] = np.stack(np.meshgrid(*centres), axis=-1).reshape(-1, 2)
    values = forecast_at(model, grid).prediction.reshape(_CELLS, _CELLS)

    points, runs = listing.measured_values(model)
    present = scene.on_plane(points, parameters, names) & np.isfinite(runs[0, :, 0])
    means = mean_intervals(runs[0, present])[0]
    low, high = (float(extreme(np.append(values, means))) for extreme in (np.nanmin, np.nanmax))
    shade = Scale(low, high if high > low else low + (abs(low) or 1), low > 0 and high / low > _LOG_FROM_RATIO)
    norm = (colors.LogNorm if shade.logarithmic else colors.Normalize)(shade.low, shade.high)

    mesh = axes.pcolormesh(steps[0][::2], steps[1][::2], values, norm=norm, cmap="viridis", rasterized=True)
    (left, right), (bottom, top) = (scene.measured(name)[[0, -1]] for name in names)
    axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False, color="white", ls=":", lw=0.8))
    x, y = points[present][:, columns].T
    axes.scatter(x, y, c=means, s=36, norm=norm, cmap="viridis", edgecolors="white", zorder=3)
    for own, which, name in zip(scales, "xy", names, strict=True):
        own.widened(_MARGIN).apply(axes, which, style.shortened(name), scene.measured(name))
    shade.put_ticks(axes.figure.colorbar(mesh, ax=axes, label=style.value_label(model)).ax.yaxis)
    axes.set_title(f"{scene.labels[0]}: the forecast, and the measured means as dots")
