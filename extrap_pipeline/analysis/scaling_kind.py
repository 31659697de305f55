"""Whether the runs scale weakly or strongly, from the evidence that a store holds."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.settings import Scaling, View
from ..errors import UsageError
from ..profile import Floats
from ..program import totals
from ..store.models import StoredModels
from ..store.views import read_rows
from ..vocabulary import Kind, counts_resources, counts_threads, key_of
from . import cores
from .scaling_line import ScalingLine

_SIZE = re.compile(r"size$|(?:^|_)n?(?:elements|cells|atoms|particles|dofs?|unknowns|zones)(?:_per_|$)|^n[xyz]?$")
_OTHER_SIZE = re.compile("block|batch|tile|chunk|message|msg|buffer|cache|mem|heap|stack|page|type|group|team|step")
_OF_ONE_PROCESS = re.compile("local|_per_")
_OF_ALL_PROCESSES = re.compile("global|total|input|atoms|dof|unknowns")
_WORK = re.compile(r"^(?:visits|calls)$|flop$|flop_count|^papi_(?:[dfs]p_ops|fp_ins|tot_ins)$|^instructions$")
_WORD = re.compile(r"(?<![a-z])(weak|strong)(?:scal|(?![a-z]))")
_LONGEST_WORDS = 40  # longer metadata are paths and command lines, which may name anything
_LEAST_WORK = 1000  # fewer calls count steps or phases, which stay the same under either kind of scaling
_STAYS, _CHANGES = 0.05, 0.2  # exponents of the count; the edge of a cube that grows with it has 1/3
_CLEAR_FALL, _DEEP_FALL, _NOISE = 0.9, 0.5, 1.02
_STEADY_RUNS = 5  # so many times seldom fall one after another by chance


class ScalingClue(NamedTuple):
    """A kind of scaling, and a clause that says what speaks for it."""

    scaling: Scaling
    reason: str


def kind_of_scaling(line: ScalingLine) -> ScalingClue:
    """What all evidence along a line says. Where there is none, or it disagrees, the user is asked."""
    times = line.times(line.known)[0]
    has_fallen = bool(times.min() < _CLEAR_FALL * times[0])
    found = [*_sizes(line, has_fallen), *_work(line, has_fallen), *_words(line.parts), *_falling(times)]
    kinds = {evidence.scaling: evidence for evidence in reversed(found)}
    if len(kinds) == 1:
        return found[0]
    cause = "Nothing in the runs tells whether they solve the same problem."
    if kinds:
        cause = f"It looks like weak scaling, as {kinds['weak'].reason}, and like strong, as {kinds['strong'].reason}."
    raise UsageError(
        f"{cause} Add --scaling strong if all runs solve one problem, or --scaling weak if it grows with {line.name}."
    )


def _falling(times: Floats) -> Iterator[ScalingClue]:
    steps = times[1:] / times[:-1]
    is_steady = len(times) >= _STEADY_RUNS and (steps < 1).all() and _NOISE * times[-1] < times[0]
    if is_steady or ((steps < _NOISE).all() and times[-1] < _CLEAR_FALL * times[0]):
        yield ScalingClue("strong", "the time falls throughout")
    elif times.min() < _DEEP_FALL * times[0]:
        yield ScalingClue("strong", "the time falls to less than half")


def _sizes(line: ScalingLine, has_fallen: bool) -> Iterator[ScalingClue]:
    """A size may be a parameter, a metric or metadata. One that stays counts only if none changes."""
    parts, design, store = line.parts, line.parts.info.design, line.parts.store

    def is_size(name: str) -> bool:
        key = key_of(name)
        return bool(_SIZE.search(key)) and not (_OTHER_SIZE.search(key) or counts_resources(key) or name == line.name)

    keys = {key for source in store.sources.values() for key in source.metadata}
    sizes = {key: cores.stated(parts, key) for key in sorted(filter(is_size, keys))}
    sizes |= {name: _measured(parts, name) for name in filter(is_size, store.metrics)}
    sizes |= {name: design.full[:, design.names.index(name)] for name in filter(is_size, design.names)}
    exponents = {name: _exponent(line, values) for name, values in sizes.items()}
    changes = any(abs(exponent) > _CHANGES for exponent in exponents.values())
    for name, exponent in exponents.items():
        if exponent > _CHANGES:
            yield ScalingClue("weak", f"{name} grows with {line.name}")
        elif exponent < -_CHANGES:
            yield ScalingClue("strong", f"{name} shrinks as {line.name} grows")
        elif abs(exponent) < _STAYS and not changes:
            if _OF_ONE_PROCESS.search(key_of(name)):
                yield ScalingClue("weak", f"{name} stays the same")
            elif has_fallen or _OF_ALL_PROCESSES.search(key_of(name)):  # a bare `size` may be that of one process
                yield ScalingClue("strong", f"{name} stays the same")


def _work(line: ScalingLine, has_fallen: bool) -> Iterator[ScalingClue]:
    """Counts per process outside communication. Where the time falls and they stay, they count steps and not work."""
    if counts_threads(line.name):
        return
    computing = line.parts.take(np.asarray(totals.kinds(line.parts)) != Kind.MPI.value)
    for name in line.parts.store.metrics:
        if _WORK.search(key_of(name)) and len(computing):
            counts = _measured(computing, name, only_own=True)
            exponent = _exponent(line, counts)
            if exponent < -_CHANGES:
                yield ScalingClue("strong", f"the count of {name} per process falls")
            elif exponent > -_STAYS and not has_fallen and counts[line.runs].min() >= _LEAST_WORK:
                yield ScalingClue("weak", f"the count of {name} per process does not fall")


def _words(parts: StoredModels) -> Iterator[ScalingClue]:
    """The names of the inputs from their common folder down, and their short metadata."""
    sources = list(parts.store.sources.values())
    above = Path(os.path.commonpath([Path(source.path).absolute() for source in sources])).parent
    texts = {os.path.relpath(source.path, above) for source in sources}
    texts |= {text for source in sources for text in source.metadata.values() if len(text) <= _LONGEST_WORDS}
    said = {word for text in texts for word in _WORD.findall(text.lower())}
    if len(said) == 1:  # with both words, the input holds both kinds
        yield ScalingClue(said.pop(), "the input says so")


def _measured(models: StoredModels, metric: str, only_own: bool = False) -> Floats:
    """(M,) at each point of the design, a metric's sum over all call paths or those of the models, per run."""
    view = replace(models.info.view, reduce=View.reduce, inclusive=False)
    rows = read_rows(models.store, view, [metric], models.paths if only_own else None)
    points = len(rows.design.points)
    runs = np.unique(rows.repetition * points + rows.point) % points
    return np.bincount(rows.point, rows.value, points) / np.maximum(np.bincount(runs, minlength=points), 1)


def _exponent(line: ScalingLine, values: Floats) -> float:
    """The power of the count that values (M,) follow along the line. NaN unless all its runs have one."""
    own = values[line.runs]
    if len(own) < 2 or not (own > 0).all():
        return np.nan
    return float(np.polyfit(np.log(line.counts), np.log(own), 1)[0])
