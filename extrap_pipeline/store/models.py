"""The models file: its columns, its footer, and reading it back as arrays."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.calltree import callpaths
from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import TEXT, PathTree
from ..core.pmnf import Fits, Flag, Formulas, Segments
from ..core.pmnf.text import formula_texts
from ..core.settings import LEVEL, ModelSettings, View
from ..errors import StoreError
from ..profile import Floats
from ..vocabulary import seconds_per
from . import files
from .columns import dense, finite, lists
from .design import Design
from .folder import Store, choose_metrics
from .measurements import CODED, row_groups
from .parquet import write_tree
from .records import MetricInfo

_FACTOR = pa.struct([("parameter", pa.string()), ("poly", pa.float64()), ("log", pa.float64())])
_TERM = pa.struct([("coefficient", pa.float64()), ("factors", pa.list_(_FACTOR))])
_FORMULA = [("formula", pa.string()), ("constant", pa.float64()), ("terms", pa.list_(_TERM))]
_SEGMENT = pa.struct([("parameter", pa.string()), ("start", pa.float64()), ("end", pa.float64()), *_FORMULA])
SCHEMA = pa.schema(
    [
        ("callpath", TEXT),
        ("metric", pa.string()),
        *_FORMULA,
        ("rss", pa.float64()),
        ("adjusted_r2", pa.float64()),
        ("smape", pa.float64()),
        ("flags", pa.list_(pa.string())),
        ("runner_up", pa.string()),
        ("segments", pa.list_(_SEGMENT)),
        ("points", pa.int64()),
        ("measured", pa.float64()),
        ("paradigm", pa.string()),
        ("forecast", pa.list_(pa.float64())),
        ("outgrow_probability", pa.float64()),
        ("growth_bounds", pa.list_(pa.float64())),
    ]
)
TABLE_SCHEMA = SCHEMA.set(0, pa.field("node", pa.int64()))
"""The models in memory and between workers, where a call path is only its number in a tree."""
_FILE_SCHEMA = SCHEMA.set(0, pa.field("callpath", CODED)).append(TABLE_SCHEMA.field("node"))
_GROUP_ROWS = 20_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelInfo:
    """The footer of the models file: what was fitted, and how."""

    release: str
    data_version: str
    view: View
    settings: ModelSettings
    selection: dict[str, list[str]]  # the `metric` and `callpath` options, empty for all
    design: Design
    largest: dict[str, float]  # the point of the `measured` column
    metrics: dict[str, MetricInfo]  # `rows` counts models
    hints: list[str]
    summed: list[str] = field(default_factory=list)  # the metrics whose inclusive values and groups are added up

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> ModelInfo:
        """The inverse of `to_json`."""
        view, names, points = View(**fields["view"]), fields["design"]["parameters"], fields["design"]["points"]
        parsed = {
            "view": view,
            "settings": ModelSettings.from_json(fields["settings"]),
            "design": Design(names, np.array(points, dtype=float).reshape(len(points), -1), view.processes),
            "metrics": {name: MetricInfo(**info) for name, info in fields["metrics"].items()},
        }
        return cls(**{**fields, **parsed})

    def to_json(self) -> dict[str, Any]:
        """The fields in the types of JSON."""
        return {**asdict(self), "design": {"parameters": list(self.design.names), "points": self.design.full.tolist()}}

    @property
    def parameters(self) -> list[str]:
        """The parameters of the formulas, in the order of their arrays."""
        return self.design.parameters


@dataclass(frozen=True)
class StoredModels:
    """Some of a store's models, ordered by metric and call path. `table` has the columns of `TABLE_SCHEMA`."""

    store: Store
    info: ModelInfo
    table: pa.Table
    tree: PathTree
    level: float = field(default=LEVEL, kw_only=True)  # of the intervals that are asked of them, in percent

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: NDArray[Any]) -> Self:
        """The models at these positions, or where this mask is true."""
        if rows.dtype == bool:
            return self if rows.all() else replace(self, table=self.table.filter(rows))
        return replace(self, table=self.table.take(rows))

    def selected(self, callpath: Sequence[str]) -> StoredModels:
        """The models whose call path fits one of the patterns; all if there is none."""
        return self.take(self.paths.select(callpath)) if callpath else self

    def among(self, paths: CallPaths) -> StoredModels:
        """The models that have one of these call paths."""
        return self.take(self.paths.positions(paths) >= 0)

    def column(self, name: str) -> pa.Array:
        """One column as a single Arrow array."""
        if name == "callpath":
            return self.callpaths
        column = self.table[name]
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    @cached_property
    def paths(self) -> CallPaths:
        """The call path of each model."""
        return CallPaths(self.tree, np.asarray(self.column("node")))

    @property
    def callpaths(self) -> pa.Array:
        """The same as text, which can be large. Take the models that are shown first."""
        return self.paths.text()

    @cached_property
    def formulas(self) -> Formulas:
        """The formulas, over `info.parameters`."""
        return decode_formulas(self.column("constant"), self.column("terms"), self.info.parameters)

    @cached_property
    def forecast_state(self) -> Floats:
        """What `modeling.forecast` takes besides the formulas, shaped (S, K)."""
        return np.asarray(self.column("forecast").flatten()).reshape(len(self), -1 if len(self) else 0)

    @cached_property
    def flags(self) -> NDArray[np.int64]:
        """The bits of `Flag` of each model."""
        column, bits = self.column("flags"), np.array([*(flag.value for flag in Flag), 0])
        raised = bits[callpaths.positions(column.flatten(), pa.array([flag.words for flag in Flag]))]
        return np.bincount(np.asarray(pc.list_parent_indices(column)), raised, len(self)).astype(np.int64)

    @cached_property
    def growth_bounds(self) -> tuple[Floats, Floats]:
        """The 90% credible range of the leading growth in each parameter. Both ends are (S, P, 2): poly and log.

        Where a model has no such range, as with the classic method, both ends are the formula's growth.
        """
        column, count = self.column("growth_bounds"), len(self.info.parameters)
        own = np.array([self.formulas.growth(k) for k in range(count)]).reshape(count, 2, len(self)).transpose(2, 0, 1)
        if column.null_count:
            return own, own
        bounds = np.asarray(column.flatten()).reshape(len(self), count, 2, 2)
        bounds = np.where(np.isnan(bounds), own[:, :, None], bounds)
        return bounds[:, :, 0], bounds[:, :, 1]

    @cached_property
    def segments(self) -> Segments:
        """The segments of the models that have several."""
        column = self.column("segments")
        parameter, start, end, _, constant, terms = column.flatten().flatten()
        series = np.repeat(np.arange(len(self)), np.asarray(pc.list_value_length(column).fill_null(0)))
        along = callpaths.positions(parameter, pa.array(self.info.parameters, pa.string()))
        formulas = decode_formulas(constant, terms, self.info.parameters)
        return Segments(series, along, np.asarray(start), np.asarray(end), formulas)

    def formula_values(self, points: Floats) -> Floats:
        """Each formula at `points` (Q, P), shaped (S, Q). A segment holds until the next one starts."""
        values, segments = self.formulas.evaluate(points), self.segments
        follows = np.diff(segments.series, prepend=-1) == 0
        low = np.where(follows, segments.start, -np.inf)
        high = np.where(np.roll(follows, -1), np.roll(segments.start, -1), np.inf)
        position = points.T[segments.parameter]
        segment, point = np.nonzero((low[:, None] <= position) & (position < high[:, None]))
        values[segments.series[segment], point] = segments.formulas.evaluate(points)[segment, point]
        return values

    def of_metric(self, metric: str) -> Self:
        """The models of one metric."""
        return self.take(np.asarray(pc.equal(self.column("metric"), metric)))

    @property
    def metrics(self) -> list[str]:
        """The metrics of these models, in their order."""
        return list(pc.unique(self.column("metric")).to_pylist())

    @property
    def units(self) -> dict[str, str]:
        """The unit of each of these metrics."""
        return {name: self.info.metrics[name].unit for name in self.metrics}

    @cached_property
    def measured(self) -> Floats:
        """The measured value at `info.largest`, or NaN where that run lacks the call path."""
        return np.asarray(self.column("measured"), dtype=float)


