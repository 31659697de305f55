"""Ad-hoc tables: CSV, TSV, aligned text, workbooks, Parquet and DataFrames, long or wide.

Each container becomes a `Sheet` of named columns. From there on all take the same way: cells to numbers and
text (`columns`), a role for each column (`roles`, `meanings`), one row per value (`melting`), and what may
be added up (`wholes`).
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import HEAD_BYTES, Match, ReadOptions

from ..decoding import read_bytes
from .detection import OTHER_WORKBOOKS, PARQUET, ZIP, detect_table, holds_records

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["TableReader"]


class TableReader:
    """A table with a header. The roles of its columns are inferred, unless `ReadOptions.columns` gives them."""

    description = "Tables: CSV, TSV, aligned text, xlsx, JSON records and Parquet"
    version = 4

    def detect(self, path: Path, head: bytes) -> Match:
        return detect_table(path, head)

    def read(self, path: Path, options: ReadOptions) -> Samples:
        from . import delimited, melting, typed

        head, suffix = read_bytes(path, HEAD_BYTES), path.suffix.lower()
        if suffix in OTHER_WORKBOOKS:
            raise InputError(path, f"{suffix} workbooks are not read", "Save the sheet as .xlsx or as CSV.")
        if head.startswith(PARQUET) or (head and suffix == ".parquet"):
            sheet = typed.read_parquet(path)
        elif head.startswith(ZIP) or (head and suffix == ".xlsx"):
            from .workbook import read_workbook

            sheet = read_workbook(path, options.sheet)
        elif holds_records(head):
            sheet = typed.read_records(path)
        else:
            sheet = delimited.read_delimited(path, options)
        return melting.to_samples(sheet, options)

    def read_frame(self, frame: pd.DataFrame, options: ReadOptions) -> Samples:
        """Read a DataFrame, which is left as it is. Named levels of its index count as columns."""
        from . import melting, typed

        return melting.to_samples(typed.frame_sheet(frame), options)
