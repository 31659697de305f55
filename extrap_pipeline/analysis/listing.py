"""Measurements and models as they are stored, in rows for people and scripts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ..core.answer import Answer, Facts
from ..core.calltree import callpaths
from ..core.settings import View
from ..modeling.stats.repetitions import combine, with_gaps_filled
from ..modeling.stats.student import mean_intervals
from ..profile import Floats
from ..program.observations import rows_of
from ..program.prediction import describe
from ..program.quality import with_quality
from ..store import Store
from ..store.columns import finite, lists
from ..store.derived import view_metrics, view_paths, view_rows
from ..store.design import in_parameters, largest
from ..store.folder import choose_metrics
from ..store.models import StoredModels
from ..store.rows import Rows
from ..store.sums import count_runs
from ..vocabulary import PARAMETER_PREFIX
from .growth import growth_column, is_always_zero

_SHOWN = ("metric", "formula", "constant", "terms", "rss", "adjusted_r2", "smape", "flags", "runner_up")


@dataclass(frozen=True)
class Measurement:
    """The value of one run, call path and metric."""

    callpath: str
    metric: str
    point: dict[str, float]
    repetition: int
    value: float


@dataclass(frozen=True)
class MeasuredPoint:
    """The repetitions at one point with their 95% t-interval, beside the formula."""

    point: dict[str, float]
    repetitions: int
    mean: float | None
    lower: float | None
    upper: float | None
    formula_value: float | None


@dataclass(frozen=True)
class ListedSegment:
    """The formula that holds from `start` to `end` of a parameter."""

    parameter: str
    start: float
    end: float
    formula: str


@dataclass(frozen=True)
class ListedModel:
    """One model with its quality."""

    callpath: str
    formula: str
    rss: float | None
    adjusted_r2: float | None
    smape: float | None
    flags: list[str]
    runner_up: str | None
    measured: float | None
    outgrow_probability: float | None
    segments: list[ListedSegment] = field(metadata={"item": ListedSegment})
    detail: list[MeasuredPoint] = field(default_factory=list, metadata={"item": MeasuredPoint})


MeasurementList = Answer[Facts, Measurement]
ModelList = Answer[Facts, ListedModel]


def measurements(store: Store, view: View, metric: Sequence[str], callpath: Sequence[str]) -> MeasurementList:
    """One row per run, call path and metric, sorted by metric, call path, point and repetition."""
    store.require_data()
    known = view_metrics(store, view)
    metrics, chosen = choose_metrics(known, metric), None
    if callpath:
        paths = view_paths(store, view, metrics)[0]
        chosen = paths.take(paths.select(callpath))
    return listed_rows(view_rows(store, view, metrics, chosen), view, {name: known[name].unit for name in metrics})


def listed_rows(rows: Rows, view: View, units: dict[str, str]) -> MeasurementList:
    """The answer of `measurements` for some rows."""
    rows = rows.take(np.lexsort((rows.repetition, rows.point, rows.callpath, rows.metric)))
    parameters = zip(rows.design.names, rows.design.full.T, strict=True)
    columns = {
        "metric": pa.array(rows.metrics, pa.large_string()).take(rows.metric),
        **{PARAMETER_PREFIX + name: column[rows.point] for name, column in parameters},
        "repetition": rows.repetition,
        "value": rows.value,
    }
    top = rows.design.points[largest(rows.design.points)].tolist()
    facts = Facts(str(view), units, dict(zip(rows.design.parameters, top, strict=True)))
    return Answer(pa.table(columns), facts, Measurement, rows.paths.take(rows.callpath))


def show(models: StoredModels, detail: bool) -> ModelList:
    """The models in the order of the call tree, and on request the points behind each."""
    models = with_quality(in_tree_order(models))
    columns = {name: models.column(name) for name in (*_SHOWN, "segments", "points", "measured")}
    columns["growth"] = growth_column(models)
    columns["always_zero"] = pa.array(is_always_zero(models))
    columns["outgrow_probability"] = models.column("outgrow_probability")
    if detail:
        columns["detail"] = pa.concat_arrays([_detail(models.of_metric(name)) for name in models.metrics])
    return Answer(pa.table(columns), Facts(*describe(models)), ListedModel, models.paths)


def in_tree_order(models: StoredModels) -> StoredModels:
    """The models by metric, and each call path followed by its callees."""
    order = np.argsort(models.paths.tree_order())
    return models.take(np.lexsort((order, callpaths.positions(models.column("metric"), pa.array(models.metrics)))))


def measured_values(models: StoredModels) -> tuple[Floats, Floats]:
    """The points (M, P) and the repetitions (S, M, R) behind models of one metric, in the order of the models."""
    info = models.info
    rows = rows_of(models)
    series = rows.series()
    found = models.paths.positions(series.paths)
    _, profiles = count_runs(models.store, rows.design, rows.metrics)
    values = with_gaps_filled(series.values, profiles[0, rows.measured()])
    absent = np.full((1, *values.shape[1:]), np.nan)  # for a call path whose runs were removed since
    points = in_parameters(rows.design.full[rows.measured()], rows.design.names, info.parameters)
    return points, np.concatenate([values, absent])[found]


def _detail(models: StoredModels) -> pa.Array:
    points, values = measured_values(models)
    count = np.isfinite(values).sum(axis=2)
    present = count > 0
    numbers = {
        "value": combine(values, models.info.settings.measure),
        **dict(zip(("mean", "lower", "upper"), mean_intervals(values), strict=True)),
        "formula_value": models.formula_values(points),
    }
    point = np.nonzero(present)[1]
    fields = {
        **{PARAMETER_PREFIX + name: pa.array(points[point, k]) for k, name in enumerate(models.info.parameters)},
        "repetitions": pa.array(count[present]),
        **{name: finite(column[present]) for name, column in numbers.items()},
    }
    return lists(present.sum(axis=1), pa.StructArray.from_arrays(list(fields.values()), list(fields)))
