"""Which models a report of limited size keeps, and what stands in for the others in the program's total."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..analysis import ranking
from ..modeling.stats.arrays import Mask
from ..profile import Floats, Indices
from ..program import prediction, targets
from ..store.models import StoredModels


class Candidates:
    """All S models of one metric, with what decides whether each is kept."""

    def __init__(
        self, models: StoredModels, chosen: Mask, urgent: Mask, in_total: Mask, target: Mapping[str, float]
    ) -> None:
        """Order the chosen models: the `urgent` ones, then by their largest share now, at the target or far past it."""
        along = targets.scaled_parameter(models.info)
        far = {name: value * (ranking.HORIZON if name == along else 1) for name, value in target.items()}
        at_target, beyond = (prediction.forecast_at(models, prediction.as_points(point)) for point in (target, far))
        predicted = np.nan_to_num(at_target.prediction[:, 0])
        sizes = np.abs(np.nan_to_num([models.measured, predicted, at_target.upper[:, 0], beyond.prediction[:, 0]]))
        with np.errstate(all="ignore"):
            importance = np.nan_to_num(sizes / sizes.sum(axis=1, keepdims=True)).max(axis=0)
        order = np.lexsort((-importance, ~urgent))
        self.models = models
        self.best_first = order[chosen[order]]
        self.predicted = predicted  # (S,) at the target
        self.in_total = in_total  # (S,) whether the whole program's value includes it

    def keep(self, count: int, most_stand_ins: int) -> Kept:
        """The `count` most important models, and stand-ins for the rest of the program."""
        shown = np.sort(self.best_first[:count])
        rest = self.in_total.copy()
        rest[shown] = False
        hidden, weights = _stand_ins(np.flatnonzero(rest), self.predicted, most_stand_ins)
        return Kept(
            self.models.take(np.concatenate([shown, hidden])),
            shown,
            np.concatenate([self.in_total[shown], weights]),
            len(self.best_first) - len(shown),
            len(hidden) < int(rest.sum()),
        )


@dataclass(frozen=True)
class Kept:
    """The candidates at `rows` come first and are listed. All count towards the total, each `weights` times."""

    models: StoredModels
    rows: Indices
    weights: Floats
    left_out: int
    estimated: bool  # whether some stand-in speaks for several models

    @property
    def listed(self) -> StoredModels:
        """The models that the page names."""
        return self.models.take(np.arange(len(self.rows)))


def allot(wanted: Indices, room: int) -> Indices:
    """Share the room among metrics. The first, which is time, may take half; the others get equal parts of the rest.

    What one metric does not need goes to the others, and each keeps at least one model.
    """
    if wanted.sum() <= room:
        return wanted
    first = min(int(wanted[0]), max(room // 2, room - int(wanted[1:].sum())))
    sizes = np.sort(wanted[1:])
    levels = (room - first - (sizes.cumsum() - sizes)) // np.arange(len(sizes), 0, -1)
    level = next(iter(levels[levels < sizes]), room)
    return np.asarray(np.maximum(np.concatenate([[first], np.minimum(wanted[1:], level)]), 1))


def _stand_ins(rows: Indices, predicted: Floats, most: int) -> tuple[Indices, Floats]:
    """At most `most` of the rows, with weights under which their sum at the target is that of all.

    The rows are cut into groups of similar size. The largest stand alone, and each group is led by its largest.
    """
    if len(rows) <= most:
        return rows, np.ones(len(rows))
    rows = rows[np.argsort(-np.abs(predicted[rows]), kind="stable")]
    starts = np.unique(np.geomspace(1, len(rows), most).astype(np.int64)) - 1
    leads, sums = predicted[rows[starts]], np.add.reduceat(predicted[rows], starts)
    return rows[starts], np.divide(sums, leads, out=np.diff(starts, append=len(rows)).astype(float), where=leads != 0)
