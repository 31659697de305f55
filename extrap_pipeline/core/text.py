"""Numbers and names as text for people."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .short_names import short_paths


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a name cannot command a terminal or break a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def number(value: float | None, digits: int = 3) -> str:
    """`0.00123`, `12.3`, `12,345` or `1.23e+09`; a dash for no value."""
    if value is None or value != value:
        return "-"
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value:.{digits}g}"


def roughly(value: float) -> str:
    """`1,700` for 1,732."""
    return number(float(f"{value:.2g}"))


def percent(share: float | None) -> str:
    """`12.3%`; a dash for no value."""
    if share is None or share != share:
        return "-"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}" if abs(share) < 10 else f"{number(share * 100)}%"


def probability(value: float | None) -> str:
    """`37%`, and never a certainty; a dash for no value."""
    if value is None or value != value:
        return "-"
    return "<1%" if value < 0.005 else ">99%" if value >= 0.995 else f"{value:.0%}"


def change(ratio: float | None) -> str:
    """`+30%`, or `4.2x` for a large ratio; a dash for no value."""
    return "-" if ratio is None else f"{round(100 * ratio) - 100:+d}%" if 0.1 < ratio < 3 else f"{number(ratio)}x"


def signed(value: float | None) -> str:
    """`+12.3`."""
    return f"+{number(value)}" if value is not None and value > 0 else number(value)


def interval(lower: float | None, upper: float | None, digits: int = 3) -> str:
    """`1.2 to 3.4`."""
    return "-" if number(lower) == number(upper) == "-" else f"{number(lower, digits)} to {number(upper, digits)}"


def with_unit(name: str, unit: str) -> str:
    """`time [s]`."""
    return f"{name} [{unit}]" if unit else name


def labels_text(labels: Mapping[str, str]) -> str:
    """`machine=genoa, night=2026-03-05`."""
    return ", ".join(f"{name}={value}" for name, value in labels.items())


def flagged(text: str, flags: Sequence[str]) -> str:
    """A formula or a note with its flags in brackets, if it has any."""
    return f"{text}  [{', '.join(flags)}]" if flags else text


def at_point(point: Mapping[str, float] | None) -> str:
    """` at p=4096`, to follow a word. It is empty for a point without parameters."""
    return f" at {point_text(point)}" if point else ""


def point_text(point: Mapping[str, float]) -> str:
    """`p=4096, n=50`."""
    return ", ".join(f"{name}={value:.12g}" for name, value in point.items())


def shortened(path: str, room: int) -> str:
    """A call path in at most `room` characters: the short names of as many of its last calls as fit."""
    return short_paths([path], room)[0]
