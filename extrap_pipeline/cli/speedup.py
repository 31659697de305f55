"""`speedup`: speed-up, parallel efficiency and core hours over the number of processes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.speedup import SpeedupOptions, execute
from ..core.settings import as_list
from ..core.text import interval, number, percent, point_text, with_unit
from ..errors import listing
from .layout import heading, paragraph, table
from .output import FormatOptions, emit

if TYPE_CHECKING:
    from ..analysis.speedup import ScalingStep, Speedups


def speedup(options: SpeedupOptions, output: FormatOptions) -> None:
    """Show speed-up, parallel efficiency and core hours over the number of processes.

    \b
    Examples:
      extrap-pipeline speedup
      extrap-pipeline speedup --at p=4096,size=30 --efficiency 70
      extrap-pipeline speedup --scaling weak --out efficiency.pdf
    """
    answer = execute(options)
    emit(answer, output.format, _speedup_lines(answer, options))


def _speedup_lines(answer: Speedups, options: SpeedupOptions) -> Iterator[str]:
    from ..analysis.speedup_findings import count_text, findings, losing_step

    rows, facts = answer.rows(), answer.facts
    ((metric, unit),) = facts.units.items()
    subject, is_guess = listing(as_list(options.callpath)) or "the whole program", options.scaling is None
    at = f" at {point_text(facts.at)}" * bool(facts.at)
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
    other = "weak" if facts.scaling == "strong" else "strong"
    legend = f"Speed-up and efficiency are relative to {count_text(facts, rows[0].processes)}."
    yield from [
        "",
        paragraph(
            f"{legend} The time's model is {facts.formula}."
            + f" If this is {other} scaling, add --scaling {other}." * is_guess
        ),
    ]


def _cells(row: ScalingStep, last_run: float) -> list[str]:
    source = "between runs" if row.processes < last_run else "forecast"
    source = "measured" if row.measured else f"{source}, time {interval(row.lower, row.upper)}"
    source += "; largest efficient" * row.largest_efficient + "; fastest" * row.fastest
    numbers = number(row.processes, 7), number(row.time), number(row.speedup), percent(row.efficiency)
    return [*numbers, number(row.core_hours), source]
