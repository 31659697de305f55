"""Ranking the models of one metric, by their value at a target or by their growth."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.answer import Answer, Facts
from ..core.pmnf.text import growth_texts
from ..core.settings import Grouping, Names
from ..modeling import Forecast
from ..profile import Floats, Indices
from ..program import sums, totals
from ..program.prediction import as_points, describe, forecast_at, predictions
from ..program.targets import scaled_parameter
from ..store.columns import finite
from ..store.models import ModelInfo, StoredModels
from ..store.sums import are_groups
from . import speedup
from .crossing import STEP, first_crossing, scan
from .scaling_line import FastestScale
from .speedup_findings import findings

HORIZON = 64
"""A ranking by growth looks this many times past the largest run, and twice past it in the other parameters."""
NEGLIGIBLE = 0.005
"""What stays below this share of today's total even there is negligible."""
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
    leader: str  # in the largest run
    total: ProgramTotal
    fastest: FastestScale | None
    scaling: list[str]  # under strong scaling, what `speedup` finds


@dataclass(frozen=True)
class Place:
    """One call path, region or kind in a ranking."""

    rank: int
    callpath: str
    formula: str
    growth: str
    flags: list[str]
    is_group: bool
    outgrow_probability: float | None
    measured: float | None
    measured_share: float | None
    overtakes_at: float | None
    members: int = 1
    leading_member: str = ""
    negligible: bool = False
    prediction: float | None = None
    lower: float | None = None
    upper: float | None = None
    formula_value: float | None = None
    share: float | None = None
    separated: bool = True


Ranking = Answer[RankFacts, Place]


def rank(
    models: StoredModels,
    point: Mapping[str, float] | None = None,
    callpath: Names = None,
    by: Grouping = "callpath",
    along: str | None = None,
    top: int | None = None,
    by_risk: bool = False,
) -> Ranking:
    """Rank models of one metric. Shares are of the whole program, whichever call paths are selected.

    `by_risk` orders by the worse end of the interval at the point. Of a rate, the lowest values come first.
    """
    info, program, chosen = models.info, totals.whole_program(models), totals.without_idle(models.selected(callpath))
    along, groups = scaled_parameter(info, along), None if by == "callpath" else totals.group(chosen, by)
    ranked, target = sums.fit_sums([groups]) if groups else chosen, as_points(point or horizon(info, along))
    forecast = forecast_at(ranked, target)
    prediction, lower, upper = forecast.prediction[:, 0], forecast.lower[:, 0], forecast.upper[:, 0]
    whole = _whole(program, forecast if program is ranked else forecast_at(program, target))
    sign, risk = (-1, -lower) if info.metrics[models.metrics[0]].is_rate else (1, upper)
    if point:
        order = np.argsort(-(risk if by_risk else sign * prediction), kind="stable")[:top]
        extra = {
            "prediction": prediction,
            "lower": lower,
            "upper": upper,
            "formula_value": ranked.formula_values(target)[:, 0],
            "share": _share(prediction, whole.prediction),
            **_possible_places(np.minimum(sign * lower, sign * upper), risk),
        }
    else:
        order = order_by_growth(ranked, program, along, prediction)[::sign][:top]
        extra = {"negligible": is_negligible(prediction, ranked.measured, program)}
    rows, leader = ranked.take(order), _leader(totals.without_groups(ranked))
    numbers = {"measured": ranked.measured, "measured_share": _share(ranked.measured, whole.measured), **extra}
    columns = {
        "rank": pa.array(np.arange(1, len(rows) + 1)),
        **{name: rows.column(name) for name in ("callpath", "metric", "formula")},
        "growth": growth_texts(rows.formulas, info.parameters, info.parameters.index(along) if along else None),
        "flags": rows.column("flags"),
        "is_group": are_groups(rows.column("paradigm")),
        **(_members(groups, rows, target) if groups else {}),
        **{name: finite(v[order]) if v.dtype.kind == "f" else pa.array(v[order]) for name, v in numbers.items()},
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
        leader=leader.callpaths[0].as_py(),
        total=whole if point else ProgramTotal(whole.measured),
        fastest=scaling.facts.fastest if scaling else None,
        scaling=list(findings(scaling)) if scaling else [],
    )
    return Answer(pa.table(columns), facts, Place)


