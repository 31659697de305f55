"""`filter`: a Score-P filter file for the next measurement."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.options import (
    ONE_METRIC,
    TARGET,
    Point,
    SliceOptions,
    StoreOptions,
    Texts,
    option,
)
from ..core.outputs import write_text
from ..core.settings import PathLike
from ..core.terminal import paragraph, table
from ..core.text import number, percent, printable
from ..errors import counted
from .shared.destinations import OutputOptions
from .shared.printout import (
    FormatOptions,
    Printout,
)
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.scorep_filter import FilterDecisions

_ROWS = 15


class FilterOptions(StoreOptions, OutputOptions, SliceOptions):
    out: PathLike | None = option("Write the filter here.  [default: print it]", "FILE", default=None, kw_only=False)
    metric: str | None = option(*ONE_METRIC, default=None)
    keep: Texts = option("Never exclude these call paths. May be repeated.", "GLOB", default=None)
    at: Point = option(*TARGET, default=None)
    shorter_than: float = option(
        "Exclude only functions that take fewer microseconds per call.", "MICROSECONDS", default=10.0
    )


def execute(options: FilterOptions) -> FilterDecisions:
    from ..analysis import scorep_filter
    from ..program import loading, targets

    target = options.destination(options.out)
    store = store_of(options)
    names = scorep_filter.needed_metrics(loading.load_info(store), options.metric)
    models = loading.load_models(store, names, options.where)
    point = targets.chosen_target(models.info, options.at)
    answer = scorep_filter.decide(models, names, point, options.shorter_than, options.keep)
    if target:
        write_text(target, answer.facts.text)
    return answer


@takes(FilterOptions)
def filter(options: FilterOptions) -> pd.DataFrame:
    """Decide for each region whether the next Score-P measurement should `exclude`, `keep` or `refine` it.

    The filter file is written to `out`, and is in `attrs["text"]`. `shorter_than` is in microseconds per call. The call
    paths that fit a pattern in `keep` are never excluded.
    """
    return execute(options).frame()


def terminal(options: FilterOptions, output: FormatOptions) -> Printout:
    """Write a Score-P filter file for the next measurement.

    It excludes short, frequently called functions whose models are harmless. JSON and CSV give each region's reason.

    \b
    Examples:
      extrap-pipeline filter --out scorep.filter
      extrap-pipeline filter --shorter-than 2 --keep '*solver*' > scorep.filter
    """
    answer = execute(options)
    lines = map(printable, answer.facts.text.rstrip("\n").split("\n"))
    return Printout(_filter_lines(answer, str(options.out)) if options.out else lines, answer)


def _filter_lines(answer: FilterDecisions, out: str) -> Iterator[str]:
    excluded, coarse = (answer.where(answer.has("action", action)) for action in ("exclude", "refine"))
    if rows := excluded.rows(_ROWS):
        cells = [[row.region, number(row.visits), number(row.microseconds_per_visit)] for row in rows]
        yield from table(["Excluded", ">Visits", ">Microseconds each"], cells, 0)
        yield ""
    if rows := coarse.rows():
        cells = [[row.region, percent(row.share)] for row in rows]
        yield from table(["Deserves finer instrumentation", ">Own share, now or at the target"], cells, 0)
        yield ""
    yield paragraph(
        f"Wrote {out}. It excludes {len(excluded):,} of {counted(len(answer), 'region')}, with "
        f"{percent(answer.facts.visits_saved)} of all visits. Set SCOREP_FILTERING_FILE to it in the job script."
    )
