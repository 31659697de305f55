"""`predict`: values at a point."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.options import AT, option
from ..core.settings import Pairs
from ..errors import UsageError
from .query import SummingOptions
from .signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..program.prediction import Predictions


class PredictOptions(SummingOptions):
    at: Pairs = option(*AT, default=None, kw_only=False)


def execute(options: PredictOptions) -> Predictions:
    from ..program import prediction

    if not options.at:
        raise UsageError("Say where to predict, as in --at p=4096.")
    models = options.series()
    return prediction.predict(models, prediction.target_point(models.info, options.at))


@takes(PredictOptions)
def predict(options: PredictOptions) -> pd.DataFrame:
    """The value of each call path and metric at a point such as `{"p": 4096}`, with a 95% interval.

    With `by="program"`, there is one row per metric, from a model of the sum of all call paths.
    """
    return execute(options).frame()
