"""The layout of the state from which `modeling.forecast` predicts.

The state is part of the store's format. Each row holds `SHARED` numbers,

    0  signed    1 if the series had a negative value, else 0
    1  offset    ln of a size that is added to |prediction| to scale the interval; `NO_LOG_OFFSET` for none
    2  margin    the interval's half-width inside the measured range, on the ln scale

and then `PER_PARAMETER` numbers for each parameter:

    0, 1    first, last   the smallest and largest measured value
    2, 3    start, stop   the formula is evaluated at the parameter clamped to these; `UNBOUNDED` where it is not
    4       end           where the inner table ends
    5-9     inner         ln corrections at five places, evenly spaced on the ln scale from `first` to `end`
    10-12   outer         further ln corrections at 2, 8 and 64 times `last`
    13-15   upward        how far the interval reaches up at these three distances outside the measured range
    16-18   downward      and how far down
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .formulas import Floats

SHARED, PER_PARAMETER = 3, 19
SIGNED, LOG_OFFSET, MARGIN = range(SHARED)
FIRST, LAST, START, STOP, END = range(5)
INNER, OUTER, UPWARD, DOWNWARD = slice(5, 10), slice(10, 13), slice(13, 16), slice(16, 19)

HORIZONS = np.log([1.0, 2.0, 8.0, 64.0])
FAR = 2  # the horizon at which growths are compared
INNER_KNOTS = np.linspace(0, 1, 5)
UNBOUNDED = 1e38
NO_LOG_OFFSET = -1000.0


def origin(first: ArrayLike, last: ArrayLike) -> Floats:
    """Where a parameter's logarithmic scale has its 0: at 0, or below the measured range if that reaches down to 0."""
    low, high = np.asarray(first, dtype=float), np.asarray(last, dtype=float)
    return np.where(low > 0, 0.0, low - np.where(high > low, (high - low) / 4, 1.0))
