"""What an analysis returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..profile import Indices
from ..vocabulary import PARAMETER_PREFIX
from .calltree.callpaths import CallPaths

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Facts:
    """What holds for all rows of an answer about models, in the types of JSON. Each analysis adds its own."""

    view: str
    units: dict[str, str]  # of each metric in the answer
    largest_run: dict[str, float]


FactsType = TypeVar("FactsType", bound=Facts, covariant=True)
RowType = TypeVar("RowType", covariant=True)


@dataclass(frozen=True)
class Answer(Generic[FactsType, RowType]):
    """One row per finding. `row_type` is a dataclass of the columns that people are shown.

    The text of many call paths can be large. So they may be given as `paths`, beside `columns` that lack them.
    """

    columns: pa.Table
    facts: FactsType
    row_type: type[RowType]
    paths: CallPaths | None = None

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def table(self) -> pa.Table:
        """All columns, with the call paths as text."""
        return self.columns if self.paths is None else self.columns.add_column(0, "callpath", self.paths.text())

    def take(self, rows: Indices) -> Self:
        """The rows at these positions, with the facts of all."""
        paths = None if self.paths is None else self.paths.take(rows)
        return replace(self, columns=self.columns.take(rows), paths=paths)

    def has(self, column: str, *values: object) -> NDArray[np.bool_]:
        """Which rows have one of these values in a column."""
        if column == "callpath" and self.paths is not None:
            return self.paths.positions(CallPaths.parse(pa.array(values, pa.large_string()))) >= 0
        cells = self.columns[column]
        return np.asarray(pc.is_in(cells, pa.array(values, cells.type)), dtype=bool)

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        """Some of the rows, with the facts of all."""
        return self.take(np.flatnonzero(chosen))

    def sorted_by_largest(self, column: str) -> Self:
        """The rows from the largest value in a column to the smallest. Equal ones keep their order."""
        return self.take(np.asarray(pc.array_sort_indices(self.columns[column], "descending"), dtype=np.int64))

    def largest(self, column: str, most: int) -> Self:
        """So many rows with the largest absolute values in a column, in their present order."""
        size = np.nan_to_num(np.abs(np.asarray(self.columns[column], dtype=float)), nan=-1)
        return self.take(np.sort(np.argsort(-size, kind="stable")[:most]))

    def rows(self, most: int | None = None) -> list[RowType]:
        """The first rows as objects."""
        return [as_row(self.row_type, cells) for cells in self.take(np.arange(len(self))[:most]).table.to_pylist()]

    def frames(self) -> Iterator[pd.DataFrame]:
        """`frame` in pieces, each with a bounded amount of text."""
        parts = [] if self.paths is None else self.paths.slices()
        if len(parts) < 2:
            yield self.frame()
        else:
            yield from (self.take(np.arange(part.start, part.stop)).frame() for part in parts)

    def frame(self) -> pd.DataFrame:
        """The rows as a DataFrame, with the facts as its `attrs`. Nested columns hold plain lists and dicts."""
        import pandas as pd

        nested = [column.name for column in self.table.schema if pa.types.is_nested(column.type)]
        frame: pd.DataFrame = self.table.drop_columns(nested).to_pandas()
        for name in nested:
            cells = pd.Series(self.table[name].to_pylist(), dtype=object)
            frame.insert(self.table.schema.get_field_index(name), name, cells)
        frame.attrs = dict(asdict(self.facts).items())
        return frame


def as_row(row_type: type[RowType], cells: dict[str, Any]) -> RowType:
    """The cells that a dataclass has fields for. A field `point` takes the columns of all parameters.

    A field whose metadata names an `item` holds a list of that dataclass.
    """
    parameters = [name for name in cells if name.startswith(PARAMETER_PREFIX)]
    cells = {"point": {name.removeprefix(PARAMETER_PREFIX): cells[name] for name in parameters}, **cells}
    values = {}
    for field in fields(cast(Any, row_type)):
        if field.name in cells:
            item, cell = field.metadata.get("item"), cells[field.name]
            values[field.name] = [as_row(item, one) for one in cell or ()] if item else cell
    return row_type(**values)
