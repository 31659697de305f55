"""The hypotheses for a series that follows its formula only roughly: a grid of curves through its largest run.

A curve is `(1 - s) A(x) / A(top) + s B(x) / B(top)` for two shapes A and B, where s is B's share of the largest run.
So each is a formula without a negative part. There are three families: one shape alone; a constant plus a usual shape;
and a steeper term that is *emerging* behind a gentler one.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.pmnf.layout import FAR, HORIZONS
from ..profile import Floats, Indices
from . import priors
from .shapes import Shapes
from .stats.arrays import Mask

_BELOW_ZERO = 0.3  # where a shape is 0 or less, as log2(1) is, it counts as this share of its least positive value


@dataclass(frozen=True)
class Curves:
    """C curves of one parameter, ordered by how much they grow over the next eightfold."""

    shapes: Shapes
    base: Indices  # (C,) the shape A
    term: Indices  # (C,) the shape B
    share: Floats  # (C,) s, which is 1 for one shape alone
    emerging: Mask  # (C,)
    at_nodes: Floats  # (G, C) ln of the curves at the nodes, 0 at the last
    ahead: Floats  # (4, C) and at `HORIZONS`

    @classmethod
    def of(cls, shapes: Shapes, at_nodes: Floats, ahead: Floats, max_terms: int) -> Curves:
        """The curves made of `shapes`, which have the values `at_nodes` (H, G) and `ahead` (H, 4)."""
        positive = np.asarray((ahead > 0).all(axis=1))
        base, term, share, emerging = map(np.array, zip(*_grid(shapes, positive, max_terms), strict=True))
        values = np.hstack([at_nodes, ahead])[positive] / ahead[positive, :1]
        values = np.maximum(values, _BELOW_ZERO * np.where(values > 0, values, 1).min(axis=1, keepdims=True))
        row = positive.cumsum() - 1
        logs = np.log((1 - share) * values[row[base]].T + share * values[row[term]].T)
        nodes = at_nodes.shape[1]
        order = np.argsort(logs[nodes + FAR], kind="stable")
        columns = (column[..., order] for column in (base, term, share, emerging, logs[:nodes], logs[nodes:]))
        return cls(shapes, *columns)

    def __len__(self) -> int:
        return len(self.share)

    @cached_property
    def pure(self) -> Mask:
        """(C,) which curves are one shape alone."""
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
        poly, log = self.shapes.poly[self.term], self.shapes.log[self.term]
        weight = np.where(self.term > 0, self.shapes.weight[self.term], priors.USUAL) ** priors.POWER_FLATTENING
        weight *= np.where(np.isin(poly, (-1, 0, 1)) & (log == 0), priors.IDEAL_SCALING, 1)
        gentle = np.exp(-priors.EXPONENT_DECAY * np.abs(poly - priors.CENTRAL_EXPONENT))
        alone = weight * (gentle + priors.STEEP_FLOOR) * self.pure
        summed = weight * np.exp(-priors.TERM_DECAY * np.abs(poly)) * ~(self.pure | self.emerging)
        return normalized((1 - priors.WITH_CONSTANT) * normalized(alone) + priors.WITH_CONSTANT * normalized(summed))

    @cached_property
    def emerging_given(self) -> Floats:
        """(C, C) column c: the probabilities of the emerging curves behind a series that is otherwise like curve c."""
        poly = self.shapes.poly
        gap = poly[self.term] - np.maximum(poly[self.base], 0)
        weight = priors.bell(self.share, priors.TYPICAL_SHARE, priors.SHARE_SPREAD) * self.emerging
        weight *= priors.bell(gap, priors.TYPICAL_GAP, priors.GAP_SPREAD)
        weight /= np.maximum(np.bincount(self.base, weight)[self.base], 1e-30)
        of_shape = np.bincount(self.term, self.exponent * self.pure, len(poly)).astype(float)
        near = priors.bell(of_shape[:, None], self.exponent, priors.BASE_BANDWIDTH) + 1e-4
        return normalized(weight[:, None] * near[self.base])

    @cached_property
    def neighbours(self) -> Floats:
        """(C, C) column c: how a series with curve c adds to the weights of the ordinary curves."""
        near = priors.bell(self.exponent[:, None], self.exponent, priors.BATCH_BANDWIDTH)
        return normalized(near * self.ordinary_prior[:, None]) * ~self.emerging

    @cached_property
    def given_count(self) -> Floats:
        """(C, H) column g: the probabilities of the curves of a time, if what it counts has the shape g."""
        return normalized(self.shapes.given_count.T[self.term] * self.pure[:, None])

    def prior(self, ordinary: Floats, emerging_share: Floats | float) -> Floats:
        """(C, G) the probabilities of all curves, from those (C, G) among the ordinary ones."""
        return normalized((1 - emerging_share) * ordinary + emerging_share * (self.emerging_given @ ordinary))


def normalized(weights: Floats) -> Floats:
    """Weights scaled to add up to 1 along the first axis, or 0 where all are 0."""
    return np.asarray(weights / np.maximum(weights.sum(axis=0), 1e-300))


def _grid(shapes: Shapes, usable: Mask, max_terms: int) -> list[tuple[int, int, float, bool]]:
    """Each curve's base, term and share, and whether it is emerging."""
    known = [int(h) for h in np.flatnonzero(usable)]
    place = {(shapes.poly[h], shapes.log[h]): h for h in known}
    distinct = [h for h in known if shapes.log[h] == 0 or shapes.weight[h] > priors.RARE]
    usual = [h for h in known if shapes.weight[h] > priors.USUAL / 2 or h == place.get((-1 / 2, 0))]
    grid = [(0, h, 1.0, False) for h in (distinct if len(distinct) > 1 else known)]
    grid += [(0, h, share, False) for h in usual for share in priors.TERM_SHARES]
    for base, term in itertools.product(priors.BASES, priors.STEEP_TERMS):
        allowed = base in place and term in place and (max_terms > 1 or place[base] == 0)
        if allowed and priors.LEAST_GAP <= term[0] - base[0] <= priors.MOST_GAP:
            grid += [(place[base], place[term], share, True) for share in priors.EMERGING_SHARES]
    return grid
