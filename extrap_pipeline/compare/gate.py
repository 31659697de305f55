"""The gate: the newest night of a study against the nights before it.

Each night leaves a record of its changes, and the next one starts from the last few records. So a night costs the same
however long the study is, and a regression stays open after the nights before it have left the baseline. Nights that
have no record yet, or whose data have changed, are compared first.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.answer import Answer
from ..core.settings import THRESHOLD, Names
from ..errors import StoreError, UsageError, listing
from ..program.loading import load_models
from ..program.observations import Observed, observe
from ..program.prediction import TargetFacts
from ..program.targets import default_target
from ..store.design import point_positions
from ..store.models import ModelInfo, StoredModels
from ..store.study import StudyPart
from . import alignment
from .night_record import CHANGES, REPORTED, SCHEMA, NightRecord, RecordProvenance
from .nights import WINDOW
from .significance import FALSE_ALARMS, least_change
from .tonight import Criteria, Night, Tonight


@dataclass(frozen=True)
class GateSettings:
    """Which label counts the nights, and what counts as a change."""

    label: str
    at: Mapping[str, float] = field(default_factory=dict)
    threshold: float = THRESHOLD
    ignore: Names = None


@dataclass(frozen=True)
class ComparedNight:
    """The newest night of one series of nights, and those that it was held against."""

    part: str  # all its labels
    night: str
    baseline: list[str]  # empty for a first night
    accepted: bool

    def standing(self, quoted: Callable[[str], str] = str) -> str:
        """The rest of a sentence that begins with the night."""
        if not self.baseline:
            return "is the first, so it passes. Later ones are held against it."
        first, last = quoted(self.baseline[0]), quoted(self.baseline[-1])
        span = first if len(self.baseline) == 1 else f"the {len(self.baseline)} before it, {first} to {last}"
        return f"was held against {span}." + " It is accepted as the new normal." * self.accepted


@dataclass(frozen=True)
class GateFacts(TargetFacts):
    """What was compared, and how many rows have each change."""

    label: str
    threshold: float
    compared: list[ComparedNight]
    counts: dict[str, int]


@dataclass(frozen=True)
class NightChange:
    """A series that differs from its baseline, or did so until tonight."""

    callpath: str
    metric: str
    change: str  # one of `CHANGES`
    kind: str | None
    first_night: str
    ratio: float | None
    effect: float | None
    old_formula: str | None
    new_formula: str | None
    part: str

    @property
    def words(self) -> str:
        """Such as `worse growth` or `fixed`."""
        return f"{self.change} {self.kind}" if self.change in ("worse", "better") else self.change


GateResult = Answer[GateFacts, NightChange]


def compare(series: Sequence[Sequence[StudyPart]], settings: GateSettings, accept: bool = False) -> GateResult:
    """Judge the last part of each series, whose parts are oldest first, and leave its record in it.

    `accept` makes it the new normal: it passes, and later nights are held against it.
    """
    tables, compared, units = [], [], dict[str, str]()
    for parts in series:
        if not parts[-1].has_models:
            raise StoreError(f"{parts[-1].title} has no models, so it cannot be compared. Check its inputs.")
        nights = _Nights(parts, settings, keep=True)
        record, info = nights.judge_newest(accept), nights.models(len(nights) - 1).info
        night, about = parts[-1].labels[settings.label], record.provenance
        compared.append(ComparedNight(parts[-1].title, night, about.baseline, about.accepted))
        tables.append(_reported(record.table, "part", parts[-1].title))
        units |= {name: info.metrics[name].unit for name in alignment.compared_metrics(info.metrics)}
    table = pa.concat_tables(tables)
    change = np.asarray(pc.index_in(table["change"], pa.array(CHANGES)))
    counts = dict(zip(CHANGES, np.bincount(change, minlength=len(CHANGES)).tolist(), strict=True))
    target = nights.target(len(nights) - 1)
    facts = GateFacts(str(info.view), units, info.largest, target, settings.label, settings.threshold, compared, counts)
    return Answer(table, facts, NightChange)


def changes_over(parts: Sequence[StudyPart], label: str) -> pa.Table:
    """The changes of all these nights, oldest first, with a row for each `night` on which one holds.

    Nights without a record are compared now. Nothing is written.
    """
    nights = _Nights(parts, GateSettings(label), keep=False)
    tables = [_reported(SCHEMA.empty_table(), "night", "")]
    for k, night in enumerate(nights.labels):
        record = nights.current_record(k) or nights.judge(k)
        tables.append(_reported(record.table, "night", night))
    return pa.concat_tables(tables)


class _Nights:
    """A series of nights, of which only those that are asked for are read. With `keep`, new records are written."""

    def __init__(self, parts: Sequence[StudyPart], settings: GateSettings, keep: bool) -> None:
        self._parts, self._settings, self._keep = [part for part in parts if part.has_models], settings, keep
        self.labels = [part.labels[settings.label] for part in self._parts]
        self._records: dict[int, NightRecord | None] = {}
        self._observations: dict[tuple[int, str], Observed] = {}
        self.models = lru_cache(2 * WINDOW)(lambda k: load_models(self._parts[k].path))

    def __len__(self) -> int:
        return len(self._parts)

    def judge_newest(self, accept: bool) -> NightRecord:
        """Bring the records of the nights before it up to date, and then compare the newest."""
        newest = len(self) - 1
        first = next((k for k in range(max(newest - WINDOW, 0), newest) if not self.current_record(k)), newest)
        while first and not self.current_record(first - 1):
            first -= 1
        for k in range(first, newest):
            self.judge(k)
        known = self._record(newest)
        if known and known.provenance.data_version == self.models(newest).info.data_version:
            accept = accept or known.provenance.accepted
        if not accept and newest and not self._comparable(newest):
            raise UsageError(
                f"{self._parts[newest].title} cannot be held against the nights before it. "
                f"{self._obstacle(newest, newest - 1)} Or start afresh from this night with --accept."
            )
        return self.judge(newest, accept)

    def current_record(self, k: int) -> NightRecord | None:
        """A night's record, unless its data or the night before it have changed since. Older nights may be removed."""
        if (record := self._record(k)) is None:
            return None
        about, info = record.provenance, self.models(k).info
        if (about.data_version, about.view) != (info.data_version, _view_text(info)):
            return None
        if k and about.previous_night in (None, *self.labels):
            previous = self._record(k - 1)
            return record if previous and previous.provenance.digest == about.previous_digest else None
        return record

    def judge(self, k: int, accept: bool | None = None) -> NightRecord:
        """Compare one night. Unless `accept` says otherwise, it stays accepted if it was."""
        if accept is None:
            accept = bool((known := self._record(k)) and known.provenance.accepted)
        earlier, info = self._comparable(k), self.models(k).info
        grid = alignment.Grid.of([self.models(n) for n in (*earlier, k)], self._settings.ignore)
        tables = [SCHEMA.empty_table()]
        if earlier:
            metrics = self._metrics(k, earlier)
            rate = FALSE_ALARMS / (len(metrics) or 1)
            criteria = Criteria(least_change(self._settings.threshold), rate, self.target(k))
            tables += [self._changes(metric, [*earlier, k], grid, criteria) for metric in metrics]
        previous = self._record(k - 1) if k else None
        provenance = RecordProvenance(
            data_version=info.data_version,
            view=_view_text(info),
            accepted=accept,
            previous_night=self.labels[k - 1] if previous else None,
            previous_digest=previous.provenance.digest if previous else None,
            baseline=[self.labels[n] for n in self._since_accepted(earlier)],
            parameters=list(grid.names),
            points=grid.points.tolist(),
        )
        record = self._records[k] = NightRecord(provenance, _in_order(tables, accept))
        if self._keep:
            record.write(self._parts[k].path, self._settings.label)
        self._observations = {key: found for key, found in self._observations.items() if key[0] > k - WINDOW}
        return record

    def target(self, k: int) -> dict[str, float]:
        """`--at`, as far as a night's models have its parameters."""
        info = self.models(k).info
        usual = info.largest if self._settings.at else default_target(info)
        return {name: self._settings.at.get(name, value) for name, value in usual.items()}

    def _changes(self, metric: str, positions: Sequence[int], grid: alignment.Grid, criteria: Criteria) -> pa.Table:
        nights = []
        for k in positions:
            if metric in self.models(k).info.metrics:
                models = self.models(k).of_metric(metric)
                if (k, metric) not in self._observations:
                    self._observations[k, metric] = observe(models, level_runs=True)
                record = None if k == positions[-1] else self._record(k)
                nights.append(Night(self.labels[k], models, self._observations[k, metric], record))

        def models_of(label: str) -> StoredModels | None:
            return self.models(self.labels.index(label)).of_metric(metric) if label in self.labels else None

        return Tonight(metric, nights, grid, criteria, models_of).changes()

    def _metrics(self, k: int, earlier: Sequence[int]) -> list[str]:
        """Those that an earlier night has too, without the ones that are 0 throughout. Time comes first."""
        tonight, others = self.models(k).info.metrics, [self.models(n).info.metrics for n in earlier]
        shared = [name for name in tonight if any(name in metrics for metrics in others)]
        used = [name for name in shared if any(name in one and one[name].total for one in (tonight, *others))]
        return alignment.compared_metrics({name: tonight[name] for name in used})

    def _comparable(self, k: int) -> list[int]:
        """The last nights before this one that it can be held against."""
        return [n for n in range(max(k - WINDOW, 0), k) if self._obstacle(k, n) is None]

    def _since_accepted(self, nights: Sequence[int]) -> list[int]:
        accepted = [n for n in nights if (record := self._record(n)) and record.provenance.accepted]
        return [n for n in nights if n >= max(accepted, default=0)]

    def _obstacle(self, k: int, earlier: int) -> str | None:
        """Why two nights cannot be compared, or None if they can."""
        pair = [self.models(earlier), self.models(k)]
        try:
            names = alignment.common_parameters(pair, self._settings.ignore)
            alignment.common_metrics(pair)
        except UsageError as error:
            return str(error)
        old, new = (alignment.all_points([models], names) for models in pair)
        if (point_positions(new, old) < 0).all():
            return f"They have no runs at the same values of {listing(names)}. Measure some again."
        return None

    def _record(self, k: int) -> NightRecord | None:
        if k not in self._records:
            self._records[k] = NightRecord.read(self._parts[k].path, self._settings.label)
        return self._records[k]


def _view_text(info: ModelInfo) -> str:
    return " ".join([str(info.view), *info.view.additions])


def _in_order(metrics: Sequence[pa.Table], accept: bool) -> pa.Table:
    """The changes of all metrics, the regressions first and then by metric and effect. `accept` closes them."""
    table = pa.concat_tables(metrics)
    if accept:
        change = pc.if_else(pc.equal(table["change"], "worse"), "accepted", table["change"])
        table = table.set_column(SCHEMA.get_field_index("change"), "change", change)
    metric = np.repeat(np.arange(len(metrics)), [len(rows) for rows in metrics])
    size = np.abs(np.asarray(table["effect"].fill_null(0)))
    return table.take(np.lexsort((-size, metric, np.asarray(pc.index_in(table["change"], pa.array(CHANGES))))))


def _reported(rows: pa.Table, name: str, text: str) -> pa.Table:
    """The columns of a record that users see, and one more with the same text in each row."""
    return rows.select(REPORTED.names).append_column(name, pa.repeat(text, len(rows)))
