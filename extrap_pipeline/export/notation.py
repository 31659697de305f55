"""One formula, as the store lists it, in the notation of another tool."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

Formula = Mapping[str, Any]
"""A model or one of its segments, with `constant` and `terms`."""

_LATEX_TEXT = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\symbol{34}",
}


@dataclass(frozen=True)
class Notation:
    """How numbers, powers of a parameter and of its logarithm, products and sums are written."""

    number: Callable[[float], str]
    power: Callable[[str, str], str]
    logarithm: Callable[[str, str], str]
    times: str
    plus: str
    minus: str

    def write(self, formula: Formula, names: Mapping[str, str]) -> str:
        """The formula, with each parameter spelled as `names` says."""
        terms = formula["terms"]
        pieces = [self.number(formula["constant"])] if formula["constant"] or not terms else []
        for term in terms:
            factors = [
                write(names[factor["parameter"]], _exponent(factor[key]))
                for factor in term["factors"]
                for key, write in (("poly", self.power), ("log", self.logarithm))
                if factor[key]
            ]
            pieces.append(self.times.join([self.number(term["coefficient"]), *factors]))
        return pieces[0] + "".join(self.minus + p[1:] if p[0] == "-" else self.plus + p for p in pieces[1:])


def _exponent(value: float) -> str:
    fraction = Fraction(value).limit_denominator(12)
    return str(fraction) if abs(fraction - value) < 1e-12 else repr(value)


def _latex_number(value: float, digits: str, times: str = r" \times ") -> str:
    mantissa, _, exponent = format(value, digits).partition("e")
    return f"{mantissa}{times}10^{{{int(exponent)}}}" if int(exponent or 0) else mantissa


def _raised(base: str, exponent: str, form: str) -> str:
    return base if exponent == "1" else form.format(base, exponent)


def _python_power(base: str, exponent: str) -> str:
    return _raised(base, exponent, "{} ** ({})" if "/" in exponent else "{} ** {}")


PYTHON = Notation(repr, _python_power, lambda name, k: _python_power(f"log2({name})", k), " * ", " + ", " - ")
LATEX = Notation(
    lambda value: _latex_number(value, ".4g"),
    lambda name, k: _raised(name, k, "{}^{{{}}}"),
    lambda name, k: _raised(r"\log_2", k, "{}^{{{}}}") + f"({name})",
    r" \cdot ",
    " + ",
    " - ",
)
AS_EXTRAP = {
    "": Notation(repr, "{}^({})".format, "log2({})^({})".format, " * ", " + ", " + -"),
    "python": Notation(repr, "{}**({})".format, "log2({})**({})".format, "*", "+", "-"),
    "latex": Notation(
        lambda value: _latex_number(value, ".3e", r"\times"),
        "{}^{{{}}}".format,
        r"\log_2{{{}}}^{{{}}}".format,
        r"\cdot ",
        "+",
        "-",
    ),
}
"""Extra-P's three notations, by the word that selects them."""


def visible(text: str) -> str:
    """The text with line breaks and other control characters spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def latex_text(text: str) -> str:
    """A name as text that LaTeX prints and does not run. Beyond Latin-1, which pdfLaTeX may lack, as `U+4E2D`."""
    escaped = "".join(_LATEX_TEXT.get(c, c if ord(c) < 0x100 else f"[U+{ord(c):04X}]") for c in visible(text))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)  # `--` would become a dash


def latex_symbol(parameter: str) -> str:
    """A parameter's name inside a formula."""
    return parameter if re.fullmatch("[A-Za-z]", parameter) else rf"\textit{{{latex_text(parameter)}}}"


def identifiers(names: Iterable[str], reserved: Iterable[str]) -> list[str]:
    """A distinct Python identifier, as close as can be, for each name."""
    taken, result = {*reserved, *keyword.kwlist}, []
    tries: dict[str, int] = {}
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:80] or "x"
        candidate = stem = f"x{stem}" if stem[0].isdigit() else stem
        while candidate in taken:
            tries[stem] = tries.get(stem, 1) + 1
            candidate = f"{stem}_{tries[stem]}"
        taken.add(candidate)
        result.append(candidate)
    return result
