"""Operations on whole columns of call paths."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..config import Names, as_list
from ..errors import UsageError, unknown_name
from ..profile import SEPARATOR, Indices


def regions(paths: pa.Array) -> pa.Array:
    """The last element of each call path."""
    return _split_last(paths)[1]


def depths(paths: pa.Array) -> Indices:
    """How many callers each call path has."""
    return np.asarray(pc.count_substring(paths, SEPARATOR), dtype=np.int64)


def positions(paths: pa.Array, among: pa.Array) -> Indices:
    """Where each call path stands in `among`, or -1."""
    return np.array(pc.index_in(paths, among).fill_null(-1), dtype=np.int64)


def parents(paths: pa.Array) -> Indices:
    """For each of these distinct call paths, the position of its nearest caller among them, or -1."""
    result = np.full(len(paths), -1)
    rows, prefixes = np.arange(len(paths)), paths
    while (nested := depths(prefixes) > 0).any():
        rows, prefixes = rows[nested], _split_last(prefixes.filter(nested))[0]
        result[rows] = positions(prefixes, paths)
        unresolved = result[rows] < 0
        rows, prefixes = rows[unresolved], prefixes.filter(unresolved)
    return result


def tree_order(paths: pa.Array) -> Indices:
    """The order in which each call path is followed at once by its callees."""
    return np.asarray(pc.sort_indices(pc.replace_substring(paths, SEPARATOR, "\0")), dtype=np.int64)


def matching(paths: pa.Array, glob: str) -> NDArray[np.bool_]:
    """Which call paths fit a pattern, in which only `*` and `?` are special.

    A pattern that fits no whole call path is tried on their ends, so that a region's name alone finds it, and then on
    the function's name in a signature such as `void Domain::solve(int)`.
    """
    body = re.sub(r"[ -/:-@\[-`{-~]", lambda sign: {"*": ".*", "?": "."}.get(sign[0], rf"\x{ord(sign[0]):02x}"), glob)
    try:
        found = np.asarray(pc.match_substring_regex(paths, f"(?s)^{body}$"))
        if not found.any():
            found = np.asarray(pc.match_substring_regex(paths, f"(?s){SEPARATOR}{body}$"))
        if not found.any():
            found = np.asarray(pc.match_substring_regex(regions(paths), rf"(?s)^([^(]*[ :*&])?{body}\("))
        return found
    except (pa.ArrowInvalid, UnicodeEncodeError) as error:
        raise UsageError(f"The pattern {glob[:80]!r} cannot be used. Shorten it with *.") from error


def select(paths: pa.Array, globs: Names) -> NDArray[np.bool_]:
    """Which call paths fit any of the patterns; all if there is none. One that fits nothing gets the closest names."""
    patterns = as_list(globs)
    chosen = np.full(len(paths), not patterns)
    for glob in patterns:
        found = matching(paths, glob)
        if not found.any():
            names = pc.unique(paths if SEPARATOR in glob else regions(paths))
            raise unknown_name("call path", glob, names.to_pylist())
        chosen |= found
    return chosen


def _split_last(paths: pa.Array) -> tuple[pa.Array, pa.Array]:
    pieces = pc.split_pattern(paths, SEPARATOR, max_splits=1, reverse=True)
    offsets = np.asarray(pieces.offsets)
    return pieces.values.take(offsets[:-1]), pieces.values.take(offsets[1:] - 1)
