"""`history`: many stores in order."""

from __future__ import annotations

import logging
from itertools import chain
from typing import TYPE_CHECKING

from ..core.options import TARGET, Paths, Point, SelectionOptions, option
from ..core.settings import PathLike
from ..core.terminal import heading
from ..errors import UsageError
from .diff import load_compared
from .shared.comparing import ChangeOptions, store_lines
from .shared.printout import Printout, TableOptions
from .shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..compare.history import History
    from ..store.models import StoredModels


log = logging.getLogger(__name__)


class HistoryOptions(ChangeOptions, SelectionOptions):
    stores: Paths = option(
        "A study, or stores from the oldest to the newest.", "STORE...", is_argument=True, kw_only=False
    )
    at: Point = option(*TARGET, default=None)


def execute(options: HistoryOptions) -> History:
    from ..compare import history as following

    if len(nights := [night for path in options.stores for night in _nights_at(path, options)]) < 2:
        raise UsageError("A history needs two stores or more, the oldest first, as in `history nightly/*`.")
    stores, accepted = zip(*nights, strict=True)
    return following.history(stores, accepted, options.criteria(options.at, options.metric, options.callpath))


def _nights_at(path: PathLike, options: HistoryOptions) -> list[tuple[StoredModels, bool]]:
    """The models of a store, or of each night of a study, and whether the gate has accepted them."""
    from ..compare.alignment import models_like
    from ..compare.records import is_accepted
    from ..store.study import Study

    if (study := Study.find(path)) is None:
        return [(load_compared(path, options), False)]
    newest, label = study.newest(), study.time_label
    nights, like = study.series(newest, label), load_compared(newest.path, options).info
    if len(nights) < len(study.parts()):
        log.info("Following the parts that differ from %s in %s alone.", newest.title, label)
    return [
        (
            load_compared(part.path, options) if part.has_models else models_like(part.path, like),
            is_accepted(part.path, label),
        )
        for part in nights
        if part.is_night
    ]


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
    stores = answer.facts.stores
    title = heading(f"{len(stores)} stores, from {stores[0]} to {stores[-1]} ({answer.facts.view})")
    return Printout(chain([title], store_lines(answer, output.top)), answer)
