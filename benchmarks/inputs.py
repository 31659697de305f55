"""The benchmarks' generated inputs. Each is written once, and kept in `build/bench/inputs`."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .generators import make_cube, make_long_names, make_night, make_series
from .harness import KEPT
from .outside import REAL_CASES
from .series import noisy_series
from .text_reading import TABLE_ROWS, runs

REAL_SERIES = 50_000
REAL = {
    1: ("firedrake-poisson-weak", "gromacs-strong", "lulesh-weak", "mergesort-p", "sorts-size"),
    2: ("lulesh-cube", "lulesh-grid", "relearn"),
}
"""By their number of parameters: of each application with many series, the case with five or more points."""
SYNTHETIC_SERIES = {1: 100_000, 2: 20_000, 3: 10_000}
MILLION_INPUTS = 2  # that hold a million series


def _command(main: Callable[[list[object]], None], *options: object) -> Callable[[Path], None]:
    return lambda folder: main([folder, *options])


def _table(*options: object) -> Callable[[Path], None]:
    return lambda folder: make_series.main([folder / "series.parquet", *options])


def _synthetic(parameters: int, folder: Path) -> None:
    pq.write_table(noisy_series(SYNTHETIC_SERIES[parameters], parameters), folder / "series.parquet")


def _repeated(case: str, folder: Path, count: int = REAL_SERIES) -> None:
    """The series of a real case, again and again with 1% noise on each value."""
    lines = [json.loads(line) for line in (REAL_CASES / f"{case}.jsonl").read_text().splitlines()]
    rows = [(line, k, value) for line in lines for k, value in enumerate(line["value"], 1)]
    rows.sort(key=lambda row: row[0]["callpath"])
    names, series = np.unique([line["callpath"] for line, _, _ in rows], return_inverse=True)
    copies = -(-count // len(names))
    series = (np.arange(copies)[:, None] * len(names) + series).ravel()
    values = np.tile([value for _, _, value in rows], copies) * np.random.default_rng(0).normal(1, 0.01, len(series))
    columns = {
        "callpath": pa.DictionaryArray.from_arrays(series, [f"f{k}" for k in range(copies * len(names))]),
        **{f"param_{name}": np.tile([row[0]["params"][name] for row in rows], copies) for name in lines[0]["params"]},
        "repetition": np.tile([k for _, k, _ in rows], copies),
        "time": values,
    }
    pq.write_table(pa.table(columns).filter(series < count), folder / "series.parquet")


def _runs(repetitions: int, folder: Path) -> None:
    """One table per run, with the times of 50,000 call paths."""
    table = noisy_series(50_000)
    table = table.filter(table["repetition"].to_numpy() == 1)
    rng = np.random.default_rng(0)
    for p in np.unique(table["p"]):
        own = table.filter(table["p"].to_numpy() == p)
        for repetition in range(1, repetitions + 1):
            time = own["time"].to_numpy() * rng.normal(1, 0.02, len(own))
            (run := folder / f"app.p{p:.0f}.r{repetition}").mkdir()
            pq.write_table(pa.table({"callpath": own["callpath"], "time": time}), run / "timers.parquet")


def _millions(folder: Path) -> None:
    count = 1_000_000 // MILLION_INPUTS
    for k in range(10 * MILLION_INPUTS):
        make_series.main([folder / f"part-{chr(ord('a') + k)}.parquet", "--series", count, "--first", k * count])


def _time_and_visits(folder: Path) -> None:
    table = noisy_series(50_000)
    pq.write_table(table.append_column("visits", [np.full(len(table), 2000.0)]), folder / "series.parquet")


def _renamed(folder: Path) -> None:
    """Two versions of 100,000 series, with 1% noise between them. Every tenth call path has a new name."""
    old = noisy_series(50_000)
    old = old.append_column("visits", [np.full(len(old), 2000.0)])
    paths = old["callpath"].combine_chunks()
    names = paths.dictionary.to_pylist()
    names[::10] = [f"{path.rpartition('->')[0]}->g_{k + 10**6}" for k, path in enumerate(names[::10])]
    new = old.set_column(0, "callpath", pa.DictionaryArray.from_arrays(paths.indices, names))
    time = old["time"].to_numpy() * np.random.default_rng(0).normal(1, 0.01, len(old))
    pq.write_table(old, folder / "old.parquet")
    pq.write_table(new.drop_columns("time").append_column("time", [time]), folder / "new.parquet")


def _nights(folder: Path) -> None:
    for night in range(1, 11):
        make_night.write_night(1 + night % 4, folder / f"{night:03}")  # the nights before its regression


WRITERS: dict[str, Callable[[Path], None]] = {
    "cube-50": _command(make_cube.main, "--callpaths", 50),
    "cube-500": _command(make_cube.main),
    "cube-500-compressed": _command(make_cube.main, "--compress"),
    "cube-5000": _command(make_cube.main, "--callpaths", 5000),
    "cube-50000": _command(make_cube.main, "--callpaths", 50_000),
    "long-names": _command(make_long_names.main),
    "long-names-5000": _command(make_long_names.main, "--callpaths", 5000, "--repetitions", 2),
    "long-names-20000": _command(make_long_names.main, "--callpaths", 20_000, "--repetitions", 2),
    **{f"synthetic-{count}": partial(_synthetic, count) for count in SYNTHETIC_SERIES},
    **({"real-grid-5000": partial(_repeated, "lulesh-grid", count=5000)} if REAL_CASES.is_dir() else {}),
    **{f"real-{case}": partial(_repeated, case) for cases in REAL.values() for case in cases if REAL_CASES.is_dir()},
    "one-metric": _table("--series", 100_000),
    "many-metrics": _table("--series", 100_000, "--metrics", 1000),
    "one-repetition": _table("--series", 100_000, "--repetitions", 1),
    "full-grid": _table("--series", 10_000, "--parameters", 2),
    "scattered": _table("--series", 10_000, "--parameters", 2, "--scatter", 25, "--missing", 0.3),
    "three-parameters": _table("--series", 12_500, "--parameters", 3, "--repetitions", 1),
    "six-parameters": _table("--series", 100, "--parameters", 6, "--repetitions", 1),
    "runs-20": partial(_runs, 4),
    "runs-400": partial(_runs, 80),
    "ten-million": _millions,
    "time-and-visits": _time_and_visits,
    "renamed": _renamed,
    "nights": _nights,
    "csv": lambda folder: runs(TABLE_ROWS).to_csv(folder / "table.csv", index=False),
}


def kept(name: str) -> Path:
    """The folder of an input, which is written unless it is there."""
    folder = KEPT / "inputs" / name
    if not folder.exists():
        unfinished = folder.with_name(f"{name}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        WRITERS[name](unfinished)
        (unfinished / "truth.json").unlink(missing_ok=True)
        unfinished.rename(folder)
    return folder


def in_memory(name: str) -> Path:
    """`kept`, after reading it once, so that no tool waits for the disk."""
    read_bytes(folder := kept(name))
    return folder


def read_bytes(folder: Path) -> None:
    """Read all files below a folder, and do nothing with them."""
    buffer = bytearray(1 << 18)
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass
