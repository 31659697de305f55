"""Models printed as Extra-P prints them, for scripts that parse its output."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.pmnf.notation import AS_EXTRAP, latex_symbol
from ..core.settings import Measure, View
from ..core.text import printable
from ..ingest import plugins
from ..modeling.basic import BasicSearch, fit_basic, smape
from ..modeling.stats.repetitions import combine
from ..profile import SEPARATOR, Floats, Samples, escape
from ..reader import ReadOptions
from ..store import Store
from ..store.design import Design
from ..store.models import StoredModels, encode_terms
from ..store.views import read_rows
from ..vocabulary import DEFAULT_METRIC

PRESETS = (
    *("all", "all-python", "all-latex", "functions", "functions-python", "functions-latex"),
    *("callpaths", "metrics", "parameters"),
)


@dataclass(frozen=True)
class PrintedModel:
    """One model with its measurements at the points that it has."""

    callpath: str
    metric: str
    model: Mapping[str, Any]
    points: list[list[float]]
    values: Floats  # (points, repetitions), NaN where there are fewer
    fitted: Floats  # what the formula was fitted to
    predicted: Floats

    def statistics(self) -> Iterator[tuple[list[float], dict[str, float]]]:
        """Each point with the statistics of its repetitions, under the names of Extra-P's placeholders."""
        for point, row in zip(self.points, self.values.tolist(), strict=True):
            runs = [value for value in row if value == value]  # sorted
            mean, median = statistics.fmean(runs), statistics.median(runs)
            std = math.dist(runs, [mean] * len(runs)) / math.sqrt(len(runs))
            yield point, {"mean": mean, "median": median, "std": std, "min": runs[0], "max": runs[-1]}

    def errors(self) -> dict[str, float]:
        """The measures of fit. Relative errors leave out the points that measured 0."""
        relative = (self.predicted - self.fitted)[self.fitted != 0] / self.fitted[self.fitted != 0]
        stored = {"smape": self.model["smape"], "rss": self.model["rss"], "ar2": self.model["adjusted_r2"]}
        return {
            **{name: np.nan if value is None else value for name, value in stored.items()},
            "rrss": float(relative @ relative),
            "re": float(np.abs(relative).mean()) if len(relative) else 0.0,
        }


@dataclass(frozen=True)
class Experiment:
    """All models in the order of the input, on which a list of bare formulas depends."""

    parameters: list[str]
    points: list[list[float]]
    callpaths: list[str]
    metrics: list[str]
    entries: dict[tuple[str, str], PrintedModel]

    @classmethod
    def of(cls, store: Store, view: View, measure: Measure, models: StoredModels | BasicSearch) -> Experiment:
        """A store that holds one file or one folder of profiles, with its own models or those that a search finds."""
        design = Design.of(store, view)
        source = min(store.sources.values(), key=lambda source: source.points)
        pairs, listed = _input_order(source.reader, Path(source.path), design.names)
        names = list(design.names) if listed else design.parameters or list(design.names)
        points = design.full[:, [design.names.index(name) for name in names]]
        place = {point: index for index, point in enumerate(listed)}
        order = np.argsort([place.get(tuple(row), len(place)) for row in design.full.tolist()], kind="stable")
        entries = {}
        for metric in store.metrics if isinstance(models, BasicSearch) else models.metrics:
            own = models if isinstance(models, BasicSearch) else models.of_metric(metric)
            paths = None if isinstance(own, BasicSearch) else own.paths
            series = read_rows(store, view, [metric], paths).series(np.arange(len(points)))
            values = series.values[:, order]
            if not listed and len(store.metrics) > 1 and not np.nan_to_num(values).any():
                continue  # A profile names metrics for which it has no data, and Extra-P passes over them.
            fitted = combine(values, measure)
            if isinstance(own, BasicSearch):
                found, predicted = _basic_models(names, points[order], fitted, own)
            else:
                found = own.table.drop_columns(["forecast"]).to_pylist()
                predicted = own.formula_values(design.points[order])
            shown = "" if metric == DEFAULT_METRIC and source.reader == "extrap-text" else printable(metric)
            callpaths = (series if isinstance(own, BasicSearch) else own).paths.text().to_pylist()
            for k, (callpath, model) in enumerate(zip(callpaths, found, strict=True)):
                has = np.isfinite(values[k, :, 0])
                numbers = points[order][has].tolist(), values[k, has], fitted[k, has], predicted[k, has]
                entries[callpath, metric] = PrintedModel(printable(callpath), shown, model, *numbers)
        ordered = [entries[pair] for pair in dict.fromkeys([*pairs, *entries]) if pair in entries]
        return cls(
            list(map(printable, names)),
            points[order].tolist(),
            list(dict.fromkeys(entry.callpath for entry in ordered)),
            list(dict.fromkeys(entry.metric for entry in ordered)),
            {(entry.callpath, entry.metric): entry for entry in ordered},
        )

    def formula(self, formula: Mapping[str, Any], notation: str) -> str:
        """A model or a segment in Extra-P's plain, `python` or `latex` notation."""
        used = {factor["parameter"] for term in formula["terms"] for factor in term["factors"]}
        is_latex = notation == "latex" and bool(used)
        names = {name: latex_symbol(name) if is_latex else printable(name) for name in used}
        text = AS_EXTRAP[notation].write(formula, names) if used else repr(formula["constant"])
        return f"${text}$" if is_latex else text

    def model(self, entry: PrintedModel, notation: str) -> str:
        """A model with all its segments: a line for each, or in Python one expression."""
        segments = entry.model["segments"] or [entry.model]
        texts = [self.formula(part, notation) for part in segments]
        if len(segments) == 1:
            return texts[0]
        if notation == "python":
            ends = [f" if {printable(part['parameter'])}<={part['end']} else " for part in segments[:-1]]
            return "".join(text + end for text, end in zip(texts, [*ends, ""], strict=True))
        form = "{} for ${}$" if notation == "latex" else "{} for {}"
        return "\n".join(form.format(text, _bounds(segments, k)) for k, text in enumerate(texts))


