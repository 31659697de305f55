"""Units of time."""

from __future__ import annotations

from ..store.records import SECONDS

_SECONDS_PER = {
    **dict.fromkeys(SECONDS, 1.0),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "\u00b5s", "\u03bcs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
}


def seconds_per(unit: str) -> float | None:
    """How many seconds a unit is, or None if it is not a known unit of time."""
    return _SECONDS_PER.get(unit.lower())
