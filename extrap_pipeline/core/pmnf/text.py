"""Formulas and growth orders as text. Python formats each distinct exponent once, and Arrow does the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .formulas import Floats, Formulas
from .notation import PLAIN

DIGITS = 4
_LARGEST_WHOLE = 1e9


def factor_text(parameter: str, poly: float, log: float) -> str:
    """`p^(1/2) * log2(p)`, or nothing where both exponents are 0."""
    return PLAIN.factor(parameter, round(poly, 12), round(log, 12))


def growth_texts(formulas: Formulas, parameters: Sequence[str], first: int | None = None) -> pa.Array:
    """The factors of each formula's fastest-growing term, such as `p^2 * n`; `1` where nothing grows.

    Where a formula grows in the parameter `first`, only the terms that grow fastest in it are considered.
    """
    if first is not None:
        poly, log = (exponents[:, None] for exponents in formulas.growth(first))
        leads = (formulas.poly[..., first].round(9) == poly) & (formulas.log[..., first].round(9) == log)
        formulas = replace(formulas, coefficients=formulas.coefficients * (leads | (poly < 0)))
    poly, log = formulas.growth()
    formulas = formulas.widened(max(formulas.coefficients.shape[1], 1))
    leads = (formulas.poly.sum(axis=2).round(9) == poly[:, None]) & (formulas.log.sum(axis=2).round(9) == log[:, None])
    weight = np.where(leads, formulas.coefficients, 0)
    chosen = (np.arange(len(formulas)), weight.argmax(axis=1))
    factors = _factors(formulas.poly[chosen], formulas.log[chosen], parameters)
    return pc.if_else(weight[chosen] > 0, pc.utf8_slice_codeunits(factors, len(" * ")), "1")


def formula_texts(formulas: Formulas, parameters: Sequence[str]) -> pa.Array:
    """Each formula as `0.5 + 2e-06 * p * log2(p)`. Whole numbers are exact, and others have `DIGITS` digits."""
    if not len(used := formulas.coefficients != 0):
        return pa.array([], pa.string())
    pieces = [pc.if_else((formulas.constant != 0) | ~used.any(axis=1), _signed(formulas.constant), "")]
    for term in np.flatnonzero(used.any(axis=0)):
        rows = used[:, term]
        factors = _factors(formulas.poly[rows, term], formulas.log[rows, term], parameters)
        text = pc.binary_join_element_wise(_signed(formulas.coefficients[rows, term]), factors, "")
        pieces.append(pa.concat_arrays([pa.array([""]), text]).take(rows.cumsum() * rows))
    joined = pc.binary_join_element_wise(*pieces, "")
    sign = pc.if_else(pc.starts_with(joined, " - "), "-", "")
    return pc.binary_join_element_wise(sign, pc.utf8_slice_codeunits(joined, len(" + ")), "")


def _each_distinct(values: Floats, describe: Callable[[float], str]) -> pa.Array:
    coded = pa.array(values).dictionary_encode()
    return pa.array(map(describe, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _signed(values: Floats) -> pa.Array:
    """Each value after its sign, laid out as by `%g`. Arrow gives the shortest digits of a rounded number."""
    size = np.abs(values)
    with np.errstate(all="ignore"):
        whole = (np.abs(size - size.round()) <= 1e-9 * size) & (size < _LARGEST_WHOLE)
        decade = np.where(whole | ~np.isfinite(size), 0, np.floor(np.log10(size * (1 + 0.5 * 10.0**-DIGITS))))
        digits = (size / 10.0**decade * 10 ** (DIGITS - 1)).round()
    plain = (decade >= -4) & (10.0**decade < _LARGEST_WHOLE)
    shift = decade * plain - (DIGITS - 1)
    rounded = np.where(whole, size.round(), digits * 10.0 ** np.maximum(shift, 0) / 10.0 ** np.maximum(-shift, 0))
    exponent = _each_distinct(decade * ~plain, lambda power: f"e{power:+03.0f}" if power else "")
    sign = pc.if_else(values < 0, " - ", " + ")
    return pc.binary_join_element_wise(sign, pa.array(rounded).cast(pa.string()), exponent, "")


def _factors(poly: Floats, log: Floats, parameters: Sequence[str]) -> pa.Array:
    """One term's factors for each formula, each after ` * `. The exponents are shaped (S, P)."""
    pieces = [pa.repeat("", len(poly))]
    for k, name in enumerate(parameters):
        for exponents, write in (poly, partial(factor_text, name, log=0)), (log, partial(factor_text, name, 0)):
            texts = _each_distinct(exponents[:, k], write)
            pieces += [pc.if_else(pc.equal(texts, ""), "", " * "), texts]
    return pc.binary_join_element_wise(*pieces, "")
