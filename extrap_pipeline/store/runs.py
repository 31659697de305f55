"""`runs.parquet`: for each run, the input that it came from and when. It is derived, and can always be made again."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..profile import Floats
from ..vocabulary import PARAMETER_PREFIX
from . import files
from .columns import grouped
from .folder import Store
from .records import Entry, Source, digest

_TIME = pa.timestamp("us", "UTC")
_ORIGIN = pa.schema(
    [("source", pa.string()), ("date", _TIME), ("ingested", _TIME)]
    + [(name, pa.string()) for name in ("reader", "reader_version", "fingerprint", "metadata", "file")]
)


def runs_table(store: Store) -> pa.Table:
    """One row per run, with the same `param_<name>` and `repetition` as its measurements."""
    names = store.parameters
    keys = [_keys(store.measurements_folder / file, source, names) for file, source in store.sources.items()]
    rows = np.concatenate([np.empty((0, len(names) + 1)), *keys])
    origins = pa.Table.from_pylist([_origin(store, *item) for item in store.sources.items()], _ORIGIN)
    origins = origins.take(np.repeat(np.arange(len(keys)), [len(own) for own in keys]))
    columns = {PARAMETER_PREFIX + name: rows[:, k] for k, name in enumerate(names)}
    columns |= {"repetition": rows[:, -1].astype(np.int64), **{name: origins[name] for name in _ORIGIN.names}}
    return pa.table(columns).take(np.lexsort(rows.T[::-1]))


def refresh_runs(store: Store) -> None:
    """Write the table of a locked store, unless it is current and sound."""
    entries = {name: asdict(entry) for name, entry in store.catalog.sources.items()}
    description = {"state": digest(store.data_version, entries)}
    if store.runs_file.exists():
        with suppress(files.DamagedFileError), files.reading_parquet(store.runs_file) as file:
            file.verify()
            if file.description(dict) == description:
                return
    table = runs_table(store)
    store.confirm_lock()
    with files.writing_parquet(store.runs_file, table.schema, description) as writer:
        writer.write_table(table)


def _keys(path: Path, source: Source, names: list[str]) -> Floats:
    """The point and the repetition of each run. The file is read only where its footer leaves them open."""
    numbers = np.arange(source.repetitions[0], source.repetitions[0] + source.runs[0])
    if numbers[-1] == source.repetitions[1] and set(source.runs) == {len(numbers)}:
        points = source.point_array()[:, [source.parameters.index(name) for name in names]]
        return np.column_stack([np.repeat(points, len(numbers), axis=0), np.tile(numbers, len(points))])
    columns = [*(PARAMETER_PREFIX + name for name in names), "repetition"]
    with files.reading_parquet(path) as file:
        runs = [grouped(table, columns, []) for table in file.tables(columns)]
    return np.column_stack(grouped(pa.concat_tables(runs), columns, []).select(columns).columns)


def _origin(store: Store, file: str, source: Source) -> dict[str, object]:
    entry = store.catalog.sources.get(file) or Entry(source.fingerprint, source.path)
    ingested = entry.ingested or (store.measurements_folder / file).stat().st_mtime
    return {
        "source": source.path.encode(errors="backslashreplace").decode(),
        "date": datetime.fromtimestamp(entry.modified, UTC) if entry.modified else None,
        "ingested": datetime.fromtimestamp(ingested, UTC),
        "reader": source.reader,
        "reader_version": source.reader_version or None,
        "fingerprint": source.fingerprint,
        "metadata": json.dumps(source.metadata),
        "file": file,
    }
