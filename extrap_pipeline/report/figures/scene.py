"""What one figure shows."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...analysis.scaling_line import fullest_line
from ...core.settings import Grouping
from ...core.short_names import path_labels
from ...core.text import point_text
from ...profile import Floats
from ...program import prediction
from ...program.sums import summed_by
from ...store.models import StoredModels
from ..subject import Subject
from .style import Scale, shortened

FEWEST_FOR_A_CURVE = 3
_LABEL_ROOM = 44
_LOG_FROM_RATIO = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scene:
    """A few models of one metric, largest first, seen along a parameter. The other parameters are as in `point`."""

    models: StoredModels
    program: StoredModels  # all models of the metric, of which shares are taken
    baseline: StoredModels | None  # of the same call paths
    point: dict[str, float]
    along: str | None
    x_scale: str
    y_scale: str

    @property
    def labels(self) -> list[str]:
        """What each model is called."""
        regions = pc.unique(self.models.paths.tree.names).to_pylist()
        labels = path_labels(self.models.callpaths.to_pylist(), _LABEL_ROOM, regions)
        return [shortened(label, 2 * _LABEL_ROOM) for label in labels]

    def measured(self, name: str) -> Floats:
        """The values at which a parameter was measured."""
        return np.unique(self.models.info.design.points[:, list(self.point).index(name)])

    def scale(self, name: str, choice: str) -> Scale:
        """The scale that holds a parameter's measured values and the target."""
        values = np.append(self.measured(name), self.point[name])
        low, high = values.min(), values.max()
        return Scale(low, high, low > 0 and (high / low >= _LOG_FROM_RATIO if choice == "auto" else choice == "log"))

    def on_plane(self, points: Floats, names: Sequence[str], free: Sequence[str | None]) -> NDArray[np.bool_]:
        """Which points, whose columns are `names`, agree with `point` in all but the `free` parameters."""
        same = [(column == self.point[name]) | (name in free) for name, column in zip(names, points.T, strict=True)]
        return np.asarray(np.all([np.ones(len(points), bool), *same], axis=0))


def largest_models(
    subject: Subject, count: int, by: Grouping
) -> tuple[StoredModels, StoredModels, StoredModels | None]:
    """The chosen models or sums with the largest predictions, all models, and the baseline's of the former."""
    models = summed_by(subject.models.take(subject.chosen), by)
    predicted = prediction.predicted_at(models, subject.target)
    if subject.globs and by == "callpath" and len(models) > count:
        log.info("%s call paths fit. The plot has the %d largest at the target.", f"{len(models):,}", count)
    models, old = models.take(np.argsort(-predicted, kind="stable")[:count]), subject.baseline
    if old is not None:
        old = replace(old, level=models.level).of_metric(models.metrics[0])
        if by != "callpath" and len(old):
            old = summed_by(old.selected(subject.globs), by)
        old = old.among(models.paths)
        if not len(old):
            log.warning("The baseline has none of the plotted call paths.")
    return models, subject.models, old


def best_line(subject: Subject, along: str, given: Mapping[str, float]) -> dict[str, float]:
    """The target, unless few runs lie on its line: then the parameters not `given` move to the line with the most."""
    target, points = subject.target, subject.info.design.points
    on_line = np.delete(points == prediction.as_points(target), list(target).index(along), axis=1).all(axis=1)
    if on_line.sum() >= FEWEST_FOR_A_CURVE:
        return target
    best = fullest_line(subject.info, along, {**given, along: target[along]})
    if moved := {name: value for name, value in best.items() if value != target[name]}:
        log.info("The plot is at %s, where the most runs lie. --at sets it.", point_text(moved))
    return best
