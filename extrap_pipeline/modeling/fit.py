"""Fit a batch of series: sort them into groups that can be fitted together, and gather the results."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from ..config import ModelSettings
from ..pmnf import Flag, Formulas, Models, Segments
from ..pmnf.formulas import Floats
from . import quality
from .calibration import Calibration
from .design import Design, confounded_pairs
from .noise import Observations, observe
from .outlook import blank_state, outlook
from .repetitions import summarize
from .search import Fitted, search
from .shapes import Indices, Mask

_BLOCK_CELLS = 40_000  # series times points at a time
_BLOCK_SERIES = {False: 4096, True: 512}  # by whether several parameters vary


def fit(points: Floats, values: Floats, settings: ModelSettings, calibration: Calibration) -> Models:
    """Model S series, measured R times at each of M different `points` (M, P). `values` (S, M, R) are NaN where missing.

    Each series' result depends on its own values and on the calibration alone. One without any value gets a NaN constant.
    """
    order = np.lexsort(points.T[::-1]) if points.shape[1] else np.arange(len(points))
    if (np.diff(order) < 0).any():
        points, values = points[order], values[:, order]
    design = Design.of(points, settings)
    finite = np.isfinite(values)
    seen = np.ones(values.shape[1::-1], bool) if finite.all() else np.ascontiguousarray(finite.any(axis=2).T)
    models = _zeros(design, seen, settings.max_terms + max(len(design.axes) - 1, 0))
    nonzero = (finite & (values != 0)).reshape(len(values), values.shape[1] * values.shape[2]).any(axis=1)
    segments = [models.segments]
    for group, inside in _groups(design, seen, np.flatnonzero(nonzero)):
        own = design if inside.all() else Design.of(points[inside], settings)
        confounded = sorted({k for pair in confounded_pairs(own.points) for k in pair})
        step = min(_BLOCK_SERIES[len(own.varied) > 1], max(_BLOCK_CELLS // len(own.points), 16))
        for block in np.array_split(group, -(-len(group) // step)):
            summary = summarize(values[block] if inside.all() else values[block][:, inside], settings.measure)
            part = _fit_block(own, observe(summary, calibration.noise), settings, calibration, models.formulas)
            uses = (part.formulas.poly[..., confounded] != 0) | (part.formulas.log[..., confounded] != 0)
            part.flags[:] |= models.flags[block] | quality.when(uses.any(axis=(1, 2)), Flag.PARAMETERS_CONFOUNDED)
            _put(models, block, part)
    return models


def _zeros(design: Design, seen: Mask, room: int) -> Models:
    """The models of series that are 0 wherever they were measured."""
    parameters, count = len(design.axes), seen.sum(axis=0)
    zero = np.where(count > 0, 0.0, np.nan)
    state = np.tile(blank_state(design, np.ones((len(seen), 1), bool)).T, (len(count), 1))
    return Models(
        Formulas.constants(zero.copy(), parameters, room),
        Formulas.constants(np.full(len(count), np.nan), parameters, room),
        Segments.none(parameters),
        zero.copy(),
        np.where(count > 1, 1.0, np.nan),
        zero,
        count,
        quality.coverage_flags(design, seen),
        state,
    )


def _groups(design: Design, seen: Mask, series: Indices) -> Iterator[tuple[Indices, Mask]]:
    """Group `series` by the range of each parameter that they were measured in. Yields them with the points inside."""
    if not len(series):
        return
    if seen.all() or not design.axes:
        yield series, np.ones(len(seen), bool)
        return
    levels = np.array([axis.level_of for axis in design.axes])
    low = [np.where(seen[:, series], level[:, None], len(seen)).min(axis=0) for level in levels]
    high = [np.where(seen[:, series], level[:, None], 0).max(axis=0) for level in levels]
    corners = np.array(low + high)
    order = np.lexsort(corners)
    for group in np.split(order, 1 + np.flatnonzero(np.diff(corners[:, order]).any(axis=0))):
        bottom, top = corners[:, group[0]].reshape(2, -1, 1)
        yield series[group], ((bottom <= levels) & (levels <= top)).all(axis=0)


def _put(target: Models | Formulas, rows: Indices, part: Models | Formulas) -> None:
    """Write a block's results into the batch's."""
    for field in fields(target):
        whole, piece = getattr(target, field.name), getattr(part, field.name)
        if isinstance(whole, Formulas):
            _put(whole, rows, piece)
        elif isinstance(whole, np.ndarray):
            whole[rows] = piece


def _fit_block(
    design: Design, data: Observations, settings: ModelSettings, calibration: Calibration, like: Formulas
) -> Models:
    room = like.coefficients.shape[1]
    choice = search(design, data, settings.max_terms)
    fitted = Fitted.of(design, data, choice.terms)
    future = outlook(fitted, choice, calibration.trends)
    rss, adjusted_r2, smape = quality.errors(data, fitted.values, choice.term_count)
    doubtful = choice.doubt > quality.DOUBTFUL
    runner_up = Formulas.constants(np.full(len(data), np.nan), len(design.axes), room)
    if len(series := np.flatnonzero(doubtful)):
        _put(runner_up, series, Fitted.of(design, data[series], choice.rival[..., series]).formulas(room))
    flags = quality.fit_flags(data, smape) | quality.when(doubtful, Flag.GROWTH_UNCERTAIN)
    flags |= quality.when(future.departure > quality.DEPARTURE, Flag.FORECAST_DEPARTS_FROM_FORMULA)
    segments = Segments.none(len(design.axes))
    count = data.count.astype(np.int64)
    return Models(fitted.formulas(room), runner_up, segments, rss, adjusted_r2, smape, count, flags, future.state)
