"""Predictions with intervals, in closed form from a stored formula and its state.

The state holds how far the 95% interval reaches on each side, on the ln scale. The prediction is the median, and on
each side the error has an exponential distribution. That is what the errors on real and on synthetic series show: half
of them lie within a quarter of that reach, where normal errors would need a third.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.pmnf.formulas import Floats, Formulas
from ..core.pmnf.layout import (
    DOWNWARD,
    END,
    FIRST,
    HORIZONS,
    INNER,
    INNER_KNOTS,
    LAST,
    LOG_OFFSET,
    MARGIN,
    OUTER,
    PER_PARAMETER,
    SHARED,
    SIGNED,
    START,
    STOP,
    UPWARD,
    origin,
)
from ..core.settings import LEVEL

_LARGEST_LOG = 50.0
_LARGEST_VALUE = 1e308


class Forecast(NamedTuple):
    """Predictions and the ends of their intervals, each shaped (S, Q)."""

    prediction: Floats
    lower: Floats
    upper: Floats


def relative_reach(level: float) -> float:
    """How far an interval of this level, in percent, reaches on the ln scale, as a multiple of the 95% interval."""
    return float(np.log1p(-level / 100) / np.log1p(-LEVEL / 100))


def probability_within(reach: Floats) -> Floats:
    """The probability that the true value is below a limit.

    The limit lies `reach` times as far from the prediction as the end of the 95% interval does, on the ln scale. It is
    negative for a limit below the prediction.
    """
    beyond = (1 - LEVEL / 100) ** np.abs(reach) / 2
    return np.where(reach < 0, beyond, 1 - beyond)


def forecast(formulas: Formulas, state: Floats, at: Floats, level: float = LEVEL) -> Forecast:
    """Predict at `at`, shaped (Q, P) or (S, Q, P), with intervals of a `level` in percent.

    `prediction = formula(clamped point) * exp(sum of the parameters' corrections)`, and never below 0 unless the series
    is signed. Where the formula is undefined, as a logarithm is at 0, the nearest point of the measured range stands
    in. Each side of the interval is the root of the sum of the squares of the margin and the parameters' widenings.
    For a positive series the interval is `prediction * exp(-down)` to `prediction * exp(up)`.
    """
    state = np.asarray(state, dtype=float)
    axes = state[:, SHARED:].reshape(len(state), 1, at.shape[-1], PER_PARAMETER)
    signed, log_offset, margin = (state[:, k, None] for k in (SIGNED, LOG_OFFSET, MARGIN))
    places = axes[:1] if (axes[..., : INNER.start] == axes[:1, ..., : INNER.start]).all() else axes
    first, last = places[..., FIRST], places[..., LAST]

    clamped = np.clip(at, places[..., START], places[..., STOP])
    base = formulas.evaluate(clamped[0] if len(clamped) == 1 else clamped)
    if not np.isfinite(base).all():
        base = np.where(np.isfinite(base), base, formulas.evaluate(np.clip(clamped, first, last)))

    zero = origin(first, last)
    here, low, high, end = (np.log(np.maximum(x - zero, 1e-30)) for x in (at, first, last, places[..., END]))
    inside = np.clip((here - low) / np.maximum(end - low, 1e-30), 0, 1)
    beyond, outside = np.maximum(here - high, 0), np.maximum(np.maximum(here - high, low - here), 0)
    if (inner := axes[..., INNER]).any() or axes[..., OUTER].any():
        correction = sum(_polylines(inside, INNER_KNOTS, inner[..., 1:] - inner[..., :1]), inner[..., 0].sum(axis=-1))
        correction = sum(_polylines(beyond, HORIZONS, axes[..., OUTER]), correction)
        with np.errstate(over="ignore"):
            base = base * np.exp(np.minimum(correction, _LARGEST_LOG))
    floor = np.where(signed > 0, -_LARGEST_VALUE, 0.0)
    value = np.clip(base, floor, _LARGEST_VALUE)
    if not level:
        return Forecast(value, value, value)

    squares = (
        sum((w * w for w in _polylines(outside, HORIZONS, axes[..., side])), margin**2) for side in (UPWARD, DOWNWARD)
    )
    up, down = (np.minimum(np.sqrt(square) * relative_reach(level), _LARGEST_LOG) for square in squares)
    with np.errstate(over="ignore"):
        size = np.minimum(np.abs(value) + np.exp(log_offset), _LARGEST_VALUE)
        lower = (value - size) + size * np.exp(-down)
        if signed.any():
            lower = np.where(signed > 0, value - size * np.expm1(down), lower)
        upper = value + size * (np.exp(up) - 1)
        return Forecast(value, np.clip(lower, floor, value), np.minimum(upper, _LARGEST_VALUE))


def _polylines(x: Floats, knots: Floats, values: Floats) -> Iterator[Floats]:
    """For each parameter, (S, Q) the line through 0 at `knots[0]` and `values[..., i]` at `knots[i + 1]`.

    It goes on straight after the last. `x` is (S or 1, Q, P), and `values` are (S, 1, P, K).
    """
    lengths = np.diff(knots)
    covered = np.clip(x[..., None] - knots[:-1], 0, np.r_[lengths[:-1], np.inf])
    slopes = np.diff(values[:, 0], prepend=0, axis=-1) / lengths
    for k in range(x.shape[-1]):
        own = covered[:, :, k]
        yield slopes[:, k] @ own[0].T if len(own) == 1 else np.einsum("sqk,sk->sq", own, slopes[:, k])
