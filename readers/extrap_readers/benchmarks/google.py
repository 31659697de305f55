"""Google Benchmark's JSON and CSV."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from extrap_pipeline.errors import listing
from extrap_pipeline.profile import Samples, escape
from extrap_pipeline.reader import Match, ReadOptions
from extrap_pipeline.vocabulary import canonical_unit, seconds_per

from ..decoding import head_text
from ..extrap.json_syntax import member
from ..extrap.rows import MalformedError, RowCollector, name, number
from ..tables.cells import is_number
from .records import Results, header_line, read_results

_FIELDS = ("name", "iterations", "real_time", "cpu_time", "time_unit")
_CONTEXT = re.compile(r'"context"\s*:\s*\{[^}]*"(?:num_cpus|mhz_per_cpu)"')
_BENCHMARKS = re.compile(r'"benchmarks"\s*:\s*\[\s*\{[^}]*"real_time"')
_ARGUMENT = re.compile(r"(?:([A-Za-z_]\w*):)?(-?\d+)")
_SETTING = re.compile(r"(?:min_time|min_warmup_time|iterations|repeats):[\d.]+|real_time")
_TIMES = {"real_time": "time", "cpu_time": "cpu_time"}
_BOOKKEEPING = re.compile(
    r"(?:run_|aggregate_)?name|label|threads|iterations|repetitions|\w+_index|(?:time|aggregate)_unit|run_type"
    r"|skipped|error_occurred|(?:error|skip)_message"
)


@dataclass(frozen=True)
class _Benchmark:
    """`BM_copy/size:8/threads:2`, taken apart."""

    words: list[str]
    arguments: list[tuple[str, str]]  # the name, if it has one, and the number
    threads: str | None

    @classmethod
    def of(cls, text: str) -> _Benchmark:
        family, *parts = (part for part in text.split("/") if not _SETTING.fullmatch(part))
        found = [_ARGUMENT.fullmatch(part) for part in parts]
        pairs = [(match[1] or "", match[2]) for match in found if match]
        words = [family, *(part for part, match in zip(parts, found, strict=True) if not match)]
        return cls(words, [pair for pair in pairs if pair[0] != "threads"], dict(pairs).get("threads"))


class GoogleBenchmarkReader:
    """The arguments that all benchmarks have are parameters, and so are the threads."""

    description = "Google Benchmark's JSON and CSV"

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        is_json = text.lstrip().startswith("{") and (_CONTEXT.search(text) or _BENCHMARKS.search(text))
        return Match.CONTENT if is_json or header_line(text, _FIELDS) is not None else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        return read_results(path, "benchmarks", _FIELDS, _samples)


def _measured(records: Results, notes: list[str]) -> list[tuple[str, dict[str, Any]]]:
    """The single runs with their names, or the mean where a benchmark reports only aggregates."""
    titles = [name(member(record, "name"), "benchmark") for record in records]
    runs, means, failed, counts = [], {}, [], Counter(titles)
    for title, record in zip(titles, records, strict=True):
        base, _, statistic = title.rpartition("_")
        is_statistic = counts[title] == 1 and f"{base}_mean" in counts and f"{base}_stddev" in counts
        is_likely = (is_statistic and statistic.isidentifier()) or statistic in ("BigO", "RMS")  # CSV does not say
        if record.get("error_occurred") in (True, "true") or record.get("skipped") or record.get("error_message"):
            failed.append(title)
        elif not (record["run_type"] == "aggregate" if "run_type" in record else is_likely):
            runs.append((title, record))
        elif statistic == "mean":
            means[base] = record
    if failed:
        notes.append(f"Left out the benchmarks that failed or were skipped: {listing(dict.fromkeys(failed), 4)}.")
    single = {title for title, _ in runs}
    return runs + [(title, record) for title, record in means.items() if title not in single]


def _samples(path: Path, records: Results) -> Samples:
    notes: list[str] = []
    runs = _measured(records, notes)
    benchmarks = {title: _Benchmark.of(title) for title, _ in runs}
    varied = [one for one in benchmarks.values() if one.arguments]
    threaded = [one for one in benchmarks.values() if one.threads and not one.arguments]
    count = min(len(one.arguments) for one in varied) if len(varied) > len(threaded) else 0
    names = [{one.arguments[k][0] for one in varied} for k in range(count)]
    parameters = [min(said) if len(said) == 1 and "" not in said else f"n{k + 1}" for k, said in enumerate(names)]
    has_threads = all(one.threads for one in varied) if count else any(one.threads for one in benchmarks.values())
    rows = RowCollector((["n"] if parameters == ["n1"] else parameters) + ["threads"] * has_threads)
    if lacking := [title for title, one in benchmarks.items() if len(one.arguments) < count]:
        notes.append(f"Left out the benchmarks that have no argument to model: {listing(lacking, 4)}.")
    units = {canonical_unit(name(record.get("time_unit", "ns"), "unit")) for _, record in runs}
    if not all(map(seconds_per, units)):
        raise MalformedError(f"the units of time are {listing(sorted(units))}", "Export the results again.")
    for title, record in runs:
        if len((one := benchmarks[title]).arguments) < count:
            continue
        others = [f"{key}:{text}".lstrip(":") for key, text in one.arguments[count:]]
        others += [f"threads:{one.threads}"] if one.threads and not has_threads else []
        callpath = escape("/".join([*one.words, *others]))
        point = rows.point([text for _, text in one.arguments[:count]] + [one.threads or 1] * has_threads)
        factor = (seconds_per(record.get("time_unit", "ns").strip()) or 1) if len(units) > 1 else 1
        for key, metric in _TIMES.items():
            rows.add(callpath, metric, point, [number(member(record, key)) * factor])
        for key in sorted(record.keys() - _TIMES.keys() - {"time"}):
            if not _BOOKKEEPING.fullmatch(key) and is_number(str(record[key])):
                rows.add(callpath, key, point, [number(record[key])])
    return rows.samples(path, notes, dict.fromkeys(_TIMES.values(), min(units) if len(units) == 1 else "s"))
