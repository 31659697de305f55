"""What an analysis returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Answer:
    """One row per finding, and the facts that hold for all rows, in the types of JSON."""

    table: pa.Table
    facts: dict[str, Any] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """The rows as a DataFrame, with the facts as its `attrs`. Nested columns hold plain lists and dicts."""
        import pandas as pd

        nested = [column.name for column in self.table.schema if pa.types.is_nested(column.type)]
        frame: pd.DataFrame = self.table.drop_columns(nested).to_pandas()
        for name in nested:
            cells = pd.Series(self.table[name].to_pylist(), dtype=object)
            frame.insert(self.table.schema.get_field_index(name), name, cells)
        frame.attrs = dict(self.facts.items())
        return frame
