"""Getting the models that a question is about."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..core.settings import LEVEL, ModelSettings, PathLike, View
from ..errors import UsageError
from ..fitting.stores import fit_unstored
from ..store import Store
from ..store.design import Design
from ..store.files import DamagedFileError
from ..store.models import ModelInfo, StoredModels, read_info, read_models, read_models_file
from .members import SummedModels
from .views import assembled, with_summed_metrics

log = logging.getLogger(__name__)


def load_info(store: PathLike) -> ModelInfo:
    """What was fitted, without the models themselves."""
    return read_info(Store.open(store)) or read_models(store).info  # which explains that there are no models


def with_stored_series(store: Store, view: View) -> View:
    """A view of the measurements with the derived metrics and groups of the stored models, unless it has its own."""
    with suppress(DamagedFileError):
        if info := read_info(store):
            return replace(view, derive=view.derive or info.view.derive, group=view.group or info.view.group)
    return view


def load_models(
    store: PathLike,
    metric: Sequence[str] = (),
    where: Mapping[str, float] | None = None,
    *,
    one_metric: bool = False,
    level: float = LEVEL,
    **change: Any,
) -> StoredModels:
    """The models of some metrics: by default all, or with `one_metric` the time.

    `where` and the fields in `change` that are not None ask for another view than that of the stored models.
    """
    models = replace(read_models(store, metric, default_to_time=one_metric), level=level)
    if one_metric and len(models.metrics) > 1:
        raise UsageError("Values of different metrics cannot be compared. Give --metric once.")
    stored, fixed = models.info.view, models.info.design.fixed
    wanted = {name: value for name, value in (where or {}).items() if fixed.get(name) != value}
    changed = {name: value for name, value in change.items() if value is not None}
    view = replace(stored, where={**stored.where, **wanted}, **changed)
    return _rebuilt(models, models.info) if view == stored and models.info.summed else in_view(models, view)


def in_view(models: StoredModels, view: View) -> StoredModels:
    """The models of the same metrics in a view. Sums are added up, and new fits are not stored."""
    if view == models.info.view:
        return models
    Design.of(models.store, view)  # refuses a slice without runs
    return _rebuilt(models, with_summed_metrics(models.store, replace(models.info, view=view)))


def with_settings(models: StoredModels, settings: ModelSettings) -> StoredModels:
    """The models of the same metrics, as other settings would fit them. They are not stored."""
    return _rebuilt(models, replace(models.info, settings=settings))


def _rebuilt(models: StoredModels, wanted: ModelInfo) -> StoredModels:
    """The models that `wanted` describes, as far as possible from fits that are at hand or in the store."""
    store = models.store

    def fitter(view: View, metrics: Sequence[str], globs: Sequence[str]) -> StoredModels:
        def has_them(info: ModelInfo | None) -> bool:
            recipe = wanted.data_version, wanted.settings, view, list(globs)
            return (
                info is not None
                and (info.data_version, info.settings, info.view, info.selection["callpath"]) == recipe
                and set(metrics) <= info.metrics.keys() - info.summed
            )

        is_whole = models.metrics == metrics and len(models) == sum(models.info.metrics[n].rows for n in metrics)
        if is_whole and has_them(models.info) and not isinstance(models, SummedModels):
            return models
        for file in store.models_file, store.members_file:
            if has_them(read_info(store, file)):
                return read_models_file(store, file, metrics)
        if wanted.settings == models.info.settings:
            log.info("Fitting another view (%s). `model` with the same options would store these models.", view)
        return fit_unstored(store, view, wanted.settings, metrics, globs)

    return replace(assembled(wanted, models.metrics, fitter), level=models.level)
