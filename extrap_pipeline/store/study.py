"""A study: a folder whose parts `NAME=VALUE` are ordinary stores, nested where there are several labels.

The parts are listed from the names of the folders and one index, so no store is opened until it is asked for.
"""

from __future__ import annotations

import json
import logging
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from ..core.settings import MARKER, PathLike
from ..core.text import labels_text
from ..errors import ExtrapError, StoreError, UsageError, listing, unknown_name
from . import files
from .folder import CATALOG, Store
from .labels import are_dates, check_labels, folder_name, have_an_order, natural_key, value_in
from .lock import Lock
from .marker import read_marker, write_marker

_ORDER = "order.json"  # the order of arrival once more, since the catalog may be lost

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyPart:
    """The store of the runs that share all their labels."""

    path: Path
    labels: Mapping[str, str]

    @property
    def title(self) -> str:
        """The labels as text."""
        return labels_text(self.labels)

    def title_without(self, name: str) -> str:
        """The other labels than one as text."""
        return labels_text({other: value for other, value in self.labels.items() if other != name})

    @property
    def has_data(self) -> bool:
        """Whether it holds measurements. The part of a night that was killed may not."""
        return bool(Store(self.path).files())

    @property
    def is_night(self) -> bool:
        """Whether it has ever held runs, even if they are lost."""
        return self.has_models or self.has_data or bool(Store(self.path).catalog.sources)

    @property
    def has_models(self) -> bool:
        """Whether it has been fitted."""
        return os.path.exists(Store(self.path).models_file)  # noqa: PTH110, which is False without permission


@dataclass(frozen=True)
class Stamps:
    """Digests of what a part was last made from. While they stay the same, the part need not be opened."""

    inputs: str = ""
    models: str = ""
    problem: str = ""  # why the inputs could not be used


