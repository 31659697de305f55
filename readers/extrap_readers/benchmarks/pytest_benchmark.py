"""pytest-benchmark's JSON and CSV."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..json_syntax import member
from ..rows import name, number
from .records import BenchmarkReader, Record, Result, shared_points

_OBJECT = re.compile(r"UNSERIALIZABLE|[<\[{(]")


class PytestBenchmarkReader(BenchmarkReader):
    """The mean time of one call. The numeric parameters of the tests are modeled."""

    description = "pytest-benchmark's JSON and CSV"
    version = 1
    json_start = re.compile(r'(?s)\s*\{.*?"(?:machine_info|fullname)"\s*:.*?"(?:commit_info|stats)"\s*:')
    json_key = "benchmarks"
    csv_headers = ({"name", "mean", "iqr", "outliers", "rounds"},)

    def results(self, records: list[Record], document: Record, notes: list[str]) -> Iterator[Result]:
        settings = [_settings(record) for record in records]
        for record, own, point in zip(records, settings, shared_points(settings), strict=True):
            title = name(record.get("fullname") or member(record, "name"), "benchmark")
            mean = number(member(record.get("stats", record), "mean"))
            yield Result(_without_point(title, own, point), point, "time", [mean], "s")


def _settings(record: Record) -> dict[str, str]:
    if record.get("params"):
        return {key: str(value) for key, value in member(record, "params", dict).items()}
    return {key.partition(":")[2]: str(text) for key, text in record.items() if key.lower().startswith("param:")}


def _without_point(title: str, settings: dict[str, str], point: dict[str, float]) -> str:
    """`test_sort[kind=quick]` for `test_sort[100-quick]`. A setting that is an object goes by pytest's id for it."""
    test, _, test_id = title.removesuffix("]").partition("[")
    others = [f"{key}={text}" for key, text in settings.items() if key not in point]
    if test_id and (not settings or any(map(_OBJECT.match, settings.values()))):
        others = test_id.split("-")
        for key in point:
            if settings[key] in others:
                others.remove(settings[key])
    return f"{test}[{'-'.join(others)}]" if others else test
