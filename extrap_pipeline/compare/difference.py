"""`diff`: what changed from one store to another, and what that costs at a target scale."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.answer import Answer
from ..core.calltree.callpaths import CallPaths
from ..core.settings import THRESHOLD, Names, Pairs, parse_point
from ..core.text import point_text
from ..errors import UsageError, listing
from ..modeling.stats.arrays import TINY, Mask
from ..profile import Floats
from ..program import totals
from ..program.direction import direction_of
from ..program.observations import Observed
from ..program.prediction import TargetFacts, forecast_at, target_point
from ..program.targets import default_target, scaled_parameter
from ..store.columns import finite
from ..store.design import point_positions
from ..store.models import StoredModels
from . import alignment
from .alignment import Grid
from .effects import Side, assess, crossings, effect_at_target, offset_explains
from .significance import confirmed, detect, least_change

CHANGES = ("worse", "added", "better", "removed", "same")
WORSE, ADDED, BETTER, REMOVED, SAME = range(len(CHANGES))
_FEWEST_SHARED = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DiffFacts(TargetFacts):
    """The two stores, and how many rows have each change."""

    old: str
    new: str
    along: str | None
    threshold: float
    counts: dict[str, int]
    undecided: int  # of those that count as the same
    totals: dict[str, list[float | None]]  # of each metric at the target, before and after


@dataclass(frozen=True)
class Difference:
    """One call path and metric in both stores."""

    callpath: str
    metric: str
    change: str
    kind: str | None
    ratio: float | None
    effect: float | None
    crosses_at: float | None
    old_formula: str | None
    new_formula: str | None
    undecided: bool

    @property
    def words(self) -> str:
        """Such as `worse growth`, `added` or `undecided`."""
        return "undecided" if self.undecided else f"{self.change} {self.kind or ''}".strip()


Differences = Answer[DiffFacts, Difference]


def may_have_changed(answer: Answer[Any, Any]) -> Mask:
    """The rows of a comparison that are listed: the changes, and those that are `same` only because of the noise."""
    listed = ~answer.has("change", "same")
    return listed | answer.has("undecided", True) if "undecided" in answer.columns.column_names else listed


class _Pair:
    """One metric of both stores, tested."""

    def __init__(self, before: StoredModels, after: StoredModels, grid: Grid, shared: bool, least: float) -> None:
        """Unless the points are `shared`, the new runs are held against the old models."""
        self.metric, self.paths = after.metrics[0], alignment.all_callpaths([before, after])
        self.old, self.new = Side.of(before, self.paths), Side.of(after, self.paths)
        second = grid.observe(after, self.paths)
        first, bias = (grid.observe(before, self.paths), None) if shared else _modeled(self.old, second)
        self.changes = detect(first, second, least, bias)
        self.is_offset = offset_explains(first, second, self.changes)


def diff(
    old: StoredModels,
    new: StoredModels,
    metric: Names = None,
    callpath: Names = None,
    at: Pairs = None,
    threshold: float = THRESHOLD,
    ignore: Names = None,
) -> Differences:
    """One row per call path and metric of either store. Within a metric the regressions come first, by their effect."""
    least, names = least_change(threshold), alignment.common_parameters([old, new], ignore)
    metrics, point = alignment.common_metrics([old, new], metric), _target(old, new, at)
    alignment.warn_of_gaps([old, new], metrics, ignore)
    points, shared = _points(old, new, names)
    pairs = [_Pair(old.of_metric(name), new.of_metric(name), Grid(names, points), shared, least) for name in metrics]
    found = confirmed([pair.changes for pair in pairs])
    parts = [_rows(pair, significant, point, least) for pair, significant in zip(pairs, found, strict=True)]
    table, paths = pa.concat_tables(rows for rows, _ in parts), CallPaths.concat([own for _, own in parts])
    chosen = paths.select(callpath)
    table, paths = table.filter(chosen), paths.take(chosen)
    counts = Counter(table["change"].to_pylist())
    facts = DiffFacts(
        view=str(new.info.view),
        units={name: new.info.metrics[name].unit or old.info.metrics[name].unit for name in metrics},
        largest_run=new.info.largest,
        at=point,
        old=str(old.store.path),
        new=str(new.store.path),
        along=_along(old, new),
        threshold=threshold,
        counts={name: counts[name] for name in CHANGES},
        undecided=int(np.asarray(table["undecided"]).sum()),
        totals={pair.metric: [_total(pair.old, point), _total(pair.new, point)] for pair in pairs},
    )
    return Answer(table, facts, Difference, paths)


def _along(old: StoredModels, new: StoredModels) -> str | None:
    along = scaled_parameter(new.info)
    return along if along in old.info.parameters else None


def _target(old: StoredModels, new: StoredModels, at: Pairs) -> dict[str, float]:
    """A parameter that varies in only one store keeps the value that it has in the other."""
    given = parse_point(at, "--at")
    pinned = {
        name: other.info.design.fixed[name]
        for one, other in ((old, new), (new, old))
        for name in one.info.parameters
        if name in other.info.design.fixed
    }
    point = target_point(new.info, {**pinned, **given}) if given else default_target(new.info) | pinned
    return point | target_point(old.info, pinned | point)


def _points(old: StoredModels, new: StoredModels, names: Sequence[str]) -> tuple[Floats, bool]:
    """The points to compare at, and whether both stores have them. Otherwise they are the new store's."""
    before, after = (alignment.all_points([models], names) for models in (old, new))
    shared = after[point_positions(after, before) >= 0]
    modelable = set(old.info.parameters) == set(names)
    if len(shared) >= min(_FEWEST_SHARED, len(before), len(after)) or (len(shared) and not modelable):
        if len(shared) < max(len(before), len(after)):
            counts = len(before), len(after), len(shared)
            log.warning("The stores have %d and %d points. Changes are judged at the %d that they share.", *counts)
        return shared, True
    if not modelable:
        fixed = {name: value for name, value in old.info.design.fixed.items() if name in names}
        raise UsageError(
            f"All runs in {old.store.path} have {point_text(fixed)}, and {new.store.path} has none at the same point. "
            f"Measure both at the same values of {listing(names)}."
        )
    log.warning("The stores share too few points, so the new runs are held against the old models. That finds less.")
    return after, False


