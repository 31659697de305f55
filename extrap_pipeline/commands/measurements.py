"""`measurements`: the measured values."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.options import SelectionOptions, StoreOptions, ViewOptions
from ..core.terminal import heading, table
from ..core.text import number, with_unit
from .shared.printout import (
    Printout,
    TableOptions,
    left_out,
)
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.listing import MeasurementList

_ROWS = 40

log = logging.getLogger(__name__)


class MeasurementsOptions(StoreOptions, SelectionOptions, ViewOptions):
    pass


def execute(options: MeasurementsOptions) -> MeasurementList:
    from ..analysis import listing
    from ..program import loading
    from ..store import Store
    from ..store.derived import view_notes

    view, store = options.view(options.where), Store.open(store_of(options))
    view = loading.with_stored_series(store, view)
    answer = listing.measurements(store, view, options.metric, options.callpath)
    for note in view_notes(store, view, list(answer.facts.units)):
        log.warning("%s", note)
    return answer


@takes(MeasurementsOptions)
def measurements(options: MeasurementsOptions) -> pd.DataFrame:
    """One row per run, call path and metric, with the derived metrics and the groups of the stored models."""
    return execute(options).frame()


def terminal(options: MeasurementsOptions, output: TableOptions) -> Printout:
    """List the value of each run, call path and metric.

    \b
    Examples:
      extrap-pipeline measurements --metric time --callpath main --inclusive
      extrap-pipeline measurements --reduce max --where p=64 --format csv
    """
    answer = execute(options)
    return Printout(_measurement_lines(answer, output.top or _ROWS), answer)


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
    yield from left_out(len(cells), len(answer), "row")
