"""`requirements`: time against work."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..core.options import (
    ALONG,
    ONE_METRIC,
    TARGET,
    Point,
    SelectionOptions,
    StoreOptions,
    Texts,
    option,
)
from ..core.terminal import heading, paragraph, table
from ..core.text import number, point_text, with_unit
from ..errors import UsageError, counted
from .shared.printout import (
    Printout,
    TableOptions,
    left_out,
)
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.requirements import Requirements, TimeAgainstWork

_ROWS = 15
_COUNTED = ("wait state", "outgrows work", "no growth")

log = logging.getLogger(__name__)


class RequirementsOptions(StoreOptions, SelectionOptions):
    metric: Texts = option(*ONE_METRIC, default=None)
    requirement: Texts = option("A metric of work. May be repeated.  [default: all counts]", "NAME", default=None)
    at: Point = option(*TARGET, default=None)
    along: str | None = option(*ALONG, default=None)


def execute(options: RequirementsOptions) -> Requirements:
    from ..analysis import requirements as comparing
    from ..program import loading, targets
    from ..store.folder import choose_metrics
    from ..store.models import default_metric

    if len(options.metric) > 1:
        raise UsageError("One metric is held against the work. Give --metric once.")
    store = store_of(options)
    info = loading.load_info(store)
    (metric,) = choose_metrics(info.metrics, options.metric or default_metric(info.metrics))
    if not (work := comparing.requirement_metrics(info, metric, options.requirement)):
        log.warning("Cannot tell wait states from work: there is no requirement metric, such as visits or bytes.")
    models = loading.load_models(store, [metric, *work], options.where)
    point = targets.chosen_target(models.info, options.at, options.along)
    return comparing.requirements(models, [metric, *work], point, options.callpath, options.along)


@takes(RequirementsOptions)
def requirements(options: RequirementsOptions) -> pd.DataFrame:
    """Set the growth of time beside that of visits, bytes and counters, or of the metrics in `requirement`.

    `wait_state` marks communication or synchronisation that outgrows them all and matters at the target. Without
    `along` it may do so in any parameter, and the column `along` says in which.
    `imbalance_grows` marks a maximum that outgrows the mean.
    `attrs["requirements"]` lists the metrics used. Where it is empty, wait states cannot be told.
    """
    return execute(options).frame()


def terminal(options: RequirementsOptions, output: TableOptions) -> Printout:
    """Find wait states and growing load imbalance.

    Communication or synchronisation whose time grows faster than visits, bytes and all counters is waiting.

    \b
    Examples:
      extrap-pipeline requirements
      extrap-pipeline requirements --callpath '*MPI_*' --requirement bytes_received
    """
    answer = execute(options)
    return Printout(_requirement_lines(answer, output.top or _ROWS), answer)


def _requirement_lines(answer: Requirements, top: int) -> Iterator[str]:
    facts = answer.facts
    ((metric, unit),) = facts.units.items()
    flat = answer.has("finding", "no growth") & answer.has("imbalance_grows", False)
    listed = answer if len(answer) == 1 else answer.where(~flat)
    rows = listed.rows(top)
    yield heading(f"{with_unit(metric, unit)} against work, by growth in {facts.along} ({facts.view})")
    if rows:
        cells = [[row.callpath, _finding(row), number(row.measured), number(row.prediction)] for row in rows]
        notes = [_work_note(row, metric, facts.along) for row in rows]
        yield from table(["Call path", "Finding", ">Now", f">At {point_text(facts.at)}"], cells, 0, notes)
        yield from left_out(len(rows), len(listed), "call path")
    yield ""
    if facts.requirements:
        waiting, others, constant = (answer.has("finding", name).sum() for name in _COUNTED)
        yield paragraph(
            f"Of {counted(len(answer), 'call path')}: {counted(waiting, 'wait state')}, {others:,} more whose time "
            f"outgrows all work, and {constant:,} without growth. Work is {', '.join(facts.requirements)}."
        )
    else:
        yield paragraph(f"Cannot tell wait states from work: the store has no count beside {metric}, such as visits.")
    if not facts.has_locations:
        yield paragraph("Cannot tell imbalance: that needs a value for each rank.")


def _finding(row: TimeAgainstWork) -> str:
    if not row.imbalance_grows:
        return row.finding
    return "imbalance" if row.finding == "no growth" else f"{row.finding}, imbalance"


def _work_note(row: TimeAgainstWork, metric: str, along: str | None) -> str:
    parts = [f"{metric} does not grow" if row.growth == "1" else f"{metric} grows like {row.growth}"]
    if row.work_growth == "1":
        constant = [entry.metric for entry in row.requirements]
        parts.append(f"constant: {', '.join(constant)}" if len(constant) < 5 else "all work is constant")
    elif row.work_growth:
        parts.append(f"{row.work_metric} like {row.work_growth}")
    if row.imbalance_grows:
        parts.append(f"maximum over mean rises from {row.imbalance_smallest:.2f} to {row.imbalance:.2f}")
    note = "; ".join(parts)
    return note if row.along == along else f"in {row.along}, {note}"
