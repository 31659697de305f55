"""Ranking the models of one metric, by their value at a target or by their growth."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.answer import Answer, Facts
from ..core.pmnf import Flag
from ..core.settings import Grouping
from ..modeling.stats.arrays import Mask
from ..profile import Floats, Indices
from ..program import totals
from ..program.members import SummedModels, members_of
from ..program.prediction import as_points, describe, forecast_at, predictions
from ..program.shares import measured_shares, total_of
from ..program.sums import summed_by
from ..program.targets import scaled_parameter
from ..store.columns import finite
from ..store.models import ModelInfo, StoredModels
from . import serial, speedup
from .crossing import STEP, first_crossing, scan
from .growth import growth_column, is_always_zero
from .predicting import forecast_columns
from .readings import runner_ups
from .scaling_line import FastestScale
from .speedup_findings import findings

HORIZON = 64
"""A ranking by growth looks this many times past the largest run, and twice past it in the other parameters."""
NEGLIGIBLE = 0.005
"""What has less than this share of the program both now and there is negligible."""
EXPLAINED = 100
"""So many of the first places get the scale at which they overtake today's leader."""
CROSSING_REACH = 1024
"""That scale is sought up to so many times the largest run, or up to the target if that is larger."""
_FARTHEST = 2.0**64


@dataclass(frozen=True)
class ProgramTotal:
    """The sums over the whole program: at the largest run, and at the target if there is one."""

    measured: float | None = None
    prediction: float | None = None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class RankFacts(Facts):
    """How the rows were ranked, and the program that they are part of."""

    at: dict[str, float] | None  # None for a ranking by growth
    along: str | None
    by: Grouping
    by_risk: bool
    ranked: int
    always_zero: int  # of those
    leader: str  # in the largest run
    total: ProgramTotal
    level: float  # of the intervals, in percent
    fastest: FastestScale | None
    scaling: list[str]  # under strong scaling, what `speedup` finds
    serial_parts: list[serial.SerialPart]


@dataclass(frozen=True)
class Place:
    """One call path, region or kind in a ranking."""

    rank: int
    callpath: str
    formula: str
    growth: str | None
    runner_up: str | None
    always_zero: bool
    flags: list[str]
    is_group: bool
    outgrow_probability: float | None
    measured: float | None
    measured_share: float | None
    slowest: float | None
    overtakes_at: float | None
    members: int = 1
    leading_member: str = ""
    negligible: bool = False
    prediction: float | None = None
    lower: float | None = None
    upper: float | None = None
    formula_value: float | None = None
    runner_up_value: float | None = None
    share: float | None = None
    share_lower: float | None = None
    share_upper: float | None = None
    separated: bool = True


Ranking = Answer[RankFacts, Place]


def rank(
    models: StoredModels,
    point: Mapping[str, float] | None = None,
    callpath: Sequence[str] = (),
    by: Grouping = "callpath",
    along: str | None = None,
    top: int | None = None,
    by_risk: bool = False,
) -> Ranking:
    """Rank models of one metric. Shares are of the whole program, whichever call paths are selected.

    `by_risk` orders by the worse end of the interval at the point. Of a rate, the lowest values come first.
    """
    info, along, total = models.info, scaled_parameter(models.info, along), total_of(models)
    ranked, program = summed_by(_candidates(models, callpath, by), by), totals.whole_program(models)
    target = as_points(point or horizon(info, along))
    sign = -1 if info.metrics[models.metrics[0]].is_rate else 1
    if point:
        prediction, lower, upper = (sign * values[:, 0] for values in forecast_at(ranked, target))
        best, worst = np.minimum(lower, upper), np.maximum(lower, upper)
        order = np.argsort(-(worst if by_risk else prediction), kind="stable")[:top]
        rows, places = ranked.take(order), _possible_places(best, worst)
        numbers = forecast_columns(rows, total, target) | {name: values[order] for name, values in places.items()}
        numbers["runner_up_value"] = _runner_up_values(rows, target)
    else:
        far = predictions(ranked, target)[:, 0]
        negligible = is_negligible(ranked, program, along, far)
        order = order_by_growth(ranked, along, far, negligible)[::sign][:top]
        rows, numbers = ranked.take(order), {"negligible": negligible[order]}
    leader = _leader(totals.without_groups(ranked))
    numbers = {"measured": rows.measured, "measured_share": measured_shares(rows, total), **numbers}
    numbers["slowest"] = serial.slowest(rows)
    columns = {
        "rank": pa.array(np.arange(1, len(rows) + 1)),
        **{name: rows.column(name) for name in ("callpath", "metric", "formula")},
        "growth": growth_column(rows, along),
        "runner_up": rows.column("runner_up"),
        "always_zero": is_always_zero(rows),
        "flags": rows.column("flags"),
        "is_group": totals.is_group(rows),
        **({} if by == "callpath" else _members(rows, target)),
        **{name: finite(values) if values.dtype.kind == "f" else pa.array(values) for name, values in numbers.items()},
        "outgrow_probability": rows.column("outgrow_probability"),
        "overtakes_at": finite(_overtaking(rows, leader, point or info.largest, along)),
    }
    scaling = speedup.if_strong(models, point or {})
    facts = RankFacts(
        *describe(models),
        at=dict(point) if point else None,
        along=along,
        by=by,
        by_risk=by_risk,
        ranked=len(ranked),
        always_zero=int(is_always_zero(ranked).sum()),
        leader=leader.callpaths[0].as_py(),
        total=_total(total, point),
        level=models.level,
        fastest=scaling.facts.fastest if scaling else None,
        scaling=list(findings(scaling)) if scaling else [],
        serial_parts=serial.serial_parts(models),
    )
    return Answer(pa.table(columns), facts, Place)


