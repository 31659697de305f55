"""`readers`: the formats that can be read."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def readers() -> pd.DataFrame:
    """The installed readers, each with its package, its own `options`, and its `problem` if it cannot be used."""
    import pandas as pd

    from ..ingest.plugins import installed, options_of

    rows = [
        {
            "name": plugin.name,
            "description": plugin.reader.description if plugin.reader else None,
            "package": plugin.package,
            "problem": plugin.problem or None,
            "options": {one.name: one.help for one in options_of(plugin.reader)},
        }
        for plugin in installed()
    ]
    return pd.DataFrame(rows)
