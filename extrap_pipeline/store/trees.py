"""The call trees of all runs of a store as one tree, in which each call path has one number."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.merging import merge_trees
from ..core.calltree.tree import inverse
from ..profile import INCLUDES_THROTTLED, THROTTLED
from . import files
from .columns import gathered

NODES_IN_WAITING = 1_000_000
"""Trees are merged once they have this many nodes and more than the result so far, which bounds the memory."""


@dataclass(frozen=True)
class CommonTree:
    """Several trees as one."""

    paths: CallPaths  # all its nodes, in order
    paradigms: pa.Array  # of each node, from the first tree that knows it, unless it is throttled in any
    numbers: Mapping[Path, NDArray[np.int32]]  # by the file of a tree: what its nodes are called here

    @classmethod
    def of(cls, measurement_files: Iterable[Path]) -> CommonTree:
        """Read the trees of some files, each distinct one once."""
        common = cls(CallPaths.concat([]), pa.nulls(0, pa.string()), {})
        waiting: dict[Path, tuple[CallPaths, pa.Array]] = {}
        nodes = 0
        for path in measurement_files:
            with files.reading_parquet(path) as file:
                if (name := file.tree_file) in waiting or name in common.numbers:
                    continue
                tree, paradigms = file.tree()
            waiting[name] = CallPaths.of(tree), paradigms
            nodes += len(tree)
            if nodes > max(NODES_IN_WAITING, len(common.paths)):
                common, waiting, nodes = common.extended(waiting), {}, 0
        return common.extended(waiting)

    def extended(self, others: Mapping[Path, tuple[CallPaths, pa.Array]]) -> CommonTree:
        """This tree and more call paths, each list with its paradigms."""
        lists = [(self.paths, self.paradigms), *others.values()]
        tree, merged = merge_trees([paths.tree for paths, _ in lists])
        places = [new[paths.nodes].astype(np.int32) for new, (paths, _) in zip(merged, lists, strict=True)]
        paradigms = pa.concat_arrays([own for _, own in lists])
        known = np.flatnonzero(paradigms.is_valid())
        is_throttled = np.asarray(pc.is_in(paradigms, pa.array([THROTTLED, INCLUDES_THROTTLED])))
        known = np.concatenate([np.flatnonzero(is_throttled), known])
        example = inverse(np.concatenate(places, dtype=np.int64)[known], len(tree))
        numbers = {name: places[0][old] for name, old in self.numbers.items()}
        return CommonTree(
            CallPaths.of(tree),
            gathered(paradigms.take(known), example),
            numbers | dict(zip(others, places[1:], strict=True)),
        )
