"""The design of an experiment: which parameters vary, and at which points it was measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..core.calltree.callpaths import positions
from ..core.settings import View
from ..errors import StoreError, UsageError, listing, unknown_name
from ..profile import Floats, Indices
from ..vocabulary import counts_processes, counts_resources, is_size
from .folder import Store


@dataclass(frozen=True)
class Design:
    """The measured points of a store that a view lets through."""

    names: Sequence[str]  # of all parameters
    full: Floats  # (M, len(names)) sorted
    process_name: str | None = None

    @classmethod
    def of(cls, store: Store, view: View) -> Design:
        """Apply the view's slice. One that leaves no point is an error."""
        names, points = store.parameters, store.points
        for name in [*view.where, *filter(None, [view.processes])]:
            if name not in names:
                raise unknown_name("parameter", name, names)
        for name, value in view.where.items():
            column = points[:, names.index(name)]
            points = points[np.isclose(column, value, rtol=1e-12, atol=0)]
            if not len(points):
                measured = listing(f"{known:.12g}" for known in np.unique(column))
                raise UsageError(f"--where {name}={value:.12g} leaves no run. Measured values of {name}: {measured}.")
        return cls(names, points, view.processes)

    @property
    def parameters(self) -> list[str]:
        """The parameters that take several values. Only these are modeled."""
        return [name for name in self.names if name not in self.fixed]

    @cached_property
    def fixed(self) -> dict[str, float]:
        """The parameters with one value."""
        columns = zip(self.names, self.full.T, strict=True)
        return {name: float(column[0]) for name, column in columns if (column == column[0]).all()}

    @cached_property
    def points(self) -> Floats:
        """The points in the parameters that vary, shaped (M, P) and sorted."""
        return self.full[:, [self.names.index(name) for name in self.parameters]]

    @property
    def process_parameter(self) -> str | None:
        """The parameter that counts processes.

        It is the one named so, or one with a usual name, or the only one that varies unless that is a size.
        """
        usual = sorted(filter(counts_processes, self.names), key=lambda name: name in self.fixed)
        only = [name for name in self.parameters if len(self.parameters) == 1 and not is_size(name)]
        return self.process_name or next(iter(usual + only), None)

    @property
    def resource_parameter(self) -> str | None:
        """The modeled parameter that counts processes, or else one that counts nodes, threads or the like."""
        usual = self.process_parameter
        return usual if usual in self.parameters else next(filter(counts_resources, self.parameters), None)

    def is_named_as_resource(self, name: str) -> bool:
        """Whether the name itself or --processes says that a parameter counts resources. Else that is a guess."""
        return counts_resources(name) or name == self.process_name

    def processes(self) -> Floats:
        """The number of processes at each point."""
        if self.process_parameter is None:
            raise UsageError(
                "The input has one value per process, so a sum needs the number of processes. "
                f"Name its parameter with --processes; there are: {listing(self.names) or '(none)'}."
            )
        return self.full[:, self.names.index(self.process_parameter)]

    def position(self, points: Floats) -> Indices:
        """Where each of these points, given in all parameters, stands in the design; -1 if it is sliced away."""
        return point_positions(points, self.full)


def in_parameters(points: Floats, names: Sequence[str], wanted: Sequence[str]) -> Floats:
    """Of points in the parameters `names`, the columns of those that some models have."""
    if not set(wanted) <= set(names):
        raise StoreError("The store's parameters have changed since it was modeled. Run `extrap-pipeline model`.")
    return points[:, [names.index(name) for name in wanted]]


def largest(points: Floats) -> int:
    """The position of the largest of these points: the one that stands highest in all parameters together."""
    height = np.zeros(len(points))
    for column in points.T:
        values, rank = np.unique(column, return_inverse=True)
        height += rank / max(len(values) - 1, 1)
    return int(np.flatnonzero(height >= height.max() - 1e-9)[-1])


def point_positions(points: Floats, among: Floats) -> Indices:
    """Where each point first stands in `among`, or -1."""
    if not points.shape[1]:
        return np.full(len(points), 0 if len(among) else -1)
    return positions(_as_keys(points), _as_keys(among))


def _as_keys(points: Floats) -> pa.Array:
    """The bytes of each point as one value. Adding 0 gives -0 the bytes of 0."""
    numbers = np.add(points, 0.0, dtype=float, order="C")
    return pa.Array.from_buffers(pa.binary(8 * points.shape[1]), len(points), [None, pa.py_buffer(numbers)])
