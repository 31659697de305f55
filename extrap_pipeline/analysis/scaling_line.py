"""The whole program's time and parallel efficiency along the number of processes.

Both are relative to the smallest run, with the time `T0` at `p0` processes. The speed-up is `T0 / T` under strong
scaling, and that times `p / p0` under weak scaling. The efficiency is the speed-up over the growth in cores.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.settings import Scaling
from ..errors import UsageError
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats, Indices
from ..program.lines import ForecastLine
from ..program.observations import observe
from ..program.prediction import FARTHEST, as_points, forecast_at
from ..store.models import ModelInfo, StoredModels
from .cores import cores_at
from .crossing import first_value, last_value

_WIDEST = 4.0  # the ratio of an interval's ends past which a forecast is no evidence
_LEAST_GAIN = 1.02  # a count is worth its cost only if a smaller run takes so much longer
_CLEAR_RISE = 1.05  # the time must rise so much past its minimum, or that is no optimum
_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class FastestScale:
    """The number of processes at which the time is least, and that time.

    Where the time does not rise again as far as the forecasts are evidence, there is no such number. Then `is_far` is
    true, and `time` is the least up to there.
    """

    processes: float | None
    time: float
    is_far: bool


@dataclass(frozen=True)
class EfficientScale:
    """The largest number of processes that keeps an efficiency, and the same by the ends of the forecast's interval.

    Each is None where it lies past the evidence. Under strong scaling, each is faster than all smaller counts.
    """

    efficiency: float
    processes: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class ScalingLine:
    """The model of the whole program along the parameter `name`, with the others as in `point`."""

    program: StoredModels
    parts: StoredModels  # the call paths that it consists of
    name: str
    point: Mapping[str, float]
    runs: Indices  # (N,) the measured points of the line, as positions in the design, by their count
    measured: Floats  # (N,) their times
    is_straight: bool  # otherwise other parameters change along with the count, and the runs are all that is known
    scaling: Scaling = "weak"

    @classmethod
    def of(cls, program: StoredModels, parts: StoredModels, name: str, at: Mapping[str, float]) -> ScalingLine:
        """The line through `at` with the most runs."""
        info, times = program.info, values_on_design(program)[0]
        points, axis, point = info.design.points, info.parameters.index(name), fullest_line(info, name, at)
        is_straight = len(info.parameters) == 1 or len(np.unique(points[:, axis])) < len(points)
        on_line = np.delete(points == as_points(point), axis, axis=1).all(axis=1) | (not is_straight)
        runs = np.flatnonzero(on_line & np.isfinite(times))
        if (times[runs] <= 0).any():
            raise UsageError(f"The {program.metrics[0]} is 0 or less in some runs, so there is no speed-up.")
        runs = runs[np.argsort(points[runs, axis])]
        if is_straight and len(runs) == 1 and points[runs[0], axis] > points[:, axis].min():
            runs = runs[:0]  # one large run is nothing to count from, so the model gives the whole line
        measured = times[runs] / (points[runs, axis] if info.view.reduce == "sum" else 1)
        return cls(program, parts, name, point, runs, measured, is_straight)

    @property
    def is_summed(self) -> bool:
        """Whether the model is of the sum over the processes, and so must be divided by their number."""
        return self.program.info.view.reduce == "sum"

    @property
    def counts(self) -> Floats:
        """The counts of the line's runs."""
        return self._column[self.runs]

    @property
    def known(self) -> Floats:
        """The counts that were measured on any line, from the first of this one on."""
        counts = np.unique(self._column) if self.is_straight else self.counts
        return counts[counts >= self.counts[0]] if len(self.runs) else counts

    @cached_property
    def _line(self) -> ForecastLine:
        return ForecastLine(self.program, self.point, self.name)

    @property
    def _column(self) -> Floats:
        info = self.program.info
        return info.design.points[:, info.parameters.index(self.name)]

    def points(self, counts: Floats) -> Floats:
        """(Q, P) the points of some counts."""
        if self.is_straight:
            return as_points(self.point, self.name, counts)
        return np.asarray(self.program.info.design.points[self.runs[np.searchsorted(self.counts, counts)]])

    def times(self, counts: Floats) -> Floats:
        """(3, Q) the time and the ends of its interval. Between the runs, the forecast is bent to pass through them."""
        wanted = np.concatenate([self.counts, counts])
        found = self._line(wanted) if self.is_straight else forecast_at(self.program, self.points(wanted))
        values, runs = np.maximum(np.vstack([found.prediction, found.lower, found.upper]), TINY), len(self.runs)
        values /= wanted if self.is_summed else 1
        if not runs:
            return values
        misfit = np.interp(np.log(counts), np.log(self.counts), np.log(self.measured / values[0, :runs]), 0, 0)
        bent = values[:, runs:] * np.exp(misfit)
        return np.where(np.isin(counts, self.counts), bent[0], bent)

    def cores(self, counts: Floats) -> Floats:
        """The cores that some counts occupy."""
        return cores_at(self.parts, self.points(counts), self.name)

    def ideal(self, counts: Floats) -> Floats:
        """What ideal scaling makes of a time of 1 at the first count."""
        cores = self.cores(np.append(self.known[0], counts))
        work = 1 if self.scaling == "strong" else counts / self.known[0]
        return np.asarray(work * cores[0] / cores[1:])

    def efficiencies(self, counts: Floats) -> Floats:
        """(3, Q) the efficiency and the ends of its interval."""
        times = self.times(np.append(self.known[0], counts))
        return np.asarray(times[0, 0] * self.ideal(counts) / times[[0, 2, 1], 1:])

    def evidence_ends(self) -> float:
        """The count past which forecasts are too far from the runs, or too vague, to name a figure."""

        def is_vague(counts: Floats) -> Mask:
            _, lower, upper = self.times(counts)
            return np.asarray(upper > _WIDEST * lower)

        last = float(self.known[-1])
        return (
            self._whole(first_value(is_vague, last, FARTHEST * last) or FARTHEST * last) if self.is_straight else last
        )

    def efficient(self, efficiency: float, end: float) -> EfficientScale:
        """The largest count up to `end` that keeps an efficiency."""
        fastest = self._least_time(end)

        def largest(bound: int) -> float | None:
            def keeps(counts: Floats) -> Mask:
                return np.asarray(self.efficiencies(self._rounded(counts))[bound] * _ROUNDING >= efficiency)

            count = end
            if not keeps(np.array([end]))[0]:
                runs = self.known[keeps(self.known)]  # which the search may step over
                count = self._whole(max([last_value(keeps, self.known[0], end) or self.known[0], *runs]))
            elif self.scaling == "weak" or fastest == end:
                return None
            return self._first_as_fast(min(count, fastest)) if self.scaling == "strong" else count

        return EfficientScale(efficiency, *map(largest, range(3)))

    def fastest(self, end: float) -> FastestScale:
        """The count up to `end` with the least time."""
        best = self._least_time(end)
        times = self.times(np.array([best, end, *self.known[self.known > best]]))[0]
        is_optimum = bool(times.max() > _CLEAR_RISE * times[0])
        return FastestScale(best if is_optimum else None, float(times[0]), not is_optimum)

    def _least_time(self, end: float) -> float:
        """A coarse search over all counts, and a fine one around its best."""
        low, high = self.known[0], end
        for _ in range(2):
            counts = np.union1d(self._rounded(np.geomspace(low, high, 64)), self.known)
            best = int(self.times(counts)[0].argmin())
            low, high = counts[max(best - 1, 0)], counts[min(best + 1, len(counts) - 1)]
        return float(counts[best])

    def _first_as_fast(self, count: float) -> float:
        """The smallest run that takes hardly longer than this count, or else the count."""
        counts = np.append(self.known[self.known < count], count)
        times = self.times(counts)[0]
        return float(counts[(times <= _LEAST_GAIN * times[-1]).argmax()])

    def _rounded(self, counts: Floats) -> Floats:
        """The largest counts up to these that can be run."""
        if not self.is_straight:
            return self.counts.take(np.searchsorted(self.counts, counts * _ROUNDING, "right") - 1, mode="clip")
        return counts if (self.known % 1).any() else np.asarray(np.floor(counts * _ROUNDING))

    def _whole(self, count: float) -> float:
        return float(self._rounded(np.array(count)))


def values_on_design(models: StoredModels) -> Floats:
    """(S, M) the value at each point of the models' design, or NaN."""
    design = models.info.design
    return observe(models).arranged(np.arange(len(models)), design.names, design.full).value


def fullest_line(info: ModelInfo, name: str, at: Mapping[str, float]) -> dict[str, float]:
    """A point with the values of `at`. The others are those with runs at the most counts, and then the largest."""
    lines = np.where(np.equal(info.parameters, name), info.largest[name], info.design.points)
    agrees = [line == at.get(key, line) for key, line in zip(info.parameters, lines.T, strict=True) if key != name]
    chosen = np.all([np.ones(len(lines), bool), *agrees], axis=0)
    lines, runs = np.unique(lines[chosen] if chosen.any() else lines, axis=0, return_counts=True)
    best = lines[np.flatnonzero(runs == runs.max())[-1]].tolist()
    return {key: at.get(key, value) for key, value in zip(info.parameters, best, strict=True)}
