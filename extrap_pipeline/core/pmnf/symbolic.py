"""Models as SymPy expressions. They are built from the terms, so no name is ever parsed."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import sympy

from .notation import Formula, as_fraction


def expression(model: Formula) -> Any:
    """A model with its segments, of which each holds until the next one starts."""
    earlier = [
        (_sum(part), sympy.Symbol(part["parameter"]) < following["start"])
        for part, following in pairwise(model["segments"] or ())
    ]
    return sympy.Piecewise(*earlier, (_sum(model), True))


def _sum(formula: Formula) -> Any:
    terms = (term["coefficient"] * sympy.Mul(*map(_factor, term["factors"])) for term in formula["terms"])
    return sympy.Add(formula["constant"] or 0, *terms)


def _factor(factor: Formula) -> Any:
    x = sympy.Symbol(factor["parameter"])
    poly, log = (sympy.sympify(as_fraction(factor[key])) for key in ("poly", "log"))
    return x**poly * sympy.log(x, 2) ** log
