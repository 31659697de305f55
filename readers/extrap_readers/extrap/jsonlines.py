"""JSON Lines and TaLPas: one object per line, with the parameters, the call path, the metric and a value."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from extrap_pipeline.errors import listing
from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import Match, ReadOptions

from ..decoding import head_text, read_text, text_suffix
from ..json_syntax import json_values, member
from ..names import clean_name
from ..rows import MalformedError, RowCollector, name, number, numbers

_KEYS = {"params", "parameters", "callpath", "metric", "value", "values", "unit"}
_STARTS_WITH_OBJECT = re.compile(r"(?:\s+|(?:#|//).*)*+\[?\s*\{")
_PARAMETERS = re.compile(r'"param(?:eter)?s"\s*:\s*\{')
_VALUE = re.compile(r'"values?"\s*:')
_LIST_OF_A_TOOL = re.compile(r'"(?:benchmarks|results)"\s*:\s*\[\s*\{')
_SEMICOLON_BEFORE_KEY = re.compile(r';\s*"(?:parameters|callpath|metric|value)"\s*:')
_UP_TO_SEMICOLON = re.compile(rb'((?:"(?:[^"\\\n]|\\.)*+"|[^";\n])*+)(?:;|(".*|\n|\Z))')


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
        return _read_records(path, read_text(path).encode())


class TalpasReader:
    """JSON Lines with semicolons between the keys."""

    description = "Extra-P's TaLPas lines"

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        return Match.CONTENT if _has_records(text) and _SEMICOLON_BEFORE_KEY.search(text) else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        """Semicolons become commas, except inside names."""
        return _read_records(path, _UP_TO_SEMICOLON.sub(_with_comma, read_text(path).encode()))


def _with_comma(match: re.Match[bytes]) -> bytes:
    return match[1] + b"," if match[2] is None else match[0]


def _has_records(text: str) -> bool:
    has_keys = _PARAMETERS.search(text) and _VALUE.search(text)
    return bool(_STARTS_WITH_OBJECT.match(text) and has_keys and not _LIST_OF_A_TOOL.search(text))


def _read_records(path: Path, data: bytes) -> Samples:
    from .uniform_lines import read_uniform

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
