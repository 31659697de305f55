"""What the gate found on one night, as a file in that night's store. The next night goes on from it."""

from __future__ import annotations

import hashlib
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..profile import Floats
from ..program.observations import Observed
from ..store import Store, files
from ..store.design import in_parameters, point_positions

CHANGES = ("worse", "accepted", "fixed", "better", "undecided", "added", "removed")
"""In the order in which they are listed. Only `worse` fails a night."""
REPORTED = pa.schema(
    {
        "callpath": pa.large_string(),
        "metric": pa.string(),
        "change": pa.string(),
        "kind": pa.string(),
        "first_night": pa.string(),
        "last_good_night": pa.string(),
        "ratio": pa.float64(),
        "effect": pa.float64(),
        "old_prediction": pa.float64(),
        "new_prediction": pa.float64(),
        "p_value": pa.float64(),
        "old_formula": pa.string(),
        "new_formula": pa.string(),
    }
)
_CARRIED = pa.schema(
    {
        "depends_on_scale": pa.bool_(),
        "reference": pa.list_(pa.float64()),  # at each point, the value before the change
        "pattern": pa.list_(pa.float64()),  # at each point, ln(new / old) when the change was found
        "tolerance": pa.float64(),  # the share of that pattern below which the change counts as undone
    }
)
SCHEMA = pa.unify_schemas([REPORTED, _CARRIED])

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordProvenance:
    """What a record was made from."""

    data_version: str
    view: str
    accepted: bool
    previous_night: str | None
    previous_digest: str | None
    baseline: list[str]  # the nights that it was held against
    parameters: list[str]
    points: list[list[float]]  # of the columns `reference` and `pattern`

    @property
    def digest(self) -> str:
        """Changes when this night's data or verdict, or those of a night before it, change."""
        text = repr((self.data_version, self.view, self.accepted, self.previous_digest))
        return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class NightRecord:
    """The series that differ from their baseline on one night. `table` has the columns of `SCHEMA`."""

    provenance: RecordProvenance
    table: pa.Table

    @classmethod
    def read(cls, store: Path, label: str) -> NightRecord | None:
        """The record in a store, or None if there is none. A damaged one is worked out again."""
        if not (file := _file(store, label)).exists():
            return None
        try:
            with files.reading_parquet(file) as source:
                provenance = source.description(lambda fields: RecordProvenance(**fields))
                return cls(provenance, source.read(use_threads=False).cast(SCHEMA))
        except files.DamagedFileError as error:
            log.warning("%s is damaged (%s), so that night is compared again.", file, error.cause)
            return None

    def write(self, path: Path, label: str) -> None:
        """Replace the record in a store."""
        with (
            Store.changing(path) as store,
            files.writing_parquet(_file(path, label), SCHEMA, asdict(self.provenance)) as file,
        ):
            file.write_table(self.table)
            store.confirm_lock()

    def rows(self, metric: str, change: str) -> pa.Table:
        """The rows of one metric with one change."""
        return self.table.filter(
            pc.and_(pc.equal(self.table["metric"], metric), pc.equal(self.table["change"], change))
        )

    def at_points(self, rows: pa.Table, column: str, like: Observed) -> Floats:
        """(S, M) the column `reference` or `pattern` of some rows, at the points of `like`. NaN at a new point."""
        names, points = self.provenance.parameters, self.provenance.points
        values = np.asarray(rows[column].combine_chunks().flatten(), dtype=float).reshape(len(rows), len(points))
        # A parameter that only one side lists had one value all along.
        common = [name for name in like.names if name in names]
        columns = point_positions(like.points_in(common), in_parameters(np.array(points), names, common))
        return np.pad(values, [(0, 0), (0, 1)], constant_values=np.nan)[:, columns]


def _file(store: Path, label: str) -> Path:
    """A store may be compared along each of its labels."""
    return store / f"changes.{label}.parquet"
