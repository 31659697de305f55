"""From repetitions to one value per point."""

from __future__ import annotations

import warnings

import numpy as np

from ..config import Measure
from ..pmnf.formulas import Floats


def combine(values: Floats, measure: Measure) -> Floats:
    """One value per point, (S, M), from repetitions shaped (S, M, R). NaN where a point has none."""
    with warnings.catch_warnings(action="ignore"):
        combined: Floats = getattr(np, "nanmedian" if measure == "robust" else f"nan{measure}")(values, axis=2)
    return combined
