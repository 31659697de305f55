"""`measurements`: the measured values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.measurements import MeasurementsOptions, execute
from ..core.text import number, with_unit
from .layout import heading, table
from .output import TableOptions, emit, left_out

if TYPE_CHECKING:
    from ..analysis.listing import MeasurementList

_ROWS = 40


def measurements(options: MeasurementsOptions, output: TableOptions) -> None:
    """List the value of each run, call path and metric.

    \b
    Examples:
      extrap-pipeline measurements --metric time --callpath main --inclusive
      extrap-pipeline measurements --reduce max --where p=64 --format csv
    """
    answer = execute(options)
    emit(answer, output.format, _measurement_lines(answer, output.top or _ROWS))


def _measurement_lines(answer: MeasurementList, top: int) -> Iterator[str]:
    rows = answer.rows(top)
    headers = [
        "Call path",
        "Metric",
        *(">" + name for row in rows[:1] for name in row.point),
        ">Repetition",
        ">Value",
    ]
    cells = [
        [
            row.callpath,
            with_unit(row.metric, answer.facts.units[row.metric]),
            *(f"{value:.12g}" for value in row.point.values()),
            str(row.repetition),
            number(row.value, 6),
        ]
        for row in rows
    ]
    yield heading(f"Measurements ({answer.facts.view})")
    yield from table(headers, cells, 0)
    yield from left_out(len(cells), len(answer), "rows")
