"""Google Benchmark's JSON and CSV."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from extrap_pipeline.errors import listing
from extrap_pipeline.vocabulary import canonical_unit, seconds_per

from ..json_syntax import member
from ..rows import MalformedError, name, number
from ..tables.cells import is_number
from .records import EXPORT_AGAIN, BenchmarkReader, Record, Result

_ARGUMENT = re.compile(r"(?:([^\W\d][^:]*):)?(-?\d{1,19})")
_SETTING = re.compile(r"/(?:(?:min_time|min_warmup_time|iterations|repeats):[\d.]+|real_time)(?=/|$)")
_NO_COUNTER = re.compile(
    r"(?:run_|aggregate_)?name|label|threads|iterations|repetitions|\w+_index|(?:time|aggregate)_unit|run_type"
    r"|skipped|error_occurred|(?:error|skip)_message|(?:real_|cpu_)?time"
)
_CLOCK_TOLERANCE = 1.2


class _BenchmarkName(NamedTuple):
    """`BM_copy/size:8/threads:2`, taken apart."""

    words: list[str]
    arguments: list[tuple[str, str]]  # the name, if it has one, and the number
    threads: int  # 0 if the title does not say


class GoogleBenchmarkReader(BenchmarkReader):
    """The arguments that all benchmarks have are parameters, and so are the threads."""

    description = "Google Benchmark's JSON and CSV"
    version = 3
    json_start = re.compile(
        r'(?s)\s*\{.*?(?:"context"\s*:\s*\{[^}]*"(?:num_cpus|mhz_per_cpu)"|"benchmarks"\s*:\s*\[\s*\{[^}]*"real_time")'
    )
    json_key = "benchmarks"
    csv_headers = ({"name", "iterations", "real_time", "cpu_time", "time_unit"},)

    def results(self, records: list[Record], document: Record, notes: list[str]) -> Iterator[Result]:
        runs = _measured(records, notes)
        titles = _titles({text for text, _ in runs})
        arguments, has_threads = _parameters(titles.values())
        is_divided = _divides_by_threads(document, [(titles[text], record) for text, record in runs], notes)
        for text, record in runs:
            title = titles[text]
            point = {key: float(value) for key, (_, value) in zip(arguments, title.arguments, strict=False)}
            others = [f"{key}:{value}".lstrip(":") for key, value in title.arguments[len(arguments) :]]
            if has_threads:
                point["threads"] = title.threads or 1
            elif title.threads:
                others.append(f"threads:{title.threads}")
            for measured in _values(record, title, is_divided):
                yield Result("/".join([*title.words, *others]), point, *measured)


def _measured(records: list[Record], notes: list[str]) -> list[tuple[str, Record]]:
    """The single runs with their titles, or the mean where a benchmark reports only aggregates."""
    titles = [name(member(record, "name"), "benchmark") for record in records]
    runs, means, failed, counts = [], {}, [], Counter(titles)
    for title, record in zip(titles, records, strict=True):
        if record.get("error_occurred") in (True, "true") or record.get("skipped") or record.get("error_message"):
            failed.append(title)
        elif not _is_aggregate(title, record, counts):
            runs.append((title, record))
        elif title.endswith("_mean"):
            means[title.removesuffix("_mean")] = record
    if failed:
        notes.append(f"Left out the benchmarks that failed or were skipped: {listing(dict.fromkeys(failed), 4)}.")
    single = {title for title, _ in runs}
    return runs + [(title, record) for title, record in means.items() if title not in single]


def _is_aggregate(title: str, record: Record, counts: Counter[str]) -> bool:
    """JSON says so. In CSV, it shows only in the ending of the title and in the titles beside it."""
    if "run_type" in record:
        return bool(record["run_type"] == "aggregate")
    base, _, statistic = title.rpartition("_")
    has_statistics = f"{base}_mean" in counts and f"{base}_stddev" in counts
    return statistic in ("BigO", "RMS") or (has_statistics and counts[title] == 1 and statistic.isidentifier())


def _titles(texts: set[str]) -> dict[str, _BenchmarkName]:
    """Settings such as `real_time` leave the name, unless they are all that tells two benchmarks apart."""
    counts = Counter(_SETTING.sub("", text) for text in texts)
    twins = {bare.partition("/")[0] for bare, count in counts.items() if count > 1}
    titles = {}
    for text in texts:
        family, *parts = _SETTING.sub("", text).split("/")
        words, arguments, threads = [family], [], 0
        for part in parts:
            if not (found := _ARGUMENT.fullmatch(part)):
                words.append(part)
            elif found[1] == "threads":
                threads = int(found[2])
            else:
                arguments.append((found[1] or "", found[2]))
        if family in twins:
            words += [setting.lstrip("/") for setting in _SETTING.findall(text)]
        titles[text] = _BenchmarkName(words, arguments, threads)
    return titles


def _parameters(titles: Collection[_BenchmarkName]) -> tuple[list[str], bool]:
    """The names of the leading arguments that all benchmarks have, and whether the threads are a parameter too."""
    varied = [title for title in titles if title.arguments]
    threaded = [title for title in titles if title.threads and not title.arguments]
    if len(varied) <= len(threaded):
        return [], bool(threaded)
    names = []
    for place, arguments in enumerate(zip(*(title.arguments for title in varied), strict=False), 1):
        stated = {key for key, _ in arguments}
        names.append(min(stated) if len(stated) == 1 and "" not in stated else f"n{place}")
    return ["n"] if names == ["n1"] else names, all(title.threads for title in varied)


def _divides_by_threads(document: Record, runs: list[tuple[_BenchmarkName, Record]], notes: list[str]) -> bool:
    """Whether the library was older than 1.9.0, and so divided the time of an iteration by the number of threads."""
    threaded = [(title, record) for title, record in runs if title.threads > 1]
    context = member(document, "context", dict) if "context" in document else {}
    if version := re.match(r"v?([1-9]\d?)\.(\d{1,3})", str(context.get("library_version"))):
        return (int(version[1]), int(version[2])) < (1, 9)
    if "library_build_type" in context and "library_version" not in context:  # JSON states the version since 1.8.4.
        return True
    for title, record in threaded:
        # One thread cannot be busy for longer than the time that passes.
        is_impossible = number(record.get("cpu_time")) > _CLOCK_TOLERANCE * number(record.get("real_time"))
        if is_impossible and not document and not {"process_time", "manual_time"} & set(title.words):
            return True
    if threaded:
        notes.append(
            "It does not state the version of Google Benchmark, so its times are taken as they are. Versions before "
            "1.9.0 divide them by the number of threads. With --benchmark_out_format=json, that is undone."
        )
    return False


def _values(record: Record, title: _BenchmarkName, is_divided: bool) -> Iterator[tuple[str, list[float], str]]:
    """Each metric with its value and its unit."""
    unit = canonical_unit(name(record.get("time_unit", "ns"), "unit"))
    if not seconds_per(unit):
        raise MalformedError(f"{unit!r} is not a unit of time", EXPORT_AGAIN)
    threads = max(title.threads, 1) if is_divided else 1
    yield "time", [number(member(record, "real_time")) * threads], unit
    yield "cpu_time", [number(member(record, "cpu_time")) * (threads if "process_time" in title.words else 1)], unit
    for key in sorted(record):
        if not _NO_COUNTER.fullmatch(key) and is_number(str(record[key])):
            yield key, [number(record[key])], ""
