"""Parquet files, JSON records and DataFrames, whose columns have types already."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from extrap_pipeline.errors import InputError, listing
from extrap_pipeline.profile import SEPARATOR, escape

from ..decoding import check_unpacked_size, read_text
from ..json_syntax import json_values
from .sheet import Sheet, check_size
from .titles import Title

if TYPE_CHECKING:
    import pandas as pd

MOST_JSON_BYTES = 256 * 2**20

_OF_A_NODE = ["node", "nid", "name", "type", "file", "line", "module", "spot.channel"]
_OF_A_RUN = ("profile", "rank", "thread")


def read_parquet(path: Path) -> Sheet:
    """The table in a Parquet file. Its sizes are checked before any of it is unpacked."""
    try:
        metadata = pq.read_metadata(path)
        check_size(path, metadata.num_rows, metadata.num_columns)
        unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        check_unpacked_size(path, path.stat().st_size, unpacked, "If that is right, write it without compression.")
        schema = metadata.schema.to_arrow_schema()
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        with pq.ParquetFile(path, metadata=metadata, read_dictionary=flat) as file:
            headers = [name for name in dict.fromkeys(flat) for _ in range(flat.count(name))]
            columns = (column for name in dict.fromkeys(flat) for column in _read_columns(file, name))
            return _sheet(path, headers, columns, [name for name in schema.names if name not in flat])
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = f"it is not an intact Parquet file ({' '.join(str(error).split())})"
        raise InputError(path, cause, "Write or copy the file again.") from error


def _read_columns(file: pq.ParquetFile, name: str) -> list[pa.ChunkedArray]:
    """The columns of one name. Reading them in turn keeps only one in memory twice while it is converted."""
    groups = [_compact(file.read_row_group(k, [name], use_threads=False)) for k in range(file.num_row_groups)]
    return list(pa.concat_tables(groups or [file.read([name])]).columns)


def _compact(group: pa.Table) -> pa.Table:
    """A checked row group without the categories that it does not use. Writers repeat them all in each group."""
    group.validate(full=True)
    for k, column in enumerate(group.columns):
        if pa.types.is_dictionary(column.type) and pa.types.is_string(column.type.value_type):
            whole = column.combine_chunks()
            used = whole.indices.dictionary_encode()
            compact = pa.DictionaryArray.from_arrays(used.indices, whole.dictionary.take(used.dictionary))
            group = group.set_column(k, group.column_names[k], compact)
    return group


def read_records(path: Path) -> Sheet:
    """A list of JSON objects, or one object on each line. Lists of measurements hold the repetitions."""
    import pandas as pd

    items = [item for _, item in json_values(path, read_text(path, MOST_JSON_BYTES))]
    records = items[0] if len(items) == 1 and isinstance(items[0], list) else items
    if not all(isinstance(record, dict) for record in records):
        raise InputError(path, "its JSON is not a list of objects", 'Write each row like {"p": 2, "time": 1.5}.')
    records = list(map(_flattened, records))
    check_size(path, len(records), len({key for record in records for key in record}))
    frame = pd.DataFrame(records)
    lists = [key for key, cell in records[0].items() if isinstance(cell, list)] if records else []
    measured = [key for key in lists if Title.of(key).is_known and not Title.of(key).is_parameter]  # unlike `grid`
    try:
        frame = frame.explode(measured).infer_objects() if measured else frame
    except ValueError as error:
        raise InputError(path, f"the lists {listing(measured)} differ in length", "Give each run a record.") from error
    return frame_sheet(frame, path)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """The members of an inner object become columns: `time mean` for that in `time`, and `param_n` in `params`."""
    flat: dict[str, Any] = {}
    for key, cell in record.items():
        prefix = "param_" if key in ("params", "parameters") else f"{key} "
        flat |= {prefix + inner: item for inner, item in cell.items()} if isinstance(cell, dict) else {key: cell}
    return flat


def frame_sheet(frame: pd.DataFrame, path: Path = Path("<DataFrame>")) -> Sheet:
    """The columns of a DataFrame, after the levels of its index that have a name or hold text."""
    check_size(path, len(frame), frame.shape[1])
    nodes = frame.index.get_level_values("node") if "node" in frame.index.names else frame.get("node")
    if nodes is not None and len(nodes) and all(hasattr(node, "frame") for node in nodes):
        frame = _by_callpath(frame.reset_index(drop=frame.index.names == [None]))
    levels = [(name, frame.index.get_level_values(level)) for level, name in enumerate(frame.index.names)]
    named = [(name or "", values) for name, values in levels if name is not None or values.dtype.kind not in "iu"]
    columns: list[tuple[Any, Any]] = [*named, *frame.items()]
    headers = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name, _ in columns]
    return _sheet(path, headers, (_arrow(values) for _, values in columns), [])


def _by_callpath(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame of Hatchet or Thicket, with call paths for its nodes. Siblings of one name are added up."""
    paths = [node.path() for node in frame["node"]]
    names = [SEPARATOR.join(escape(str(one.frame.get("name", one.frame.get("type")))) for one in own) for own in paths]
    frame = frame.drop(columns=_OF_A_NODE, errors="ignore")
    frame.insert(0, "callpath", names)
    keys = [np.array([id(own[0]) for own in paths]), *(key for key in _OF_A_RUN if key in frame)]
    # What was copied from the metadata is the same for all nodes of a run.
    levels = frame.groupby(keys)[list(frame.select_dtypes("number"))].nunique().max()
    rows = frame.groupby([*keys, "callpath"], dropna=False)
    added = list(levels.index[levels > 1])
    frame[added] = rows[added].transform("sum", min_count=1)
    return frame[rows.cumcount() == 0]


def _arrow(values: Any) -> pa.ChunkedArray:
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):  # cells of several types
        column = pa.array(values.astype("string"), from_pandas=True)
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _sheet(path: Path, headers: list[str], columns: Iterable[pa.ChunkedArray], nested: list[str]) -> Sheet:
    names, plain = [], []
    for header, column in zip(headers, columns, strict=True):
        if pa.types.is_nested(column.type):
            nested.append(header)
            continue
        if header.startswith("__index_level_") and pa.types.is_integer(column.type):
            continue
        name = "" if header.startswith("__index_level_") else header
        names.append(f"{name} [{column.type.unit}]" if pa.types.is_duration(column.type) else name)
        plain.append(_plain(column))
    notes = [f"Left out the columns that hold lists or records: {listing(nested)}. Give each value a row of its own."]
    return Sheet(path, names, plain, lambda row: f"row {row + 1}", notes if nested else [])


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column as float64 or as text."""
    if pa.types.is_dictionary(column.type):
        if pa.types.is_string(column.type.value_type):
            return column
        column = column.cast(column.type.value_type)
    if pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    is_numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if not is_numeric:
        return column.cast(pa.string())
    return pa.chunked_array([column.cast(pa.float64(), safe=False).combine_chunks()])  # which NumPy need not copy
