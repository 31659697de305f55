"""Orders of growth as people type them, such as `O(p^(1/2) log p + n)`. The text is parsed and never evaluated."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from ...errors import UsageError, listing
from ..settings import LARGEST_EXPONENT
from .growth import outgrows

Term = dict[str, tuple[float, float]]
"""The exponents `(poly, log)` of each parameter in a product. The constant term is empty."""
Keep = Callable[[Sequence[Term]], list[Term]]

LONGEST_TEXT = 2_000
DEEPEST_NESTING = 20
MOST_TERMS = 16

_LOGARITHMS = ("log10", "log_2", "log2", "log₂", "log", "ln", "lg")
_SPELLINGS = {"**": "^", "\u00b7": "*", "\u00d7": "*", "\u2212": "-", "{": "(", "}": ")", "√": "sqrt"}
_SUPERSCRIPTS = {"²": 2.0, "³": 3.0}
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"""
    r"""|(?P<name>[^\W\d²³](?:[^\W²³]|\.(?=[^\W\d]))*)|(?P<quoted>`[^`]+`)|(?P<sign>\*\*|\S)"""
)
_AROUND_FAULT = 60


class ParseError(UsageError):
    """Text that cannot be understood. The message points at `position`, which counts from 0."""

    def __init__(self, text: str, position: int, cause: str) -> None:
        super().__init__(text, position, cause)
        self.text, self.position, self.cause = text, position, cause

    def __str__(self) -> str:
        start = max(self.position - _AROUND_FAULT, 0)
        shown = "".join(c if c.isprintable() else " " for c in self.text[start : self.position + _AROUND_FAULT])
        pointer = " " * (self.position - start) + "^"
        return f"Cannot read the rule at position {self.position + 1}: {self.cause}\n  {shown}\n  {pointer}"


@dataclass(frozen=True)
class _Token:
    kind: str  # `number`, `name`, `log`, `sqrt`, `end`, or the sign itself
    text: str
    position: int


def parse_order(
    text: str, parameters: Sequence[str] | None = None, start: int = 0, end: int | None = None
) -> list[Term]:
    """The terms of `text[start:end]`, with or without `O(...)` around them, and without those that others outgrow.

    Constant factors and the bases of logarithms do not matter. Without `parameters`, any name is taken for one.
    """
    return _parse(text, parameters, start, len(text) if end is None else end, leading_terms)


def parse_shape(text: str, parameters: Sequence[str], start: int = 0) -> list[Term]:
    """As `parse_order`, but with all the terms, also the slower ones."""
    return _parse(text, parameters, start, len(text), _distinct_terms)


def _parse(text: str, parameters: Sequence[str] | None, start: int, end: int, keep: Keep) -> list[Term]:
    if end - start > LONGEST_TEXT:
        raise ParseError(text, start + LONGEST_TEXT, f"it is longer than the limit of {LONGEST_TEXT:,} characters.")
    if opening := re.compile(r"\s*[OΘ]\s*(?=\()").match(text, start, end):
        start = opening.end()
    parser = _OrderParser(text, _tokens(text, start, end, parameters), keep)
    terms = parser.atom() if opening else parser.sum()
    parser.expect("end", "nothing more is expected here.")
    return terms


def name_text(parameter: str) -> str:
    """A parameter as an order must spell it: in backquotes, unless it is a plain word."""
    found = _TOKEN.fullmatch(parameter)
    plain = found and found.lastgroup == "name" and parameter not in ("O", "Θ") and _kind(parameter) == "name"
    return parameter if plain else f"`{parameter}`"


def _distinct_terms(terms: Sequence[Term]) -> list[Term]:
    distinct: list[Term] = []
    for term in terms:
        rounded = {name: (round(poly, 12), round(log, 12)) for name, (poly, log) in term.items()}
        if (cleaned := {name: powers for name, powers in rounded.items() if any(powers)}) not in distinct:
            distinct.append(cleaned)
    return distinct


def leading_terms(terms: Sequence[Term]) -> list[Term]:
    """The distinct terms that no other one outgrows in all parameters."""
    distinct = _distinct_terms(terms)

    def below(one: Term, other: Term) -> bool:
        return one != other and not any(outgrows(one.get(k, (0, 0)), other.get(k, (0, 0))) for k in {*one, *other})

    return [term for term in distinct if not any(below(term, other) for other in distinct)]


def _kind(word: str) -> str:
    return "log" if word.lower() in _LOGARITHMS else "sqrt" if word.lower() == "sqrt" else "name"


def _tokens(text: str, start: int, end: int, parameters: Sequence[str] | None) -> list[_Token]:
    tokens = []
    for found in _TOKEN.finditer(text, start, end):
        word, position = found[0].strip("`") or "`", found.start()
        if found.lastgroup in ("sign", "number"):
            tokens.append(_Token("number" if found["number"] else _SPELLINGS.get(word, word), word, position))
        elif parameters is None or word in parameters:
            tokens.append(_Token("name" if found["quoted"] else _kind(word), word, position))
        else:  # a function, or words that run together as in `nlogn`
            known = sorted([*parameters, *_LOGARITHMS, "sqrt"], key=len, reverse=True)
            pieces = [word] if _kind(word) != "name" else re.findall("|".join(map(re.escape, known)), word)
            if "".join(pieces) != word:
                cause = f"{word} is not a parameter that varies. The models have: {listing(parameters) or '(none)'}."
                raise ParseError(text, position, cause)
            tokens += [_Token(_kind(piece), piece, position) for piece in pieces]
    return [*tokens, _Token("end", "", end)]


