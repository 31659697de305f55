"""Whether a higher or a lower value of a metric is the better one. Every command that needs to know asks here."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import unknown_name
from ..store.columns import numbered
from ..store.derived import view_rows
from ..store.models import StoredModels, time_metric
from ..vocabulary import DEFAULT_METRIC, in_base_unit, is_count_unit, key_of, seconds_in

COST, GAIN, UNKNOWN = 1, -1, 0
"""A direction is the sign of a change for the worse."""
_LEAST_CORRELATION, _FEWEST_RUNS = 0.8, 8

# The words of a metric's name and unit are tried against these in turn, with `per` in place of a slash.
_WORDS = (
    (COST, r"miss(es)?|errors?|loss|residual|failures?|faults?|stalls?|imbalance|overhead|latency|slowdown"),
    (COST, r"(time|[mun]?s|seconds)_per_(cycle|step)"),
    (GAIN, r"per_(s|[mun]s|secs?|second|min|minute|h|hr|hour|day|cycles?|w|watt|j|joule)"),
    (COST, r"\w*time|timings?|duration|elapsed|[mun]?s|secs?|seconds|minutes|hours"),
    (GAIN, r"rate|throughput|bandwidth|bw|speed|speedup|efficiency|perf|performance|fom|merit|ipc|accuracy"),
    (GAIN, r"utili[sz]ation|occupancy|[kmgtp](fl)?ops|[kmg]l?ups|[kmg]?teps|[kmg]bps|mips|iops|[fqrt]ps|sypd"),
    (COST, r"visits|calls|samples|periods|counts?|cycles|cpi|instructions|iterations|iters|steps|messages|papi"),
    (COST, r"[kmgt]i?b|bytes|mem|memory|\w*rss|hwm|heap|alloc\w*|size|energy|power|k?j|k?wh?|joules|watts|cost"),
)


def direction_of(models: StoredModels, metric: str, given: Mapping[str, int] | None = None) -> int:
    """`COST`, `GAIN` or `UNKNOWN`: as the user says, or else by the unit, the name, or the time of the same runs."""
    info = models.info.metrics[metric]
    if given and metric in given:
        return given[metric]
    if info.is_rate:
        return GAIN
    if in_base_unit(info.unit) and not re.search("(?i)/|per.?s", metric):
        return COST
    words = key_of(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", f"{metric} {info.unit}").replace("/", " per "))
    for direction, pattern in _WORDS:
        if re.search(rf"(^|_)({pattern})(_|$)", words):
            return direction
    is_profiled = any(source.has_locations and metric in source.metrics for source in models.store.sources.values())
    if is_profiled or info.is_derived or is_count_unit(info.unit) or metric in (DEFAULT_METRIC, "value"):
        return COST
    return _beside_the_time(models, metric)


def with_directions(models: StoredModels, given: Mapping[str, int]) -> StoredModels:
    """The models, with `is_rate` set for each of their metrics in which higher is better."""
    metrics = dict(models.info.metrics)
    for name in given.keys() - metrics.keys():
        raise unknown_name("metric", name, metrics)
    for name in models.metrics:
        metrics[name] = replace(metrics[name], is_rate=direction_of(models, name, given) == GAIN)
    return replace(models, info=replace(models.info, metrics=metrics))


def _beside_the_time(models: StoredModels, metric: str) -> int:
    """A metric is a cost if it is high in the slow repetitions of a point, and a gain if it is low in them."""
    time = time_metric(models.info.metrics)
    if time == metric or not seconds_in(time, models.info.metrics[time].unit):
        return UNKNOWN
    rows = view_rows(models.store, models.info.view, [time, metric])
    rows = rows.take(rows.value > 0)
    series, run = numbered(rows.metric, rows.callpath, rows.point), numbered(rows.callpath, rows.point, rows.repetition)
    logarithm, repetitions = np.log(rows.value), np.bincount(series)[series]
    deviations = np.full((2, len(run)), np.nan)
    deviations[rows.metric, run] = logarithm - np.bincount(series, logarithm)[series] / repetitions
    of_time, own = deviations[:, (np.abs(deviations) > 1e-9).all(axis=0)]
    if len(own) < _FEWEST_RUNS:
        return UNKNOWN
    correlation = of_time @ own / np.sqrt((of_time @ of_time) * (own @ own))
    return int(np.sign(correlation)) if abs(correlation) >= _LEAST_CORRELATION else UNKNOWN
