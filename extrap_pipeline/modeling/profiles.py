"""A series seen along one parameter, with the other parameters at their largest. Trends are read from this."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from .design import Design
from .search import Fitted
from .shapes import Mask
from .trend import Steps

CLOSE = 0.05  # the relative error within which a formula is near its values
_SWEEPS = 4
NEIGHBOUR_WEIGHT = 0.2  # of a line of points, over the line that is one node nearer to the largest runs


@dataclass(frozen=True)
class Profile:
    """S series at the G nodes of one parameter, as `ln(value) = base + residual`."""

    positions: Floats  # (G,)
    base: Floats  # (G, S) ln of the formula; 0 if that is no use as a base
    residual: Floats  # (G, S) where nothing was measured, that of the next node above
    measured: Mask  # (G, S)

    def steps(self, noise: Floats) -> Steps:
        """The steps between the nodes. Those below a series' first node are unknown."""
        known = np.logical_or.accumulate(self.measured, axis=0)[:-1]
        return Steps.of(self.positions, self.base + self.residual, known, noise)


def profiles(fitted: Fitted, trusted: Mask) -> tuple[list[Profile], Mask]:
    """One profile per parameter, and for each series whether its formula serves as the base.

    It does if it is positive, and `trusted` or near the values. What the base leaves of ln(value) is split into one
    part per parameter, by averaging along the lines of points with most weight on the largest runs. So any design will
    do. Points whose value is 0 or negative count as not measured.
    """
    design, data = fitted.design, fitted.data
    edges = [fitted.solution.value(fitted.along(k, a.at_levels[:, a.nodes])) for k, a in enumerate(design.axes)]
    used = data.seen & (data.values > 0)
    logs = np.log(np.where(used, data.values, 1))
    misses = (logs - np.log(np.maximum(fitted.values, 1e-100))) * used
    based = (trusted & (misses < 10).all(axis=0)) | ((misses**2).sum(axis=0) < CLOSE**2 * used.sum(axis=0))
    based &= np.all([(edge > 0).all(axis=0) for edge in edges], axis=0)
    left = np.where(based, misses, logs)

    averages = [_averages(design, k) for k in range(len(design.axes))]
    weights = [average @ used for average in averages]
    parts = [np.zeros(weight.shape) for weight in weights]
    for _ in range(_SWEEPS if len(design.axes) > 1 else 1):
        for axis, part, average, weight in zip(design.axes, parts, averages, weights, strict=True):
            change = average @ left / np.maximum(weight, 1e-300)
            part += change
            left -= change[axis.node_of] * used
    for part, weight in zip(parts, weights, strict=True):
        _fill_gaps(part, weight > 0)
    corner = sum(part[-1] for part in parts)
    return [
        Profile(axis.positions[axis.nodes], np.log(np.where(based, edge, 1)), part - part[-1] + corner, weight > 0)
        for axis, edge, part, weight in zip(design.axes, edges, parts, weights, strict=True)
    ], based


def _fill_gaps(values: Floats, measured: Mask) -> None:
    """Interpolate `values` (G, S) where they were not `measured`. Beyond the last measured ones they stay level."""
    if measured.all():
        return
    nodes = np.arange(len(values))[:, None]
    below = np.maximum.accumulate(np.where(measured, nodes, -1), axis=0)
    above = np.minimum.accumulate(np.where(measured, nodes, len(values))[::-1], axis=0)[::-1]
    below, above = np.where(below < 0, above, below), np.where(above == len(values), below, above)
    low, high = (np.take_along_axis(values, node % len(values), axis=0) for node in (below, above))
    values[:] = low + (high - low) * (nodes - below) / np.maximum(above - below, 1)


def _averages(design: Design, k: int) -> Floats:
    """(G, M) each point's weight at each node of parameter k."""
    below = np.zeros(len(design.points))
    for other, axis in enumerate(design.axes):
        if other != k:
            below += len(axis.nodes) - 1 - axis.node_of
    axis = design.axes[k]
    weights: Floats = (axis.node_of == np.arange(len(axis.nodes))[:, None]) * NEIGHBOUR_WEIGHT**below
    return weights
