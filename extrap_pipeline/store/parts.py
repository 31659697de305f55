"""Cutting a store into parts that fit in memory and can be worked on independently.

The cuts depend on the data alone. Each part comes with a sample of its whole metric, so that batch statistics are
the same however the work is divided and whichever call paths were selected.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ..config import View
from ..errors import UsageError
from ..execution import Executor
from ..profile import Indices
from . import callpaths
from .folder import Store
from .series import Rows, Series, read_outline, read_rows

PART_ROWS = 1_000_000
_PACKED_ROWS = 200_000
_SAMPLE_CELLS = 20_000_000
_ROWS_READ_PER_SECOND = 5e6


@dataclass(frozen=True)
class Batch:
    """The series of one metric in one part, all over the same points."""

    metric: str
    points: Indices  # their positions in the design
    sample: Series
    blocks: Iterator[Series]


@dataclass(frozen=True)
class Part:
    """Some small metrics whole, or some call paths of a large one."""

    store: Store
    view: View
    metrics: Sequence[str]
    sample_size: int
    rows: int  # about as many as it has
    callpaths: pa.Array | None = None  # None for all
    survey: tuple[Indices, Series] | None = field(default=None, repr=False)  # a large metric's points and sample

    def batches(self) -> Iterator[Batch]:
        """Read the part."""
        rows = read_rows(self.store, self.view, self.metrics, self.callpaths if self.survey else None)
        for metric in self.metrics:
            own = rows.of_metric(metric)
            if len(own.value):
                points, sample = self.survey or (own.measured(), _sample_of(own, self.sample_size))
                if self.callpaths is not None and not self.survey:
                    own = own.take((callpaths.positions(own.callpaths, self.callpaths) >= 0)[own.callpath])
                yield Batch(metric, points, sample, own.blocks(points))


def cut_into_parts(
    store: Store, view: View, metrics: Sequence[str], globs: Sequence[str], sample_size: int, executor: Executor
) -> list[Part]:
    """Parts that hold the chosen metrics and call paths, in the order of both."""
    sizes = {name: info.rows for name, info in store.metrics.items() if name in metrics}
    chosen = None
    if globs:
        paths = read_outline(store, view, list(sizes))[0]
        chosen = paths.filter(callpaths.select(paths, globs))
    large = [Part(store, view, [name], sample_size, rows, chosen) for name, rows in sizes.items() if rows > PART_ROWS]
    seconds = sum(part.rows for part in large) / _ROWS_READ_PER_SECOND
    pieces = iter(executor.map(_survey, large, "Sampling", seconds))
    parts: list[Part] = []
    for name, rows in sizes.items():
        if rows > PART_ROWS:
            parts += next(pieces)
        elif parts and not parts[-1].survey and parts[-1].rows + rows <= _PACKED_ROWS:
            parts[-1] = replace(parts[-1], metrics=[*parts[-1].metrics, name], rows=parts[-1].rows + rows)
        else:
            parts.append(Part(store, view, [name], sample_size, rows, chosen))
    if not parts:
        raise UsageError("No measurement fits the selection. Widen --metric, --callpath or --where.")
    return parts


def _survey(whole: Part) -> list[Part]:
    paths, points = read_outline(whole.store, whole.view, whole.metrics)
    if not len(paths):
        return []
    sampled = read_rows(whole.store, whole.view, whole.metrics, paths.take(_spread(len(paths), whole.sample_size)))
    step = -(-len(paths) // -(-whole.rows // PART_ROWS))
    whole = replace(whole, rows=whole.rows * step // len(paths), survey=(points, _first_block(sampled, points)))
    if whole.callpaths is not None:
        paths = paths.filter(callpaths.positions(paths, whole.callpaths) >= 0)
    # A slice is copied, since pickling it would send the whole array to each worker.
    return [replace(whole, callpaths=pa.concat_arrays([paths[k : k + step]])) for k in range(0, len(paths), step)]


def _sample_of(rows: Rows, size: int) -> Series:
    present, chosen = rows.present(), np.zeros(len(rows.callpaths), bool)
    chosen[present[_spread(len(present), size)]] = True
    return _first_block(rows.take(chosen[rows.callpath]), rows.measured())


def _first_block(rows: Rows, points: Indices) -> Series:
    return next(rows.blocks(points, _SAMPLE_CELLS)) if len(rows.value) else rows.series(points)


def _spread(count: int, size: int) -> Indices:
    """Up to `size` of `count` positions. Steps of the golden ratio cannot fall in with a period of the call tree."""
    if count <= size:
        return np.arange(count)
    return np.unique((np.arange(size) * 0.6180339887498949 % 1 * count).astype(np.int64))
