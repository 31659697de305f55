"""`readers`: the formats that can be read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.terminal import table
from .shared.printout import (
    FormatOptions,
    Printout,
    records,
)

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


def terminal(output: FormatOptions) -> Printout:
    """List the formats that can be read.

    \b
    Example:
      extrap-pipeline readers --format json
    """
    rows = records(readers())
    cells = [[row["name"], row["package"], row["description"] or f"Broken: {row['problem']}"] for row in rows]
    notes = [" ".join(f"--reader-option {name}=...: {text}" for name, text in row["options"].items()) for row in rows]
    return Printout(table(["Reader", "Package", "Reads"], cells, notes=notes), rows)
