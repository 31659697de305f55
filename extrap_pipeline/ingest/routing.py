"""Taking inputs to their store: the one that was named, or the parts of a study that their labels call for."""

from __future__ import annotations

import logging
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.settings import IngestSettings, PathLike, release
from ..core.workers import Executor
from ..errors import ExtrapError, StoreError, UsageError
from ..results import IngestResult, Skipped
from ..store import Store
from ..store.labels import order_of_making
from ..store.records import digest
from ..store.study import Stamps, Study, StudyPart
from . import plugins
from .discovery import absolute, discover
from .identity import still_exists
from .label_patterns import LabelPattern, TreeState, has_labels
from .missing import COMPARED_PARTS, EarlierParts
from .update import Update

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FollowUp:
    """Work on each store after its ingest, under the same lock. `recipe` changes whenever the work would."""

    work: Callable[[Store], None]
    recipe: str


@dataclass(frozen=True)
class _RoutedInputs:
    """The inputs of one part. Where the pattern has found them, `state` tells whether they have changed."""

    part: StudyPart
    inputs: Sequence[Any]
    state: TreeState | None = None


@dataclass(frozen=True)
class Ingestion:
    """One call of ingest, apart from its inputs."""

    settings: IngestSettings
    executor: Executor
    dry_run: bool
    follow_up: FollowUp | None = None

    def into(self, path: PathLike, inputs: Sequence[Any], labels: Mapping[str, str]) -> IngestResult:
        """Ingest paths and DataFrames. With labels, given here or in the pattern, `path` names a study."""
        pattern = LabelPattern(text) if (text := self.settings.pattern) and has_labels(text) else None
        if not (labels or pattern or Study.find(path)):
            return self._into_store(Path(path), inputs, EarlierParts())
        if pattern and (twice := labels.keys() & set(pattern.names)):
            raise UsageError(f"Both --label and --pattern give the label {min(twice)}. Keep one.")
        study = Study.open_or_blank(path, [*labels, *(pattern.names if pattern else ())])
        if pattern is None:
            return self._into_study(study, [_RoutedInputs(study.part(labels), inputs)])
        rest = replace(self, settings=replace(self.settings, pattern=pattern.rest))
        return rest._into_study(study, _shares(study, inputs, labels, pattern))

    def _into_store(self, path: Path, inputs: Sequence[Any], earlier: EarlierParts) -> IngestResult:
        with nullcontext(Store.open_or_blank(path)) if self.dry_run else Store.changing(path, create=True) as store:
            result = Update(store, inputs, self.settings, self.executor, self.dry_run, earlier).run()
            if self.follow_up and not self.dry_run:
                self.follow_up.work(store)
        return result

    def _into_study(self, study: Study, shares: Sequence[_RoutedInputs]) -> IngestResult:
        """Go through the parts, oldest first. Only the newest of each series is opened if nothing has changed."""
        whole = study.including([share.part for share in shares])
        by_path, along = {share.part.path: share for share in shares}, whole.time_label
        ordered = [by_path[part.path] for part in whole.parts() if part.path in by_path]
        newest = {tuple(v for name, v in one.part.labels.items() if name != along): one for one in ordered}.values()
        recipe = self._recipe()
        due = [share for share in ordered if share in newest or self._has_changed(study, share, recipe)]
        results: list[IngestResult] = []
        unusable: list[Skipped] = []
        for share in due:
            if len(due) > 1:
                log.info("Part %s:", share.part.title)
            stamps = self._stamps(share, recipe)
            try:
                with nullcontext() if self.dry_run else study.making(share.part):
                    results.append(self._into_store(share.part.path, share.inputs, _before(whole, share.part, along)))
                results[-1] = replace(results[-1], labels=dict(share.part.labels))
            except ExtrapError as error:
                if share is due[-1] or isinstance(error, StoreError) or self.settings.strict:
                    raise
                log.warning("Skipped %s: %s", share.part.title, error)
                unusable.append(Skipped(str(share.inputs[0]), str(error)))
                stamps = replace(stamps, problem=str(error))
            if not self.dry_run:
                study.create()
                study.record(share.part, stamps)
        _tell_if_renamed(due[-1].part, [part for part in whole.parts() if part.path not in by_path][-COMPARED_PARTS:])
        return _summed(results, unusable, len(shares) - len(due))

    def _recipe(self) -> str:
        """A digest of all that shapes the rows of a part, besides its inputs."""
        readers = {one.name: plugins.version_of(one.name) for one in plugins.installed() if one.reader}
        return digest(release(), repr(self.settings), readers)

    def _stamps(self, share: _RoutedInputs, recipe: str) -> Stamps:
        if share.state is None:
            return Stamps()
        return Stamps(digest(recipe, share.state.stamp), self.follow_up.recipe if self.follow_up else "")

    def _has_changed(self, study: Study, share: _RoutedInputs, recipe: str) -> bool:
        old, new = study.stamps(share.part), self._stamps(share, recipe)
        if share.state and not share.state.modified and old.inputs:  # a purge has left only the folders
            return False
        return old.inputs != new.inputs or new.models not in ("", old.models)


