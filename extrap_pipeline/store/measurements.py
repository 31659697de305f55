"""Writing the measurement file of one input."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..profile import Floats, Indices
from ..vocabulary import PARAMETER_PREFIX
from . import files
from .columns import dense
from .parquet import write_tree
from .records import VALUE_COLUMNS, Source

CODED = pa.dictionary(pa.int32(), pa.string())
_GROUP_ROWS = 300_000


@dataclass(frozen=True)
class Measurements:
    """The N rows of one input, sorted by metric and then by call path, as both lists of names are."""

    paths: CallPaths
    paradigms: pa.Array  # of each node of their tree, null where unknown
    metrics: Sequence[str]
    callpath: NDArray[np.integer]  # (N,) position in `paths`
    metric: NDArray[np.integer]  # (N,) position in `metrics`
    point: NDArray[np.integer]  # (N,) position in the source's points
    repetition: Indices  # (N,)
    values: Mapping[str, Floats]  # by the names in `VALUE_COLUMNS`; a missing column is stored as nulls

    def columns(self, source: Source, part: slice | Indices) -> dict[str, pa.Array]:
        """Some rows as they are stored, but for the text of call paths and paradigms."""
        points, node = source.point_array(), self.paths.nodes[self.callpath[part]].astype(np.int32)
        used, codes = dense(self.metric[part])
        metrics = pa.array(self.metrics, pa.string()).take(used)
        nothing = pa.nulls(len(node), pa.float64())
        return {
            "metric": pa.DictionaryArray.from_arrays(codes.astype(np.int32), metrics, safe=False),
            **{PARAMETER_PREFIX + name: points[:, k][self.point[part]] for k, name in enumerate(source.parameters)},
            "repetition": self.repetition[part],
            **{name: self.values[name][part] if name in self.values else nothing for name in VALUE_COLUMNS},
            "node": node,
        }


def write_measurements(path: Path, source: Source, rows: Measurements) -> None:
    """Write an input's tree, and its rows with its description as the footer."""
    tree, coded = write_tree(path, rows.paths.tree, rows.paradigms), rows.paradigms.dictionary_encode()
    schema = pa.schema(
        [("callpath", CODED), ("metric", CODED)]
        + [(PARAMETER_PREFIX + name, pa.float64()) for name in source.parameters]
        + [("repetition", pa.int64())]
        + [(name, pa.float64()) for name in VALUE_COLUMNS]
        + [("paradigm", CODED), ("node", pa.int32())]
    )
    with files.writing_parquet(path, schema, source.to_json(), tree) as writer:
        for part, text in row_groups(rows.paths, rows.callpath, _GROUP_ROWS):
            columns = rows.columns(source, part) | {"callpath": text}
            columns["paradigm"] = coded.take(columns["node"])
            writer.write_table(pa.table(columns, schema=schema))


def renumber(path: Path, target: Path, shift: int) -> None:
    """Copy a measurement file, with `shift` added to its repetition numbers."""
    with files.reading_parquet(path, ("callpath", "metric", "paradigm")) as file:
        source, schema = file.description(Source.from_json), file.schema_arrow
        source = replace(source, repetitions=[number + shift for number in source.repetitions])
        position = schema.get_field_index("repetition")
        with files.writing_parquet(target, schema, source.to_json(), file.seal.tree) as writer:
            for table in file.tables():
                writer.write_table(table.set_column(position, "repetition", pc.add(table["repetition"], shift)))


def row_groups(
    paths: CallPaths, callpath: NDArray[np.integer], most_rows: int
) -> Iterator[tuple[slice | Indices, pa.Array]]:
    """The rows of each row group, and their column `callpath`. Each row has a position in the distinct `paths`.

    These are cut into ranges with a bounded text, and the rows of each range into groups. So metrics share a long
    text, while a query can pass over most rows of other metrics.
    """
    for span in paths.slices():
        own = np.flatnonzero((span.start <= callpath) & (callpath < span.stop))
        for first in range(0, len(own), most_rows):
            rows = slice(first, first + most_rows)
            part = rows if len(own) == len(callpath) else own[rows]  # a slice copies nothing
            used, codes = dense(callpath[part])
            text = (paths if len(used) == len(paths) else paths.take(used)).text().cast(pa.string())
            yield part, pa.DictionaryArray.from_arrays(codes.astype(np.int32), text, safe=False)
