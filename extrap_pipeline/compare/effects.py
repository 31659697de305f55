"""What a measured change means at the target scale, by the models from before and after it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..analysis.crossing import first_crossing
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats
from ..program.observations import Observed
from ..program.prediction import as_points, predictions
from ..store.models import StoredModels
from . import alignment
from .baseline import Baseline, Texts
from .significance import Changes

_FARTHEST = 2.0**20  # times the largest run, up to which a crossing is sought
_CLEARLY_STEEPER = 0.45  # in the exponent
_OFFSET_MISFIT = 3.0  # times the noise, within which an added constant explains a change


def assess(
    old: Baseline, new: Baseline, changes: Changes, is_offset: Mask, least: Floats, unscaled: Mapping[str, bool]
) -> tuple[Floats, Texts, Texts]:
    """The sign of each confirmed change, its kind, and the parameter in which its growth has changed.

    Growth has changed where the ratio depends on the scale, no added constant explains it, and the formulas agree. The
    forecasts may then overrule the measured ratio, but only in the direction in which that ratio is heading. So may a
    clearly higher power of a parameter that the target does not scale up.
    """
    before, after = old.forecast[:, 0], new.forecast[:, 0]
    steeper = np.pad((new.orders - old.orders) * changes.slope[:, None], [(0, 0), (0, 1)])
    in_growth = ~is_offset & (np.abs(steeper) > 1e-6).any(axis=1)
    apart = changes.slope * (after - before) > np.expm1(least) * np.minimum(np.abs(before), np.abs(after))
    unseen = (changes.slope > 0) & ((steeper >= _CLEARLY_STEEPER) & [*unscaled.values(), False]).any(axis=1)
    direction = np.where(in_growth & (apart | unseen), changes.slope, changes.direction(least))
    most = np.where(steeper.max(axis=1) > 0, steeper.argmax(axis=1), steeper.argmin(axis=1))
    along = np.array([*unscaled, None], object)[np.where(in_growth, most, -1)]
    return direction, np.where(in_growth, "growth", "level").astype(object), along


def effect_at_target(before: Floats, after: Floats, log_ratio: Floats, sloped: Mask, direction: Floats) -> Floats:
    """New minus old. Where the ratio is the same at all scales it applies to the old forecast, which is less noisy."""
    by_forecasts = (sloped & (np.sign(after - before) == direction)) | (before == 0) | np.isnan(before + after)
    gap = np.nan_to_num(after) - np.nan_to_num(before)
    return np.where(by_forecasts, gap, np.abs(before) * np.expm1(log_ratio))


def offset_explains(old: Observed, new: Observed, changes: Changes) -> Mask:
    """Whether adding a constant to the old values explains a ratio that depends on the scale."""
    sloped = changes.slope != 0
    old, new = old.take(sloped), new.take(sloped)
    both, gap = np.isfinite(old.value + new.value), np.nan_to_num(new.value - old.value)
    unit = np.fmax.reduce(np.abs(old.value) + np.abs(new.value), axis=1, keepdims=True, initial=TINY)
    noise = sum(np.nan_to_num(side.value / unit) ** 2 / np.maximum(side.count, 1) for side in (old, new))
    weights = both / (noise + 1e-12)
    offset = (weights * gap).sum(axis=1, keepdims=True) / np.maximum(weights.sum(axis=1, keepdims=True), TINY)
    misfit = (weights * ((gap - offset) / unit) ** 2).sum(axis=1) / np.maximum(both.sum(axis=1) - 1, 1)
    result = np.zeros(len(sloped), bool)
    result[sloped] = misfit < _OFFSET_MISFIT * changes.variance[sloped]
    return result


def crossings(
    old: StoredModels, new: StoredModels, point: Mapping[str, float], along: str, least: float, slope: Floats
) -> Floats:
    """Where the forecasts of pairs of models cross. Each must be clearly the better one on its side."""
    measured = np.concatenate([alignment.points_of(side.info, [along])[:, 0] for side in (old, new)])
    if measured.min() <= 0:
        return np.full(len(slope), np.nan)

    def forecasts(models: StoredModels, scales: Floats) -> Floats:
        return predictions(models, as_points({name: point[name] for name in models.info.parameters}, along, scales))

    def lead(scales: Floats) -> Floats:
        """How far the side that gains with the scale is ahead."""
        before, after = (np.maximum(forecasts(side, scales), TINY) for side in (old, new))
        return np.asarray(slope[:, None] * (np.log(after) - np.log(before)))

    margin, stop = max(least, 1e-6), measured.max() * _FARTHEST
    behind = first_crossing(lambda scales: lead(scales) < -margin, np.full(len(slope), measured.min()), stop)
    crossing = first_crossing(lambda scales: lead(scales) > 0, np.nan_to_num(behind, nan=stop), stop)
    clearly = lead(np.full((len(slope), 1), stop))[:, 0] > margin
    return np.where(np.isfinite(behind) & clearly, crossing, np.nan)
