"""What a last step that bends upward is worth.

It may be the start of a steeper term, or a jump that will not repeat. A term that is emerging has bent the step before
too, or shows in what the call path counts. A bend without either is *doubtful*, and the series has two readings.
"""

from __future__ import annotations

import math

import numpy as np

from ..profile import Floats, Indices
from .curves import CACHE, Curves, normalized
from .design import SearchDesign
from .observations import Observations
from .priors import OTHER_GROWTH
from .stats.arrays import Mask
from .steps import Steps

LEAST_JUMP = 0.15  # on the ln scale: a last value that is less above the expected one raises no doubt
UNANNOUNCED = 3.0  # the last step must bend this many times as much as the one before
SHARING = 0.4, 0.7, 0.85  # a bend counts once for each of these shares of the series that have it
FEWEST_SHARING = 3
SLOWER_THAN_COUNT = 0.01  # the odds that a time which has just bent along with its count falls behind it again


def last_bend(design: SearchDesign, data: Observations, k: int) -> tuple[Floats, Mask]:
    """(S,) the exponent of the last step on the highest line along parameter k, and whether it bends upward."""
    if not design.lines[k]:
        return np.full(len(data), np.nan), np.zeros(len(data), bool)
    axis, points = design.axes[k], design.lines[k][0][-3:]
    values = np.where(data.values[points] > 0, data.values[points], np.nan)
    lengths = np.diff(axis.positions[axis.level_of[points]])
    before, last = np.diff(np.log(values), axis=0) / lengths[:, None]
    return last, last > before + OTHER_GROWTH


def shared_bend(steps: Steps, group: Indices, groups: int) -> Floats:
    """(N, G) how far most series of each group bend upward in the step to each node, on the ln scale.

    A series bends by what it rises beyond its least slope so far, and beyond proportion to the size.
    """
    slope = steps.rise / steps.length
    usual = np.minimum.accumulate(np.maximum(slope, 1), axis=1)
    bends = np.pad(np.maximum(slope[:, 1:] - usual[:, :-1], 0) * steps.length[:, 1:], [(0, 0), (2, 0)])
    shared, is_whole = np.zeros((bends.shape[1], groups)), steps.valid.all(axis=1)
    for n in range(groups):
        if len(own := np.sort(bends[is_whole & (group == n)], axis=0)) >= FEWEST_SHARING:
            shared[:, n] = sum(own[-max(math.ceil(share * len(own)), FEWEST_SHARING)] for share in SHARING)
    return shared


def steep_above(steps: Steps, count_slope: Floats, is_size: bool) -> Floats:
    """(S,) the exponent that parts the two readings of a doubtful last step, and NaN for any other series.

    A series that merely stops falling raises no doubt.
    """
    if steps.valid.shape[1] < 3:
        return np.full(len(steps.height), np.nan)
    first, before, last = (steps.rise / steps.length)[:, -3:].T
    expected = np.max([first, before, count_slope, np.zeros(len(last))], axis=0)
    jump = (last - expected) * steps.length[:, -1]
    is_doubtful = (jump > np.maximum(LEAST_JUMP, 2 * np.sqrt(steps.variance[:, -1]))) & steps.valid[:, -3]
    is_doubtful &= last - expected > UNANNOUNCED * np.maximum(before - first, (first - before) / 2)
    if is_size:  # a device that has just filled up goes on in proportion to the size
        expected = np.maximum(expected, np.minimum(last, 1))
    return np.where(is_doubtful, expected + 2 * OTHER_GROWTH, np.nan)


def reweigh(posterior: Floats, curves: Curves, steps: Steps, count_slope: Floats, parting: Floats) -> None:
    """Correct a `posterior` (S, C) over the curves: against steep readings, and for growth that a count has too."""
    counted = np.minimum(count_slope, steps.rise[:, -1] / steps.length[:, -1])
    rows = np.flatnonzero(np.isfinite(parting) | np.isfinite(counted))
    odds = np.where(curves.exponent > parting[rows, None], curves.tuning.lone_step, 1.0)
    odds[curves.exponent < counted[rows, None] - OTHER_GROWTH] = SLOWER_THAN_COUNT
    odds[np.isfinite(counted[rows, None]) & (curves.family == CACHE)] = 0
    posterior[rows] = normalized((posterior[rows] * odds).T).T
