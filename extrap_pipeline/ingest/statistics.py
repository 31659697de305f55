"""Statistics over the locations of each row."""

from __future__ import annotations

import numpy as np

from ..profile import Floats

STATISTICS = ("mean", "min", "max", "median", "sum", "active_mean")
MEAN, MIN, MAX, MEDIAN, SUM, ACTIVE_MEAN = range(len(STATISTICS))
_CACHED_CELLS = 1 << 15  # these and a copy fit in a core's own cache
_WIDEST_SORTED = 256  # up to here, a sort is quicker than a partition and three scans


def summarize(values: Floats, locations: int) -> Floats:
    """`STATISTICS` of each row, shaped (6, rows). A single column stands for `locations` equal ones.

    The active mean is over the locations whose value is not 0. A row with a NaN gives NaN throughout.
    """
    if (values[:, 0] != values[:, -1]).all():
        return _summarize_varying(values)
    result = np.empty((len(STATISTICS), len(values)))
    result[:] = values[:, 0]
    result[SUM] *= locations
    varies = (values != values[:, :1]).any(axis=1)
    if varies.any():
        result[:, varies] = _summarize_varying(values[varies])
    return result


def _summarize_varying(values: Floats) -> Floats:
    width = values.shape[1]
    result = np.empty((len(STATISTICS), len(values)))
    step = max(_CACHED_CELLS // width, 1)
    for rows in (slice(start, start + step) for start in range(0, len(values), step)):
        result[MIN, rows], result[MEDIAN, rows], result[MAX, rows] = order_statistics(values[rows])
        result[SUM, rows] = values[rows].sum(axis=1)
    result[MEAN] = result[ACTIVE_MEAN] = result[SUM] / width
    idle = np.flatnonzero((result[MIN] <= 0) & (result[MAX] >= 0))
    if len(idle):
        result[ACTIVE_MEAN, idle] = result[SUM, idle] / np.count_nonzero(values[idle], axis=1)
    result[:, np.isnan(result[SUM])] = np.nan
    return result


def order_statistics(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The minimum, median and maximum of each row that has no NaN.

    NumPy partitions in vector registers only around a single position, and `np.median` asks for several.
    """
    middle = values.shape[1] // 2
    if values.shape[1] <= _WIDEST_SORTED:
        ordered = np.sort(values, axis=1)
        return ordered[:, 0], (ordered[:, -1 - middle] + ordered[:, middle]) / 2, ordered[:, -1]
    parted = np.partition(values, middle, axis=1)
    lower = parted[:, : (values.shape[1] + 1) // 2]
    return lower.min(axis=1), (lower.max(axis=1) + parted[:, middle]) / 2, parted[:, middle:].max(axis=1)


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


def summary_columns(mean: Floats, inclusive_mean: Floats, minimum: Floats, maximum: Floats) -> dict[str, Floats]:
    """The columns of extremes, from exclusive ones over the processes. What is not stated (NaN) is the mean.

    The extremes of a caller and its callees may lie on different processes, so they are never added up.
    """
    minimum, maximum = np.fmin(minimum, mean), np.fmax(maximum, mean)
    inclusive_min = np.where(inclusive_mean == mean, minimum, inclusive_mean)
    inclusive_max = np.fmax(maximum, inclusive_mean)
    return {"min": minimum, "max": maximum, "inclusive_min": inclusive_min, "inclusive_max": inclusive_max}
