"""The batch modeler on arrays, as the tests call it."""

import numpy as np

from extrap_pipeline import modeling
from extrap_pipeline.core.settings import ModelSettings

DEFAULT = ModelSettings()


def fitted(points, values, settings=DEFAULT, counts=(), sizes=()):
    """The models of `values` (S, M, R) at `points` (M, P), with priors learned from them."""
    sample = modeling.MetricSample(
        values[: modeling.CALIBRATION_SERIES], np.nansum(values[..., 0], axis=0), count=len(values)
    )
    priors = modeling.calibrate(points, [sample], settings, sizes=sizes)
    return modeling.fit(points, values, settings, priors, counts=counts)


def far(models, points, factor=8):
    """(3, S) the predictions, their lower and their upper bounds at `factor` times the largest point."""
    found = modeling.forecast(models.formulas, models.forecast, factor * points[-1:])
    return np.array([found.prediction, found.lower, found.upper])[..., 0]
