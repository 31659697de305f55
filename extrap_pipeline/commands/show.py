"""`show`: the models with their quality."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..core.options import option
from ..core.short_names import short_names
from ..core.terminal import heading, paragraph, table, width
from ..core.text import flagged, interval, number, probability, with_unit
from .rank import OUTGROWS_LEGEND, READINGS_LEGEND, always_zero, other_reading
from .shared.printout import (
    Printout,
    TableOptions,
    left_out,
)
from .shared.query import SummingOptions
from .shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.listing import ListedModel, ModelList

_ROWS = 40
_DETAILED_ROWS = 10
_DEEPEST_INDENT = 12


class ShowOptions(SummingOptions):
    detail: bool = option("Add each point with its 95% t-interval.", default=False)


def execute(options: ShowOptions) -> ModelList:
    from ..analysis import listing

    return listing.show(options.rows(options.models()), options.detail)


@takes(ShowOptions)
def show(options: ShowOptions) -> pd.DataFrame:
    """The models with their quality, in the order of the call tree. `detail` adds each point with its interval."""
    return execute(options).frame()


def terminal(options: ShowOptions, output: TableOptions) -> Printout:
    """Show the call tree with its formulas and their quality.

    \b
    Examples:
      extrap-pipeline show --metric time
      extrap-pipeline show --callpath '*solve' --detail
    """
    answer = execute(options)
    return Printout(_model_lines(answer, output.top, options.detail), answer)


def _model_lines(answer: ModelList, top: int | None, detailed: bool) -> Iterator[str]:
    """For each metric, its largest call paths in the order of the tree."""
    empty, legend = [], OUTGROWS_LEGEND
    for metric, unit in answer.facts.units.items():
        every = answer.where(answer.has("metric", metric))
        if not len(own := every.where(every.has("always_zero", False))):
            empty.append(metric)
            continue
        rows = own.largest("measured", top or (_DETAILED_ROWS if detailed else _ROWS)).rows()
        if any(map(other_reading, rows)):
            legend = f"{OUTGROWS_LEGEND} {READINGS_LEGEND}"
        yield heading(f"{with_unit(metric, unit)} ({answer.facts.view})")
        if detailed:
            yield from (line for row in rows for line in _detail_lines(row))
        else:
            yield from _tree_lines(rows, own)
        yield from left_out(len(rows), len(own), "small call path")
        yield from always_zero(len(every) - len(own), "call path")
        yield ""
    if empty:
        yield paragraph(f"Left out as 0 in every run: all call paths of {', '.join(empty)}.")
    yield paragraph(legend)


def _tree_lines(rows: Sequence[ListedModel], everything: ModelList) -> list[str]:
    """The rows with their callers. A caller that was not selected stands without a formula."""
    chains = [row.callpath.split("->") for row in rows]
    paths = list(dict.fromkeys("->".join(chain[: k + 1]) for chain in chains for k in range(len(chain))))
    known = {row.callpath: row for row in everything.where(everything.has("callpath", *paths)).rows()}
    cells, notes = [], []
    for path, region in zip(paths, short_names([path.rpartition("->")[2] for path in paths]), strict=True):
        depth, row = path.count("->"), known.get(path)
        indent = "  " * depth if depth <= _DEEPEST_INDENT else f"{depth:<{2 * _DEEPEST_INDENT}}"
        name = indent + region.within(max(width() * 2 // 5 - len(indent), 24))
        if row:
            cells.append(
                [name, number(row.measured), probability(row.outgrow_probability), flagged(row.formula, row.flags)]
            )
        else:
            cells.append([name, "", "", ""])
        notes.append("; ".join(_segment_texts(row) or [other_reading(row)]) if row else "")
    return table(["Call tree", ">Largest run", ">Outgrows", "Formula"], cells, None, notes)


def _segment_texts(row: ListedModel) -> list[str]:
    return [f"{s.parameter}={s.start:.12g} to {s.end:.12g}: {s.formula}" for s in row.segments]


def _detail_lines(row: ListedModel) -> Iterator[str]:
    yield ""
    yield heading(row.callpath)
    quality = f"RSS {number(row.rss)}, adjusted R^2 {number(row.adjusted_r2, 4)}, SMAPE {number(row.smape)}%"
    quality += f", outgrows {probability(row.outgrow_probability)}"
    runner_up = [f"Runner-up: {row.runner_up}"] if row.runner_up else []
    for text in (f"Model: {flagged(row.formula, row.flags)}", *_segment_texts(row), *runner_up, quality):
        yield paragraph(text, "  ")
    headers = [
        *(">" + name for at in row.detail[:1] for name in at.point),
        ">Runs",
        ">Mean",
        "95% t-interval",
        ">Model",
    ]
    cells = [
        [
            *(f"{value:.12g}" for value in at.point.values()),
            str(at.repetitions),
            number(at.mean, 4),
            interval(at.lower, at.upper, 4),
            number(at.formula_value, 4),
        ]
        for at in row.detail
    ]
    yield from ("  " + line for line in table(headers, cells))
