"""The hypotheses for a series that follows its formula only roughly: a grid of curves through its largest run.

A curve is `(1 - s) A(x) / A(top) + s B(x) / B(top)` for two shapes A and B, where s is B's share of the largest run.
So each is a formula without a negative part. There are three families: one shape alone; a constant plus a usual shape;
and a steeper term that is *emerging* behind a gentler one.

Along a size there are two more, in which the machine bends one shape inside the measured range. The cost of an
element steps up where the data leave a cache, and a device takes the same time for any size until it is full. Beyond
the largest run such a curve is its shape alone, and so is its formula.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.pmnf.layout import FAR, HORIZONS
from ..profile import Floats, Indices
from . import priors
from .axis import Axis
from .priors import Tuning
from .shapes import Shapes
from .stats.arrays import Mask

ALONE, WITH_CONSTANT, EMERGING, CACHE, DEVICE = range(5)

_BELOW_ZERO = 0.3  # where a shape is 0 or less, as log2(1) is, it counts as this share of its least positive value
_GAP_SPREAD = 0.6  # around the typical gap of an emerging term
_CONSTANT = 0.2  # the weight of functions that no size affects. Profiles have many, though benchmarks have none.
_SEARCH = 0.03  # and of those that search a tree or a sorted array, in logarithmic time
_ESTABLISHED = 0.7  # with a smaller share, a term that is steeper than the size is still emerging
_NEGLIGIBLE = 0.02  # an emerging curve of less weight is left out
_LEAST_WEIGHT = 0.02  # however far a shape is from the usual exponent
_LOOP_NESTS = ((1, 0), (1, 1), (3 / 2, 0), (2, 0), (3, 0))  # the shapes that a machine bends
_LONGEST_FULL = 3.9  # steps. A device that was full before that is as good as a shape alone.
_CACHE_ONSETS = (0, 0.25, 0.5)  # the share of that rise which is left one step further back


@dataclass(frozen=True)
class Repertoire:
    """The shapes of one kind of parameter, each as (poly, log). A rough series could not tell finer ones apart."""

    usual_exponent: float
    designed: tuple[tuple[float, float], ...]
    bases: tuple[tuple[float, float], ...]  # behind which a term may emerge
    least_gap: float  # by which its exponent exceeds theirs


_STEEP_TERMS = ((0, 1), (1 / 2, 0), (1, 0), (3 / 2, 0), (2, 0), (5 / 2, 0), (3, 0), (4, 0))
_COUNT_BASES = ((-1, 0), (-1 / 2, 0), (0, 0), (0, 1), (1 / 3, 0), (1 / 2, 0), (1, 0), (3 / 2, 0), (2, 0))
_COUNT = Repertoire(0.15, ((-1, 0), (0, 0), (1, 0)), _COUNT_BASES, 0.75)
_SIZE = Repertoire(1, ((0, 0), (1, 0), (1, 1), (2, 0)), ((0, 0), (1 / 2, 0), *_LOOP_NESTS), 0.5)


@dataclass(frozen=True)
class Grid:
    """How finely curves are laid out. A product of several curves has errors that a fine grid would not lessen."""

    term_shares: tuple[float, ...]  # of the largest run, beside a constant
    emerging_shares: tuple[float, ...]
    most_gap: float
    cache_factors: tuple[float, ...]  # on the cost of an element
    device_step: float  # between the places where a device may have become full, in steps of the series


FINE = Grid((0.07, 0.17, 0.35, 0.55, 0.75, 0.92), (0.2, 0.35, 0.5, 0.65, 0.8, 0.91), 3, (1.3, 1.8, 2.8), 1 / 6)
COARSE = Grid((0.12, 0.35, 0.6, 0.85), (0.4, 0.7), 2, (1.5, 2.5), 1 / 2)


@dataclass(frozen=True)
class Curves:
    """C curves of one parameter, ordered by how much they grow over the next eightfold."""

    shapes: Shapes
    tuning: Tuning
    family: Indices  # (C,)
    base: Indices  # (C,) the shape A
    term: Indices  # (C,) the shape B
    share: Floats  # (C,) s, which is 1 for one shape alone
    bend: Floats  # (G, C) what the machine adds to ln of the formulas at the nodes
    formula_at_nodes: Floats  # (G, C) ln of the formulas at the nodes, 0 at the last
    ahead: Floats  # (4, C) and at `HORIZONS`

    @classmethod
    def of(cls, axis: Axis, grid: Grid, max_terms: int) -> Curves:
        """The curves that the shapes of one parameter give."""
        shapes, tuning, at_nodes, ahead = axis.shapes, axis.tuning, axis.at_levels[:, axis.nodes], axis.ahead
        usable, nodes = np.flatnonzero((ahead > 0).all(axis=1)), at_nodes.shape[1]
        values = np.ones((len(shapes), nodes + len(HORIZONS)))
        values[usable] = np.hstack([at_nodes, ahead])[usable] / ahead[usable, :1]
        values = np.maximum(values, _BELOW_ZERO * np.where(values > 0, values, 1).min(axis=1, keepdims=True))
        place = {(shapes.poly[h], shapes.log[h]): h for h in usable.tolist()}
        rows = [(*row, np.zeros(nodes)) for row in _formulas(axis, place, grid, max_terms)]
        if tuning.is_size and nodes > 2:
            for shape in (shape for shape in _LOOP_NESTS if shape in place):
                logs = np.log(values[place[shape], :nodes])
                bends = _bends(logs, axis.positions[axis.nodes], grid, shape == (1, 0))
                rows += [(family, 0, place[shape], 1.0, bend) for family, bend in bends]
        family, base, term, share, bend = map(np.array, zip(*rows, strict=True))
        logs = np.log((1 - share) * values[base].T + share * values[term].T)
        order = np.argsort(logs[nodes + FAR], kind="stable")
        columns = family, base, term, share, bend.T, logs[:nodes], logs[nodes:]
        return cls(shapes, tuning, *(column[..., order] for column in columns))

    def __len__(self) -> int:
        return len(self.share)

    @cached_property
    def at_nodes(self) -> Floats:
        """(G, C) ln of the curves at the nodes, 0 at the last."""
        return self.formula_at_nodes + self.bend

    @cached_property
    def pure(self) -> Mask:
        """(C,) which formulas are one shape alone."""
        return np.asarray(self.share == 1)

    @cached_property
    def exponent(self) -> Floats:
        """(C,) the power that grows as much over the next eightfold."""
        return np.asarray(self.ahead[FAR] / HORIZONS[FAR])

    @cached_property
    def rank(self) -> Indices:
        """(C,) the `Shapes.rank` of each curve's leading shape."""
        rank = self.shapes.rank
        return np.where(self.pure, rank[self.term], np.maximum(rank[self.base], rank[self.term]))

    @cached_property
    def ordinary_prior(self) -> Floats:
        """(C,) the probabilities among the curves that are not emerging."""
        tuning, kind = self.tuning, _SIZE if self.tuning.is_size else _COUNT
        # A rough series has an effective exponent and not an algorithm's, so the shapes' weights count less.
        weight = np.sqrt(np.r_[priors.USUAL, self.shapes.weight[1:]])
        weight[[shape in kind.designed for shape in zip(self.shapes.poly, self.shapes.log, strict=True)]] *= (
            tuning.designed
        )
        above = self.shapes.poly[self.term] - kind.usual_exponent
        steeper = np.where(self.family == WITH_CONSTANT, tuning.steeper_term, tuning.steeper)
        least = np.where(self.family == WITH_CONSTANT, _LEAST_WEIGHT / 10, _LEAST_WEIGHT)
        weight = weight[self.term] * (np.exp(np.minimum(tuning.gentler * above, -steeper * above)) + least)
        shares = np.array([1 - tuning.with_constant, tuning.with_constant, 0, tuning.cache, tuning.device])
        weight = normalized(weight * shares[self.family] / np.bincount(self.family, weight)[self.family])
        is_search = (self.shapes.poly == 0) & (self.shapes.log == 1)
        further = np.select([self.term == 0, is_search[self.term] & (self.family == ALONE)], [_CONSTANT, _SEARCH])
        return normalized(weight + further * tuning.is_size)

    @cached_property
    def emerging_given(self) -> Floats:
        """(C, C) column c: the probabilities of the emerging curves behind a series that is otherwise like curve c."""
        poly, tuning = self.shapes.poly, self.tuning
        weight = _emerging_weight(tuning, self.share, poly[self.base], poly[self.term]) * (self.family == EMERGING)
        weight /= np.maximum(np.bincount(self.base, weight)[self.base], 1e-30)
        of_shape = np.bincount(self.term, self.exponent * (self.family == ALONE), len(poly)).astype(float)
        near = priors.bell(of_shape[:, None], self.exponent, tuning.base_bandwidth) + 1e-4
        return normalized(weight[:, None] * near[self.base])

    @cached_property
    def neighbours(self) -> Floats:
        """(C, C) column c: how a series with curve c adds to the weights of the ordinary curves that are like it."""
        near = priors.bell(self.exponent[:, None], self.exponent, self.tuning.bandwidth)
        bent_by = np.where(self.family > EMERGING, self.family, 0)
        near *= bent_by[:, None] == bent_by
        return np.where(self.family == EMERGING, 0, normalized(near * self.ordinary_prior[:, None]))

    @cached_property
    def given_count(self) -> Floats:
        """(C, H) column g: the probabilities of the curves of a time, if what it counts has the shape g."""
        return normalized(self.shapes.given_count.T[self.term] * (self.family == ALONE)[:, None])

    def prior(self, ordinary: Floats, kept: Floats | float = 1.0) -> Floats:
        """(C, G) the probabilities of all curves, from those (C, G) among the ordinary ones.

        `kept` scales the share of the emerging ones. Nothing raises it: a bend that many series share is the machine's.
        """
        share = self.tuning.emerging * kept
        return normalized((1 - share) * ordinary + share * (self.emerging_given @ ordinary))


