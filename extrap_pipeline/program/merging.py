"""The formula of a sum: its members' like terms are merged, and terms that never matter are folded into the others."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pyarrow as pa

from ..core.pmnf import Formulas
from ..core.pmnf.formulas import factor_values
from ..modeling.stats.arrays import TINY
from ..profile import Floats, Indices
from ..store.columns import dense
from ..store.design import point_positions
from ..store.models import ModelInfo
from .members import Ranges

MATTERS = 0.01
"""A term matters if it has this share of the sum anywhere from the largest run to the last of the `SCALES`."""
_AMONG_THE_RUNS = 0.1  # below the largest run, a share counts so much less
SCALES = np.array([2.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 8192.0, 65536.0])
FEWEST_TERMS, MOST_TERMS = 4, 12  # with the constant. Nothing is folded in a formula that is this short already.
_RIDGE = 1e-4  # keeps the coefficients near the merged ones where terms look alike
_TERMS_AT_ONCE = 2_000_000


def probes(info: ModelInfo) -> Floats:
    """(Q, P) where terms are weighed: along each parameter through the largest run, and along all together."""
    largest, smallest = np.array([*info.largest.values()]), info.design.points.min(axis=0)
    values = np.vstack([smallest, (smallest + largest) / 2, largest * SCALES[:, None]])
    lines = [np.where(moves, values, largest) for moves in np.eye(len(largest), dtype=bool)]
    return np.vstack([largest, *lines, values[: 6 if len(largest) > 1 else 0]])


def merged_formulas(members: Formulas, ranges: Ranges, points: Floats) -> Formulas:
    """The formulas of sums. `points` are those of `probes`."""
    coefficients = np.nan_to_num(np.column_stack([members.constant, members.coefficients]))
    exponents = np.pad(np.concatenate([members.poly, members.log], axis=2), [(0, 0), (1, 0), (0, 0)])
    used = coefficients != 0
    used[:, 0] = True
    each = exponents[used].round(9)
    shapes, shape_of = dense(point_positions(each, each))  # the first is the constant
    poly, log = np.split(each[shapes], 2, axis=1)
    basis = factor_values(points, poly[:, None], log[:, None]).prod(axis=-1)
    basis = np.where(np.isfinite(basis), basis, 0)
    offsets = np.append(0, used.sum(axis=1).cumsum())
    terms = Ranges(offsets[ranges.first], offsets[ranges.first + ranges.count] - offsets[ranges.first])
    cuts = np.flatnonzero(np.diff(terms.count.cumsum() // _TERMS_AT_ONCE)) + 1
    importance, parts = np.where((points < points[0]).any(axis=1), _AMONG_THE_RUNS, 1), []
    for start, stop in pairwise([0, *cuts, len(terms)]):
        owner, term = terms[start:stop].pairs()
        like = pa.array(owner * len(shapes) + shape_of[term]).dictionary_encode()
        owner, shape = np.divmod(np.asarray(like.dictionary), len(shapes))
        merged = np.bincount(np.asarray(like.indices), coefficients[used][term]).astype(float)
        parts.append(_as_formulas(*_folded(owner, shape, merged, basis, importance), poly, log))
    return Formulas.concatenate(parts)


def _folded(
    owner: Indices, shape: Indices, coefficient: Floats, basis: Floats, importance: Floats
) -> tuple[Indices, Floats]:
    """The shapes and coefficients (G, T) that remain of the terms of G sums. `owner` is sorted.

    The remaining coefficients are changed by least squares, so that they make up for the others at the probes.
    """
    by_owner = Ranges.consecutive(np.bincount(owner))
    values = np.nan_to_num(coefficient[:, None] * basis[shape])
    shares = np.nan_to_num(values / np.maximum(by_owner.reduce(np.abs(values)), TINY)[owner]) * importance
    weight = np.abs(shares).max(axis=1)
    place = np.empty(len(owner), np.int64)
    place[np.argsort(2 * owner - weight)] = np.arange(len(owner)) - by_owner.first[owner]
    kept = (place < FEWEST_TERMS) | ((weight >= MATTERS) & (place < MOST_TERMS))
    slots, size = (owner[kept], place[kept]), (len(by_owner), place[kept].max() + 1)
    shapes, coefficients, own = np.zeros(size, np.int64), np.zeros(size), np.zeros((*size, basis.shape[1]))
    shapes[slots], coefficients[slots], own[slots] = shape[kept], coefficient[kept], shares[kept]
    missing = by_owner.reduce(shares * ~kept[:, None])
    short = np.flatnonzero(missing.any(axis=1))
    normal = own[short] @ own[short].mT + _RIDGE * np.eye(size[1])
    coefficients[short] *= 1 + np.linalg.solve(normal, own[short] @ missing[short, :, None])[..., 0].clip(-0.9, 9)
    return shapes, coefficients


def _as_formulas(shapes: Indices, coefficients: Floats, poly: Floats, log: Floats) -> Formulas:
    """Shape 0 is the constant. The other terms go from the slowest growth to the fastest."""
    constant, coefficients = (coefficients * (shapes == 0)).sum(axis=1), coefficients * (shapes != 0)
    order = np.lexsort((shapes, log.sum(axis=1)[shapes], poly.sum(axis=1)[shapes], coefficients == 0))
    shapes, coefficients = np.take_along_axis(shapes, order, axis=1), np.take_along_axis(coefficients, order, axis=1)
    return Formulas(constant, coefficients, poly[shapes], log[shapes])
