"""`rank`: what dominates at scale."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from ..core.options import ALONG, AT, ONE_METRIC, TOP, option
from ..core.settings import Names, Pairs
from ..errors import UsageError
from .query import SummingOptions
from .signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.ranking import Ranking

log = logging.getLogger(__name__)


class RankOptions(SummingOptions):
    at: Pairs = option(*AT, default=None, kw_only=False)
    metric: Names = option(*ONE_METRIC, default=None)
    by_risk: bool = option("With --at, order by the upper end of the interval.", default=False)
    along: str | None = option(*ALONG, default=None)
    top: int | None = option(*TOP, default=None)


def execute(options: RankOptions) -> Ranking:
    from ..analysis import hybrid, ranking
    from ..program import prediction, targets

    if options.by_risk and not options.at:
        raise UsageError("--by-risk orders by the interval at a target. Add one, as in --at p=4096.")
    models = options.models(one_metric=True)
    point = prediction.target_point(models.info, options.at) if options.at else None
    target = point or ranking.horizon(models.info, targets.scaled_parameter(models.info, options.along))
    if doubt := hybrid.warning(models, target):
        log.warning("%s", doubt)
    return ranking.rank(models, point, options.callpath, options.by, options.along, options.top, options.by_risk)


@takes(RankOptions)
def rank(options: RankOptions) -> pd.DataFrame:
    """Call paths by their predicted value at a point or, without one, by their growth.

    `outgrow_probability` is the probability that a call path grows faster than the whole program.
    `attrs` holds the whole program's `total`, today's `leader`, and under strong scaling the `fastest` scale.
    """
    return execute(options).frame()
