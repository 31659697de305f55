"""Speed-up, parallel efficiency and core hours of the whole program, and the call paths that scale worst."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ..core.answer import Answer, Facts
from ..core.settings import Scaling
from ..core.text import number
from ..errors import ExtrapError, UsageError, listing
from ..modeling.stats.arrays import TINY
from ..profile import Floats
from ..program import sums, totals
from ..program.direction import GAIN, direction_of
from ..program.prediction import REACH, as_points, predictions
from ..store.columns import finite, lists
from ..store.models import StoredModels, time_metric
from ..vocabulary import seconds_in
from .scaling_kind import ScalingClue, kind_of_scaling
from .scaling_line import EfficientScale, FastestScale, ScalingLine, in_wall_time, is_summed, values_on_design

LEAST_EFFICIENCY = 0.5
_FALLEN = 0.98
_LOSSES, _LEAST_LOSS = 3, 0.005


@dataclass(frozen=True)
class SpeedupFacts(Facts):
    """What holds for all numbers of processes."""

    scaling: Scaling
    reason: str  # what speaks for that kind, such as "the time falls throughout"
    parameter: str  # that counts the processes
    at: dict[str, float]  # the other parameters, unless they change along with it
    formula: str  # of the whole program's time
    evidence_ends: float  # past this count, forecasts are too far from the runs or too vague to name a figure
    efficient: EfficientScale
    fastest: FastestScale | None  # None under weak scaling
    level: float  # of the intervals, in percent
    warnings: list[str]


@dataclass(frozen=True)
class Loss:
    """A call path that scales worse than ideally, and the share of the whole time that this costs."""

    callpath: str
    share: float


@dataclass(frozen=True)
class ScalingStep:
    """The whole program at one number of processes. What was measured has no interval."""

    processes: float
    time: float
    speedup: float | None
    efficiency: float | None
    cores: float
    core_hours: float | None
    measured: bool
    lower: float | None
    upper: float | None
    efficiency_lower: float | None
    efficiency_upper: float | None
    largest_efficient: bool
    fastest: bool
    losses: list[Loss] = field(metadata={"item": Loss})


Speedups = Answer[SpeedupFacts, ScalingStep]


def if_strong(models: StoredModels, at: Mapping[str, float]) -> Speedups | None:
    """`speedup`, if these are models of the time under strong scaling. If it never falls, no measurement is read."""
    info, program, name = models.info, totals.whole_program(models), models.info.design.resource_parameter
    if name is None or models.metrics != [time_metric(info.metrics)] or not totals.adds_up(program):
        return None
    counts = np.unique(info.design.points[:, info.parameters.index(name)])
    others = {key: value for key, value in at.items() if key != name}
    times = np.nansum(predictions(program, as_points(info.largest | others, name, counts)), axis=0)
    if counts[0] > 0 and is_summed(models):
        times /= counts
    if info.view.scaling == "strong" or times.min() < _FALLEN * times[0]:
        with suppress(ExtrapError):  # the kind may be unknown or the runs gone, and the models still give a ranking
            answer = speedup(models, others)
            return answer if answer.facts.scaling == "strong" else None
    return None


def speedup(
    models: StoredModels,
    at: Mapping[str, float] | None = None,
    scaling: Scaling | None = None,
    efficiency: float = LEAST_EFFICIENCY,
    callpath: Sequence[str] = (),
) -> Speedups:
    """One row for each measured count, each doubling up to the target, and the counts that the facts name.

    `models` are those of all call paths of a time. `at` has the target count and the other parameters, or some of
    them. Without `scaling`, the runs must tell the kind. With `callpath`, the sum of some call paths stands for the
    program.
    """
    info, at = models.info, at or {}
    if (name := info.design.resource_parameter) is None:
        raise UsageError(
            "A speed-up needs runs at several numbers of processes, and these vary in "
            f"{listing(info.parameters) or 'nothing'}. If a parameter counts the processes, name it with --processes."
        )
    if (least := info.design.points[:, info.parameters.index(name)].min()) <= 0:
        raise UsageError(f"{name} is {least:g} in some runs, so it counts no processes. See --processes.")
    if direction_of(models, models.metrics[0]) == GAIN:
        raise UsageError(f"A speed-up compares times, and {models.metrics[0]} is a rate. Choose another --metric.")
    models = in_wall_time(models).selected(callpath)
    parts, program = totals.parts_of_program(models), sums.program_model(models)
    line = ScalingLine.of(program, parts, name, at)
    if scaling := scaling or info.view.scaling:
        kind = ScalingClue(scaling, "--scaling says so")
    else:
        kind = kind_of_scaling(line if len(line.runs) > 1 else ScalingLine.of(program, parts, name, {}))
    line = replace(line, scaling=kind.scaling)
    end, efficient, fastest = line.limits(efficiency)
    named = [count for count in (efficient.processes, fastest and fastest.processes) if count]
    counts, formula = _counts(line, at.get(name), end, named), program.column("formula")[0].as_py()
    facts = SpeedupFacts(
        view=str(replace(models.info.view, reduce="wall-clock")),
        units=program.units,
        largest_run=info.largest,
        scaling=kind.scaling,
        reason=kind.reason,
        parameter=name,
        at={other: value for other, value in line.point.items() if other != name and line.is_straight},
        formula=f"({formula}) / {name}" if is_summed(models) else formula,
        evidence_ends=end,
        level=models.level,
        efficient=efficient,
        fastest=fastest,
        warnings=list(_warnings(line, counts[-1], end)),
    )
    return Answer(_rows(line, counts, facts), facts, ScalingStep)


def _counts(line: ScalingLine, target: float | None, end: float, named: list[float]) -> Floats:
    """The counts of the runs, the named ones, and powers of two up to the target."""
    known = line.known
    if not line.is_straight:
        return known
    if target and target < known[0]:
        raise UsageError(f"--at {line.name}={target:g} is below the smallest run, which speed-ups count from.")
    last = target or max([min(REACH * known[-1], max(end, 4 * known[-1])), *named])
    powers = 2.0 ** np.arange(np.floor(np.log2(known[-1])) + 1, np.floor(np.log2(last)) + 1)
    return np.unique([*known, *powers, *named, *([target] if target else [])])


def _rows(line: ScalingLine, counts: Floats, facts: SpeedupFacts) -> pa.Table:
    times, measured = line.times(counts), np.isin(counts, line.counts)
    efficiencies = line.efficiencies(counts, times)
    ((metric, unit),) = facts.units.items()
    seconds = seconds_in(metric, unit) or np.nan
    efficiencies[times[[0, 2, 1]] <= TINY] = np.nan  # a forecast of 0 gives none
    names = "lower", "upper", "efficiency_lower", "efficiency_upper"
    occupied = line.cores(counts)
    bounds = zip(names, (*times[1:], *efficiencies[1:]), strict=True)
    columns = {
        "processes": counts,
        "time": times[0],
        "speedup": finite(efficiencies[0] * occupied / occupied[0]),
        "efficiency": finite(efficiencies[0]),
        "cores": occupied,
        "core_hours": finite(times[0] * seconds / 3600 * occupied),
        "measured": measured,
        **{key: finite(np.where(measured, np.nan, values)) for key, values in bounds},
        "largest_efficient": counts == facts.efficient.processes,
        "fastest": counts == (facts.fastest and facts.fastest.processes),
        "losses": _losses(line, counts),
    }
    return pa.table(columns)


def _losses(line: ScalingLine, counts: Floats) -> pa.Array:
    """For each count, the call paths whose time is most above what ideal scaling makes of their first."""
    parts = line.parts
    to_cost = 1 / line.ideal(counts) / (counts if is_summed(parts) else 1)
    costs = np.nan_to_num(predictions(parts, line.points(counts))) * to_cost  # ideal scaling keeps these constant
    if len(line.runs):  # up to the last run, the measured values and the lines between them
        inside, runs = counts <= line.counts[-1], np.nan_to_num(values_on_design(parts)[:, line.runs])
        weights = [np.interp(counts[inside], line.counts, one) for one in np.eye(len(line.runs))]
        costs[:, inside] = runs * to_cost[np.isin(counts, line.counts)] @ weights
    shares = ((costs - costs[:, :1]) / np.maximum(costs.sum(axis=0), TINY)).T
    rows = np.argsort(-shares, axis=1, kind="stable")[:, :_LOSSES]
    shares = np.take_along_axis(shares, rows, axis=1)
    listed = (shares >= _LEAST_LOSS) & (len(parts) > 1)
    fields = [parts.paths.take(rows[listed]).text(), pa.array(shares[listed])]
    return lists(listed.sum(axis=1), pa.StructArray.from_arrays(fields, ["callpath", "share"]))


def _warnings(line: ScalingLine, last: float, end: float) -> Iterator[str]:
    if not line.parts.info.design.is_named_as_resource(line.name):
        yield f"{line.name} is taken to count the processes. If it is a size, `solve` answers how large it may be."
    if not line.is_straight:
        yield f"Other parameters change along with {line.name}, so nothing is forecast, and --at is not used."
    elif last > end:
        yield f"Past {line.name}={number(end)} the forecasts are far from the runs, or too vague to plan with."
    if globs := line.parts.info.selection["callpath"]:
        yield f"Only the call paths like {listing(globs)} were modeled, so they stand for the whole program."
