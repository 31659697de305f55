"""The `.metric-db` files beside `experiment.xml`: for each thread, a dense matrix of call nodes by metrics."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Floats, Indices, Locations

from ..decoding import read_bytes
from ..sparse_profile import locations
from .dbfile import REMEDY

# group.program-rank-thread-host-pid-generation.metric-db
_FILE_NAME = re.compile(r"(?:(\d+)\.)?.*-(\d{6,9})-(\d{3,9})-[0-9a-f]+-\d+-\d+\.metric-db")
_MAGIC = b"HPCPROF-metricdb"
_HEADER = struct.Struct(">24xII")
_FIRST_GPU_STREAM = 500


def metric_db_files(folder: Path) -> dict[Path, tuple[int, int]]:
    """Each file with its rank and thread, in their order."""
    threads, groups = {}, set()
    for file in sorted(folder.glob("[!.]*.metric-db")):
        parts = _FILE_NAME.fullmatch(file.name)
        if parts is None:
            raise InputError(folder, f"The name of {file.name} gives no rank and thread", "Restore its original name.")
        threads[file] = int(parts[2]), int(parts[3])
        groups.add(parts[1])
    if len(groups) > 1:
        raise InputError(folder, f"It merges {len(groups)} measurements", "Run hpcprof on each of them alone.")
    return dict(sorted(threads.items(), key=lambda item: item[1]))


def thread_locations(threads: Sequence[tuple[int, int]]) -> Locations:
    """Locations from (rank, thread). hpcrun numbers GPU streams from 500, which shows as a gap below that number."""
    crowded = {rank for rank, thread in threads if thread == _FIRST_GPU_STREAM - 1}
    return locations([rank for rank, _ in threads], [t < _FIRST_GPU_STREAM or rank in crowded for rank, t in threads])


def read_metric_dbs(
    files: Sequence[Path], node_ids: Sequence[int], metric_ids: Sequence[str]
) -> tuple[Indices, Indices, Indices, Floats]:
    """The values that are not 0, after their places in `node_ids`, in `metric_ids` and in `files`."""
    if not all(re.fullmatch("[0-9]{1,9}", id_) for id_ in metric_ids) or not all(0 < k < 2**32 for k in node_ids):
        raise InputError(files[0].parent, "Its XML has a frame or a <MetricDB> without a valid id", REMEDY)
    rows, columns = np.array(node_ids, np.int64) - 1, np.array(list(map(int, metric_ids)))
    parts = []
    for thread, file in enumerate(files):
        matrix = _matrix(file)
        if rows.max(initial=-1) >= matrix.shape[0] or columns.max() >= matrix.shape[1]:
            raise InputError(file.parent, f"{file.name} lacks nodes or metrics that the XML lists", REMEDY)
        values = matrix[np.ix_(rows, columns)].astype(np.float64)
        nodes, metrics = np.nonzero(values)
        parts.append((nodes, metrics, np.full(len(nodes), thread), values[nodes, metrics]))
    nodes, metrics, threads, values = map(np.concatenate, zip(*parts, strict=True))
    return nodes, metrics, threads, values


def _matrix(file: Path) -> Floats:
    content = read_bytes(file)
    if not content.startswith(_MAGIC) or len(content) < _HEADER.size:
        raise InputError(file.parent, f"{file.name} has no metric-db header at byte 0", REMEDY)
    nodes, metrics = _HEADER.unpack_from(content)
    if len(content) < (size := _HEADER.size + 8 * nodes * metrics):
        raise InputError(file.parent, f"{file.name} is cut short at byte {len(content):,} of {size:,}", REMEDY)
    return np.frombuffer(content, ">f8", nodes * metrics, _HEADER.size).reshape(nodes, metrics)
