"""Extra-P's two JSON layouts: the nested one, and the older one with lists that refer to each other by id."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import HEAD_BYTES, Match, ReadOptions

from ..decoding import head_text, read_text
from ..json_syntax import json_object, member
from ..rows import MalformedError, RowCollector, name, numbers

_STARTS_WITH_OBJECT = re.compile(r"(?:\s+|(?:#|//).*)*+\{")
_OWN_KEYS = re.compile(r'"(?:parameter_value_pairs|coordinate_id)"\s*:|"callpaths"\s*:\s*\[\s*\{\s*"(?:id|name)"')
_MEASUREMENTS = re.compile(r'"measurements"\s*:\s*\{')
_PARAMETERS = re.compile(r'"parameters"\s*:\s*\[')
_POINT = re.compile(r'"point"\s*:')


class JsonReader:
    """One JSON document with `parameters` and `measurements`."""

    description = "Extra-P's JSON, in the current and the legacy layout"

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        if not _STARTS_WITH_OBJECT.match(text):
            return Match.NO
        if _OWN_KEYS.search(text) or (_MEASUREMENTS.search(text) and _POINT.search(text)):
            return Match.CONTENT
        is_cut_off = len(head) < HEAD_BYTES and not text.rstrip().endswith("}")
        return Match.NAME if _PARAMETERS.search(text) and (is_cut_off or '"measurements"' in text) else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        document = json_object(path, read_text(path))
        with RowCollector(path) as rows:
            if "callpaths" in document:
                _add_legacy(rows, document)
            else:
                for callpath, metric, entry in nested_entries(rows, document):
                    point = member(entry, "point")
                    point = rows.point(point if isinstance(point, list) else [point])
                    rows.add(callpath, metric, point, numbers(member(entry, "values")))
        return rows.samples()


def nested_entries(rows: RowCollector, document: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """The entries under each `measurements[callpath][metric]`. `rows` gets the parameters, and each entry's place."""
    rows.declare(member(document, "parameters", list))
    measurements = member(document, "measurements", dict)
    for callpath in measurements:
        for metric in member(measurements, callpath, dict):
            names = name(callpath, "call path"), name(metric, "metric")
            for index, entry in enumerate(member(measurements[callpath], metric, list), 1):
                rows.place = f"entry {index} of the call path {callpath!r} and the metric {metric!r}"
                yield *names, entry
                rows.place = 'in "measurements"'


def _add_legacy(rows: RowCollector, document: dict[str, Any]) -> None:
    parameters, callpaths, metrics = (
        {key: name(member(entry, "name"), "name") for key, entry in _by_id(document, section).items()}
        for section in ("parameters", "callpaths", "metrics")
    )
    rows.declare(parameters.values())
    measurements, points = member(document, "measurements", list), {}
    for key, entry in _by_id(document, "coordinates").items():
        rows.place = f"the coordinate with the id {key}"
        pairs = member(entry, "parameter_value_pairs", list)
        given = {_follow(pair, "parameter_id", parameters): member(pair, "parameter_value") for pair in pairs}
        if not len(pairs) == len(given) == len(parameters):
            raise MalformedError("it does not name each parameter once", "Give one value per parameter.")
        points[key] = rows.point([given[parameter] for parameter in rows.parameters])
    for index, entry in enumerate(measurements, 1):
        rows.place = f'entry {index} of "measurements"'
        callpath, metric = _follow(entry, "callpath_id", callpaths), _follow(entry, "metric_id", metrics)
        rows.add(callpath, metric, _follow(entry, "coordinate_id", points), numbers(member(entry, "value")))


def _id(entry: object, key: str) -> str:
    """An id as text, so that `1`, `1.0` and `"1"` agree."""
    return str(member(entry, key)).removesuffix(".0")


def _by_id(document: dict[str, Any], section: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for entry in member(document, section, list):
        key = _id(entry, "id")
        if entries.setdefault(key, entry) != entry:
            raise MalformedError(f'two of the "{section}" have the id {key}', "Give each its own id.")
    return entries


def _follow(entry: object, key: str, targets: dict[str, Any]) -> Any:
    target = _id(entry, key)
    if target not in targets:
        raise MalformedError(f'"{key}" is {target}, but nothing has that id', "Correct the id.")
    return targets[target]
