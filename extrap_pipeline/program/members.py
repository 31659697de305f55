"""Models that are sums of others, and which models each of them adds up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.calltree.tree import inverse
from ..modeling import Forecast
from ..profile import Floats, Indices
from ..store.models import StoredModels

Forecaster = Callable[[StoredModels, Floats], Forecast]
_Models = TypeVar("_Models", bound=StoredModels)


@dataclass(frozen=True)
class Ranges:
    """The members of G sums, each as a range in one list. Ranges may nest, as a callee's does in its caller's."""

    first: Indices
    count: Indices

    @classmethod
    def consecutive(cls, count: Indices) -> Ranges:
        """Ranges of these lengths, one after another."""
        return cls(count.cumsum() - count, count)

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, sums: slice | NDArray[Any]) -> Ranges:
        return Ranges(self.first[sums], self.count[sums])

    def reduce(self, values: NDArray[Any], operation: np.ufunc = np.add) -> NDArray[Any]:
        """(G, ...) the sum of each range of `values` (N, ...), or another reduction. No range may be empty."""
        result: NDArray[Any] = values[self.first]
        several = np.flatnonzero(self.count > 1)
        several = several[np.argsort(self.first[several], kind="stable")]
        bounds = np.column_stack([self.first[several], self.first[several] + self.count[several]]).ravel()
        padded = np.concatenate([values.T, values.T[..., :1]], axis=-1)  # so that a range may end behind the last
        with np.errstate(over="ignore", invalid="ignore"):
            result[several] = operation.reduceat(np.ascontiguousarray(padded), bounds, axis=-1).T[::2]
        return result

    def largest(self, values: Floats) -> Indices:
        """For each range, the position of its largest value."""
        order = np.argsort(-values, kind="stable")
        return np.asarray(order[self.reduce(inverse(order, len(order)), np.minimum)])

    def covered(self, size: int) -> NDArray[np.bool_]:
        """Which of `size` members lie in any range."""
        opened, closed = (np.bincount(ends, minlength=size + 1) for ends in (self.first, self.first + self.count))
        return (opened - closed).cumsum()[:-1] > 0

    def pairs(self) -> tuple[Indices, Indices]:
        """For each member of each sum, the position of the sum and that of the member."""
        owner = np.repeat(np.arange(len(self)), self.count)
        return owner, np.arange(len(owner)) + (self.first - (self.count.cumsum() - self.count))[owner]


@dataclass(frozen=True)
class SummedModels(StoredModels):
    """Models whose forecasts are the sums of those of their `members`. A row with one member is that member's model.

    The table has three more columns: `first_member`, `member_count`, and the `steadiness` of the interval.
    """

    members: StoredModels
    are_labels: bool = False  # the rows are kinds, regions or the program, of which the store has no series
    forecasters: Mapping[str, Forecaster] = field(default_factory=dict)  # for the metrics that are not added up

    @cached_property
    def used(self) -> tuple[StoredModels, Ranges]:
        """The members that these rows need, and the ranges among them."""
        ranges = Ranges(np.asarray(self.column("first_member")), np.asarray(self.column("member_count")))
        is_used = ranges.covered(len(self.members))
        if is_used.all():
            return self.members, ranges
        return self.members.take(is_used), Ranges(is_used.cumsum()[ranges.first] - 1, ranges.count)


def members_of(models: StoredModels) -> tuple[StoredModels, Ranges]:
    """The models that some models add up, and the range of each. One that is no sum is its own member."""
    if isinstance(models, SummedModels) and not models.forecasters.keys() & set(models.metrics):
        return models.used
    return models, Ranges.consecutive(np.ones(len(models), np.int64))


def by_metric(models: _Models) -> Iterator[tuple[str, Indices, _Models]]:
    """Each metric with its rows and their models."""
    for name in models.metrics:
        rows = np.flatnonzero(np.asarray(pc.equal(models.column("metric"), name)))
        yield name, rows, models if len(rows) == len(models) else models.take(rows)


def with_columns(table: pa.Table, **columns: pa.Array | NDArray[Any]) -> pa.Table:
    """A table in which these columns are replaced or added."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)
