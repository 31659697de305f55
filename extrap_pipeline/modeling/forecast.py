"""Predictions with intervals, from stored models."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats, Formulas


@dataclass(frozen=True)
class Forecast:
    """Predictions and the ends of their 95% intervals, each shaped (S, Q)."""

    prediction: Floats
    lower: Floats
    upper: Floats


def forecast(formulas: Formulas, state: Floats, at: Floats) -> Forecast:
    """Predict at `at`, shaped (Q, P) or (S, Q, P)."""
    value = np.maximum(formulas.evaluate(at), state[:, :1])
    margin = np.abs(value) * state[:, 1:2]
    return Forecast(value, np.maximum(value - margin, state[:, :1]), value + margin)
