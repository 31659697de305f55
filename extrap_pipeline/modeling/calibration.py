"""What a batch of series says about its noise."""

from __future__ import annotations

from dataclasses import dataclass

from ..config import ModelSettings
from ..pmnf.formulas import Floats

CALIBRATION_SERIES = 1000


@dataclass(frozen=True)
class Calibration:
    """Batch statistics."""

    noise: float = 0.02


def calibrate(points: Floats, values: Floats, settings: ModelSettings) -> Calibration:
    """Learn from a sample of series."""
    return Calibration()
