"""The earlier nights of a study, and the names that their call paths have now."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..compare.gate import records_of
from ..compare.records import NightRecord, RecordProvenance
from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import TEXT
from ..program.loading import load_info, load_models
from ..store.models import ModelInfo, StoredModels
from ..store.study import Study
from ..vocabulary import WHOLE_PROGRAM
from .subject import Subject

MOST_NIGHTS = 30
MOST_FOLLOWED = 300
"""Call paths of one metric: those that changed, and then the largest."""
MOST_METRICS = 4
"""The report's first metric, and others in which something changed."""

log = logging.getLogger(__name__)


def paths_of(texts: Sequence[str] | pa.ChunkedArray) -> CallPaths:
    """The call paths that some findings name."""
    return CallPaths.parse(pa.array(texts, TEXT) if isinstance(texts, Sequence) else texts.combine_chunks())


@dataclass(frozen=True)
class Renames:
    """What some call paths of an earlier store are called now."""

    was: CallPaths
    now: CallPaths

    def of(self, paths: CallPaths) -> CallPaths:
        """Some earlier call paths under their present names."""
        place = paths.positions(self.was)
        both = CallPaths.concat([paths, self.now])
        return both.take(np.where(place < 0, np.arange(len(paths)), len(paths) + place))

    def among(self, models: StoredModels, wanted: CallPaths) -> tuple[StoredModels, CallPaths]:
        """The earlier models of some present call paths, and those call paths."""
        paths = self.of(models.paths)
        is_wanted = paths.positions(wanted) >= 0
        return models.take(is_wanted), paths.take(is_wanted).pruned()


@dataclass(frozen=True)
class Trend:
    """The last nights up to the report's own, oldest first. A night is a value of the study's label of time."""

    label: str
    nights: list[str]
    left_out: int  # older nights, and those with other parameters or another view
    judged: dict[str, RecordProvenance]  # how the gate judged each night
    changes: pa.Table  # a row for each `night` on which one holds: tonight's regressions, then from the latest back
    paths: CallPaths  # of the changes, under their present names
    followed: dict[str, CallPaths]  # by metric. Tonight lacks those that were removed.
    models: dict[str, list[tuple[StoredModels, CallPaths] | None]]  # by metric, those of the followed on each night


def trend_of(study: Study | None, subject: Subject) -> Trend | None:
    """The trend that leads up to a report's part of a study. None if there is no study, or no earlier night."""
    if study is None or (own := subject.part_of(study)) is None:
        return None
    label = study.time_label
    if len(series := study.series(own, label)) < 2:
        return None
    infos = {part.labels[label]: load_info(part.path) for part in series[-MOST_NIGHTS:] if part.has_models}
    parts = {night: part for part in series if _is_alike(infos.get(night := part.labels[label]), subject.info)}
    if own not in parts.values():
        log.info("The report has no trends, since the study's models are of other runs than --where selects.")
        return None
    records = records_of(series[-MOST_NIGHTS:], label)
    changes, paths, renames = _changes(records)
    changed = [name for name in pc.unique(changes["metric"]).to_pylist() if name in subject.metrics]
    followed, models = {}, {}
    for name in list(dict.fromkeys([subject.metrics[0], *changed]))[:MOST_METRICS]:
        followed[name] = _followed(subject, name, paths.take(np.asarray(pc.equal(changes["metric"], name))))
        models[name] = [
            renames[night].among(load_models(part.path, name, level=subject.models.level), followed[name])
            if night in renames and name in infos[night].metrics
            else None
            for night, part in parts.items()
        ]
    judged = {night: record.provenance for night, record in records.items()}
    return Trend(label, list(parts), len(series) - len(parts), judged, changes, paths, followed, models)


def _is_alike(night: ModelInfo | None, info: ModelInfo) -> bool:
    """Whether a night's values mean the same. It may lack a derived metric or a group, or have more."""
    if night is None or set(night.parameters) != set(info.parameters):
        return False
    old, new = night.view.definitions, info.view.definitions
    is_same_view = replace(night.view, derive=info.view.derive, group=info.view.group) == info.view
    return is_same_view and all(old[name] == new[name] for name in old.keys() & new.keys())


def _changes(records: dict[str, NightRecord]) -> tuple[pa.Table, CallPaths, dict[str, Renames]]:
    """The `changes` and `paths` of a trend, and how the call paths of each night have been renamed since."""
    tables, paths, renames, since = [], [], {}, Renames(paths_of([]), paths_of([]))
    for night, record in reversed(records.items()):
        renames[night], moved = since, record.table.filter(pc.field("was").is_valid())
        listed = record.table.filter(pc.field("listed") & (pc.field("was").is_valid() | (pc.field("change") != "same")))
        listed = listed.append_column("badge", pc.replace_substring(listed["change"], "same", "renamed"))
        listed = listed.take(np.argsort(np.asarray(pc.not_equal(listed["change"], "worse")), kind="stable"))
        tables.append(listed.drop_columns("callpath").append_column("night", pa.repeat(night, len(listed))))
        paths.append(since.of(paths_of(listed["callpath"])))
        was, now = paths_of(moved["was"]), since.of(paths_of(moved["callpath"]))
        since = Renames(CallPaths.concat([was, since.was]), CallPaths.concat([now, since.now]))
    return pa.concat_tables(tables), CallPaths.concat(paths), renames


def _followed(subject: Subject, metric: str, changed: CallPaths) -> CallPaths:
    models = subject.models.take(subject.chosen).of_metric(metric)
    changed = changed.take(subject.fits(changed) & ~changed.equal_to(WHOLE_PROGRAM))
    largest = models.paths.take(np.argsort(-np.abs(np.nan_to_num(models.measured)), kind="stable")[:MOST_FOLLOWED])
    paths = CallPaths.concat([changed, largest])
    return paths.take(np.sort(np.unique(paths.nodes, return_index=True)[1])[:MOST_FOLLOWED]).pruned()
