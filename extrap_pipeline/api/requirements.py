"""`requirements`: time against work."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from ..core.options import ALONG, ONE_METRIC, TARGET, SelectionOptions, StoreOptions, option, parse_names
from ..core.settings import Names, Pairs
from .signature import takes
from .stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.requirements import Requirements

log = logging.getLogger(__name__)


class RequirementsOptions(StoreOptions, SelectionOptions):
    metric: str | None = option(*ONE_METRIC, default=None)
    requirement: Names = option(
        "A metric of work. May be repeated.  [default: all counts]", "NAME", parse_names, default=None
    )
    at: Pairs = option(*TARGET, default=None)
    along: str | None = option(*ALONG, default=None)


def execute(options: RequirementsOptions) -> Requirements:
    from ..analysis import requirements as comparing
    from ..program import loading, targets
    from ..store.folder import choose_metrics
    from ..store.models import default_metric

    store = store_of(options)
    info = loading.load_info(store)
    (metric,) = choose_metrics(info.metrics, options.metric or default_metric(info.metrics))
    if not (work := comparing.requirement_metrics(info, metric, options.requirement)):
        log.warning("Cannot tell wait states from work: there is no requirement metric, such as visits or bytes.")
    models = loading.load_models(store, [metric, *work], options.where)
    point = targets.chosen_target(models.info, options.at, options.along)
    return comparing.requirements(models, [metric, *work], point, options.callpath, options.along)


@takes(RequirementsOptions)
def requirements(options: RequirementsOptions) -> pd.DataFrame:
    """Set the growth of time beside that of visits, bytes and counters, or of the metrics in `requirement`.

    `wait_state` marks communication or synchronisation that outgrows them all and matters at the target. Without
    `along` it may do so in any parameter, and the column `along` says in which.
    `imbalance_grows` marks a maximum that outgrows the mean.
    `attrs["requirements"]` lists the metrics used. Where it is empty, wait states cannot be told.
    """
    return execute(options).frame()
