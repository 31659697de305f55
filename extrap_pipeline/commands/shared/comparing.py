"""The options and the table that `diff`, `history` and `run --compare` share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from ...core.options import Parsed, Texts, option
from ...core.settings import THRESHOLD, to_number
from ...core.terminal import paragraph, table
from ...core.text import at_point, change, signed
from ...errors import UsageError
from .printout import left_out
from .query import DirectionOptions

if TYPE_CHECKING:
    from ...compare.findings import ComparisonFacts, Finding, ProgramVerdict
    from ...compare.policy import Criteria
    from ...core.answer import Answer

CHANGE_ROWS = 15


def parse_thresholds(given: Any, flag: str) -> dict[str, float]:
    """A percentage, `GLOB=PERCENT`, or several of these. That of all other call paths has an empty pattern."""
    texts = [f"{glob}={own}" for glob, own in given.items()] if isinstance(given, Mapping) else given
    percents = {"": THRESHOLD}
    for text in map(str, texts if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]):
        glob, _, number = text.rpartition("=")
        if (percent := to_number(number.strip().removesuffix("%"))) is None or not 0 <= percent < 1e6:
            raise UsageError(f"{flag} takes a percentage of 0 or more, such as 5 or '*MPI_*=30', but got {text}.")
        percents[glob.strip()] = percent
    return percents


class ChangeOptions(DirectionOptions):
    """What counts as a change between stores or nights."""

    threshold: Annotated[Parsed[str | float | Iterable[str | float] | Mapping[str, float], Any], parse_thresholds] = (
        option(
            "A change of fewer percent counts as the same. GLOB=30 sets it for some call paths.  [default: 5]",
            "[GLOB=]PERCENT",
            default=THRESHOLD,
        )
    )
    ignore: Texts = option("A parameter that has another value in each store on purpose.", "NAME", default=None)

    def criteria(self, at: Mapping[str, float], metrics: Sequence[str] = (), callpaths: Sequence[str] = ()) -> Criteria:
        """These options as a comparison takes them."""
        from ...compare.policy import Criteria

        patterns = {glob: percent for glob, percent in self.threshold.items() if glob}
        return Criteria(self.threshold[""], patterns, at, self.ignore, self.directions, metrics, callpaths)


def change_lines(
    listed: Answer[ComparisonFacts, Finding], program: Mapping[str, ProgramVerdict], top: int, along: str | None = None
) -> Iterator[str]:
    """The first rows, each with its match and its formulas below it, and the verdicts on the whole program."""
    facts, rows, target = listed.facts, listed.rows(top), at_point(listed.facts.at)
    names = listed.columns.column_names
    columns = {"Call path": [row.callpath for row in rows]}
    if len(facts.units) > 1:
        columns["Metric"] = [row.metric for row in rows]
    columns["Change"] = [row.words for row in rows]
    if "first_night" in names or "store" in names:
        columns["Since"] = [row.first_night or row.store or "-" for row in rows]
    columns[">Measured"] = [change(row.ratio) for row in rows]
    if "latest_ratio" in names:
        columns[">Latest"] = [change(row.latest_ratio) for row in rows]
    else:
        columns[f">Effect{target}"] = [f"{signed(row.effect)} {facts.units[row.metric]}".strip() for row in rows]
    if rows:
        yield from table(list(columns), list(zip(*columns.values(), strict=True)), 0, [row.note(along) for row in rows])
    remedy = "--summary and --junit list all" if "part" in names else None
    yield from left_out(len(rows), len(listed), "change", remedy)
    yield ""
    for k, (metric, verdict) in enumerate(program.items()):
        if k == 0 or verdict.change != "same":
            yield paragraph(verdict.sentence(metric, target))
    if any(row.words == "undecided" for row in rows):
        yield paragraph("An undecided change is large, but the noise could explain it. More repetitions would tell.")


def store_lines(answer: Answer[ComparisonFacts, Finding], top: int | None, along: str | None = None) -> Iterator[str]:
    """The changes between stores, the regressions first, and then how many rows have each change."""
    import numpy as np

    facts, listed = answer.facts, answer.where(answer.has("listed", True))
    listed = listed.take(np.argsort(~listed.has("change", "worse"), kind="stable"))
    yield from change_lines(listed, facts.program, top or CHANGE_ROWS, along)
    undecided = int(answer.has("undecided", True).sum())
    counts = {**facts.counts, "same": facts.counts["same"] - undecided, "undecided": undecided}
    if listed.has("change", "same").all() and not undecided:
        yield paragraph(f"Nothing changed beyond the noise and by {facts.threshold:g}% or more.")
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    is_hidden = ~answer.has("listed", True) & ~answer.has("change", "same")
    hidden = " What is negligible or part of a sum is not listed." if is_hidden.any() else ""
    yield paragraph(f"{found}, in {', '.join(facts.units)}.{hidden}")
