"""Opening, creating and changing the folder of a store."""

from __future__ import annotations

import json
import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.settings import MARKER
from ..errors import ExtrapError, StoreError, listing, unknown_name
from ..profile import Floats
from . import files
from .checksums import CHECKSUMS, checksums_json, read_checksums
from .files import FORMAT_VERSION
from .lock import Lock
from .marker import read_marker, write_marker
from .migration import migrate
from .parquet import TREES
from .records import Catalog, MetricInfo, Point, Source, digest
from .trees import CommonTree

CATALOG = "catalog.json"
_SIDE_FILES = ("runs", "members", "changes", "baseline")
_FOLDERS = ("measurements", "models", TREES)

log = logging.getLogger(__name__)


class Store:
    """A store as it was when first asked. Only the object that `changing` gives may write."""

    def __init__(self, path: Path, format_version: int = FORMAT_VERSION) -> None:
        self.path, self.format_version = path, format_version
        self.measurements_folder = path / "measurements"
        self.models_file = path / "models" / "models.parquet"
        self.members_file = path / "members.parquet"  # the exclusive models, where the models file has their sums
        self.runs_file = path / "runs.parquet"
        self.staging = path / ".staging"
        self.catalog_file = path / CATALOG
        self._lock: Lock | None = None

    def __getstate__(self) -> dict[str, object]:
        """Workers get the list of sources, and neither the lock nor a path that depends on the working folder."""
        return {**vars(Store(self.path.absolute(), self.format_version)), "sources": self.sources}

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Store:
        """Open an existing store of a format that this release can read."""
        marker = read_marker(Path(path))
        if marker is None:
            raise StoreError(
                f"There is no store at {path}. Make one with `extrap-pipeline run INPUT --store {path}`, "
                "or name the right folder with --store."
            )
        if marker.labels:
            example = Path(path, *(f"{name}=VALUE" for name in marker.labels))
            raise StoreError(f"{path} is a study of several stores. Name one of its parts, as in {example}.")
        for folder in (Path(path, name) for name in _FOLDERS):
            with files.reporting_read_errors(folder), suppress(FileNotFoundError):
                os.stat(f"{folder}/.")  # noqa: PTH116, since only the dot asks for the right to enter the folder
        return cls(Path(path), marker.format_version)

    @classmethod
    def open_or_blank(cls, path: str | os.PathLike[str]) -> Store:
        """The store at `path`, or an empty one where a store could be created. Nothing is written."""
        folder = Path(path)
        if read_marker(folder):
            return cls.open(folder)
        with files.reporting_read_errors(folder):
            is_foreign = folder.exists() and not (folder.is_dir() and all(map(_is_scaffolding, folder.iterdir())))
        if is_foreign and not read_marker(folder):  # otherwise another command has just created it
            raise StoreError(f"{folder} is neither empty nor a store, so it is left alone. Choose another --store.")
        return cls(folder)

    @classmethod
    @contextmanager
    def changing(cls, path: str | os.PathLike[str], create: bool = False) -> Iterator[Store]:
        """Lock a store for writing. One that was created here and got no data is taken away after an error."""
        store = cls.open_or_blank(path) if create else cls.open(path)
        existed, is_new = store.path.exists(), not (store.path / MARKER).exists()
        with ExitStack() as stack:
            with files.reporting_write_errors(store.path):
                if is_new:
                    store._create()
                store._lock = stack.enter_context(Lock(store.path / ".locks"))
                store._prepare()
            try:
                yield store
            except ExtrapError:
                if is_new and not store.files():
                    store._dissolve(keep_folder=existed)
                else:
                    store._leave()
                raise
            store._leave()

    def files(self) -> list[Path]:
        """The measurement files, one per input."""
        return files.parquet_files(self.measurements_folder)

    def side_files(self) -> list[Path]:
        """The Parquet files that commands keep beside the folders. A user's own files are not among them."""
        return [file for file in files.parquet_files(self.path) if file.name.partition(".")[0] in _SIDE_FILES]

    @cached_property
    def tree(self) -> CommonTree:
        """The call paths of all runs."""
        return CommonTree.of(self.measurements_folder / name for name in self.sources)

    def tables(self, name: str, columns: Sequence[str], metrics: Collection[str]) -> Iterator[pa.Table]:
        """The row groups of a measurement file that may hold these metrics. The first column is `node`, in `tree`."""
        with files.reading_parquet(self.measurements_folder / name, ["metric"]) as file:
            if (numbers := self.tree.numbers.get(file.tree_file)) is None:
                raise changed_meanwhile(file.path)
            for table in file.tables(columns, metrics):
                table.validate(full=True)  # the headers of the pages have no checksum of their own
                yield table.select(columns).set_column(0, "node", pa.array(numbers).take(table["node"]))

    @cached_property
    def catalog(self) -> Catalog:
        """The catalog, or an empty one where it is missing or damaged."""
        return self.read_catalog() or Catalog()

    def read_catalog(self) -> Catalog | None:
        """The catalog as it is now, or None where it is damaged. A missing one is empty."""
        with files.reporting_read_errors(self.catalog_file):
            try:
                return Catalog.from_json(json.loads(self.catalog_file.read_bytes()))
            except FileNotFoundError:
                return Catalog()
            except (ValueError, KeyError, TypeError, AttributeError):
                return None

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The stored inputs by the name of their file. A copy of a file counts once."""
        sources = self.read_sources()
        copies = self.copies_among(sources)
        if copies:
            log.warning("Leaving out %s, which repeats stored runs. `status --verify` says more.", listing(copies, 3))
        return {name: source for name, source in sources.items() if name not in copies}

    def copies_among(self, sources: Mapping[str, Source]) -> dict[str, str]:
        """The files that the catalog does not list and that claim the runs of another file, each with that other."""
        if sources.keys() <= self.catalog.sources.keys():
            return {}
        claimed: dict[Point, list[str]] = defaultdict(list)
        copies = {}
        for name in sorted(sources, key=lambda name: (name not in self.catalog.sources, len(name))):
            (first, last), points = sources[name].repetitions, sources[name].named_points()
            others = {other: sources[other].repetitions for point in points for other in claimed[point]}
            rival = next((other for other, (low, high) in others.items() if low <= last and first <= high), None)
            if rival and name not in self.catalog.sources:
                copies[name] = rival
            else:
                for point in points:
                    claimed[point].append(name)
        return copies

    def read_sources(self, leave_out: Container[str] = ()) -> dict[str, Source]:
        """Read the description of each measurement file whose path is not in `leave_out`."""
        sources = {}
        for file in (file for file in self.files() if str(file) not in leave_out):
            source, entry = read_source(file), self.catalog.sources.get(file.name)
            is_listed = entry and entry.fingerprint == source.fingerprint
            sources[file.name] = replace(source, path=entry.path) if entry and is_listed else source
        return sources

    @property
    def warnings(self) -> list[str]:
        """What ingest last warned about, apart from the skipped inputs and the notes of the readers."""
        return self.catalog.warnings

    def missing(self) -> dict[str, str]:
        """The inputs whose file the catalog lists and the folder lacks, by the name of that file."""
        present = {file.name for file in self.files()}
        return {name: entry.path for name, entry in self.catalog.sources.items() if name not in present}

    def warn_of_lost_files(self) -> None:
        """Warn if the catalog lists a file that the folder lacks."""
        if lost := self.missing():
            log.warning("The store has lost the rows of %s. `status --verify` says more.", listing(lost.values(), 3))

    def require_data(self) -> None:
        """Refuse a store without measurements, and warn about one that has lost some."""
        self.warn_of_lost_files()
        if not self.sources:
            raise StoreError(f"{self.path} holds no measurements. Add some with `extrap-pipeline ingest INPUT`.")

    @property
    def parameters(self) -> list[str]:
        """The names of all parameters, those with one value included."""
        return next((source.parameters for source in self.sources.values()), [])

    @property
    def points(self) -> Floats:
        """The measured points, sorted, shaped (M, len(parameters))."""
        points = sorted({tuple(point) for source in self.sources.values() for point in source.points})
        return np.array(points, dtype=float).reshape(len(points), len(self.parameters))

    @property
    def metrics(self) -> dict[str, MetricInfo]:
        """The metrics in the order of their names, with their rows in all sources."""
        merged: dict[str, MetricInfo] = {}
        for source in self.sources.values():
            for name, info in source.metrics.items():
                merged[name] = merged[name].merged(info) if name in merged else info
        return dict(sorted(merged.items()))

    @property
    def data_version(self) -> str:
        """A digest that changes whenever the measurements do."""
        parts = ((s.fingerprint, s.recipe + s.reader_version, s.repetitions, s.runs) for s in self.sources.values())
        return digest(sorted(parts))

    def commit(self, staged: Mapping[str, Path], removed: Iterable[str], catalog: Catalog) -> None:
        """Take files out, move staged ones in under their names, and save the catalog.

        The catalog loses a file first and gains it last, so that an interruption never looks like a lost file.
        """
        gone = set(removed)
        if not (gone or staged or catalog != self.catalog):
            return
        self.confirm_lock()
        with files.reporting_write_errors(self.measurements_folder):
            if gone:
                kept = {name: entry for name, entry in self.catalog.sources.items() if name not in gone}
                files.write_json(self.catalog_file, asdict(replace(self.catalog, sources=kept)))
            for name in gone:
                (self.measurements_folder / name).unlink(missing_ok=True)
            for name, file in staged.items():
                file.replace(self.measurements_folder / name)
            if gone or staged:
                files.sync(self.measurements_folder)
        if gone or catalog != self.catalog:
            files.write_json(self.catalog_file, asdict(catalog))
        self.catalog = catalog
        if gone or staged:
            vars(self).pop("sources", None)
            vars(self).pop("tree", None)

    def confirm_lock(self) -> None:
        """Call this before each write. It stops unless this object holds the lock.

        An old store is marked as current first, so that older releases never meet a new file, and is then migrated.
        """
        if self._lock is None:
            raise RuntimeError("a store is changed only inside Store.changing")
        self._lock.confirm()
        if self.format_version < FORMAT_VERSION:
            write_marker(self.path)
            self.format_version = FORMAT_VERSION
            log.info("%s now has format version %d, which earlier releases cannot open.", self.path, FORMAT_VERSION)
            for path in self._parquet_files():
                self._migrated(path)

    def _parquet_files(self) -> list[Path]:
        """All but the trees."""
        return [*self.files(), *files.parquet_files(self.models_file.parent), *self.side_files()]

    def _migrated(self, path: Path) -> tuple[str, str, Path] | None:
        """Bring a file to the current format, and give its digest, its footer's hash and its tree. None if damaged."""
        self.confirm_lock()
        try:
            with files.reading_parquet(path) as file:
                if not migrate(file):
                    return file.digest, file.footer_hash(), file.tree_file
        except files.DamagedFileError:  # `status --verify` names it
            return None
        vars(self).pop("tree", None)
        return self._migrated(path)

    def _leave(self) -> None:
        """Clean up after a change. What fails here loses nothing, and is left to the next one."""
        shutil.rmtree(self.staging, ignore_errors=True)
        with suppress(StoreError):
            self._tidy()

    def _tidy(self) -> None:
        """Finish a migration, list the footers of new files, and delete the trees that no file refers to."""
        if Store.open(self.path).format_version < FORMAT_VERSION:  # nothing has entered it
            shutil.rmtree(self.path / TREES, ignore_errors=True)
            return
        found = list(map(self._migrated, self._parquet_files()))
        used = {tree for _, _, tree in filter(None, found)}
        for tree in files.parquet_files(self.path / TREES):
            if tree in used:
                found.append(self._migrated(tree))
            else:
                with files.reporting_write_errors(tree):
                    tree.unlink()
        listed, footers = read_checksums(self.path), {key: own for key, own, _ in filter(None, found) if key}
        if listed and None in found:  # The hash of a damaged file must stay, or the damage would pass from then on.
            footers |= listed
        if footers != listed:
            files.write_json(self.path / CHECKSUMS, checksums_json(footers))

    def _create(self) -> None:
        """Make the store appear whole where the folder is new. In an empty folder, the marker comes last."""
        folder = self.path if self.path.exists() else files.hidden_beside(self.path)
        for name in _FOLDERS:
            (folder / name).mkdir(parents=True, exist_ok=True)
        write_marker(folder)
        if folder != self.path:
            try:
                folder.rename(self.path)
            except OSError:
                shutil.rmtree(folder)
                if not (self.path / MARKER).exists():  # otherwise another command was quicker
                    raise

    def _prepare(self) -> None:
        """Restore the folders that a copy may have dropped, and delete what a killed writer left half done."""
        folders = [self.path / name for name in _FOLDERS]
        for folder in (*folders, self.staging):
            folder.mkdir(exist_ok=True)
        for folder in (self.path, *folders, self.staging):
            with files.reporting_write_errors(folder):
                files.remove_partial(folder)

    def _dissolve(self, keep_folder: bool) -> None:
        with suppress(OSError):
            for name in (self.catalog_file.name, self.runs_file.name, CHECKSUMS, MARKER):
                (self.path / name).unlink(missing_ok=True)
            for name in (*_FOLDERS, self.staging.name, ".locks"):
                shutil.rmtree(self.path / name)
            if not keep_folder:
                self.path.rmdir()


def read_source(path: Path) -> Source:
    """The description in the footer of a measurement file."""
    with files.reading_parquet(path) as file:
        return file.description(Source.from_json)


def changed_meanwhile(path: Path) -> StoreError:
    """The error for a measurement file whose rows are not those that its footer has described before."""
    return StoreError(
        f"{path} was replaced while it was being read, or is damaged. Run the command again. If that fails too, "
        "`extrap-pipeline status --verify` says how to rebuild it."
    )


def choose_metrics(known: Iterable[str], wanted: str | Iterable[str] | None) -> list[str]:
    """The wanted metrics, or all. A mistyped one gets the closest names."""
    names = list(known)
    chosen = [wanted] if isinstance(wanted, str) else list(dict.fromkeys(wanted or names))
    for name in chosen:
        if name not in names:
            raise unknown_name("metric", name, names)
    return chosen


def _is_scaffolding(entry: Path) -> bool:
    """Whether an interrupted `_create` could have left this entry."""
    if entry.name in _FOLDERS:
        return entry.is_dir() and not any(entry.iterdir())
    return files.is_partial(entry.name)
