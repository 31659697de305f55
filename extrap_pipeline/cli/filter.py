"""`filter`: a Score-P filter file for the next measurement."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..api.filter import FilterOptions, execute
from ..core.text import number, percent, printable
from ..errors import counted
from .layout import paragraph, table
from .output import FormatOptions, emit

if TYPE_CHECKING:
    from ..analysis.scorep_filter import FilterDecisions

_ROWS = 15


def filter(options: FilterOptions, output: FormatOptions) -> None:
    """Write a Score-P filter file for the next measurement.

    It excludes short, frequently called functions whose models are harmless. JSON and CSV give each region's reason.

    \b
    Examples:
      extrap-pipeline filter --out scorep.filter
      extrap-pipeline filter --shorter-than 2 --keep '*solver*' > scorep.filter
    """
    answer = execute(options)
    lines = map(printable, answer.facts.text.rstrip("\n").split("\n"))
    emit(answer, output.format, _filter_lines(answer, str(options.out)) if options.out else lines)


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
