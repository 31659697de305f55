"""Arrow columns from NumPy arrays."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..profile import Floats


def lists(lengths: NDArray[np.integer], values: pa.Array, absent: pa.Array | None = None) -> pa.Array:
    """A column of lists, cut from `values` by their lengths."""
    return pa.ListArray.from_arrays(np.concatenate([[0], lengths.cumsum()]).astype(np.int32), values, mask=absent)


def finite(values: Floats) -> pa.Array:
    """A column in which NaN and infinities are null."""
    return pa.array(values, mask=~np.isfinite(values))
