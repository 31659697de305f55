"""`check`: models against expectations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.check import CheckOptions, execute
from ..core.text import interval, number
from ..errors import counted
from .layout import heading, paragraph, table
from .output import TableOptions, emit, left_out
from .status_codes import FOUND

if TYPE_CHECKING:
    from ..analysis.checking.verdicts import Verdict, Verdicts

_ROWS = 20


def check(options: CheckOptions, output: TableOptions) -> int:
    """Check models against expected growth or budgets.

    Without rules it reads expectations.toml. A mismatch gives exit status 1.

    \b
    Examples:
      extrap-pipeline check --expect '*MPI_Allreduce=O(log p)'
      extrap-pipeline check --expect 'solve=O(n^3 / p) within log p' --expect 'solve<=60 at p=4096'
      extrap-pipeline check --expect '*MPI_Allreduce=O(log p) in p'
      extrap-pipeline check --init
      extrap-pipeline check --expect-file expectations.toml --junit scaling.xml
    """
    answer = execute(options)
    emit(answer, output.format, verdict_lines(answer, output.top or _ROWS))
    return FOUND if answer.facts.counts["mismatch"] else 0


def verdict_lines(answer: Verdicts, top: int = _ROWS) -> Iterator[str]:
    """The first verdicts, each with its model below it, and then the counts of all."""
    rows, facts = answer.rows(top), answer.facts
    several, counts = len(facts.units) > 1, facts.counts
    yield heading(f"{', '.join(facts.units)} against expectations ({facts.view})")
    columns = {
        "Call path": [row.callpath for row in rows],
        **({"Metric": [row.metric for row in rows]} if several else {}),
        "Expected": [_expected(row) for row in rows],
        "Verdict": [row.verdict for row in rows],
    }
    notes = [_note(row, facts.units[row.metric]) for row in rows]
    yield from table(list(columns), list(zip(*columns.values(), strict=True)), 0, notes)
    yield from left_out(len(rows), sum(counts.values()), "verdicts")
    yield ""
    found = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items() if count)
    yield paragraph(f"{counted(sum(counts.values()), 'check')}: {found}.")
    if counts["inconclusive"]:
        yield paragraph("Inconclusive checks do not fail. `advise` says what to measure next.")
    if written := facts.written:
        yield paragraph(f"Wrote these rules to {written}. Edit them, and run `check --expect-file {written}`.")


def _expected(row: Verdict) -> str:
    return row.expectation.replace(" * ", " ")


def _note(row: Verdict, unit: str) -> str:
    parts = [row.formula]
    if row.budget is not None:
        predicted = f"{number(row.prediction)} {unit}".strip()
        parts.append(f"predicted {predicted} ({interval(row.lower, row.upper)})")
    else:
        parts += [f"R\u00b2 {row.r2:.3f}"] if row.r2 is not None else []
        parts += [f"divergence {row.divergence}"] * (row.divergence != "1")
    return "; ".join(filter(None, [*parts, row.reason]))
