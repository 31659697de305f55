"""`diff`: one store against another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from ..core.options import JUNIT, MARKDOWN, TARGET, ComparisonOptions, Point, option
from ..core.settings import PathLike
from ..core.terminal import heading, paragraph, table
from ..core.text import at_point, change, number, roughly, signed, with_unit
from ..errors import UsageError
from .shared.destinations import OutputOptions
from .shared.gate import CHANGE_ROWS, UNDECIDED_LEGEND, formulas_note
from .shared.printout import (
    FOUND,
    Printout,
    TableOptions,
    left_out,
)
from .shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..compare.difference import Difference, Differences, DiffFacts
    from ..core.answer import Answer
    from ..store.models import StoredModels

_CHANGES = ("worse", "better", "undecided", "added", "removed", "same")

Compared = TypeVar("Compared", bound="Answer[Any, Any]")


class DiffOptions(ComparisonOptions, OutputOptions):
    old: PathLike = option("The store to compare with.", "OLD", reads=True, is_argument=True, kw_only=False)
    new: PathLike = option("The store to judge.", "NEW", reads=True, is_argument=True, kw_only=False)
    at: Point = option(*TARGET, default=None)
    junit: PathLike | None = option(*JUNIT, default=None)
    markdown: PathLike | None = option(*MARKDOWN, default=None)


def execute(options: DiffOptions) -> Differences:
    from ..compare import difference
    from ..export import junit, markdown

    options.check_destinations("junit", "markdown")
    old, new = load_compared(options.old, options), load_compared(options.new, options)
    answer = difference.diff(old, new, options.metric, options.callpath, options.at, options.threshold, options.ignore)
    if junit_file := options.destination(options.junit):
        junit.write_junit(junit_file, "diff", junit.change_cases(answer))
    if markdown_file := options.destination(options.markdown):
        markdown.write_markdown(markdown_file, markdown.diff_section(answer))
    return answer


def load_compared(store: PathLike, options: ComparisonOptions) -> StoredModels:
    """The models of one of several stores. An error about the selection names that store."""
    from ..program.loading import load_models
    from ..store.study import part_path

    try:
        return load_models(part_path(store), options.metric, options.where)
    except UsageError as error:
        raise UsageError(f"{store}: {error}") from None


@takes(DiffOptions)
def diff(options: DiffOptions) -> pd.DataFrame:
    """Compare two stores. `change` is `worse`, `better`, `same`, `added` or `removed`, and `effect` its size at `at`.

    A change must stand out from the noise and reach `threshold` percent. `ignore` names parameters that may have one
    value in the old store and another in the new. `attrs["counts"]` counts the changes. `undecided` marks a large
    change that the noise could explain, whose `change` is `same`.
    """
    return execute(options).frame()


def terminal(options: DiffOptions, output: TableOptions) -> Printout:
    """Compare two stores, and find changes in growth and in level.

    Changes are judged against the noise and ordered by their effect at the target. A regression gives exit status 1.

    \b
    Examples:
      extrap-pipeline diff store-main store-branch
      extrap-pipeline diff store-openmpi store-mpich --callpath '*MPI_*' --at p=65536
      extrap-pipeline diff store-main store-branch --markdown comment.md --junit changes.xml
    """
    answer = execute(options)
    return Printout(
        _difference_lines(answer, output.top or CHANGE_ROWS), answer, FOUND if answer.facts.counts["worse"] else 0
    )


def _difference_lines(answer: Differences, top: int) -> Iterator[str]:
    """The changes of each metric, with both formulas below each, and then the counts."""
    facts = answer.facts
    target = at_point(facts.at)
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
        yield paragraph(f"{legend} {UNDECIDED_LEGEND}" if counts["undecided"] else legend)
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    yield paragraph(f"{found}, in {', '.join(answer.facts.units)}.")


def _note(row: Difference, facts: DiffFacts) -> str:
    text = formulas_note(row.old_formula, row.new_formula)
    if row.crosses_at is not None:
        text += f"; they cross at {facts.along}={roughly(row.crosses_at)}"
    return text
