"""The batch modeler: pure array numerics, without I/O."""

from .calibration import CALIBRATION_SERIES, Calibration, calibrate
from .fit import fit
from .forecast import Forecast, forecast
from .repetitions import combine

__all__ = ["CALIBRATION_SERIES", "Calibration", "Forecast", "calibrate", "combine", "fit", "forecast"]
