"""Finding the damaged files of a store by reading all of them."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path

from ..results import Damage
from . import files
from .checksums import CHECKSUMS, read_checksums
from .folder import Store
from .parquet import TREES

_REBUILT = "The next `run` or `ingest` writes it again."


def find_damage(store: Store) -> list[Damage]:
    """Check each file against its checksums, the files against each other, and the folder against the catalog."""
    option = f"--store {shlex.quote(str(store.path))}"
    remedies = dict.fromkeys(store.side_files(), "Delete it. The command that wrote it makes it again.")
    remedies |= dict.fromkeys(files.parquet_files(store.path / TREES), "Delete it. It is made again from the rows.")
    for file in store.models_file, store.members_file:
        remedies[file] = f"Fit them again with `extrap-pipeline model {option}`."
    remedies[store.runs_file] = _REBUILT
    found = list(_damaged_measurements(store, option))
    for file, remedy in remedies.items():
        if cause := _damage_in(file):
            found.append(Damage(str(file), cause, remedy))
    if store.read_catalog() is None:
        found.append(Damage(str(store.catalog_file), "it is no valid catalog", _REBUILT))
    if read_checksums(store.path) is None:
        found.append(Damage(str(store.path / CHECKSUMS), "it does not match its checksum", _REBUILT))
    return found


def _damaged_measurements(store: Store, option: str) -> Iterator[Damage]:
    causes = {store.measurements_folder / name: "it is missing" for name in store.missing()}
    causes |= {file: cause for file in store.files() if (cause := _damage_in(file))}
    for file, cause in causes.items():
        entry = store.catalog.sources.get(file.name)
        remedy = (
            f"Take it out with `extrap-pipeline remove {shlex.quote(file.name)} {option}`, then repeat the command "
            f"that ingested {entry.path if entry else 'its input'}. If that is gone, restore the file from a backup."
        )
        yield Damage(str(file), cause, remedy)
    for name, original in store.copies_among(store.read_sources(set(map(str, causes)))).items():
        cause = f"it repeats the runs of {original}, so that pandas and DuckDB count them twice"
        yield Damage(str(store.measurements_folder / name), cause, "Delete it, or move it out of the store.")


def _damage_in(file: Path) -> str:
    """What is wrong with a Parquet file of the store, if anything."""
    try:
        if file.exists():
            files.verify(file)
    except files.DamagedFileError as error:
        return error.cause
    return ""
