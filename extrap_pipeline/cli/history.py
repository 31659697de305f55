"""`history`: many stores in order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.history import HistoryOptions, execute
from ..core.text import change, with_unit
from .diff import CHANGE_ROWS, changes_by_metric, summary_lines
from .layout import heading, table
from .output import TableOptions, emit, left_out

if TYPE_CHECKING:
    from ..compare.history import History


def history(options: HistoryOptions, output: TableOptions) -> None:
    """Name the first night on which each call path changed.

    \b
    Examples:
      extrap-pipeline history study
      extrap-pipeline history nightly/2026-03-*
      extrap-pipeline history monday tuesday wednesday --metric time --threshold 10
    """
    answer = execute(options)
    emit(answer, output.format, _history_lines(answer, output.top or CHANGE_ROWS))


def _history_lines(answer: History, top: int) -> Iterator[str]:
    facts = answer.facts
    yield heading(f"{len(facts.stores)} stores, from {facts.stores[0]} to {facts.stores[-1]} ({facts.view})")
    for metric, own in changes_by_metric(answer):
        rows = own.rows(top)
        cells = [
            [
                row.callpath,
                "undecided" if row.undecided else row.change,
                row.store or "-",
                change(row.ratio),
                change(row.latest_ratio),
            ]
            for row in rows
        ]
        yield ""
        yield heading(with_unit(metric, facts.units[metric]))
        notes = ["the change depends on the scale" * row.depends_on_scale for row in rows]
        yield from table(["Call path", "Change", "First in", ">Then", ">Latest"], cells, 0, notes)
        yield from left_out(len(rows), len(own), "changes")
    legend = "Then and Latest are at the largest point, against the nights before the change."
    yield from summary_lines(answer, facts.threshold, legend)
