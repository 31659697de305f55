"""`diff` and `history`: one experiment against another."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import api
from ..analysis.commands import THRESHOLD
from ..config import check_top, point_text
from . import options as o
from .layout import heading, number, paragraph, roughly, table, with_unit
from .output import Row, emit, left_out, records
from .status_codes import FOUND

if TYPE_CHECKING:
    import pandas as pd

CHANGE_ROWS = 15

Threshold = Annotated[float, typer.Option(metavar="PERCENT", help="A smaller change counts as the same.")]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A parameter that has another value in each store on purpose.")
]


def diff(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The store to compare with.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The store to judge.")],
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    at: o.Target = None,
    threshold: Threshold = THRESHOLD,
    ignore: Ignore = None,
    top: o.RowsPerMetric = None,
    format: o.Format = "table",
) -> None:
    """Compare two stores, and find changes in growth and in level.

    Changes are judged against the noise and ordered by their effect at the target. A regression gives exit status 1.

    \b
    Examples:
      extrap-pipeline diff store-main store-branch
      extrap-pipeline diff store-openmpi store-mpich --callpath '*MPI_*' --at p=65536
    """
    check_top(top)
    frame = api.diff(**o.forwarded(context, "top"))
    emit(frame, format, lambda: difference_lines(frame, top or CHANGE_ROWS))
    raise typer.Exit(FOUND if frame.attrs["counts"]["worse"] else 0)


def history(
    context: typer.Context,
    stores: Annotated[list[str], typer.Argument(metavar="STORE...", help="The stores, from the oldest to the newest.")],
    metric: o.Metric = None,
    callpath: o.Callpath = None,
    where: o.Where = None,
    threshold: Threshold = THRESHOLD,
    ignore: Ignore = None,
    top: o.RowsPerMetric = None,
    format: o.Format = "table",
) -> None:
    """Name the first night on which each call path changed.

    \b
    Examples:
      extrap-pipeline history nightly/2026-03-*
      extrap-pipeline history monday tuesday wednesday --metric time --threshold 10
    """
    check_top(top)
    frame = api.history(**o.forwarded(context, "top"))
    emit(frame, format, lambda: _history_lines(frame, top or CHANGE_ROWS))


def difference_lines(frame: pd.DataFrame, top: int = CHANGE_ROWS) -> Iterator[str]:
    """The changes of each metric, with both formulas below each, and then the counts."""
    facts = frame.attrs
    target = f" at {point_text(facts['at'])}" * bool(facts["at"])
    yield heading(f"{facts['new']} against {facts['old']} ({facts['view']})")
    for metric, rows, total in _changes(frame, top):
        cells = [[row["callpath"], _change(row), _ratio(row["ratio"]), _signed(row["effect"])] for row in rows]
        yield ""
        yield heading(with_unit(metric, facts["units"][metric]))
        notes = [_note(row, facts) for row in rows]
        yield from table(["Call path", "Change", ">Measured", f">Effect{target}"], cells, 0, notes)
        yield from left_out(len(rows), total, "changes")
        if None not in (sums := facts["totals"][metric]):
            yield paragraph(f"Whole program{target}: {number(sums[0])} before, {number(sums[1])} after.")
    yield from _summary(frame, "Measured is the change at the largest point that both stores have.")


def _history_lines(frame: pd.DataFrame, top: int) -> Iterator[str]:
    facts = frame.attrs
    stores = facts["stores"]
    yield heading(f"{len(stores)} stores, from {stores[0]} to {stores[-1]} ({facts['view']})")
    for metric, rows, total in _changes(frame, top):
        cells = [
            [row["callpath"], row["change"], row["store"], _ratio(row["ratio"]), _ratio(row["latest_ratio"])]
            for row in rows
        ]
        yield ""
        yield heading(with_unit(metric, facts["units"][metric]))
        notes = ["the change depends on the scale" * row["depends_on_scale"] for row in rows]
        yield from table(["Call path", "Change", "First in", ">Then", ">Latest"], cells, 0, notes)
        yield from left_out(len(rows), total, "changes")
    yield from _summary(frame, "Then and Latest are at the largest point, against the nights before the change.")


def _changes(frame: pd.DataFrame, top: int) -> Iterator[tuple[str, Sequence[Row], int]]:
    for metric, own in frame[frame["change"] != "same"].groupby("metric", sort=False):
        yield str(metric), records(own.head(top)), len(own)


def _summary(frame: pd.DataFrame, legend: str) -> Iterator[str]:
    counts, metrics = frame["change"].value_counts(), ", ".join(frame.attrs["units"])
    found = ", ".join(f"{counts[n]:,} {n}" for n in ("worse", "better", "added", "removed", "same") if n in counts)
    yield ""
    if len(frame) == counts.get("same"):
        yield paragraph(f"Nothing changed beyond the noise and by {frame.attrs['threshold']:g}% or more.")
    else:
        yield paragraph(legend)
    yield paragraph(f"{found}, in {metrics}.")


def _change(row: Row) -> str:
    return f"{row['change']} {row['kind'] or ''}".strip()


def _ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{number(ratio)}x" if not 0.1 < ratio < 3 else f"{round(100 * ratio) - 100:+d}%"


def _signed(value: float | None) -> str:
    return "+" * (value is not None and value > 0) + number(value)


def _note(row: Row, facts: Mapping[Any, Any]) -> str:
    if row["kind"] is None:
        return str(row["old_formula"] or row["new_formula"])
    text = f"was {row['old_formula']}; now {row['new_formula']}"
    if (scale := row["crosses_at"]) is not None:
        text += f"; they cross at {facts['along']}={roughly(scale)}"
    return text
