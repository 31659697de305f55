"""Extra-P's `--modeler`, `--options` and `--help-modeler`."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING

from ...core.settings import parse_exponents, to_number
from ...errors import UsageError, unknown_name

if TYPE_CHECKING:
    from ...modeling.basic import BasicSearch

MODELERS = {
    "default": "The method of extrap-pipeline, without segments. An option of basic selects basic.",
    "segmented": "The method of extrap-pipeline, with segments.",
    "basic": "Extra-P's search: one term per parameter, chosen by cross-validation.",
    "multi-parameter": "The same as basic.",
    "refining": "The search of basic, over all powers up to 5 that are fractions with a denominator up to 5.",
}
_SHARED_KEYS = {
    "poly_exponents": ("LIST", "The powers to try, such as 0,1/2,1."),
    "log_exponents": ("LIST", "The powers of the logarithm to try."),
    "retain_default_exponents": ("BOOL", "Try the usual exponents besides these."),
    "allow_log_terms": ("BOOL", "Whether the usual exponents include logarithms."),
    "allow_negative_exponents": ("BOOL", "Whether the usual exponents include falling terms."),
}
_BASIC_KEYS = {
    "force_combination_exponents": ("BOOL", "Try each power only together with each logarithm."),
    "compare_with_RSS": ("BOOL", "Choose by the residual sum of squares, and not by SMAPE."),
    "minimum_term_contribution": ("NUMBER", "The share of a value that a term must reach."),
    "allow_combinations_of_sums_and_products": ("BOOL", "Try more than the plain sum and the plain product."),
    "use_crossvalidation": ("True", "It cannot be turned off."),
    "single_parameter_point_selection": ("auto", "The longest lines of points are used."),
    "#spm": ("NAME", "Basic or Refining, for each parameter alone."),
}
_KEYS = _SHARED_KEYS | _BASIC_KEYS
_TRUTH = {**dict.fromkeys(("true", "yes", "on", "1"), True), **dict.fromkeys(("false", "no", "off", "0"), False)}
_POWERS_BY_MOST_LOGS = ("4/5 5/3 7/4 9/4 7/3 8/3 11/4", "5/4 4/3 3", "0 1/4 1/3 1/2 2/3 3/4 1 3/2 2 5/2")
_USUAL_SHAPES = sorted(
    (float(Fraction(power)), float(log))
    for most, powers in enumerate(_POWERS_BY_MOST_LOGS)
    for power, log in product(powers.split(), range(most + 1))
)
_FINEST = 5
_REFINED_SHAPES = sorted({(n / d, log) for d in range(1, _FINEST + 1) for n in range(5 * d + 1) for log in (0, 1, 2)})

log = logging.getLogger(__name__)


def modeler_help(name: str) -> str:
    """What a modeler does, and the keys of its `--options`."""
    keys = _SHARED_KEYS if name == "segmented" else _KEYS
    lines = [f"  {key}={kind}\n      {text}" for key, (kind, text) in keys.items()]
    return "\n".join([f"usage: --modeler {name} --options [KEY=VALUE ...]", "", MODELERS[name], "", *lines])


@dataclass(frozen=True)
class Modeler:
    """A modeler with its checked options."""

    name: str
    options: dict[str, str]

    @classmethod
    def of(cls, name: str, words: Sequence[str]) -> Modeler:
        """Read `--modeler NAME --options WORDS`."""
        if name == "adaptive":
            raise UsageError("The modeler adaptive is not offered. Leave --modeler out, or use --modeler basic.")
        if name not in MODELERS:
            raise unknown_name("modeler", name, MODELERS)
        options = _options(words)
        inner = options.get("#spm", "basic").lower()
        if inner not in ("basic", "default", "refining", "segmented"):
            raise unknown_name("modeler for #spm", inner, ("basic", "refining", "segmented"))
        if inner in ("refining", "segmented"):
            name = inner
        elif name in ("default", "multi-parameter") and (name != "default" or options.keys() & _BASIC_KEYS.keys()):
            name = "basic"
        if name == "segmented" and (unused := options.keys() & _BASIC_KEYS.keys() - {"#spm"}):
            raise UsageError(f"The modeler segmented has no option {min(unused)}. Leave it out.")
        if name == "refining":
            log.warning("refining tries all fractions up to fifths here, so its exponents may differ from Extra-P's.")
        return cls(name, options)

    def search(self) -> BasicSearch | None:
        """The settings of Extra-P's search, or None if our own method is asked for."""
        from ...modeling.basic import BasicSearch

        if self.name not in ("basic", "refining"):
            return None
        least = to_number(self.options.get("minimum_term_contribution"))
        return BasicSearch(
            self._shapes(),
            self._switch("compare_with_RSS", False),
            BasicSearch.least_contribution if least is None else least,
            self._switch("allow_combinations_of_sums_and_products", True),
        )

    def exponents(self) -> tuple[list[float] | None, list[float] | None]:
        """The powers and the logarithms for our own method, which tries all pairs. None leaves the choice to it."""
        shapes = self._shapes()
        powers, logs = sorted({0, *(power for power, _ in shapes)}), sorted({0, *(max(k, 0) for _, k in shapes)})
        if any(self._given()) or "allow_negative_exponents" in self.options:
            return powers, logs
        return None, None if self._switch("allow_log_terms", True) else logs

    def _switch(self, key: str, default: bool) -> bool:
        return _TRUTH[self.options[key].lower()] if key in self.options else default

    def _given(self) -> list[tuple[float, ...]]:
        return [
            parse_exponents(self.options.get(key) or None, key) or () for key in ("poly_exponents", "log_exponents")
        ]

    def _shapes(self) -> list[tuple[float, float]]:
        """As in Extra-P, each given power and logarithm is also tried alone."""
        usual = _REFINED_SHAPES if self.name == "refining" else _USUAL_SHAPES
        usual = [(power, k) for power, k in usual if not k or self._switch("allow_log_terms", True)]
        if self._switch("allow_negative_exponents", False):
            usual += [(0 - power, 0 - k) for power, k in usual]
        powers, logs = self._given()
        alone = () if self._switch("force_combination_exponents", False) else (0.0,)
        chosen = list(product([*alone, *powers], [*alone, *logs]))
        if not (powers or logs) or self._switch("retain_default_exponents", False):
            chosen += usual
        return [shape for shape in dict.fromkeys(chosen) if any(shape)]


def _options(words: Sequence[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for word in words:
        key, equals, value = word.replace("single_parameter_modeler", "#spm").partition("=")
        if key in ("#spo", "single_parameter_options"):  # one set of options serves any number of parameters
            options |= _options([value] if value else [])
            continue
        if key not in _KEYS:
            raise unknown_name("key for --options", key, _KEYS)
        kind, text = _KEYS[key]
        is_valid = {
            "BOOL": value.lower() in _TRUTH,
            "NUMBER": to_number(value) is not None,
            "True": _TRUTH.get(value.lower()),
            "auto": value in ("auto", "all"),
        }.get(kind, bool(equals))
        if not is_valid:
            example = {"BOOL": "True", "LIST": "0,1,2", "NUMBER": "0.001", "NAME": "Basic"}.get(kind, kind)
            raise UsageError(f"--options {word} cannot be used. {text} Write it like {key}={example}.")
        options[key] = value
    return options
