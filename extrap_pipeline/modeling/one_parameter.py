"""The search with one parameter: try all shapes, and then sums of shapes for the series that may need them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..profile import Floats, Indices
from .axis import Axis
from .design import SearchDesign
from .hypotheses import WINDOW, Hypotheses, Regression, log_size
from .likelihood import IMPOSSIBLE, evidence, within_noise
from .observations import Observations
from .priors import USUAL
from .stats.arrays import Mask
from .stats.least_squares import Screening, screen

LIKELY_PAIRS = 160  # tried for each series that one term leaves unexplained
MOST_SUMS = 4000  # of each size
_USUAL_PAIRS = 55  # the first of the likely ones, which are tried on suspicion alone
_CLOSE = 0.003  # the relative error of a likely pair below which a rare pair might be the true one
HOPEFUL = 0.005  # in a large rough batch, the search goes on only where the first guess has a smaller relative error
_CELLS = 30_000  # hypotheses times series at a time, so that the arrays stay in the processor's cache


def search_one_parameter(design: SearchDesign, data: Observations, max_terms: int) -> Regression:
    """The posterior for a design in which at most one parameter varies."""
    terms = np.zeros((design.room, len(design.axes), len(data)), np.int64)
    if not design.varied:
        return Regression(terms, data.total, evidence(data, screen(data, []), 0, 0.0)[0].astype(float), {})
    (k,) = design.varied
    search = _ShapeSearch(design, data, k)
    search.run(max_terms)
    sample, total = Hypotheses.concatenate(search.parts).from_evidence(len(data))
    terms[:, k] = sample.shapes[:, sample.best(sample.weight, len(data))]
    return Regression(terms, search.rss, total, {k: sample})


class _ShapeSearch:
    """Collects all hypotheses with evidence near the best."""

    def __init__(self, design: SearchDesign, data: Observations, k: int) -> None:
        self.axis, self.data, self.room = design.axes[k], data, design.room
        self.log_prior = data.shape_log_prior(design, k).astype(np.float32)
        self.top, self.size = np.full(len(data), -np.inf), np.zeros(len(data), np.int64)
        self.rss, self.closest = data.total.copy(), data.total.copy()  # of the likeliest, and the least of any
        self.parts: list[Hypotheses] = []

    def run(self, max_terms: int) -> None:
        """Go through the stages. A sum of terms needs two points more than it has coefficients."""
        self._try(np.arange(len(self.data)), np.zeros((1, 0), np.int64))
        for subsets, wanted in self._stages(max_terms):
            size = subsets.shape[1]
            series = np.flatnonzero(wanted & (self.data.count >= size + min(size + 1, 3)) & (len(subsets) > 0))
            step = max(_CELLS // max(len(subsets), 1), 32)
            for start in range(0, len(series), step):
                self._try(series[start : start + step], subsets)

    def _stages(self, max_terms: int) -> Iterator[tuple[Indices, Mask]]:
        """Sets of hypotheses (N, terms) from the simplest on, each with the series that are still open to it."""
        data, shapes = self.data, self.axis.shapes
        rough, varies = data.own(data.priors.rough) > 0, data.total > data.exact_below
        falls = self.axis.positions[self.axis.level_of] @ data.weighted_deviations < 0
        singles = shapes.subsets(1)
        usual, rising = shapes.weight[singles[:, 0]] > USUAL / 2, shapes.poly[singles[:, 0]] >= 0
        yield singles[usual], varies & rough
        hopeful = ~rough | self._close(HOPEFUL, 2)
        yield singles[~usual], varies & rough & hopeful
        yield singles[rising], varies & ~rough
        yield singles[~rising], varies & ~rough & (falls | self._unexplained(1.5))
        for size in range(2, max_terms + 1):
            subsets, inexact = shapes.subsets(size)[:MOST_SUMS], (self.rss > data.exact_below) & hopeful
            if size > 2:
                yield subsets, self._unexplained(1.5) & hopeful
                continue
            # What falls with the scale tends to have an overhead, which the interval must allow for before it shows.
            yield subsets[:_USUAL_PAIRS], inexact & (self._unexplained(1.5) | falls & (self.size > 0))
            yield subsets[_USUAL_PAIRS:LIKELY_PAIRS], self._unexplained(2.0) & hopeful
            close = self._close(_CLOSE, 3) & (data.known_noise < _CLOSE**2)
            yield subsets[LIKELY_PAIRS:], self._unexplained(1.5) & close & hopeful

    def _unexplained(self, deviations: float) -> Mask:
        return ~within_noise(self.data, self.rss, self.size, deviations)

    def _close(self, error: float, coefficients: int) -> Mask:
        return self.closest < error**2 * (self.data.count - coefficients)

    def _try(self, series: Indices, subsets: Indices) -> None:
        axis, size = self.axis, subsets.shape[1]
        part = self.data if len(series) == len(self.data) else self.data[series]
        fits = screen(part, [], [axis.at_points[shapes] for shapes in subsets.T], free_below=part.free_below)
        log_prior = self.log_prior if self.log_prior.shape[1] == 1 else self.log_prior[:, series]
        support = evidence(part, fits, size, log_prior[subsets].sum(axis=1))
        best = support.max(axis=0)
        rows, columns = np.divmod(np.flatnonzero(support >= np.maximum(self.top[series], best) - WINDOW), len(series))
        kept = self._sample(fits, support, subsets, rows, columns, series)
        before = self.top.copy()
        np.maximum.at(self.top, kept.series, kept.weight)
        winners = np.flatnonzero((kept.weight == self.top[kept.series]) & (kept.weight > before[kept.series]))
        self.rss[kept.series[winners]], self.size[kept.series[winners]] = (
            fits.rss[rows[winners], columns[winners]],
            size,
        )
        self.closest[series] = np.minimum(self.closest[series], fits.rss.min(axis=0))
        self.parts.append(kept)

    def _sample(
        self, fits: Screening, support: Floats, subsets: Indices, rows: Indices, columns: Indices, series: Indices
    ) -> Hypotheses:
        """The hypotheses `rows` of the series `columns` as a flat list."""
        cells, owner, rank = rows * len(series) + columns, series[columns], self.axis.shapes.rank
        shapes = np.zeros((self.room, len(rows)), np.int64)
        shapes[: subsets.shape[1]] = subsets.T[:, rows]
        constant = fits.constant.take(cells)
        ahead, leading = np.tile(constant, (4, 1)), np.where(constant > 0, rank[0], 0)
        weight = support.take(cells).astype(float)
        for shape, coefficients in zip(shapes, fits.coefficients, strict=False):
            coefficient = coefficients.take(cells)
            ahead += coefficient * self.axis.ahead.T.take(shape, axis=1)
            leading = np.maximum(leading, rank[shape] * (coefficient > 0))
        if fits.coefficients:
            weight -= IMPOSSIBLE * _ends_below_zero(self.axis, shape, coefficient, self.data.signed[owner])
        return Hypotheses(owner, weight, shapes, leading, log_size(ahead, self.data, owner))


def _ends_below_zero(axis: Axis, last: Indices, coefficient: Floats, signed: Mask) -> Mask:
    """However exact, a series without negative values does not go on to fall without bound."""
    return np.asarray((coefficient < 0) & (axis.shapes.rank[last] > axis.shapes.rank[0]) & ~signed)
