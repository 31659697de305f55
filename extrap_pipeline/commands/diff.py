"""`diff`: one store against another."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING

from ..core.options import JUNIT, MARKDOWN, TARGET, Point, SelectionOptions, option
from ..core.settings import PathLike
from ..core.terminal import heading
from ..errors import UsageError
from .shared.comparing import ChangeOptions, store_lines
from .shared.destinations import OutputOptions
from .shared.printout import FOUND, Printout, TableOptions
from .shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..compare.difference import Differences
    from ..store.models import StoredModels


class DiffOptions(ChangeOptions, SelectionOptions, OutputOptions):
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
    answer = difference.diff(old, new, options.criteria(options.at, options.metric, options.callpath))
    if junit_file := options.destination(options.junit):
        junit.write_junit(junit_file, "diff", junit.change_cases(answer.where(answer.has("listed", True))))
    if markdown_file := options.destination(options.markdown):
        markdown.write_markdown(markdown_file, markdown.diff_section(answer))
    return answer


def load_compared(store: PathLike, options: SelectionOptions) -> StoredModels:
    """The models of one of several stores. An error about the selection names that store."""
    from ..program.loading import load_models
    from ..store.study import part_path

    try:
        return load_models(part_path(store, {}), options.metric, options.where)
    except UsageError as error:
        raise UsageError(f"{store}: {error}") from None


@takes(DiffOptions)
def diff(options: DiffOptions) -> pd.DataFrame:
    """Compare two stores. `change` is `worse`, `better`, `same`, `added` or `removed`, and `effect` its size at `at`.

    A change must stand out from the noise and reach `threshold` percent. `ignore` names parameters that may have one
    value in the old store and another in the new. `attrs["counts"]` counts the changes. `undecided` marks a large
    change that the noise could explain, whose `change` is `same`. `was` is the old call path of one that was renamed
    or moved.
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
    facts = answer.facts
    title = heading(f"{facts.new} against {facts.old} ({facts.view})")
    return Printout(
        chain([title], store_lines(answer, output.top, facts.along)), answer, FOUND if facts.counts["worse"] else 0
    )
