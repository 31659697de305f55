"""A series seen along one parameter, with the other parameters at their largest. Trends are read from this."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from .design import Design
from .search import Fitted
from .shapes import Mask
from .trend import Steps

NEIGHBOUR_WEIGHT = 0.3  # of a line of points, over the line that is one node nearer to the largest runs


@dataclass(frozen=True)
class Profile:
    """S series at the G nodes of one parameter, as `ln(value) = base + residual`."""

    positions: Floats  # (G,)
    base: Floats  # (G, S) ln of the formula; 0 if that is no use as a base
    residual: Floats  # (G, S) where nothing was measured, that of the next node above
    measured: Mask  # (G, S)

    def steps(self) -> Steps:
        """The steps between the nodes. Those below a series' first node are unknown."""
        known = np.logical_or.accumulate(self.measured, axis=0)[:-1]
        return Steps(self.positions, np.diff(self.base + self.residual, axis=0), known.astype(float))


def profiles(fitted: Fitted) -> tuple[list[Profile], Mask]:
    """One profile per parameter, and for each series whether its formula is positive and so serves as the base.

    The formula carries measurements from other lines over to the line of the largest runs, so that any design will do.
    Points whose value is 0 or negative count as not measured.
    """
    design, data = fitted.design, fitted.data
    edges = [fitted.solution.value(fitted.along(k, a.at_levels[:, a.nodes])) for k, a in enumerate(design.axes)]
    used = data.seen & (data.values > 0)
    positive = ((fitted.values > 0) | ~used).all(axis=0)
    ratios = np.log(np.where(used, data.values / np.where(positive & used, fitted.values, 1), 1))
    averages = [_averages(design, k) for k in range(len(design.axes))]
    weights = [average @ used for average in averages]
    for edge, weight in zip(edges, weights, strict=True):
        positive &= ((edge > 0) | ~np.logical_or.accumulate(weight > 0, axis=0)).all(axis=0)
    if not positive.all():
        ratios = np.where(positive, ratios, np.log(np.where(used, data.values, 1)))

    found = []
    for axis, edge, average, weight in zip(design.axes, edges, averages, weights, strict=True):
        residual = average @ ratios / np.maximum(weight, 1e-300)
        for node in reversed(range(len(residual) - 1)):
            residual[node] = np.where(weight[node] > 0, residual[node], residual[node + 1])
        base = np.log(np.where(positive & (edge > 0), edge, 1))
        found.append(Profile(axis.positions[axis.nodes], base, residual, weight > 0))
    return found, positive


def _averages(design: Design, k: int) -> Floats:
    """(G, M) each point's weight at each node of parameter k."""
    below = np.zeros(len(design.points))
    for other, axis in enumerate(design.axes):
        if other != k:
            below += len(axis.nodes) - 1 - axis.node_of
    axis = design.axes[k]
    weights: Floats = (axis.node_of == np.arange(len(axis.nodes))[:, None]) * NEIGHBOUR_WEIGHT**below
    return weights
