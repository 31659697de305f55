"""What a report or a figure is about: some models, a target scale, and perhaps a baseline."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..compare.alignment import Side, common_parameters, reduced_by
from ..core.calltree.callpaths import CallPaths
from ..core.settings import PathLike
from ..errors import UsageError
from ..program import loading, targets, totals
from ..store.models import ModelInfo, StoredModels, time_metric
from ..store.study import Study, StudyPart
from ..store.views import keeps_the_mean


@dataclass(frozen=True)
class Subject:
    """`models` has every call path of the chosen metrics, since shares are of the whole program."""

    models: StoredModels
    globs: Sequence[str]
    where: Mapping[str, float] | None
    chosen: NDArray[np.bool_]  # which of the models fit `globs`
    target: dict[str, float]
    along: str | None  # the parameter that is scaled up
    baseline: StoredModels | None

    @property
    def info(self) -> ModelInfo:
        """What was fitted, and how."""
        return self.models.info

    @cached_property
    def metrics(self) -> list[str]:
        """The metrics that have a chosen model and are not 0 in every run, with the time metric first."""
        names = self.models.take(self.chosen).metrics
        names = [name for name in names if self.info.metrics[name].has_data] or names
        first = time_metric({name: self.info.metrics[name] for name in names})
        return sorted(names, key=lambda name: (name != first, name.casefold()))

    @property
    def zero_metrics(self) -> list[str]:
        """The metrics that are left out for being 0 in every run."""
        others = [name for name in self.models.metrics if name not in self.metrics]
        return [name for name in others if not self.info.metrics[name].has_data]

    @property
    def is_narrowed(self) -> bool:
        """Whether `--metric` leaves out some of the store's metrics."""
        return len(self.models.metrics) < len(self.info.metrics)

    @property
    def baseline_name(self) -> str:
        """The baseline's path from the folder that it shares with the report's store."""
        assert self.baseline is not None
        old, new = self.baseline.store.path.resolve(), self.models.store.path.resolve()
        return os.path.relpath(old, os.path.commonpath([old.parent, new.parent]))

    def fits(self, paths: CallPaths) -> NDArray[np.bool_]:
        """Which call paths `--callpath` selects. Those without a model, such as removed ones, are matched now."""
        if not self.globs or not len(paths):
            return np.ones(len(paths), bool)
        matches = np.any([paths.matching(glob) for glob in self.globs], axis=0)
        is_chosen = paths.positions(self.models.paths.take(self.chosen)) >= 0
        return np.where(paths.positions(self.models.paths) >= 0, is_chosen, matches)

    def part_of(self, study: Study | None) -> StudyPart | None:
        """The part of a study that has these models."""
        return next((part for part in study.parts() if part.path == self.models.store.path), None) if study else None


def subject_of(
    models: StoredModels,
    at: Mapping[str, float],
    globs: Sequence[str],
    where: Mapping[str, float] | None,
    baseline: PathLike | None,
    along: str | None = None,
) -> Subject:
    """Apply the options to some models."""
    along = targets.scaled_parameter(models.info, along)
    models = totals.without_idle(models) if totals.without_idle(models).paths.select(globs).any() else models
    target = targets.chosen_target(models.info, at, along)
    old = None if baseline is None else loading.load_models(baseline, (), where, level=models.level)
    if old is not None:
        only_means_agree = keeps_the_mean(old.store) != keeps_the_mean(models.store)
        old = reduced_by(old, "mean" if only_means_agree else models.info.view.reduce)
        common_parameters(Side.of(old), Side.of(models))  # which refuses stores that cannot be compared
        if set(old.info.parameters) != set(models.info.parameters):
            raise UsageError(
                f"The baseline {baseline} does not vary the same parameters, so its curves cannot be drawn. "
                "Choose a common slice with --where, or compare with `diff`."
            )
    return Subject(models, globs, where, models.paths.select(globs), target, along, old)