def normalized(weights: Floats) -> Floats:
    """Weights scaled to add up to 1 along the first axis, or 0 where all are 0."""
    return np.asarray(weights / np.maximum(weights.sum(axis=0), 1e-300))


def _formulas(
    axis: Axis, place: dict[tuple[float, float], int], grid: Grid, max_terms: int
) -> Iterator[tuple[int, int, int, float]]:
    """The family, base, term and share of each curve that is not bent. `place` has the usable shapes."""
    shapes, known, kind = axis.shapes, list(place.values()), _SIZE if axis.tuning.is_size else _COUNT
    distinct = [h for h in known if shapes.log[h] == 0 or shapes.weight[h] > priors.RARE]
    usual = [h for h in known if shapes.weight[h] > priors.USUAL / 2 or h == place.get((-1 / 2, 0))]
    yield from ((ALONE, 0, h, 1.0) for h in (distinct if len(distinct) > 1 else known))
    for h, share in itertools.product(usual, grid.term_shares):
        if not (axis.tuning.is_size and shapes.poly[h] > 1 and share < _ESTABLISHED):
            yield WITH_CONSTANT, 0, h, share
    for base, term in itertools.product(kind.bases, _STEEP_TERMS):
        allowed = base in place and term in place and (max_terms > 1 or place[base] == 0)
        if allowed and kind.least_gap <= term[0] - base[0] <= grid.most_gap:
            weights = _emerging_weight(axis.tuning, np.array(grid.emerging_shares), base[0], term[0])
            shares = itertools.compress(grid.emerging_shares, weights > _NEGLIGIBLE)
            yield from ((EMERGING, place[base], place[term], share) for share in shares)


def _emerging_weight(tuning: Tuning, share: Floats, base: Floats | float, term: Floats | float) -> Floats:
    """How typical, up to 1, a term with this share is of a scalability bug. `base` and `term` are exponents."""
    usual_gap = priors.bell(np.asarray(term - np.maximum(base, 0)), tuning.emerging_gap, _GAP_SPREAD)
    return np.asarray(priors.bell(share, tuning.emerging_share, tuning.emerging_spread) * usual_gap)


def _bends(logs: Floats, positions: Floats, grid: Grid, is_linear: bool) -> Iterator[tuple[int, Floats]]:
    """The family and the bend (G,) of each way in which a machine bends a shape that has these `logs` at the nodes."""
    back = np.arange(len(logs))[::-1]
    for factor, onset in itertools.product(grid.cache_factors, _CACHE_ONSETS):
        yield CACHE, np.log(factor) * (onset ** np.minimum(back, -positions / np.log(2)) - 1)
    step = grid.device_step if is_linear else 1
    for steps in np.arange(step, min(back[0] - step / 2, _LONGEST_FULL), step):
        yield DEVICE, np.maximum(np.interp(steps, back[::-1], logs[::-1]) - logs, 0)
