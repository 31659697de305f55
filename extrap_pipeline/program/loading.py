"""Getting the models that a question is about."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from ..core.settings import LEVEL, Names, Pairs, PathLike, Reduce, View, parse_point
from ..errors import UsageError
from ..fitting.stores import fit_slice
from ..store import Store
from ..store.design import Design
from ..store.files import DamagedFileError
from ..store.models import ModelInfo, StoredModels, read_info, read_models

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ViewChange:
    """How a view is to differ from that of the stored models. What is None stays."""

    reduce: Reduce | None = None
    inclusive: bool | None = None
    processes: str | None = None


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
    metric: Names = None,
    where: Pairs = None,
    *,
    time: bool = False,
    change: ViewChange | None = None,
    level: float = LEVEL,
) -> StoredModels:
    """The models of some metrics: by default all, or with `time` the time metric.

    A slice or a view that the stored models were not fitted in is fitted now, with their settings, and is not stored.
    """
    models = replace(read_models(store, metric, default_to_time=time), level=level)
    stored, fixed = models.info.view, models.info.design.fixed
    wanted = {name: value for name, value in parse_point(where, "--where").items() if fixed.get(name) != value}
    changed = {name: value for name, value in asdict(change or ViewChange()).items() if value is not None}
    view = replace(stored, where={**stored.where, **wanted}, **changed)
    if view == stored:
        return models
    Design.of(models.store, view)  # refuses a slice without runs
    log.info("Fitting another view (%s). `model` with the same options would store these models.", view)
    return replace(fit_slice(models, view, models.metrics), level=level)


def load_one_metric(
    store: PathLike,
    metric: Names = None,
    where: Pairs = None,
    *,
    change: ViewChange | None = None,
    level: float = LEVEL,
) -> StoredModels:
    """The models of one metric, by default time."""
    models = load_models(store, metric, where, time=True, change=change, level=level)
    if len(models.metrics) > 1:
        raise UsageError("Values of different metrics cannot be compared. Give --metric once.")
    return models
