"""`predict`: values at a point."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.predict import PredictOptions, execute
from ..core.text import interval, number, point_text, with_unit
from .layout import heading, table
from .output import TableOptions, emit, left_out

if TYPE_CHECKING:
    from ..program.prediction import Predictions

_ROWS = 10


def predict(options: PredictOptions, output: TableOptions) -> None:
    """Predict each call path at a point, with a 95% interval.

    \b
    Examples:
      extrap-pipeline predict --at p=4096,n=50 --metric time
      extrap-pipeline predict --at p=4096 --by program
      extrap-pipeline predict --at p=2^20 --callpath MPI_Allreduce --format json
    """
    answer = execute(options)
    emit(answer, output.format, _prediction_lines(answer, output.top or _ROWS * (2 if options.metric else 1)))


def _prediction_lines(answer: Predictions, top: int) -> Iterator[str]:
    facts = answer.facts
    for metric in facts.units:
        own = answer.where(answer.has("metric", metric))
        rows = own.sorted_by_largest("prediction").rows(top)
        cells = [
            [
                row.callpath,
                number(row.prediction),
                interval(row.lower, row.upper),
                number(row.formula_value),
            ]
            for row in rows
        ]
        notes = [row.formula + f"  [{', '.join(row.flags)}]" * bool(row.flags) for row in rows]
        yield heading(f"{with_unit(metric, facts.units[metric])} at {point_text(facts.at)} ({facts.view})")
        yield from table(["Call path", ">Predicted", "95% interval", ">Formula's value"], cells, 0, notes)
        yield from left_out(len(rows), len(own), "call paths")
        yield ""
