"""Find where a series changes its behaviour along a parameter.

Each possible segment gets its own one-term formula, and dynamic programming finds the best way to cut the series into
two, three or more of them. A cut is made only if it has far more evidence than one formula for all points, and leaves
little unexplained: any curve is fitted somewhat better in pieces.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from .design import Axis, Design
from .evidence import accounts, term_cost, within_noise
from .noise import Observations
from .posterior import Choice
from .search import Fitted, search
from .shapes import Indices

SHORTEST = 3  # values of the parameter in a segment
MOST_SEGMENTS = 5
CUT_COST = 4.0  # in nats
LEAST_GAIN = (
    100.0  # the factor by which cuts must lower the residual variance if they do not bring it down to the noise
)
_MOST_PLACES = {False: 18, True: 6}  # for a cut, by whether several parameters vary
_CELLS = 200_000  # points times series times segments at a time


@dataclass(frozen=True)
class Cuts:
    """The segments of S series that have several. Segment g holds the levels from `bounds[g]` up to `bounds[g + 1]`."""

    series: Indices  # (S,)
    parameter: Indices  # (S,)
    bounds: Indices  # (MOST_SEGMENTS + 1, S) from 0 on; unused ones at the end equal the number of levels


def find_cuts(design: Design, data: Observations, choice: Choice) -> Cuts:
    """Cut those series that their `choice` of formula leaves unexplained, along the parameter where that helps most."""
    parameters = [k for k in design.varied if len(design.axes[k].levels) >= 2 * SHORTEST]
    suspect = ~within_noise(data, choice.rss, choice.term_count, 2.0) & bool(parameters)
    suspects = np.flatnonzero(
        suspect | (choice.term_count > len(design.varied)) & (choice.rss > data.resolution) & bool(parameters)
    )
    gain, along = np.zeros(len(data)), np.zeros(len(data), np.int64)
    bounds = np.zeros((MOST_SEGMENTS + 1, len(data)), np.int64)
    for k in parameters:
        places = min(len(design.axes[k].levels) - 2 * SHORTEST + 1, _MOST_PLACES[len(design.varied) > 1])
        step = max(_CELLS // (len(design.points) * (places + 2) * (places + 1) // 2), 1)
        for start in range(0, len(suspects), step):
            series = suspects[start : start + step]
            part = data[series]
            edges = _edges(design, design.axes[k], part, choice.terms[..., series], places)
            support, cuts = _best_cuts(
                design, design.axes[k], part, edges, choice.rss[series], choice.term_count[series]
            )
            better = support - choice.evidence[series] > gain[series]
            chosen = series[better]
            gain[chosen], along[chosen], bounds[:, chosen] = (
                support[better] - choice.evidence[chosen],
                k,
                cuts[:, better],
            )
    series = np.flatnonzero(gain > 0)
    return Cuts(series, along[series], bounds[:, series])


def _edges(design: Design, axis: Axis, data: Observations, terms: Indices, places: int) -> Indices:
    """(places + 2, S) the levels at which a segment may start or end, ascending from 0 to the number of levels.

    If not all can be tried, they are where the residuals of the whole series' formula jump or peak.
    """
    levels = len(axis.levels)
    inner = np.arange(SHORTEST, levels - SHORTEST + 1)
    chosen = np.repeat(inner[:, None], len(data), axis=1)
    if len(inner) > places:
        sums = np.zeros((levels + 1, len(data)))
        np.add.at(
            sums[1:], axis.level_of, (data.values - Fitted.of(design, data, terms).values) * np.sqrt(data.weights)
        )
        sums = sums.cumsum(axis=0)
        ranks = []
        for width, sign in (1, -1), (max(levels // 10, 2), -1), (1, 0):
            after = sums[np.minimum(inner + width, levels)] - sums[inner]
            score = np.abs(after + sign * (sums[inner] - sums[np.maximum(inner - width, 0)])).round(9)
            padded = np.pad(score, [(1, 1), (0, 0)])
            peak = (score >= padded[:-2]) & (score >= padded[2:])
            ranks.append(np.argsort(np.argsort(-score * np.where(peak, 1, 1e-3), axis=0, kind="stable"), axis=0))
        chosen = np.sort(inner[np.argsort(np.min(ranks, axis=0), axis=0, kind="stable")[:places]], axis=0)
    return np.pad(chosen, [(1, 1), (0, 0)], constant_values=(0, levels))


def _fit_segments(design: Design, axis: Axis, data: Observations, edges: Indices) -> Floats:
    """(3, E, E, S) for the segment from each edge to each later one: its RSS, its coefficients and its formula's prior.

    The RSS is infinite for segments that are too short, and for the whole series.
    """
    count, levels = len(edges), len(axis.levels)
    measured = np.zeros((levels + 1, len(data)), bool)
    np.logical_or.at(measured[1:], axis.level_of, data.seen)
    before = np.take_along_axis(measured.cumsum(axis=0), edges, axis=0)
    lengths = before[None] - before[:, None]
    first, last, series = np.nonzero((lengths >= SHORTEST) & (lengths < before[-1]))
    table = np.zeros((3, count, count, len(data)))
    table[0] = np.inf
    if len(series):
        level = axis.level_of[:, None]
        part = data[series].within((edges[first, series] <= level) & (level < edges[last, series]))
        choice = search(design, part, 1)
        prior = choice.evidence - np.maximum(*accounts(part, choice.rss, choice.term_count))
        table[:, first, last, series] = choice.rss, choice.term_count + 1, prior
    return table


def _best_cuts(
    design: Design, axis: Axis, data: Observations, edges: Indices, whole_rss: Floats, whole_terms: Floats
) -> tuple[Floats, Indices]:
    """The evidence (S,) for the best acceptable cuts at the `edges`, or minus infinity, and their bounds."""
    table, each = _fit_segments(design, axis, data, edges), np.arange(len(data))
    # A point that lies on two segments' formulas goes to the later one.
    cost = table[0] + data.resolution * 10 * (np.arange(len(edges))[:, None, None] + table[1])
    whole_variance = whole_rss / np.maximum(data.count - 1 - whole_terms, 1)
    best, bounds = np.full(len(data), -np.inf), np.full((MOST_SEGMENTS + 1, len(data)), len(axis.levels))
    reach, choices = cost[0], []  # the least cost of getting to each edge with so many segments
    for cuts in range(1, min(MOST_SEGMENTS, len(axis.levels) // SHORTEST)):
        options = reach[:, None] + cost
        reach = options.min(axis=0)
        choices.append(options.argmin(axis=0))
        path = [np.full(len(data), len(edges) - 1)]
        for previous in reversed(choices):
            path.insert(0, previous[path[0], each])
        path.insert(0, np.zeros(len(data), np.int64))
        rss, coefficients, prior = np.sum([table[:, a, b, each] for a, b in itertools.pairwise(path)], axis=0)
        possible = np.isfinite(reach[-1])
        rss, terms = np.where(possible, rss, whole_rss), np.where(possible, coefficients - 1, 0)
        noise, misfit = accounts(data, rss, terms)
        support = np.maximum(noise, misfit) + prior - cuts * (term_cost(data) + CUT_COST + np.log(len(axis.levels)))
        explained = within_noise(data, rss, terms, 3.0) | (~data.repeated & (noise > misfit))
        explained |= rss / np.maximum(data.count - 1 - terms, 1) * LEAST_GAIN < whole_variance
        better = possible & explained & (support > best)
        best[better] = support[better]
        bounds[: cuts + 2, better] = np.take_along_axis(edges, np.array(path), axis=0)[:, better]
    return best, bounds
