"""From the observations of one block of series to their models: the steps of each method in their order."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.pmnf import Fits, Flag, Formulas, Segments
from ..profile import Floats, Indices
from . import quality
from .change_points import find_cuts
from .classic import search_classic, unweighted
from .design import SearchDesign
from .formula import least_squares
from .observations import Observations
from .posterior import Posterior
from .segments import Pieces, lead_in
from .state import least_squares_state
from .summary import conclude


def model_block(design: SearchDesign, data: Observations) -> Fits:
    """The models, without the flags that depend on the design alone."""
    settings = design.settings
    if settings.method == "classic":
        data = unweighted(data)
        return with_terms(design, data, search_classic(design, data, settings.max_terms), plain=True)
    posterior = Posterior.of(design, data)
    models, _ = _from_posterior(posterior)
    if not settings.segments or not len((cuts := find_cuts(posterior)).series):
        return models
    segmented = _segmented(design, data, Pieces.of(design, data, cuts))
    models.put(cuts.series, segmented)
    return replace(models, segments=segmented.segments)


def with_terms(design: SearchDesign, data: Observations, terms: Indices, plain: bool = False) -> Fits:
    """The models that have these `terms` (T, P, S), which are taken for granted."""
    fitted, solution = least_squares(design, data, terms, plain)
    state = least_squares_state(data, fitted, solution)
    return _assess(data, fitted.formulas(data.unit), fitted.at_points(), state)


def _from_posterior(posterior: Posterior) -> tuple[Fits, Floats]:
    """The models of series without a change of behaviour, and their values (M, S) at the points."""
    data, found = posterior.data, conclude(posterior)
    values = found.fitted.at_points()
    models = _assess(data, found.fitted.formulas(data.unit), values, found.draft.entries.T)
    if len(doubtful := np.flatnonzero(np.isfinite(found.rival.coefficients[0]))):
        rival = replace(
            found.rival, terms=found.rival.terms[..., doubtful], coefficients=found.rival.coefficients[:, doubtful]
        )
        models.runner_up.put(doubtful, rival.formulas(data.unit[doubtful]))
    return replace(
        models,
        flags=models.flags | found.flags,
        outgrow_probability=found.outgrow_probability,
        growth_bounds=found.growth_bounds,
    ), values


def _segmented(design: SearchDesign, data: Observations, pieces: Pieces) -> Fits:
    """The models of the series that have `pieces`: each series' last segment, with the errors of all."""
    parts, last = data[pieces.series].within(pieces.inside), pieces.last
    each, values = _from_posterior(Posterior.of(design, parts))
    segments = pieces.segments(design, each.formulas)
    terms = pieces.total(1 + (each.formulas.coefficients != 0).sum(axis=1)).astype(np.int64) - 1
    state = lead_in(each.forecast[last], segments, last)
    whole = _assess(data[pieces.series[last]], each.formulas[last], pieces.total(values * pieces.inside), state, terms)
    flags = each.flags[last] & ~(Flag.POOR_FIT | Flag.NOISY_REPETITIONS).value
    flags |= quality.coverage_flags(design, pieces.inside[:, last]) & Flag.TOO_FEW_POINTS
    return replace(
        whole,
        runner_up=each.runner_up[last],
        segments=segments,
        flags=whole.flags | flags | Flag.SEGMENTED,
        outgrow_probability=each.outgrow_probability[last],
        growth_bounds=each.growth_bounds[last],
    )


def _assess(
    data: Observations, formulas: Formulas, values: Floats, state: Floats, terms: Indices | None = None
) -> Fits:
    """Models with the figures of their fit, and without what only a posterior can tell."""
    terms = (formulas.coefficients != 0).sum(axis=1) if terms is None else terms
    rss, adjusted_r2, smape = quality.fit_errors(data.values, data.seen, data.unit, values, terms)
    count, room, parameters = formulas.poly.shape
    return Fits(
        formulas,
        Formulas.constants(np.full(count, np.nan), parameters, room),
        Segments.none(parameters),
        rss,
        adjusted_r2,
        smape,
        data.count.astype(np.int64),
        quality.fit_flags(data, smape),
        state,
        np.full(count, np.nan),
        np.full((count, parameters, 2, 2), np.nan),
    )
