"""Find where a series changes its behaviour along a parameter.

Cuts are proposed on the highest line of points along the parameter. Each possible segment of it gets its own one-term
formula, and dynamic programming finds the best way to cut it into two, three or more. The cuts are made only if the
pieces leave little unexplained, and have more evidence than the whole series has under any formula or random walk.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ..core.pmnf import Formulas, Segments
from ..profile import Floats, Indices
from .design import SearchDesign
from .likelihood import evidence, log_jacobian, within_noise
from .observations import Observations
from .posterior import Posterior, is_exact, regress
from .stats.arrays import Mask
from .stats.least_squares import screen

SHORTEST = 3  # values of the parameter in a segment
MOST_SEGMENTS = 5
CUT_COST = 4.0  # in nats: changes of behaviour are rare, and the new segment's level could have been any
LEAST_GAIN = 100.0  # the factor by which cuts must lower the residual variance, unless they bring it down to the noise
_LONG = 9  # in a large rough batch, fewer values never make a cut likelier than a jump of the walk
_MOST_PLACES = 18  # for a cut
_CELLS = 60_000  # shapes times series times segments at a time
_POINT_CELLS = 1_000_000  # points times series times segments at a time


@dataclass(frozen=True)
class Pieces:
    """G segments, ordered by series and then by their start. Each is modeled as a series of its own."""

    series: Indices  # (G,)
    parameter: Indices  # (G,)
    inside: Mask  # (M, G) which measured points belong to it

    @classmethod
    def of(cls, design: SearchDesign, data: Observations, parameter: Indices, bounds: Indices) -> Pieces:
        """The segments along each series' `parameter` (S,). Segment g holds the levels from `bounds[g]` to the next."""
        series, nth = np.nonzero((np.diff(bounds, axis=0) > 0).T)
        level = np.array([axis.level_of for axis in design.axes])[parameter[series]].T
        inside = (bounds[nth, series] <= level) & (level < bounds[nth + 1, series])
        return cls(series, parameter[series], inside & data.seen[:, series])

    @property
    def last(self) -> Indices:
        """The last segment of each series."""
        return np.flatnonzero(np.diff(self.series, append=-1))

    def total(self, values: Floats) -> Floats:
        """Add up `values` (..., G) for each series."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.series, prepend=-1)), axis=-1)

    def segments(self, design: SearchDesign, formulas: Formulas) -> Segments:
        """The segments with their `formulas`."""
        along = design.points[:, self.parameter]
        start, end = np.where(self.inside, along, np.inf).min(axis=0), np.where(self.inside, along, -np.inf).max(axis=0)
        return Segments(self.series, self.parameter, start, end, formulas)


def find_pieces(posterior: Posterior) -> Pieces | None:
    """Cut those series that one term does not explain, along the parameter where that helps most."""
    design, data, whole = posterior.design, posterior.data, posterior.regression
    parameters = [k for k in design.varied if design.lines[k] and len(design.lines[k][0]) >= 2 * SHORTEST]
    if not parameters:
        return None
    suspect = ~within_noise(data, whole.rss, whole.term_count, 2.0) | (whole.term_count > len(design.varied))
    suspect &= (data.own(data.priors.rough) == 0) | (max(len(design.lines[k][0]) for k in parameters) >= _LONG)
    suspects = np.flatnonzero(suspect & ~is_exact(data, whole))
    variance = whole.rss / np.maximum(data.count - 1 - whole.term_count, 1)
    gain, along = np.zeros(len(data)), np.zeros(len(data), np.int64)
    bounds = np.zeros((MOST_SEGMENTS + 1, len(data)), np.int64)
    for k in parameters if len(suspects) else ():
        line = design.lines[k][0]
        series, cuts = _propose(design, k, line, data[suspects].at(line), variance[suspects])
        if len(series := suspects[series]):
            support = _evidence_of_pieces(design, k, data[series], cuts) - posterior.evidence[series]
            better = support > gain[series]
            gain[series[better]], along[series[better]], bounds[:, series[better]] = support[better], k, cuts[:, better]
    return Pieces.of(design, data, along, bounds) if gain.any() else None


def _evidence_of_pieces(design: SearchDesign, k: int, data: Observations, bounds: Indices) -> Floats:
    """(S,) ln of the evidence for one formula with independent errors in each segment."""
    pieces, price = (
        Pieces.of(design, data, np.full(len(data), k), bounds),
        CUT_COST + np.log(len(design.axes[k].levels)),
    )
    parts = data[pieces.series].within(pieces.inside)
    return np.asarray(pieces.total(regress(design, parts, 1).evidence + log_jacobian(parts) - price) + price)


def _propose(
    design: SearchDesign, k: int, line: Indices, data: Observations, variance: Floats
) -> tuple[Indices, Indices]:
    """The series on a `line` that cuts would explain, and their bounds. `variance` is what the whole formula leaves."""
    axis, found = design.axes[k], []
    levels = axis.level_of[line]
    places = min(len(line) - 2 * SHORTEST + 1, _MOST_PLACES)
    step = max(_CELLS // (len(axis.shapes) * (places + 2) * (places + 1) // 2), 16)
    for start in range(0, len(data), step):
        series = np.arange(start, min(start + step, len(data)))
        part = data[series]
        edges = _edges(part, places)
        found.append(
            _best_cuts(part, _fit_segments(design, k, axis.at_levels[:, levels], part, edges), edges, variance[series])
        )
    cuts = np.concatenate(found, axis=1)
    series = np.flatnonzero(cuts[1] < len(line))
    return series, np.r_[0, levels[1:], len(axis.levels)][cuts[:, series]]


def _edges(data: Observations, places: int) -> Indices:
    """(places + 2, S) the points at which a segment may start or end, ascending from 0 to their number.

    If not all can be tried, they are where the values jump or bend most.
    """
    count = len(data.values)
    inner = np.arange(SHORTEST, count - SHORTEST + 1)
    chosen = np.repeat(inner[:, None], len(data), axis=1)
    if len(inner) > places:
        sums, ranks = np.pad(np.log(data.scale).cumsum(axis=0), [(1, 0), (0, 0)]), []
        for width in 1, max(count // 12, 2):
            ends = np.clip(inner + width * np.arange(-2, 3)[:, None], 0, count)
            means = np.diff(sums[ends], axis=0) / np.maximum(np.diff(ends, axis=0), 1)[..., None]
            before, across, after = np.diff(means, axis=0)
            for score in np.abs(2 * across - before - after).round(9), np.abs(after - before).round(9):
                padded = np.pad(score, [(1, 1), (0, 0)])
                peak = (score >= padded[:-2]) & (score >= padded[2:])
                ranks.append(np.argsort(np.argsort(-score * np.where(peak, 1, 1e-3), axis=0, kind="stable"), axis=0))
        chosen = np.sort(inner[np.argsort(np.min(ranks, axis=0), axis=0, kind="stable")[:places]], axis=0)
    return np.pad(chosen, [(1, 1), (0, 0)], constant_values=(0, count))


def _fit_segments(design: SearchDesign, k: int, table: Floats, data: Observations, edges: Indices) -> Floats:
    """(3, E, E, S) for the segment from each edge to each later one: its evidence, its RSS and its coefficients.

    The evidence is minus infinity for segments that are too short, and for the whole series.
    """
    before = np.take_along_axis(np.pad(data.seen.cumsum(axis=0), [(1, 0), (0, 0)]), edges, axis=0)
    lengths = before[None] - before[:, None]
    segments = np.array(np.nonzero((lengths >= SHORTEST) & (lengths < before[-1])))
    found = np.zeros((3, len(edges), len(edges), len(data)))
    found[0] = -np.inf
    step = max(_POINT_CELLS // len(data.values), 16)
    for start in range(0, segments.shape[1], step):
        first, last, series = segments[:, start : start + step]
        place, each = np.arange(len(data.values))[:, None], np.arange(len(series))
        part = data[series].within((edges[first, series] <= place) & (place < edges[last, series]))
        fits = screen(part, [], [table[1:]], free_below=part.free_below)
        support = evidence(part, fits, 1, part.shape_log_prior(design, k)[1:])
        best, flat = support.argmax(axis=0), evidence(part, screen(part, []), 0, 0.0)[0]
        grows = support[best, each] > flat
        rss = np.where(grows, fits.rss[best, each], part.total)
        found[:, first, last, series] = np.maximum(support[best, each], flat), rss, 1 + grows
    return found


def _best_cuts(data: Observations, segments: Floats, edges: Indices, whole_variance: Floats) -> Indices:
    """(MOST_SEGMENTS + 1, S) the best bounds among the `edges` that leave little unexplained, or no cut."""
    each, count = np.arange(len(data)), len(data.values)
    # A point that lies on two segments' formulas goes to the later one.
    cost = segments[1] + data.resolution * 10 * (np.arange(len(edges))[:, None, None] + segments[2])
    cost = np.where(np.isfinite(segments[0]), cost, np.inf)
    best, bounds = np.full(len(data), -np.inf), np.full((MOST_SEGMENTS + 1, len(data)), count)
    reach, choices = cost[0], []  # the least cost of getting to each edge with so many segments
    for cuts in range(1, min(MOST_SEGMENTS, count // SHORTEST)):
        options = reach[:, None] + cost
        reach = options.min(axis=0)
        choices.append(options.argmin(axis=0))
        path = [np.full(len(data), len(edges) - 1)]
        for previous in reversed(choices):
            path.insert(0, previous[path[0], each])
        path.insert(0, np.zeros(len(data), np.int64))
        support, rss, size = np.sum([segments[:, a, b, each] for a, b in itertools.pairwise(path)], axis=0)
        support, terms = support - cuts * (CUT_COST + np.log(count)), size.astype(np.int64) - 1
        explained = within_noise(data, rss, terms, 3.0)
        explained |= rss / np.maximum(data.count - 1 - terms, 1) * LEAST_GAIN < whole_variance
        better = np.isfinite(reach[-1]) & explained & (support > best)
        best[better] = support[better]
        bounds[: cuts + 2, better] = np.take_along_axis(edges, np.array(path), axis=0)[:, better]
    return bounds
