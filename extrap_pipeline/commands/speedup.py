"""`speedup`: speed-up, parallel efficiency and core hours over the number of processes."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from ..core.options import (
    AT,
    ONE_METRIC,
    PROCESSES,
    LevelOptions,
    Parsed,
    Point,
    SelectionOptions,
    StoreOptions,
    Texts,
    option,
)
from ..core.settings import PathLike, Scaling, to_number
from ..core.terminal import heading, paragraph, table
from ..core.text import at_point, interval, number, percent, with_unit
from ..errors import UsageError, listing
from .plot import figure_file
from .shared.destinations import OutputOptions
from .shared.printout import (
    FormatOptions,
    Printout,
)
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.speedup import ScalingStep, Speedups


log = logging.getLogger(__name__)


def parse_share(share: str | float, flag: str) -> float:
    """`70%`, `70` and `0.7` as 0.7."""
    text = str(share).strip()
    value = to_number(text.removesuffix("%"))
    if value is None or not 0 < value <= 100:
        raise UsageError(f"{flag} takes a percentage above 0 and up to 100, such as 70, but got {share!r}.")
    return value / 100 if value > 1 or text.endswith("%") else value


class SpeedupOptions(StoreOptions, OutputOptions, SelectionOptions, LevelOptions):
    at: Point = option(
        *AT._replace(help="The largest number of processes, and the other parameters."), default=None, kw_only=False
    )
    metric: Texts = option(*ONE_METRIC, default=None)
    scaling: Scaling | None = option(
        "strong if all runs solve the same problem.  [default: what the runs show]", default=None
    )
    efficiency: Annotated[Parsed[str | float, float], parse_share] = option(
        "Name the largest count that keeps this.", "PERCENT", default="50%"
    )
    processes: str | None = option(*PROCESSES, default=None)
    out: PathLike | None = option("Plot speed-up and efficiency to this .png, .svg or .pdf.", "FILE", default=None)


def execute(options: SpeedupOptions) -> Speedups:
    from ..analysis import speedup as analysis
    from ..program import loading, prediction

    target, at = figure_file(options, options.out), options.at
    models = loading.load_models(
        store_of(options),
        options.metric,
        options.where,
        one_metric=True,
        level=options.level,
        processes=options.processes,
    )
    prediction.check_point(models.info, at)
    answer = analysis.speedup(models, at, options.scaling, options.efficiency, options.callpath)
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


def terminal(options: SpeedupOptions, output: FormatOptions) -> Printout:
    """Show speed-up, parallel efficiency and core hours over the number of processes.

    \b
    Examples:
      extrap-pipeline speedup
      extrap-pipeline speedup --at p=4096,size=30 --efficiency 70
      extrap-pipeline speedup --scaling weak --out efficiency.pdf
    """
    answer = execute(options)
    return Printout(_speedup_lines(answer, options), answer)


def _speedup_lines(answer: Speedups, options: SpeedupOptions) -> Iterator[str]:
    from ..analysis.speedup_findings import count_text, findings, losing_step

    rows, facts = answer.rows(), answer.facts
    ((metric, unit),) = facts.units.items()
    subject = listing(options.callpath) or "the whole program"
    at = at_point(facts.at)
    yield heading(f"{facts.scaling.capitalize()} scaling of {subject}{at} ({facts.view})")
    headers = [
        f">{facts.parameter}",
        f">{with_unit(metric, unit)}",
        ">Speed-up",
        ">Efficiency",
        ">Core hours",
        "Source",
    ]
    last = max((row.processes for row in rows if row.measured), default=0)
    yield from table(headers, [_cells(row, last) for row in rows])
    yield ""
    yield from map(paragraph, findings(answer))
    if (shown := losing_step(answer)).losses:
        yield from ["", heading(f"Time lost against ideal scaling at {count_text(facts, shown.processes)}")]
        yield from table(
            ["Call path", ">Share of the time"], [[one.callpath, percent(one.share)] for one in shown.losses], 0
        )
    legend = (
        f"This is {facts.scaling} scaling, as {facts.reason}. Speed-up and efficiency are relative to "
        f"{count_text(facts, rows[0].processes)}. The time's model is {facts.formula}."
    )
    yield from ["", paragraph(legend)]


def _cells(row: ScalingStep, last_run: float) -> list[str]:
    source = "between runs" if row.processes < last_run else "forecast"
    source = "measured" if row.measured else f"{source}, time {interval(row.lower, row.upper)}"
    if row.largest_efficient:
        source += "; largest efficient"
    if row.fastest:
        source += "; fastest"
    numbers = number(row.processes, 7), number(row.time), number(row.speedup), percent(row.efficiency)
    return [*numbers, number(row.core_hours), source]
