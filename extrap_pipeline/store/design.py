"""The design of an experiment: which parameters vary, and at which points it was measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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

    @property
    def fixed(self) -> dict[str, float]:
        """The parameters with one value."""
        columns = zip(self.names, self.full.T, strict=True)
        return {name: float(column[0]) for name, column in columns if (column == column[0]).all()}

    @property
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
        found = locate(list(points.T), self.full, len(points))
        return np.where((self.full[found] == points).all(axis=1), found, -1)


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
    """Where each point stands in `among`, or -1. Unlike the points of a design, those may repeat, in any order."""
    known = {tuple(point): k for k, point in enumerate(among.tolist())}
    return np.array([known.get(tuple(point), -1) for point in points.tolist()], np.int64)


def locate(columns: Sequence[Floats], points: Floats, rows: int) -> Indices:
    """For rows given column by column, their positions among sorted distinct points. Other rows get some position."""
    found, known = np.zeros(rows, np.int64), np.zeros(len(points), np.int64)
    for column, axis in zip(columns, points.T, strict=False):
        values, rank = np.unique(axis, return_inverse=True)
        prefixes, known = np.unique(known * len(values) + rank, return_inverse=True)
        key = found * len(values) + np.searchsorted(values, column)
        found = key if len(prefixes) == prefixes[-1] + 1 else np.searchsorted(prefixes, key)
        found = np.minimum(found, len(prefixes) - 1)
    return found
