"""A worker's job: read one input and write its rows to a staged file, which the store has not taken yet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import xxhash

from ..core.settings import IngestSettings
from ..errors import ExtrapError, InputError, StoreError
from ..profile import SUM_OF_ALL, Coded, Floats, Indices, Metric, Profile, Samples
from ..reader import ReadsFrames
from ..results import Skipped
from ..store import MetricInfo, Source
from ..store.columns import combined, dense
from ..store.folder import read_source
from ..store.measurements import Measurements, write_measurements
from ..store.models import time_metric
from ..store.records import digest
from . import plugins
from . import samples as tables
from .discovery import LFS_POINTER, lfs_pointer_among, read_options, stamp_of
from .inputs import Input, filters
from .metadata import without_secrets
from .parameters import fixed_parameters
from .reduce import reduce_profile
from .units import with_units

_DIGESTED_PATHS = 64
_CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class StagingTask:
    """An input with all that is needed to read it."""

    input: Input
    settings: IngestSettings
    known: Sequence[str] | None  # the store's parameters, if it has data
    varying: Sequence[str]  # the parameters from names that differ between the inputs of this call
    staging: Path | None  # None in a dry run
    explain: bool = False  # as in `ReadOptions`

    @property
    def file(self) -> Path | None:
        """Where the rows go. A rerun after a crash finds the file there and need not read the input again."""
        one = self.input
        key = (str(one.path), one.fingerprint, one.recipe(self.settings), self.known, self.varying)
        return self.staging and self.staging / f"{digest(*key, plugins.version_of(one.reader))}.staged"


@dataclass(frozen=True)
class Excluded:
    """An input of which `--where` left nothing, with the values that it does have."""

    offered: Mapping[str, Sequence[str]] = field(default_factory=dict)


def fingerprint(one: Input) -> str | Skipped:
    """A hash of an input's content."""
    hasher, buffer = xxhash.xxh3_128(), memoryview(bytearray(_CHUNK_BYTES))
    try:
        for path in one.members():
            with path.open("rb", buffering=0) as stream:
                while size := stream.readinto(buffer):
                    hasher.update(buffer[:size])
    except OSError as error:
        return Skipped(str(one.path), f"It cannot be read ({error.strerror}). Check its permissions.")
    return hasher.hexdigest()


def stage(task: StagingTask) -> Source | Skipped | Excluded:
    """Read an input and, unless this is a dry run, write its staged file."""
    file = task.file
    if file and file.exists():
        with suppress(StoreError):
            return read_source(file)
    try:
        prepared = prepare(task)
        _require_unchanged(task.input)
    except InputError as error:
        return Skipped(error.path, error.reason)
    except ExtrapError:
        raise
    except Exception as error:  # whatever goes wrong in a reader costs that input alone
        return Skipped(str(task.input.path), _why_failed(task.input.reader, error))
    if isinstance(prepared, Excluded):
        return prepared
    if file:
        write_measurements(file, *prepared)
    return prepared[0]


def _why_failed(reader: str, error: Exception) -> str:
    if isinstance(error, OSError):
        return f"It cannot be read ({error.strerror or error}). Check the file."
    if isinstance(error, MemoryError):
        return "Memory ran out while reading it. Use --jobs 1 or a larger node."
    cause = f"The {reader} reader failed on it with {type(error).__name__}: {error}"
    return f"{cause.rstrip('.')}. If the file is sound, report this to the reader's authors."


def _require_unchanged(one: Input) -> None:
    stamps = [stamp_of(file) for file in one.files]
    if stamps and one.stamp not in (stamps[0], digest(stamps)):
        raise InputError(one.path, "It is still being written", "The next run will pick it up.")


def _read(task: StagingTask) -> Profile | Samples:
    one, settings = task.input, task.settings
    reader = plugins.named(one.reader)
    options = read_options(settings, reader, task.explain)
    if one.frame is not None:
        return with_units(cast(ReadsFrames, reader).read_frame(one.frame, options), options.unit)
    if lfs_pointer_among(plugins.members(one.files[0])):
        raise InputError(one.path, *LFS_POINTER)
    parts = [reader.read(file, options) for file in one.files]
    if not all(isinstance(part, Profile | Samples) for part in parts):
        raise TypeError("read() must return a Profile or Samples")
    parts = [with_units(part, options.unit) for part in parts]
    if not one.ranks:
        return parts[0]
    pairs = [(rank, table) for rank, part in zip(one.ranks, parts, strict=True) for table in _as_tables(part, one)]
    return tables.join_ranks([table for _, table in pairs], [rank for rank, _ in pairs], one.path)


def _as_tables(part: Profile | Samples, one: Input) -> Iterator[Samples]:
    """One rank's file as a table. A profile gives one for each of its threads, and then for each stream."""
    if isinstance(part, Samples):
        yield part
        return
    for column in np.argsort(~part.locations.is_thread, kind="stable") if part.locations else [0]:
        metrics = [replace(metric, rows=partial(_one_column, metric, column)) for metric in part.metrics]
        rows, notes = reduce_profile(replace(part, metrics=metrics, locations=None), str(one.path))
        callpath, metric = Coded(rows.paths.text().to_pylist(), rows.callpath), Coded(rows.metrics, rows.metric)
        units = {own.name: own.unit for own in reversed(metrics) if own.name in rows.metrics}
        paradigms = dict(zip(callpath.names, rows.paradigms.to_pylist(), strict=True))
        table = Samples(callpath, metric, rows.values["value"], units=units, paradigms=paradigms)
        yield replace(table, metadata=part.metadata, notes=notes)


def _one_column(metric: Metric, column: int, nodes: Indices) -> Floats | Indices:
    return metric.rows(nodes)[:, [column]]


