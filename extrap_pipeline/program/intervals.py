"""The intervals of sums, and of values that are computed from forecasts. report/scripts/sums.js is the twin.

docs/sums.md explains the method.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..modeling import Forecast, probability_within, relative_reach
from ..profile import Floats
from .members import Ranges

CORRELATION = 0.4
"""Of the errors by which two members are forecast too high. Those by which they are too low count as shared."""
USUAL_REACH = 0.7
"""How far the intervals of real totals reach up on the ln scale, for each doubling past the runs."""
TREND_WEIGHT = 1.5
"""By so many times its distance above the trend of the measured totals, the upper end of a sum comes down."""
LEAST_SKEW = 1.5
"""The upper end stays so many times as far away as the members' errors alone would put the lower one."""
STEADY = 0.2
"""A sum that bends less than this share of what independent members would make it has errors that cancel."""
LEAST_WIDTH = 0.3
"""The share of its width that the interval of such a sum keeps at least."""
_PLACES = 5  # at which bends are sought. With fewer measured values, a sum is often straight by chance.
_LARGEST = 1e150  # its square is finite


@dataclass(frozen=True)
class Moments:
    """What the interval of S sums at Q points needs to know of their members. Each is shaped (S, Q)."""

    value: Floats
    size: Floats  # the absolute value, or `down` if the interval has both signs
    up: Floats  # from the value to the upper end of the 95% interval
    reach: Floats  # the same on the ln scale, times the size
    down: Floats
    down_squares: Floats
    near: Floats  # the value at the nearest point of the measured range, where forecasts follow the measurements
    back: Floats  # the value one step before that
    highest: Floats  # the highest upper end of any member

    @classmethod
    def of(cls, forecast: Forecast, near: Floats, back: Floats) -> Moments:
        """Of single models, from their 95% intervals. One without a forecast counts as 0."""
        value, lower, upper, near, back = map(np.nan_to_num, (*forecast, near, back))
        up, down = np.minimum([upper - value, value - lower], _LARGEST)
        size = np.maximum(np.abs(value), down) + 1 / _LARGEST
        return cls(value, size, up, size * np.log1p(up / size), down, down**2, near, back, value + up)

    def added(self, ranges: Ranges) -> Moments:
        """Those of sums of these."""
        *adding, highest = vars(self).values()
        return Moments(*map(ranges.reduce, adding), *[ranges.reduce(highest, np.maximum)])

    def without(self, part: Moments) -> Moments:
        """Those of what remains of these sums without some of their members."""
        pairs = zip(vars(self).values(), vars(part).values(), strict=True)
        rest = Moments(*(np.maximum(whole - own, 0) for whole, own in pairs))
        return replace(rest, highest=rest.value)


def trend_points(points: Floats, measured: Floats) -> tuple[Floats, Floats, Floats]:
    """For `points` (..., P): the nearest point of the `measured` range, one behind it, and the number of such steps.

    The step points away from the target, and at most halves a parameter. Inside the range there are no steps to go.
    """
    first, last = measured.min(axis=0), measured.max(axis=0)
    near = np.clip(points, first, last)
    with np.errstate(all="ignore"):
        ahead = np.where((points > last) & (last > 0), np.log(points / last), 0)
        steps = (ahead / np.log(last / np.maximum(first, last / 2))).max(axis=-1, initial=0, where=ahead > 0)
        return near, near * np.exp(-np.nan_to_num(ahead / steps[..., None])), steps


def steadiness(predict: Callable[[Floats], Floats], ranges: Ranges, measured: Floats) -> Floats:
    """(G,) the factor for the widths of sums. `predict` gives their members' values at points in the `measured` range.

    Where time only moves between members, as from work to waiting, each bends and their sum does not.
    """
    if max((len(np.unique(column)) for column in measured.T), default=0) < _PLACES:
        return np.ones(len(ranges))
    first, last, place = measured.min(axis=0), measured.max(axis=0), np.linspace(0, 1, _PLACES)[:, None]
    with np.errstate(all="ignore"):
        points = np.where(first > 0, first * (last / first) ** place, first + (last - first) * place)
    values = np.nan_to_num(predict(points)).clip(1 / _LARGEST, _LARGEST)
    totals = ranges.reduce(values)
    own = (np.diff(np.log(totals), 2) ** 2).sum(axis=1)
    bends = np.diff(np.log(values), 2) * values[:, 1:-1] * (values > 1 / _LARGEST).all(axis=1, keepdims=True)
    expected = (ranges.reduce(bends**2) / totals[:, 1:-1] ** 2).sum(axis=1)
    return np.asarray(np.sqrt((own + 1e-6) / (STEADY**2 * expected + 1e-6)).clip(LEAST_WIDTH, 1))


