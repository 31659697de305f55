"""Models as a Python module of plain functions, which give the forecasts of `predict` and need only NumPy."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ..core.expressions import Node, Operand
from ..core.outputs import MARK
from ..core.pmnf import Flag, layout
from ..core.pmnf.notation import PYTHON
from ..core.text import printable, with_unit
from ..profile import SEPARATOR, Floats
from ..program.members import SummedModels
from ..program.ratios import DerivedForecaster
from ..store.models import StoredModels

_RESERVED = ("np", "log2", "sum", "f", "MODELS", "PARAMETERS", "MEMBERS")
_OPERATIONS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power"}
_OPERATIONS |= {"min": "minimum", "max": "maximum"}
_HELPERS = '''

def _floats(*values):
    """Whole numbers would overflow, and have no negative powers."""
    return np.broadcast_arrays(*(np.asarray(value, dtype=float) for value in values))


def _bend(distance, knots, logarithms):
    """The factor by which a forecast follows the runs where its formula misses them."""
    x, knots = np.log(np.maximum(distance, 1e-30)), np.log(knots)
    slope = (logarithms[-1] - logarithms[-2]) / (knots[-1] - knots[-2])
    return np.exp(np.interp(x, knots, logarithms) + slope * np.maximum(x - knots[-1], 0))'''


def python_lines(models: StoredModels) -> Iterator[str]:
    """Names enter the module only as string literals, or reduced to letters and digits."""
    info, callpaths, metrics = models.info, models.callpaths.to_pylist(), models.column("metric").to_pylist()
    source = _Expressions(dict(zip(info.parameters, _identifiers(info.parameters), strict=True)))
    values, arguments = source.values(models), source.arguments
    titles = (f"{metric} {path.rpartition(SEPARATOR)[2]}" for path, metric in zip(callpaths, metrics, strict=True))
    functions = _identifiers(titles)
    yield f'"""{MARK}: one function per call path and metric. `MODELS[callpath, metric]` finds it.\n'
    yield 'Each gives the forecast for numbers or arrays. `extrap-pipeline predict` adds its interval.\n"""\n'
    yield f"# {printable(str(info.view))}\n\nimport numpy as np\nfrom numpy import log2\n"
    yield f"PARAMETERS = {tuple(source.names.values())!a}\n{_HELPERS}"
    if source.members:
        yield from ("\n\nMEMBERS = [", *(f"    lambda {arguments}: {value}," for value in source.members), "]")
    flags = models.column("flags").to_pylist()
    for function, path, metric, own_flags, value in zip(functions, callpaths, metrics, flags, values, strict=True):
        about = "; ".join([f"{with_unit(metric, info.metrics[metric].unit)} of {path}", *own_flags])
        yield f"\n\ndef {function}({arguments}):\n    {about!a}"
        if arguments:
            yield f"    [{arguments}] = _floats({arguments})"
        yield "    return np.nan" if Flag.THROTTLED.words in own_flags else f"    return {value}"
    yield "\n\nMODELS = {"
    for function, path, metric in zip(functions, callpaths, metrics, strict=True):
        yield f"    {(path, metric)!a}: {function},"
    yield "}"


class _Expressions:
    """Writes forecasts as expressions, and collects those of the members of sums."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self.names, self.arguments = names, ", ".join(names.values())
        self.members: list[str] = []

    def values(self, models: StoredModels) -> list[str]:
        """The expression of each model."""
        if not isinstance(models, SummedModels):
            return self._fitted(models)
        texts, metrics = np.empty(len(models), object), np.asarray(models.column("metric"))
        for name in models.metrics:
            own, forecaster = models.take(metrics == name), models.forecasters.get(name)
            if isinstance(forecaster, DerivedForecaster):
                texts[metrics == name] = self._derived(own, forecaster)
            else:
                texts[metrics == name] = self._fitted(own) if forecaster else self._summed(own)
        return list(texts)

    def _summed(self, models: SummedModels) -> list[str]:
        members, ranges = models.used
        own = self.values(members)
        offset = len(self.members)
        if ranges.count.max() > 1:
            self.members += own
        return [
            f"sum(f({self.arguments}) for f in MEMBERS[{offset + first}:{offset + first + count}])"
            if count > 1
            else own[first]
            for first, count in zip(ranges.first, ranges.count, strict=True)
        ]

    def _derived(self, models: StoredModels, forecaster: DerivedForecaster) -> list[str]:
        texts, (rows, operands) = self._fitted(models), forecaster.operands_of(models)
        values = {operand: self.values(own) for operand, own in operands.items()}
        parameters = {name: repr(value) for name, value in models.info.design.fixed.items()} | dict(self.names)

        def written(node: Node, place: int) -> str:
            if isinstance(node, float):
                return repr(node)
            if isinstance(node, Operand):
                return values[node][0 if node.path else place] if node in values else parameters[node.name]
            arguments = ", ".join(written(argument, place) for argument in node.arguments)
            return f"np.{_OPERATIONS.get(node.name, node.name)}({arguments})"

        for place, row in enumerate(rows):
            texts[row] = written(forecaster.expression.tree, place)
        return texts

    def _fitted(self, models: StoredModels) -> list[str]:
        formulas = models.table.select(["constant", "terms"]).to_pylist()
        return [self._forecast(*pair) for pair in zip(formulas, models.forecast_state, strict=True)]

    def _forecast(self, formula: Mapping[str, object], state: Floats) -> str:
        """The twin of the prediction of `modeling.forecast`."""
        names, bends = dict(self.names), ""
        for name, own in zip(self.names, state[layout.SHARED :].reshape(-1, layout.PER_PARAMETER), strict=True):
            first, last, start, stop, end = own[[layout.FIRST, layout.LAST, layout.START, layout.STOP, layout.END]]
            if min(-start, stop) < layout.UNBOUNDED:
                names[name] = f"np.clip({names[name]}, {float(start)}, {float(stop)})"
            if own[layout.INNER].any() or own[layout.OUTER].any():
                zero, level = float(layout.origin(first, last)), own[layout.INNER][-1]
                inner = (first - zero) * ((end - zero) / (first - zero)) ** layout.INNER_KNOTS
                knots = _listed(np.append(inner, (last - zero) * np.exp(layout.HORIZONS)))
                logarithms = _listed(np.r_[own[layout.INNER], level, level + own[layout.OUTER]])
                distance = f"{self.names[name]} + {-zero}" if zero else self.names[name]
                bends += f" * _bend({distance}, {knots}, {logarithms})"
        value = PYTHON.write(formula, names)
        if names and not formula["terms"]:
            value = f"np.full_like({next(iter(self.names.values()))}, {value})[()]"
        return f"({value}){bends}" if state[layout.SIGNED] else f"np.maximum({value}, 0){bends}"


def _listed(values: Floats) -> str:
    return f"[{', '.join(f'{value:.12g}' for value in values)}]"


def _identifiers(names: Iterable[str]) -> list[str]:
    """A distinct Python identifier, as close as can be, for each name."""
    taken, result = {*_RESERVED, *keyword.kwlist}, []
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
