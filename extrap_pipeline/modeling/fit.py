"""Fit a batch of series, block by block, and gather the results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..core.pmnf import Fits, Flag, Formulas, Segments, layout
from ..core.settings import ModelSettings
from ..profile import Floats, Indices
from . import quality
from .calibration import general_priors
from .change_points import find_pieces
from .classic import search_classic
from .design import SearchDesign, in_order
from .formula import least_squares
from .last_step import last_bend
from .observations import Observations, observe
from .posterior import Posterior
from .priors import Priors
from .segments import model_pieces
from .state import Draft, least_squares_state
from .stats.arrays import Mask
from .stats.repetitions import summarize
from .structures import best_factors
from .summary import conclude

_BLOCK_CELLS = 250_000  # series times points at a time
_BLOCK_SERIES = 8192
_FLAT_COUNT = 0.02  # a count that changes by less than this share along a parameter is constant in it


def _model_block(design: SearchDesign, data: Observations) -> Fits:
    """The models, without the flags that depend on the design alone."""
    settings = design.settings
    if settings.method == "classic":
        data = replace(data, weights=data.seen.astype(float))
        return _with_terms(design, data, search_classic(design, data, settings.max_terms), plain=True)
    posterior = Posterior.of(design, data)
    models, _ = conclude(posterior)
    if not settings.segments or (pieces := find_pieces(posterior)) is None:
        return models
    segmented = model_pieces(design, data, pieces)
    models.put(pieces.series[pieces.last], segmented)
    return replace(models, segments=segmented.segments)


def _with_terms(design: SearchDesign, data: Observations, terms: Indices, plain: bool = False) -> Fits:
    """The models that have these `terms` (T, P, S), which are taken for granted."""
    fitted, solution = least_squares(design, data, terms, plain)
    state = least_squares_state(data, fitted, solution)
    return quality.assess(data, fitted.formulas(data.unit), fitted.at_points(), state)


def fit(
    points: Floats,
    values: Floats,
    settings: ModelSettings,
    priors: Priors,
    group: Indices | None = None,
    counts: Sequence[Floats] = (),
    model: Callable[[SearchDesign, Observations], Fits] = _model_block,
) -> Fits:
    """Model S series, measured R times at M different `points` (M, P). `values` (S, M, R) are NaN where missing.

    `group` (S,) is each series' place in the `priors`. `counts`, each shaped like `values`, are the visits or bytes of
    the same call paths, NaN where a series has none. A series' result depends on these and on nothing else. One without
    values gets a NaN constant. `model` is the method for one block of series.
    """
    if (np.diff(order := in_order(points)) < 0).any():
        points, values, counts = points[order], values[:, order], [count[:, order] for count in counts]
    design = SearchDesign.of(points, settings, np.flatnonzero(priors.is_size[:, 0]).tolist())
    group = np.zeros(len(values), np.int64) if group is None else group
    finite = np.isfinite(values)
    seen = np.ones(values.shape[1::-1], bool) if finite.all() else np.ascontiguousarray(finite.any(axis=2).T)
    models = _zeros(design, seen, priors.timer[0, group])
    segments, confounded = [models.segments], [k for pair in design.confounded for k in pair]
    series = np.flatnonzero((finite & (values != 0)).reshape(len(values), np.prod(values.shape[1:])).any(axis=1))
    step = min(_BLOCK_SERIES, max(_BLOCK_CELLS // len(points), 16))
    for block in np.array_split(series, -(-len(series) // step)) if len(series) else ():
        summary = summarize(values[block], settings.measure)
        part = model(design, observe(summary, priors, group[block], *_guides(design, counts, block)))
        uses = (part.formulas.poly[..., confounded] != 0) | (part.formulas.log[..., confounded] != 0)
        part.flags[:] |= models.flags[block] | quality.when(uses.any(axis=(1, 2)), Flag.PARAMETERS_CONFOUNDED)
        models.put(slice(block[0], block[-1] + 1) if block[-1] - block[0] < len(block) else block, part)
        segments.append(replace(part.segments, series=block[part.segments.series]))
    return replace(models, segments=Segments.concatenate(segments))


def fit_assumed(
    points: Floats, values: Floats, settings: ModelSettings, priors: Priors, group: Indices, exponents: Floats
) -> Fits:
    """As `fit`, but all series get a constant plus the terms whose `exponents` (T, P, 2) are given as (poly, log)."""
    shapes = {(poly, log) for poly, log in exponents.reshape(-1, 2).tolist()}
    settings = replace(settings, extra_shapes=tuple(sorted(shapes)), method="default")

    def model(design: SearchDesign, data: Observations) -> Fits:
        terms = np.zeros((design.room, len(design.axes), len(data)), np.int64)
        for (t, k), _ in np.ndenumerate(exponents[..., 0]):
            if (shape := design.axes[k].shapes.index(*exponents[t, k])) is None:
                raise UndefinedShapeError(k)
            terms[t, k] = shape
        models = _with_terms(design, data, terms)
        return replace(models, flags=models.flags | Flag.ASSUMED_SHAPE)

    return fit(points, values, settings, priors, group, model=model)


class UndefinedShapeError(ValueError):
    """An assumed factor has no value at some measured value of a parameter, whose position is the argument."""


def _guides(design: SearchDesign, counts: Sequence[Floats], block: Indices) -> tuple[Indices, Floats]:
    """The `Observations.guide` and `Observations.count_slope` of a block. A count that is sometimes 0 tells nothing."""
    shapes = np.zeros((len(counts), len(design.axes), len(block)), np.int64)
    slope = np.full(shapes.shape[1:], -np.inf)
    for own, values in zip(shapes, (count[block] for count in counts), strict=True):
        low, high = np.fmin.reduce(values, axis=(1, 2)), np.fmax.reduce(values, axis=(1, 2))
        if not len(series := np.flatnonzero((low > 0) & (high > low * (1 + _FLAT_COUNT)))):
            continue
        data = observe(summarize(values[series], "mean"), general_priors(design), 0 * series)
        for k in design.varied:
            line = design.lines[k][0] if design.lines[k] else slice(None)
            on_line = np.where(data.seen[line], data.values[line], np.nan)
            changes = np.fmax.reduce(on_line) > np.fmin.reduce(on_line) * (1 + _FLAT_COUNT)
            own[k, series] = changes * best_factors(design, data, k, 1, data.shape_log_prior(design, k))[0]
            last, bends = last_bend(design, data, k)
            slope[k, series[bends]] = np.maximum(slope[k, series], last)[bends]
    return shapes, slope


def _zeros(design: SearchDesign, seen: Mask, step: Floats) -> Fits:
    """The models of series that are 0 wherever they were measured. They may be as large as their timer's `step`."""
    parameters, count = len(design.axes), seen.sum(axis=0)
    zero, state = np.where(count > 0, 0.0, np.nan), np.tile(Draft.blank(design, 1).entries.T, (len(count), 1))
    state[step > 0, layout.LOG_OFFSET], state[step > 0, layout.MARGIN] = np.log(step[step > 0]), np.log(2)
    formulas = Formulas.constants(zero, parameters, design.room)
    errors = zero.copy(), np.where(count > 1, 1.0, np.nan), zero.copy()
    models = quality.plain_fits(formulas, errors, count, quality.coverage_flags(design, seen), state)
    return replace(models, growth_bounds=np.zeros(models.growth_bounds.shape))
