"""Models as CSV, Parquet, a LaTeX table, or a Python module of plain functions."""

from __future__ import annotations

import json
import keyword
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..analysis.listing import show
from ..core.outputs import MARK
from ..core.pmnf import Flag
from ..core.pmnf.notation import LATEX, PYTHON, latex_range, latex_symbol, latex_text
from ..core.text import printable, with_unit
from ..profile import SEPARATOR
from ..store.models import ModelInfo, StoredModels
from .delimited import write_csv

_Model = Mapping[str, Any]
_MODULE_NAMES = ("np", "log2", "_floats", "MODELS", "PARAMETERS")
_IMPORTS = "import numpy as np\nfrom numpy import log2"
_AS_FLOATS = """

def _floats(*values):
    return np.broadcast_arrays(*(np.asarray(value, dtype=float) for value in values))"""


def write_models(path: Path, models: StoredModels, format: str) -> None:
    """Write the models by metric, in the order of the call tree."""
    answer = show(models, detail=False)
    units = pa.array([models.info.metrics[name].unit for name in answer.table["metric"].to_pylist()], pa.string())
    table = answer.table.add_column(2, "unit", units)
    if format == "parquet":
        with path.open("wb") as stream:
            pq.write_table(table.replace_schema_metadata({"extrap_pipeline": json.dumps(asdict(answer.facts))}), stream)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if format == "csv":
            write_csv(replace(answer, columns=table, paths=None).frame(), file)
        else:
            lines = (_latex if format == "latex" else _python)(table.to_pylist(), models.info)
            file.writelines(f"{line}\n" for line in lines)


def _latex(models: list[_Model], info: ModelInfo) -> Iterator[str]:
    names = {name: latex_symbol(name) for name in info.parameters}
    yield f"% {MARK} ({printable(str(info.view))})"
    yield r"% Needs \usepackage[T1]{fontenc} and \usepackage{longtable}."
    yield r"\begin{longtable}{p{0.36\linewidth}p{0.4\linewidth}r}"
    yield r"Call path & Model & SMAPE (\%) \\ \hline \endhead"
    metric = None
    for model in models:
        if model["metric"] != metric:
            metric = model["metric"]
            title = latex_text(with_unit(metric, model["unit"]))
            yield rf"\multicolumn{{3}}{{l}}{{\rule{{0pt}}{{3ex}}\textbf{{{title}}}}} \\*"
        path = r"\allowbreak$\to$\allowbreak{}".join(map(latex_text, model["callpath"].split(SEPARATOR)))
        lines = [_latex_segment(part, names) for part in model["segments"] or ()] or [f"${LATEX.write(model, names)}$"]
        if flags := [flag for flag in model["flags"] if flag != Flag.SEGMENTED.words]:
            lines.append(rf"\emph{{{', '.join(flags)}}}")
        formula, error = r" \newline ".join(lines), "--" if model["smape"] is None else f"{model['smape']:.1f}"
        yield rf"\raggedright\texttt{{{path}}} & \raggedright {formula} & {error} \\"
    yield r"\end{longtable}"


def _latex_segment(part: _Model, names: Mapping[str, str]) -> str:
    return f"${LATEX.write(part, names)}$ for ${latex_range(part, names)}$"


def _python(models: list[_Model], info: ModelInfo) -> Iterator[str]:
    """Names enter the module only as string literals, or reduced to letters and digits."""
    names = dict(zip(info.parameters, _identifiers(info.parameters, _MODULE_NAMES), strict=True))
    titles = (f"{model['metric']} {model['callpath'].rpartition(SEPARATOR)[2]}" for model in models)
    functions = _identifiers(titles, _MODULE_NAMES)
    yield f'"""{MARK}: one function per call path and metric. `MODELS[callpath, metric]` finds it.\n'
    yield "Each evaluates its formula on numbers or arrays. `extrap-pipeline predict` gives forecasts with intervals."
    yield f'"""\n\n# {printable(str(info.view))}\n\n{_IMPORTS}\n'
    yield f"PARAMETERS = {tuple(names.values())!a}\n{_AS_FLOATS}"
    for function, model in zip(functions, models, strict=True):
        about = f"{model['metric']}{' in ' * bool(model['unit'])}{model['unit']} of {model['callpath']}"
        yield f"\n\ndef {function}({', '.join(names.values())}):"
        yield f"    {'; '.join([about, *model['flags']])!a}"
        yield from (f"    {line}" for line in _python_body(model, names))
    yield "\n\nMODELS = {"
    for function, model in zip(functions, models, strict=True):
        yield f"    {(model['callpath'], model['metric'])!a}: {function},"
    yield "}"


def _python_body(model: _Model, names: Mapping[str, str]) -> Iterator[str]:
    """The arguments become floats of one shape, since whole numbers overflow and have no negative powers."""
    value, arguments = PYTHON.write(model, names), ", ".join(names.values())
    if names:
        yield f"[{arguments}] = _floats({arguments})"
    for part, following in reversed(list(pairwise(model["segments"] or ()))):
        value = f"np.where({names[part['parameter']]} < {following['start']!r}, {PYTHON.write(part, names)}, {value})"
    if model["segments"]:
        value += "[()]"
    elif names and not model["terms"]:
        value = f"np.full_like({next(iter(names.values()))}, {value})[()]"
    yield f"return {value}"


def _identifiers(names: Iterable[str], reserved: Iterable[str]) -> list[str]:
    """A distinct Python identifier, as close as can be, for each name."""
    taken, result = {*reserved, *keyword.kwlist}, []
    tries: dict[str, int] = {}
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:80] or "x"
        candidate = stem = f"x{stem}" if stem[0].isdigit() else stem
        while candidate in taken:
            tries[stem] = tries.get(stem, 1) + 1
            candidate = f"{stem}_{tries[stem]}"
        taken.add(candidate)
        result.append(candidate)
    return result
