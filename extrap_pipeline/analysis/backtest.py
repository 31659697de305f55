"""How well the modeler predicts a user's own largest runs when they are hidden from it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from .. import modeling
from ..core.workers import Executor
from ..errors import UsageError
from ..fitting.batches import FitPlan, fit_batch, plan_fit
from ..fitting.cutting import MetricPiece, fitting_seconds
from ..modeling.stats.arrays import Mask
from ..modeling.stats.repetitions import combine
from ..profile import Floats
from ..results import Backtest
from ..store import Store
from ..store.design import Design
from ..store.models import ModelInfo

FEWEST_VALUES = 4
_EXACT = 1e-9


def hidden_values(design: Design) -> dict[str, float]:
    """The largest value of each parameter that has enough others left to fit."""
    columns = {name: np.unique(column) for name, column in zip(design.parameters, design.points.T, strict=True)}
    hidden = {name: float(values[-1]) for name, values in columns.items() if len(values) >= FEWEST_VALUES}
    if not hidden:
        raise UsageError(f"A backtest needs a parameter with {FEWEST_VALUES} or more values. Add runs at other scales.")
    return hidden


def backtest(store: Store, info: ModelInfo, executor: Executor) -> list[Backtest]:
    """Fit without the runs at the `hidden_values`, and compare the predictions for them with what was measured."""
    values, points = hidden_values(info.design), info.design.points
    hidden = np.any([points[:, info.parameters.index(name)] == value for name, value in values.items()], axis=0)
    plan, batches, _ = plan_fit(store, info, store.staging.absolute())
    predict = partial(_predict_hidden, plan, hidden)
    outcomes = defaultdict(list)
    for result in executor.map(predict, batches, "Backtesting", fitting_seconds(batches)):
        for metric, outcome in result:
            outcomes[metric].append(outcome)
    return [_score(metric, values, np.hstack(outcome)) for metric, outcome in outcomes.items()]


def _predict_hidden(plan: FitPlan, hidden_points: Mask, batch: Sequence[MetricPiece]) -> Sequence[tuple[str, Floats]]:
    """For each block: the truth, the prediction and its bounds, shaped (4, N). Values of 0 have no relative error."""
    outcomes = []
    for block in fit_batch(plan, batch, hidden_points):
        if (hidden := hidden_points[block.points]).any():
            at = plan.info.design.points[block.points[hidden]]
            forecast = modeling.forecast(block.fits.formulas, block.fits.forecast, at)
            truth = combine(block.values[:, hidden], plan.info.settings.measure)
            outcome = np.array([truth, forecast.prediction, forecast.lower, forecast.upper])
            usable = (np.abs(truth) > 0) & np.isfinite(outcome).all(axis=0)
            for n in np.unique(block.group[usable.any(axis=1)]).tolist():
                outcomes.append((block.metrics[n], outcome[:, usable & (block.group == n)[:, None]]))
    return outcomes


def _score(metric: str, hidden: dict[str, float], outcome: Floats) -> Backtest:
    truth, prediction, lower, upper = outcome
    size, error = np.abs(truth), np.abs(prediction - truth)
    return Backtest(
        metric=metric,
        hidden=hidden,
        predictions=len(truth),
        median_error=float(np.median(error / size)),
        weighted_error=float(error.sum() / size.sum()),
        cover=float(np.mean((lower - _EXACT * size <= truth) & (truth <= upper + _EXACT * size))),
        median_width=float(np.median((upper - lower) / size)),
    )
