"""`rank`: what dominates at scale."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ..api.rank import RankOptions, execute
from ..core.text import interval, number, percent, point_text, probability, roughly, shortened, with_unit
from ..errors import counted
from .layout import heading, paragraph, table
from .output import FormatOptions, emit, left_out

if TYPE_CHECKING:
    from ..analysis.ranking import Place, RankFacts, Ranking

OUTGROWS_LEGEND = "Outgrows is the probability that a call path grows faster than the whole program."
_ROWS = 15
_NOUNS = {"callpath": "call path", "region": "region", "kind": "kind", "program": "sum"}


def rank(options: RankOptions, output: FormatOptions) -> None:
    """Rank call paths by their value at a target, or by growth.

    \b
    Examples:
      extrap-pipeline rank --at p=4096,size=45
      extrap-pipeline rank --at p=65536 --by kind
      extrap-pipeline rank --at p=65536 --by-risk
      extrap-pipeline rank --metric bytes_sent --callpath '*MPI_*'
    """
    if options.top is None and output.format == "table":
        options = replace(options, top=_ROWS)
    answer = execute(options)
    emit(answer, output.format, ranking_lines(answer))


def ranking_lines(answer: Ranking) -> Iterator[str]:
    """A ranking with each row's formula below it, then the whole program."""
    rows, facts = answer.rows(), answer.facts
    ((metric, unit),) = facts.units.items()
    noun, now = _NOUNS[facts.by], point_text(facts.largest_run) or "the only point"
    by_growth = f"by growth in {facts.along}" if facts.along else "by size"
    title = f"at {point_text(facts.at)}" if facts.at else by_growth
    yield heading(
        f"{with_unit(metric, unit)} {title}{', by the upper end of the interval' * facts.by_risk} ({facts.view})"
    )
    columns = {">#": [_place(row, facts) for row in rows], noun.capitalize(): [row.callpath for row in rows]}
    if not facts.at:
        columns["Growth"] = [row.growth for row in rows]
    columns[">Now"] = [number(row.measured) for row in rows]
    columns[">Share"] = [percent(row.measured_share) for row in rows]
    if facts.at:
        columns[">Predicted"] = [number(row.prediction) for row in rows]
        columns[">Share "] = [percent(row.share) + " " for row in rows]
        columns["95% interval"] = [interval(row.lower, row.upper) for row in rows]
    if has_probabilities := any(row.outgrow_probability is not None for row in rows):
        columns[">Outgrows"] = [probability(row.outgrow_probability) for row in rows]
    yield from table(list(columns), list(zip(*columns.values(), strict=True)), 1, [_note(row, facts) for row in rows])
    yield from left_out(len(rows), facts.ranked, f"{noun}s")
    yield ""
    legend = f"Now is the largest run, {now}, where {shortened(facts.leader, 70)} leads."
    if not facts.by_risk and not all(row.separated for row in rows):
        legend += " ~ marks a place that the intervals cannot separate from another."
    yield paragraph(legend + f" {OUTGROWS_LEGEND}" * has_probabilities)
    yield from _whole_program(facts, unit)


def _place(row: Place, facts: RankFacts) -> str:
    return "~" * (not row.separated and not facts.by_risk) + str(row.rank)


def _note(row: Place, facts: RankFacts) -> str:
    from ..core.pmnf import Flag

    parts = [row.formula]
    if facts.at and Flag.FORECAST_DEPARTS_FROM_FORMULA.words in row.flags:
        parts[0] += f" = {number(row.formula_value)}"
    if row.members > 1:
        parts.append(f"{counted(row.members, 'call path')}, led by {shortened(row.leading_member, 60)}")
    if (scale := row.overtakes_at) is not None and (along := facts.along):
        already = scale <= facts.largest_run[along]
        parts.append("above today's leader" if already else f"overtakes today's leader at {along}={roughly(scale)}")
    flags = [*row.flags, *["negligible"] * row.negligible, *["group"] * row.is_group]
    return "; ".join(parts) + f"  [{', '.join(flags)}]" * bool(flags)


def _whole_program(facts: RankFacts, unit: str) -> Iterator[str]:
    total, unit = facts.total, f" {unit}".rstrip()
    if total.measured is not None and total.prediction is not None and facts.at:
        bounds = interval(total.lower, total.upper)
        added = " That range adds up all intervals, and `predict --by program` may narrow it." * (facts.ranked > 1)
        yield paragraph(
            f"Whole program: {number(total.measured)}{unit} now, and {number(total.prediction)}{unit} "
            f"({bounds}) at {point_text(facts.at)}.{added}"
        )
    if facts.scaling:
        yield paragraph(" ".join(["This is strong scaling.", *facts.scaling, "`speedup` says more."]))
