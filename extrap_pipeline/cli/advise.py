"""`advise`: what to measure next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.advise import AdviseOptions, execute
from ..core.text import number, percent, point_text
from ..errors import counted
from .layout import heading, paragraph, table
from .output import TableOptions, emit, left_out

if TYPE_CHECKING:
    from ..analysis.advice import Advice

_ROWS = 6


def advise(options: AdviseOptions, output: TableOptions) -> None:
    """Say which run to measure next, and where repetitions are lacking.

    \b
    Examples:
      extrap-pipeline advise --at p=65536
      extrap-pipeline advise --budget 500 --callpath '*solve*'
    """
    answer = execute(options)
    emit(answer, output.format, _advice_lines(answer, output.top or _ROWS))


def _advice_lines(answer: Advice, top: int) -> Iterator[str]:
    facts = answer.facts
    ((metric, _),) = facts.units.items()
    unit, possible = facts.cost_unit, answer.where(answer.has("affordable", True))
    paths = counted(len(facts.callpaths), "call path")
    yield heading(f"Next runs, for the {paths} with the most {metric} at {point_text(facts.at)}")
    if rows := possible.rows(top):
        cells = [[point_text(row.point), row.action, percent(row.narrowing), number(row.cost)] for row in rows]
        yield from table(["Run", "Kind", ">Narrows by", f">Cost in {unit}"], cells)
        yield ""
        yield paragraph(
            f"Best for its cost: one run at {point_text(rows[0].point)}. It would narrow the predictions by about "
            f"{rows[0].narrowing:.0%} for {number(rows[0].cost)} {unit}. "
            f"The runs so far took about {number(facts.spent)}."
        )
    else:
        cheapest = min((row.cost for row in answer.rows() if row.cost is not None), default=None)
        yield paragraph(f"No run fits the budget. The cheapest takes about {number(cheapest)} {unit}.")
    yield ""
    yield from _repetition_lines(answer.where(~answer.has("more_repetitions", 0)), top)


def _repetition_lines(lacking: Advice, top: int) -> Iterator[str]:
    if not len(lacking):
        yield paragraph("Each measured point has enough repetitions.")
        return
    rows = lacking.sorted_by_largest("narrowing").rows(top)
    cells = [
        [
            point_text(row.point),
            str(row.repetitions),
            str(row.more_repetitions),
            "unknown" if row.noise is None else percent(row.noise),
            row.noisiest or "-",
        ]
        for row in rows
    ]
    yield heading(f"More repetitions are needed at {counted(len(lacking), 'point')}")
    yield from table(["Point", ">Has", ">Add", ">Noise", "Most of it in"], cells, 4)
    yield from left_out(len(rows), len(lacking), "points")
