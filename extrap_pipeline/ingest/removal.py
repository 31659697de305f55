"""Taking runs out of a store."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from ..core.settings import to_number
from ..errors import UsageError, unknown_name
from ..store import Source, Store
from ..store.files import DamagedFileError
from ..store.folder import read_source
from ..store.records import Catalog, Entry
from ..store.runs import refresh_runs
from ..store.study import Study
from .bookkeeping import warnings_about, with_stored_rows
from .discovery import absolute
from .samples import same_value


def remove(
    store: Store, patterns: Sequence[str | os.PathLike[str]], where: Mapping[str, str], dry_run: bool
) -> list[str]:
    """Remove the inputs that fit a pattern and all of `where`, and return their paths. Damaged ones count too."""
    if not patterns and not where:
        raise UsageError("Say what to remove: a path or a pattern such as '*.p64.*', or --where NAME=VALUE.")
    paths = {name: entry.path for name, entry in store.catalog.sources.items()}
    sources = {}
    for file in store.files():
        with suppress(DamagedFileError):
            sources[file.name] = read_source(file)
        paths.setdefault(file.name, sources[file.name].path if file.name in sources else str(file))
    chosen = set() if patterns else set(paths)
    for pattern in patterns:
        fitting = {name for name, path in paths.items() if name == Path(pattern).name or _fits(Path(path), pattern)}
        if not fitting:
            raise unknown_name(
                "stored input", str(pattern), (part for p in paths.values() for part in Path(p).parts[-2:])
            )
        chosen |= fitting
    if where:
        chosen = {name for name in chosen if name in sources and _is_at(sources[name], where)}
        if not chosen:
            raise UsageError("No stored input fits --where. `extrap-pipeline status --runs` lists them.")
    if not dry_run:
        kept = {name: replace(source, path=paths[name]) for name, source in sources.items() if name not in chosen}
        store.commit({}, chosen, _catalog_without(store, chosen, kept))
        with suppress(DamagedFileError):  # of another file, which the user is about to remove as well
            refresh_runs(store)
    return sorted(paths[name] for name in chosen)


def remove_parts(study: Study, labels: Mapping[str, str], dry_run: bool) -> list[str]:
    """Remove the parts of a study that have these labels, and return their folders."""
    if not labels:
        raise UsageError(f"Say what to remove: a part with --label {study.names[-1]}=VALUE, or a path or pattern.")
    parts = study.parts(labels)
    for part in () if dry_run else parts:
        study.remove(part)
    return [str(part.path) for part in parts]


def _catalog_without(store: Store, removed: Container[str], kept: Mapping[str, Source]) -> Catalog:
    copies = store.copies_among(kept)
    sources = {name: source for name, source in kept.items() if name not in copies}
    entries = {name: Entry(source.fingerprint, source.path) for name, source in sources.items()}
    entries |= {name: entry for name, entry in store.catalog.sources.items() if name not in removed}
    skipped = with_stored_rows(store.catalog.skipped, entries.values())
    return Catalog(entries, store.catalog.seen, skipped, warnings_about(sources, entries))


def _fits(path: Path, pattern: str | os.PathLike[str]) -> bool:
    """Whether the path is the given one or lies below it, or has a part that fits the pattern."""
    text = os.fspath(pattern).rstrip("/")
    return path.is_relative_to(absolute(pattern)) or any(
        fnmatchcase(f"{path}/", f"{lead}{text}/*") for lead in ("", "*/")
    )


def _is_at(source: Source, where: Mapping[str, str]) -> bool:
    """Whether a whole input has these values. A table that has them in only some rows is an error."""
    for name, wanted in where.items():
        if name in source.parameters:
            hits = [point[source.parameters.index(name)] == to_number(wanted) for point in source.points]
        elif name in source.metadata:
            hits = [same_value(source.metadata[name], wanted)]
        else:
            raise unknown_name("parameter or metadata", name, [*source.parameters, *source.metadata])
        if not any(hits):
            return False
        if not all(hits):
            raise UsageError(
                f"{source.path} also holds other values of {name}, and an input is removed whole. "
                "Delete those rows from the file and ingest it again."
            )
    return True
