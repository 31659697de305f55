"""Control of the false discovery rate, for the thousands of tests that one command makes."""

from __future__ import annotations

import numpy as np

from ...core.pmnf.formulas import Floats
from .arrays import Mask


def benjamini_hochberg(p_values: Floats, rate: float) -> Mask:
    """Which hypotheses to reject, so that on average at most `rate` of the rejections are false.

    Of N sorted p-values, the first k are rejected for the largest k with `p[k] <= rate * k / N`. NaN marks what was
    not tested. If all hypotheses are true, `rate` bounds the probability of any rejection.
    """
    tested = np.sort(p_values[~np.isnan(p_values)])
    passing = tested[tested <= rate * np.arange(1, len(tested) + 1) / max(len(tested), 1)]
    return np.asarray(p_values <= passing.max(initial=-1))
