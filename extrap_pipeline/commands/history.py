"""`history`: many stores in order."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.options import ComparisonOptions, Paths, option
from ..core.settings import PathLike
from ..core.terminal import heading, table
from ..core.text import change, with_unit
from ..errors import UsageError
from .diff import changes_by_metric, load_compared, summary_lines
from .shared.gate import CHANGE_ROWS
from .shared.printout import (
    Printout,
    TableOptions,
    left_out,
)
from .shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..compare.history import History


log = logging.getLogger(__name__)


class HistoryOptions(ComparisonOptions):
    stores: Paths = option(
        "A study, or stores from the oldest to the newest.", "STORE...", is_argument=True, kw_only=False
    )


def execute(options: HistoryOptions) -> History:
    from ..compare import history as following

    if len(stores := [store for path in options.stores for store in _stores_at(path)]) < 2:
        raise UsageError("A history needs two stores or more, the oldest first, as in `history nightly/*`.")
    nights = [load_compared(store, options) for store in stores]
    return following.history(nights, options.metric, options.callpath, options.threshold, options.ignore)


def _stores_at(path: PathLike) -> list[PathLike]:
    """A store itself, or the nights of a study."""
    from ..store.study import Study

    if (study := Study.find(path)) is None:
        return [path]
    newest = study.newest()
    nights = study.series(newest, study.time_label)
    if len(nights) < len(study.parts()):
        log.info("Following the parts that differ from %s in %s alone.", newest.title, study.time_label)
    return [part.path for part in nights if part.has_models]


@takes(HistoryOptions)
def history(options: HistoryOptions) -> pd.DataFrame:
    """Follow stores from oldest to newest. `store` and `night`, from 1, tell where a call path first changed."""
    return execute(options).frame()


def terminal(options: HistoryOptions, output: TableOptions) -> Printout:
    """Name the first night on which each call path changed.

    \b
    Examples:
      extrap-pipeline history study
      extrap-pipeline history nightly/2026-03-*
      extrap-pipeline history monday tuesday wednesday --metric time --threshold 10
    """
    answer = execute(options)
    return Printout(_history_lines(answer, output.top or CHANGE_ROWS), answer)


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
        notes = ["the change depends on the scale" if row.depends_on_scale else "" for row in rows]
        yield from table(["Call path", "Change", "First in", ">Then", ">Latest"], cells, 0, notes)
        yield from left_out(len(rows), len(own), "changes")
    legend = "Then and Latest are at the largest point, against the nights before the change."
    yield from summary_lines(answer, facts.threshold, legend)
