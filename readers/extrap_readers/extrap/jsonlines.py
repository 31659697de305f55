"""JSON Lines and TaLPas: one object per line, with the parameters, the call path, the metric and a value."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from extrap_pipeline.errors import listing
from extrap_pipeline.profile import Coded, Samples
from extrap_pipeline.reader import Match, ReadOptions
from extrap_pipeline.vocabulary import DEFAULT_METRIC

from ..decoding import head_text, read_text, text_suffix
from .json_syntax import json_values, member
from .rows import MalformedError, RowCollector, name, number, numbers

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

    return read_uniform(data) or read_one_by_one(path, data.decode())


def read_one_by_one(path: Path, text: str) -> Samples:
    """Read any file of records, and say which line is at fault if it cannot be done."""
    records: _JsonRecords | None = None
    for line, item in json_values(path, text):
        for index, record in enumerate(item if isinstance(item, list) else [item], 1):
            try:
                records = records or _JsonRecords(_parameters(record))
                records.add(record)
            except MalformedError as error:
                place = f"entry {index} of the list on line {line}" if isinstance(item, list) else f"line {line}"
                raise error.at(path, place) from error
    return (records or RowCollector([])).samples(path)  # an empty one refuses the file


def _parameters(record: Any) -> dict[str, Any]:
    key = "parameters" if isinstance(record, dict) and "parameters" in record else "params"
    parameters: dict[str, Any] = member(record, key, dict)
    return parameters


def _is_label(item: object) -> bool:
    """Whether a parameter is a word, such as the name of an algorithm, and not a number."""
    if isinstance(item, str) and item.lstrip("+-.")[:1].isalpha():
        try:
            number(item)
        except MalformedError:
            return True
    return isinstance(item, bool)


class _JsonRecords:
    """The records so far. The first one fixes the parameters."""

    def __init__(self, first: dict[str, Any]) -> None:
        self._names = first.keys()
        self._labels: dict[str, list[str]] = {key: [] for key, item in first.items() if _is_label(item)}
        self._numeric = [key for key in first if key not in self._labels]
        self._rows = RowCollector([name(key, "parameter") for key in self._numeric])
        self._units: dict[str, str] = {}
        self._unknown: set[str] = set()

    def add(self, record: Any) -> None:
        parameters = _parameters(record)
        if parameters.keys() != self._names:
            key = min(parameters.keys() ^ self._names)
            state = "first appears here" if key in parameters else "is missing"
            raise MalformedError(f"the parameter {key!r} {state}", "Give the same parameters on every line.")
        values = numbers(member(record, "values" if "values" in record else "value")) or [np.nan]
        metric = name(record.get("metric"), "metric") or DEFAULT_METRIC
        point = self._rows.point([parameters[key] for key in self._numeric])
        self._rows.add(name(record.get("callpath"), "call path"), metric, point, values)
        for key, column in self._labels.items():
            column += [name(str(parameters[key]), "parameter")] * len(values)
        if (unit := name(record.get("unit"), "unit")) and self._units.setdefault(metric, unit) != unit:
            cause = f"{metric!r} is in {unit!r} here and in {self._units[metric]!r} before"
            raise MalformedError(cause, "Use one unit per metric.")
        self._unknown |= record.keys() - _KEYS

    def samples(self, path: Path) -> Samples:
        notes = []
        if self._unknown:
            keys = listing(map(repr, sorted(self._unknown)))
            notes.append(f'These keys were not used: {keys}. To tell runs apart by one, move it into "params".')
        labels = {}
        for key, column in self._labels.items():
            names, codes = np.unique(np.array(column, object), return_inverse=True)
            labels[name(key, "parameter")] = Coded(names.tolist(), codes)
        return replace(self._rows.samples(path, notes, self._units), labels=labels)
