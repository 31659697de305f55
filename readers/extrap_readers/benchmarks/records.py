"""The results of a tool that writes the same fields as JSON or as CSV."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Samples
from extrap_pipeline.vocabulary import key_of

from ..decoding import read_text
from ..extrap.json_syntax import json_object, member
from ..extrap.rows import MalformedError

MOST_CHARACTERS = 256 * 2**20

_SEPARATOR = re.compile(r"[,;\t]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_MOST_LINES_ABOVE = 100
_EXPORT_AGAIN = "Export the results again."

Results = Sequence[dict[str, Any]]


def header_line(text: str, fields: Sequence[str]) -> int | None:
    """The number of lines above the CSV header that has all these fields, if there is one."""
    lines = text.split("\n", _MOST_LINES_ABOVE)[:_MOST_LINES_ABOVE]
    likely = ((k, line) for k, line in enumerate(lines) if fields[0] in line.lower())
    return next((k for k, line in likely if {*map(key_of, _SEPARATOR.split(line))} >= {*fields}), None)


def read_results(path: Path, key: str, fields: Sequence[str], convert: Callable[[Path, Results], Samples]) -> Samples:
    """The samples that `convert` makes of a file's records. No metric of separate benchmarks has a total."""
    try:
        samples = convert(path, _records(path, key, fields))
    except MalformedError as error:
        raise error.at(path, f"among its {key}") from error
    return replace(samples, wholes=dict.fromkeys(samples.metric.names))


def _records(path: Path, key: str, fields: Sequence[str]) -> Results:
    """The objects in the JSON list `key`, or the rows below a CSV header with these `fields`, without empty cells."""
    text = read_text(path)
    if len(text) > MOST_CHARACTERS:
        raise InputError(path, f"it is larger than {MOST_CHARACTERS // 2**20} MiB, the limit", "Split it into files.")
    if (above := header_line(text, fields)) is None:
        records = member(json_object(path, text), key, list)
        if not all(isinstance(record, dict) for record in records):
            raise MalformedError(f'"{key}" holds something other than objects', _EXPORT_AGAIN)
        return list(records)
    lines, rows = text.splitlines(keepends=True)[above:], []
    reader = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        names = [key_of(name) if key_of(name) in fields else name.strip() for name in header]
        for cells in reader:
            if "".join(cells).strip("` \t") and cells != header:
                # Google Benchmark writes no counters in the row of a benchmark that failed.
                if len(cells) > len(names) or (len(cells) < len(names) and "true" not in cells):
                    raise csv.Error(f"it has {len(cells)} cells, and the header has {len(names)}")
                if reader.dialect.delimiter == ";" and (unclear := next(filter(_THOUSANDS.fullmatch, cells), "")):
                    raise csv.Error(f"beside semicolons, the point in {unclear} may group thousands")
                rows.append({name: cell.strip() for name, cell in zip(names, cells, strict=False) if cell.strip()})
    except csv.Error as error:
        raise InputError(path, f"line {above + reader.line_num} is damaged: {error}", _EXPORT_AGAIN) from error
    return rows
