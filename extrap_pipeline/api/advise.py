"""`advise`: what to measure next."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.options import ONE_METRIC, TARGET, SelectionOptions, StoreOptions, option
from ..core.settings import Names, Pairs
from .signature import takes
from .stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.advice import Advice


class AdviseOptions(StoreOptions, SelectionOptions):
    at: Pairs = option(*TARGET, default=None, kw_only=False)
    metric: Names = option(*ONE_METRIC, default=None)
    budget: float | None = option("The most core hours that one run may cost.", "CORE_HOURS", default=None)


def execute(options: AdviseOptions) -> Advice:
    from ..analysis import advice
    from ..program import loading, targets

    models = loading.load_one_metric(store_of(options), options.metric, options.where)
    return advice.advise(models, targets.chosen_target(models.info, options.at), options.callpath, options.budget)


@takes(AdviseOptions)
def advise(options: AdviseOptions) -> pd.DataFrame:
    """Possible next runs, the best for its cost first, with the repetitions that each measured point lacks.

    `narrowing` is the share by which one run would narrow the top call paths' predictions at `at`. Runs that cost more
    than `budget` core hours come last.
    """
    return execute(options).frame()
