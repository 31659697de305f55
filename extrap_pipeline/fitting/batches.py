"""One batch of series through the modeler. Storing models and testing them both come this way."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa

from .. import modeling
from ..core.calltree.tree import PathTree
from ..core.pmnf import Fits
from ..core.pmnf.parsing import parse_shape
from ..errors import UsageError, unknown_name
from ..modeling.stats.arrays import Mask
from ..modeling.stats.repetitions import with_gaps_filled
from ..profile import Floats, Indices
from ..store import Store
from ..store.derived import view_scan
from ..store.models import ModelInfo, time_metric
from ..store.rows import Rows
from ..vocabulary import COUNT_METRICS, is_count_unit, seconds_in
from .cutting import MetricPiece, cut_into_batches
from .regrouping import Regrouped

_SAMPLE_CELLS = 20_000_000


@dataclass(frozen=True)
class Assumption:
    """A shape that the user knows."""

    text: str  # as typed: GLOB=SHAPE
    glob: str
    exponents: Floats  # (T, P, 2) each term's (poly, log) in each parameter


@dataclass(frozen=True)
class FitPlan:
    """What a worker must know besides its batch."""

    info: ModelInfo
    sizes: Sequence[int]  # the parameters that are sizes of the problem
    guides: Sequence[str]  # the counts that guide the formulas of times
    assumptions: Sequence[Assumption]
    whole: Regrouped


def plan_fit(
    store: Store, info: ModelInfo, folder: Path | None, rows: Rows | None = None
) -> tuple[FitPlan, list[Sequence[MetricPiece]], PathTree]:
    """The plan for models with this description, its batches, and the tree in which their nodes count.

    The measurements are `rows`, or else those of the store. They wait in `folder`, which all workers must see, or
    without one in memory.
    """
    sizes, assumptions = _sizes(info), [_assumption(text, info) for text in info.settings.assume]
    guided = info.settings.method == "default" and any(seconds_in(n, m.unit) for n, m in info.metrics.items())
    known = info.metrics if rows else store.metrics
    guides = [name for name, metric in known.items() if guided and name.lower() in COUNT_METRICS and metric.total]
    parts = iter([rows, rows]) if rows else view_scan(store, info.view, sorted({*info.metrics, *guides}))
    lists = next(parts)
    assumption = np.full(len(lists.paths), -1, np.int32)
    for n, one in reversed(list(enumerate(assumptions))):  # so that the first one that fits holds
        assumption[lists.paths.select(one.glob)] = n
    whole = Regrouped.of(lists, parts, folder)
    import_module("scipy.special")  # once, and not in each worker
    batches = cut_into_batches(store, info, lists, whole, assumption)
    return FitPlan(info, sizes, guides, assumptions, whole), batches, lists.paths.tree


@dataclass(frozen=True)
class FittedBlock:
    """Series of one or several metrics over the same points, with their models."""

    metrics: Sequence[str]
    group: Indices  # (S,) each series' place in `metrics`
    points: Indices  # their positions in the design
    series: pa.Table  # their rows of `MetricPiece.series`
    values: Floats  # (S, M, R)
    fits: Fits
    assumption: Indices  # (S,) each series' place in `FitPlan.assumptions`, or -1


def fit_batch(plan: FitPlan, batch: Sequence[MetricPiece], hidden: Mask | None = None) -> Iterator[FittedBlock]:
    """The models of a batch, in its order. The modeler does not see the points of the design that are `hidden`.

    Neighbouring metrics with the same points are fitted together, each with its own priors.
    """
    info, whole, process = plan.info, plan.whole, plan.info.design.process_parameter
    along = info.parameters.index(process) if process in info.parameters else None
    assumed_metrics = list(info.metrics) if info.selection["metric"] else [time_metric(info.metrics)]
    for _, neighbours in itertools.groupby(batch, lambda piece: (piece.points.tobytes(), piece.profiles.tobytes())):
        pieces = list(neighbours)
        points, metrics = pieces[0].points, [piece.metric for piece in pieces]
        shown = slice(None) if hidden is None else ~hidden[points]
        if not len(at := info.design.points[points][shown]):
            continue
        samples = [_sample(plan, piece, shown) for piece in pieces]
        priors = modeling.calibrate(at, samples, info.settings, along, plan.sizes)
        is_time = np.array([seconds_in(name, info.metrics[name].unit) is not None for name in metrics])
        takes_assumptions = np.isin(metrics, assumed_metrics)
        every = pa.concat_tables(piece.series for piece in pieces).combine_chunks()
        groups = np.repeat(np.arange(len(pieces)), [len(piece.series) for piece in pieces])
        for part, present in whole.blocks(np.asarray(every["key"]), points):
            all_values = with_gaps_filled(present, pieces[0].profiles)
            series, group, values = every[part], groups[part], all_values[:, shown]
            guides = plan.guides if is_time.any() else []
            counts = [_guide(whole, name, series, points, is_time[group])[:, shown] for name in guides]
            fits = modeling.fit(at, values, info.settings, priors, group, counts)
            assumption = np.where(takes_assumptions[group], series["assumption"], -1)
            for n in np.unique(assumption[assumption >= 0]).tolist():
                rows = np.flatnonzero(assumption == n)
                fits = fits.replaced(rows, _fit_assumed(at, values[rows], plan, priors, group[rows], n))
            fits = replace(fits, flags=fits.flags | np.asarray(series["flags"]))
            yield FittedBlock(metrics, group, points, series, all_values, fits, assumption)


def _sample(plan: FitPlan, piece: MetricPiece, shown: Mask | slice) -> modeling.MetricSample:
    """A metric counts if its name or unit says so, or if it is no time and has only whole numbers."""
    _, values = next(plan.whole.blocks(piece.sample, piece.points, _SAMPLE_CELLS))
    values, metric = values[:, shown], plan.info.metrics[piece.metric]
    says_so = piece.metric.lower() in COUNT_METRICS or is_count_unit(metric.unit)
    is_count = not seconds_in(piece.metric, metric.unit) and (says_so or not np.nansum(values % 1))
    return modeling.MetricSample(values, piece.total[shown], is_count, piece.count)


def _guide(whole: Regrouped, metric: str, series: pa.Table, points: Indices, is_guided: Mask) -> Floats:
    """The values (S, M, R) that the call paths of some series have of a count; NaN where absent or not wanted."""
    callpaths, row = np.unique(np.asarray(series["key"]) % whole.size, return_inverse=True)
    _, values = next(whole.blocks(whole.keys(metric, callpaths), points, np.inf))
    return np.where(is_guided[:, None, None], values[row], np.nan)


def _sizes(info: ModelInfo) -> list[int]:
    """A parameter is a size, unless its name or the user says that it counts processes, threads or the like."""
    sizes = {name for name in info.parameters if name != "t" and not info.design.is_named_as_resource(name)}
    for name, kind in info.settings.parameter_kind:
        if name not in info.design.names:
            raise unknown_name("parameter", name, info.design.names)
        sizes = sizes | {name} if kind == "size" else sizes - {name}
    return [k for k, name in enumerate(info.parameters) if name in sizes]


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
        return modeling.fit_assumed(points, values, plan.info.settings, priors, group, plan.assumptions[n].exponents)
    except modeling.UndefinedShapeError as error:
        name = plan.info.parameters[error.args[0]]
        raise UsageError(
            f"--assume {plan.assumptions[n].text!r}: its factor in {name} cannot be used at {name}="
            f"{points[:, error.args[0]].min():g}. Choose another shape, or remove those runs."
        ) from None
