"""The values of models at one point."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.answer import Answer
from ..program.prediction import TargetFacts, as_points, describe, forecast_at
from ..program.shares import shares_at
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


def predict(rows: StoredModels, models: StoredModels, point: Mapping[str, float]) -> Predictions:
    """Each row's prediction and its share of the program that all `models` make up, both with their intervals."""
    target = as_points(point)
    shares = [shares_at(rows.of_metric(name), models.of_metric(name), target) for name in rows.metrics]
    columns = {
        "metric": rows.column("metric"),
        **{name: finite(values[:, 0]) for name, values in forecast_at(rows, target)._asdict().items()},
        "formula_value": finite(rows.formula_values(target)[:, 0]),
        "share": finite(np.concatenate([share.prediction[:, 0] for share in shares])),
        "share_lower": finite(np.concatenate([share.lower[:, 0] for share in shares])),
        "share_upper": finite(np.concatenate([share.upper[:, 0] for share in shares])),
        "formula": rows.column("formula"),
        "flags": rows.column("flags"),
    }
    facts = TargetFacts(*describe(rows), at=dict(point), level=rows.level)
    return Answer(pa.table(columns), facts, Prediction, rows.paths)
