"""What a random walk sees of a series: the steps of ln(value) from node to node along each parameter.

With one parameter and a few values of it, the steps are plain differences. In general, ln(value) is fitted as a sum of
one polyline per parameter, and the points near the largest run count most. What that leaves is scatter.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..profile import Floats, Indices
from .design import SearchDesign
from .likelihood import scatter_evidence
from .observations import Observations
from .stats.arrays import Mask, median

DEPTH_DECAY = 0.5  # the smallest value of a parameter has e^-0.5 of the weight of its largest
MOST_VARIANCE = 25.0  # of a logarithm. It then says nothing, and the likelihood still fits into 32 bits.
_INFORMED = 0.3  # the share in the points that a node needs
_RIDGE = 1e-7


@dataclass(frozen=True)
class Steps:
    """The G nodes of one parameter for S series. A leading axis has the length 1 where all series share it."""

    node: Indices  # (S or 1, G) the nodes that a series has, in their order, after those that it lacks
    valid: Mask  # (S or 1, G - 1) which steps lie between two that it has
    length: Floats  # (S or 1, G - 1) of each step, on the ln scale
    height: Floats  # (S, G) ln(value) at `node`, 0 at the last
    variance: Floats  # (S, G - 1) the noise of each step

    @property
    def rise(self) -> Floats:
        """(S, G - 1) the steps."""
        return np.diff(self.height, axis=1)

    @property
    def zigzag(self) -> Floats:
        """(S,) minus the median product of neighbouring steps, or 0 unless most of them change direction."""
        products = np.where(self.valid[:, :-1], self.rise[:, :-1] * self.rise[:, 1:], np.nan)
        return np.fmax(-median(products, axis=1), 0) if products.shape[1] else np.zeros(len(products))


@dataclass(frozen=True)
class Decomposition:
    """The steps of S series along all parameters that `SearchDesign.walked` names."""

    steps: dict[int, Steps]
    level: Floats  # (S,) the value at each parameter's last node
    level_variance: Floats  # (S,) of its logarithm
    evidence: Floats  # (S,) ln of the density of all else in the data


def decompose(design: SearchDesign, data: Observations) -> Decomposition:
    """The steps of series without negative values."""
    seen = data.seen[:, :1].T if data.seen.all() else data.seen.T
    size = (np.abs(data.values) + data.offset).T
    logs = np.log(np.where(data.seen.T, size, 1))
    noise = np.where(data.seen.T, data.known_noise[:, None] / np.maximum(data.weights.T * size**2, 1e-300), 0)
    noise = np.minimum(noise, MOST_VARIANCE)
    weights = seen * np.exp(-DEPTH_DECAY * design.depth)

    hats = [design.axes[k].hats for k in design.walked]
    informed = [seen @ hat >= _INFORMED for hat in hats]
    nodes = [np.argsort(mask, axis=1, kind="stable") for mask in informed]
    free = [mask & (np.arange(mask.shape[1]) != node[:, -1:]) for mask, node in zip(informed, nodes, strict=True)]
    columns = np.hstack([np.ones((len(design.points), 1)), *hats])
    used = np.hstack([np.ones((len(seen), 1), bool), *free])
    weighted = columns.T * weights[:, None] * used[..., None]
    gram = (
        weighted @ columns * used[:, None] + np.eye(used.shape[1]) * np.where(used, _RIDGE * weights.max(), 1)[:, None]
    )
    gram[:, 0, 0] -= _RIDGE * weights.max()
    operator = np.linalg.solve(gram, weighted)  # (S or 1, D, M) from the logarithms to the nodes' heights
    heights = _applied(operator, logs)

    dof = np.maximum(data.count - used.sum(axis=1), 0)
    rss = (weights * (logs - heights @ columns.T) ** 2).sum(axis=1)
    known = (weights * noise).sum(axis=1) / data.count
    evidence = scatter_evidence(rss + dof * known + 1e-12, dof, np.inf) * (dof > 0)
    evidence = evidence + (np.log(np.where(seen, weights, 1)).sum(axis=1) - np.linalg.slogdet(gram)[1]) / 2
    noise = np.maximum(noise, (rss / np.maximum(dof, 1) * (dof > 0))[:, None] / np.where(seen, weights, np.inf))

    steps, start = {}, 1
    for k, node, mask in zip(design.walked, nodes, informed, strict=True):
        rows, axis = start + node, design.axes[k]
        differences = np.diff(np.take_along_axis(operator, rows[..., None], axis=1), axis=1)
        valid = np.take_along_axis(mask, node, axis=1)[:, :-1]
        length = np.where(valid, np.diff(axis.positions[axis.nodes][node], axis=1), 1)
        steps[k] = Steps(node, valid, length, np.take_along_axis(heights, rows, 1), _applied(differences**2, noise))
        start += node.shape[1]
    level_variance = _applied(operator[:, :1] ** 2, noise)[:, 0]
    return Decomposition(steps, _level(design, data, heights[:, 0]), level_variance, evidence)


def _applied(operator: Floats, values: Floats) -> Floats:
    """(S, D) each series' `values` (S, M) under its own or the shared `operator`."""
    return np.asarray(values @ operator[0].T if len(operator) == 1 else np.einsum("sdm,sm->sd", operator, values))


def _level(design: SearchDesign, data: Observations, fitted: Floats) -> Floats:
    """Where the curves are anchored: at the measured value of the largest run, if there is one."""
    level, top = np.maximum(np.exp(fitted) - data.offset, 0), int(design.depth.argmin())
    level[level < 1e-3 * data.offset] = 0
    if len(design.walked) > 1 and design.depth[top] == 0:
        level = np.where(data.seen[top], data.values[top], level)
    return np.asarray(level)
