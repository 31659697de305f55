"""Going through the nights of a study from the last one whose record still holds.

So a night costs the same however long the study is, and a regression stays open after the nights before it are gone.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext, suppress

from ..errors import ExtrapError, StoreError, UsageError
from ..program.loading import load_models
from ..store import Store
from ..store.models import StoredModels, read_info
from ..store.study import StudyPart
from . import alignment
from .baseline import WINDOW
from .comparison import Comparison, Normal
from .policy import Criteria
from .records import NightRecord, RecordProvenance, normal_file, reported


class Replay:
    """A series of nights, of which only those that are needed are read. With `keep`, new records are written."""

    def __init__(self, parts: Sequence[StudyPart], label: str, criteria: Criteria, keep: bool) -> None:
        self._parts = [part for part in parts if part.is_night]
        self._label, self._criteria, self._keep = label, criteria, keep
        self.labels, self.newest = [part.labels[label] for part in self._parts], load_models(parts[-1].path)
        self._records: dict[int, NightRecord | None] = {}
        self._unread: list[str] = []  # why nights since the last accepted one cannot be read

    def record(self, k: int) -> NightRecord | None:
        """That of a night, if it has one."""
        if k not in self._records:
            self._records[k] = NightRecord.read(self._parts[k].path, self._label)
        return self._records[k]

    def judge_newest(self, accept: bool, problems: list[str]) -> tuple[NightRecord, Comparison | None]:
        """Bring the records of the last nights up to date, and then compare the newest."""
        newest = len(self._parts) - 1
        normal = self.catch_up(max(newest - WINDOW, 0), newest)
        if known := self.record(newest):
            accept |= known.provenance.accepted and known.provenance.data_version == self.newest.info.data_version
        return self._judge(newest, self.newest, normal, accept, problems)[:2]

    def catch_up(self, start: int, stop: int) -> Normal | None:
        """Compare the nights from the first in this range whose record is out of date. Gives what is normal then."""
        first = next((k for k in range(start, stop) if not self._is_current(k) or self._has_other_target(k)), stop)
        normal = None
        while first and not (normal := self._normal_after(first - 1)):
            first -= 1
        for k in range(first, stop):
            accept = bool((known := self.record(k)) and known.provenance.accepted)
            try:
                models = alignment.models_like(self._parts[k].path, self.newest.info)
                normal = self._judge(k, models, normal, accept, [])[2]
            except ExtrapError as error:
                self._unread.append(f"The earlier night {self.labels[k]} cannot be read: {error} Or remove that night.")
        return normal

    def _judge(
        self, k: int, models: StoredModels, normal: Normal | None, accept: bool, problems: list[str]
    ) -> tuple[NightRecord, Comparison | None, Normal]:
        night, comparison, baseline = self.labels[k], None, []
        if normal is None:
            normal = Normal.of(night, models, self._criteria)
            if (known := self.record(k)) and known.provenance.previous_night and not accept:
                normal = known.reopened(normal)
        else:
            try:
                alike = alignment.reduced_by(models, normal.info.view.reduce)
                comparison = Comparison(normal, night, alike, self._criteria, accept)
            except UsageError as error:
                problems = [*problems, str(error)]
                normal = Normal.of(night, models, self._criteria) if accept else normal
            else:
                problems, baseline = [*problems, *comparison.gaps(), *comparison.doubts], normal.nights
                if not accept and self._repeats(k, comparison.is_noisy):
                    problems.append(f"Nothing is new: its runs are those of {self.labels[k - 1]}.")
                elif accept or not comparison.doubts:
                    normal = comparison.following()
        if accept:
            problems, self._unread = [], []
        earlier = self.record(k - 1) if k else None
        about = RecordProvenance(
            *self._source(k),
            accepted=accept,
            previous_night=self.labels[k - 1] if earlier else None,
            previous_digest=earlier.provenance.digest if earlier else None,
            baseline=baseline,
            problems=[*self._unread, *problems],
            at=dict(self._criteria.at),
            threshold=self._criteria.threshold,
            own_thresholds=dict(self._criteria.own_thresholds),
        )
        record = self._records[k] = NightRecord(about, reported(comparison))
        if self._keep and not self._unread:
            with suppress(StoreError) if k < len(self._parts) - 1 else nullcontext():  # old ones may be read-only
                record.write(self._parts[k].path, self._label, normal)
        return record, comparison, normal

    def _repeats(self, k: int, is_noisy: bool) -> bool:
        """Whether a night has the files of the one before it, or copies of runs too noisy to come out the same."""
        with suppress(StoreError):
            own, earlier = (Store.open(self._parts[n].path).catalog.sources.values() for n in (k, k - 1))
            if own and {one.fingerprint for one in own} == {one.fingerprint for one in earlier}:
                times = {one.modified for one in own}
                return is_noisy or (times == {one.modified for one in earlier} and 0 not in times)
        return False

    def _source(self, k: int) -> tuple[str, str]:
        """The version of a night's data, and the view of its models if it has any."""
        store, view = Store.open(self._parts[k].path), self.newest.info.view
        with suppress(StoreError):
            view = (read_info(store) or self.newest.info).view
        return store.data_version, " ".join([str(view), *view.additions])

    def _is_current(self, k: int) -> bool:
        """Whether a night has a record, and neither its data nor the night before it have changed since.

        Older nights may have been removed.
        """
        record = self.record(k)
        with suppress(StoreError):
            if record and normal_file(self._parts[k].path, self._label).exists():
                about, previous = record.provenance, self.record(k - 1) if k else None
                is_start = not k or about.accepted or about.previous_night not in (None, *self.labels)
                follows = previous is not None and previous.provenance.digest == about.previous_digest
                return (is_start or follows) and (about.data_version, about.view) == self._source(k)
        return False

    def _has_other_target(self, k: int) -> bool:
        """Whether a night must be judged again for `--at`. The oldest that is left cannot be, if it had others."""
        record = self.record(k)
        if not self._keep or record is None or (k == 0 and record.provenance.previous_night):
            return False
        return record.provenance.at != self._criteria.at

    def _normal_after(self, k: int) -> Normal | None:
        record = self.record(k)
        return record.normal(self._parts[k].path, self._label) if record and self._is_current(k) else None
