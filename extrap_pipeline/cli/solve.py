"""`solve`: the largest value of a parameter that keeps a budget."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.solve import SolveOptions, execute
from ..core.text import number, point_text, with_unit
from ..errors import counted
from .layout import heading, paragraph
from .output import FormatOptions, emit

if TYPE_CHECKING:
    from ..analysis.solving import Solutions


def solve(options: SolveOptions, output: FormatOptions) -> None:
    """Find the largest value of a parameter that keeps the program within a budget.

    \b
    Examples:
      extrap-pipeline solve --for size --budget 3600 --at p=4096
      extrap-pipeline solve --for size --budget 4GiB --metric memory
      extrap-pipeline solve --for p --budget 10min --callpath '*MPI_*'
    """
    answer = execute(options)
    emit(answer, output.format, _solution_lines(answer, bool(options.callpath)))


def _solution_lines(answer: Solutions, is_selection: bool) -> Iterator[str]:
    (row,), facts = answer.rows(), answer.facts
    name, subject = row.parameter, counted(facts.callpaths, "call path") if is_selection else "the whole program"
    at = f" at {point_text(facts.at)}" * bool(facts.at)
    metric = with_unit(row.metric, facts.units[row.metric])
    yield heading(f"{metric} of {subject} within {number(row.budget, 6)}{at} ({facts.view})")
    if row.value is None:
        yield paragraph(row.reason or "")
        if row.lower:
            yield paragraph(f"By the 95% interval, the budget may be exceeded from {name}={number(row.lower, 4)}.")
    else:
        value, whole = number(row.value, 4), number(row.whole_value or row.value, 4)
        yield paragraph(f"The largest {name} is {value}" + f", or {whole} as a whole number" * (whole != value) + ".")
        sure = f"is kept up to {name}={number(row.lower, 4)}" if row.lower else f"may be exceeded at any {name}"
        unsure = f"is exceeded from {name}={number(row.upper, 4)}" if row.upper else f"may be kept at any larger {name}"
        yield paragraph(f"By the 95% interval, the budget {sure}, and it {unsure}.")
    if row.smallest:
        yield paragraph(f"Below {name}={number(row.smallest, 4)} the budget is exceeded.")
    yield paragraph(f"Model: {row.formula}")
