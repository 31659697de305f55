"""Arrow columns as the arrays of `Samples`.

These go through buffers, because Arrow's own `to_numpy` imports pandas, which takes longer than most files do.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from extrap_pipeline.profile import Coded, Floats


def to_array(column: pa.Array | pa.ChunkedArray, dtype: type[np.number[Any]], missing: float) -> NDArray[Any]:
    """A column of the primitive type `dtype`, with `missing` in place of each null."""
    result = np.empty(len(column), dtype)
    start = 0
    for chunk in getattr(column, "chunks", [column]):
        if not len(chunk):
            continue
        validity, data = chunk.buffers()[:2]
        rows = slice(chunk.offset, chunk.offset + len(chunk))
        part = result[start : start + len(chunk)]
        part[:] = np.frombuffer(data, dtype, rows.stop)[rows]
        if chunk.null_count:
            part[np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows] == 0] = missing
        start += len(chunk)
    return result


def to_floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    """A numeric column, with NaN for null."""
    return to_array(
        column if column.type == pa.float64() else column.cast(pa.float64(), safe=False), np.float64, np.nan
    )


def to_coded(column: pa.ChunkedArray) -> Coded:
    """A text column, with the empty text for null."""
    encoded = (column if pa.types.is_dictionary(column.type) else column.dictionary_encode()).combine_chunks()
    names = [name or "" for name in encoded.dictionary.to_pylist()]
    codes = to_array(encoded.indices.cast(pa.int32()), np.int32, len(names))
    return merged([*names, ""] if encoded.null_count else names, codes)


def distinct_codes(values: NDArray[Any]) -> NDArray[np.int32]:
    """For each of these numbers, its position among the different ones, in their order of appearance."""
    values = np.ascontiguousarray(values)
    column = pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])
    return to_array(column.dictionary_encode().indices, np.int32, 0)


def merged(names: list[str], codes: NDArray[Any]) -> Coded:
    """The column `names[codes]`, with each name listed once."""
    numbers: dict[str, int] = {}
    renumbered = [numbers.setdefault(name, len(numbers)) for name in names]
    return Coded(list(numbers), codes if len(numbers) == len(names) else np.array(renumbered, np.int32)[codes])
