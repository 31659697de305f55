"""`diff`: a history of two stores, with a row for each call path."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from ..core.answer import Answer
from ..core.text import point_text
from ..errors import UsageError, listing
from ..modeling.stats.arrays import TINY
from ..profile import Floats
from ..program.prediction import check_point, forecast_at
from ..program.sums import program_model
from ..program.targets import scaled_parameter
from ..store.columns import finite
from ..store.design import point_positions
from ..store.models import StoredModels
from ..vocabulary import WHOLE_PROGRAM
from . import alignment
from .alignment import Side
from .baseline import has_program
from .comparison import Comparison, Normal, target_of
from .effects import crossings
from .findings import ComparisonFacts, Finding, with_undecided_flag
from .policy import Criteria

_FEWEST_SHARED = 3
_MODELED_RUNS = 1e9  # a model's value has no noise of its own, only its bias

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DiffFacts(ComparisonFacts):
    """The two stores."""

    old: str
    new: str
    along: str | None
    undecided: int  # of those that count as the same


Differences = Answer[DiffFacts, Finding]


def diff(old: StoredModels, new: StoredModels, criteria: Criteria) -> Differences:
    """One row per call path and metric of either store. Within a metric the regressions come first, by their effect."""
    old, new = alignment.in_one_view([old, new])
    names = alignment.common_parameters(Side.of(old), Side.of(new), criteria.ignore)
    criteria = replace(criteria, at=_target(old, new, criteria))
    normal = Normal.of(str(old.store.path), old, criteria)
    if not _share_points(old, new, names):
        normal = _modeled(normal, old, alignment.points_of(new.info, normal.names))
    comparison = Comparison(normal, str(new.store.path), new, criteria)
    comparison.refuse_or_warn()
    table, paths = comparison.findings()
    table = with_undecided_flag(table.drop_columns(["first_night", "last_good_night"]))
    along = scaled_parameter(new.info)
    along = along if along in old.info.parameters else None
    crossing = [_crossings(comparison, name, old, new, along) for name in comparison.units]
    table = table.append_column("crosses_at", finite(np.concatenate([[], *crossing])))
    chosen = paths.select(criteria.callpaths)
    table, paths = table.filter(chosen), paths.take(chosen)
    undecided, shared = pc.sum(table["undecided"], min_count=0).as_py(), vars(comparison.facts(table))
    facts = DiffFacts(**shared, old=normal.title, new=str(new.store.path), along=along, undecided=undecided)
    return Answer(table, facts, Finding, paths)


def _target(old: StoredModels, new: StoredModels, criteria: Criteria) -> dict[str, float]:
    """A parameter that varies in only one store keeps the value that it has in the other."""
    fixed = {**old.info.design.fixed, **new.info.design.fixed}
    pinned = {name: fixed[name] for name in [*old.info.parameters, *new.info.parameters] if name in fixed}
    check_point(new.info, criteria.at)
    point = {**target_of(new.info, criteria.at), **pinned, **criteria.at}
    check_point(old.info, point)
    return point


def _share_points(old: StoredModels, new: StoredModels, names: Sequence[str]) -> bool:
    """Whether the runs can be compared directly. Otherwise the new ones are held against the old models."""
    before, after = (alignment.points_of(models.info, names) for models in (old, new))
    shared, modelable = int((point_positions(after, before) >= 0).sum()), set(old.info.parameters) == set(names)
    if shared >= min(_FEWEST_SHARED, len(before), len(after)) or (shared and not modelable):
        if shared < max(len(before), len(after)):
            counts = len(before), len(after), shared
            log.warning("The stores have %d and %d points. Changes are judged at the %d that they share.", *counts)
        return True
    if not modelable:
        fixed = {name: value for name, value in old.info.design.fixed.items() if name in names}
        raise UsageError(
            f"All runs in {old.store.path} have {point_text(fixed)}, and {new.store.path} has none at the same point. "
            f"Measure both at the same values of {listing(names)}."
        )
    log.warning("The stores share too few points, so the new runs are held against the old models. That finds less.")
    return False


def _modeled(normal: Normal, old: StoredModels, points: Floats) -> Normal:
    """The old models in place of measurements at the new points, with their relative standard errors."""
    outside = ((points < normal.points.min(axis=0)) | (points > normal.points.max(axis=0))).any(axis=1)

    metrics = {}
    for name, tracked in normal.metrics.items():
        models = old.of_metric(name)
        parts = [models, program_model(models)] if has_program(models) else [models]
        value, lower, upper = np.hstack([list(vars(forecast_at(one, points)).values()) for one in parts])
        bias = np.minimum(np.log1p((upper - lower) / 2 / np.maximum(np.abs(value), TINY)) / 1.96 * (1 + outside), 10)
        series = tracked.series.on_grid(np.full(len(points), -1), np.arange(len(normal.names)))
        series = replace(series, value=value, past=value[:, None], count=np.full(value.shape, _MODELED_RUNS), bias=bias)
        metrics[name] = replace(tracked, series=series)
    return replace(normal, points=points, metrics=metrics)


def _crossings(comparison: Comparison, metric: str, old: StoredModels, new: StoredModels, along: str | None) -> Floats:
    tonight = comparison.metrics[metric]
    crossing = np.full(len(tonight.paths), np.nan)
    is_sloped = (tonight.verdicts.slope != 0) & tonight.is_alone & ~tonight.paths.equal_to(WHOLE_PROGRAM)
    rows = np.flatnonzero(is_sloped)
    if along and len(rows):
        pair = old.of_metric(metric).take(tonight.old_row[rows]), new.of_metric(metric).take(tonight.new_row[rows])
        least = float(np.log1p(comparison.criteria.threshold / 100))
        crossing[rows] = crossings(*pair, comparison.criteria.at, along, least, tonight.verdicts.slope[rows])
    return crossing[tonight.findings[1]]
