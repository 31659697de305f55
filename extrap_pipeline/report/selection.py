"""Which models a report of limited size lists, and what stands in for the others in its sums."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..analysis import ranking
from ..modeling.stats.arrays import Mask
from ..profile import Floats
from ..program.members import Ranges
from ..program.prediction import as_points, forecast_at
from ..store.models import StoredModels
from .subject import Subject

_MAIN_METRIC = 100  # a share of the first metric, which is time, counts so many times


def importance(subject: Subject, models: StoredModels, is_named: Mask) -> Floats:
    """For the models of one metric, their largest share now, at the target, in the worst case or far past it.

    Those that a finding names come before all others.
    """
    far = {name: value * ranking.HORIZON if name == subject.along else value for name, value in subject.target.items()}
    ahead = forecast_at(models, np.vstack([as_points(subject.target), as_points(far)]))
    sizes = np.abs(np.nan_to_num([models.measured, *ahead.prediction.T, ahead.upper[:, 0]]))
    with np.errstate(all="ignore"):
        share = np.nan_to_num(sizes / sizes.sum(axis=1, keepdims=True)).max(axis=0)
    share[is_named] = np.inf
    return np.asarray(_MAIN_METRIC * share if models.metrics[0] == subject.metrics[0] else share)


def stand_in_weights(
    members: StoredModels, listed: Ranges, in_total: Mask, target: Mapping[str, float], most: int
) -> Floats:
    """How many times each member counts, so that about `most` do for all that are in sums and are not listed.

    Members of the same sums are cut into groups of similar size. The largest stand alone. Each group is led by its
    largest member, whose weight makes the sums at the target right. The others get 0.
    """
    weights = (listed.covered(len(members)) | in_total).astype(float)
    rest = np.setdiff1d(np.flatnonzero(weights), listed.first)
    if len(rest) <= most:
        return weights
    size, sums = np.nan_to_num(forecast_at(members, as_points(target)).prediction[:, 0]), listed[listed.count > 1]
    stretch = 2 * np.searchsorted(np.union1d(sums.first, sums.first + sums.count), rest, "right") + in_total[rest]
    order = np.lexsort((-np.abs(size[rest]), stretch))
    rest, stretch = rest[order], stretch[order]
    first, stop = np.searchsorted(stretch, stretch), np.searchsorted(stretch, stretch, "right")
    place = np.log1p(np.arange(len(rest)) - first) / np.log1p(stop - first)  # from 0 to below 1 in each stretch
    _, starts = np.unique(first + (place * (stop - first) * most / len(rest)).astype(np.int64), return_index=True)
    leads, counts = size[rest[starts]], np.diff(starts, append=len(rest)).astype(float)
    weights[rest] = 0
    weights[rest[starts]] = np.divide(np.add.reduceat(size[rest], starts), leads, out=counts, where=leads != 0)
    return weights
