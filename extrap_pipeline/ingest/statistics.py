"""Statistics over the locations of each row."""

from __future__ import annotations

import numpy as np

from ..profile import Floats

STATISTICS = ("mean", "min", "max", "median", "sum", "active_mean")
MEAN, MIN, MAX, MEDIAN, SUM, ACTIVE_MEAN = range(len(STATISTICS))


def summarize(values: Floats, locations: int) -> Floats:
    """`STATISTICS` of each row, shaped (6, rows). A single column stands for `locations` equal ones.

    The active mean is over the locations whose value is not 0. A row with a NaN gives NaN throughout.
    """
    result = np.empty((len(STATISTICS), len(values)))
    result[:] = values[:, 0]
    result[SUM] *= locations
    varies = values[:, 0] != values[:, -1]
    if varies.all():
        return _summarize_varying(values)
    varies = (values != values[:, :1]).any(axis=1)
    if varies.any():
        result[:, varies] = _summarize_varying(values[varies])
    return result


def _summarize_varying(values: Floats) -> Floats:
    width = values.shape[1]
    result = np.empty((len(STATISTICS), len(values)))
    ordered = np.sort(values, axis=1)
    result[MIN], result[MAX] = ordered[:, 0], ordered[:, -1]
    result[MEDIAN] = (ordered[:, (width - 1) // 2] + ordered[:, width // 2]) / 2
    result[SUM] = values.sum(axis=1)
    result[MEAN] = result[ACTIVE_MEAN] = result[SUM] / width
    idle = np.flatnonzero((result[MIN] <= 0) & (result[MAX] >= 0))
    if len(idle):
        result[ACTIVE_MEAN, idle] = result[SUM, idle] / np.count_nonzero(values[idle], axis=1)
    result[:, np.isnan(result[SUM])] = np.nan
    return result


def summarize_extremes(values: Floats, locations: int, extreme: int) -> Floats:
    """As `summarize`, for a metric that is a minimum or a maximum: its `SUM` is its `extreme`, `MIN` or `MAX`.

    NaN marks a location that never ran the call path. It counts as 0 in the mean and the median, as it does for
    other metrics, but it is never the minimum or the maximum.
    """
    result = summarize(values, locations)
    partial = np.flatnonzero(np.isnan(result[MEAN]))
    if len(partial):
        rows = values[partial]
        result[:, partial] = summarize(np.where(np.isnan(rows), 0.0, rows), locations)
        for statistic, combine in ((MIN, np.fmin), (MAX, np.fmax)):
            found = combine.reduce(rows, axis=1)
            result[statistic, partial] = np.where(np.isnan(found), 0.0, found)
    result[SUM] = result[extreme]
    return result