def _bounds(segments: Sequence[Mapping[str, Any]], index: int) -> str:
    name, part = printable(segments[index]["parameter"]), segments[index]
    lower, upper = f"{name}>={part['start']}", f"{name}<={part['end']}"
    return upper if index == 0 else lower if index == len(segments) - 1 else f"{lower} and {upper}"


def _basic_models(
    names: Sequence[str], points: Floats, values: Floats, search: BasicSearch
) -> tuple[list[dict[str, Any]], Floats]:
    """Extra-P's models in the layout of stored ones, and the predictions on which it bases their errors."""
    result = fit_basic(points, values, search)
    formulas, count = result.formulas, np.isfinite(values).sum(axis=1)
    rss, error = (np.nansum(each, axis=1) for each in (np.square(result.judged - values), smape(values, result.judged)))
    factors = ((formulas.poly != 0) | (formulas.log != 0)).sum(axis=(1, 2))
    with np.errstate(all="ignore"):
        unexplained = rss / (np.nanvar(values, axis=1) * count) * (count - 1) / (count - factors - 1)
    columns = {
        "constant": formulas.constant,
        "terms": encode_terms(formulas, names),
        "segments": pa.nulls(len(values)),
        "rss": rss,
        "smape": error / count,
        "adjusted_r2": np.where(formulas.coefficients.any(axis=1), 1 - unexplained, 1),
    }
    return pa.table(columns).to_pylist(), result.judged


def preset_lines(experiment: Experiment, preset: str) -> Iterator[str]:
    """The lines of one of the `PRESETS`."""
    kind, _, notation = preset.partition("-")
    if kind == "all":
        for callpath in experiment.callpaths:
            yield f"Callpath: {callpath}"
            for metric in experiment.metrics:
                yield f"\tMetric: {metric}"
                entry = experiment.entries.get((callpath, metric))
                yield from (f"\t\t{line}" for line in _details(experiment, entry, notation))
    elif kind == "functions":
        for entry in experiment.entries.values():
            for number, part in enumerate(entry.model["segments"] or [entry.model], 1):
                text = experiment.formula(part, notation)
                yield f"Model {number}: {text}" if entry.model["segments"] else text
    else:
        yield from getattr(experiment, kind)


def _details(experiment: Experiment, entry: PrintedModel | None, notation: str) -> Iterator[str]:
    nothing = [(point, {"mean": 0.0, "median": 0.0}) for point in experiment.points]
    for point, numbers in entry.statistics() if entry else nothing:
        coordinates = ",".join(f"{value:.2E}" for value in point)
        yield f"Measurement point: ({coordinates}) Mean: {numbers['mean']:.2E} Median: {numbers['median']:.2E}"
    segments = entry and entry.model["segments"]
    if entry and segments:
        yield from _segment_details(experiment, entry, notation)
        return
    errors = entry.errors() if entry else {"rss": 0.0, "ar2": 0.0}
    yield f"Model: {experiment.formula(entry.model, notation) if entry else None}"
    yield f"RSS: {errors['rss']:.2E}"
    yield f"Adjusted R^2: {errors['ar2']:.2E}"


def _segment_details(experiment: Experiment, entry: PrintedModel, notation: str) -> Iterator[str]:
    segments, qualities = entry.model["segments"], []
    for number, part in enumerate(segments, 1):
        name = printable(part["parameter"])
        yield f"Model {number}: {experiment.formula(part, notation)} for {_bounds(segments, number - 1)}"
        position = np.array(entry.points)[:, experiment.parameters.index(name)]
        inside = (part["start"] <= position) & (position <= part["end"])
        measured, count = entry.fitted[inside], int(inside.sum())
        rss, spread = float(np.square(entry.predicted[inside] - measured).sum()), float(measured.var() * count)
        dof = count - len(part["terms"]) - 1
        adjusted = np.nan if dof < 1 else 1 - rss / spread * (count - 1) / dof if spread else 1.0
        qualities += [f"RSS Model {number}: {rss:.2E}", f"Adjusted R^2 Model {number}: {adjusted:.2E}"]
    yield from qualities


def _input_order(
    reader: str, path: Path, parameters: Sequence[str]
) -> tuple[list[tuple[str, str]], list[tuple[float, ...]]]:
    """The pairs of call path and metric, and the points, as the input lists them. The store has them sorted."""
    data = plugins.named(reader).read(path, ReadOptions())
    if isinstance(data, Samples):
        keys = data.callpath.codes.astype(np.int64) * len(data.metric.names) + data.metric.codes
        firsts = np.sort(np.unique(keys, return_index=True)[1])
        pairs = [(data.callpath.names[data.callpath.codes[k]], data.metric.names[data.metric.codes[k]]) for k in firsts]
        columns = [data.parameters[name].tolist() for name in parameters if name in data.parameters]
        return pairs, list(dict.fromkeys(zip(*columns, strict=True)))
    paths: list[str] = []
    for name, parent in zip(data.tree.names, data.tree.parents.tolist(), strict=True):
        paths.append(escape(name) if parent < 0 else paths[parent] + SEPARATOR + escape(name))
    return [(callpath, metric.name) for metric in data.metrics for callpath in paths], []
