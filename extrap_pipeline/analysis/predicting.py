"""The values of models at one point."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.answer import Answer
from ..profile import Floats
from ..program.members import by_metric
from ..program.prediction import TargetFacts, as_points, describe, forecast_at
from ..program.shares import shares_of, total_of
from ..store.columns import finite
from ..store.models import StoredModels


@dataclass(frozen=True)
class Prediction:
    """One model at the target."""

    callpath: str
    prediction: float | None
    lower: float | None
    upper: float | None
    share: float | None
    share_lower: float | None
    share_upper: float | None
    formula_value: float | None
    formula: str
    flags: list[str]


Predictions = Answer[TargetFacts, Prediction]


def forecast_columns(rows: StoredModels, total: StoredModels | None, target: Floats) -> dict[str, Floats]:
    """The predictions of one metric at a target (1, P), and their shares of a total, both with their intervals."""
    names = "prediction", "lower", "upper", "formula_value", "share", "share_lower", "share_upper"
    found = *forecast_at(rows, target), rows.formula_values(target), *shares_of(rows, total, target)
    return {name: values[:, 0] for name, values in zip(names, found, strict=True)}


def predict(rows: StoredModels, models: StoredModels, point: Mapping[str, float]) -> Predictions:
    """Each row's prediction, and its share of the program that all `models` make up."""
    parts = [
        forecast_columns(own, total_of(models.of_metric(name)), as_points(point)) for name, _, own in by_metric(rows)
    ]
    numbers = {name: finite(np.concatenate([part[name] for part in parts])) for name in parts[0]}
    columns = {"metric": rows.column("metric"), **numbers, **{name: rows.column(name) for name in ("formula", "flags")}}
    facts = TargetFacts(*describe(rows), at=dict(point), level=rows.level)
    return Answer(pa.table(columns), facts, Prediction, rows.paths)
