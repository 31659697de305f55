"""What `run --compare` prints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.text import change, point_text, signed
from ..errors import counted
from .diff import CHANGE_ROWS, UNDECIDED_LEGEND, formulas_note
from .layout import heading, paragraph, table

if TYPE_CHECKING:
    from ..compare.gate import GateResult


def gate_lines(answer: GateResult) -> Iterator[str]:
    """The changes of each night that was compared, each with both formulas, and then the outcome."""
    facts = answer.facts
    for night in facts.compared:
        yield heading(f"{night.part} {night.standing()}")
        yield from _change_lines(answer.where(answer.has("part", night.part)))
    if facts.counts["undecided"]:
        yield paragraph(UNDECIDED_LEGEND)
    if worse := facts.counts["worse"]:
        yield paragraph(
            f"{counted(worse, 'regression')}. Each fails every night until it is fixed, or until "
            f"`run --compare {facts.label} --accept` makes it the new normal."
        )
    elif any(night.baseline for night in facts.compared) and not facts.counts["accepted"]:
        yield paragraph(f"No regression beyond the noise and of {facts.threshold:g}% or more.")


def _change_lines(answer: GateResult) -> Iterator[str]:
    facts, rows = answer.facts, answer.rows(CHANGE_ROWS)
    if not rows:
        return
    target = f" at {point_text(facts.at)}" * bool(facts.at)
    columns = {
        "Call path": [row.callpath for row in rows],
        **({"Metric": [row.metric for row in rows]} if len(facts.units) > 1 else {}),
        "Change": [row.words for row in rows],
        "Since": [row.first_night for row in rows],
        ">Measured": [change(row.ratio) for row in rows],
        f">Effect{target}": [f"{signed(row.effect)} {facts.units.get(row.metric, '')}".strip() for row in rows],
    }
    notes = [formulas_note(row.old_formula, row.new_formula) for row in rows]
    yield from table(list(columns), list(zip(*columns.values(), strict=True)), 0, notes)
    if len(answer) > len(rows):
        yield paragraph(f"{len(answer) - len(rows):,} more changes are left out. --summary and --junit list all.")
    yield ""
