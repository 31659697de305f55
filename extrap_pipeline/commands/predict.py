"""`predict`: values at a point."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.options import AT, Point, option
from ..core.terminal import heading, table
from ..core.text import flagged, interval, number, percent, point_text, with_unit
from ..errors import UsageError
from .rank import forecast_notes
from .shared.printout import (
    Printout,
    TableOptions,
    left_out,
)
from .shared.query import SummingOptions
from .shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.predicting import Predictions

_ROWS = 10


class PredictOptions(SummingOptions):
    at: Point = option(*AT, default=None, kw_only=False)


def execute(options: PredictOptions) -> Predictions:
    from ..analysis import predicting
    from ..program.prediction import target_point

    if not options.at:
        raise UsageError("Say where to predict, as in --at p=4096.")
    models = options.models()
    return predicting.predict(options.rows(models), models, target_point(models.info, options.at))


@takes(PredictOptions)
def predict(options: PredictOptions) -> pd.DataFrame:
    """The value of each call path and metric at a point such as `{"p": 4096}`, and its share, with intervals.

    With `by="program"`, there is one row per metric: the sum of all call paths.
    """
    return execute(options).frame()


def terminal(options: PredictOptions, output: TableOptions) -> Printout:
    """Predict each call path at a point, with an interval.

    \b
    Examples:
      extrap-pipeline predict --at p=4096,n=50 --metric time
      extrap-pipeline predict --at p=4096 --by program
      extrap-pipeline predict --at p=2^20 --callpath MPI_Allreduce --format json
    """
    answer = execute(options)
    return Printout(_prediction_lines(answer, output.top or _ROWS * (2 if options.metric else 1)), answer)


def _prediction_lines(answer: Predictions, top: int) -> Iterator[str]:
    facts = answer.facts
    for metric in facts.units:
        own = answer.where(answer.has("metric", metric))
        rows = own.sorted_by_largest("prediction").rows(top)
        cells = [
            [row.callpath, number(row.prediction), interval(row.lower, row.upper), percent(row.share)] for row in rows
        ]
        notes = [flagged("; ".join(forecast_notes(row)), row.flags) for row in rows]
        yield heading(f"{with_unit(metric, facts.units[metric])} at {point_text(facts.at)} ({facts.view})")
        heads = ["Call path", ">Predicted", f"{facts.level:g}% interval", ">Share"]
        yield from table(heads, cells, 0, notes)
        yield from left_out(len(rows), len(own), "call path")
        yield ""
