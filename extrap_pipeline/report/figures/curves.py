"""Some call paths along one parameter: measurements, formula and forecast."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ...analysis import listing
from ...modeling.stats.student import mean_intervals
from ...profile import Floats
from ...program.prediction import as_points, forecast_at
from ...store.models import StoredModels
from . import style
from .scene import Scene
from .style import COLOURS, INK, MARKERS, MUTED, Scale

_STEPS = 80
_LOG_FROM_RATIO = 30
_LOG_LOG_FROM_RATIO = 4  # beside a logarithmic x axis, on which a power would look exponential
_BAND_ROOM_LOG, _BAND_ROOM_LINEAR = 30, 2  # how far past the curves a band may stretch the axis
_DASHED, _DOTTED = (0, (4, 2)), (0, (1, 2))


@dataclass(frozen=True)
class _Curve:
    """One model on the plotted line."""

    model: StoredModels
    point: Mapping[str, float]  # in the order of the model's parameters
    x: Floats  # (M,) where it was measured
    runs: Floats  # (M, R)
    colour: str
    marker: str
    is_old: bool


def draw_curves(axes: Axes, scene: Scene) -> None:
    """The plot of the report's call tree. Without a parameter, the runs of each call path stand side by side."""
    curves = _curves(scene)
    heights = [np.array(_draw_runs(axes, curve)) for curve in curves]
    if scene.along is None:
        axes.set(xlim=(-0.5, len(scene.models) - 0.5), xticks=[])
    else:
        own = scene.scale(scene.along, scene.x_scale)
        heights += [_draw_model(axes, curve, scene.along, own) for curve in curves]
        own.widened(0.04).apply(axes, "x", style.shortened(scene.along), scene.measured(scene.along))
        last = max((curve.x[-1] for curve in curves if len(curve.x) and not curve.is_old), default=axes.get_xlim()[0])
        if last < own.high:
            axes.axvspan(last, axes.get_xlim()[1], color="#7f8ca6", alpha=0.1, linewidth=0, zorder=0)
        style.mark_border(axes, own, last, "measured")
    core, wide = np.hstack(heights)
    ratio = _LOG_LOG_FROM_RATIO if axes.get_xscale() == "log" else _LOG_FROM_RATIO
    _value_scale(core, wide, scene.y_scale, ratio).apply(axes, "y", style.value_label(scene.models))
    axes.grid(True)
    _legends(axes, scene, curves)


def _curves(scene: Scene) -> list[_Curve]:
    curves = []
    for models in (scene.models, *([scene.baseline] if scene.baseline else [])):
        is_old, point = models is not scene.models, {name: scene.point[name] for name in models.info.parameters}
        points, values = listing.measured_values(models)
        on_line = scene.on_plane(points, models.info.parameters, [scene.along])
        for row, place in enumerate(models.paths.positions(scene.models.paths)):
            present = on_line & np.isfinite(values[row, :, 0])
            x = points[present, list(point).index(scene.along)] if scene.along else np.array([place - 0.2 * is_old])
            colour = MUTED if is_old and len(scene.models) == 1 else COLOURS[place]
            model = models.take(np.array([row]))
            curves.append(
                _Curve(model, point, x[: present.sum()], values[row, present], colour, MARKERS[place], is_old)
            )
    return curves


def _draw_runs(axes: Axes, curve: _Curve) -> tuple[Floats, Floats]:
    """Draw the repetitions and their means. Returns values that must be in sight, and as many that should be."""
    mean, lower, upper = mean_intervals(curve.runs)
    face = "white" if curve.is_old else curve.colour
    look: dict[str, Any] = {"color": curve.colour, "markerfacecolor": face, "markersize": 5, "elinewidth": 0.9}
    axes.errorbar(
        curve.x,
        mean,
        upper - mean,
        fmt=curve.marker,
        capsize=2,
        zorder=2.5 if curve.is_old else 3,
        label="mean",
        **look,
    )
    if curve.runs.shape[1] > 1:
        x = np.repeat(curve.x, curve.runs.shape[1])
        axes.plot(x, curve.runs.ravel(), ".", color=INK, alpha=0.5, markersize=2, zorder=4, label="run")
    extremes = [np.fmin.reduce(curve.runs, axis=1), np.fmax.reduce(curve.runs, axis=1)]
    return np.concatenate(extremes), np.concatenate([lower, upper])


