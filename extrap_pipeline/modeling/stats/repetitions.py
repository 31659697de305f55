"""From repetitions to one value per point, and to how much the repetitions scatter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.pmnf.formulas import Floats
from ...core.settings import Measure
from .arrays import TINY, Mask, median_of_sorted

OUTLIER_LIMIT = 4.5  # in standard deviations
_DEVIATION_PER_MAD = 1.4826  # of a normal distribution
_FEW = 6
DID_NOT_RUN = -0.0
"""The value of a call path in a profile that lacks it. Its sign tells it from a measured 0."""


@dataclass(frozen=True)
class Summary:
    """The repetitions of S series at M points. Here and in all later stages, the series run along the last axis."""

    value: Floats  # (M, S) NaN where nothing was measured
    unit: Floats  # (S,) the largest |value|, or 1 if there is none
    count: Floats  # (M, S) repetitions, without outliers
    scatter: Floats  # (M, S) the sum of their squared deviations from their mean, in units of `unit`

    @property
    def repeated(self) -> Mask:
        """(S,) which series have a point with several repetitions."""
        return np.asarray((self.count > 1).any(axis=0))


def combine(values: Floats, measure: Measure) -> Floats:
    """One value per point, (S, M), from repetitions shaped (S, M, R). NaN where a point has none."""
    return summarize(values, measure).value.T


def with_gaps_filled(values: Floats, runs: NDArray[np.int64]) -> Floats:
    """Repetitions (S, M, R), in which a series that is in some of a point's `runs` (M,) `DID_NOT_RUN` in the others."""
    count = np.isfinite(values).sum(axis=2, keepdims=True)
    wanted = np.where(count > 0, runs[:, None], 0)
    if (count >= wanted).all():
        return values
    values = np.pad(values, [(0, 0), (0, 0), (0, max(wanted.max() - values.shape[2], 0))], constant_values=np.nan)
    return np.where(np.isnan(values) & (np.arange(values.shape[2]) < wanted), DID_NOT_RUN, values)


def summarize(values: Floats, measure: Measure) -> Summary:
    """Combine repetitions (S, M, R) by `measure`. NaN and infinite ones are missing.

    `robust` is the mean without outliers. The scatter leaves outliers out too, unless the measure is moved by them.
    """
    finite = np.isfinite(values)
    if not finite.all():
        values = np.where(finite, values, np.nan)
    ordered = _sorted(values.T)  # (R, M, S)
    kept = ~np.isnan(ordered)
    count = kept.sum(axis=0)
    median = median_of_sorted(ordered, count)
    unit = np.fmax(np.fmax.reduce(np.abs(ordered), axis=(0, 1), initial=0), TINY)
    deviations = (ordered - median) / unit
    if measure not in ("mean", "max") and len(ordered) > 2:
        comes_and_goes = (np.signbit(ordered) & (ordered == 0)).any(axis=0)  # the mean of such a point is what adds up
        kept &= comes_and_goes | ~_outliers(deviations, np.abs(median) / unit, count)
    used = kept.sum(axis=0).astype(float)
    deviations = np.where(kept, deviations, 0)
    offset = deviations.sum(axis=0) / np.maximum(used, 1)
    scatter = np.maximum(np.einsum("rms,rms->ms", deviations, deviations) - used * offset**2, 0)
    if measure in ("min", "max"):
        value = ordered[0] if measure == "min" else np.fmax.reduce(ordered, axis=0)
    else:
        value = median if measure == "median" else median + offset * unit
    largest = np.fmax.reduce(np.abs(value), axis=0, initial=0)
    largest = np.where(largest > 0, largest, np.where(unit > TINY, unit, 1.0))
    return Summary(value, largest, used, scatter * np.minimum(unit / largest, 1e100) ** 2)


def _sorted(values: Floats) -> Floats:
    """A copy, sorted along the first axis with NaN last. A few whole rows are swapped faster than NumPy sorts."""
    ordered = np.array(values, order="C")
    if len(ordered) > _FEW:
        ordered.sort(axis=0)
        return ordered
    for end in range(1, len(ordered)):
        for k in range(end, 0, -1):
            ordered[k - 1], ordered[k] = np.fmin(ordered[k - 1], ordered[k]), np.maximum(ordered[k - 1], ordered[k])
    return ordered


def _outliers(deviations: Floats, size: Floats, count: NDArray[np.int64]) -> Mask:
    """Which repetitions (R, M, S) lie more than `OUTLIER_LIMIT` standard deviations from their point's median.

    A few repetitions say little about their own spread. So the standard deviation comes from the median relative
    deviation in the whole series, or from the point's own if that is larger. Of two repetitions, neither is an outlier.
    """
    distance = np.where(count > 2, np.abs(deviations), np.nan)
    ordered = _sorted(distance)
    own = median_of_sorted(ordered, count)
    # The smallest distance is the median's own, or one of two equal ones. It says nothing about the spread.
    relative = (ordered[1:] / np.maximum(size, TINY)).reshape(-1, size.shape[1])
    informative = np.where(count > 2, count - 1, 0).sum(axis=0)
    pooled = np.take_along_axis(np.sort(relative, axis=0), np.maximum(informative - 1, 0)[None] // 2, axis=0)
    limit = OUTLIER_LIMIT * _DEVIATION_PER_MAD * np.maximum(own / 2, pooled * size)
    outliers: Mask = distance > limit * (1 + 1e-9) + 1e-12 * size
    return outliers
