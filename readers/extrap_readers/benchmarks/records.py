"""What the benchmarking tools have in common: one record per benchmark and point, as JSON or as CSV."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from extrap_pipeline.errors import InputError, listing
from extrap_pipeline.profile import Samples, escape
from extrap_pipeline.reader import Match, ReadOptions
from extrap_pipeline.vocabulary import key_of

from ..decoding import head_text, read_text
from ..json_syntax import json_object, member
from ..names import SUMMARY_WORDS, parameter_name
from ..rows import MalformedError, RowCollector
from ..tables.cells import is_number, to_number

MOST_BYTES = 256 * 2**20
EXPORT_AGAIN = "Export the results again."

_SEPARATOR = re.compile(r"[,;\t]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_OF_A_FAILURE = {"error_occurred", "error_message"}
_MOST_LINES_ABOVE = 100

Record = dict[str, Any]


class Result(NamedTuple):
    """The repetitions of one benchmark's metric at one point."""

    benchmark: str
    point: Mapping[str, float]
    metric: str
    values: Sequence[float]
    unit: str = ""


class BenchmarkReader:
    """A tool's reader says how its files look, and turns their records into benchmarks."""

    json_start: re.Pattern[str]
    json_key: str  # of the list of records
    csv_headers: Sequence[set[str]]  # the columns that identify each version's CSV

    def results(self, records: list[Record], document: Record, notes: list[str]) -> Iterator[Result]:
        """What the records hold. `document` is the JSON around them. This may add to `notes`."""
        raise NotImplementedError

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        return Match.CONTENT if self.json_start.match(text) or self._csv_header(text) else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        text = read_text(path, MOST_BYTES)
        with RowCollector(path, f"among its {self.json_key}") as rows:
            header = self._csv_header(text)
            document = {} if header else json_object(path, text)
            records = _csv_records(rows, text, *header) if header else member(document, self.json_key, list)
            if not all(isinstance(record, dict) for record in records):
                raise MalformedError("one of them is not an object", EXPORT_AGAIN)
            _add(rows, list(self.results(records, document, rows.notes)))
        samples = rows.samples()
        return replace(samples, wholes=dict.fromkeys(samples.metric.names))

    def _csv_header(self, text: str) -> tuple[int, set[str]] | None:
        """The number of lines above the CSV header, and the columns that identify it."""
        for above, line in enumerate(text.split("\n", _MOST_LINES_ABOVE)[:_MOST_LINES_ABOVE]):
            for fields in self.csv_headers:
                if min(fields) in line.lower() and fields <= set(map(key_of, _SEPARATOR.split(line))):
                    return above, fields
        return None


def shared_points(settings: Sequence[Mapping[str, str]]) -> list[dict[str, float]]:
    """The point of each record, from its settings. It is empty for a record that lacks a parameter.

    Parameters are the settings that are numbers in the most records. The others belong in a benchmark's name.
    """
    words = {key for own in settings for key, text in own.items() if not is_number(text)}
    counts = Counter(key for own in settings for key in own if key not in words)
    leading = max(counts, key=counts.__getitem__, default=None)
    parameters = [key for key in counts if all(key in own for own in settings if leading in own)]
    return [{key: to_number(own[key]) for key in parameters if leading in own} for own in settings]


def _add(rows: RowCollector, results: Sequence[Result]) -> None:
    parameters = list(dict.fromkeys(name for one in results for name in one.point))
    rows.declare(map(parameter_name, parameters))
    for name, point, metric, values, unit in results:
        if len(point) == len(parameters):
            rows.add(escape(name), metric, rows.point([point[key] for key in parameters]), values, unit)
    if lacking := dict.fromkeys(one.benchmark for one in results if len(one.point) < len(parameters)):
        rows.notes.append(f"Left out the benchmarks that lack {listing(parameters)}: {listing(lacking, 4)}.")


def _csv_records(rows: RowCollector, text: str, above: int, fields: set[str]) -> list[Record]:
    """The rows below the header, without their empty cells, and without a total that someone added."""
    lines, table = text.splitlines(keepends=True)[above:], []
    reader = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        for cells in reader:
            if "".join(cells).strip("` \t") and cells != header:
                _check_row(cells, len(header), reader.dialect.delimiter)
                table.append(cells)
    except csv.Error as error:
        raise InputError(rows.path, f"line {above + reader.line_num} is damaged: {error}", EXPORT_AGAIN) from error
    if len(table) > 2 and key_of(table[-1][0]) in SUMMARY_WORDS - {key_of(cells[0]) for cells in table[:-1]}:
        rows.notes.append(f"Left out the last row, which sums up the rows above it ({table.pop()[0]!r}).")
    names = [key_of(name) if key_of(name) in fields | _OF_A_FAILURE else name.strip() for name in header]
    return [{name: cell.strip() for name, cell in zip(names, cells, strict=False) if cell.strip()} for cells in table]


def _check_row(cells: list[str], width: int, separator: str) -> None:
    is_skipped = {"true", "false"} & {cell.lower() for cell in cells}  # Google Benchmark then writes no counters.
    if len(cells) > width or (len(cells) < width and not is_skipped):
        raise csv.Error(f"it has {len(cells)} cells, and the header has {width}")
    if separator == ";" and (unclear := next(filter(_THOUSANDS.fullmatch, cells), "")):
        raise csv.Error(f"beside semicolons, the point in {unclear} may group thousands")
