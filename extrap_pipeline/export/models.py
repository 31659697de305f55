"""Models as CSV, Parquet, a LaTeX table, or a Python module."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..analysis.listing import ModelList, in_tree_order, show
from ..analysis.predicting import predict
from ..program.shares import total_of
from ..store.models import StoredModels
from ..vocabulary import WHOLE_PROGRAM
from .delimited import write_csv
from .latex import latex_lines
from .python import python_lines

_FORECAST = ("prediction", "lower", "upper", "share", "share_lower", "share_upper")


def write_models(path: Path, rows: StoredModels, models: StoredModels, point: Mapping[str, float], format: str) -> None:
    """Write `rows` in the order of the call tree. At a point, they get forecasts and their shares of all `models`."""
    rows = in_tree_order(rows)
    if format == "parquet":
        answer = _listed(rows, models, point)
        facts = asdict(answer.facts) | ({"at": dict(point), "level": rows.level} if point else {})
        with path.open("wb") as stream:
            pq.write_table(answer.table.replace_schema_metadata({"extrap_pipeline": json.dumps(facts)}), stream)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if format == "csv":
            write_csv(_listed(rows, models, point).frame(), file)
        elif format == "python":
            file.writelines(f"{line}\n" for line in python_lines(rows))
        else:
            has_total = bool(point) and not rows.paths.equal_to(WHOLE_PROGRAM).any()
            totals = [total_of(models.of_metric(name)) for name in rows.metrics if has_total]
            last = [_listed(total, models, point).table.to_pylist()[0] for total in totals if total]
            file.writelines(f"{line}\n" for line in latex_lines(_listed(rows, models, point).table, rows, point, last))


def _listed(rows: StoredModels, models: StoredModels, point: Mapping[str, float]) -> ModelList:
    answer = show(rows, detail=False)
    units = pa.array([rows.info.metrics[name].unit for name in rows.column("metric").to_pylist()], pa.string())
    table = answer.columns.add_column(1, "unit", units)
    if point:
        predicted = predict(rows, models, point).columns
        for name in _FORECAST:
            table = table.append_column(name, predicted[name])
    return replace(answer, columns=table)
