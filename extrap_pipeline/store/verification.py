"""Finding the damaged files of a store by reading all of them."""

from __future__ import annotations

import shlex
from pathlib import Path

from ..results import Damage
from ..vocabulary import PARAMETER_PREFIX
from . import files
from .folder import Store
from .models import read_info
from .records import Source


def find_damage(store: Store) -> list[Damage]:
    """Check each file against its checksums, the files against each other, and the folder against the catalog."""
    option = f"--store {shlex.quote(str(store.path))}"
    causes = {store.measurements_folder / name: "it is missing" for name in store.missing()}
    causes |= {file: cause for file in store.files() if (cause := _damage_in(file, store))}
    found = []
    for file, cause in causes.items():
        entry = store.catalog.sources.get(file.name)
        remedy = (
            f"Take it out with `extrap-pipeline remove {shlex.quote(file.name)} {option}`, then repeat the command "
            f"that ingested {entry.path if entry else 'its input'}. If that is gone, restore the file from a backup."
        )
        found.append(Damage(str(file), cause, remedy))
    for name, original in store.copies_among(store.read_sources(set(map(str, causes)))).items():
        cause = f"it repeats the runs of {original}, so that pandas and DuckDB count them twice"
        found.append(Damage(str(store.measurements_folder / name), cause, "Delete it, or move it out of the store."))
    for file in store.models_file, store.members_file:
        if cause := _damage_in(file, store):
            found.append(Damage(str(file), cause, f"Fit them again with `extrap-pipeline model {option}`."))
    rebuilt = "The next `run` or `ingest` writes it again."
    if cause := _damage_in(store.runs_file, store):
        found.append(Damage(str(store.runs_file), cause, rebuilt))
    if store.read_catalog() is None:
        found.append(Damage(str(store.catalog_file), "it is no valid catalog", rebuilt))
    return found


def _damage_in(file: Path, store: Store) -> str:
    """What is wrong with a Parquet file of the store, if anything."""
    if not file.exists():
        return ""
    try:
        files.verify(file)
        if file in (store.models_file, store.members_file):
            read_info(store, file)
        elif file != store.runs_file and not _describes_its_rows(file):
            return "its footer does not describe its rows"
    except files.DamagedFileError as error:
        return error.cause
    return ""


def _describes_its_rows(path: Path) -> bool:
    """Hold the description in a file of format 1, which has no checksum, against the rows."""
    with files.reading_parquet(path) as file:
        source = file.description(Source.from_json)
        if not file.is_format_1:
            return True
        described = {"metric": set(source.metrics)} | {
            PARAMETER_PREFIX + name: {point[k] for point in source.points} for k, name in enumerate(source.parameters)
        }
        return file.metadata.num_rows == sum(info.rows for info in source.metrics.values()) and all(
            set(file.read([name], use_threads=False)[name].unique().to_pylist()) == values
            for name, values in described.items()
        )
