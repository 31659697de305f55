"""From a store's measurements to its models: batches go to workers, and their models come back as files."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import call
from pathlib import Path

import numpy as np
import pyarrow as pa

from .. import modeling
from ..core.settings import ModelSettings, View, release
from ..core.workers import Executor
from ..errors import listing
from ..modeling.stats.repetitions import combine
from ..profile import Floats
from ..store import Store, files
from ..store.derived import view_metrics, view_notes
from ..store.design import Design, largest
from ..store.folder import choose_metrics
from ..store.models import ModelInfo, StoredModels, encode_models, in_own_tree, read_info, time_metric, write_models
from ..store.rows import Rows
from .batches import FitPlan, fit_batch, plan_fit
from .cutting import MetricPiece, fitting_seconds
from .regrouping import loaded, spilled

STRONG_SCALING_SLOPE = -0.3

log = logging.getLogger(__name__)


def current_models(store: Store, wanted: ModelInfo) -> ModelInfo | None:
    """The stored models, if they are whole and as wanted. Otherwise the user learns what replacing them loses."""
    try:
        if stored := read_info(store):
            files.verify(store.models_file)
        if stored and stored.summed:
            members = read_info(store, store.members_file)
            if members is None or _recipe(members)[:3] != _recipe(stored)[:3]:
                return None
            files.verify(store.members_file)
    except files.DamagedFileError:
        return None
    if stored and _recipe(stored) == _recipe(wanted):
        return stored
    if stored and any(wanted.selection.values()) and stored.selection != wanted.selection:
        log.info("The store's models are replaced by those of this selection. Run `model` without one to fit all.")
    if stored and (dropped := stored.view.without(wanted.view.definitions).additions):
        log.warning("The new models lack what the stored ones had. To keep it, add: %s", " ".join(dropped))
    return None


def fit_store(store: Store, wanted: ModelInfo, executor: Executor) -> ModelInfo:
    """Replace the models of a locked store by a fit of each series."""
    folder = store.staging.absolute()
    plan, batches, tree = plan_fit(store, wanted, folder)
    info, tables = _fit(store, plan, batches, executor, folder)
    del batches  # With ten million series, writing needs their room.
    write_models(store, info, tree, tables)
    return info


def fit_unstored(
    store: Store,
    view: View,
    settings: ModelSettings,
    metrics: Sequence[str],
    globs: Sequence[str],
    executor: Executor | None = None,
) -> StoredModels:
    """The models that `fit_store` would store, kept in memory. Workers need a locked store, where their rows wait."""
    return _fit_in_memory(store, planned_models(store, view, settings, metrics, globs), executor)


def fit_rows(rows: Rows, like: StoredModels) -> StoredModels:
    """Models of rows that were worked out from the store of some models, with their settings but no assumed shape."""
    info = planned_models(like.store, like.info.view, replace(like.info.settings, assume=()), rows.metrics, [])
    return _fit_in_memory(like.store, info, None, rows.of_metrics(list(info.metrics)))


def _fit_in_memory(store: Store, info: ModelInfo, executor: Executor | None, rows: Rows | None = None) -> StoredModels:
    plan, batches, tree = plan_fit(store, info, store.staging.absolute() if executor else None, rows)
    info, tables = _fit(store, plan, batches, executor or Executor(), None)
    return in_own_tree(store, info, pa.concat_tables(tables), tree)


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
    return info.release, info.data_version, info.settings, info.view, info.selection, info.summed


def _fit(
    store: Store, plan: FitPlan, batches: Sequence[Sequence[MetricPiece]], executor: Executor, folder: Path | None
) -> tuple[ModelInfo, Iterator[pa.Table]]:
    """The full description, and the models of each batch. They wait in `folder`, or without one in memory."""
    tasks = [partial(_fit_batch, plan, one, folder and folder / f"models-{k}.arrow") for k, one in enumerate(batches)]
    tables, assumed = zip(*executor.map(call, tasks, "Fitting", fitting_seconds(batches)), strict=True)
    info, pieces, counts = plan.info, [piece for batch in batches for piece in batch], Counter[str]()
    for piece in pieces:
        counts[piece.metric] += len(piece.series)
    metrics = {name: replace(metric, rows=counts[name]) for name, metric in info.metrics.items() if counts[name]}
    time = time_metric(info.metrics)
    hints = [
        *view_notes(store, info.view, list(info.metrics)),
        *_design_hints(store, info),
        *_strong_scaling_hint(info, next((piece for piece in pieces if piece.metric == time), None)),
        *_assumption_hints(plan, np.hstack(assumed)),
    ]
    return replace(info, metrics=metrics, hints=hints), map(loaded, tables)


def _fit_batch(plan: FitPlan, batch: Sequence[MetricPiece], file: Path | None) -> tuple[pa.Table | Path, Floats]:
    """The models of a batch, and for those with an assumed shape its number and their SMAPE, shaped (2, N)."""
    tables, assumed, top = [], [], largest(plan.info.design.points)
    for block in fit_batch(plan, batch):
        at_top, metrics = block.values[:, block.points == top], pa.array(block.metrics, pa.string()).take(block.group)
        measured = combine(at_top, plan.info.settings.measure)[:, 0] if at_top.size else np.full(len(at_top), np.nan)
        tables.append(encode_models(metrics, block.series, block.fits, measured, plan.info.parameters))
        assumed.append(np.array([block.assumption, block.fits.smape])[:, block.assumption >= 0])
    models = pa.concat_tables(tables)
    return models if file is None else spilled(models, file), np.hstack(assumed)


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


def _assumption_hints(plan: FitPlan, assumed: Floats) -> Iterator[str]:
    for n, assumption in enumerate(plan.assumptions):
        errors = assumed[1, assumed[0] == n]
        if not len(errors):
            yield f"--assume {assumption.text!r} applies to no model: another shape or the selection comes first."
            continue
        hint = f"--assume {assumption.text!r} fits with a mean error (SMAPE) of {errors.max():.2g}%"
        if len(errors) > 1:
            hint += f" at worst, and {np.median(errors):.2g}% in the middle of {len(errors):,} series"
        if errors.max() > modeling.POOR_SMAPE:
            hint += ". That is a poor fit. Compare it with the formula without --assume"
        yield f"{hint}."


def _strong_scaling_hint(info: ModelInfo, time: MetricPiece | None) -> Iterator[str]:
    """Point out a total that falls with the number of processes, by a regression of logarithms."""
    design, name = info.design, info.design.resource_parameter
    if time is None or name is None or info.view.reduce == "sum" or info.view.scaling:
        return
    runs = np.column_stack([design.points[time.points], time.total])
    logs = np.log(runs[(runs > 0).all(axis=1)])
    if len(logs) < 3 or modeling.confounded_pairs(design.points):
        return
    logs -= logs.mean(axis=0)
    slope = np.linalg.lstsq(logs[:, :-1], logs[:, -1])[0][design.parameters.index(name)]
    if slope < STRONG_SCALING_SLOPE:
        yield (
            f"The total {time.metric} falls like {name}^{slope:.2f}. These models are per process. If all runs solve "
            "one problem, --scaling strong models the sum over all processes, where ideal scaling is a constant."
        )
