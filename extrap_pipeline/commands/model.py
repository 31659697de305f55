"""`model`: fit every call path and metric."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from typing import TYPE_CHECKING, TypeVar

from ..core.options import (
    SearchOptions,
    SeriesOptions,
    SliceOptions,
    StoreOptions,
    ViewOptions,
    WorkerOptions,
    option,
)
from ..core.settings import ModelSettings, View, as_list
from ..core.terminal import heading, paragraph, table
from ..core.text import percent
from ..errors import counted, listing
from ..results import Backtest, ModelResult
from .shared.printout import FormatOptions, Printout, SettingsFileOptions
from .shared.signature import takes
from .shared.stores import store_of

if TYPE_CHECKING:
    from ..core.workers import Executor
    from ..store import Store
    from ..store.models import ModelInfo


Settings = TypeVar("Settings", View, ModelSettings)
log = logging.getLogger(__name__)


class FittingOptions(SeriesOptions, ViewOptions, SearchOptions):
    """The options that `model` and `run` share."""


class ModelOptions(StoreOptions, SliceOptions, FittingOptions, WorkerOptions):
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
    from ..fitting.stores import planned_models
    from ..program.storing import store_program

    store.require_data()
    wanted = planned_models(store, view, options.model_settings(), options.metric, options.callpath)
    info, refitted = store_program(store, wanted, executor)
    for hint in info.hints:
        log.warning("%s", hint)
    return _result(store, info, refitted)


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
        _result(store, stored, refitted=fitted is not None), view=str(view), backtest=backtest(store, tested, executor)
    )


def _overridden(stored: Settings, wanted: Settings, options: ModelOptions) -> Settings:
    """The stored settings with those that the user has named."""
    named = [one.name for one in fields(stored) if options.is_given(one.name)]
    if isinstance(stored, View) and options.is_given("scaling"):
        named.append("reduce")
    return replace(stored, **{name: getattr(wanted, name) for name in named})


def _result(store: Store, info: ModelInfo, refitted: bool) -> ModelResult:
    from ..store.models import count_always_zero

    counts = {name: metric.rows for name, metric in info.metrics.items()}
    return ModelResult(counts, info.parameters, str(info.view), refitted, info.hints, None, count_always_zero(store))


@takes(ModelOptions)
def model(options: ModelOptions) -> ModelResult:
    """Fit every call path and metric, unless the stored models come from the same data and settings.

    `backtest` instead fits without the largest runs, and reports how well they are predicted. It tests the stored
    settings, changed by those that are given, and replaces no model.
    """
    return execute(options)


def terminal(options: ModelOptions, _: SettingsFileOptions, output: FormatOptions) -> Printout:
    """Fit every call path and metric.

    The new models replace the stored ones. Nothing is fitted if the data and the settings are as before.
    --backtest tests the stored settings, changed by those that you give, and replaces nothing.

    \b
    Examples:
      extrap-pipeline model --backtest
      extrap-pipeline model --scaling strong --inclusive
      extrap-pipeline model --where size=30 --poly-exponents 0,1/2,1,2
    """
    result = execute(options)
    scores = {score.metric: asdict(score) for score in result.backtest or ()}
    rows = [
        {"metric": name, "models": count, "refitted": result.refitted, **scores.get(name, {})}
        for name, count in result.models.items()
    ]
    return Printout(model_lines(result), rows)


def model_lines(result: ModelResult) -> Iterator[str]:
    """What was fitted, and how the backtest went."""
    counts = [count - result.always_zero.get(name, 0) for name, count in result.models.items()]
    models = f"{counted(sum(counts), 'model')} of {counted(len(counts) - counts.count(0), 'metric')}"
    over = f" in {listing(result.parameters)}" if result.parameters else ""
    if result.backtest is None or result.refitted:
        yield heading(f"{'Fitted' if result.refitted else 'Up to date:'} {models}{over} ({result.view}).")
    else:
        yield heading(f"The {models} stay as they are. The test is of: {result.view}.")
    if zeros := sum(result.always_zero.values()):
        yield f"Not counted: {zeros:,} series with 0 in every run."
    if result.backtest is not None:
        yield from _backtest_lines(result.backtest)


def _backtest_lines(scores: list[Backtest]) -> Iterator[str]:
    if not scores:
        yield "The backtest found no value other than 0 to predict."
        return
    hidden = " or ".join(f"{name}={value:.12g}" for name, value in scores[0].hidden.items())
    yield ""
    yield heading(f"Backtest: the runs with {hidden}, predicted from the others")
    rows = [
        [s.metric, f"{s.predictions:,}", *map(percent, (s.median_error, s.weighted_error, s.cover, s.median_width))]
        for s in scores
    ]
    yield from table(["Metric", ">Predictions", ">Median error", ">Weighted error", ">Cover", ">Median width"], rows, 0)
    yield paragraph(
        "The weighted error counts large call paths most. Cover is the share of measured values inside their 95% "
        "interval. This is one step beyond the data: expect larger errors farther out."
    )
