"""Extra-P's text format: lines that start with PARAMETER, POINTS, REGION, METRIC or DATA."""

from __future__ import annotations

import re
import reprlib
from collections import Counter
from pathlib import Path

from extrap_pipeline.errors import listing
from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import Match, ReadOptions
from extrap_pipeline.vocabulary import DEFAULT_CALLPATH, DEFAULT_METRIC

from ..decoding import head_text, read_text
from ..names import clean_name
from ..rows import MalformedError, RowCollector, number

_KEYWORD_LINE = re.compile(r"^[^\S\n]*(PARAMETER|POINTS|REGION|METRIC|DATA)S?:?[^\S\n]+(\S.*)", re.I | re.M)
_STARTS_WITH_PARAMETER = re.compile(r"(?:\s+|#.*)*+(?:PARAMETERS?:?\s|\s*PARAMETER\Z)")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_COMMENT_AFTER_NAME = re.compile(r"\s#+(?:\s.*|$)")  # `lambda #2` and `update #cells` are names.
_UNIT = re.compile(r"# unit: (.+)")  # before METRIC, as `export` writes it
_BRACKETED = re.compile(r"\(([^()]*)\)")
_SEPARATOR = re.compile(r"[\s;]+|,(?=\s|$)")
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class TextReader:
    """Keywords in any case, comments after `#`, and regions that stop before the last point."""

    description = "Extra-P's text format"

    def detect(self, path: Path, head: bytes) -> Match:
        text = head_text(head)
        lines = [(keyword.upper(), rest) for keyword, rest in _KEYWORD_LINE.findall(text)]
        has_numbers = any(keyword in ("POINTS", "DATA") and re.match(r"[-+(.\d]", rest) for keyword, rest in lines)
        first = next((line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")), "")
        if has_numbers and len(dict(lines)) > 1 and _KEYWORD_LINE.match(first) and path.suffix.lower() != ".md":
            return Match.CONTENT
        if _STARTS_WITH_PARAMETER.match(text):
            return Match.NAME
        return Match.GUESS if has_numbers and {"PARAMETER", "POINTS", "DATA"} <= dict(lines).keys() else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        with RowCollector(path) as rows:
            parser = _Parser(rows, options.decimal)
            for line_number, line in enumerate(read_text(path).split("\n"), 1):
                rows.place = f"line {line_number}"
                parser.take(line.strip())
        parser.note_short_regions()
        return rows.samples()


class _Parser:
    """The state between lines: the points, and the region and metric that the next DATA line belongs to."""

    def __init__(self, rows: RowCollector, decimal: str | None) -> None:
        self.rows, self._decimal = rows, decimal
        self._stated_unit = self._unit = ""
        self._points: list[list[float]] = []
        self._region, self._metric = DEFAULT_CALLPATH, DEFAULT_METRIC
        self._next_point = 0
        self._filled: Counter[tuple[str, str]] = Counter()

    def take(self, line: str) -> None:
        if not line or line.startswith("#"):
            self._stated_unit = found[1] if (found := _UNIT.fullmatch(line)) else self._stated_unit
            return
        unit, self._stated_unit = self._stated_unit, ""
        word, *rest = line.split(None, 1)
        text = "".join(rest)
        match word.upper().removesuffix(":"):
            case "DATA":
                self._add_data(_COMMENT.sub("", text) if "#" in text else text)
            case "REGION":
                self._region, self._next_point = _name(text), 0
            case "METRIC":
                self._metric, self._unit, self._next_point = _name(text), unit, 0
            case "POINTS" | "POINT":
                self._add_points(_COMMENT.sub("", text))
            case "PARAMETER" | "PARAMETERS":
                if self._points:
                    raise MalformedError("PARAMETER comes after POINTS", "Name all parameters first, once.")
                self.rows.declare(_COMMENT.sub("", text).replace(",", " ").split())
            case _:
                remedy = "Start the line with PARAMETER, POINTS, REGION, METRIC or DATA, or with # for a comment."
                raise MalformedError(f"{reprlib.repr(word)} is not a keyword", remedy)

    def note_short_regions(self) -> None:
        if short := [f"{region} ({metric})" for (region, metric), n in self._filled.items() if n < len(self._points)]:
            cause = f"Fewer DATA lines than the {len(self._points)} points"
            self.rows.notes.append(f"{cause}, taken as the first points: {listing(short)}.")

    def _add_points(self, text: str) -> None:
        width = len(self.rows.parameters)
        if not width:
            raise MalformedError("POINTS comes before any PARAMETER", "Start the file with a line like `PARAMETER p`.")
        if "(" not in text:
            values = self._numbers(text)
            groups = [[value] for value in values] if width == 1 else [values]
        elif _BRACKETED.sub("", text).replace(",", " ").strip():
            raise MalformedError("the brackets do not pair up around every point", "Write POINTS (2 10) (4 10).")
        else:
            groups = [self._coordinates(group, width) for group in _BRACKETED.findall(text)]
        self._points += map(self.rows.point, groups)

    def _coordinates(self, text: str, width: int) -> list[float]:
        """The numbers in one pair of brackets. In `(2,10)` with two parameters, the comma can only separate."""
        parts = text.split(",")
        if width > 1 and len(parts) == width and all(len(part.split()) == 1 for part in parts):
            return list(map(number, parts))
        return self._numbers(text)

    def _add_data(self, text: str) -> None:
        series = self._region, self._metric
        if not self._points:
            raise MalformedError("DATA comes before any POINTS", "List the PARAMETER and POINTS lines first.")
        if self._next_point == len(self._points):
            cause = f"the region {self._region!r} has more DATA lines than the {len(self._points)} points"
            raise MalformedError(cause, "Put all repetitions of a point on one line, or add the missing POINTS.")
        if self._next_point == 0 and series in self._filled:
            cause = f"the region {self._region!r} already has data for the metric {self._metric!r}"
            raise MalformedError(cause, "Put further repetitions on its DATA lines, or rename one of the two.")
        self.rows.add(*series, self._points[self._next_point], self._numbers(text), self._unit)
        self._next_point += 1
        self._filled[series] = self._next_point

    def _numbers(self, text: str) -> list[float]:
        try:
            return list(map(float, text.split()))
        except ValueError:
            return [self._number(word) for word in _SEPARATOR.split(text) if word]

    def _number(self, word: str) -> float:
        if "," in word and self._decimal == ",":
            return number(word.replace(",", "."))
        if re.fullmatch(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?", word):
            other = "have a thousands separator" if _COULD_BE_THOUSANDS.fullmatch(word) else "be two numbers"
            remedy = "Pass --decimal , if the comma is a decimal comma; otherwise remove it or put a space after it."
            raise MalformedError(f"{word!r} could have a decimal comma or {other}", remedy)
        return number(word)


def _name(text: str) -> str:
    return clean_name(" ".join(_COMMENT_AFTER_NAME.sub("", text).split()))
