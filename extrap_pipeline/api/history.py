"""`history`: many stores in order."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..core.options import ComparisonOptions, option, parse_paths
from ..core.settings import PathLike
from ..errors import UsageError
from .diff import load_compared
from .signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..compare.history import History

log = logging.getLogger(__name__)


class HistoryOptions(ComparisonOptions):
    stores: PathLike | Iterable[PathLike] = option(
        "A study, or stores from the oldest to the newest.", "STORE...", parse_paths, is_argument=True, kw_only=False
    )


def execute(options: HistoryOptions) -> History:
    from ..compare import history as following

    if len(stores := [store for path in parse_paths(options.stores) for store in _stores_at(path)]) < 2:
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
