"""From a store's measurements to its models: parts go to workers, and their models come back as files."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from operator import call
from pathlib import Path

import numpy as np
import pyarrow as pa

from .. import modeling
from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import PathTree
from ..core.settings import ModelSettings, View, release
from ..core.workers import Executor
from ..errors import UsageError, listing
from ..modeling.stats.repetitions import combine
from ..profile import Floats
from ..store import Store, files
from ..store.derived import view_metrics, view_notes
from ..store.design import Design, largest
from ..store.folder import choose_metrics
from ..store.models import TABLE_SCHEMA, ModelInfo, StoredModels, encode_models, read_info, time_metric, write_models
from ..store.parts import Part, cut_into_parts
from ..store.sums import are_groups
from .batches import FitPlan, fit_part

STRONG_SCALING_SLOPE = -0.3
ROWS_FITTED_PER_SECOND = 5e5

log = logging.getLogger(__name__)


@dataclass
class _PartOutcome:
    """What a task reports: its models unless they went to a file, and what the hints are made from."""

    file: Path | None
    tables: list[pa.Table] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    total: Floats | float = 0.0  # of the time metric at each point
    assumed: list[Floats] = field(default_factory=list)  # rows of an assumption's number and a model's SMAPE

    def models(self) -> pa.Table:
        """The models, from wherever they wait."""
        if self.file is None:
            return pa.concat_tables(self.tables)
        with pa.OSFile(str(self.file)) as source:
            return pa.ipc.open_stream(source).read_all()


def fit_store(
    store: Store,
    view: View,
    settings: ModelSettings,
    metrics: Sequence[str],
    globs: Sequence[str],
    executor: Executor,
) -> tuple[ModelInfo, bool]:
    """Replace the models of a locked store unless they are current. Says whether it did."""
    store.require_data()
    wanted = planned_models(store, view, settings, metrics, globs)
    try:
        if stored := read_info(store):
            files.verify(store.models_file)
    except files.DamagedFileError:
        stored = None
    if stored and _recipe(stored) == _recipe(wanted):
        return stored, False
    if stored and (metrics or globs) and stored.selection != wanted.selection:
        log.info("The store's models are replaced by those of this selection. Run `model` without one to fit all.")
    if stored and (dropped := stored.view.without(view.definitions).additions):
        log.warning("The new models lack what the stored ones had. To keep it, add: %s", " ".join(dropped))
    info, parts = _fit(store, wanted, executor, store.staging.absolute())
    write_models(store, info, parts)
    return info, True


def fit_slice(models: StoredModels, view: View, metrics: Sequence[str]) -> StoredModels:
    """Models of another view of the same store, with the same settings. They are not stored."""
    return fit_unstored(models.store, view, models.info.settings, metrics, models.info.selection["callpath"])


def fit_unstored(
    store: Store, view: View, settings: ModelSettings, metrics: Sequence[str], globs: Sequence[str]
) -> StoredModels:
    """The models that `fit_store` would store, fitted in this process and kept in memory."""
    info, parts = _fit(store, planned_models(store, view, settings, metrics, globs), Executor(), None)
    tables, trees = zip(*parts, strict=True)
    nodes = [np.asarray(table["node"]) for table in tables]
    paths = CallPaths.concat(list(map(CallPaths, trees, nodes)))
    table = pa.concat_tables(tables).set_column(0, "node", pa.array(paths.nodes))
    return StoredModels(store, info, table, paths.tree)


def planned_models(
    store: Store, view: View, settings: ModelSettings, metrics: Sequence[str], globs: Sequence[str]
) -> ModelInfo:
    """The description that models with these settings would have."""
    design = Design.of(store, view)
    top = dict(zip(design.parameters, design.points[largest(design.points)].tolist(), strict=True))
    selection = {"metric": sorted(set(metrics)), "callpath": list(globs)}
    stored = view_metrics(store, view)
    chosen = {name: stored[name] for name in sorted(choose_metrics(stored, metrics))}
    return ModelInfo(release(), store.data_version, view, settings, selection, design, top, chosen, [])


def _recipe(info: ModelInfo) -> tuple[object, ...]:
    return info.release, info.data_version, info.view, info.settings, info.selection


def parts_of(
    store: Store, info: ModelInfo, executor: Executor, folder: Path | None = None
) -> tuple[FitPlan, list[Part]]:
    """How to fit these models, and the parts with their series. Rows may wait in `folder`, which all workers see."""
    plan, globs, size = FitPlan.of(info, store.metrics), info.selection["callpath"], modeling.CALIBRATION_SERIES
    globs = globs and [*globs, *info.view.groups]
    marks = [assumption.glob for assumption in plan.assumptions]
    parts = cut_into_parts(store, info.view, list(info.metrics), globs, size, executor, folder, plan.guides, marks)
    import_module("scipy.special")  # once, and not in each worker that fits a part
    return plan, parts


def _fit(
    store: Store, info: ModelInfo, executor: Executor, folder: Path | None
) -> tuple[ModelInfo, Iterator[tuple[pa.Table, PathTree]]]:
    """The full description, and each part's models with its tree. They wait in `folder`, or without one in memory."""
    plan, parts = parts_of(store, info, executor, folder)
    tasks = [partial(_fit_part, part, plan, folder and folder / f"models-{k}.arrow") for k, part in enumerate(parts)]
    results = executor.map(call, tasks, "Fitting", sum(part.rows for part in parts) / ROWS_FITTED_PER_SECOND)
    counts = sum((result.counts for result in results), Counter())
    if not counts:
        raise UsageError("No measured value fits the selection. Widen --metric, --callpath or --where.")
    metrics = {name: replace(metric, rows=counts[name]) for name, metric in info.metrics.items() if counts[name]}
    total = np.zeros(len(info.design.points)) + sum(result.total for result in results)
    assumed = np.hstack([np.zeros((2, 0)), *(rows for result in results for rows in result.assumed)])
    hints = [
        *view_notes(store, info.view, list(info.metrics)),
        *_design_hints(store, info),
        *_strong_scaling_hint(info, time_metric(info.metrics), total),
        *_assumption_hints(plan, assumed),
    ]
    models = ((result.models(), part.paths.tree) for result, part in zip(results, parts, strict=True))
    return replace(info, metrics=metrics, hints=hints), models


