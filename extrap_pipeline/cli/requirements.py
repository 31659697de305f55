"""`requirements`: time against work."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.requirements import RequirementsOptions, execute
from ..core.text import number, point_text, with_unit
from ..errors import counted
from .layout import heading, paragraph, table
from .output import TableOptions, emit, left_out

if TYPE_CHECKING:
    from ..analysis.requirements import Requirements, TimeAgainstWork

_ROWS = 15
_COUNTED = ("wait state", "outgrows work", "no growth")


def requirements(options: RequirementsOptions, output: TableOptions) -> None:
    """Find wait states and growing load imbalance.

    Communication or synchronisation whose time grows faster than visits, bytes and all counters is waiting.

    \b
    Examples:
      extrap-pipeline requirements
      extrap-pipeline requirements --callpath '*MPI_*' --requirement bytes_received
    """
    answer = execute(options)
    emit(answer, output.format, _requirement_lines(answer, output.top or _ROWS))


def _requirement_lines(answer: Requirements, top: int) -> Iterator[str]:
    facts = answer.facts
    ((metric, unit),) = facts.units.items()
    flat = answer.has("finding", "no growth") & answer.has("imbalance_grows", False)
    listed = answer if len(answer) == 1 else answer.where(~flat)
    rows = listed.rows(top)
    yield heading(f"{with_unit(metric, unit)} against work, by growth in {facts.along} ({facts.view})")
    if rows:
        cells = [[row.callpath, _finding(row), number(row.measured), number(row.prediction)] for row in rows]
        notes = [f"in {row.along}, " * (row.along != facts.along) + _work_note(row, metric) for row in rows]
        yield from table(["Call path", "Finding", ">Now", f">At {point_text(facts.at)}"], cells, 0, notes)
        yield from left_out(len(rows), len(listed), "call paths")
    yield ""
    if facts.requirements:
        waiting, others, constant = (answer.has("finding", name).sum() for name in _COUNTED)
        yield paragraph(
            f"Of {counted(len(answer), 'call path')}: {counted(waiting, 'wait state')}, {others:,} more whose time "
            f"outgrows all work, and {constant:,} without growth. Work is {', '.join(facts.requirements)}."
        )
    else:
        yield paragraph(f"Cannot tell wait states from work: the store has no count beside {metric}, such as visits.")
    if not facts.has_locations:
        yield paragraph("Cannot tell imbalance: that needs a value for each rank.")


def _finding(row: TimeAgainstWork) -> str:
    findings = [row.finding] * (row.finding != "no growth") + ["imbalance"] * row.imbalance_grows
    return ", ".join(findings) or str(row.finding)


def _work_note(row: TimeAgainstWork, metric: str) -> str:
    parts = [f"{metric} is constant" if row.growth == "1" else f"{metric} grows like {row.growth}"]
    if row.work_growth == "1":
        constant = [entry.metric for entry in row.requirements]
        parts.append(f"constant: {', '.join(constant)}" if len(constant) < 5 else "all work is constant")
    elif row.work_growth:
        parts.append(f"{row.work_metric} like {row.work_growth}")
    if row.imbalance_grows:
        parts.append(f"maximum over mean rises from {row.imbalance_smallest:.2f} to {row.imbalance:.2f}")
    return "; ".join(parts)