class Study:
    """A study as it was when first asked. `within` are the labels that the path to it has fixed already."""

    def __init__(self, path: Path, names: Sequence[str], within: Mapping[str, str] | None = None) -> None:
        self.path, self.names, self._within = path, list(names), dict(within or {})
        self._index_file = path / CATALOG

    @classmethod
    def find(cls, path: PathLike) -> Study | None:
        """The study at `path`, which may also be a level of one, as `STUDY/machine=genoa` is. None for a store."""
        folder = Path(path)
        below: list[str] = []
        while (marker := read_marker(folder)) is None and "=" in folder.name:
            folder, below = folder.parent, [folder.name, *below]
        if marker is None or len(below) >= len(marker.labels):
            return None
        values = {name: value_in(level, name) for name, level in zip(marker.labels, below, strict=False)}
        within = {name: value for name, value in values.items() if value}
        return cls(folder, marker.labels, within) if len(within) == len(below) else None

    @classmethod
    def open_or_blank(cls, path: PathLike, names: Sequence[str]) -> Study:
        """The study at `path`, or an empty one with these labels where one could be created. Nothing is written."""
        folder = Path(path)
        if study := cls.find(folder):
            return study
        if read_marker(folder):
            raise UsageError(
                f"{folder} is a store of runs without labels, so it cannot take labelled ones. Choose another "
                f"--store. To keep these runs, move {folder} into that folder as {names[0]}=VALUE."
            )
        with files.reporting_read_errors(folder):
            entries = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
            foreign = [name for name in entries if not (value_in(name, names[0]) or files.is_partial(name))]
            if foreign or folder.is_file():
                if study := cls.find(folder):  # another command has just created it
                    return study
                raise StoreError(f"{folder} is neither empty nor a study, so it is left alone. Choose another --store.")
        return cls(folder, names)

    def part(self, labels: Mapping[str, str]) -> StudyPart:
        """The part for runs with these labels, whether it exists or not."""
        labels = self._with_fixed(labels)
        check_labels(labels)
        if labels.keys() != set(self.names):
            lacking = " ".join(f"--label {name}=VALUE" for name in self.names if name not in labels)
            raise UsageError(
                f"The runs in the study {self.path} have the labels {listing(self.names)}, but these have "
                f"{listing(labels) or 'none'}. {f'Add {lacking}, or use' if lacking else 'Use'} another --store."
            )
        ordered = {name: labels[name] for name in self.names}
        return StudyPart(self.path.joinpath(*(folder_name(*label) for label in ordered.items())), ordered)

    def parts(self, labels: Mapping[str, str] | None = None) -> list[StudyPart]:
        """The parts that have these labels, oldest first. A label that none has is an error."""
        found = self._listed
        for name, value in self._with_fixed(labels or {}).items():
            if name not in self.names:
                raise unknown_name("label", name, self.names)
            values = [part.labels[name] for part in reversed(found)]
            if value not in values:
                raise unknown_name(name, value, values)
            found = [part for part in found if part.labels[name] == value]
        return self.in_order(found)

    def newest(self, labels: Mapping[str, str] | None = None) -> StudyPart:
        """The newest part that has these labels and holds measurements."""
        parts = self.parts(labels)
        if not parts:
            raise StoreError(f"The study {self.path} has no parts. Add one with `extrap-pipeline run INPUT --label`.")
        return next((part for part in reversed(parts) if part.has_data), parts[-1])

    def series(self, part: StudyPart, name: str) -> list[StudyPart]:
        """The parts that differ from this one in the label `name` alone, oldest first, up to and including it."""
        if name not in self.names:
            raise unknown_name("label", name, self.names)
        others = [label for label in part.labels.items() if label[0] != name]
        alike = [one for one in self._listed if one != part and all(one.labels[k] == value for k, value in others)]
        ordered = self.in_order([*alike, part])
        return ordered[: ordered.index(part) + 1]

    @property
    def time_label(self) -> str:
        """The label along which time passes: one whose values are dates, or else the one with the most values."""
        values = {name: {part.labels[name] for part in self._listed} for name in reversed(self.names)}
        return max(values, key=lambda name: (are_dates(values[name]), len(values[name])))

    def in_order(self, parts: Sequence[StudyPart]) -> list[StudyPart]:
        """Oldest first: by the labels whose values have an order, dates foremost, and then by arrival."""
        values = {name: {part.labels[name] for part in parts} for name in self.names}
        ordered = sorted((n for n in self.names if have_an_order(values[n])), key=lambda n: not are_dates(values[n]))
        arrival = {key: place for place, key in enumerate(self._arrivals)}

        def age(part: StudyPart) -> tuple[object, ...]:
            return [natural_key(part.labels[name]) for name in ordered], arrival.get(_key(part), len(arrival))

        return sorted(parts, key=age)

    def parts_that_may_read(self, file: Path) -> list[StudyPart]:
        """The newest part, and those whose catalog is lost or has a file of this name.

        A search of the catalogs' text costs far less than parsing those of a year.
        """
        names = {json.dumps(f"/{path.name}").encode()[1:] for path in (file, file.resolve())}

        def may_read(part: StudyPart) -> bool:
            try:
                text = (part.path / CATALOG).read_bytes()
            except OSError:
                return True
            return any(name in text for name in names)

        parts = self.parts()
        return [*filter(may_read, parts[:-1]), *parts[-1:]]

    def stamps(self, part: StudyPart) -> Stamps:
        """What `record` noted about a part, unless the part has been deleted since."""
        stamps = self._index.get(_key(part), Stamps())
        return stamps if stamps.problem or _key(part) in self._keys else Stamps()

    def including(self, parts: Sequence[StudyPart]) -> Study:
        """The study as it will be once these parts have arrived, in this order."""
        study = Study(self.path, self.names, self._within)
        study._listed = [*self._listed, *(part for part in parts if _key(part) not in self._keys)]
        study._arrivals = list(dict.fromkeys([*self._arrivals, *map(_key, parts)]))
        return study

    @contextmanager
    def making(self, part: StudyPart) -> Iterator[None]:
        """Provide the folder of a part. After an error it goes again if it is empty, and so does a new study."""
        existed, is_new = self.path.exists(), read_marker(self.path) is None
        self.create()
        with files.reporting_write_errors(part.path):
            part.path.mkdir(parents=True, exist_ok=True)
        try:
            yield
        except ExtrapError:
            self._remove_empty_folders(part)
            with suppress(OSError):
                if is_new and [entry.name for entry in self.path.iterdir()] == [MARKER]:
                    (self.path / MARKER).unlink()
                    if not existed:
                        self.path.rmdir()
            raise

    def create(self) -> None:
        """Make the folder a study, unless it is one."""
        if read_marker(self.path) is None:
            with files.reporting_write_errors(self.path):
                self.path.mkdir(parents=True, exist_ok=True)
            write_marker(self.path, self.names)

    def record(self, part: StudyPart, stamps: Stamps) -> None:
        """Note what a part was made from. One that is new has arrived now."""
        if self._index.get(_key(part)) != stamps:
            with self._changing() as index:
                index[_key(part)] = stamps

    def remove(self, part: StudyPart) -> None:
        """Delete a part. It vanishes in one step, once no other command is changing it."""
        with self._changing() as index:
            with Lock(part.path / ".locks"):
                hidden = part.path.rename(files.hidden_beside(self._index_file))
            index.pop(_key(part), None)
            shutil.rmtree(hidden)
            self._remove_empty_folders(part)

    def _remove_empty_folders(self, part: StudyPart) -> None:
        for level in [part.path, *part.path.parents][: len(self.names)]:
            with suppress(OSError):
                level.rmdir()

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Stamps]]:
        """Lock the study and give its index to be changed. Each part has a lock of its own."""
        with files.reporting_write_errors(self.path), Lock(self.path / ".locks"):
            files.remove_partial(self.path)
            for cached in ("_index", "_arrivals", "_listed", "_keys"):
                vars(self).pop(cached, None)
            order = [key for key in self._arrivals if key in self._keys]
            yield self._index
            files.write_json(self.path / _ORDER, order)
            files.write_json(self._index_file, {"parts": {key: asdict(entry) for key, entry in self._index.items()}})

    @cached_property
    def _index(self) -> dict[str, Stamps]:
        """What was noted about each part; nothing where the file is missing or damaged."""
        try:
            return {key: Stamps(**entry) for key, entry in json.loads(self._index_file.read_bytes())["parts"].items()}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return {}

    @cached_property
    def _arrivals(self) -> list[str]:
        """The parts in the order of their arrival. Those that were never noted go by the times of their markers."""
        noted = list(self._index)
        with suppress(OSError, ValueError, TypeError):
            noted = list(map(str, json.loads((self.path / _ORDER).read_bytes())))
        known = set(noted)
        return [*noted, *map(_key, sorted((part for part in self._listed if _key(part) not in known), key=_made_at))]

    @cached_property
    def _listed(self) -> list[StudyPart]:
        found = [StudyPart(self.path, {})] if self.path.is_dir() else []
        for name in self.names:
            found = [inner for outer in found for inner in _levels_in(outer, name)]
        return found

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(_key, self._listed))

    def _with_fixed(self, labels: Mapping[str, str]) -> dict[str, str]:
        for name, value in self._within.items():
            if labels.get(name, value) != value:
                raise UsageError(f"--store names {name}={value}, but --label says {labels[name]}. Keep one.")
        return {**self._within, **labels}


