"""The slowest location of the largest run, and the call paths in which it keeps the others waiting."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..core.pmnf import Flag
from ..core.pmnf.text import growth_texts
from ..core.settings import Reduce
from ..core.text import number, percent, shortened
from ..errors import ExtrapError
from ..fitting.flags import in_largest_run, is_imbalanced, wall_clock_time
from ..fitting.stores import fit_rows
from ..profile import Floats
from ..program import totals
from ..program.members import SummedModels, members_of
from ..program.targets import scaled_parameter
from ..store.models import StoredModels
from ..store.views import gives, read_rows

MOST_PARTS = 3
_LEAST_WAITING = 0.2  # of the time by which the slowest location lags, for a call path to be named as waiting for it
_STEADY = 0.1
_NAME_LENGTH = 70


@dataclass(frozen=True)
class SerialPart:
    """An imbalanced call path in the largest run."""

    callpath: str
    with_callees: bool  # whether the times include them, since it is imbalanced only so
    slowest: float
    mean: float
    share: float  # of the wall-clock time, on the slowest location
    growth: str | None  # of the time on that location; None if all runs are at one point
    waiting: str | None  # the call path in which the others seem to wait for it
    sentence: str = ""


def slowest(models: StoredModels) -> Floats:
    """(S,) the value on the slowest location of the largest run. A sum of several call paths has none."""
    info, (metric,) = models.info, models.metrics
    if metric in models.store.metrics and gives(models.store, "max"):
        with suppress(ExtrapError):  # the runs may be gone, and the models still give a ranking
            if isinstance(models, SummedModels) and models.are_labels:
                members, ranges = models.used
                return np.where(ranges.count == 1, _largest(members, "max", info.view.inclusive)[ranges.first], np.nan)
            return _largest(models, "max", info.view.inclusive)
    return np.full(len(models), np.nan)


def serial_parts(models: StoredModels) -> list[SerialPart]:
    """The imbalanced call paths among those of one metric: first those that work, then one that waits itself."""
    models = totals.without_idle(totals.without_groups(members_of(models)[0]))
    if (models.flags & Flag.IMBALANCED).any():
        with suppress(ExtrapError):
            return _serial_parts(models)
    return []


def _serial_parts(models: StoredModels) -> list[SerialPart]:
    store, info, (metric,) = models.store, models.info, models.metrics
    wall_clock = wall_clock_time(store, info, metric, in_largest_run(store, info, metric, "wall-clock", False))
    means, maxima = ([_largest(models, reduce, kind) for kind in (False, True)] for reduce in ("wall-clock", "max"))
    with_callees = ~is_imbalanced(maxima[0], means[0], wall_clock)
    mean, most = (np.where(with_callees, both[1], both[0]).tolist() for both in (means, maxima))
    waits = totals.is_waiting(models)
    waited = np.where(waits & ~totals.is_concurrent(models), np.nan_to_num(means[0]), 0)
    (longest,) = models.take(waited.argmax(0, keepdims=True)).callpaths.to_pylist()
    flagged = sorted(np.flatnonzero(models.flags & Flag.IMBALANCED).tolist(), key=lambda row: -most[row])
    chosen = [row for row in flagged if not waits[row]] + [row for row in flagged if waits[row]][:1]
    parts = []
    for row in chosen[:MOST_PARTS]:
        own, inclusive = models.take(np.array([row])), bool(with_callees[row])
        is_cause = not waits[row] and waited.max() >= _LEAST_WAITING * (most[row] - mean[row])
        growth, course = _growth(own, inclusive)
        times = most[row], mean[row], most[row] / wall_clock
        part = SerialPart(own.callpaths[0].as_py(), inclusive, *times, growth, longest if is_cause else None)
        parts.append(replace(part, sentence=_sentence(part, models.units[metric], course, waits[row])))
    return parts


def _sentence(part: SerialPart, unit: str, course: str, waits: bool) -> str:
    most, mean = (f"{number(value)} {unit}".rstrip() for value in (part.slowest, part.mean))
    name = shortened(part.callpath, _NAME_LENGTH) + (", with its callees," if part.with_callees else "")
    share = f", which is {percent(part.share)} of the whole program," if part.share <= 1 else ""
    cause = "The others are likely to wait for it."
    if part.waiting:
        cause = f"It is the likely cause of the waiting in {shortened(part.waiting, _NAME_LENGTH)}."
    elif waits:
        cause = "It communicates or waits, so the cause may lie in what the others do meanwhile."
    return f"{name} takes {most} on its slowest location{share} and {mean} on average.{course} {cause}"


def _largest(models: StoredModels, reduce: Reduce, inclusive: bool) -> Floats:
    values = in_largest_run(models.store, models.info, models.metrics[0], reduce, inclusive)
    return np.append(values, np.nan)[models.paths.positions(models.store.tree.paths)]


def _growth(model: StoredModels, inclusive: bool) -> tuple[str | None, str]:
    """The growth of one call path's time on its slowest location, and a sentence that says it."""
    info = model.info
    if (along := scaled_parameter(info)) is None:
        return None, ""
    view = replace(info.view, reduce="max", inclusive=inclusive)
    formulas = fit_rows(read_rows(model.store, view, model.metrics, model.paths), model).formulas
    growth = growth_texts(formulas, info.parameters, info.parameters.index(along))[0].as_py()
    if growth != "1":
        return growth, f" That time goes like {growth}."
    first, last = formulas.evaluate(info.design.points[[0, -1]])[0]
    return growth, " That time stays constant." if np.isclose(first, last, rtol=_STEADY) else " That time levels off."
