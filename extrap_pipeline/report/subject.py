"""What a report or a figure is about: some models, a target scale, and perhaps a baseline."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..compare.alignment import common_parameters
from ..core.settings import Names, Pairs, PathLike, as_list
from ..errors import UsageError
from ..program import loading, targets, totals
from ..store.models import ModelInfo, StoredModels, time_metric
from ..store.study import Study, StudyPart


@dataclass(frozen=True)
class Subject:
    """`models` has every call path of the chosen metrics, since shares are of the whole program."""

    models: StoredModels
    globs: list[str]
    where: Pairs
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
        """The metrics that have a chosen model, with the time metric first."""
        names = self.models.take(self.chosen).metrics
        first = time_metric({name: self.info.metrics[name] for name in names})
        return sorted(names, key=lambda name: (name != first, name.casefold()))

    def part_of(self, study: Study | None) -> StudyPart | None:
        """The part of a study that has these models."""
        return next((part for part in study.parts() if part.path == self.models.store.path), None) if study else None


def subject_of(
    models: StoredModels,
    at: Pairs,
    callpath: Names,
    where: Pairs,
    baseline: PathLike | None,
    along: str | None = None,
) -> Subject:
    """Apply the options to some models."""
    globs, along = as_list(callpath), targets.scaled_parameter(models.info, along)
    models = totals.without_idle(models) if totals.without_idle(models).paths.select(globs).any() else models
    target = targets.chosen_target(models.info, at, along)
    old = None if baseline is None else loading.load_models(baseline, None, where)
    if old is not None:
        common_parameters([old, models])  # which refuses stores that cannot be compared
        if set(old.info.parameters) != set(models.info.parameters):
            raise UsageError(
                f"The baseline {baseline} does not vary the same parameters, so its curves cannot be drawn. "
                "Choose a common slice with --where, or compare with `diff`."
            )
    return Subject(models, globs, where, models.paths.select(globs), target, along, old)
