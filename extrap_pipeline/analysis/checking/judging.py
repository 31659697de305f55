"""The verdict of one rule on some models. It rests on their formulas, credible growth and forecasts alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ... import modeling
from ...core.pmnf import Flag
from ...core.settings import LEVEL
from ...modeling.stats.arrays import Mask
from ...profile import Floats, Indices
from ...program.intervals import probability_below
from ...program.loading import with_settings
from ...program.members import SummedModels
from ...program.prediction import as_points, forecast_at
from ...store.models import StoredModels
from ..growth import leading_order, order_texts
from .orders import APPROXIMATE, BETTER, INCONCLUSIVE, MATCH, MISMATCH, Expectation, Summands

FEWEST_VALUES = 4
"""A parameter with fewer measured values gives no verdict. For a mismatch, one fewer is enough."""
MOST_HIDDEN = 1 / 3
"""Growth past the limit could hide in a series whose interval at the largest run reaches this share above its value."""

REASONS = (
    None,
    "too few values of a parameter were measured",
    "the noise could hide growth past the limit",
    "it seems to grow past the limit, but the noise could explain that",
    "it grows in a parameter that the expectation does not name",
    "it grows faster than any formula of the search space",
    "the budget lies inside the prediction's interval",
    "the measured runs exceed the budget already, and it does not fall",
)
_FEW, _NOISY, _UNSURE, _UNNAMED, _TOO_STEEP, _STRADDLES, _EXCEEDED = range(1, len(REASONS))


@dataclass(frozen=True)
class Judgement:
    """Verdicts on S models of one metric."""

    verdict: Indices  # positions in `VERDICTS`
    reason: Indices  # positions in `REASONS`
    divergence: pa.Array  # null for a budget
    forecast: modeling.Forecast | None = None  # (S, 1) at a budget's point
    probability: Floats | None = None  # that the budget is kept


def judge_growth(models: StoredModels, expected: Expectation) -> Judgement:
    """The verdict is that on the formula, unless the credible range of growth leaves it open."""
    slowest, fastest = models.growth_bounds
    now = forecast_at(replace(models, level=LEVEL), as_points(models.info.largest))
    value, margin = now.prediction[:, 0], (now.upper - now.prediction)[:, 0]
    # Any constant outgrows an expectation that falls, so there it must be more than the noise.
    summands = Summands.of(models.formulas, margin * expected.falls)
    sign = -1 if models.info.metrics[models.metrics[0]].is_rate and models.info.parameters else 1
    if sign < 0:  # a rate is judged by the leading growth of its inverse
        own = np.stack([leading_order(models.formulas, k) for k in range(len(expected.judged))], axis=1)
        summands, expected = Summands(-own[:, None], np.ones((len(own), 1), bool)), expected.mirrored()
        slowest, fastest = -fastest, -slowest
    verdict, divergence = expected.judge(summands)
    is_zero = (models.formulas.constant == 0) & ~models.formulas.coefficients.any(axis=1)
    verdict[is_zero & (verdict != MATCH)] = BETTER
    fails = verdict == MISMATCH

    unnamed = ~expected.orders.any(axis=(0, 2)) & expected.orders.any()
    reason = np.where(fails & (divergence[:, unnamed, 0] > 0).any(axis=1), _UNNAMED, 0)
    doubts = {
        _FEW: _measured_values(models, expected.judged) < FEWEST_VALUES - fails,
        _UNSURE: fails & (expected.judge(summands.at_most(slowest))[0] != MISMATCH),
        _TOO_STEEP: ~fails & (models.flags & Flag.GROWTH_BEYOND_SEARCH_SPACE != 0),
        _NOISY: ~fails & expected.past_limit(fastest) & (margin > MOST_HIDDEN * np.abs(value)) & ~is_zero,
    }
    doubt = np.select(list(doubts.values()), list(doubts), 0)
    texts = order_texts(sign * divergence, models.info.parameters)
    return Judgement(np.where(doubt, INCONCLUSIVE, verdict), np.where(doubt, doubt, reason), texts)


def judge_budget(models: StoredModels, budget: float, point: Mapping[str, float]) -> Judgement:
    """Hold the forecast at `point` against the budget.

    Any interval reaches down to the budget at some distance. That does not excuse a series which is above the budget
    where it was measured, and is not forecast to fall.
    """
    measured, limit = models.info.design.points, budget + 1e-9 * abs(budget)
    there = forecast_at(models, as_points(point))
    nearest = forecast_at(models, np.clip(as_points(point), measured.min(axis=0), measured.max(axis=0))).lower[:, 0]
    upper, prediction, lower = (values[:, 0] for values in (there.upper, there.prediction, there.lower))
    exceeded = (nearest > limit) & (prediction >= nearest)
    within = [upper <= limit, prediction <= limit, (lower <= limit) & ~exceeded]
    verdict = np.select(within, [MATCH, APPROXIMATE, INCONCLUSIVE], MISMATCH)
    reason = np.where((lower <= limit) & (upper > limit), np.where(exceeded, _EXCEEDED, _STRADDLES), 0)
    probability = probability_below(there, limit, models.level)[:, 0]
    return Judgement(verdict, reason, pa.nulls(len(models), pa.string()), there, probability)


def with_expected_shapes(models: StoredModels, expected: Expectation) -> StoredModels:
    """Let the modeler try the expected factors that it has not searched, such as `n^2.8074`.

    A series that takes one of them gets that fit, which is not stored. All others keep their stored model.
    """
    settings, factors = models.info.settings, {(poly, log) for poly, log in expected.orders.reshape(-1, 2).tolist()}
    extra = sorted(factor for factor in factors if any(factor) and not modeling.searches(settings, *factor))
    if not extra:
        return models
    fitted = with_settings(models, replace(settings, extra_shapes=(*settings.extra_shapes, *extra)))
    if fitted.info.parameters != models.info.parameters:  # runs were added or removed since
        return models
    summands, row = Summands.of(fitted.formulas), models.paths.positions(fitted.paths)
    distance = np.abs(summands.orders[..., None, :] - np.array(extra)).sum(axis=-1).min(axis=(2, 3))
    takes = (row >= 0) & np.asarray(((distance < 1e-9) & summands.counted).any(axis=1))[row]
    if isinstance(fitted, SummedModels):  # the sums come with their members
        return fitted.take(row) if takes.any() and (row >= 0).all() else models
    own = fitted.table.take(np.maximum(row, 0))
    own = own.set_column(own.schema.get_field_index("node"), "node", models.table["node"])  # the trees differ
    both = replace(models, table=pa.concat_tables([models.table, own]))
    return both.take(np.arange(len(models)) + takes * len(models))


def _measured_values(models: StoredModels, judged: Mask) -> Indices:
    """For each series, at how many values the judged parameter with the fewest was measured."""
    in_design = min((len(np.unique(column)) for column in models.info.design.points.T[judged]), default=1)
    return np.asarray(models.column("points"), dtype=np.int64).clip(max=in_design)
