"""The earlier nights of a study, for the view of trends."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..compare.gate import changes_over
from ..core.calltree.callpaths import CallPaths
from ..program.loading import load_models
from ..store import Store
from ..store.models import ModelInfo, StoredModels, read_info
from ..store.study import Study, StudyPart
from .subject import Subject

MOST_NIGHTS = 30
MOST_FOLLOWED = 300
"""Call paths of one metric: those that changed, and then the largest."""
MOST_METRICS = 4
"""The report's first metric, and others in which something changed."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trend:
    """The last nights up to the report's own, oldest first. A night is a value of the study's label of time."""

    label: str
    nights: list[str]
    left_out: int  # older nights, and those with other parameters or another view
    changes: pa.Table  # the gate's, with a row for each `night` on which one holds
    followed: dict[str, CallPaths]  # by metric. Tonight lacks those that were removed.
    models: dict[str, list[StoredModels | None]]  # by metric, those of the followed call paths on each night

    @property
    def tonight(self) -> pa.Table:
        """The changes that hold on the report's own night."""
        return self.changes.filter(pc.field("night") == self.nights[-1])

    @property
    def open_regressions(self) -> Counter[str]:
        """How many call paths are worse tonight in each metric."""
        return Counter(self.tonight.filter(pc.field("change") == "worse")["metric"].to_pylist())

    @property
    def first_bad_night(self) -> str | None:
        """Since when the oldest of tonight's regressions holds."""
        worse = self.changes.filter(pc.field("change") == "worse")
        open_since = set(self.tonight.filter(pc.field("change") == "worse")["first_night"].to_pylist())
        return next((night for night in worse["first_night"].to_pylist() if night in open_since), None)


def trend_of(study: Study | None, subject: Subject) -> Trend | None:
    """The trend that leads up to a report's part of a study. None if there is no study, or no earlier night."""
    own = subject.part_of(study)
    if study is None or own is None:
        return None
    label = study.time_label
    series = [part for part in study.series(own, label) if part.has_models]
    parts = [part for part in series[-MOST_NIGHTS:] if _is_alike(read_info(Store.open(part.path)), subject.info)]
    if len(series) > 1 and own not in parts:
        log.info("The report has no trends, since the study's models are of other runs than --where selects.")
    if len(parts) < 2 or own not in parts:
        return None
    changes = changes_over(series[-MOST_NIGHTS:], label)
    pressing = _pressing_first(changes, own.labels[label])
    changed = [name for name in pc.unique(pressing["metric"]).to_pylist() if name in subject.metrics]
    metrics = list(dict.fromkeys([subject.metrics[0], *changed]))[:MOST_METRICS]
    followed = {name: _followed(subject, name, pressing) for name in metrics}
    nights = [_models_of(part, followed, subject.models.level) for part in parts]
    models = {name: [night.get(name) for night in nights] for name in metrics}
    return Trend(label, [part.labels[label] for part in parts], len(series) - len(parts), changes, followed, models)


def _is_alike(night: ModelInfo | None, info: ModelInfo) -> bool:
    """Whether a night's values mean the same. It may lack a derived metric or a group, or have more."""
    if night is None or set(night.parameters) != set(info.parameters):
        return False
    old, new = night.view.definitions, info.view.definitions
    is_same_view = replace(night.view, derive=info.view.derive, group=info.view.group) == info.view
    return is_same_view and all(old[name] == new[name] for name in old.keys() & new.keys())


def _pressing_first(changes: pa.Table, tonight: str) -> pa.Table:
    """The changes with tonight's regressions first, and then the others from the latest night back."""
    is_open = (pc.field("night") == tonight) & (pc.field("change") == "worse")
    return pa.concat_tables([changes.filter(is_open), changes.filter(~is_open)[::-1]])


def _followed(subject: Subject, metric: str, changes: pa.Table) -> CallPaths:
    models = subject.models.take(subject.chosen).of_metric(metric)
    changed = CallPaths.parse(pc.unique(changes.filter(pc.field("metric") == metric)["callpath"]))
    largest = models.paths.take(np.argsort(-np.abs(np.nan_to_num(models.measured)), kind="stable")[:MOST_FOLLOWED])
    paths = CallPaths.concat([changed.take(subject.fits(changed)), largest.take(largest.positions(changed) < 0)])
    return paths.take(slice(MOST_FOLLOWED)).pruned()


def _models_of(part: StudyPart, followed: dict[str, CallPaths], level: float) -> dict[str, StoredModels]:
    info = read_info(Store.open(part.path))
    metrics: Sequence[str] = [name for name in followed if info and name in info.metrics]
    night = {name: load_models(part.path, name, level=level) for name in metrics}
    return {name: models.among(followed[name]) for name, models in night.items()}
