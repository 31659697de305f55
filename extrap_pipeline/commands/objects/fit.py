"""`fit`: models of a table in memory."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...core.options import COLUMN, WHERE_READ, Assignments, LevelOptions, Point, TableFlags, option
from ...core.settings import IngestSettings, numbers_of
from ...errors import InputError, UsageError
from ..ingest import DataFrameLike
from ..model import FittingOptions
from ..shared.signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from .models import Models

log = logging.getLogger(__name__)


class FitOptions(FittingOptions, TableFlags, LevelOptions):
    frame: DataFrameLike | Mapping[str, Any] = option(
        "A DataFrame or a dict of arrays, with the columns that a CSV file would have.", is_argument=True, kw_only=False
    )
    column: Assignments = option(*COLUMN, default=None)
    where: Assignments = option(*WHERE_READ, default=None)
    param: Point = option("A parameter that the table lacks, such as n=50.", "NAME=VALUE", default=None)


@takes(FitOptions)
def fit(options: FitOptions) -> Models:
    """Model a table in memory, as `run` would, and write nothing.

    `fit({"p": [2, 4, 8, 16, 32], "time": [3, 5, 9, 17, 33]})` gives one model. A column `callpath` tells series apart,
    rows that agree in call path and parameters are repetitions, and `column={"n": "parameter"}` sets a column's role.
    """
    from ...fitting.stores import planned_models
    from ...ingest.frames import memory_store
    from ...program.storing import fit_program
    from .models import Models

    flags = {one.name: value for one in TableFlags.declared() if (value := getattr(options, one.name))}
    settings = IngestSettings(where=options.where, columns=options.column, flags=flags, given=options.param)
    try:
        store = memory_store(_as_frame(options.frame), settings)
    except InputError as error:
        raise UsageError(f"The table cannot be modeled: {error.reason}") from error
    view = options.view(numbers_of(options.where, store.parameters))
    wanted = planned_models(store, view, options.model_settings(), options.metric, options.callpath)
    models = fit_program(store, wanted, options.level)
    for hint in models.info.hints:
        log.warning("%s", hint)
    return Models(models)


def _as_frame(table: Any) -> pd.DataFrame:
    import pandas as pd

    try:
        return table if isinstance(table, pd.DataFrame) else pd.DataFrame(dict(table))
    except (ValueError, TypeError) as error:
        raise UsageError(f"`fit` takes a pandas DataFrame, or a dict of arrays of one length: {error}.") from error
