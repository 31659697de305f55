"""`rank`: what dominates at scale."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.options import ALONG, AT, ONE_METRIC, TOP, Point, Texts, option
from ..core.terminal import heading, paragraph, table
from ..core.text import flagged, interval, number, percent, point_text, probability, roughly, shortened, with_unit
from ..errors import UsageError, counted
from .shared.printout import (
    FormatOptions,
    Printout,
    left_out,
)
from .shared.query import DirectionOptions, SummingOptions
from .shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.listing import ListedModel
    from ..analysis.predicting import Prediction
    from ..analysis.ranking import Place, RankFacts, Ranking

OUTGROWS_LEGEND = "Outgrows is the probability that a call path grows faster than the whole program."
READINGS_LEGEND = (
    "A doubtful last step has two readings: a jump that will not repeat, and a new term. The forecast takes the first "
    "formula. `advise` names the run that settles it."
)
_ROWS = 15
_NOUNS = {"callpath": "call path", "region": "region", "kind": "kind", "program": "sum"}


class RankOptions(SummingOptions, DirectionOptions):
    at: Point = option(*AT, default=None, kw_only=False)
    metric: Texts = option(*ONE_METRIC, default=None)
    by_risk: bool = option("With --at, order by the upper end of the interval.", default=False)
    along: str | None = option(*ALONG, default=None)
    top: int | None = option(*TOP, default=None)


def execute(options: RankOptions) -> Ranking:
    from ..analysis import ranking
    from ..program import direction, prediction

    if options.by_risk and not options.at:
        raise UsageError("--by-risk orders by the interval at a target. Add one, as in --at p=4096.")
    models = direction.with_directions(options.models(one_metric=True), options.directions)
    point = prediction.target_point(models.info, options.at) if options.at else None
    return ranking.rank(models, point, options.callpath, options.by, options.along, options.top, options.by_risk)


@takes(RankOptions)
def rank(options: RankOptions) -> pd.DataFrame:
    """Call paths by their predicted value at a point or, without one, by their growth.

    `outgrow_probability` is the probability that a call path grows faster than the whole program.
    `slowest` is the value on the slowest location of the largest run. `attrs` holds the whole program's `total`,
    today's `leader`, the `serial_parts`, and under strong scaling the `fastest` scale.
    """
    return execute(options).frame()


def terminal(options: RankOptions, output: FormatOptions) -> Printout:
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
    return Printout(ranking_lines(answer), answer)


def ranking_lines(answer: Ranking) -> Iterator[str]:
    """A ranking with each row's formula below it, then the whole program."""
    from ..core.pmnf import Flag

    rows, facts = [row for row in answer.rows() if not row.always_zero], answer.facts
    ((metric, unit),) = facts.units.items()
    noun, now = _NOUNS[facts.by], point_text(facts.largest_run) or "the only point"
    by_growth = f"by growth in {facts.along}" if facts.along else "by size"
    title = f"at {point_text(facts.at)}" if facts.at else by_growth
    if facts.by_risk:
        title += ", by the upper end of the interval"
    for part in facts.serial_parts:
        yield from [paragraph(part.sentence), ""]
    yield heading(f"{with_unit(metric, unit)} {title} ({facts.view})")
    columns = {">#": [_place(row, facts) for row in rows], noun.capitalize(): [row.callpath for row in rows]}
    if not facts.at:
        columns["Growth"] = [row.growth or "-" for row in rows]
    columns[">Now"] = [number(row.measured) for row in rows]
    columns[">Share"] = [percent(row.measured_share) for row in rows]
    if facts.at:
        columns[">Predicted"] = [number(row.prediction) for row in rows]
        columns[">Share "] = [percent(row.share) + " " for row in rows]
        columns[f"{facts.level:g}% interval"] = [interval(row.lower, row.upper) for row in rows]
    if has_probabilities := any(row.outgrow_probability is not None for row in rows):
        columns[">Outgrows"] = [probability(row.outgrow_probability) for row in rows]
    yield from table(list(columns), list(zip(*columns.values(), strict=True)), 1, [_note(row, facts) for row in rows])
    yield from left_out(len(rows), facts.ranked - facts.always_zero, noun)
    yield from always_zero(facts.always_zero, noun)
    yield ""
    legend = f"Now is the largest run, {now}, where {shortened(facts.leader, 70)} leads."
    if not facts.by_risk and not all(row.separated for row in rows):
        legend += " ~ marks a place that the intervals cannot separate from another."
    if has_probabilities:
        legend += f" {OUTGROWS_LEGEND}"
    if any(other_reading(row) for row in rows):
        legend += f" {READINGS_LEGEND}"
    if any(Flag.CONCURRENT.words in row.flags for row in rows):
        legend += " What is concurrent runs only on other threads or GPU streams, and is not part of the total."
    yield paragraph(legend)
    yield from _whole_program(facts, unit)


def other_reading(row: Place | ListedModel) -> str:
    """The reading of a doubtful last step that the forecast does not take, or nothing."""
    from ..core.pmnf import Flag

    return f"or {row.runner_up}" if row.runner_up and Flag.DOUBTFUL_LAST_STEP.words in row.flags else ""


def always_zero(count: int, noun: str) -> Iterator[str]:
    """A line on the rows that a table leaves out because they are 0 in every run."""
    if count:
        yield f"Left out as 0 in every run: {counted(count, noun)}."


def _place(row: Place, facts: RankFacts) -> str:
    return str(row.rank) if row.separated or facts.by_risk else f"~{row.rank}"


def forecast_notes(row: Place | Prediction) -> list[str]:
    """A row's formula, its value where that is not the prediction, and the interval of its share."""
    departs = row.formula_value and row.prediction and not math.isclose(row.formula_value, row.prediction, rel_tol=0.05)
    parts = [f"{row.formula} = {number(row.formula_value)}" if departs else row.formula]
    if percent(row.share_lower) != percent(row.share_upper) and (row.share_upper or 0) - (row.share_lower or 0) < 0.99:
        parts.append(f"share {percent(row.share_lower)} to {percent(row.share_upper)}")
    return parts


def _note(row: Place, facts: RankFacts) -> str:
    from ..core.pmnf import Flag

    parts = forecast_notes(row)
    if other := other_reading(row):
        parts.insert(1, other if row.runner_up_value is None else f"{other} = {number(row.runner_up_value)}")
    if Flag.IMBALANCED.words in row.flags and row.slowest is not None:
        parts.append(f"{number(row.slowest)} on the slowest location")
    if row.members > 1:
        parts.append(f"{counted(row.members, 'call path')}, led by {shortened(row.leading_member, 60)}")
    if (scale := row.overtakes_at) is not None and (along := facts.along):
        already = scale <= facts.largest_run[along]
        parts.append("above today's leader" if already else f"overtakes today's leader at {along}={roughly(scale)}")
    marks = {"negligible": row.negligible, "group": row.is_group}
    return flagged("; ".join(parts), [*row.flags, *(mark for mark, applies in marks.items() if applies)])


def _whole_program(facts: RankFacts, unit: str) -> Iterator[str]:
    total, unit = facts.total, f" {unit}".rstrip()
    if total.measured is not None and total.prediction is not None and facts.at:
        yield paragraph(
            f"Whole program: {number(total.measured)}{unit} now, and {number(total.prediction)}{unit} "
            f"({interval(total.lower, total.upper)}) at {point_text(facts.at)}."
        )
    if facts.scaling:
        yield paragraph(" ".join(["This is strong scaling.", *facts.scaling, "`speedup` says more."]))
