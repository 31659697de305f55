"""Models as a LaTeX table for a paper or a proposal."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..core.outputs import MARK
from ..core.pmnf import Flag
from ..core.pmnf.notation import LATEX, latex_range, latex_symbol, latex_text
from ..core.short_names import path_labels
from ..core.text import number, point_text, printable, with_unit
from ..store.models import StoredModels

_Row = Mapping[str, Any]
_NAME_ROOM = 40
_BREAK = re.compile(r"(?<=::)|(?<=_)(?!_)|(?<=[a-z])(?=[A-Z])")


def latex_lines(table: pa.Table, models: StoredModels, point: Mapping[str, float], totals: list[_Row]) -> Iterator[str]:
    """A `longtable` of the rows of some models. With a point, they have forecasts, and `totals` close their metrics."""
    names = {name: latex_symbol(name) for name in models.info.parameters}
    level = f"{models.level:g}\\% interval"
    heads = ["Forecast", level, "Share (\\%)"] if point else ["Model", "SMAPE (\\%)"]
    layout = r"p{0.34\linewidth}rrr" if point else r"p{0.36\linewidth}p{0.4\linewidth}r"
    yield f"% {MARK} ({printable(str(models.info.view))})"
    yield r"% Needs \usepackage[T1]{fontenc} and \usepackage{longtable}."
    yield r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}"
    yield rf"\begin{{longtable}}{{{layout}}}"
    yield rf"Name & {' & '.join(heads)} \\ \hline \endhead"
    for metric, unit in models.units.items():
        rows = table.filter(pc.field("metric") == metric).to_pylist()
        title = with_unit(metric, unit) + (f" at {point_text(point)}" if point else "")
        yield rf"\multicolumn{{{len(heads) + 1}}}{{l}}{{\rule{{0pt}}{{3ex}}\textbf{{{latex_text(title)}}}}} \\*"
        for row, label in zip(rows, path_labels([row["callpath"] for row in rows], _NAME_ROOM), strict=True):
            name = r"\allowbreak{}".join(map(latex_text, _BREAK.split(label.replace("…", "..."))))
            yield _line(rf"\texttt{{{name}}}", row, names)
        for row in totals:
            if row["metric"] == metric:
                yield r"\hline " + _line(r"\textbf{Whole program}", row, names)
    yield r"\end{longtable}\endgroup"


def _line(name: str, row: _Row, names: Mapping[str, str]) -> str:
    lines = [f"${LATEX.write(part, names)}$ for ${latex_range(part, names)}$" for part in row["segments"] or ()]
    lines = lines or [f"${LATEX.write(row, names)}$"]
    if flags := [flag for flag in row["flags"] if flag != Flag.SEGMENTED.words]:
        lines[-1] += rf" \quad \emph{{{', '.join(flags)}}}"
    formula = r"\raggedright " + r" \newline ".join(lines)
    if "prediction" not in row:
        smape = "--" if row["smape"] is None else f"{row['smape']:.1f}"
        return rf"\raggedright {name} & {formula} & {smape} \\"
    figures = _number(row["prediction"]), f"{_number(row['lower'])} to {_number(row['upper'])}", _share(row)
    below = rf"\multicolumn{{4}}{{@{{\qquad}}p{{0.9\linewidth}}}}{{{formula}}} \\[0.6ex]"
    return rf"\raggedright {name} & {' & '.join(figures)} \\*" + f"\n{below}"


def _number(value: float | None) -> str:
    if value is None:
        return "--"
    mantissa, _, exponent = number(value).replace(",", r"\,").partition("e")
    return rf"${mantissa} \times 10^{{{int(exponent)}}}$" if exponent else f"${mantissa}$"


def _share(row: _Row) -> str:
    if row["share"] is None:
        return "--"
    share, lower, upper = (f"{100 * (row[name] or 0):.1f}" for name in ("share", "share_lower", "share_upper"))
    return share if lower == upper else f"{share} ({lower}--{upper})"