def interval_of_sum(sums: Moments, steps: Floats, steady: Floats | float = 1.0) -> Forecast:
    """The sums with their 95% intervals.

    Where a sum lies above the trend of the measured totals, both ends move toward that trend. The interval never
    leaves the added ends. Unless the sum is `steady`, it allows any one member its upper end.
    """
    value, size = sums.value, np.maximum(sums.size, 1 / _LARGEST)
    with np.errstate(all="ignore"):
        down = steady * np.sqrt(CORRELATION * sums.down**2 + (1 - CORRELATION) * sums.down_squares)
        trend = sums.near * (sums.near / sums.back) ** steps
        has_trend = (steps > 0) & (np.minimum(sums.near, sums.back) > 0) & (value > down)
        pull = np.where(has_trend, np.minimum(trend / value, 1), 1)
        shared = np.sqrt(sums.reach / size * USUAL_REACH * (steps + 0.5))  # the geometric mean of the two reaches
        least = np.maximum(sums.highest - value, LEAST_SKEW * down)
        up = np.minimum(np.maximum(size * np.expm1(shared + TREND_WEIGHT * np.log(pull)), least), sums.up)
    return Forecast(value, np.maximum((value - down) * pull, value - sums.down), value + up * steady)


def at_level(forecast: Forecast, level: float) -> Forecast:
    """A forecast with 95% intervals at another level. An end is moved on the ln scale where it is positive."""
    value, reach = forecast.prediction, relative_reach(level)
    with np.errstate(all="ignore"):
        lower, upper = (
            np.where(np.minimum(value, end) > 0, value * (end / value) ** reach, value + (end - value) * reach)
            for end in (forecast.lower, forecast.upper)
        )
    return Forecast(value, np.where(forecast.lower < 0, lower, np.maximum(lower, 0)), upper)


def probability_below(forecast: Forecast, limit: Floats | float, level: float) -> Floats:
    """The probability that the true value is at most `limit`, from a forecast with intervals of this level."""
    value = forecast.prediction
    end = np.where(limit < value, forecast.lower, forecast.upper)
    with np.errstate(all="ignore"):
        on_ln_scale = np.log(limit / value) / np.abs(np.log(end / value))
        is_positive = np.minimum(np.minimum(value, end), limit) > 0
        reach = np.where(is_positive, on_ln_scale, (limit - value) / np.abs(end - value))
    return probability_within(np.where((limit == value) & (end == value), np.inf, reach * relative_reach(level)))


def propagate(function: Callable[[Sequence[Floats]], Floats], operands: Sequence[Forecast]) -> Forecast:
    """A function of forecasts whose errors are independent.

    Each operand is moved to its ends, and the effects add in squares. An end never lies beyond the value that the
    function has with all operands at their ends, so a share stays between 0 and 1.
    """
    values = [operand.prediction for operand in operands]
    ends = []
    with np.errstate(all="ignore"):
        result = function(values)
        for side in -1, 1:
            squares, corner = np.zeros(result.shape), []
            for k, operand in enumerate(operands):
                low, high = (
                    side * (function([*values[:k], end, *values[k + 1 :]]) - result)
                    for end in (operand.lower, operand.upper)
                )
                squares = squares + np.maximum(np.maximum(low, high), 0) ** 2
                corner.append(np.where(high > low, operand.upper, operand.lower))
            reach = np.fmin(np.sqrt(squares), np.abs(function(corner) - result))
            ends.append(result + side * reach)
    return Forecast(result, *ends)
