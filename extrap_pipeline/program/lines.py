"""One model along one parameter, for searches that ask for its forecast thousands of times."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from ..modeling import Forecast
from ..profile import Floats
from ..store.models import StoredModels
from .members import members_of
from .prediction import as_points, forecast_at

MOST_EXACT_MEMBERS = 2000
_KNOTS_PER_DOUBLING = 4


class ForecastLine:
    """The forecast along `name`, with the other parameters as in `point`. Call it with positive values.

    A sum of more than `MOST_EXACT_MEMBERS` is worked out only at the pinned values and at a few per doubling, among
    them the powers of two. It is interpolated between those.
    """

    def __init__(self, model: StoredModels, point: Mapping[str, float], name: str) -> None:
        self._model, self._point, self._name = model, point, name
        self._is_large = len(members_of(model)[0]) > MOST_EXACT_MEMBERS
        self._known = np.zeros((4, 0))  # the values, sorted, above their forecasts
        self.pin([point[name], *model.info.design.points[:, model.info.parameters.index(name)]])

    def __call__(self, values: Floats) -> Forecast:
        if not self._is_large:
            return Forecast(*self._exact(values))
        steps = np.log2(values) * _KNOTS_PER_DOUBLING
        self.pin(2 ** (np.union1d(np.floor(steps), np.ceil(steps)) / _KNOTS_PER_DOUBLING))
        knots, *rows = self._known
        return Forecast(*(_interpolated(np.log(values), np.log(knots), row) for row in rows))

    def pin(self, values: Iterable[float]) -> None:
        """Make the forecast at these values exact."""
        new = np.setdiff1d([value for value in values if value > 0], self._known[0])
        if self._is_large and len(new):
            known = np.hstack([self._known, np.vstack([new, self._exact(new)])])
            self._known = known[:, np.argsort(known[0])]

    def _exact(self, values: Floats) -> Floats:
        return np.vstack(forecast_at(self._model, as_points(self._point, self._name, values)))


def _interpolated(x: Floats, knots: Floats, values: Floats) -> Floats:
    if values.min() > 0:
        return np.asarray(np.exp(np.interp(x, knots, np.log(values))))
    return np.asarray(np.interp(x, knots, values))
