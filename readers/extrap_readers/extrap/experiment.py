"""Extra-P's saved experiments: a ZIP archive with statistics per point and, on request, the raw values."""

from __future__ import annotations

import io
import struct
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Floats, Samples
from extrap_pipeline.reader import Match, ReadOptions

from ..decoding import open_zip, read_member
from ..json_syntax import json_object, member
from ..rows import MalformedError, RowCollector, name, number
from .json_documents import nested_entries

_DOCUMENT = "experiment.json"
_STATISTICS = ("mean", "median", "minimum", "maximum")
_START_OF_TAGS = "\x03"
_SIGNATURE_BYTES = 16
_SAVE_AGAIN = "Save the experiment again with Extra-P 4."


class ExperimentReader:
    """Measurements only: the models in the file are left out, because they are fitted again."""

    description = "Extra-P's saved experiments (.extra-p)"

    def detect(self, path: Path, head: bytes) -> Match:
        if head.startswith(b"PK\x03\x04") and head[30:].startswith((_DOCUMENT.encode(), b"values/0.vals")):
            return Match.CONTENT
        return Match.NAME if path.suffix.lower() == ".extra-p" and path.is_file() else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        with open_zip(path, "Export the measurements as JSON Lines instead.") as archive, RowCollector(path) as rows:
            if _DOCUMENT not in archive.namelist():
                raise InputError(path, f"the archive has no {_DOCUMENT}", _SAVE_AGAIN)
            document = json_object(path, read_member(archive, _DOCUMENT).decode(errors="replace"))
            chosen = [key for key in _STATISTICS if options.columns.get(key) == "value"]
            return _read(rows, document, _RawValues(archive), (*chosen, "mean")[0])


def _read(rows: RowCollector, document: dict[str, Any], raw: _RawValues, statistic: str) -> Samples:
    metadata = {key: name(document[key], key) for key in ("Extra-P", "scaling") if document.get(key)}
    summarized = False
    for callpath, metric, entry in nested_entries(rows, document):
        point = rows.point(member(entry, "coordinate", list))
        values = raw.repetitions(entry)
        if values is None:
            values = [number(member(entry, statistic))]
            summarized |= entry.get("minimum") != entry.get("maximum")
        rows.add(callpath.partition(_START_OF_TAGS)[0], metric.partition(_START_OF_TAGS)[0], point, values)
    if summarized:
        rows.notes.append(
            f"The experiment holds statistics in place of repetitions, so each point has one value, its {statistic}. "
            f"Choose with --column STATISTIC=value, from {', '.join(_STATISTICS)}."
        )
    if document.get("scaling") == "strong":
        rows.notes.append("Extra-P already summed these values over all processes. Do not pass --scaling strong again.")
    return rows.samples(metadata=metadata)


class _RawValues:
    """What `--keep-values` stores: NPY arrays in `values/N.vals`, with their offsets in `values/N.indx`."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._chunks: dict[int, tuple[bytes, io.BytesIO]] = {}

    def repetitions(self, entry: dict[str, Any]) -> list[float] | None:
        """One value per run, averaged over its locations. None if they are absent or do not give the stored mean."""
        if entry.get("values") is None:
            return None
        try:
            array = np.atleast_1d(self._array(*entry["values"]))
            array = array.reshape(len(array), -1)
        except Exception as error:  # NumPy has no error type of its own for a damaged header.
            raise MalformedError(f"its raw values are damaged ({error})", _SAVE_AGAIN) from error
        with np.errstate(all="ignore"):
            runs = array.mean(axis=1)
            agrees = np.isclose(runs.mean(), number(member(entry, "mean")), rtol=1e-9, atol=0, equal_nan=True)
        return runs.tolist() if agrees else None

    def _array(self, chunk: int, index: int) -> Floats:
        if chunk not in self._chunks:
            offsets, values = (read_member(self._archive, f"values/{chunk}.{part}") for part in ("indx", "vals"))
            self._chunks[chunk] = offsets, io.BytesIO(values)
        offsets, stream = self._chunks[chunk]
        stream.seek(struct.unpack_from("<Q", offsets, _SIGNATURE_BYTES + 8 * (1 + index))[0])
        return np.lib.format.read_array(stream, allow_pickle=False).astype(float, casting="same_kind")