def _shares(
    study: Study, inputs: Sequence[Any], labels: Mapping[str, str], pattern: LabelPattern
) -> list[_RoutedInputs]:
    """The inputs by part. Where labels have no order of their own, the time of the files gives one."""
    if not inputs or not all(isinstance(path, str | os.PathLike) for path in inputs):
        raise UsageError("Labels in --pattern are read from paths. Name a folder of runs, or use --label NAME=VALUE.")
    paths: dict[tuple[tuple[str, str], ...], dict[str, None]] = defaultdict(dict)
    for root in map(absolute, inputs):
        if not os.path.exists(root):  # noqa: PTH110, which is False without permission
            discover([root], IngestSettings(), {})  # says what is wrong with the path
        for found in pattern.find(root):
            paths[tuple(found.labels.items())][found.path] = None
    shares = [
        _RoutedInputs(study.part({**labels, **dict(own)}), list(found), TreeState.of(found))
        for own, found in paths.items()
    ]
    seconds = [share.state.modified / 1e9 if share.state else 0 for share in shares]
    return [shares[k] for k in order_of_making([share.part.labels for share in shares], seconds)]


def _before(study: Study, part: StudyPart, along: str) -> EarlierParts:
    """The nights before a part. A label without a number, such as a machine's name, does not count time."""
    if not any(map(str.isdigit, part.labels[along])):
        return EarlierParts()
    return EarlierParts.of(study.series(part, along)[-COMPARED_PARTS - 1 : -1])


def _tell_if_renamed(part: StudyPart, others: Sequence[StudyPart]) -> None:
    """After a misnamed folder is corrected, its old part would count as a night of its own."""
    own = {(entry.fingerprint, entry.modified) for entry in Store(part.path).catalog.sources.values()}
    for other in others:
        with suppress(StoreError):
            theirs = Store(other.path).catalog.sources.values()
            is_same = own and own == {(entry.fingerprint, entry.modified) for entry in theirs}
            if is_same and not any(still_exists(entry.path) for entry in theirs):
                log.warning(
                    "%s holds the same runs as %s, under their old names. Take it out with `remove --label %s`.",
                    other.title,
                    part.title,
                    shlex.quote(",".join(map("=".join, other.labels.items()))),
                )


def _summed(results: Sequence[IngestResult], unusable: Sequence[Skipped], untouched: int) -> IngestResult:
    """The counts of all parts, with the contents and the labels of the last."""
    return replace(
        results[-1],
        added=sum(result.added for result in results),
        replaced=sum(result.replaced for result in results),
        unchanged=sum(result.unchanged for result in results),
        copies=sum(result.copies for result in results),
        excluded=sum(result.excluded for result in results),
        skipped=[*unusable, *(skipped for result in results for skipped in result.skipped)],
        parts=[result.labels for result in results],
        unchanged_parts=untouched,
    )
