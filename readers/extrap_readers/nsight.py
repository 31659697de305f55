"""The reader for the SQLite export of NVIDIA Nsight Systems.

An export holds the user's whole environment, so only events and their names are read, and no metadata. SQLite sorts and
joins the events in temporary files, so memory does not grow with their number.
"""

from __future__ import annotations

import re
import shlex
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import count, groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Metric, Profile
from extrap_pipeline.reader import Match, ReadOptions

from .decoding import read_bytes
from .sparse_profile import SparseRows, TreeBuilder, locations

NO_RANGE = "<no range>"

_SQLITE, _REPORT = b"SQLite format 3\0", b"NVIDIA Tegra Profiler Report"
_CUDA = "CUPTI_ACTIVITY_KIND_"
_MPI_KINDS = ("P2P", "COLLECTIVES", "START_WAIT", "OTHER")
# For each table of host events: the name or its id, the id that links a call to its GPU work, and which rows count.
_HOST_TABLES = {
    "NVTX_EVENTS": ("coalesce(text, textId)", "NULL", "eventType IN (59, 60)"),
    f"{_CUDA}RUNTIME": ("nameId", "correlationId", "1"),
    **{f"MPI_{kind}_EVENTS": ("textId", "NULL", "1") for kind in _MPI_KINDS},
}
_DIRECTIONS = {1: "HtoD", 2: "DtoH", 8: "DtoD", 9: "HtoH", 10: "PtoP", 11: "UVM HtoD", 12: "UVM DtoH", 13: "UVM DtoD"}
_COPY_NAME = " ".join(f"WHEN {kind} THEN '<gpu copy {words}>'" for kind, words in _DIRECTIONS.items())
# For each table of GPU work: the name or its id, and the bytes copied.
_GPU_TABLES = {
    f"{_CUDA}KERNEL": ("demangledName", "0"),
    f"{_CUDA}MEMCPY": (f"CASE copyKind {_COPY_NAME} ELSE '<gpu copy>' END", "bytes"),
    f"{_CUDA}MEMSET": ("'<gpu memset>'", "0"),
    f"{_CUDA}GRAPH_TRACE": ("'<gpu graph>'", "0"),
}
_THREAD_BITS = 24  # A global id has the thread in its lowest bits, and the process above them.
_VARYING = re.compile(r"(?:_pt[sd][sz])?_v\d{4,}$|, (?:seq|op_id) = \d+")  # CUDA's versions, and PyTorch's counters
_STEPS_PER_CHECK, _BYTES_PER_CHECK = 100_000, 1000
_LONGEST_VALUE = 2**24

Place = tuple[int, bool, bool, int]
"""The process, whether it is a GPU, whether it is not the main thread, and the thread or device. Locations sort so."""


class NsightReader:
    """One run, or one rank of it, per file. The call tree is made of NVTX ranges, MPI and CUDA calls, and GPU work."""

    description = "NVIDIA Nsight Systems, as from nsys export --type sqlite"

    def detect(self, path: Path, head: bytes) -> Match:
        if not head.startswith(_SQLITE):
            return Match.GUESS if head.startswith(_REPORT) else Match.NO
        try:
            with closing(_connect(path)) as database:
                return Match.CONTENT if "StringIds" in _tables(database) else Match.NO
        except (sqlite3.Error, UnicodeError):
            return Match.CONTENT if b"StringIds" in head else Match.NAME

    def read(self, path: Path, options: ReadOptions) -> Profile:
        export = f"Export it with: nsys export --type sqlite {shlex.quote(str(path.with_suffix('.nsys-rep')))}"
        if read_bytes(path, len(_REPORT)) == _REPORT:
            raise InputError(path, "It is a report in Nsight's own format", export)
        try:
            with closing(_connect(path)) as database:
                return _Trace(path, database).profile()
        except (sqlite3.Error, TypeError, ValueError) as error:
            is_full = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
            remedy = "Set TMPDIR to a folder with room." if is_full else export
            # SQLite's own message may quote what the file holds.
            cause = getattr(error, "sqlite_errorname", "a value of the wrong type")
            raise InputError(path, f"It cannot be read as an export of Nsight Systems ({cause})", remedy) from None


