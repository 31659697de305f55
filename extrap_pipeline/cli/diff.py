"""`diff`: one store against another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from ..api.diff import DiffOptions, execute
from ..core.text import change, number, point_text, roughly, signed, with_unit
from .layout import heading, paragraph, table
from .output import TableOptions, emit, left_out
from .status_codes import FOUND

if TYPE_CHECKING:
    from ..compare.difference import Difference, Differences, DiffFacts
    from ..core.answer import Answer

CHANGE_ROWS = 15
UNDECIDED_LEGEND = "An undecided change is large, but the noise could explain it. More repetitions would tell."
_CHANGES = ("worse", "better", "undecided", "added", "removed", "same")

Compared = TypeVar("Compared", bound="Answer[Any, Any]")


def diff(options: DiffOptions, output: TableOptions) -> int:
    """Compare two stores, and find changes in growth and in level.

    Changes are judged against the noise and ordered by their effect at the target. A regression gives exit status 1.

    \b
    Examples:
      extrap-pipeline diff store-main store-branch
      extrap-pipeline diff store-openmpi store-mpich --callpath '*MPI_*' --at p=65536
      extrap-pipeline diff store-main store-branch --markdown comment.md --junit changes.xml
    """
    answer = execute(options)
    emit(answer, output.format, _difference_lines(answer, output.top or CHANGE_ROWS))
    return FOUND if answer.facts.counts["worse"] else 0


def _difference_lines(answer: Differences, top: int) -> Iterator[str]:
    """The changes of each metric, with both formulas below each, and then the counts."""
    facts = answer.facts
    target = f" at {point_text(facts.at)}" * bool(facts.at)
    yield heading(f"{facts.new} against {facts.old} ({facts.view})")
    for metric, own in changes_by_metric(answer):
        rows = own.rows(top)
        cells = [[row.callpath, row.words, change(row.ratio), signed(row.effect)] for row in rows]
        yield ""
        yield heading(with_unit(metric, facts.units[metric]))
        notes = [_note(row, facts) for row in rows]
        yield from table(["Call path", "Change", ">Measured", f">Effect{target}"], cells, 0, notes)
        yield from left_out(len(rows), len(own), "changes")
        if None not in (sums := facts.totals[metric]):
            yield paragraph(f"Whole program{target}: {number(sums[0])} before, {number(sums[1])} after.")
    legend = "Measured is the change at the largest point that both stores have."
    yield from summary_lines(answer, facts.threshold, legend)


def changes_by_metric(answer: Compared) -> Iterator[tuple[str, Compared]]:
    """For each metric that has any, the rows that changed or may have."""
    from ..compare.difference import may_have_changed

    listed = may_have_changed(answer)
    for metric in answer.facts.units:
        if len(own := answer.where(listed & answer.has("metric", metric))):
            yield metric, own


def summary_lines(answer: Answer[Any, Any], threshold: float, legend: str) -> Iterator[str]:
    """How many rows have each change."""
    undecided = answer.has("undecided", True)
    counts = {name: int((answer.has("change", name) & ~undecided).sum()) for name in _CHANGES}
    counts["undecided"] = int(undecided.sum())
    yield ""
    if len(answer) == counts["same"]:
        yield paragraph(f"Nothing changed beyond the noise and by {threshold:g}% or more.")
    else:
        yield paragraph(legend + f" {UNDECIDED_LEGEND}" * bool(counts["undecided"]))
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    yield paragraph(f"{found}, in {', '.join(answer.facts.units)}.")


def formulas_note(old: str | None, new: str | None) -> str:
    """Both formulas, or the only one."""
    return f"was {old}; now {new}" if old and new else old or new or ""


def _note(row: Difference, facts: DiffFacts) -> str:
    text = formulas_note(row.old_formula, row.new_formula)
    if row.crosses_at is not None:
        text += f"; they cross at {facts.along}={roughly(row.crosses_at)}"
    return text
