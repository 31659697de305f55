"""The batch modeler: pure array numerics, without I/O. docs/modeling.md explains the method.

`calibrate` learns priors from a sample of each metric's series, `fit` models any batch of them, and `forecast` predicts
from the result. These take arrays with one row per series. Inside the package the series run along the last axis
instead, so that each operation is one long loop over them.

To follow one series, read `priors`, `likelihood` and `random_walk`, and then `posterior`, `decision` and `summary`.
"""

from .calibration import CALIBRATION_SERIES, MetricSample, calibrate
from .design import confounded_pairs
from .fit import UndefinedShapeError, fit, fit_assumed
from .forecast import Forecast, forecast, probability_within, relative_reach
from .priors import Priors
from .quality import POOR_SMAPE, fit_errors
from .shapes import searches

__all__ = [
    "CALIBRATION_SERIES",
    "POOR_SMAPE",
    "Forecast",
    "MetricSample",
    "Priors",
    "UndefinedShapeError",
    "calibrate",
    "confounded_pairs",
    "fit",
    "fit_assumed",
    "fit_errors",
    "forecast",
    "probability_within",
    "relative_reach",
    "searches",
]
