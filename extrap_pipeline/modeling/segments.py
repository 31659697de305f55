"""The segments of series that change their behaviour: their formulas, and their place in the forecast."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.pmnf import Fits, Flag, Segments, layout
from ..profile import Floats, Indices
from .change_points import Pieces
from .design import SearchDesign
from .forecast import forecast
from .observations import Observations
from .posterior import Posterior
from .quality import assess, coverage_flags
from .summary import conclude


def model_pieces(design: SearchDesign, data: Observations, pieces: Pieces) -> Fits:
    """The models of the series that have `pieces`: each series' last segment, with the errors of all."""
    parts, last = data[pieces.series].within(pieces.inside), pieces.last
    each, values = conclude(Posterior.of(design, parts))
    segments = pieces.segments(design, each.formulas)
    terms = pieces.total(1 + (each.formulas.coefficients != 0).sum(axis=1)).astype(np.int64) - 1
    state = _lead_in(each.forecast[last], segments, last)
    whole = assess(data[pieces.series[last]], each.formulas[last], pieces.total(values * pieces.inside), state, terms)
    flags = each.flags[last] & ~(Flag.POOR_FIT | Flag.NOISY_REPETITIONS).value
    flags |= coverage_flags(design, pieces.inside[:, last]) & Flag.TOO_FEW_POINTS
    return replace(
        whole,
        runner_up=each.runner_up[last],
        segments=segments,
        flags=whole.flags | flags | Flag.SEGMENTED,
        outgrow_probability=each.outgrow_probability[last],
        growth_bounds=each.growth_bounds[last],
    )


def _lead_in(state: Floats, segments: Segments, last: Indices) -> Floats:
    """The `state` (S, K) of the `last` segments' forecasts, with the inner table bent to follow the earlier segments.

    The last formula is held at its segment's start, and the table scales that to the earlier formulas at its knots.
    """
    state, each, k = state.copy(), np.arange(len(last)), segments.parameter[last]
    first = np.r_[0, last[:-1] + 1]
    axes = state[:, layout.SHARED :].reshape(len(last), -1, layout.PER_PARAMETER)
    own, start = axes[each, k], segments.start[last]
    own[:, layout.START] = own[:, layout.END] = start
    own[:, layout.INNER] = 0
    axes[each, k] = own

    zero = layout.origin(own[:, layout.FIRST], own[:, layout.LAST])[:, None]
    low, high = own[:, layout.FIRST, None] - zero, own[:, layout.END, None] - zero
    knots = zero + low * (high / low) ** layout.INNER_KNOTS
    at = np.repeat(axes[:, None, :, layout.LAST], len(layout.INNER_KNOTS), axis=1)
    at[each, :, k] = knots
    bare = forecast(segments.formulas[last], state, at).prediction
    wanted = bare.copy()
    for nth in range(int((last - first).max()) + 1):
        piece = np.minimum(first + nth, last)
        at[each, :, k] = np.clip(knots, segments.start[piece, None], segments.end[piece, None])
        reached = knots + 1e-9 * np.abs(knots) >= segments.start[piece, None]
        wanted = np.where(reached, segments.formulas[piece].evaluate(at), wanted)
    own[:, layout.INNER] = np.log(np.clip(wanted / np.where(bare == 0, np.inf, bare), 1e-9, 1e9))
    own[:, layout.INNER.stop - 1] = 0
    axes[each, k] = own
    return state