def _fit_part(part: Part, plan: FitPlan, file: Path | None) -> _PartOutcome:
    design, result = part.design, _PartOutcome(file)
    top, time = largest(design.points), time_metric(plan.metrics)
    result.total = total = np.zeros(len(design.points))
    for block in fit_part(part, plan):
        values, metrics = block.series.values, pa.array(block.metrics, pa.string()).take(block.group)
        at_top = values[:, block.points == top]
        measured = combine(at_top, plan.settings.measure)[:, 0] if at_top.size else np.full(len(values), np.nan)
        result.tables.append(encode_models(metrics, block.series, block.fits, measured, design.parameters))
        result.counts.update(dict(zip(block.metrics, np.bincount(block.group).tolist(), strict=False)))
        result.assumed.append(np.array([block.assumption, block.fits.smape])[:, block.assumption >= 0])
        if time in block.metrics:
            counts = (block.group == block.metrics.index(time)) & ~are_groups(block.series.paradigms)
            total[block.points] += np.nansum(values[counts, :, 0], axis=0)
    if file:
        with files.reporting_write_errors(file), pa.ipc.new_stream(str(file), TABLE_SCHEMA) as stream:
            for table in result.tables:
                stream.write_table(table)
        result.tables = []
    return result


def _design_hints(store: Store, info: ModelInfo) -> Iterator[str]:
    design = info.design
    if not design.parameters:
        yield "All runs are at one point, so each model is a constant. Add runs at other scales, five or more."
    few = [name for name, column in zip(design.parameters, design.points.T, strict=True) if len(set(column)) < 5]
    if few:
        yield f"Fewer than five values of {listing(few)} were measured, which is little to tell growth from."
    for pair in modeling.confounded_pairs(design.points):
        first, second = (design.parameters[k] for k in pair)
        yield (
            f"{first} and {second} always change together, so their effects cannot be told apart, and predictions "
            f"hold only where they go on doing so. Add runs that change {first} alone."
        )
    if info.view.reduce not in ("mean", "sum") and not all(source.has_locations for source in store.sources.values()):
        yield f"Some inputs have one value per run and no ranks. For them --reduce {info.view.reduce} is that value."


def _assumption_hints(plan: FitPlan, assumed: Floats) -> Iterator[str]:
    for n, assumption in enumerate(plan.assumptions):
        errors = assumed[1, assumed[0] == n]
        if not len(errors):
            yield f"--assume {assumption.text!r} applies to no model: another shape or the selection comes first."
            continue
        worst = f" at worst, and {np.median(errors):.2g}% in the middle of {len(errors):,} series" * (len(errors) > 1)
        advice = " That is a poor fit. Compare it with the formula without --assume." * bool(
            errors.max() > modeling.POOR_SMAPE
        )
        yield f"--assume {assumption.text!r} fits with a mean error (SMAPE) of {errors.max():.2g}%{worst}.{advice}"


def _strong_scaling_hint(info: ModelInfo, metric: str, total: Floats) -> Iterator[str]:
    """Point out a total that falls with the number of processes, by a regression of logarithms on all parameters."""
    design, name = info.design, info.design.resource_parameter
    usable = (total > 0) & (design.points > 0).all(axis=1)
    if info.view.reduce == "sum" or name is None or usable.sum() < 3:
        return
    logs = np.log(np.column_stack([design.points, total])[usable])
    logs -= logs.mean(axis=0)
    slope = np.linalg.lstsq(logs[:, :-1], logs[:, -1])[0][design.parameters.index(name)]
    if slope < STRONG_SCALING_SLOPE:
        yield (
            f"The total {metric} falls like {name}^{slope:.2f}, which looks like strong scaling. These models are per "
            "process. --scaling strong models the sum over all processes instead, where ideal scaling is a constant."
        )
