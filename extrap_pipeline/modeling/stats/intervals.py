"""The interval of a sum of forecasts."""

from __future__ import annotations

import numpy as np

from ...profile import Floats


def interval_of_sum(added: Floats, own: Floats) -> tuple[Floats, Floats]:
    """The ends around `added[0]`. Both arguments hold a prediction, a lower and an upper end along their first axis.

    `added` sums those of the terms, which is too wide unless all errors point one way. `own` comes from a model of the
    sum itself, which knows how errors cancel. Its interval is kept, is laid around the added prediction too with the
    same relative width, and is cut to the added ends.
    """
    with np.errstate(all="ignore"):
        moved = np.where((own[0] > 0) & (added[0] > 0), own[1:] * (added[0] / own[0]), own[1:] + added[0] - own[0])
    return np.maximum(np.fmin(own[1], moved[0]), added[1]), np.minimum(np.fmax(own[2], moved[1]), added[2])
