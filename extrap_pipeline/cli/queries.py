"""`predict`, `show` and `measurements`: the commands that list what a store holds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from .. import api
from ..config import DEFAULT_STORE, check_top, point_text
from . import options as o
from .layout import heading, interval, number, table, with_unit
from .output import emit, left_out, records
from .tree import model_tree_lines

if TYPE_CHECKING:
    import pandas as pd

_PREDICTIONS = 10
_MEASUREMENTS = 40


def predict(
    context: typer.Context,
    at: o.At = None,
    store: o.Store = DEFAULT_STORE,
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    top: o.RowsPerMetric = None,
    format: o.Format = "table",
) -> None:
    """Predict each call path at a point, with a 95% interval.

    \b
    Examples:
      extrap-pipeline predict --at p=4096,n=50 --metric time
      extrap-pipeline predict --at p=2^20 --callpath MPI_Allreduce --format json
    """
    check_top(top)
    frame = api.predict(**o.forwarded(context, "top"))
    emit(frame, format, lambda: _prediction_lines(frame, top or _PREDICTIONS * (2 if metric else 1)))


def show(
    context: typer.Context,
    store: o.Store = DEFAULT_STORE,
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    detail: Annotated[bool, typer.Option("--detail", help="Add each point with its 95% t-interval.")] = False,
    top: Annotated[int | None, typer.Option(metavar="N", help="The table keeps the N largest call paths.")] = None,
    format: o.Format = "table",
) -> None:
    """Show the call tree with its formulas and their quality.

    \b
    Examples:
      extrap-pipeline show --metric time
      extrap-pipeline show --callpath '*solve' --detail
    """
    check_top(top)
    frame = api.show(**o.forwarded(context, "top"))
    emit(frame, format, lambda: model_tree_lines(frame, top))


def measurements(
    context: typer.Context,
    store: o.Store = DEFAULT_STORE,
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    reduce: o.Reduce = None,
    scaling: o.Scaling = "weak",
    inclusive: o.Inclusive = False,
    processes: o.Processes = None,
    top: o.Rows = None,
    format: o.Format = "table",
) -> None:
    """List the value of each run, call path and metric.

    \b
    Examples:
      extrap-pipeline measurements --metric time --callpath main --inclusive
      extrap-pipeline measurements --reduce max --where p=64 --format csv
    """
    check_top(top)
    frame = api.measurements(**o.forwarded(context, "top"))
    emit(frame, format, lambda: _measurement_lines(frame, top or _MEASUREMENTS))


def _prediction_lines(frame: pd.DataFrame, top: int) -> Iterator[str]:
    facts = frame.attrs
    for metric, own in frame.groupby("metric", sort=False):
        rows = records(own.sort_values("prediction", ascending=False, kind="stable").head(top))
        cells = [
            [
                row["callpath"],
                number(row["prediction"]),
                interval(row["lower"], row["upper"]),
                number(row["formula_value"]),
            ]
            for row in rows
        ]
        notes = [row["formula"] + f"  [{', '.join(row['flags'])}]" * bool(row["flags"]) for row in rows]
        yield heading(
            f"{with_unit(str(metric), facts['units'][metric])} at {point_text(facts['at'])} ({facts['view']})"
        )
        yield from table(["Call path", ">Predicted", "95% interval", ">Formula's value"], cells, 0, notes)
        yield from left_out(len(rows), len(own), "call paths")
        yield ""


def _measurement_lines(frame: pd.DataFrame, top: int) -> Iterator[str]:
    parameters = [name for name in frame.columns if name.startswith("param_")]
    headers = [
        "Call path",
        "Metric",
        *(">" + name.removeprefix("param_") for name in parameters),
        ">Repetition",
        ">Value",
    ]
    cells = [
        [
            row["callpath"],
            with_unit(row["metric"], frame.attrs["units"][row["metric"]]),
            *(f"{row[name]:.12g}" for name in parameters),
            str(row["repetition"]),
            number(row["value"], 6),
        ]
        for row in records(frame.head(top))
    ]
    yield heading(f"Measurements ({frame.attrs['view']})")
    yield from table(headers, cells, 0)
    yield from left_out(len(cells), len(frame), "rows")
