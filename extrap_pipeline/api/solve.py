"""`solve`: the largest value of a parameter that keeps a budget."""

from __future__ import annotations

import logging
import re
from typing import TYPE_CHECKING

from ..core.options import AT, ONE_METRIC, option
from ..core.settings import Names, Pairs, parse_point, to_number
from ..errors import UsageError, unknown_name
from ..vocabulary import seconds_in
from .query import QueryOptions
from .signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.solving import Solutions
    from ..store.models import StoredModels

log = logging.getLogger(__name__)


class SolveOptions(QueryOptions):
    for_: str = option("The parameter to solve for.", "NAME", kw_only=False)
    budget: str | float = option("The most that the metric may be, such as 3600, 1h or 4GiB.", "AMOUNT", kw_only=False)
    at: Pairs = option(*AT._replace(help="The other parameters.  [default: as in the largest run]"), default=None)
    metric: Names = option(*ONE_METRIC, default=None)


def execute(options: SolveOptions) -> Solutions:
    from ..analysis import solving
    from ..program import prediction

    name, at, (amount, unit) = options.for_, parse_point(options.at, "--at"), _parse_budget(options.budget)
    if name in at:
        raise UsageError(f"--at fixes {name}, which --for asks for. Give --at the other parameters only.")
    models = options.models(one_metric=True).selected(options.callpath)
    info = models.info
    if name in info.design.fixed:
        raise UsageError(f"All modeled runs have the same {name}, so its effect is unknown. Add runs that change it.")
    if name not in info.parameters:
        raise unknown_name("parameter", name, info.parameters)
    if options.reduce is None:
        _warn_of_the_view(models)
    point = prediction.target_point(info, {**at, name: info.largest[name]})
    return solving.solve(models, name, solving.budget_in_unit(models, amount, unit), point)


def _warn_of_the_view(models: StoredModels) -> None:
    """A budget is mostly one of wall-clock time, which not every view gives."""
    reduce, (metric,) = models.info.view.reduce, models.metrics
    if reduce == "sum":
        log.warning(
            "These models are sums over all processes, and so is the budget. --reduce mean takes it per process."
        )
    elif reduce == "mean" and models.store.is_hybrid and seconds_in(metric, models.info.metrics[metric].unit):
        log.warning("The mean over all threads and streams can be below wall-clock time: --reduce main-thread is not.")


def _parse_budget(budget: str | float) -> tuple[float, str]:
    """The amount and its unit, which is empty for a plain number. Slurm's `1:30:00` is in seconds."""
    text = str(budget).strip()
    if clock := re.fullmatch(r"(\d{1,9}):([0-5]\d):([0-5]\d)", text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3]), "s"
    if (amount := to_number(text)) is not None:
        return amount, ""
    parts = re.fullmatch(r"([-+.\d]+(?:[eE][-+]?\d+)?) ?([^\W\d]\S*)", text)
    if parts is None or (amount := to_number(parts[1])) is None:
        raise UsageError(f"--budget takes a number and perhaps a unit, such as 3600, 1h or 4GiB, but got {budget!r}.")
    return amount, parts[2]


@takes(SolveOptions)
def solve(options: SolveOptions) -> pd.DataFrame:
    """The largest value of the parameter `for_` at which the whole program, or the sum of `callpath`, keeps a budget.

    The one row has that `value`, and the range from `lower` to `upper` that the forecast's 95% interval allows. Where
    there is no such value, `reason` says why.
    """
    return execute(options).frame()