class _OrderParser:
    """Recursive descent. Each rule returns a sum of terms."""

    def __init__(self, text: str, tokens: list[_Token], keep: Keep) -> None:
        self._text, self._tokens, self._keep, self._at, self._depth = text, tokens, keep, 0, 0

    @property
    def _next(self) -> _Token:
        return self._tokens[self._at]

    def _take(self, *kinds: str) -> _Token | None:
        if self._next.kind not in kinds:
            return None
        self._at += 1
        return self._tokens[self._at - 1]

    def _fail(self, cause: str, token: _Token | None = None) -> NoReturn:
        raise ParseError(self._text, (token or self._next).position, cause)

    def expect(self, kind: str, cause: str) -> _Token:
        if self._next.kind == "-":
            self._fail("an order of growth has no differences. Keep the larger term.")
        return self._take(kind) or self._fail(cause)

    def sum(self) -> list[Term]:
        terms = self._product()
        while self._take("+"):
            terms = self._limited(terms + self._product())
        return terms

    def _product(self) -> list[Term]:
        terms = self._power()
        while (sign := self._take("*", "/")) or self._next.kind in ("name", "log", "sqrt", "("):
            factor = self._power()
            if sign and sign.kind == "/":
                factor = self._raised(factor, -1, sign)
            terms = self._limited([_times(one, other) for one in terms for other in factor])
        return terms

    def _power(self) -> list[Term]:
        first, terms = self._next, self.atom()
        exponent = self._exponent()
        return terms if exponent is None else self._raised(terms, exponent, first)

    def atom(self) -> list[Term]:
        self._depth += 1
        if self._depth > DEEPEST_NESTING:
            self._fail(f"it is nested deeper than the limit of {DEEPEST_NESTING}.")
        terms: list[Term]
        if token := self._take("number", "name"):
            terms = [{token.text: (1.0, 0.0)} if token.kind == "name" else {}]
        elif token := self._take("log", "sqrt"):
            terms = self._function(token)
        else:
            self._take("(") or self._fail("a parameter, a number, log or sqrt is expected, as in O(p log p).")
            terms = self.sum()
            self.expect(")", "a closing parenthesis is expected.")
        self._depth -= 1
        return terms

    def _function(self, token: _Token) -> list[Term]:
        exponent, bare = self._exponent(), self._next.kind != "("
        terms = self.atom()
        if token.kind == "sqrt":
            terms = self._raised(terms, 0.5, token)
        elif bare and self._next.kind in ("^", *_SUPERSCRIPTS):
            self._fail("this has two readings. Write log(p)^2 for the square of the logarithm.")
        elif any(poly <= 0 for term in terms for poly, _ in term.values()):
            self._fail("a model has logarithms of parameters only, not of logarithms or quotients.", token)
        else:
            terms = self._limited([{name: (0.0, 1.0)} for term in terms for name in term] or [{}])
        return terms if exponent is None else self._raised(terms, exponent, token)

    def _exponent(self) -> float | None:
        if raised := self._take(*_SUPERSCRIPTS):
            return _SUPERSCRIPTS[raised.kind]
        if not self._take("^"):
            return None
        cause = "an exponent is a number or a fraction, as in p^2, p^-1 or p^(1/2)."
        enclosed, sign = self._take("("), -1 if self._take("-") else 1
        value = sign * float(self.expect("number", cause).text)
        if self._next.kind == "/" and self._tokens[self._at + 1].kind == "number":
            if not enclosed:
                self._fail("put a fraction in parentheses, as in p^(1/2).")
            self._take("/")
            divisor = self.expect("number", cause)
            value /= float(divisor.text) or self._fail("this divides by 0.", divisor)
        if enclosed:
            self.expect(")", cause)
        return value

    def _raised(self, terms: list[Term], exponent: float, token: _Token) -> list[Term]:
        if exponent < 0 and len(terms) > 1:
            self._fail("a model cannot divide by a sum.", token)
        powers = [{name: (poly * exponent, log * exponent) for name, (poly, log) in term.items()} for term in terms]
        return self._limited(powers, token)

    def _limited(self, terms: list[Term], token: _Token | None = None) -> list[Term]:
        if not all(abs(power) <= LARGEST_EXPONENT for term in terms for powers in term.values() for power in powers):
            self._fail(f"exponents must lie between -{LARGEST_EXPONENT} and {LARGEST_EXPONENT}.", token)
        if len(terms := self._keep(terms)) > MOST_TERMS:
            self._fail(f"it has more than the limit of {MOST_TERMS} terms.", token)
        return terms


def _times(one: Term, other: Term) -> Term:
    product = dict(one)
    for name, (poly, log) in other.items():
        before = product.get(name, (0.0, 0.0))
        product[name] = (before[0] + poly, before[1] + log)
    return product
