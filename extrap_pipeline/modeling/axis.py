"""The measured values of one parameter, and its shapes at them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.pmnf.layout import HORIZONS, origin
from ..profile import Floats, Indices
from .priors import Tuning
from .shapes import Shapes


@dataclass(frozen=True)
class Axis:
    """One parameter with its L different values, the levels."""

    levels: Floats  # (L,) ascending
    level_of: Indices  # (M,) each point's level
    shapes: Shapes
    tuning: Tuning
    most_nodes: int

    @cached_property
    def positions(self) -> Floats:
        """(L,) the levels on the logarithmic scale of `forecast`, with the largest at 0."""
        shifted = self.levels - origin(self.levels[0], self.levels[-1])
        positions: Floats = np.log(shifted / shifted[-1])
        return positions

    @cached_property
    def norms(self) -> Floats:
        """(H,) each shape's largest size. All tables of shapes are divided by it, as `p^3` can be 1e18."""
        norms: Floats = np.abs(self.shapes.at(self.levels)).max(axis=1)
        return norms

    @cached_property
    def at_levels(self) -> Floats:
        """(H, L) the shapes at the levels."""
        return self.shapes.at(self.levels) / self.norms[:, None]

    @cached_property
    def at_points(self) -> Floats:
        """(H, M) the shapes at the points."""
        return np.ascontiguousarray(self.at_levels[:, self.level_of])

    @cached_property
    def membership(self) -> Floats | None:
        """(L, M) 1 where a point has a level. None where the levels are too many for sums over them to save work."""
        if len(self.levels) > len(self.shapes):
            return None
        return np.equal.outer(np.arange(len(self.levels)), self.level_of).astype(float)

    @cached_property
    def ahead(self) -> Floats:
        """(H, 4) the shapes at the largest level and at the forecast's three horizons beyond it."""
        zero = origin(self.levels[0], self.levels[-1])
        return self.shapes.at(zero + (self.levels[-1] - zero) * np.exp(HORIZONS)) / self.norms[:, None]

    @cached_property
    def nodes(self) -> Indices:
        """(G,) the levels between which a random walk takes its steps: all, or some that are about evenly spaced."""
        if len(self.levels) <= self.most_nodes:
            return np.arange(len(self.levels))
        even = np.linspace(self.positions[0], 0, self.most_nodes)
        return np.unique(np.abs(self.positions - even[:, None]).argmin(axis=1))

    @cached_property
    def hats(self) -> Floats:
        """(M, G) each point's share in each node, by linear interpolation on the logarithmic scale."""
        at, nodes = self.positions[self.level_of], self.positions[self.nodes]
        return np.column_stack([np.interp(at, nodes, row) for row in np.eye(len(nodes))])
