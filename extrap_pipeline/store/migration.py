"""Giving the measurement files of format 1 the columns of newer ones. DuckDB needs the same in each file."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from . import files
from .folder import Store
from .measurements import VALUE_COLUMNS
from .records import Source


def stage_format_1_files(store: Store, sources: Mapping[str, Source]) -> dict[str, Path]:
    """Staged copies of the files that lack a column, with nulls in it, by the names of those files."""
    staged = {}
    for name in (name for name, source in sources.items() if not source.reader_version):
        path, target = store.measurements_folder / name, store.staging / f"{name}.migrated"
        with suppress(files.DamagedFileError), files.reading_parquet(path) as file:  # `status --verify` names damage
            if file.is_format_1:
                lacking = [column for column in VALUE_COLUMNS if column not in file.schema_arrow.names]
                schema = pa.schema([*file.schema_arrow, *(pa.field(column, pa.float64()) for column in lacking)])
                with files.writing_parquet(target, schema, file.description(dict)) as writer:
                    for table in file.tables():
                        nulls = [pa.nulls(len(table), pa.float64())] * len(lacking)
                        writer.write_table(pa.table([*table.columns, *nulls], schema=schema))
                staged[name] = target
    return staged