def part_path(store: PathLike, labels: Mapping[str, str]) -> Path:
    """The store that a query is about: `store` itself, or the newest part of that study with these labels."""
    study = study_at(store, labels)
    if study is None:
        return Path(store)
    part = study.newest(labels)
    if (count := len(study.parts(labels))) > 1:
        log.info("Using %s, the newest of %d parts of the study. --label chooses another.", part.title, count)
    elif not labels:
        log.info("Using %s, the only part of the study.", part.title)
    return part.path


def study_at(store: PathLike, labels: Mapping[str, str]) -> Study | None:
    """The study at `store`, or None for a store, in which case there must be no labels to choose by."""
    study = Study.find(store)
    if study is None and labels:
        Store.open(store)
        raise UsageError(f"The runs in {store} have no labels. Leave out --label, or name the study with --store.")
    return study


def _key(part: StudyPart) -> str:
    return "/".join(part.path.parts[-len(part.labels) :])


def _made_at(part: StudyPart) -> float:
    with suppress(OSError):
        return (part.path / MARKER).stat().st_mtime
    return time.time()


def _levels_in(outer: StudyPart, name: str) -> Iterator[StudyPart]:
    with files.reporting_read_errors(outer.path), os.scandir(outer.path) as entries:
        folders = sorted((entry.name for entry in entries if entry.is_dir()), key=natural_key)
    for folder in folders:
        if value := value_in(folder, name):
            yield StudyPart(outer.path / folder, {**outer.labels, name: value})
