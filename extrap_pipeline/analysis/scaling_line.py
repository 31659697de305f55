"""The whole program's time and parallel efficiency along the number of processes.

Both are relative to the smallest run, with the time `T0` at `p0` processes. The speed-up is `T0 / T` under strong
scaling, and that times `p / p0` under weak scaling. The efficiency is the speed-up over the growth in cores.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..core.settings import Scaling
from ..errors import UsageError
from ..modeling.stats.arrays import TINY
from ..profile import Floats, Indices
from ..program.loading import in_view
from ..program.members import members_of
from ..program.observations import observe
from ..program.prediction import FARTHEST, as_points, forecast_at
from ..store.models import ModelInfo, StoredModels
from ..store.views import is_hybrid
from ..vocabulary import counts_processes
from .cores import cores_at

_MOST_EXACT_MEMBERS, _KNOTS_PER_DOUBLING = 2000, 4
_WIDEST = 4.0  # the ratio of an interval's ends past which a forecast is no evidence
_LEAST_GAIN = 1.02  # a count is worth its cost only if a smaller run takes so much longer
_CLEAR_RISE = 1.05  # the time must rise so much past its minimum, or that is no optimum
_GRID, _FINE_GRID, _REFINEMENTS = 48, 17, 5  # together they place a count to within 0.005%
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
    _at_knots: dict[float, Floats] = field(default_factory=dict)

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
        measured = times[runs] / (points[runs, axis] if is_summed(program) else 1)
        return cls(program, parts, name, point, runs, measured, is_straight)

    @property
    def counts(self) -> Floats:
        """The counts of the line's runs."""
        return self._column[self.runs]

    @cached_property
    def known(self) -> Floats:
        """The counts that were measured on any line, from the first of this one on."""
        counts = np.unique(self._column) if self.is_straight else self.counts
        return counts[counts >= self.counts[0]] if len(self.runs) else counts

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
        values, runs = self._forecast(wanted), len(self.runs)
        values /= wanted if is_summed(self.program) else 1
        if not runs:
            return values
        misfit = np.interp(np.log(counts), np.log(self.counts), np.log(self.measured / values[0, :runs]), 0, 0)
        bent = values[:, runs:] * np.exp(misfit)
        return np.where(np.isin(counts, self.counts), bent[0], bent)

    def _forecast(self, counts: Floats) -> Floats:
        """(3, Q) That of a large sum is interpolated between the runs, the target and a few counts per doubling."""
        if not (self.is_straight and len(counts) and len(members_of(self.program)[0]) > _MOST_EXACT_MEMBERS):
            return np.maximum(np.vstack(forecast_at(self.program, self.points(counts))), TINY)
        steps = np.log2(counts) * _KNOTS_PER_DOUBLING
        around = 2 ** (np.union1d(np.floor(steps), np.ceil(steps)) / _KNOTS_PER_DOUBLING)
        knots = np.union1d(around, np.intersect1d(counts, [*self.known, self.point[self.name]]))
        if new := [knot for knot in knots if knot not in self._at_knots]:
            self._at_knots.update(
                zip(new, np.vstack(forecast_at(self.program, self.points(np.array(new)))).T, strict=True)
            )
        exact = np.log(np.maximum([self._at_knots[knot] for knot in knots], TINY)).T
        return np.exp([np.interp(np.log(counts), np.log(knots), row) for row in exact])

    @cached_property
    def _cores_per_count(self) -> Floats:
        return cores_at(self.parts, self.points(self.known), self.name) / self.known

    def cores(self, counts: Floats) -> Floats:
        """The cores that some counts occupy. One without a run has the threads of the run before it."""
        return counts * self._cores_per_count[np.searchsorted(self.known, counts, "right") - 1]

    def ideal(self, counts: Floats) -> Floats:
        """What ideal scaling makes of a time of 1 at the first count."""
        work = 1 if self.scaling == "strong" else counts / self.known[0]
        return np.asarray(work * self.cores(self.known[:1]) / self.cores(counts))

    def efficiencies(self, counts: Floats, times: Floats) -> Floats:
        """(3, Q) the efficiency and the ends of its interval, from the `times` of counts that start with the first."""
        return np.asarray(times[0, 0] * self.ideal(counts) / times[[0, 2, 1]])

    def limits(self, efficiency: float) -> tuple[float, EfficientScale, FastestScale | None]:
        """Where the evidence ends, the largest count up to there that keeps an efficiency, and the fastest count.

        They are read off a grid of counts, which gets finer around each of them. So few forecasts are needed.
        """
        counts, times = self.known, self.times(self.known)
        wanted = np.geomspace(counts[0], FARTHEST * counts[-1], _GRID)
        for _ in range(_REFINEMENTS if self.is_straight else 0):
            new = np.setdiff1d(wanted if (self.known % 1).any() else wanted.round(), counts)
            order = np.argsort(np.append(counts, new))
            counts, times = np.append(counts, new)[order], np.hstack([times, self.times(new)])[:, order]
            around = counts.take(np.add.outer([-1, 1], self._places(counts, times, efficiency)), mode="clip")
            wanted = np.geomspace(around[0], around[1], _FINE_GRID)
        end, best, *efficient = self._places(counts, times, efficiency)
        time, is_run = times[0, : end + 1], np.isin(counts[: end + 1], self.known)

        def worthwhile(place: int) -> float | None:
            if place == end and (self.scaling == "weak" or best == end):
                return None
            if self.scaling == "weak":
                return float(counts[place])
            as_fast = np.flatnonzero(is_run & (time <= _LEAST_GAIN * time[min(place, best)]))
            return float(counts[min([place, best, *as_fast])])

        run = np.where(is_run, time, np.inf).argmin()
        shown = run if time[run] <= _LEAST_GAIN * time[best] else best
        is_optimum = bool(time[best:].max() > _CLEAR_RISE * time[best])
        fastest = FastestScale(float(counts[shown]), float(time[shown]), False)
        fastest = fastest if is_optimum else FastestScale(None, float(time[best]), True)
        limit = EfficientScale(efficiency, *map(worthwhile, efficient))
        return float(counts[end]), limit, fastest if self.scaling == "strong" else None

    def _places(self, counts: Floats, times: Floats, efficiency: float) -> list[int]:
        """In a grid: the end of the evidence, the least time, and the last count that keeps the efficiency by the
        forecast and by each end of its interval."""
        is_vague = (times[2] > _WIDEST * times[1]) & (counts > self.known[-1])
        end = int(is_vague.argmax()) - 1 if is_vague.any() else len(counts) - 1
        keeps = self.efficiencies(counts, times)[:, : end + 1] * _ROUNDING >= efficiency
        return [end, int(times[0, : end + 1].argmin()), *(int(np.flatnonzero(one).max(initial=0)) for one in keeps)]


def in_wall_time(models: StoredModels) -> StoredModels:
    """The models in a view whose values add up to wall-clock time, or to that times the number of processes."""
    view, name = models.info.view, models.info.design.process_parameter
    wall = replace(view, reduce="wall-clock", inclusive=False)
    is_multiple = name and counts_processes(name) and not is_hybrid(models.store)
    return models if is_multiple and view == replace(wall, reduce="sum") else in_view(models, wall)


def is_summed(models: StoredModels) -> bool:
    """Whether models of one metric are of the sum over the processes, and so must be divided by their number."""
    return models.info.view.reduce == "sum" or models.info.metrics[models.metrics[0]].is_summed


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
