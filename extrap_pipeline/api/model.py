"""`model`: fit every call path and metric."""

from __future__ import annotations

import logging
from dataclasses import fields, replace
from typing import TYPE_CHECKING, TypeVar

from ..core.options import SearchOptions, SelectionOptions, StoreOptions, ViewOptions, WorkerOptions, option
from ..core.settings import ModelSettings, View, as_list
from ..results import ModelResult
from .signature import takes
from .stores import store_of

if TYPE_CHECKING:
    from ..core.workers import Executor
    from ..store import Store
    from ..store.models import ModelInfo

Settings = TypeVar("Settings", View, ModelSettings)
log = logging.getLogger(__name__)


class FittingOptions(SelectionOptions, ViewOptions, SearchOptions):
    """The options that `model` and `run` share."""


class ModelOptions(StoreOptions, FittingOptions, WorkerOptions):
    backtest: bool = option(
        "Hide the largest runs, predict them, and report error and cover. The stored models stay.", default=False
    )


def execute(options: ModelOptions) -> ModelResult:
    from ..core.workers import executor_for
    from ..store import Store

    view = options.view(options.where)
    with executor_for(options.jobs, options.scheduler) as executor, Store.changing(store_of(options)) as store:
        return _backtest(store, options, executor) if options.backtest else refit(store, view, options, executor)


def refit(store: Store, view: View, options: FittingOptions, executor: Executor) -> ModelResult:
    """Bring the models of a locked store up to date."""
    from ..fitting.stores import fit_store

    metrics, globs = as_list(options.metric), as_list(options.callpath)
    info, refitted = fit_store(store, view, options.model_settings(), metrics, globs, executor)
    for hint in info.hints:
        log.warning("%s", hint)
    return _result(info, refitted)


def _backtest(store: Store, options: ModelOptions, executor: Executor) -> ModelResult:
    """Test the stored settings, changed by the options that are given. Only a store without models gets some."""
    from ..analysis.backtest import backtest
    from ..fitting.stores import planned_models
    from ..program.loading import load_info

    fitted = None if store.models_file.exists() else refit(store, options.view(options.where), options, executor)
    stored = load_info(store.path)
    view = _overridden(stored.view, options.view(options.where), options)
    settings = _overridden(stored.settings, options.model_settings(), options)
    metrics, globs = (as_list(getattr(options, name)) or stored.selection[name] for name in ("metric", "callpath"))
    tested = planned_models(store, view, settings, metrics, globs)
    if (view, settings) != (stored.view, stored.settings):
        log.info("Testing other settings than those of the stored models. `model` without --backtest would use them.")
    return replace(
        _result(stored, refitted=fitted is not None), view=str(view), backtest=backtest(store, tested, executor)
    )


def _overridden(stored: Settings, wanted: Settings, options: ModelOptions) -> Settings:
    """The stored settings with those that the user has named."""
    named = [one.name for one in fields(stored) if options.is_given(one.name)]
    if isinstance(stored, View) and options.is_given("scaling"):
        named.append("reduce")
    return replace(stored, **{name: getattr(wanted, name) for name in named})


def _result(info: ModelInfo, refitted: bool) -> ModelResult:
    counts = {name: metric.rows for name, metric in info.metrics.items()}
    return ModelResult(counts, info.parameters, str(info.view), refitted, info.hints)


@takes(ModelOptions)
def model(options: ModelOptions) -> ModelResult:
    """Fit every call path and metric, unless the stored models come from the same data and settings.

    `backtest` instead fits without the largest runs, and reports how well they are predicted. It tests the stored
    settings, changed by those that are given, and replaces no model.
    """
    return execute(options)
