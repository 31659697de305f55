"""Check the modeler's tuned constants by leaving one application out: `python -m benchmarks.held_out FOLDER`.

FOLDER has the scorer's real cases, each as APPLICATION-NAME.jsonl with APPLICATION-NAME.truth.json. Each constant is
tried lower and higher. The value that does best on the other applications is then scored on the one left out.
"""

from __future__ import annotations

import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np

import extrap_pipeline as ep
from extrap_pipeline import modeling
from extrap_pipeline.config import ModelSettings, View
from extrap_pipeline.store import Store
from extrap_pipeline.store.series import Series, read_series

OTHER_VALUES = {
    "trend.MEMORY": (0.5, 1.0),
    "trend.MOST_STEPS": (3, 6),
    "trend.LEARNING_ROUNDS": (4, 16),
    "trend.STEP_ERROR": (0.02, 0.08),
    "trend.BATCH_SHARE": (0.4, 0.95),
    "outlook.FORMULA_ODDS": (0.005, 0.1),
    "outlook.SMALL_MISFIT": (0.0015, 0.006),
    "search.ROUGH": (0.025, 0.1),
    "profiles.CLOSE": (0.025, 0.1),
    "profiles.NEIGHBOUR_WEIGHT": (0.1, 0.4),
    "calibration.TREND_FAVOUR": (0.0, 0.05),
}


def _load(case: Path) -> tuple[Series, np.ndarray, np.ndarray]:
    truth = json.loads(case.with_suffix(".truth.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        contents = ep.ingest(case, store=folder).contents
        series = read_series(Store.open(folder), View(), next(iter(contents.metrics)))
    at = np.array([[truth["at"][name] for name in contents.parameters]])
    return series, at, np.array([truth["values"].get(path, np.nan) for path in series.callpaths.to_pylist()])


def _error(series: Series, at: np.ndarray, truth: np.ndarray) -> float:
    """The scorer's measure: the mean of |log2(prediction / truth)|, each capped at a factor of ten."""
    given = series.points, series.values, ModelSettings()
    models = modeling.fit(*given, modeling.calibrate(*given))
    ratio = modeling.forecast(models.formulas, models.forecast, at).prediction[:, 0] / truth
    return float(np.nanmean(np.abs(np.log2(np.clip(ratio, 0.1, 10)))))


def main(folder: Path) -> None:
    """Print the mean error over all cases for each value, and with the value chosen without the case's application."""
    files = sorted(folder.glob("*.jsonl"))
    cases, applications = list(map(_load, files)), np.array([file.stem.split("-")[0] for file in files])
    shipped = [_error(*case) for case in cases]
    print("| Constant | Lower | Shipped | Higher | Chosen without the application |\n| --- | --- | --- | --- | --- |")
    for name, values in OTHER_VALUES.items():
        module, constant = name.split(".")
        errors = [shipped]
        for value in values:
            with patch.object(import_module(f"extrap_pipeline.modeling.{module}"), constant, value):
                errors.append([_error(*case) for case in cases])
        table = np.array(errors)
        held_out = [table[table[:, applications != own].mean(axis=1).argmin(), k] for k, own in enumerate(applications)]
        means = [*table[[1, 0, 2]].mean(axis=1), np.mean(held_out)]
        print(f"| `{name}` | {' | '.join(f'{mean:.3f}' for mean in means)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