def prepare(task: StagingTask) -> tuple[Source, Measurements] | Excluded:
    """Read an input, and give its description and its rows."""
    one, settings, data = task.input, task.settings, _read(task)
    metadata = {**_location_metadata(data), **data.metadata}
    own = list(data.parameters) if isinstance(data, Samples) else []
    fixed = fixed_parameters(one, settings, task.known, task.varying, own, metadata)
    names = [*own, *fixed]
    names = list(task.known) if task.known and set(task.known) == set(names) else names
    selected = _selected(data, metadata, filters(settings, names), names)
    if isinstance(selected, Excluded):
        return selected
    if isinstance(selected, Samples):
        rows, points, processes, notes = tables.tabulate(selected, fixed, names, one.path)
    else:
        rows, notes = reduce_profile(selected, str(one.path))
        points = np.array([[fixed[name] for name in names]])
        processes = [len(selected.locations.main_threads)] if selected.locations else []
    is_numbered = isinstance(selected, Samples) and selected.repetition is not None
    if one.name.repetitions and not is_numbered and rows.repetition.max() == 1:
        rows = replace(rows, repetition=rows.repetition * one.name.repetitions[-1])  # one run, as its name says
    source = Source(
        path=str(one.path),
        fingerprint=one.fingerprint,
        reader=one.reader,
        reader_version=plugins.version_of(one.reader),
        recipe=one.recipe(settings, names),
        application="" if own else one.application,
        mark=one.mark,
        fixed=fixed,
        parameters=names,
        points=points.tolist(),
        repetitions=[int(rows.repetition.min()), int(rows.repetition.max())],
        runs=_runs_per_point(rows) if isinstance(data, Samples) else [1],
        metrics=_metric_infos(rows, selected, settings.flags.get("total")),
        has_locations="sum" in rows.values,
        metadata=without_secrets(metadata),
        notes=notes,
        series=_series_digest(rows) if own else "",
        remarks=list(data.remarks),
        main_threads=max(processes, default=None),
        locations=_count_locations(selected, processes),
        processes=processes,
        columns=list(rows.values),
        has_tree=isinstance(data, Profile),
    )
    return replace(source, totals=_totals(source, rows)), rows


def _totals(source: Source, rows: Measurements) -> dict[str, list[float]]:
    if source.runs == [1]:
        return {}
    name = time_metric(source.metrics)
    own = slice(*np.searchsorted(rows.metric, np.array([0, 1], rows.metric.dtype) + rows.metrics.index(name)))
    sums = np.bincount(rows.point[own], np.abs(rows.values["value"][own]), len(source.points))
    return {name: np.nan_to_num(sums / source.runs).tolist()}


def _count_locations(data: Profile | Samples, processes: Sequence[int]) -> int | None:
    """How many threads and streams an input tells apart."""
    if isinstance(data, Profile):
        return data.locations.count if data.locations else None
    if data.location is None or data.process is None:
        return max(processes, default=None)
    return len(dense(data.location)[0])


def _metric_infos(rows: Measurements, data: Profile | Samples, total: str | None) -> dict[str, MetricInfo]:
    """A table says what its whole program is. Values of a label, such as machines, are added only on request."""
    wholes: Mapping[str, str | None] = {}
    if isinstance(data, Profile):
        kinds, main = {metric.name: (metric.unit, metric.combine) for metric in reversed(data.metrics)}, None
    else:
        kinds, main = {name: (data.units.get(name, ""), "sum") for name in rows.metrics}, data.main_metric
        wholes = dict.fromkeys(rows.metrics) if total != "sum" and tables.has_alternatives(data) else data.wholes
    starts, infos = np.searchsorted(rows.metric, np.arange(1, len(rows.metrics), dtype=rows.metric.dtype)), {}
    for name, own in zip(rows.metrics, np.split(rows.values["value"], starts), strict=True):
        with np.errstate(over="ignore"):
            size = float(np.nan_to_num(np.abs(own).sum(where=~np.isnan(own))))
        whole = wholes.get(name, SUM_OF_ALL)
        infos[name] = MetricInfo(*kinds[name], len(own), size, whole, name == main, is_summed=name in data.summed)
    return infos


def _series_digest(rows: Measurements) -> str:
    return digest(len(rows.paths), rows.paths.take(np.arange(min(len(rows.paths), _DIGESTED_PATHS))).text().to_pylist())


def _runs_per_point(rows: Measurements) -> list[int]:
    runs, run = dense(combined(rows.point, rows.repetition))
    point_of_run = np.zeros(len(runs), np.int64)
    point_of_run[run] = rows.point
    return list(np.bincount(point_of_run).tolist())


def _location_metadata(data: Profile | Samples) -> dict[str, str]:
    if isinstance(data, Profile) and data.locations is not None:
        return {"processes": str(data.locations.processes), "threads": str(data.locations.threads)}
    if isinstance(data, Samples) and data.location is not None and not data.parameters:
        return {"processes": str(len(dense(data.location if data.process is None else data.process)[0]))}
    return {}


def _selected(
    data: Profile | Samples, metadata: Mapping[str, str], where: Mapping[str, str], parameters: Sequence[str]
) -> Profile | Samples | Excluded:
    labels = data.labels if isinstance(data, Samples) else {}
    offered = {name: [text] for name, text in metadata.items()} | {name: list(c.names) for name, c in labels.items()}
    if where.keys() - offered.keys():
        return Excluded(offered | {parameter: [] for parameter in parameters})
    fits = all(tables.same_value(metadata[name], where[name]) for name in where.keys() - labels.keys())
    if fits and where and isinstance(data, Samples):
        data = tables.select(data, where)
        fits = len(data.value) > 0
    return data if fits else Excluded({name: offered[name] for name in where})