def time_metric(metrics: Mapping[str, MetricInfo]) -> str:
    """The metric that commands use by default: `time`, or else the largest of those that look most like it."""

    def likeness(name: str) -> tuple[float, ...]:
        info = metrics[name]
        return (
            not info.is_derived,
            name.lower() == "time",
            info.is_main,
            info.combine == "sum",
            bool(re.search("(?i)time", name)),
            info.total * seconds if (seconds := seconds_per(info.unit)) else -1,
            info.has_data,
        )

    return max(metrics, key=likeness)


def default_metric(metrics: Mapping[str, MetricInfo]) -> str:
    """`time_metric`, with a word to the user where it is not called `time`."""
    name = time_metric(metrics)
    if name.lower() != "time":
        advice = " --metric chooses." if len(metrics) > 1 else ""
        log.info("There is no metric called time, so %r is used.%s", name, advice)
    return name


def read_info(store: Store, models_file: Path | None = None) -> ModelInfo | None:
    """The footer of the store's models, or of another file of models. None if there is none."""
    models_file = models_file or store.models_file
    if not models_file.exists():
        return None
    with files.reading_parquet(models_file) as file:
        return file.description(ModelInfo.from_json)


def count_always_zero(store: Store) -> dict[str, int]:
    """How many of the stored models are of series that are 0 in every run, for each metric that has some."""
    with files.reading_parquet(store.models_file) as file:
        parts = [
            table["metric"].filter(pc.and_(pc.equal(table["formula"], "0"), pc.equal(table["rss"], 0)))
            for table in file.tables(["metric", "formula", "rss"])
        ]
    found = pc.value_counts(pa.chunked_array([part.cast(pa.string()).combine_chunks() for part in parts], pa.string()))
    return dict(zip(found.field("values").to_pylist(), found.field("counts").to_pylist(), strict=True))


