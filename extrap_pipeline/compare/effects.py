"""What a measured change means at the target scale, by the models from before and after it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..analysis.crossing import first_crossing
from ..analysis.growth import leading_order
from ..core.calltree.callpaths import CallPaths
from ..core.pmnf.growth import outgrows
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats, Indices
from ..program.observations import Observed
from ..program.prediction import as_points, predictions
from ..store.models import StoredModels
from . import alignment
from .significance import Changes

_FARTHEST = 2.0**20  # times the largest run, up to which a crossing is sought
_OFFSET_MISFIT = 3.0  # times the noise, within which an added constant explains a change


@dataclass(frozen=True)
class Side:
    """One store's models of a metric, and where some call paths stand among them."""

    models: StoredModels
    row: Indices  # -1 for a call path that it lacks

    @classmethod
    def of(cls, models: StoredModels, paths: CallPaths) -> Side:
        """The models of these call paths."""
        return cls(models, paths.positions(models.paths))

    def take(self, rows: NDArray[Any]) -> Side:
        """Some of the call paths."""
        return Side(self.models, self.row[rows])

    def predict(self, point: Mapping[str, float], along: str | None = None, scales: Floats | None = None) -> Floats:
        """At a point (S, 1), or at `scales` (S, Q). NaN for a call path that it lacks."""
        own, present = {name: point.get(name, value) for name, value in self.models.info.largest.items()}, self.row >= 0
        values = np.full((len(present), 1 if scales is None else scales.shape[-1]), np.nan)
        if present.any():
            points = as_points(own, along, None if scales is None else scales[present])
            values[present] = predictions(self.models.take(self.row[present]), points)
        return values

    @property
    def formulas(self) -> pa.Array:
        """The text of each formula; null for a call path that it lacks."""
        return self.models.column("formula").take(pa.array(self.row, mask=self.row < 0))


@dataclass(frozen=True)
class Assessment:
    """S changes, as if all were confirmed."""

    direction: Floats  # 1 for higher, -1 for lower, 0 for a change below the threshold
    in_growth: Mask  # otherwise it is one of level
    before: Floats  # the forecasts at the target
    after: Floats


def assess(
    old: Side, new: Side, changes: Changes, is_offset: Mask, point: Mapping[str, float], least: float
) -> Assessment:
    """Growth has changed where the ratio depends on the scale, no added constant explains it, and the formulas agree.

    The forecasts may then overrule the measured ratio, but only in the direction in which that ratio is heading.
    """
    before, after = old.predict(point)[:, 0], new.predict(point)[:, 0]
    in_growth = (changes.slope != 0) & ~is_offset & _grow_differently(old, new)
    apart = np.abs(after - before) > np.expm1(least) * np.minimum(np.abs(before), np.abs(after))
    overruled = in_growth & apart & (np.sign(after - before) == changes.slope)
    return Assessment(np.where(overruled, changes.slope, changes.direction(least)), in_growth, before, after)


def effect_at_target(before: Floats, after: Floats, log_ratio: Floats, sloped: Mask, direction: Floats) -> Floats:
    """New minus old. Where the ratio is the same at all scales it applies to the old forecast, which is less noisy."""
    by_forecasts = ((sloped | (before == 0)) & (np.sign(after - before) == direction)) | np.isnan(before + after)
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


def crossings(old: Side, new: Side, point: Mapping[str, float], along: str, least: float, slope: Floats) -> Floats:
    """Where the forecasts cross, from the smallest run on. Each must be clearly the better one on its side."""
    measured = np.concatenate([alignment.all_points([side.models], [along])[:, 0] for side in (old, new)])
    if measured.min() <= 0:
        return np.full(len(slope), np.nan)

    def lead(scales: Floats) -> Floats:
        """How far the side that gains with the scale is ahead."""
        before, after = (np.maximum(side.predict(point, along, scales), TINY) for side in (old, new))
        return np.asarray(slope[:, None] * (np.log(after) - np.log(before)))

    margin, stop = max(least, 1e-6), measured.max() * _FARTHEST
    behind = first_crossing(lambda scales: lead(scales) < -margin, np.full(len(slope), measured.min()), stop)
    crossing = first_crossing(lambda scales: lead(scales) > 0, np.nan_to_num(behind, nan=stop), stop)
    clearly = lead(np.full((len(slope), 1), stop))[:, 0] > margin
    return np.where(np.isfinite(behind) & clearly, crossing, np.nan)


def _grow_differently(old: Side, new: Side) -> Mask:
    """Whether the formulas' leading terms differ in a parameter. It is assumed where the parameters differ."""
    names = [side.models.info.parameters for side in (old, new)]
    differ = np.full(len(old.row), set(names[0]) != set(names[1]))
    for name in set(names[0]) & set(names[1]):
        one, two = (
            leading_order(side.models.formulas, own.index(name))[side.row]
            for side, own in zip((old, new), names, strict=True)
        )
        differ |= outgrows(one, two) | outgrows(two, one)
    return differ
