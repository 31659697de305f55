"""The logarithm of new over old at each point, and how it depends on the scale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..modeling.stats.arrays import TINY, Mask, median
from ..modeling.stats.least_squares import WeightedValues, screen
from ..profile import Floats, Indices
from ..program.observations import Observed
from ..store.design import largest

_ABSOLUTE_BELOW = 0.01  # of its largest value, in a series that reaches 0
SAMPLED_NOISE = 0.03
"""The noise of one repetition that a count of samples is taken to have beside its counting noise."""
_MOST_STEPS = 6
_NOISE_TRIALS = 400


class PerSeries:
    """A dataclass each of whose fields has one row for each series."""

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def where(self, chosen: Mask, other: Self) -> Self:
        """These rows for the `chosen` series, and the other's for the rest."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.where(chosen, mine.T, theirs.T).T for mine, theirs in pairs))

    def put(self, rows: NDArray[Any], other: Self) -> Self:
        """With the other's series at these positions."""
        columns = [column.copy() for column in vars(self).values()]
        for mine, theirs in zip(columns, vars(other).values(), strict=True):
            mine[rows] = theirs
        return type(self)(*columns)


def top_of(is_known: Mask, points: Floats) -> tuple[Indices, Indices]:
    """The index of each series' value at the largest of the points, or else at the last one that it has."""
    preference = np.arange(1.0, len(points) + 1)
    preference[largest(points)] *= len(points) + 1
    return np.arange(len(is_known)), (is_known * preference).argmax(axis=1)


@dataclass(frozen=True)
class LogRatios(PerSeries):
    """S series of `ln(new / old)` at M points."""

    values: Floats  # (S, M) 0 where the weight is 0
    weights: Floats  # (S, M) 1 for the noise of one repetition
    bias: Floats  # (S, M) the standard error of a value that stems from a model; it does not average out
    scatter: Floats  # (S,) of all repetitions
    dof: Floats  # (S,) of that scatter
    size: Floats  # (S,) the largest value
    counting: Floats  # (S,) the variance of one repetition that counting samples alone brings

    @classmethod
    def of(cls, old: Observed, new: Observed, bias: Floats | None = None) -> LogRatios:
        """Where a series reaches 0, differences between its smallest values count as absolute ones.

        A count of n samples has the relative variance 1 / n. Such values weigh less by so much that all series show
        about `SAMPLED_NOISE`, and those with few samples lend no noise to the others.
        """
        both = np.isfinite(old.value) & np.isfinite(new.value)
        values = np.where(both, np.array([old.value, new.value]) + new.sample / 2, np.nan)
        size = np.fmax.reduce(np.abs(values), axis=(0, 2), initial=0)
        least = np.fmin.reduce(values, axis=(0, 2), initial=np.inf)
        # arcsinh(x / knee) is a logarithm far above the knee, and linear below it.
        knee = np.where(least > 0, np.clip(least, 1e-100 * size, size) * 1e-4, size * _ABSOLUTE_BELOW)
        before, after = np.nan_to_num(np.arcsinh(values / np.maximum(knee, TINY)[:, None]))
        precision = both / (1 + new.sample / np.fmax(np.abs(values).mean(axis=0), TINY**0.5) / SAMPLED_NOISE**2)
        weights = precision / (1 / np.maximum(old.count, 1) + 1 / np.maximum(new.count, 1))
        bias = np.zeros(both.shape) if bias is None else bias * both
        scatter, dof = (precision * (old.scatter + new.scatter)).sum(axis=1), (both * (old.dof + new.dof)).sum(axis=1)
        counting = SAMPLED_NOISE**2 * (1 - precision.max(axis=1))
        return cls(after - before, weights, bias, scatter, dof, size, counting)

    def __len__(self) -> int:
        return len(self.size)

    @property
    def known(self) -> Floats:
        """(S, M) the values, with NaN where one side was not measured."""
        return np.where(self.weights > 0, self.values, np.nan)

    @property
    def level(self) -> Floats:
        """(S,) the weighted mean over the points, or NaN without any."""
        weight = self.weights.sum(axis=1)
        return np.where(weight > 0, (self.weights * self.values).sum(axis=1) / np.maximum(weight, TINY), np.nan)

    def usual(self) -> Floats:
        """(M,) the median over the series at each point."""
        return np.nan_to_num(median(self.known))

    def minus(self, shared: Floats) -> LogRatios:
        """Without a ratio (M,) that all series share."""
        return replace(self, values=(self.values - shared) * (self.weights > 0))

    def at_the_top(self, points: Floats) -> Floats:
        """Each series' value at the largest point that it has."""
        return self.values[top_of(self.weights > 0, points)]

    def share_of(self, pattern: Floats) -> Floats:
        """How much of a `pattern` (S, M) of change each series shows: 0 for none, 1 for all, NaN without a point."""
        weighted = self.weights * pattern
        whole = (weighted * pattern).sum(axis=1)
        return np.where(whole > 0, (weighted * self.values).sum(axis=1) / np.maximum(whole, TINY), np.nan)


