"""A posterior over formulas as a weighted sample, in one flat list for all series of a block."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..profile import Floats, Indices
from .observations import Observations
from .stats.arrays import Numbers

WINDOW = 6.0  # in nats: hypotheses further below the best are left out


@dataclass(frozen=True)
class Hypotheses:
    """N hypotheses about how series grow in one parameter."""

    series: Indices  # (N,)
    weight: Floats  # (N,) the probability, or before `from_evidence` the evidence
    shapes: Indices  # (T, N) the parameter's factor in each term; -1 for a hypothesis that only adds to the doubt
    rank: Indices  # (N,) the `Shapes.rank` of its leading growth
    ahead: Floats  # (4, N) ln of its value at the `HORIZONS`, with the other parameters at their largest

    @classmethod
    def concatenate(cls, parts: Sequence[Hypotheses]) -> Hypotheses:
        """One sample from several."""
        return cls(*(np.concatenate([getattr(part, name) for part in parts], -1) for name in cls.__dataclass_fields__))

    def take(self, rows: Indices) -> Hypotheses:
        """Some of the hypotheses."""
        return Hypotheses(*(getattr(self, name).take(rows, -1) for name in self.__dataclass_fields__))

    def from_evidence(self, count: int) -> tuple[Hypotheses, Floats]:
        """The sample with probabilities for weights, and ln of each of `count` series' total evidence."""
        top = self._largest(self.weight, count)
        kept = self.take(np.flatnonzero(self.weight >= top[self.series] - WINDOW))
        weight = np.exp(kept.weight - top[kept.series])
        total = np.maximum(np.bincount(kept.series, weight, count), 1e-300)
        return replace(kept, weight=weight / total[kept.series]), top + np.log(total)

    @cached_property
    def _offsets(self) -> Floats:
        return np.asarray(self.series * 4096.0)

    def mean(self, values: Numbers, count: int) -> Floats:
        """(S,) the posterior mean of `values` (N,)."""
        return np.asarray(np.bincount(self.series, self.weight * values, count), dtype=float)

    def quantiles(self, values: Numbers, probabilities: Sequence[float], count: int) -> Numbers:
        """(Q, S) the posterior quantiles of `values` (N,), which are below 2,000 in size. Each series must be there."""
        order = np.argsort(self._offsets + values, kind="stable")  # which is fast on a list that is nearly sorted
        places = np.searchsorted(self.weight[order].cumsum(), np.add.outer(probabilities, np.arange(count)))
        return values[order[places]]

    def best(self, scores: Floats, count: int) -> Indices:
        """(S,) the row with the highest of the `scores` for each series; -1 where none has a finite one."""
        rows = np.flatnonzero((scores >= self._largest(scores, count)[self.series]) & np.isfinite(scores))[::-1]
        best = np.full(count, -1)
        best[self.series[rows]] = rows
        return best

    def _largest(self, values: Floats, count: int) -> Floats:
        top = np.full(count, -np.inf)
        np.maximum.at(top, self.series, values)
        return top


@dataclass(frozen=True)
class Regression:
    """The posterior of S series, given that their errors are independent."""

    terms: Indices  # (T, P, S) the shapes of the likeliest formula
    rss: Floats  # (S,) its weighted sum of squares
    evidence: Floats  # (S,) of all formulas together
    samples: dict[int, Hypotheses]  # for each parameter that varies, with the others' factors at their likeliest

    @property
    def term_count(self) -> Indices:
        """(S,) the terms of the likeliest formula."""
        return count_terms(self.terms)


def count_terms(terms: Indices) -> Indices:
    """(S,) how many of the `terms` (T, P, S) have a factor."""
    return np.asarray(terms.any(axis=1).sum(axis=0))


def log_size(values: Floats, data: Observations, series: Indices | slice = slice(None)) -> Floats:
    """The scale on which forecasts are compared: ln of values (..., N) of the `series`, after the offset is added."""
    return np.asarray(np.log(np.abs(values) + (data.offset[series] + 1e-200)))
