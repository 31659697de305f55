"""Flags and units as the report and the figures put them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from ..core.pmnf import Flag
from ..store.models import ModelInfo


class Doubt(IntEnum):
    """How much a flag of the leading call path takes from the trust in the ranking."""

    NONE = 0
    ROUGH = 1
    WEAK = 2


@dataclass(frozen=True)
class FlagWording:
    """A flag's short form for crowded rows, and its meaning."""

    short: str
    doubt: Doubt
    meaning: str


FLAGS = {
    Flag.TOO_FEW_POINTS: FlagWording(
        "few points", Doubt.WEAK, "Too few values of a parameter were measured to tell growth from."
    ),
    Flag.PARAMETERS_CONFOUNDED: FlagWording(
        "confounded", Doubt.WEAK, "The parameters were varied together, so their effects are mixed."
    ),
    Flag.GROWTH_BEYOND_SEARCH_SPACE: FlagWording(
        "too steep", Doubt.WEAK, "It grows faster than any formula that was tried."
    ),
    Flag.POOR_FIT: FlagWording("poor fit", Doubt.ROUGH, "No formula follows the measurements closely."),
    Flag.NOISY_REPETITIONS: FlagWording(
        "noisy", Doubt.ROUGH, "The repetitions of a point differ much. More would narrow the forecast."
    ),
    Flag.GROWTH_UNCERTAIN: FlagWording("uncertain", Doubt.ROUGH, "A formula with another growth fits about as well."),
    Flag.FORECAST_DEPARTS_FROM_FORMULA: FlagWording(
        "departs", Doubt.ROUGH, "Past the runs, no formula stays near the forecast. Rely on the forecast."
    ),
    Flag.MISSING_POINTS: FlagWording("gaps", Doubt.NONE, "Some runs lack this call path."),
    Flag.SEGMENTED: FlagWording(
        "segmented", Doubt.NONE, "The behaviour changes within the measured range. The last segment is continued."
    ),
    Flag.ASSUMED_SHAPE: FlagWording(
        "assumed", Doubt.NONE, "The shape was given, and only its coefficients were fitted."
    ),
    Flag.CONCURRENT: FlagWording(
        "concurrent", Doubt.NONE, "It runs only on other threads or on GPU streams, and is not added to the total."
    ),
    Flag.IMBALANCED: FlagWording(
        "imbalanced", Doubt.NONE, "Its slowest process takes far longer than the average, and the others may wait."
    ),
    Flag.THROTTLED: FlagWording(
        "throttled", Doubt.NONE, "The profiler stopped timing it during the run, so it has no forecast."
    ),
    Flag.INCLUDES_THROTTLED: FlagWording(
        "includes throttled", Doubt.NONE, "It holds the time of a callee that the profiler stopped timing."
    ),
}


def unit_of(info: ModelInfo, metric: str) -> str:
    """What stands behind a value: `s`, or `s (summed)` where no single process took that long."""
    unit = info.metrics[metric].unit
    return f"{unit} (summed)".strip() if _is_summed(info, metric) else unit


def label_of(info: ModelInfo, metric: str) -> str:
    """What stands on an axis: `time [s]`, or `time [s, summed over locations]`."""
    note = info.metrics[metric].unit
    if _is_summed(info, metric):
        note = f"{note}, summed over locations".removeprefix(", ")
    return f"{metric} [{note}]" if note else metric


def _is_summed(info: ModelInfo, metric: str) -> bool:
    return info.view.reduce == "sum" and info.metrics[metric].combine == "sum"
