"""Tells the gate for output files which stores and inputs a command has."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import overload

from ...core.options import Options, StoreOptions, option, parse_paths
from ...core.outputs import check_output
from ...core.settings import PathLike
from ...errors import StoreError, UsageError


class OutputOptions(Options):
    """The options of a command that writes files."""

    force: bool = option("Replace an output file that this program did not write.", default=False)

    @overload
    def destination(self, path: PathLike, replace_own: bool = True) -> Path: ...
    @overload
    def destination(self, path: None, replace_own: bool = True) -> None: ...
    def destination(self, path: PathLike | None, replace_own: bool = True) -> Path | None:
        """The file to write, if one is named. It is neither inside a store, nor anything that the command reads."""
        if path is None:
            return None
        inputs = self._inputs(Path(path).expanduser())
        stores = [Path(self.store)] if isinstance(self, StoreOptions) else []
        return check_output(path, self.force, stores=stores, inputs=inputs, replace_own=replace_own)

    def check_destinations(self, *names: str) -> None:
        """Check the files that these options name. No two may be the same, except for a device or a pipe."""
        claimed: dict[Path, str] = {}
        for name in names:
            path = self.destination(getattr(self, name))
            if path and (path.is_file() or not path.exists()) and claimed.setdefault(path.resolve(), name) != name:
                raise UsageError(f"--{claimed[path.resolve()]} and --{name} name the same file. Give each its own.")

    def _inputs(self, target: Path) -> Iterator[Path]:
        """The files that the options name, and the inputs of the stores that they name.

        Without `force`, only an earlier result can be replaced, so it is enough to look for its name in old nights.
        """
        from ...store import Store
        from ...store.study import Study

        values = (getattr(self, declared.name) for declared in self.declared() if declared.option.reads)
        named = [path for value in values if value is not None for path in parse_paths(value)]
        for path in (Path(path).expanduser() for path in named if isinstance(path, str | os.PathLike)):
            if path.is_file():
                yield path
            with suppress(StoreError):  # no store, or a damaged one, which the command itself will report
                study = Study.find(path)
                parts = [] if study is None else study.parts() if self.force else study.parts_that_may_read(target)
                for store in [Store(part.path) for part in parts] if study else [Store.open(path)]:
                    yield from map(Path, [*store.catalog.seen, *(skipped.path for skipped in store.catalog.skipped)])
                    yield from (Path(entry.path) for entry in store.catalog.sources.values())
                    if not store.catalog.sources:  # the catalog is lost, and each file of the store names its input
                        yield from (Path(source.path) for source in store.sources.values())
