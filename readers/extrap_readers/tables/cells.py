"""One cell's text as a number, the way people and spreadsheets write numbers."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from extrap_pipeline.vocabulary import in_base_unit

from ..names import MISSING_WORDS

_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30}
_LONGEST_NUMBER = 400
_SPELLINGS = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{FULLWIDTH FULL STOP}": ".",
        **dict.fromkeys("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}", " "),
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    }
)
_SHAPE = re.compile(r"([-+]?)([.,]?\d(?:[\d.,'_]| (?=\d))*+)(?:[eEdD]([-+]?\d+))? ?([^\W\d_]+|%)?")
_MARKDOWN = "*`~"
_UNCERTAINTY = re.compile(r" ?([^\W\d]*) ?(?:±|\+/?-) ?[\d.,]+(?:[eE][-+]?\d+)? ?([^\W\d]*)%?$")
_WITH_POINT = re.compile(r"(?:[1-9]\d{0,2}(?:[, '_]\d{3})+|\d*)(?:\.\d*)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_NO_GROUPING = str.maketrans("", "", ", '_")
_INFINITY = re.compile(r"(?ai)[-+]?inf(?:inity)?")
_POWER = re.compile(r"(\d{1,3})\^(-?\d{1,2})")
_CLOCK = re.compile(r"(?:(?:(\d+)-)?(\d+):|(?=\d+:\d\d[.,]))(\d+):([0-5]\d(?:[.,]\d+)?)")
_SHELL_TIME = re.compile(r"()(?:(\d+)h ?)?(\d+)m ?(\d+(?:[.,]\d+)?)s")


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. None where it does not fit that mark."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that the cell proves, as `0,5` and `1,024.5` do and `1,024` does not."""
        if self.with_point is None:
            return ","
        return "." if self.with_comma is None else None


def parse_number(text: str) -> Number | None:
    """Read `1,024.5`, `1 024,5`, `1.5D3`, `12 ms`, `4.0 ± 0.1`, `4Ki`, `2^10`, `1:02:03` or `1m2.5s`, or give None."""
    text = text.strip() if text.isascii() else text.translate(_SPELLINGS).strip()
    if len(text) > _LONGEST_NUMBER:
        return None
    text = text.strip(_MARKDOWN)
    if "±" in text or "+" in text:
        text = _UNCERTAINTY.sub(lambda found: found[1] or found[2], text)
    if shape := _SHAPE.fullmatch(text):
        return _decimal(*shape.groups(""))
    if _INFINITY.fullmatch(text):
        return Number(float(text), float(text))
    if (power := _POWER.fullmatch(text)) and int(power[1]):
        return Number(value := float(power[1]) ** int(power[2]), value)
    if clock := _CLOCK.fullmatch(text) or _SHELL_TIME.fullmatch(text):
        days, hours, minutes, seconds = (float(part.replace(",", ".") or 0) for part in clock.groups(""))
        return Number(value := ((days * 24 + hours) * 60 + minutes) * 60 + seconds, value, "s")
    return None


def _decimal(sign: str, digits: str, exponent: str, suffix: str) -> Number | None:
    factor, unit = (_MULTIPLES[suffix], "") if suffix in _MULTIPLES else (1.0, suffix)
    if unit not in ("", "%", "x") and in_base_unit(unit) is None:
        return None

    def with_point(text: str) -> float | None:
        if not _WITH_POINT.fullmatch(text) or (exponent and "," in text):
            return None
        return float(f"{sign}{text.translate(_NO_GROUPING)}e{exponent or 0}") * factor

    point, comma = with_point(digits), with_point(digits.translate(_SWAP_MARKS))
    return None if point is None and comma is None else Number(point, comma, unit)


def is_number(text: str) -> bool:
    """Whether a cell holds a number under either decimal mark."""
    return parse_number(text) is not None


def to_number(text: str) -> float:
    """The value of a text whose decimal mark is a point, if it could be either. NaN if it is no number."""
    number = parse_number(text)
    return math.nan if number is None else number.with_point or number.with_comma or 0.0


def is_missing(text: str) -> bool:
    """Whether a cell stands for a number that was not measured."""
    return text.strip().lower() in MISSING_WORDS