def read_models(
    path: str | os.PathLike[str], metric: str | Iterable[str] | None = None, *, default_to_time: bool = False
) -> StoredModels:
    """The models of some metrics: by default all, or the time metric. Warns if the measurements have changed since."""
    store = Store.open(path)
    if not store.models_file.exists():
        store.require_data()
        raise StoreError(f"{store.path} has no models yet. Fit them with `extrap-pipeline model --store {store.path}`.")
    models = read_models_file(store, store.models_file, metric, default_to_time=default_to_time)
    if models.info.data_version != store.data_version:
        log.warning(
            "The models are out of date: the measurements have changed. Refit with `extrap-pipeline model --store %s`.",
            store.path,
        )
    return models


def read_models_file(
    store: Store, models_file: Path, metric: str | Iterable[str] | None, *, default_to_time: bool = False
) -> StoredModels:
    """The models of some metrics in one of the store's files of models."""
    with files.reading_parquet(models_file) as file:
        file.verify()
        info = file.description(ModelInfo.from_json)
        chosen = choose_metrics(info.metrics, metric or (default_metric(info.metrics) if default_to_time else None))
        tables = [table.cast(TABLE_SCHEMA) for table in file.tables(TABLE_SCHEMA.names, chosen)]
        table = pa.concat_tables(tables or [TABLE_SCHEMA.empty_table()])
        tree, _ = file.tree()
    place = callpaths.positions(table["metric"], pa.array(sorted(chosen), pa.string()))
    rows = np.argsort(place, kind="stable")[np.count_nonzero(place < 0) :]  # Long call paths interleave the metrics.
    table = table if np.array_equal(rows, np.arange(len(table))) else table.take(rows)
    if len(table) != sum(info.metrics[name].rows for name in chosen):
        raise files.DamagedFileError(models_file, "its footer does not describe its rows")
    return in_own_tree(store, info, table, tree)


def in_own_tree(store: Store, info: ModelInfo, table: pa.Table, tree: PathTree) -> StoredModels:
    """Models whose tree has only their call paths and the callers of those."""
    paths = CallPaths(tree, np.asarray(table["node"])).pruned()
    return StoredModels(store, info, table.set_column(0, "node", pa.array(paths.nodes)), paths.tree)


def write_models(
    store: Store, info: ModelInfo, tree: PathTree, tables: Iterable[pa.Table], models_file: Path | None = None
) -> None:
    """Replace the store's models in one step. The tables have `TABLE_SCHEMA`, and their nodes count in `tree`."""
    models_file = models_file or store.models_file
    coded = ["metric", "paradigm", "flags.list.element", "terms.list.element.factors.list.element.parameter"]
    with files.writing_parquet(
        models_file, _FILE_SCHEMA, info.to_json(), write_tree(models_file, tree), coded
    ) as writer:
        for table in tables:
            nodes, callpath = dense(np.asarray(table["node"]))
            for part, text in row_groups(CallPaths(tree, nodes), callpath, _GROUP_ROWS):
                rows = table[part] if isinstance(part, slice) else table.take(part)
                writer.write_table(rows.append_column("callpath", text).select(_FILE_SCHEMA.names))
        store.confirm_lock()
    files.sync(models_file.parent)


