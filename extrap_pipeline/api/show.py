"""`show`: the models with their quality."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.options import option
from .query import SummingOptions
from .signature import takes

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.listing import ModelList


class ShowOptions(SummingOptions):
    detail: bool = option("Add each point with its 95% t-interval.", default=False)


def execute(options: ShowOptions) -> ModelList:
    from ..analysis import listing

    return listing.show(options.series(), options.detail)


@takes(ShowOptions)
def show(options: ShowOptions) -> pd.DataFrame:
    """The models with their quality, in the order of the call tree. `detail` adds each point with its interval."""
    return execute(options).frame()
