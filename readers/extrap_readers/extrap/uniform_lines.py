"""The fast way through JSON Lines: Arrow's parser, for files in which every line is shaped like the first."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from extrap_pipeline.profile import Coded, Samples
from extrap_pipeline.vocabulary import DEFAULT_CALLPATH, DEFAULT_METRIC

from ..arrow_columns import merged, to_coded, to_floats
from ..names import clean_name
from ..rows import in_one_unit

_FIRST_LINE = re.compile(rb"\s*(.*)")
_LINE_WITHOUT_OBJECT = re.compile(rb"\n[ \t]*+[^{\n]")
_NULL_VALUE = re.compile(rb'"value"\s*:\s*null')
_NAN_VALUE = re.compile(rb'"value"\s*:\s*NaN')
_BLOCK_BYTES = 4 * 2**20


def read_uniform(path: Path, data: bytes) -> Samples | None:
    """The file's samples, or None if anything in it needs a closer look."""
    data = _NAN_VALUE.sub(b'"value": null', data) if b"NaN" in data else data  # Python writes it, Arrow may refuse it.
    table = _parse(data)
    if table is None or (table["value"].null_count and table["value"].null_count != len(_NULL_VALUE.findall(data))):
        return None
    if pa.types.is_list(table["value"].type):
        lists = table["value"].combine_chunks()
        if pc.min(pc.list_value_length(lists).fill_null(0)).as_py() == 0:
            return None
        table = table.drop_columns("value").take(lists.value_parent_indices()).append_column("value", lists.values)
    given = table.column(0)
    parameters = {field.name: to_floats(column) for field, column in zip(given.type, given.flatten(), strict=True)}
    if not all(np.isfinite(column).all() for column in parameters.values()):
        return None
    metric = _names(table["metric"], DEFAULT_METRIC)
    value, units = in_one_unit(path, to_floats(table["value"]), metric, _names(table["unit"], ""))
    return Samples(_names(table["callpath"], DEFAULT_CALLPATH), metric, value, parameters, units=units)


def _names(column: pa.ChunkedArray, default: str) -> Coded:
    coded = to_coded(column)
    return merged([clean_name(name) or default for name in coded.names], coded.codes)


def _parse(data: bytes) -> pa.Table | None:
    """All lines as a table whose first column holds the parameters."""
    first = _FIRST_LINE.match(data)
    if first is None or _LINE_WITHOUT_OBJECT.search(data):  # Arrow can crash on a line that is a bare `null`.
        return None
    try:
        schema = _schema(json.loads(first[1]))
        if schema is None:
            return None
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(block_size=_BLOCK_BYTES, use_threads=False),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)  # An escape such as \udc00 gives text that is not UTF-8.
        return table
    except (ValueError, RecursionError, pa.ArrowException):
        return None


def _schema(first: Any) -> pa.Schema | None:
    key = "params" if isinstance(first, dict) and "params" in first else "parameters"
    if not (isinstance(first, dict) and isinstance(first.get(key), dict) and first[key]):
        return None
    if not all(name and name == clean_name(name) for name in first[key]):
        return None
    point = pa.struct(dict.fromkeys(first[key], pa.float64()))
    value = pa.list_(pa.float64()) if isinstance(first.get("value"), list) else pa.float64()
    return pa.schema({key: point, "value": value, **dict.fromkeys(("callpath", "metric", "unit"), pa.string())})
