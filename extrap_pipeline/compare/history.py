"""`history`: the first night on which each call path changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.answer import Answer, Facts
from ..core.calltree.callpaths import CallPaths
from ..core.settings import THRESHOLD, Names
from ..errors import UsageError
from ..modeling.stats.arrays import median
from ..profile import Floats, Indices
from ..program.direction import direction_of
from ..program.observations import Observed
from ..store.columns import finite
from ..store.models import StoredModels
from . import alignment
from .difference import ADDED, BETTER, CHANGES, REMOVED, SAME, WORSE
from .nights import WINDOW, latest_changes, night_noise
from .significance import FALSE_ALARMS, least_change


@dataclass(frozen=True)
class HistoryFacts(Facts):
    """The stores, from the oldest to the newest."""

    stores: list[str]
    threshold: float


@dataclass(frozen=True)
class FirstChange:
    """When one call path first changed in one metric."""

    callpath: str
    change: str
    store: str | None
    depends_on_scale: bool
    ratio: float | None
    latest_ratio: float | None
    undecided: bool


History = Answer[HistoryFacts, FirstChange]


def history(
    stores: Sequence[StoredModels],
    metric: Names = None,
    callpath: Names = None,
    threshold: float = THRESHOLD,
    ignore: Names = None,
) -> History:
    """One row per call path and metric, with the earliest changes first. `stores` are in the order of time."""
    least, grid = least_change(threshold), alignment.Grid.of(stores, ignore)
    metrics = alignment.common_metrics(stores, metric)
    alignment.warn_of_gaps(stores, metrics, ignore)
    seen: set[tuple[float, ...]] = set()
    for models in stores:
        own = set(map(tuple, alignment.all_points([models], grid.names).tolist()))
        if seen and not own & seen:
            raise UsageError(
                f"{models.store.path} has no point in common with the stores before it. "
                "Leave it out, or compare it through the models with `diff`."
            )
        seen |= own
    rate = FALSE_ALARMS / len(metrics)
    parts = [_follow([models.of_metric(name) for models in stores], grid, least, rate) for name in metrics]
    table, paths = pa.concat_tables(rows for rows, _ in parts), CallPaths.concat([own for _, own in parts])
    units = {name: max(models.info.metrics[name].unit for models in stores) for name in metrics}
    newest, folders = stores[-1].info, [str(models.store.path) for models in stores]
    facts = HistoryFacts(str(newest.view), units, newest.largest, folders, threshold)
    return Answer(table, facts, FirstChange, paths).where(paths.select(callpath))


def _follow(
    stores: Sequence[StoredModels], grid: alignment.Grid, least: float, rate: float
) -> tuple[pa.Table, CallPaths]:
    paths = alignment.all_callpaths(stores)
    nights = [grid.observe(models, paths) for models in stores]
    present = np.array([np.isfinite(night.value).any(axis=1) for night in nights])
    first = np.where((present != present[0]).any(axis=0), (present != present[0]).argmax(axis=0), len(nights))
    change = np.select([first == len(nights), present[0]], [SAME, REMOVED], ADDED)
    sloped, p_value = np.zeros(len(paths), bool), np.full(len(paths), np.nan)
    undecided = np.zeros(len(paths), bool)
    for end in range(2, len(nights) + 1):
        waiting = np.flatnonzero((first >= end) & (change != WORSE) & (change != BETTER))
        if not len(waiting):
            break
        known = nights[:end] if len(waiting) == len(paths) else [night.take(waiting) for night in nights[:end]]
        latest = latest_changes(known, night_noise(known[:-1][-WINDOW:]), least, rate / (len(nights) - 1))
        undecided[waiting] = latest.changes.are_large(least)
        rows, changes = waiting[latest.found], latest.changes[latest.found]
        harm = changes.direction(least) * (direction_of(stores[-1], stores[0].metrics[0]) or 1)
        first[rows], change[rows] = latest.onset[latest.found], np.where(harm > 0, WORSE, BETTER)
        sloped[rows], p_value[rows] = changes.slope != 0, changes.p_value
    ratio, latest_ratio, size = _ratios(nights, first)
    changed, moved = change != SAME, (change == WORSE) | (change == BETTER)
    undecided &= ~changed
    columns = {
        "metric": pa.repeat(stores[0].metrics[0], len(paths)),
        "change": pa.array(CHANGES).take(change),
        "night": pa.array(first + 1, mask=~changed),
        "store": pa.array([str(models.store.path) for models in stores]).take(pa.array(first, mask=~changed)),
        "depends_on_scale": sloped,
        "ratio": finite(np.where(moved, ratio, np.nan)),
        "latest_ratio": finite(latest_ratio),
        "p_value": finite(p_value),
        "undecided": undecided,
    }
    order = np.lexsort((-size, ~undecided, change, first))
    return pa.table(columns).take(order), paths.take(order)


def _ratios(nights: Sequence[Observed], first: Indices) -> tuple[Floats, Floats, Floats]:
    """At each series' last point: the night of the change and the last night over those before, and the gap in size."""
    values = np.array([night.value for night in nights])
    measured = np.isfinite(values).sum(axis=0)
    last = measured.shape[1] - 1 - measured[:, ::-1].argmax(axis=1)
    series = values[:, np.arange(len(first)), last].T
    place = np.minimum(first, len(nights) - 1)
    before = median(np.where(np.arange(len(nights)) < place[:, None], series, np.nan), axis=1)
    then = series[np.arange(len(first)), place]
    with np.errstate(all="ignore"):
        return then / before, series[:, -1] / before, np.abs(np.nan_to_num(then) - np.nan_to_num(before))
