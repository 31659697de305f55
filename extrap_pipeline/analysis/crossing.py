"""The search for the scale at which something first happens, such as one forecast passing another."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..modeling.stats.arrays import Mask
from ..profile import Floats

STEP = 4.0  # the factor between the scales of the first scan
_DIVISIONS, _REFINEMENTS = 8, 5  # together they place a crossing to within 0.005%


def scan(start: Floats, stop: float) -> Floats:
    """(S, Q) the scales at which a search first looks: from each positive `start`, by a constant factor, to `stop`."""
    steps = max(np.log(stop / start.min(initial=stop)) / np.log(STEP) + 1e-9, 0)
    return start[:, None] * STEP ** np.arange(int(steps) + 1)


def first_crossing(holds: Callable[[Floats], Mask], start: Floats, stop: float) -> Floats:
    """For each of S conditions, the least scale from its `start` on at which it holds. NaN if there is none.

    `holds` takes scales shaped (S, Q) and answers in that shape. A scan finds the first step in which each condition
    comes to hold, and each further scan divides that step.
    """
    rows, scales = np.arange(len(start)), scan(start, stop)
    passed = holds(scales)
    high = scales[rows, passed.argmax(axis=1)]
    for refinement in range(1, _REFINEMENTS + 1):
        offsets = np.arange(1 - _DIVISIONS, 1) / _DIVISIONS**refinement
        scales = np.maximum(high[:, None] * STEP**offsets, start[:, None])
        high = scales[rows, holds(scales).argmax(axis=1)]
    return np.where(passed.any(axis=1), high, np.nan)
