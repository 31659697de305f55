"""JSON Lines and TaLPas: one object per line, with the parameters, the call path, the metric and a value."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from extrap_pipeline.errors import listing
from extrap_pipeline.profile import Coded, Samples
from extrap_pipeline.reader import Match, ReadOptions
from extrap_pipeline.vocabulary import DEFAULT_CALLPATH, DEFAULT_METRIC

from ..arrow_columns import merged, to_coded, to_floats
from ..decoding import head_text, read_utf8, text_suffix
from ..json_syntax import json_values, member
from ..names import clean_name
from ..rows import MalformedError, RowCollector, in_one_unit, name, number, numbers

_KEYS = {"params", "parameters", "callpath", "metric", "value", "values", "unit"}
_STARTS_WITH_OBJECT = re.compile(r"(?:\s+|(?:#|//).*)*+\[?\s*\{")
_PARAMETERS = re.compile(r'"param(?:eter)?s"\s*:\s*\{')
_VALUE = re.compile(r'"values?"\s*:')
_LIST_OF_A_TOOL = re.compile(r'"(?:benchmarks|results)"\s*:\s*\[\s*\{')
_SEMICOLON_BEFORE_KEY = re.compile(r';\s*"(?:parameters|callpath|metric|value)"\s*:')
_UP_TO_SEMICOLON = re.compile(rb'((?:"(?:[^"\\\n]|\\.)*+"|[^";\n])*+)(?:;|(".*|\n|\Z))')
_FIRST_LINE = re.compile(rb"\s*(.*)")
_LINE_WITHOUT_OBJECT = re.compile(rb"\n[ \t]*+[^{\n]")
_NULL_VALUE = re.compile(rb'"value"\s*:\s*null')
_NAN_VALUE = re.compile(rb'"value"\s*:\s*NaN')
_BLOCK_BYTES = 4 * 2**20


class JsonLinesReader:
    """`{"params": {"p": 2}, "callpath": "f", "metric": "time", "value": 1.0}` on each line."""

    description = "Extra-P's JSON Lines"

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        if _has_records(text):
            return Match.NO if _SEMICOLON_BEFORE_KEY.search(text) else Match.CONTENT
        is_other_json = "}" in text and not _PARAMETERS.search(text)
        return Match.NAME if text_suffix(path) in (".jsonl", ".ndjson") and not is_other_json else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        return _read_records(path, read_utf8(path))


class TalpasReader:
    """JSON Lines with semicolons between the keys."""

    description = "Extra-P's TaLPas lines"

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        return Match.CONTENT if _has_records(text) and _SEMICOLON_BEFORE_KEY.search(text) else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        """Semicolons become commas, except inside names."""
        return _read_records(path, _UP_TO_SEMICOLON.sub(_with_comma, read_utf8(path)))


def _with_comma(match: re.Match[bytes]) -> bytes:
    return match[1] + b"," if match[2] is None else match[0]


def _has_records(text: str) -> bool:
    has_keys = _PARAMETERS.search(text) and _VALUE.search(text)
    return bool(_STARTS_WITH_OBJECT.match(text) and has_keys and not _LIST_OF_A_TOOL.search(text))


def _read_records(path: Path, data: bytes) -> Samples:
    return read_uniform(path, data) or read_one_by_one(path, data.decode())


def read_one_by_one(path: Path, text: str) -> Samples:
    """Read any file of records, and say which line is at fault if it cannot be done. The first fixes the parameters."""
    first: dict[str, Any] | None = None
    unknown: set[str] = set()
    with RowCollector(path) as rows:
        for line, item in json_values(path, text):
            for index, record in enumerate(item if isinstance(item, list) else [item], 1):
                rows.place = f"entry {index} of the list on line {line}" if isinstance(item, list) else f"line {line}"
                key = "parameters" if isinstance(record, dict) and "parameters" in record else "params"
                parameters = member(record, key, dict)
                if first is None:
                    first = parameters
                    rows.labels = [name(key, "parameter") for key in first if _is_label(first[key])]
                    rows.declare(key for key in first if not _is_label(first[key]))
                _add(rows, record, parameters, first)
                unknown |= record.keys() - _KEYS
    if unknown:
        keys = listing(map(repr, sorted(unknown)))
        rows.notes.append(f'These keys were not used: {keys}. To tell runs apart by one, move it into "params".')
    return rows.samples()


def _add(rows: RowCollector, record: dict[str, Any], parameters: dict[str, Any], first: dict[str, Any]) -> None:
    if parameters.keys() != first.keys():
        key = min(parameters.keys() ^ first.keys())
        state = "first appears here" if key in parameters else "is missing"
        raise MalformedError(f"the parameter {key!r} {state}", "Give the same parameters on every line.")
    given = {clean_name(key): item for key, item in parameters.items()}
    callpath, metric, unit = (name(record.get(key), key) for key in ("callpath", "metric", "unit"))
    values = numbers(member(record, "values" if "values" in record else "value"))
    labels = (clean_name(str(given[key])) for key in rows.labels)
    rows.add(callpath, metric, rows.point([given[key] for key in rows.parameters]), values, unit, *labels)


def _is_label(item: object) -> bool:
    """Whether a parameter is a word, such as the name of an algorithm, and not a number."""
    if isinstance(item, str) and item.lstrip("+-.")[:1].isalpha():
        try:
            number(item)
        except MalformedError:
            return True
    return isinstance(item, bool)


def read_uniform(path: Path, data: bytes) -> Samples | None:
    """The fast way, with Arrow's parser. None unless every line is shaped like the first."""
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
