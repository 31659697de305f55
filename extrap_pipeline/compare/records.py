"""What the gate leaves in a night's store: its findings, and what is normal after it."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import TEXT, PathTree
from ..core.settings import THRESHOLD
from ..store import Store, files
from ..store.models import ModelInfo
from ..store.records import digest
from .baseline import Baseline, Tracked
from .comparison import Comparison, Normal
from .findings import SCHEMA

REPORTED = SCHEMA.insert(0, pa.field("callpath", TEXT))
_NEW_WORK = 1e9  # its ratio

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordProvenance:
    """What a record was made from, and how."""

    data_version: str
    view: str
    accepted: bool
    previous_night: str | None
    previous_digest: str | None
    baseline: list[str]  # the nights that it was held against
    problems: list[str] = field(default_factory=list)  # why it could not be judged
    at: dict[str, float] = field(default_factory=dict)
    threshold: float = THRESHOLD
    own_thresholds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_json(cls, about: Mapping[str, Any]) -> RecordProvenance:
        """Without the fields that only release 2 had."""
        return cls(**{one.name: about[one.name] for one in fields(cls) if one.name in about})

    @property
    def digest(self) -> str:
        """Changes when this night's data or verdict, or those of a night before it, change."""
        return digest(self.data_version, self.view, self.accepted, self.previous_digest)


@dataclass(frozen=True)
class NightRecord:
    """The rows that are listed or renamed on one night, with the columns of `REPORTED`."""

    provenance: RecordProvenance
    table: pa.Table

    @classmethod
    def read(cls, store: Path, label: str) -> NightRecord | None:
        """The record in a store, or None if there is none. A damaged one is worked out again."""
        if not (file := store / f"changes.{label}.parquet").exists():
            return None
        try:
            with files.reading_parquet(file) as source:
                about = source.description(RecordProvenance.from_json)
                return cls(about, source.read(use_threads=False))
        except files.DamagedFileError as error:
            log.warning("%s is damaged (%s), so that night is compared again.", file, error.cause)
            return None

    def write(self, path: Path, label: str, normal: Normal) -> None:
        """Replace the record in a store."""
        rows = [_encoded(tracked) for tracked in normal.metrics.values()]
        runs = {name: tracked.runs for name, tracked in normal.metrics.items()}
        about = {**vars(normal), "info": normal.info.to_json(), "points": normal.points.tolist(), "metrics": runs}
        footer = {"digest": self.provenance.digest, "normal": about}
        with Store.changing(path) as store:
            with files.writing_parquet(normal_file(path, label), rows[0].schema, footer) as file:
                for row in rows:
                    file.write_table(row)
            with files.writing_parquet(path / f"changes.{label}.parquet", REPORTED, asdict(self.provenance)) as file:
                file.write_table(self.table)
                store.confirm_lock()

    def normal(self, path: Path, label: str) -> Normal | None:
        """What was normal after this night. None if that file is missing, damaged, or left from another record."""
        try:
            with files.reading_parquet(normal_file(path, label)) as file:
                footer = file.description(dict)
                is_own = footer["digest"] == self.provenance.digest
                return _decoded(footer["normal"], list(file.tables())) if is_own else None
        except files.DamagedFileError:
            return None

    def reopened(self, normal: Normal) -> Normal:
        """A first night with the regressions of this record, whose baseline is gone with the nights before it."""
        worse = self.table.filter(pc.field("change") == "worse")
        metrics = {
            name: _reopened(one, worse.filter(pc.field("metric") == name)) for name, one in normal.metrics.items()
        }
        return replace(normal, metrics=metrics)


def reported(comparison: Comparison | None) -> pa.Table:
    """The table of a record."""
    if comparison is None:
        return REPORTED.empty_table()
    table, paths = comparison.findings()
    kept = np.asarray(pc.or_(table["listed"], pc.is_valid(table["was"])))
    return table.filter(kept).add_column(0, REPORTED.field(0), paths.take(kept).text())


def is_accepted(store: Path, label: str) -> bool:
    """Whether the gate has made a night the new normal."""
    record = NightRecord.read(store, label)
    return record is not None and record.provenance.accepted


def normal_file(store: Path, label: str) -> Path:
    """A store may be compared along each of its labels."""
    return store / f"baseline.{label}.parquet"


def _reopened(tracked: Tracked, worse: pa.Table) -> Tracked:
    rows = CallPaths.parse(worse["callpath"].combine_chunks()).positions(tracked.paths)
    worse, rows = worse.filter(rows >= 0), rows[rows >= 0]
    own, size = tracked.series[rows], np.log(np.asarray(worse["ratio"].fill_null(_NEW_WORK)))
    # Release 2 kept the logarithm of the ratio at each point.
    pattern = np.nan_to_num(worse["pattern"].to_pylist() if "pattern" in worse.column_names else [])
    value = own.value / np.exp(pattern if pattern.shape == own.value.shape else size[:, None])
    texts = {name: worse[name].to_numpy() for name in ("kind", "first_night", "last_good_night")}
    own = replace(
        own, value=value, excess=own.value - value, size=np.abs(size), forecast=own.forecast * np.nan, **texts
    )
    own.marks[:], own.is_sloped[:], own.formula[:] = 1, texts["kind"] == "growth", worse["old_formula"]
    return replace(tracked, series=tracked.series.put(rows, own))


def _encoded(tracked: Tracked) -> pa.Table:
    """One row, in which each array is a flat list."""
    paths = tracked.paths
    arrays = {"parents": pa.array(paths.tree.parents), "names": paths.tree.names, "nodes": pa.array(paths.nodes)}
    for name, column in vars(tracked.series).items():
        arrays[name] = pa.array(column.ravel(), TEXT if column.dtype == object else None)
    return pa.table({name: pa.LargeListArray.from_arrays([0, len(one)], one) for name, one in arrays.items()})


def _decoded(about: Mapping[str, Any], rows: list[pa.Table]) -> Normal:
    points = np.array(about["points"], float).reshape(len(about["points"]), -1)
    metrics = {}
    for (metric, runs), row in zip(about["metrics"].items(), rows, strict=True):
        flat = {name: row[name][0].values for name in row.column_names}
        tree = PathTree(np.asarray(flat.pop("parents")), flat.pop("names").cast(TEXT))
        paths = CallPaths(tree, np.asarray(flat.pop("nodes")))
        arrays = {name: values.to_numpy(zero_copy_only=False) for name, values in flat.items()}
        metrics[metric] = Tracked(paths, Baseline.from_flat(arrays, len(paths)), runs)
    return Normal(**{**about, "info": ModelInfo.from_json(about["info"]), "points": points, "metrics": metrics})
