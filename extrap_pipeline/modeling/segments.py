"""The segments of series that change their behaviour: their formulas, and their place in the forecast."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.pmnf import Formulas, Segments, layout
from ..profile import Floats, Indices
from .change_points import Cuts
from .design import SearchDesign
from .forecast import forecast
from .observations import Observations
from .stats.arrays import Mask


@dataclass(frozen=True)
class Pieces:
    """G segments, ordered by series and then by their start. Each is modeled as a series of its own."""

    series: Indices  # (G,)
    parameter: Indices  # (G,)
    inside: Mask  # (M, G) which measured points belong to it

    @classmethod
    def of(cls, design: SearchDesign, data: Observations, cuts: Cuts) -> Pieces:
        """The segments between `cuts`."""
        owner, nth = np.nonzero((np.diff(cuts.bounds, axis=0) > 0).T)
        series, parameter = cuts.series[owner], cuts.parameter[owner]
        level = np.array([axis.level_of for axis in design.axes])[parameter].T
        inside = (cuts.bounds[nth, owner] <= level) & (level < cuts.bounds[nth + 1, owner])
        return cls(series, parameter, inside & data.seen[:, series])

    @property
    def last(self) -> Indices:
        """The last segment of each series."""
        return np.flatnonzero(np.diff(self.series, append=-1))

    def total(self, values: Floats) -> Floats:
        """Add up `values` (..., G) for each series."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.series, prepend=-1)), axis=-1)

    def segments(self, design: SearchDesign, formulas: Formulas) -> Segments:
        """The segments with their `formulas`."""
        along = design.points[:, self.parameter]
        start, end = np.where(self.inside, along, np.inf).min(axis=0), np.where(self.inside, along, -np.inf).max(axis=0)
        return Segments(self.series, self.parameter, start, end, formulas)


def lead_in(state: Floats, segments: Segments, last: Indices) -> Floats:
    """The `state` (S, K) of the `last` segments' forecasts, with the inner table bent to follow the earlier segments.

    The last formula is held at its segment's start, and the table scales that to the earlier formulas at its knots.
    """
    state, each, k = state.copy(), np.arange(len(last)), segments.parameter[last]
    first = np.r_[0, last[:-1] + 1]
    axes = state[:, layout.SHARED :].reshape(len(last), -1, layout.PER_PARAMETER)
    own, start = axes[each, k], segments.start[last]
    own[:, layout.START] = own[:, layout.END] = start
    own[:, layout.INNER] = 0
    axes[each, k] = own

    zero = layout.origin(own[:, layout.FIRST], own[:, layout.LAST])[:, None]
    low, high = own[:, layout.FIRST, None] - zero, own[:, layout.END, None] - zero
    knots = zero + low * (high / low) ** layout.INNER_KNOTS
    at = np.repeat(axes[:, None, :, layout.LAST], len(layout.INNER_KNOTS), axis=1)
    at[each, :, k] = knots
    bare = forecast(segments.formulas[last], state, at).prediction
    wanted = bare.copy()
    for nth in range(int((last - first).max()) + 1):
        piece = np.minimum(first + nth, last)
        at[each, :, k] = np.clip(knots, segments.start[piece, None], segments.end[piece, None])
        reached = knots + 1e-9 * np.abs(knots) >= segments.start[piece, None]
        wanted = np.where(reached, segments.formulas[piece].evaluate(at), wanted)
    own[:, layout.INNER] = np.log(np.clip(wanted / np.where(bare == 0, np.inf, bare), 1e-9, 1e9))
    own[:, layout.INNER.stop - 1] = 0
    axes[each, k] = own
    return state
