"""`advise`: what to measure next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.options import (
    ONE_METRIC,
    TARGET,
    Point,
    SelectionOptions,
    StoreOptions,
    Texts,
    option,
)
from ..core.terminal import heading, paragraph, table
from ..core.text import number, percent, point_text, probability, shortened
from ..errors import counted
from .shared.printout import (
    Printout,
    TableOptions,
    left_out,
)
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.advice import Advice, AdviceFacts, PossibleRun

_ROWS = 6


class AdviseOptions(StoreOptions, SelectionOptions):
    at: Point = option(*TARGET, default=None, kw_only=False)
    metric: Texts = option(*ONE_METRIC, default=None)
    budget: float | None = option("The most core hours that one run may cost.", "CORE_HOURS", default=None)


def execute(options: AdviseOptions) -> Advice:
    from ..analysis import advice
    from ..program import loading, targets

    models = loading.load_models(store_of(options), options.metric, options.where, one_metric=True)
    return advice.advise(models, targets.chosen_target(models.info, options.at), options.callpath, options.budget)


@takes(AdviseOptions)
def advise(options: AdviseOptions) -> pd.DataFrame:
    """Possible next runs, the best first, with the repetitions that each measured point lacks.

    `settles` is the probability that a run tells apart the two `readings` of the call path in `attrs["question"]`,
    which expect `expected_low` and `expected_high` there. `narrowing` is the share by which it would narrow the top
    call paths' intervals at `at`. Runs that cost more than `budget` core hours come last.
    """
    return execute(options).frame()


def terminal(options: AdviseOptions, output: TableOptions) -> Printout:
    """Say which run to measure next, and where repetitions are lacking.

    \b
    Examples:
      extrap-pipeline advise --at p=65536
      extrap-pipeline advise --budget 500 --callpath '*solve*'
    """
    answer = execute(options)
    return Printout(_advice_lines(answer, output.top or _ROWS), answer)


def _advice_lines(answer: Advice, top: int) -> Iterator[str]:
    facts = answer.facts
    ((metric, _),) = facts.units.items()
    unit, possible = facts.cost_unit, answer.where(answer.has("affordable", True))
    paths = counted(len(facts.callpaths), "call path")
    yield heading(f"Next runs, for the {paths} with the most {metric} at {point_text(facts.at)}")
    if rows := possible.rows(top):
        columns = {
            "Run": [point_text(row.point) for row in rows],
            "Kind": [row.action for row in rows],
            ">Narrows by": [percent(row.narrowing) for row in rows],
            **({">Settles it": [probability(row.settles) for row in rows]} if facts.readings else {}),
            f">Cost in {unit}": [number(row.cost) for row in rows],
        }
        yield from table(list(columns), list(zip(*columns.values(), strict=True)))
        yield ""
        yield from _recommendation(facts, rows[0])
    else:
        cheapest = min((row.cost for row in answer.rows() if row.cost is not None), default=None)
        yield paragraph(f"No run fits the budget. The cheapest takes about {number(cheapest)} {unit}.")
    yield ""
    yield from _repetition_lines(answer.where(~answer.has("more_repetitions", 0)), top)


def _recommendation(facts: AdviceFacts, best: PossibleRun) -> Iterator[str]:
    from ..analysis.readings import TOLD_APART

    run, name = point_text(best.point), shortened(facts.question, 70)
    cost = f"for {number(best.cost)} {facts.cost_unit}. The runs so far took about {number(facts.spent)}."
    if (best.settles or 0) >= TOLD_APART:
        yield paragraph(f"One run at {run} settles how {name} grows, {cost}")
    else:
        narrows = f"It would narrow the predictions by about {best.narrowing:.0%}"
        yield paragraph(f"Best for its cost: one run at {run}. {narrows} {cost}")
    outcomes = number(best.expected_low), number(best.expected_high)
    if not facts.readings:
        yield paragraph(f"There, {name} will be between {outcomes[0]} and {outcomes[1]} with a probability of 80%.")
        return
    cells = list(zip(facts.readings, outcomes, map(number, facts.at_target), strict=True))
    yield ""
    yield from table([f"If {shortened(facts.question, 40)} follows", f">Expect at {run}", ">At the target"], cells)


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
    yield from left_out(len(rows), len(lacking), "point")