def encode_models(
    metrics: pa.Array, series: pa.Table, models: Fits, measured: Floats, names: Sequence[str]
) -> pa.Table:
    """The rows of the models file for one fitted block. `series` has `node` and `paradigm`; `names` are parameters."""
    count = len(models)
    uncertain = np.isfinite(models.runner_up.constant)
    runner_up = formula_texts(models.runner_up[uncertain], names).take(
        pa.array(uncertain.cumsum() - 1, mask=~uncertain)
    )
    columns = [
        series["node"],
        metrics,
        *encode_formulas(models.formulas, names),
        *(finite(values) for values in (models.rss, models.adjusted_r2, models.smape)),
        encode_flags(models.flags),
        runner_up,
        _encode_segments(models.segments, count, names),
        models.points,
        finite(measured),
        series["paradigm"],
        lists(np.full(count, models.forecast.shape[1]), pa.array(models.forecast.ravel())),
        finite(models.outgrow_probability),
        lists(np.full(count, 4 * len(names)), pa.array(models.growth_bounds.ravel())),
    ]
    return pa.table(columns, schema=TABLE_SCHEMA)


def encode_flags(flags: NDArray[np.int64]) -> pa.Array:
    """The column `flags`, from the bits of `Flag`."""
    raised = (flags[:, None] & np.array([flag.value for flag in Flag])) != 0
    return lists(raised.sum(axis=1), pa.array([flag.words for flag in Flag]).take(np.nonzero(raised)[1]))


def decode_formulas(constant: pa.Array, terms: pa.Array, names: Sequence[str]) -> Formulas:
    """Formulas as arrays, from the `constant` and `terms` of models or of segments."""
    counts = np.asarray(pc.list_value_length(terms), dtype=np.int64)
    formulas = Formulas.constants(np.asarray(constant, dtype=float), len(names), int(counts.max(initial=0)))
    row = np.repeat(np.arange(len(counts)), counts)
    slot = np.arange(len(row)) - (counts.cumsum() - counts)[row]
    coefficient, factors = terms.flatten().flatten()
    formulas.coefficients[row, slot] = np.asarray(coefficient)
    term = np.repeat(np.arange(len(row)), np.asarray(pc.list_value_length(factors)))
    name, poly, log_power = factors.flatten().flatten()
    where = (row[term], slot[term], callpaths.positions(name, pa.array(names, pa.string())))
    formulas.poly[where], formulas.log[where] = np.asarray(poly), np.asarray(log_power)
    return formulas


def encode_formulas(formulas: Formulas, names: Sequence[str]) -> list[pa.Array]:
    """The columns `formula`, `constant` and `terms`."""
    return [formula_texts(formulas, names), pa.array(formulas.constant), encode_terms(formulas, names)]


def encode_terms(formulas: Formulas, names: Sequence[str]) -> pa.Array:
    """The column `terms`: for each formula its coefficients with their factors."""
    used = formulas.coefficients != 0
    poly, log_power = formulas.poly[used], formulas.log[used]
    present = (poly != 0) | (log_power != 0)
    parameter = pa.array(names, pa.string()).take(np.nonzero(present)[1])
    factors = pa.StructArray.from_arrays([parameter, poly[present], log_power[present]], fields=list(_FACTOR))
    fields = [formulas.coefficients[used], lists(present.sum(axis=1), factors)]
    return lists(used.sum(axis=1), pa.StructArray.from_arrays(fields, fields=list(_TERM)))


def _encode_segments(segments: Segments, count: int, names: Sequence[str]) -> pa.Array:
    if not len(segments.series):
        return pa.nulls(count, pa.list_(_SEGMENT))
    fields = [pa.array(names, pa.string()).take(segments.parameter), segments.start, segments.end]
    rows = pa.StructArray.from_arrays(fields + encode_formulas(segments.formulas, names), fields=list(_SEGMENT))
    lengths = np.bincount(segments.series, minlength=count)
    return lists(lengths, rows, absent=pa.array(lengths == 0))