def _draw_model(axes: Axes, curve: _Curve, along: str, own: Scale) -> Floats:
    """Draw the formula and the forecast. Returns values like those of `_draw_runs`, shaped (2, N)."""
    model, width, segments = curve.model, 1.0 if curve.is_old else 1.6, curve.model.segments

    def formula(x: Floats) -> Floats:
        return np.asarray(model.formula_values(as_points(curve.point, along, x))[0])

    pieces = [(curve.x[0], curve.x[-1])] if len(curve.x) else []
    if pieces and (segments.parameter == model.info.parameters.index(along)).any():
        pieces = list(zip(segments.start, segments.end, strict=True))
        for end, start in zip(segments.end[:-1], segments.start[1:], strict=True):
            axes.axvline(own.steps(3, end, start)[1], color=curve.colour, lw=0.8, ls="-.", label="change point")
    for start, end in pieces:
        x = own.steps(_STEPS, start, end)
        axes.plot(x, formula(x), color=curve.colour, linewidth=width, label="formula")
    x = own.steps(_STEPS, curve.x[-1] if len(curve.x) else own.low)
    forecast = forecast_at(model, as_points(curve.point, along, x))
    if x[0] < x[-1]:
        axes.fill_between(x, forecast.lower[0], forecast.upper[0], color=curve.colour, alpha=0.16, linewidth=0)
        axes.plot(x, formula(x), color=curve.colour, linewidth=0.8, linestyle=_DOTTED, label="continued")
        axes.plot(x, forecast.prediction[0], color=curve.colour, linewidth=width, linestyle=_DASHED, label="forecast")
    fitted = formula(own.steps(_STEPS, *curve.x[[0, -1]])) if pieces else forecast.prediction[0]
    return np.array(
        [np.tile(forecast.prediction[0], 3), np.concatenate([forecast.lower[0], forecast.upper[0], fitted])]
    )


def _value_scale(core: Floats, wide: Floats, choice: str, log_from_ratio: float) -> Scale:
    """A scale that holds all of `core`, and as much of `wide` as leaves it legible."""
    core, wide = core[np.isfinite(core)], np.concatenate([core, wide[np.isfinite(wide)]])
    if not core.size:
        return Scale(0, 1, False)
    wanted = core.min() > 0 and core.max() / core.min() > log_from_ratio if choice == "auto" else choice == "log"
    if wanted and core.max() > 0:
        core, wide = core[core > 0], wide[wide > 0]
        low, high = max(wide.min(), core.min() / 3), min(wide.max(), core.max() * _BAND_ROOM_LOG)
        return Scale(low / 1.2, high * 1.2, True)
    reach = _BAND_ROOM_LINEAR * np.abs(core).max()
    low, high = 0 if core.min() >= 0 else max(np.nanmin(wide), -reach), max(min(np.nanmax(wide), reach), 0)
    return Scale(low, high if high > low else low + 1, False).widened(0.04)


def _formula(model: StoredModels) -> tuple[str, bool]:
    """The label of a formula, and whether it is mathtext. A segmented one says from where it holds."""
    text, is_math = style.typeset(model)
    if len((segments := model.segments).start):
        text += f"  from {style.point_label({model.info.parameters[segments.parameter[-1]]: segments.start[-1]})}"
    return text, is_math


def _legends(axes: Axes, scene: Scene, curves: list[_Curve]) -> None:
    """Below the plot each call path with its formula, and above it what the marks mean."""
    new = [curve for curve in curves if not curve.is_old]
    handles = [Line2D([], [], color=curve.colour, marker=curve.marker, markersize=5) for curve in new]
    handles += [Line2D([], [], linestyle="none") for _ in new]  # the formulas have no mark
    labels = [*((name, False) for name in scene.labels), *(_formula(one.model) for one in new)]
    if any("\n" in text for text, _ in labels):  # then each formula stands below its name
        order = np.arange(len(labels)).reshape(2, -1).T.ravel()
        style.legend_below(axes, [handles[k] for k in order], [labels[k] for k in order], columns=1)
    else:
        style.legend_below(axes, handles, labels)

    def line(**look: Any) -> Line2D:
        return Line2D([], [], color=MUTED, **look)

    drawn = {one.get_label() for one in axes.lines}
    drawn |= {"baseline" if curve.is_old else "mean" for curve in curves if len(curve.x)}
    band = (Patch(color=MUTED, alpha=0.16, linewidth=0), line(linestyle=_DASHED))
    key = {
        "run": (line(linestyle="none", marker=".", markersize=2), "run"),
        "mean": (line(linestyle="none", marker="o", markersize=5), "mean, 95%" if "run" in drawn else "run"),
        "baseline": (line(linestyle="none", marker="o", markersize=5, markerfacecolor="white"), "baseline"),
        "formula": (line(), "formula"),
        "continued": (line(linestyle=_DOTTED, linewidth=0.8), "continued"),
        "forecast": (band, f"forecast, {scene.models.level:g}%"),
        "change point": (line(linestyle="-.", linewidth=0.8), "change point"),
    }
    entries = [entry for kind, entry in key.items() if kind in drawn]
    if entries:
        where: dict[str, Any] = {"loc": "outside upper center", "ncols": len(entries), "columnspacing": 1.2}
        axes.figure.legend(*zip(*entries, strict=True), handletextpad=0.4, **where)
