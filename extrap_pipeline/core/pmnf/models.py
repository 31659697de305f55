"""Fitted models of a batch of series: what the modeler returns and the store keeps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntFlag, auto

import numpy as np
from numpy.typing import NDArray

from .formulas import Floats, Formulas


class Flag(IntFlag):
    """Reasons to treat a model with care."""

    TOO_FEW_POINTS = auto()
    NOISY_REPETITIONS = auto()
    POOR_FIT = auto()
    MISSING_POINTS = auto()
    SEGMENTED = auto()
    FORECAST_DEPARTS_FROM_FORMULA = auto()
    GROWTH_UNCERTAIN = auto()
    PARAMETERS_CONFOUNDED = auto()
    GROWTH_BEYOND_SEARCH_SPACE = auto()
    ASSUMED_SHAPE = auto()
    DOUBTFUL_LAST_STEP = auto()
    CONCURRENT = auto()  # it runs only beside the main threads, so it is no part of the wall-clock time
    IMBALANCED = auto()  # its slowest process takes much of the wall-clock time, and the average one far less
    THROTTLED = auto()  # the profiler stopped timing it, so it has no forecast
    INCLUDES_THROTTLED = auto()  # it holds the rest of the time of such a callee

    @property
    def words(self) -> str:
        """The flag as users see it and the store keeps it, such as `too few points`."""
        return str(self.name).lower().replace("_", " ")


@dataclass(frozen=True)
class Segments:
    """The G segments of those series that have several, ordered by series and then by `start`."""

    series: NDArray[np.int64]  # (G,) row of the model
    parameter: NDArray[np.int64]  # (G,) the parameter along which behaviour changes
    start: Floats  # (G,) its first measured value in the segment
    end: Floats  # (G,) its last one
    formulas: Formulas

    @classmethod
    def none(cls, parameters: int) -> Segments:
        """No series is segmented."""
        rows, values = np.zeros(0, np.int64), np.zeros(0)
        return cls(rows, rows, values, values, Formulas.constants(values, parameters))

    @classmethod
    def concatenate(cls, parts: Sequence[Segments]) -> Segments:
        """The segments of several parts that share no series, ordered by series."""
        names = "series", "parameter", "start", "end"
        series, *others = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
        order = np.argsort(series, kind="stable")
        parameter, start, end = (column[order] for column in others)
        return cls(series[order], parameter, start, end, Formulas.concatenate([part.formulas for part in parts])[order])


@dataclass(frozen=True)
class Fits:
    """S models. For a segmented series, `formulas` holds the last segment and the errors cover all segments."""

    formulas: Formulas
    runner_up: Formulas  # the best formula of another growth; its constant is NaN where there is no such doubt
    segments: Segments
    rss: Floats  # (S,)
    adjusted_r2: Floats  # (S,) NaN where there are too few points to say
    smape: Floats  # (S,) in percent, 0 to 200
    points: NDArray[np.int64]  # (S,) how many points were measured
    flags: NDArray[np.int64]  # (S,) bits of `Flag`
    forecast: Floats  # (S, K) what `modeling.forecast` needs besides the formula; K depends on P alone
    outgrow_probability: Floats  # (S,) of growing faster than the whole program; NaN for a formula taken for granted
    growth_bounds: Floats  # (S, P, 2, 2) the lower and upper end of the leading growth, as (poly, log); NaN likewise

    def __len__(self) -> int:
        return len(self.formulas)

    def put(self, rows: slice | NDArray[np.int64], other: Fits) -> None:
        """Overwrite some `rows`. Segments are left alone."""
        for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            if isinstance(mine, Formulas):
                mine.put(rows, theirs)
            elif isinstance(mine, np.ndarray):
                mine[rows] = theirs

    def replaced(self, rows: NDArray[np.int64], other: Fits) -> Fits:
        """These models, used up, with some `rows` replaced by models that have no segments."""
        self.put(rows, other)
        kept = ~np.isin(self.segments.series, rows)
        return replace(self, segments=Segments(*(column[kept] for column in vars(self.segments).values())))
