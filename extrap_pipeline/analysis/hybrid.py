"""Whether the mean over all threads and GPU streams gives another picture than the wall-clock time would.

The measured ratio of the two reductions is applied to the existing forecasts. Nothing is fitted again.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..core.settings import Reduce
from ..core.short_names import path_labels
from ..core.text import percent
from ..modeling.stats.arrays import TINY
from ..profile import Floats
from ..program import totals
from ..program.prediction import predicted_at
from ..store.models import StoredModels
from ..store.views import read_rows

TOP = 3
LARGE_SHARE = 0.1
"""Of the main threads' time. A call path with more must be among the `TOP` under the mean too."""
CLEAR_LEAD = 1.05
DILUTION = 1.25
"""A leader whose mean falls behind its main threads' value by this factor over the runs has another growth."""
_NAME_LENGTH = 60
_REMEDY = "The mean over each process's first thread adds up to wall-clock time: --reduce main-thread"


def warning(models: StoredModels, target: Mapping[str, float]) -> str | None:
    """What `--reduce main-thread` would change at the top of a ranking of one metric, now or at the target."""
    info, metric = models.info, models.info.metrics[models.metrics[0]]
    if (
        info.view.reduce != "mean"
        or not models.store.keeps_main_threads
        or metric.combine != "sum"
        or metric.is_derived
    ):
        return None
    models = totals.without_idle(totals.without_groups(models))
    mean, main = _measured(models, info.largest, "mean"), _measured(models, info.largest, "main-thread")
    if not main.any():  # a metric of the streams alone
        return None
    ratio = np.divide(main, mean, out=np.ones(len(main)), where=mean > 0)
    far = np.nan_to_num(predicted_at(models, target))
    hidden = [row for values in (mean, far) if (row := _hidden(values, values * ratio)) is not None]
    row = hidden[0] if hidden else int(main.argmax())
    (name,) = path_labels(models.paths.take(np.array([row])).text().to_pylist(), _NAME_LENGTH)
    if hidden:
        whole = main.max() if info.view.inclusive else main.sum()
        return (
            f"The mean over all threads and streams hides {name!r}, which takes {percent(main[row] / whole)} "
            f"of the main threads' {models.metrics[0]} in the largest run. {_REMEDY}"
        )
    first = dict(zip(info.parameters, info.design.points[0].tolist(), strict=True))
    before = _measured(models, first, "main-thread")[row] / max(_measured(models, first, "mean")[row], TINY)
    if before > 0 and not 1 / DILUTION < ratio[row] / before < DILUTION:
        return (
            f"The mean over all threads and streams hides how {name!r} grows, since the number of those that it is "
            f"averaged over changes from run to run. {_REMEDY}"
        )
    return None


def _hidden(by_mean: Floats, by_main: Floats) -> int | None:
    """A call path that stands clearly higher by the main threads' values."""
    leader, top = int(by_main.argmax()), np.argsort(-by_mean, kind="stable")[:TOP]
    if by_main[leader] > CLEAR_LEAD * by_main[top[0]]:
        return leader
    is_large = by_main > max(LARGE_SHARE * by_main.sum(), CLEAR_LEAD * by_main[top].min())
    return next((int(row) for row in np.flatnonzero(is_large) if row not in top), None)


def _measured(models: StoredModels, point: Mapping[str, float], reduce: Reduce) -> Floats:
    """The mean of each model's repetitions at a measured point, or 0 where it has none."""
    view = replace(models.info.view, reduce=reduce, where={**models.info.view.where, **point})
    rows = read_rows(models.store, view, models.metrics)
    sums, counts = (np.bincount(rows.callpath, weights, len(rows.paths) + 1) for weights in (rows.value, None))
    return np.asarray((sums / np.maximum(counts, 1))[models.paths.positions(rows.paths)])
