"""The share of the whole program that a model has."""

from __future__ import annotations

import numpy as np

from ..modeling import Forecast
from ..profile import SUM_OF_ALL, Floats
from ..store.models import StoredModels
from . import totals
from .intervals import at_level, interval_of_sum, propagate, trend_points
from .prediction import forecast_at, moments_at, predictions
from .sums import program_model


def total_of(models: StoredModels) -> StoredModels | None:
    """The model of the whole program, if the models of one metric add up to one and no call path was left unfitted."""
    if not totals.adds_up(program := totals.whole_program(models)):
        return None
    is_partial = models.info.selection["callpath"] and not totals.is_total(program).any()
    return None if is_partial else program_model(models)


def shares_of(rows: StoredModels, total: StoredModels | None, points: Floats) -> Forecast:
    """The shares of some rows at points (Q, P). What is concurrent, and what has no total, has NaN."""
    if total is None:
        return Forecast(*np.full((3, len(rows), len(points)), np.nan))
    part, whole = forecast_at(rows, points), predictions(total, points)
    if total.info.metrics[total.metrics[0]].whole == SUM_OF_ALL:
        found = propagate(lambda values: values[0] / (values[0] + values[1]), [part, rest_of(rows, total, points)])
    else:  # a table has measured its total apart from the parts
        found = propagate(lambda values: values[0] / values[1], [part, forecast_at(total, points)])
    with np.errstate(all="ignore"):
        share = np.where(totals.has_share(rows, total)[:, None], part.prediction / whole, np.nan)
    is_whole = np.isclose(share, 1, rtol=1e-9, atol=0)
    lower, upper = np.minimum(found.lower, share), np.maximum(np.minimum(found.upper, 1), share)
    return Forecast(share, np.where(is_whole, share, lower), np.where(is_whole, share, upper))


def measured_shares(rows: StoredModels, total: StoredModels | None) -> Floats:
    """(S,) the shares in the largest run."""
    if total is None or not total.measured[0]:
        return np.full(len(rows), np.nan)
    return np.where(totals.has_share(rows, total), rows.measured / total.measured, np.nan)


def rest_of(parts: StoredModels, whole: StoredModels, points: Floats) -> Forecast:
    """For each of some parts, the forecast of what one sum holds besides it."""
    rest = moments_at(whole, points).without(moments_at(parts, points))
    return at_level(interval_of_sum(rest, trend_points(points, whole.info.design.points)[2]), whole.level)
