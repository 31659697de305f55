"""The notations of a term: our own, Python, LaTeX, HTML and those of Extra-P."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..text import printable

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
    times: str = " * "
    plus: str = " + "
    minus: str = " - "
    inexact_exponent: Callable[[float], str] = repr

    def factor(self, name: str, poly: float, log: float) -> str:
        """Such as `p^(1/2) * log2(p)`, or nothing where both exponents are 0."""
        parts = (self.power, poly), (self.logarithm, log)
        return self.times.join(write(name, self._exponent(value)) for write, value in parts if value)

    def _exponent(self, value: float) -> str:
        exact = as_fraction(value)
        return str(exact) if isinstance(exact, Fraction) else self.inexact_exponent(exact)

    def write(self, formula: Formula, names: Mapping[str, str]) -> str:
        """The formula, with each parameter spelled as `names` says."""
        terms = formula["terms"]
        pieces = [self.number(formula["constant"])] if formula["constant"] or not terms else []
        for term in terms:
            factors = [self.factor(names[one["parameter"]], one["poly"], one["log"]) for one in term["factors"]]
            pieces.append(self.times.join([self.number(term["coefficient"]), *factors]))
        return pieces[0] + "".join(self.minus + p[1:] if p[0] == "-" else self.plus + p for p in pieces[1:])


def as_fraction(exponent: float) -> Fraction | float:
    """An exponent as the simple fraction that it stands for, if there is one."""
    fraction = Fraction(exponent).limit_denominator(12)
    return fraction if abs(fraction - exponent) < 1e-9 else exponent


def _latex_number(value: float, digits: str, times: str = r" \times ") -> str:
    mantissa, _, exponent = format(value, digits).partition("e")
    return f"{mantissa}{times}10^{{{int(exponent)}}}" if int(exponent or 0) else mantissa


def _raised(base: str, exponent: str, form: str) -> str:
    return base if exponent == "1" else form.format(base, exponent)


def _typed(sign: str) -> tuple[Callable[[str, str], str], Callable[[str, str], str]]:
    """Powers of a parameter and of its logarithm as they are typed, with fractions in parentheses."""

    def power(base: str, exponent: str) -> str:
        return _raised(base, exponent, f"{{}}{sign}({{}})" if "/" in exponent else f"{{}}{sign}{{}}")

    return power, lambda name, exponent: power(f"log2({name})", exponent)


PLAIN = Notation("{:.4g}".format, *_typed("^"), inexact_exponent="{:.6g}".format)
PYTHON = Notation(repr, *_typed(" ** "))
LATEX = Notation(
    lambda value: _latex_number(value, ".4g"),
    lambda name, k: _raised(name, k, "{}^{{{}}}"),
    lambda name, k: _raised(r"\log_2", k, "{}^{{{}}}") + f"({name})",
    r" \cdot ",
    inexact_exponent="{:.6g}".format,
)
HTML = Notation(
    PLAIN.number,
    lambda name, k: _raised(name, k, "{}<sup>{}</sup>"),
    lambda name, k: _raised(f"log<sub>2</sub>({name})", k, "{}<sup>{}</sup>"),
    " &middot; ",
    inexact_exponent=PLAIN.inexact_exponent,
)
AS_EXTRAP = {
    "": Notation(repr, "{}^({})".format, "log2({})^({})".format, minus=" + -"),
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


def latex_text(text: str) -> str:
    """A name as text that LaTeX prints and does not run. Beyond Latin-1, which pdfLaTeX may lack, as `U+4E2D`."""
    escaped = "".join(_LATEX_TEXT.get(c, c if ord(c) < 0x100 else f"[U+{ord(c):04X}]") for c in printable(text))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)  # `--` would become a dash


def latex_symbol(parameter: str) -> str:
    """A parameter's name inside a formula. A plain one takes a form that matplotlib's mathtext knows too."""
    style = "mathit" if re.fullmatch(r"\w+", parameter, re.ASCII) else "textit"
    return parameter if re.fullmatch("[A-Za-z]", parameter) else rf"\{style}{{{latex_text(parameter)}}}"


def latex_range(segment: Formula, names: Mapping[str, str]) -> str:
    """The measured range of a segment, for math mode."""
    return rf"{segment['start']:.12g} \le {names[segment['parameter']]} \le {segment['end']:.12g}"


def latex_model(model: Formula, parameters: Iterable[str]) -> str:
    """A model with all its segments, for math mode."""
    names = {name: latex_symbol(name) for name in parameters}
    cases = [f"{LATEX.write(part, names)} & {latex_range(part, names)}" for part in model["segments"] or ()]
    return r"\begin{cases} " + r" \\ ".join(cases) + r" \end{cases}" if cases else LATEX.write(model, names)
