"""Exports in the schema of Nsight Systems 2024.5, with the columns that hold events."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

RUNTIME = "CUPTI_ACTIVITY_KIND_RUNTIME"
_SCHEMA = f"""
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE TARGET_INFO_SYSTEM_ENV (name TEXT, value TEXT);
CREATE TABLE NVTX_EVENTS (start INTEGER, end INTEGER, globalTid INTEGER, text TEXT, textId INTEGER, eventType INTEGER);
CREATE TABLE {RUNTIME} (start INTEGER, end INTEGER, globalTid INTEGER, correlationId INTEGER, nameId INTEGER);
CREATE TABLE MPI_START_WAIT_EVENTS (start INTEGER, end INTEGER, globalTid INTEGER, textId INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
    start INTEGER, end INTEGER, globalPid INTEGER, correlationId INTEGER, demangledName INTEGER, deviceId INTEGER);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
    start INTEGER, end INTEGER, globalPid INTEGER, correlationId INTEGER, bytes INTEGER, deviceId INTEGER,
    copyKind INTEGER);
"""
Rows = Iterable[tuple]


def thread_id(process: int, thread: int) -> int:
    """A global id: the machine, the process and the thread."""
    return 1 << 48 | process << 24 | thread


def write_export(
    path: Path,
    *,
    ranges: Rows = (),
    calls: Rows = (),
    waits: Rows = (),
    kernels: Rows = (),
    copies: Rows = (),
    environment: str = "",
) -> Path:
    """Each row starts with the start, the end and a thread's id, and ends with a name or the bytes of a copy.

    Calls, kernels and copies have a correlation id in between.
    """
    ids = {environment: 0}

    def named(rows: Rows) -> Rows:
        return ((*row[:-1], ids.setdefault(row[-1], len(ids))) for row in rows)

    def on_gpu(rows: Rows) -> Rows:
        return ((start, end, thread >> 24 << 24, *rest) for start, end, thread, *rest in rows)

    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA synchronous = OFF;" + _SCHEMA)
        database.execute("INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('DeviceEnvironment', ?)", [environment])
        database.executemany("INSERT INTO NVTX_EVENTS VALUES (?, ?, ?, ?, NULL, 59)", ranges)
        database.executemany(f"INSERT INTO {RUNTIME} VALUES (?, ?, ?, ?, ?)", named(calls))
        database.executemany("INSERT INTO MPI_START_WAIT_EVENTS VALUES (?, ?, ?, ?)", named(waits))
        database.executemany("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, ?, ?, 0)", on_gpu(named(kernels)))
        database.executemany("INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (?, ?, ?, ?, ?, 0, 1)", on_gpu(copies))
        database.executemany("INSERT INTO StringIds VALUES (?, ?)", ((k, text) for text, k in ids.items()))
    return path
