"""One part of a store through the modeler. Storing models and testing them both come this way."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from .. import modeling
from ..core.pmnf import Fits
from ..core.pmnf.parsing import parse_shape
from ..core.settings import ModelSettings
from ..errors import UsageError
from ..modeling.stats.arrays import Mask
from ..profile import Floats, Indices
from ..store.models import ModelInfo, time_metric
from ..store.parts import Batch, Part
from ..store.records import MetricInfo
from ..store.series import Series
from ..vocabulary import COUNT_METRICS, is_count_unit, seconds_in


@dataclass(frozen=True)
class Assumption:
    """A shape that the user knows."""

    text: str  # as typed: GLOB=SHAPE
    glob: str
    exponents: Floats  # (T, P, 2) each term's (poly, log) in each parameter


@dataclass(frozen=True)
class FitPlan:
    """What a worker must know besides its part."""

    settings: ModelSettings
    parameters: Sequence[str]
    along: int | None  # the parameter that counts processes
    metrics: Mapping[str, MetricInfo]
    guides: Sequence[str]  # the counts that guide the formulas of times
    assumptions: Sequence[Assumption]
    assumed_metrics: Sequence[str]

    @classmethod
    def of(cls, info: ModelInfo, stored: Mapping[str, MetricInfo]) -> FitPlan:
        """The plan for models with this description, in a store that has the metrics `stored`."""
        names, process = info.parameters, info.design.process_parameter
        guided = info.settings.method == "default" and any(seconds_in(n, m.unit) for n, m in info.metrics.items())
        return cls(
            info.settings,
            names,
            names.index(process) if process in names else None,
            info.metrics,
            [name for name, metric in stored.items() if guided and name.lower() in COUNT_METRICS and metric.total],
            [_assumption(text, info) for text in info.settings.assume],
            list(info.metrics) if info.selection["metric"] else [time_metric(info.metrics)],
        )


@dataclass(frozen=True)
class FittedBlock:
    """Series of one or several metrics over the same points, with their models."""

    metrics: Sequence[str]
    group: Indices  # (S,) each series' place in `metrics`
    points: Indices  # their positions in the design
    series: Series
    fits: Fits
    assumption: Indices  # (S,) each series' place in `FitPlan.assumptions`, or -1


def fit_part(part: Part, plan: FitPlan, hidden: Mask | None = None) -> Iterator[FittedBlock]:
    """The models of a part, in its order. The modeler does not see the points of the design that are `hidden`.

    Neighbouring metrics with the same points are fitted together, each with its own priors.
    """
    for _, neighbours in itertools.groupby(part.batches(), lambda batch: batch.points.tobytes()):
        batches = list(neighbours)
        points, metrics = batches[0].points, [batch.metric for batch in batches]
        shown = slice(None) if hidden is None else ~hidden[points]
        if not len(at := batches[0].sample.points[shown]):
            continue
        priors = modeling.calibrate(at, [_sample(batch, plan, shown) for batch in batches], plan.settings, plan.along)
        is_time = np.array([seconds_in(name, plan.metrics[name].unit) is not None for name in metrics])
        for group, series in _blocks(batches):
            counts = [part.companion(name, series.paths.unique(), points) for name in plan.guides if is_time.any()]
            row = np.searchsorted(series.paths.unique().nodes, series.paths.nodes) if counts else group
            counts = [np.where(is_time[group, None, None], count[row][:, shown], np.nan) for count in counts]
            values = series.values[:, shown]
            fits = modeling.fit(at, values, plan.settings, priors, group, counts)
            assumption = np.where(np.isin(metrics, plan.assumed_metrics)[group], part.marks[series.paths.nodes], -1)
            for n in np.unique(assumption[assumption >= 0]).tolist():
                rows = np.flatnonzero(assumption == n)
                fits = fits.replaced(rows, _fit_assumed(at, values[rows], plan, priors, group[rows], n))
            yield FittedBlock(metrics, group, points, series, fits, assumption)


def _sample(batch: Batch, plan: FitPlan, shown: Mask | slice) -> modeling.MetricSample:
    """A metric counts if its name or unit says so, or if it is no time and has only whole numbers."""
    values, metric = batch.sample.values[:, shown], plan.metrics[batch.metric]
    says_so = batch.metric.lower() in COUNT_METRICS or is_count_unit(metric.unit)
    is_count = not seconds_in(batch.metric, metric.unit) and (says_so or not np.nansum(values % 1))
    return modeling.MetricSample(values, batch.total[shown], is_count, batch.count)


def _blocks(batches: Sequence[Batch]) -> Iterator[tuple[Indices, Series]]:
    """The blocks of a large metric one by one, or those of small ones joined, with each series' place in `batches`."""
    if len(batches) == 1:
        yield from ((np.zeros(len(series.paths), np.int64), series) for series in batches[0].blocks)
        return
    blocks = ((n, series) for n, batch in enumerate(batches) for series in batch.blocks)
    for _, alike in itertools.groupby(blocks, lambda block: block[1].values.shape[2]):
        places, parts = zip(*alike, strict=True)
        paths = replace(parts[0].paths, nodes=np.concatenate([series.paths.nodes for series in parts]))
        paradigms = pa.concat_arrays([series.paradigms for series in parts])
        joined = Series(paths, paradigms, parts[0].points, np.concatenate([series.values for series in parts]))
        yield np.repeat(places, [len(series.paths) for series in parts]), joined


def _assumption(text: str, info: ModelInfo) -> Assumption:
    """Parse `GLOB=SHAPE`. A parameter that has one value in these runs is part of the coefficient."""
    glob, _, shape = text.rpartition("=")
    if not glob.strip() or not shape.strip():
        raise UsageError(f"--assume takes GLOB=SHAPE, such as 'solve=p^(1/3)*size^4', but got {text!r}.")
    terms = parse_shape(text, info.design.names, len(glob) + 1)
    exponents = np.array([[term.get(name, (0, 0)) for name in info.parameters] for term in terms], dtype=float)
    exponents = np.unique(exponents.reshape(len(terms), len(info.parameters), 2), axis=0)
    exponents = exponents[exponents.any(axis=(1, 2))]
    if len(exponents) > (most := info.settings.max_terms + max(len(info.parameters) - 1, 0)):
        raise UsageError(
            f"--assume {text!r} has {len(exponents)} terms, and there is room for {most}. Raise --max-terms."
        )
    return Assumption(text, glob.strip(), exponents)


def _fit_assumed(
    points: Floats, values: Floats, plan: FitPlan, priors: modeling.Priors, group: Indices, n: int
) -> Fits:
    try:
        return modeling.fit_assumed(points, values, plan.settings, priors, group, plan.assumptions[n].exponents)
    except modeling.UndefinedShapeError as error:
        name = plan.parameters[error.args[0]]
        raise UsageError(
            f"--assume {plan.assumptions[n].text!r}: its factor in {name} cannot be used at {name}="
            f"{points[:, error.args[0]].min():g}. Choose another shape, or remove those runs."
        ) from None