def horizon(info: ModelInfo, along: str | None) -> dict[str, float]:
    """The point at which a ranking by growth judges what is negligible."""
    return {name: value * (HORIZON if name == along else 2) for name, value in info.largest.items()}


def _whole(program: StoredModels, forecast: Forecast) -> ProgramTotal:
    """The sums over the program. The bounds assume that all errors point one way, so they are on the safe side."""
    added = (float(np.nansum(part)) for part in (program.measured, forecast.prediction, forecast.lower, forecast.upper))
    return ProgramTotal(*(total if totals.adds_up(program) and np.isfinite(total) else None for total in added))


def _leader(models: StoredModels) -> StoredModels:
    harm = -models.measured if models.info.metrics[models.metrics[0]].is_rate else models.measured
    return models.take(np.nan_to_num(harm, nan=-np.inf).argmax(0, keepdims=True))


def _share(values: Floats, whole: float | None) -> Floats:
    return values / whole if whole else np.full(len(values), np.nan)


def _possible_places(lower: Floats, upper: Floats) -> dict[str, NDArray[Any]]:
    """The best and the worst place that each row could take within the intervals."""
    lower, upper = np.nan_to_num(lower, nan=-np.inf), np.nan_to_num(upper, nan=np.inf)
    best = 1 + len(lower) - np.searchsorted(np.sort(lower), upper, side="right")
    worst = len(upper) - np.searchsorted(np.sort(upper), lower, side="left")
    return {"best_rank": best, "worst_rank": worst, "separated": best == worst}


def is_negligible(far: Floats, now: Floats, program: StoredModels) -> NDArray[np.bool_]:
    """Which values stay a negligible part of today's program, now and at the horizon."""
    return np.asarray(np.fmax(np.abs(far), np.abs(now)) <= NEGLIGIBLE * np.nansum(np.abs(program.measured)))


def order_by_growth(models: StoredModels, program: StoredModels, along: str | None, far: Floats) -> Indices:
    """Growth in the scaled parameter decides, then growth in all together, then the value at the horizon."""
    poly, log = models.formulas.growth()
    first_poly, first_log = models.formulas.growth(models.info.parameters.index(along)) if along else (poly, log)
    return np.lexsort((-far, -log, -poly, -first_log, -first_poly, is_negligible(far, models.measured, program)))


def _members(groups: totals.Groups, rows: StoredModels, target: Floats) -> dict[str, pa.Array]:
    """How many call paths each sum has, and which of them is the largest at the target."""
    group = rows.paths.positions(groups.names)
    leads = groups.first_by(np.argsort(-predictions(groups.members, target)[:, 0], kind="stable"))[group]
    members = np.bincount(groups.member_of)[group]
    return {"members": pa.array(members), "leading_member": groups.members.paths.take(leads).text()}


def _overtaking(rows: StoredModels, leader: StoredModels, point: Mapping[str, float], along: str | None) -> Floats:
    """The least value of `along`, from the largest run on, at which each of the first rows passes the leader.

    The forecasts say where. The formulas must agree that it happens at all, or a drifting trend alone would claim it.
    """
    result = np.full(len(rows), np.nan)
    if along is None or (start := rows.info.largest[along]) <= 0 or leader.info.metrics[leader.metrics[0]].is_rate:
        return result
    rivals = rows.take(np.arange(len(rows))[:EXPLAINED])

    def leads(scales: Floats, values: Callable[[StoredModels, Floats], Floats] = predictions) -> NDArray[np.bool_]:
        """Whether each row is above the leader at each of its own scales, which are shaped (rows, Q)."""
        distinct, index = np.unique(scales, return_inverse=True)
        bar = values(leader, as_points(point, along, distinct))[0, index].reshape(scales.shape)
        is_rival = rivals.paths.nodes != leader.paths.nodes
        return np.asarray((values(rivals, as_points(point, along, scales)) > bar * (1 + 1e-9)) & is_rival[:, None])

    starts = np.full(len(rivals), start)
    by_formulas = leads(scan(starts, _FARTHEST), lambda some, at: some.formulas.evaluate(at)).any(axis=1)
    stop = max(start * CROSSING_REACH, point[along] * STEP)  # the scan's last step must reach the target
    result[: len(rivals)] = np.where(by_formulas, first_crossing(leads, starts, stop), np.nan)
    return result
