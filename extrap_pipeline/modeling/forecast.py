"""Predictions with intervals, in closed form from a stored formula and its state."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats, Formulas
from .layout import (
    CUSHION,
    END,
    FIRST,
    HORIZONS,
    INNER,
    INNER_KNOTS,
    LAST,
    MARGIN,
    OUTER,
    PER_PARAMETER,
    SHARED,
    SIGNED,
    START,
    STOP,
    WIDENING,
    origin,
)

_LARGEST_LOG = 50.0
_LARGEST_VALUE = 1e308


@dataclass(frozen=True)
class Forecast:
    """Predictions and the ends of their 95% intervals, each shaped (S, Q)."""

    prediction: Floats
    lower: Floats
    upper: Floats


def forecast(formulas: Formulas, state: Floats, at: Floats) -> Forecast:
    """Predict at `at`, shaped (Q, P) or (S, Q, P).

    `prediction = formula(clamped point) * exp(sum of the parameters' corrections)`, and never below 0 unless the series
    is signed. Where the formula is undefined, as a logarithm is at 0, the nearest point of the measured range stands
    in. The half-width h is the root of the sum of the squares of the margin and the widenings. For a positive series
    the interval is `prediction * exp(-h)` to `prediction * exp(h)`.
    """
    state = np.asarray(state, dtype=float)
    axes = state[:, SHARED:].reshape(len(state), 1, at.shape[-1], PER_PARAMETER)
    signed, cushion, margin = (state[:, k, None] for k in (SIGNED, CUSHION, MARGIN))
    first, last = axes[..., FIRST], axes[..., LAST]

    clamped = np.clip(at, axes[..., START], axes[..., STOP])
    base = formulas.evaluate(clamped)
    if not np.isfinite(base).all():
        base = np.where(np.isfinite(base), base, formulas.evaluate(np.clip(clamped, first, last)))

    zero = origin(first, last)
    here, low, high, end = (np.log(np.maximum(x - zero, 1e-30)) for x in (at, first, last, axes[..., END]))
    inside = np.clip((here - low) / np.maximum(end - low, 1e-30), 0, 1)
    beyond, outside = np.maximum(here - high, 0), np.maximum(np.maximum(here - high, low - here), 0)
    inner = axes[..., INNER]
    correction = inner[..., 0] + _polyline(inside, INNER_KNOTS, inner[..., 1:] - inner[..., :1])
    correction += _polyline(beyond, HORIZONS, axes[..., OUTER])
    widening = _polyline(outside, HORIZONS, axes[..., WIDENING])
    half_width = np.minimum(np.sqrt(margin**2 + (widening**2).sum(axis=-1)), _LARGEST_LOG)

    floor = np.where(signed > 0, -_LARGEST_VALUE, 0.0)
    with np.errstate(over="ignore"):
        value = np.clip(base * np.exp(np.minimum(correction.sum(axis=-1), _LARGEST_LOG)), floor, _LARGEST_VALUE)
        size = np.minimum(np.abs(value) + np.exp(cushion), _LARGEST_VALUE)
        up = size * np.expm1(half_width)
        lower = np.where(signed > 0, value - up, value - size + size * np.exp(-half_width))
        return Forecast(value, np.clip(lower, floor, value), np.minimum(value + up, _LARGEST_VALUE))


def _polyline(x: Floats, knots: Floats, values: Floats) -> Floats:
    """The line through 0 at `knots[0]` and `values[..., i]` at `knots[i + 1]`, continued straight after the last."""
    lengths = np.diff(knots)
    covered = np.clip(x[..., None] - knots[:-1], 0, np.r_[lengths[:-1], np.inf])
    line: Floats = (covered * np.diff(values, prepend=0, axis=-1) / lengths).sum(axis=-1)
    return line