@dataclass(frozen=True)
class RatioFit:
    """`level + slope * contrast` for each of S series, with the contrast that suits it best."""

    level: Floats  # the weighted mean
    weight: Floats  # the sum of the weights
    slope: Floats
    contrast: Floats  # (S, M) its weighted mean is 0
    contrast_squares: Floats  # its weighted sum of squares
    rss: Floats
    dof: Floats  # of the RSS

    @property
    def fitted(self) -> Floats:
        """(S, M) the fit at each point."""
        return self.level[:, None] + self.slope[:, None] * self.contrast

    @property
    def mean_square(self) -> Floats:
        """The RSS per degree of freedom."""
        return self.rss / np.maximum(self.dof, 0.1)


class Contrasts:
    """How a ratio can rise with the scale: like a logarithm, a power or a step, in one parameter or in all."""

    def __init__(self, points: Floats, used: Mask) -> None:
        shapes, heights = [np.zeros(len(points))], []
        for column in points.T:
            values = np.unique(column[used])
            if len(values) > 1:
                share = np.clip((column - values[0]) / (values[-1] - values[0]), 0, 1)
                height = np.interp(column, values, np.log(values / values[0]) if values[0] > 0 else values - values[0])
                heights.append(height / height.max())
                steps = [column >= value for value in values[:0:-1][:: -(-len(values) // _MOST_STEPS)]]
                shapes += [heights[-1], heights[-1] ** 2, heights[-1] ** 0.5, share, share**2, *steps]
        if len(heights) > 1:
            shapes += [np.mean(heights, axis=0), np.prod(np.exp(2 * np.array(heights) - 2), axis=0)]
        self._table = np.unique(np.array(shapes, dtype=float) * used, axis=0)
        # Picking the best one uses up more than one degree of freedom. Pure noise shows how many.
        noise = np.random.default_rng(0).standard_normal((int(used.sum()), _NOISE_TRIALS))
        rss = screen(WeightedValues(noise, np.ones(noise.shape)), [], [self._table[:, used]]).rss
        self._dof_used = max(float((rss[0] - rss.min(axis=0)).mean()), 1.0)
        self.tests = max((len(self._table) - 1) / 2, 1.0)  # for Bonferroni's correction; they resemble each other

    def fit(self, values: Floats, weights: Floats) -> RatioFit:
        """Fit `values` (S, M) to a level and to each contrast in turn, and keep the best."""
        data, count = WeightedValues(values.T, weights.T), (weights > 0).sum(axis=1)
        fits = screen(data, [], [self._table])
        best = fits.rss.argmin(axis=0), np.arange(len(values))
        shape = self._table[best[0]]
        contrast = shape - ((weights * shape).sum(axis=1) / data.weight)[:, None]
        dof = np.where(count > 2, np.maximum(count - 1 - self._dof_used, (count - 2) / 3), 0)
        squares = (weights * contrast**2).sum(axis=1)
        return RatioFit(data.mean, data.weight, fits.coefficients[0][best], contrast, squares, fits.rss[best], dof)