def horizon(info: ModelInfo, along: str | None) -> dict[str, float]:
    """The point at which a ranking by growth judges what is negligible."""
    return {name: value * (HORIZON if name == along else 2) for name, value in info.largest.items()}


def _candidates(models: StoredModels, callpath: Sequence[str], by: Grouping) -> StoredModels:
    """The selected models of work. A stated total does not compete with its parts."""
    chosen = models.selected(callpath)
    if by == "program":
        return chosen
    chosen = totals.without_idle(chosen)
    is_total = totals.is_total(chosen) & (by == "callpath") & (not models.info.view.inclusive)
    return chosen.take(totals.unless_none(~is_total)) if is_total.any() else chosen


def _total(total: StoredModels | None, point: Mapping[str, float] | None) -> ProgramTotal:
    if total is None:
        return ProgramTotal()
    ahead = forecast_at(total, as_points(point)) if point else ()
    return ProgramTotal(*finite(np.array([*total.measured, *(values[0, 0] for values in ahead)])).to_pylist())


def _leader(models: StoredModels) -> StoredModels:
    harm = -models.measured if models.info.metrics[models.metrics[0]].is_rate else models.measured
    return models.take(np.nan_to_num(harm, nan=-np.inf).argmax(0, keepdims=True))


def _possible_places(lower: Floats, upper: Floats) -> dict[str, NDArray[Any]]:
    """The best and the worst place that each row could take within the intervals."""
    lower, upper = np.nan_to_num(lower, nan=-np.inf), np.nan_to_num(upper, nan=np.inf)
    best = 1 + len(lower) - np.searchsorted(np.sort(lower), upper, side="right")
    worst = len(upper) - np.searchsorted(np.sort(upper), lower, side="left")
    return {"best_rank": best, "worst_rank": worst, "separated": best == worst}


def is_negligible(models: StoredModels, program: StoredModels, along: str | None, far: Floats) -> NDArray[np.bool_]:
    """Which models stay a negligible part of the program, now and at the horizon, and hold no serial part.

    The program is taken to grow as today's leader does, so that one steep forecast cannot make all others negligible.
    """
    leader = _leader(program)
    ahead = predictions(leader, as_points(horizon(models.info, along)))[0, 0]
    growth = np.fmax(ahead / leader.measured[0], 1) if leader.measured[0] > 0 else 1
    size = np.fmax(np.abs(far) / growth, np.abs(models.measured))
    is_small = size <= NEGLIGIBLE * np.nansum(np.abs(program.measured))
    members, ranges = members_of(models)
    return np.asarray(is_small & ~ranges.reduce(members.flags & Flag.IMBALANCED != 0, np.logical_or))


def order_by_growth(models: StoredModels, along: str | None, far: Floats, negligible: Mask) -> Indices:
    """Growth in the scaled parameter decides, then growth in all together, then the value at the horizon."""
    poly, log = models.formulas.growth()
    first_poly, first_log = models.formulas.growth(models.info.parameters.index(along)) if along else (poly, log)
    return np.lexsort((-far, -log, -poly, -first_log, -first_poly, negligible))


def _members(rows: StoredModels, target: Floats) -> dict[str, pa.Array]:
    """How many call paths each sum has, and which of them is the largest at the target."""
    members, ranges = cast(SummedModels, rows).used
    leads = ranges.largest(np.nan_to_num(predictions(members, target)[:, 0]))
    return {"members": pa.array(ranges.count), "leading_member": members.paths.take(leads).text()}


def _runner_up_values(rows: StoredModels, target: Floats) -> Floats:
    """What the other reading of each of the first rows gives at the target."""
    values, (found, formulas) = np.full(len(rows), np.nan), runner_ups(rows.take(np.arange(len(rows))[:EXPLAINED]))
    values[found] = formulas.evaluate(target)[:, 0]
    return values


def _overtaking(rows: StoredModels, leader: StoredModels, point: Mapping[str, float], along: str | None) -> Floats:
    """The least value of `along`, from the largest run on, at which each of the first rows passes the leader.

    The forecasts say where. The formulas must agree that it happens at all, or a drifting trend alone would claim it.
    """
    result = np.full(len(rows), np.nan)
    if along is None or (start := rows.info.largest[along]) <= 0 or leader.info.metrics[leader.metrics[0]].is_rate:
        return result

    def leads(rivals: StoredModels, values: Callable[[StoredModels, Floats], Floats], scales: Floats) -> Mask:
        """Whether each rival is above the leader at each of its own scales, which are shaped (rivals, Q)."""
        distinct, index = np.unique(scales, return_inverse=True)
        bar = values(leader, as_points(point, along, distinct))[0, index].reshape(scales.shape)
        return np.asarray(values(rivals, as_points(point, along, scales)) > bar * (1 + 1e-9))

    first = np.flatnonzero(rows.paths.nodes[:EXPLAINED] != leader.paths.nodes)
    scales = scan(np.full(len(first), start), _FARTHEST)
    first = first[leads(rows.take(first), lambda some, at: some.formulas.evaluate(at), scales).any(axis=1)]
    if len(first):
        stop = max(start * CROSSING_REACH, point[along] * STEP)  # the scan's last step must reach the target
        result[first] = first_crossing(partial(leads, rows.take(first), predictions), np.full(len(first), start), stop)
    return result
