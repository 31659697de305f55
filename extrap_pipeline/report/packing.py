"""The page's data format: compressed blocks of typed columns, and one table for all strings.

`scripts/unpack.js` reads it.
"""

from __future__ import annotations

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..profile import Floats, Indices

_WHOLE_TYPES = ("<u1", "<u2", "<i4")
_SINGLE_PRECISION = 1e-6


def compressed(content: bytes) -> str:
    """Bytes as text that is safe inside any HTML element."""
    return base64.b64encode(zlib.compress(content, 5)).decode("ascii")


def for_display(values: Floats) -> NDArray[Any]:
    """Values that are only drawn, in single precision unless some are too large or too small for it."""
    with np.errstate(all="ignore"):
        single = values.astype(np.float32)
    return single if np.allclose(single, values, rtol=_SINGLE_PRECISION, atol=0, equal_nan=True) else values


class Blocks:
    """The blocks of one page, each as deflated bytes in Base64, and the table of the strings that they refer to."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._strings = pa.array([""], pa.large_string())

    def add(self, columns: Mapping[str, NDArray[Any] | pa.Array]) -> dict[str, Any]:
        """Add a block, and give its number with the name, type, rows and width of each column.

        A column takes the narrowest type that loses nothing, and texts become numbers in the string table. The bytes
        are transposed: the first byte of every row comes first. Like bytes then stand together and deflate well.
        """
        layout, planes = [], []
        for name, column in columns.items():
            values = self._numbers(column) if isinstance(column, pa.Array) else column
            rows, width = len(values), int(np.prod(values.shape[1:]))
            narrow = np.ascontiguousarray(_narrowest(values)).reshape(rows * width)
            layout.append((name, narrow.dtype.str[1:], rows, width))
            planes.append(narrow.view(np.uint8).reshape(rows, width * narrow.itemsize).T.tobytes())
        self.texts.append(compressed(b"".join(planes)))
        return {"number": len(self.texts) - 1, "layout": layout}

    def add_strings(self) -> dict[str, Any]:
        """Add the string table, as UTF-8 bytes and the length of each text. It must be the last block."""
        lengths = np.asarray(pc.binary_length(self._strings))
        content = np.frombuffer(self._strings.buffers()[2], np.uint8, int(lengths.sum()))
        return self.add({"lengths": lengths, "bytes": content})

    def _numbers(self, texts: pa.Array) -> Indices:
        """Each distinct text is stored once. A missing one counts as empty."""
        known = len(self._strings)
        coded = pa.concat_arrays([self._strings, texts.cast(pa.large_string()).fill_null("")]).dictionary_encode()
        self._strings = coded.dictionary
        return np.asarray(coded.indices, dtype=np.int64)[known:]


def _narrowest(values: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        for kind in (*_WHOLE_TYPES, "<f4"):
            if np.array_equal(narrow := values.astype(kind), values, equal_nan=kind == "<f4"):
                return narrow
    return values.astype("<f8")
