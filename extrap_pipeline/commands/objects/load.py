"""`load`: stored models as objects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.options import STORE, option
from ...core.settings import DEFAULT_STORE, PathLike
from ..shared.query import SummingOptions
from ..shared.signature import takes

if TYPE_CHECKING:
    from .models import Models


class LoadOptions(SummingOptions):
    store: PathLike = option(*STORE, default=DEFAULT_STORE, kw_only=False)


@takes(LoadOptions)
def load(options: LoadOptions) -> Models:
    """Open the models of a store. Another slice or view than the stored one is fitted now, and is not stored."""
    from .models import Models

    return Models(options.rows(options.models()))
