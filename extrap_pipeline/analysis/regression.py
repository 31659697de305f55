"""Weighted least squares and tests of significance, for whole batches of series."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..profile import Floats, Indices

Mask = NDArray[np.bool_]
TINY = 1e-300
_RIDGE = 1e-13


@dataclass(frozen=True)
class Solution:
    """S fits of K columns."""

    coefficients: Floats  # (S, K)
    rss: Floats  # (S,) weighted
    variances: Floats  # (S, K) of the coefficients, for a noise of variance 1 at weight 1


@dataclass(frozen=True)
class Lines:
    """The fits `mean + slope * (shape - centre)` of S series to each of H shapes."""

    mean: Floats  # (S, 1)
    centre: Floats  # (S, H)
    slope: Floats  # (S, H) 0 where the shape does not vary
    spread: Floats  # (S, H) the weighted sum of squares of the shape around its centre
    rss: Floats  # (S, H)


def solve(columns: Floats, values: Floats, weights: Floats) -> Solution:
    """Fit `values` (S, M) to `columns`, shaped (M, K) or (S, M, K). A column of zeros gets the coefficient 0."""
    roots = np.sqrt(weights)
    design, target = columns * roots[..., None], (values * roots)[..., None]
    size = np.sqrt(np.einsum("smk,smk->sk", design, design))
    size[size == 0] = 1
    design /= size[:, None]
    inverse = np.linalg.inv(design.mT @ design + _RIDGE * np.eye(design.shape[2]))
    scaled = inverse @ (design.mT @ target)
    scaled += inverse @ (design.mT @ (target - design @ scaled))  # wins back what the normal equations lose
    rss = ((target - design @ scaled) ** 2).sum(axis=(1, 2))
    return Solution(scaled[..., 0] / size, rss, np.abs(np.diagonal(inverse, axis1=1, axis2=2)) / size**2)


def fit_lines(shapes: Floats, values: Floats, weights: Floats) -> Lines:
    """Fit `values` (S, M) to a constant and each one of `shapes` (M, H) in turn."""
    total = np.maximum(weights.sum(axis=1, keepdims=True), TINY)
    mean = (weights * values).sum(axis=1, keepdims=True) / total
    weighted = weights * (values - mean)
    centre, squares, cross = weights @ shapes / total, weights @ shapes**2, weighted @ shapes
    spread = squares - total * centre**2
    slope = np.divide(cross, spread, out=np.zeros_like(cross), where=spread > 1e-12 * squares + TINY)
    rss = np.maximum((weighted * (values - mean)).sum(axis=1, keepdims=True) - slope * cross, 0)
    return Lines(mean, centre, slope, np.maximum(spread, 0), rss)


def pick(table: Floats, columns: Indices) -> Floats:
    """One entry from each row."""
    return np.take_along_axis(table, columns[:, None], axis=1)[:, 0]


def tail(t: Floats, freedom: Floats) -> Floats:
    """The chance that Student's t with so many degrees of freedom exceeds `t`."""
    from scipy.special import stdtr

    return np.asarray(stdtr(np.maximum(freedom, 0.5), -t), dtype=float)


def discoveries(chances: Floats, rate: float) -> Mask:
    """Which p-values stand out, so that on average at most `rate` of those chosen are false (Benjamini-Hochberg).

    NaN marks what was not tested. If nothing is amiss, `rate` bounds the chance of any discovery.
    """
    tested = np.sort(chances[~np.isnan(chances)])
    passing = tested[tested <= rate * np.arange(1, len(tested) + 1) / max(len(tested), 1)]
    return np.asarray(chances <= passing.max(initial=-1))