def _connect(path: Path) -> sqlite3.Connection:
    """Open a database without locking or writing it. Its views and triggers never run, and its work is bounded."""
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
    database.executescript("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
    database.set_authorizer(lambda _a, _b, _c, _d, view: sqlite3.SQLITE_DENY if view else sqlite3.SQLITE_OK)
    checks, most_checks = count(), path.stat().st_size // _BYTES_PER_CHECK
    database.set_progress_handler(lambda: next(checks) > most_checks, _STEPS_PER_CHECK)
    return database


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE rootpage > 0")}


class _Trace:
    """The sums of an export's events by call node and location."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self._path, self._database, self._tables = path, database, _tables(database)
        self._tree, self._name = TreeBuilder(path), cache(self._look_up)
        self._paradigms: dict[int, str] = {}
        # By location and node: the exclusive nanoseconds, the visits and the bytes.
        self._sums: dict[Place, dict[int, list[float]]] = defaultdict(lambda: defaultdict(lambda: [0, 0, 0]))

    def profile(self) -> Profile:
        self._database.execute("CREATE TEMP TABLE launch (process, id, node, PRIMARY KEY (process, id)) WITHOUT ROWID")
        self._database.executemany("INSERT OR REPLACE INTO launch VALUES (?, ?, ?)", self._host_events())
        for table in sorted(self._tables & _GPU_TABLES.keys()):
            self._add_gpu_work(table, *_GPU_TABLES[table])
        if not self._sums:
            raise InputError(self._path, "It has no CUDA, NVTX or MPI events", "Record with --trace=cuda,nvtx,mpi.")
        places = sorted(self._sums)
        cells = [(node, k, *sums) for k, place in enumerate(places) for node, sums in self._sums[place].items()]
        nodes, columns, nanoseconds, visits, copied = (np.array(column) for column in zip(*cells, strict=True))
        values = {("time", "s"): nanoseconds / 1e9, ("visits", ""): visits, ("bytes_copied", "B"): copied}
        metrics = [Metric(*key, SparseRows(nodes, columns, own, len(places))) for key, own in values.items()]
        ranks = np.unique([place[0] for place in places], return_inverse=True)[1]
        tree = self._tree.build()
        tree = replace(tree, paradigms=[self._paradigms.get(k, own) for k, own in enumerate(tree.paradigms or ())])
        return Profile(tree, metrics, locations(ranks.tolist(), [not place[1] for place in places]))

    def _look_up(self, name: object) -> str:
        if isinstance(name, int):
            (name,) = self._database.execute("SELECT value FROM StringIds WHERE id = ?", [name]).fetchone()
        return _VARYING.sub("", str(name or "<unnamed>"))

    def _host_events(self) -> Iterator[tuple[int, int, int]]:
        """Add the events of all threads. Yields the process, the correlation id and the node of each CUDA call."""
        selects = [
            f"SELECT globalTid, start, end, {order}, {name}, {link} FROM {table} WHERE end >= start AND {condition}"
            for order, (table, (name, link, condition)) in enumerate(_HOST_TABLES.items())
            if table in self._tables
        ]
        if selects:
            events = self._database.execute(" UNION ALL ".join(selects) + " ORDER BY 1, 2, 3 DESC, 4")
            for thread, own in groupby(events, itemgetter(0)):
                yield from self._nest(thread or 0, own)

    def _nest(
        self, thread: int, events: Iterator[tuple[int, int, int, int, object, int | None]]
    ) -> Iterator[tuple[int, int, int]]:
        """Each moment of a thread counts for the event that began last, or for `NO_RANGE` outside of all events."""
        process, number = divmod(thread, 1 << _THREAD_BITS)
        is_main = number == process % (1 << _THREAD_BITS)
        sums = self._sums[process, False, not is_main, number]
        stack: list[tuple[int, int]] = []  # the end and the node of each open event
        previous, first, last, covered = None, None, 0, 0
        for event in events:
            _, start, end, table, name, correlation = event
            if event == previous and table > 1:  # An MPI call has a row for each of its requests.
                continue
            overlap = 0
            while stack and (stack[-1][0] < end or stack[-1][0] <= start):
                closed, node = stack.pop()
                if closed > start:  # It overlaps this event without containing it, and so is cut short.
                    sums[node][0] -= closed - start - overlap
                    overlap = closed - start
            parent = stack[-1][1] if stack else -1
            node = self._tree.child(parent, self._name(name))
            if stack:
                sums[parent][0] -= end - start - overlap
            else:
                covered += end - start - overlap
            sums[node][0] += end - start
            sums[node][1] += 1
            stack.append((end, node))
            previous, first, last = event, start if first is None else first, max(last, end)
            if correlation is not None:
                self._paradigms[node] = "cuda"
                yield process, correlation, node
        if is_main and first is not None:
            sums[self._tree.child(-1, NO_RANGE)][0] += last - first - covered

    def _add_gpu_work(self, table: str, name: str, copied: str) -> None:
        """Each kernel or copy goes below the call that launched it. One that no call launched is a root."""
        process = f"coalesce(globalPid, 0) >> {_THREAD_BITS}"
        rows = self._database.execute(
            f"SELECT {process}, deviceId, coalesce(node, -1), {name}, total(end - start), count(*), total({copied}) "
            f"FROM {table} LEFT JOIN launch ON launch.process = {process} AND launch.id = +correlationId "
            "WHERE end >= start GROUP BY 1, 2, 3, 4"
        )
        for owner, device, parent, label, *values in rows:
            node = self._tree.child(parent, self._name(label))
            self._paradigms[node] = "cuda:gpu"
            sums = self._sums[owner, True, True, device]
            sums[node] = [earlier + value for earlier, value in zip(sums[node], values, strict=True)]
