"""`measurements`: the measured values."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from ..core.options import SelectionOptions, StoreOptions, ViewOptions
from .signature import takes
from .stores import store_of

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.listing import MeasurementList

log = logging.getLogger(__name__)


class MeasurementsOptions(StoreOptions, SelectionOptions, ViewOptions):
    pass


def execute(options: MeasurementsOptions) -> MeasurementList:
    from ..analysis import listing
    from ..program import loading
    from ..store import Store
    from ..store.derived import view_notes

    view, store = options.view(options.where), Store.open(store_of(options))
    view = loading.with_stored_series(store, view)
    answer = listing.measurements(store, view, options.metric, options.callpath)
    for note in view_notes(store, view, list(answer.facts.units)):
        log.warning("%s", note)
    return answer


@takes(MeasurementsOptions)
def measurements(options: MeasurementsOptions) -> pd.DataFrame:
    """One row per run, call path and metric, with the derived metrics and the groups of the stored models."""
    return execute(options).frame()
