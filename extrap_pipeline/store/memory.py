"""A store of one input that exists only in memory. It is read by the same functions as one on disk."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from ..core.calltree.callpaths import CallPaths
from .folder import Store
from .measurements import Measurements
from .records import Catalog, Source
from .trees import CommonTree


class MemoryStore(Store):
    """Its rows stand for the single row group of a single measurement file."""

    def __init__(self, source: Source, rows: Measurements) -> None:
        super().__init__(Path(source.path))
        self.sources, self.catalog, self._rows = {source.path: source}, Catalog(), rows
        self.tree = CommonTree(CallPaths.of(rows.paths.tree), rows.paradigms, {})

    def __getstate__(self) -> dict[str, object]:
        """It has no folder to read from, so a copy gets everything."""
        return vars(self)

    def files(self) -> list[Path]:
        """It has none."""
        return []

    def tables(self, name: str, columns: Sequence[str], metrics: Collection[str]) -> Iterator[pa.Table]:
        """All its rows at once."""
        yield pa.table(self._rows.columns(self.sources[name], slice(None)))
