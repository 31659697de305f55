"""`load`: stored models as objects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.options import STORE, option
from ..core.settings import DEFAULT_STORE, PathLike
from .query import SummingOptions
from .signature import takes

if TYPE_CHECKING:
    from .model_objects import Models


class LoadOptions(SummingOptions):
    store: PathLike = option(*STORE, default=DEFAULT_STORE, kw_only=False)


@takes(LoadOptions)
def load(options: LoadOptions) -> Models:
    """Open the models of a store. Another slice or view than the stored one is fitted now, and is not stored."""
    from .model_objects import Models

    return Models(options.series())
