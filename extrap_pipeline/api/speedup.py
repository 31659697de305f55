"""`speedup`: speed-up, parallel efficiency and core hours over the number of processes."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from ..core.options import AT, ONE_METRIC, PROCESSES, SelectionOptions, StoreOptions, option
from ..core.settings import Names, Pairs, PathLike, Scaling, parse_point, to_number
from ..errors import UsageError
from .destinations import OutputOptions
from .plot import figure_file
from .signature import takes
from .stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.speedup import Speedups

log = logging.getLogger(__name__)


def parse_share(share: str | float, flag: str) -> float:
    """`70%`, `70` and `0.7` as 0.7."""
    text = str(share).strip()
    value = to_number(text.removesuffix("%"))
    if value is None or not 0 < value <= 100:
        raise UsageError(f"{flag} takes a percentage above 0 and up to 100, such as 70, but got {share!r}.")
    return value / 100 if value > 1 or text.endswith("%") else value


class SpeedupOptions(StoreOptions, OutputOptions, SelectionOptions):
    at: Pairs = option(
        *AT._replace(help="The largest number of processes, and the other parameters."), default=None, kw_only=False
    )
    metric: Names = option(*ONE_METRIC, default=None)
    scaling: Scaling | None = option(
        "strong if all runs solve the same problem.  [default: strong if the time falls]", default=None
    )
    efficiency: str | float = option("Name the largest count that keeps this.", "PERCENT", parse_share, default="50%")
    processes: str | None = option(*PROCESSES, default=None)
    out: PathLike | None = option("Plot speed-up and efficiency to this .png, .svg or .pdf.", "FILE", default=None)


def execute(options: SpeedupOptions) -> Speedups:
    from ..analysis import speedup as analysis
    from ..program import loading, prediction

    target, at = figure_file(options, options.out), parse_point(options.at, "--at")
    change = loading.ViewChange(processes=options.processes)
    models = loading.load_one_metric(store_of(options), options.metric, options.where, change=change)
    prediction.check_point(models.info, at)
    answer = analysis.speedup(models, at, options.scaling, float(options.efficiency), options.callpath)
    for warning in answer.facts.warnings:
        log.warning("%s", warning)
    if target:
        from ..report.figures import drawing
        from ..report.figures.speedup import draw_speedup

        drawing.save(draw_speedup(answer), target)
    return answer


@takes(SpeedupOptions)
def speedup(options: SpeedupOptions) -> pd.DataFrame:
    """The whole program's time, speed-up, parallel efficiency and core hours, measured and forecast.

    There is one row per number of processes. `largest_efficient` marks the largest that keeps `efficiency`, `fastest`
    the one with the least time, and `losses` lists the call paths that scale worst. `attrs` has the other facts.
    """
    return execute(options).frame()
