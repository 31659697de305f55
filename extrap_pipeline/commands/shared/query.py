"""The options of the commands that can look at a store's models in another view."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.options import BY, PROCESSES, LevelOptions, Options, SelectionOptions, StoreOptions, Texts, option
from ...core.settings import Grouping, Reduce
from ...errors import UsageError
from .stores import store_of

if TYPE_CHECKING:
    from ...store.models import StoredModels


class DirectionOptions(Options):
    """For the commands that tell better from worse."""

    higher_is_better: Texts = option("A metric in which a higher value is better.", "METRIC", default=None)
    lower_is_better: Texts = option("A metric in which a lower value is better.", "METRIC", default=None)

    @property
    def directions(self) -> dict[str, int]:
        """For each metric that the user has named, the sign of a change for the worse."""
        for name in {*self.higher_is_better} & {*self.lower_is_better}:
            raise UsageError(f"Both --higher-is-better and --lower-is-better name {name}. Keep one.")
        return dict.fromkeys(self.higher_is_better, -1) | dict.fromkeys(self.lower_is_better, 1)


class QueryOptions(StoreOptions, SelectionOptions, LevelOptions):
    """Inclusive values are added up. Any other view than the stored one is fitted on the spot, and is not stored."""

    reduce: Reduce | None = option("How threads and ranks are combined.  [default: as modeled]", default=None)
    inclusive: bool | None = option("Whether values include callees.  [default: as modeled]", default=None)
    processes: str | None = option(*PROCESSES, default=None)

    def models(self, one_metric: bool = False) -> StoredModels:
        """The models of all call paths in the chosen metrics: by default all, or with `one_metric` the time."""
        from ...program.loading import load_models

        view = {"reduce": self.reduce, "inclusive": self.inclusive, "processes": self.processes}
        return load_models(store_of(self), self.metric, self.where, one_metric=one_metric, level=self.level, **view)


class SummingOptions(QueryOptions):
    """For commands that can answer for sums of call paths."""

    by: Grouping = option(*BY, default="callpath")

    def rows(self, models: StoredModels) -> StoredModels:
        """The selected call paths among the `models`, or their sums."""
        from ...program.sums import summed_by

        return summed_by(models.selected(self.callpath), self.by)
