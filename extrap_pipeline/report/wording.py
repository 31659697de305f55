"""Flags and units as the report and the figures put them."""

from __future__ import annotations

from typing import NamedTuple

from ..core.pmnf import Flag
from ..core.pmnf.growth import outgrows
from ..core.pmnf.text import factor_text
from ..store.models import ModelInfo

_NONE, _ROUGH, _WEAK = range(3)
_LONGEST_IN_CHIP = 5  # a longer parameter stands there as its first letter


class FlagWording(NamedTuple):
    """A flag's short form for crowded rows, how much it takes from the trust in a leader, and its meaning."""

    short: str
    doubt: int
    meaning: str


_FLAGS = {
    Flag.THROTTLED: ("throttled", _NONE, "The profiler stopped timing it during the run, so it has no forecast."),
    Flag.TOO_FEW_POINTS: ("few points", _WEAK, "Too few values of a parameter were measured to tell growth from."),
    Flag.PARAMETERS_CONFOUNDED: ("confounded", _WEAK, "The parameters were varied together, so their effects mix."),
    Flag.GROWTH_BEYOND_SEARCH_SPACE: ("too steep", _WEAK, "It grows faster than any formula that was tried."),
    Flag.DOUBTFUL_LAST_STEP: ("last step", _ROUGH, "The last run jumps. That may be a step, or a steeper term."),
    Flag.POOR_FIT: ("poor fit", _ROUGH, "No formula follows the measurements closely."),
    Flag.NOISY_REPETITIONS: ("noisy", _ROUGH, "Its repetitions differ much. More would narrow the forecast."),
    Flag.GROWTH_UNCERTAIN: ("uncertain", _ROUGH, "A formula with another growth fits about as well."),
    Flag.FORECAST_DEPARTS_FROM_FORMULA: ("departs", _ROUGH, "No formula stays near the forecast. Rely on the latter."),
    Flag.INCLUDES_THROTTLED: ("includes throttled", _NONE, "It holds the time of a callee that is throttled."),
    Flag.IMBALANCED: ("imbalanced", _NONE, "Its slowest process takes far longer than the mean, and others may wait."),
    Flag.CONCURRENT: ("concurrent", _NONE, "It runs only on other threads or GPU streams, and is not in the total."),
    Flag.MISSING_POINTS: ("gaps", _NONE, "Some runs lack this call path."),
    Flag.SEGMENTED: ("segmented", _NONE, "The behaviour changes among the runs. The last segment is continued."),
    Flag.ASSUMED_SHAPE: ("assumed", _NONE, "The shape was given, and only its coefficients were fitted."),
}
FLAGS = {flag: FlagWording(*wording) for flag, wording in _FLAGS.items()}
"""The gravest first."""

GROWTH_CLASSES = {
    "falls": "falls",
    "constant": "constant",
    "logarithmic": "logarithmic",
    "sublinear": "below linear",
    "linear": "linear",
    "superlinear": "above linear",
}
"""What colours stand for, from the slowest, each with its name."""


def growth_chip(parameter: str | None, poly: float, log: float) -> dict[str, str]:
    """The class of the growth `x^poly * log2(x)^log`, and a short text for it. None stands for a single point."""
    if parameter is None:
        return {"kind": "constant", "text": "unknown"}
    order, name = (poly, log), parameter if len(parameter) <= _LONGEST_IN_CHIP else parameter[0]
    if not outgrows(order, (0, 0)):
        return dict.fromkeys(("kind", "text"), "falls" if outgrows((0, 0), order) else "constant")
    if outgrows((1, 0), order):
        kind = "sublinear" if poly > 0 else "logarithmic"
    else:
        kind = "superlinear" if outgrows(order, (1, 0)) else "linear"
    return {"kind": kind, "text": factor_text(name, poly, log)}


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
