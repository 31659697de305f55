"""Extra-P's saved experiments: a ZIP archive with statistics per point and, on request, the raw values."""

from __future__ import annotations

import io
import math
import struct
import tokenize
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Floats, Samples
from extrap_pipeline.reader import Match, ReadOptions

from ..archives import open_zip, read_member
from .json_documents import entry_place, nested_entries
from .json_syntax import json_object, member
from .rows import MalformedError, RowCollector, name, number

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
        with open_zip(path, "Export the measurements as JSON Lines instead.") as archive:
            if _DOCUMENT not in archive.namelist():
                raise InputError(path, f"the archive has no {_DOCUMENT}", _SAVE_AGAIN)
            document = json_object(path, read_member(archive, _DOCUMENT).decode(errors="replace"))
            chosen = [key for key in _STATISTICS if options.columns.get(key) == "value"]
            try:
                return _read(path, document, _RawValues(archive), (*chosen, "mean")[0])
            except MalformedError as error:
                raise error.at(path, _DOCUMENT) from error


def _read(path: Path, document: dict[str, Any], raw: _RawValues, statistic: str) -> Samples:
    rows = RowCollector([name(item, "parameter") for item in member(document, "parameters", list)])
    summarized = False
    for callpath, metric, entries in nested_entries(document):
        names = callpath.partition(_START_OF_TAGS)[0], metric.partition(_START_OF_TAGS)[0]
        for index, entry in enumerate(entries, 1):
            try:
                point = rows.point(member(entry, "coordinate", list))
                values = raw.repetitions(entry)
                if values is None:
                    values = [number(member(entry, statistic))]
                    summarized |= entry.get("minimum") != entry.get("maximum")
                rows.add(*names, point, values)
            except MalformedError as error:
                raise error.at(path, entry_place(*names, index)) from error
    notes = []
    if summarized:
        notes.append(
            f"The experiment holds statistics in place of repetitions, so each point has one value, its {statistic}. "
            f"Choose with --column STATISTIC=value, from {', '.join(_STATISTICS)}."
        )
    metadata = {key: name(document[key], key) for key in ("Extra-P", "scaling") if document.get(key)}
    samples = rows.samples(path, notes)
    return replace(
        samples, metadata=metadata, summed=samples.metric.names if metadata.get("scaling") == "strong" else ()
    )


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
            array = self._array(*entry["values"])
        except (
            KeyError,
            TypeError,
            ValueError,
            OverflowError,
            SyntaxError,
            struct.error,
            tokenize.TokenError,
        ) as error:
            raise MalformedError(f"its raw values are damaged ({error})", _SAVE_AGAIN) from error
        with np.errstate(all="ignore"):
            runs = array.reshape(len(array), -1).mean(axis=1)
            agrees = np.isclose(runs.mean(), number(member(entry, "mean")), rtol=1e-9, atol=0, equal_nan=True)
        return runs.tolist() if agrees else None

    def _array(self, chunk: int, index: int) -> Floats:
        if chunk not in self._chunks:
            offsets, values = (read_member(self._archive, f"values/{chunk}.{part}") for part in ("indx", "vals"))
            self._chunks[chunk] = offsets, io.BytesIO(values)
        offsets, stream = self._chunks[chunk]
        stream.seek(struct.unpack_from("<Q", offsets, _SIGNATURE_BYTES + 8 * (1 + index))[0])
        if np.lib.format.read_magic(stream) != (1, 0):
            raise ValueError("an unknown version of NPY")
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        if dtype.kind not in "fiu" or math.prod(shape) < 1:
            raise ValueError(f"an array of {dtype} with the shape {shape}")
        flat = np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize), dtype)
        return flat.reshape(shape or 1, order="F" if is_fortran else "C").astype(np.float64)
