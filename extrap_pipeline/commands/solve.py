"""`solve`: the largest value of a parameter that keeps a budget."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.options import AT, ONE_METRIC, Point, Texts, option
from ..core.settings import to_number
from ..core.terminal import heading, paragraph
from ..core.text import at_point, number, probability, with_unit
from ..errors import UsageError, counted, unknown_name
from ..vocabulary import seconds_in
from .shared.printout import FormatOptions, Printout
from .shared.query import QueryOptions
from .shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.solving import Solutions


class SolveOptions(QueryOptions):
    for_: str = option("The parameter to solve for.", "NAME", kw_only=False)
    budget: str | float = option(
        "The most that the metric may be, such as 3600, 1h, 4GiB or 5000core-h.", "AMOUNT", kw_only=False
    )
    at: Point = option(*AT._replace(help="The other parameters.  [default: as in the largest run]"), default=None)
    metric: Texts = option(*ONE_METRIC, default=None)


def execute(options: SolveOptions) -> Solutions:
    from ..analysis import solving
    from ..analysis.scaling_line import in_wall_time
    from ..program import prediction

    name, at, (amount, unit) = options.for_, options.at, _parse_budget(options.budget)
    if name in at:
        raise UsageError(f"--at fixes {name}, which --for asks for. Give --at the other parameters only.")
    models, per = options.models(one_metric=True), None
    (metric,) = models.metrics
    if options.reduce is None and models.info.view.reduce == "sum" and seconds_in(metric, models.units[metric]):
        models = in_wall_time(models)  # A limit on time is one on the clock, also under strong scaling.
        per = models.info.design.process_parameter if models.info.view.reduce == "sum" else None
    models, info = models.selected(options.callpath), models.info
    if name in info.design.fixed:
        raise UsageError(f"All modeled runs have the same {name}, so its effect is unknown. Add runs that change it.")
    if name not in info.parameters:
        raise unknown_name("parameter", name, info.parameters)
    point = prediction.target_point(info, {**at, name: info.largest[name]})
    return solving.solve(models, name, amount, unit, point, per)


def _parse_budget(budget: str | float) -> tuple[float, str]:
    """The amount and its unit, which is empty for a plain number. Slurm's `1:30:00` is in seconds."""
    text = str(budget).strip()
    if clock := re.fullmatch(r"(\d{1,9}):([0-5]\d):([0-5]\d)", text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3]), "s"
    if (amount := to_number(text)) is not None:
        return amount, ""
    parts = re.fullmatch(r"([-+.\d]+(?:[eE][-+]?\d+)?) ?([^\W\d]\S*(?: hours?)?)", text)
    if parts is None or (amount := to_number(parts[1])) is None:
        raise UsageError(f"--budget takes a number and perhaps a unit, such as 3600, 1h or 4GiB, but got {budget!r}.")
    return amount, parts[2]


@takes(SolveOptions)
def solve(options: SolveOptions) -> pd.DataFrame:
    """The largest value of the parameter `for_` at which the whole program, or the sum of `callpath`, keeps a budget.

    The one row has that `value`, and the range from `lower` to `upper` that the forecast's interval allows. Where
    there is no such value, `reason` says why. `probability` is that of keeping the budget.
    """
    return execute(options).frame()


def terminal(options: SolveOptions, output: FormatOptions) -> Printout:
    """Find the largest value of a parameter that keeps the program within a budget.

    \b
    Examples:
      extrap-pipeline solve --for size --budget 3600 --at p=4096
      extrap-pipeline solve --for size --budget 4GiB --metric memory
      extrap-pipeline solve --for p --budget 5000core-h --level 80
      extrap-pipeline solve --for p --budget 10min --callpath '*MPI_*'
    """
    answer = execute(options)
    return Printout(_solution_lines(answer, bool(options.callpath)), answer)


def _solution_lines(answer: Solutions, is_selection: bool) -> Iterator[str]:
    (row,), facts = answer.rows(), answer.facts
    name, subject = row.parameter, counted(facts.callpaths, "call path") if is_selection else "the whole program"
    at = at_point(facts.at)
    metric = with_unit(row.metric, facts.budget_unit)
    by_interval = f"By the {facts.level:g}% interval, the budget"
    odds = f"with a probability of {50 + facts.level / 2:g}%"
    chance = f"There the budget is kept with a probability of {probability(row.probability)}."
    yield heading(f"{metric} of {subject} within {number(row.budget, 6)}{at} ({facts.view})")
    if row.value is None:
        yield paragraph(f"{row.reason} {chance}")
        if row.lower:
            yield paragraph(f"{by_interval} may be exceeded from {name}={number(row.lower, 4)}.")
    else:
        value, whole = number(row.value, 4), number(row.whole_value or row.value, 4)
        rounded = "" if whole == value else f", or {whole} as a whole number"
        yield paragraph(f"The largest {name} is {value}{rounded}. {chance}")
        sure = f"is kept up to {name}={number(row.lower, 4)}, {odds}" if row.lower else f"may be exceeded at any {name}"
        unsure = f"is exceeded from {name}={number(row.upper, 4)}" if row.upper else f"may be kept at any larger {name}"
        yield paragraph(f"{by_interval} {sure}, and it {unsure}.")
    if row.smallest:
        yield paragraph(f"Below {name}={number(row.smallest, 4)} the budget is exceeded.")
    yield paragraph(f"Model: {row.formula}")
