"""`model`: fit every call path and metric."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from ..api.model import ModelOptions, execute
from ..core.text import percent
from ..errors import counted, listing
from ..results import Backtest, ModelResult
from .layout import heading, paragraph, table
from .output import FormatOptions, emit
from .settings_file import SettingsFileOptions


def model(options: ModelOptions, _: SettingsFileOptions, output: FormatOptions) -> None:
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
    emit(rows, output.format, model_lines(result))


def model_lines(result: ModelResult) -> Iterator[str]:
    """What was fitted, and how the backtest went."""
    models = f"{counted(sum(result.models.values()), 'model')} of {counted(len(result.models), 'metric')}"
    over = f" in {listing(result.parameters)}" * bool(result.parameters)
    if result.backtest is None or result.refitted:
        yield heading(f"{'Fitted' if result.refitted else 'Up to date:'} {models}{over} ({result.view}).")
    else:
        yield heading(f"The {models} stay as they are. The test is of: {result.view}.")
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