def _modeled(old: Side, new: Observed) -> tuple[Observed, Floats]:
    """The old models in place of measurements at the new points, and their relative standard errors."""
    info, points = old.models.info, new.points_in(old.models.info.parameters)
    forecast = forecast_at(old.models, points)
    outside = ((points < info.design.points.min(axis=0)) | (points > info.design.points.max(axis=0))).any(axis=1)
    error = np.log1p((forecast.upper - forecast.lower) / 2 / np.maximum(np.abs(forecast.prediction), TINY)) / 1.96
    value = np.where(old.row[:, None] >= 0, forecast.prediction[old.row], np.nan)
    modeled = Observed(new.names, new.points, value, np.full(value.shape, np.inf), 0 * new.scatter, 0 * new.dof)
    return modeled, np.minimum(error * (1 + outside), 10)[old.row]


def _rows(pair: _Pair, significant: Mask, point: Mapping[str, float], least: float) -> tuple[pa.Table, CallPaths]:
    paths, old, new, changes = pair.paths, pair.old, pair.new, pair.changes
    found = assess(old, new, changes, pair.is_offset, point, least)
    direction, sloped = found.direction * significant, (changes.slope != 0) & significant
    harm = direction * (direction_of(new.models, pair.metric) or 1)
    change = np.select([old.row < 0, new.row < 0, harm > 0, harm < 0], [ADDED, REMOVED, WORSE, BETTER], SAME)
    changed, undecided = direction != 0, (change == SAME) & changes.are_large(least)
    log_ratio = np.where(undecided, changes.measured_top, changes.top)
    effect = effect_at_target(found.before, found.after, log_ratio, sloped, direction)
    has_no_ratio = np.isnan(found.before + found.after) | (found.before == 0)
    crossing = np.full(len(paths), np.nan)
    if (along := _along(old.models, new.models)) and (turning := changed & sloped).any():
        crossing[turning] = crossings(old.take(turning), new.take(turning), point, along, least, changes.slope[turning])
    columns = {
        "metric": pa.repeat(pair.metric, len(paths)),
        "change": pa.array(CHANGES).take(change),
        "kind": pa.array(["level", "growth"]).take(pa.array(found.in_growth * 1, mask=~changed)),
        "ratio": finite(np.where(has_no_ratio, np.nan, np.exp(log_ratio))),
        "effect": finite(effect),
        "old_prediction": finite(found.before),
        "new_prediction": finite(found.after),
        "crosses_at": finite(crossing),
        "p_value": finite(changes.p_value),
        "old_formula": old.formulas,
        "new_formula": new.formulas,
        "undecided": undecided,
    }
    order = np.lexsort((-np.abs(effect), ~undecided, change))
    return pa.table(columns).take(order), paths.take(order)


def _total(side: Side, point: Mapping[str, float]) -> float | None:
    program = totals.whole_program(side.models)
    total = float(Side(program, np.arange(len(program))).predict(point).sum())
    return total if totals.adds_up(program) and np.isfinite(total) else None
