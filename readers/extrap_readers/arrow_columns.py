"""Arrow columns as the arrays of `Samples`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from extrap_pipeline.profile import Coded, Floats


def to_array(column: pa.Array | pa.ChunkedArray, dtype: type[np.number[Any]], missing: float) -> NDArray[Any]:
    """A column of the primitive type `dtype`, with `missing` in place of each null. It may be read-only."""
    return np.asarray(column.fill_null(missing) if column.null_count else column, dtype)


def to_floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    """A numeric column, with NaN for null."""
    return to_array(column.cast(pa.float64(), safe=False), np.float64, np.nan)


def to_coded(column: pa.ChunkedArray) -> Coded:
    """A text column, with the empty text for null."""
    encoded = (column if pa.types.is_dictionary(column.type) else column.dictionary_encode()).combine_chunks()
    names = encoded.dictionary.cast(pa.large_string()).fill_null("").to_numpy(zero_copy_only=False).tolist()
    codes = to_array(encoded.indices.cast(pa.int32()), np.int32, len(names))
    return merged([*names, ""] if encoded.null_count else names, codes)


def distinct_codes(values: NDArray[Any]) -> NDArray[np.int32]:
    """For each of these numbers, its position among the different ones, in their order of appearance."""
    return np.asarray(pa.array(values).dictionary_encode().indices)


def merged(names: Sequence[str], codes: NDArray[Any]) -> Coded:
    """The column `names[codes]`, with each name listed once."""
    if len(set(names)) == len(names):
        return Coded(list(names), codes)
    numbers: dict[str, int] = {}
    renumbered = [numbers.setdefault(name, len(numbers)) for name in names]
    return Coded(list(numbers), np.array(renumbered, np.int32)[codes])
