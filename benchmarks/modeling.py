"""Series modeled per second and core.

Extra-P is timed on its fitting alone. Ours is timed in the same way, and also as the whole `model` command, with
start-up, reading and writing.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import pyarrow as pa

from .harness import PEER, Figure, Timing, ours, timed
from .series import REPETITIONS, noisy_series, stored

# parameters: (our series, Extra-P's sample, the target)
CASES = {1: (100_000, 1000, 500), 2: (20_000, 200, 100), 3: (10_000, 100, 100)}

_OUR_FIT = """
import sys, time
from extrap_pipeline import modeling
from extrap_pipeline.config import ModelSettings, View
from extrap_pipeline.store import Store
from extrap_pipeline.store.series import read_series
series, settings = read_series(Store.open(sys.argv[1]), View(), "time"), ModelSettings()
start = time.perf_counter()
calibration = modeling.calibrate(series.points, series.values[: modeling.CALIBRATION_SERIES], settings)
modeling.fit(series.points, series.values, settings, calibration)
print(time.perf_counter() - start)
"""
_PEER_FIT = """
import sys, time
from extrap.fileio.file_reader.jsonlines_file_reader import read_jsonlines_file
from extrap.modelers.model_generator import ModelGenerator
generator = ModelGenerator(read_jsonlines_file(sys.argv[1]))
start = time.perf_counter()
generator.model_all()
print(time.perf_counter() - start)
"""


def refit(store: Path, *options: object) -> Timing:
    """Time `model` on a store without models."""
    (store / "models" / "models.parquet").unlink(missing_ok=True)
    return ours("model", "--store", store, *options)


def _peer_seconds(table: pa.Table, work: Path) -> float:
    names = [name for name in table.column_names if name not in ("callpath", "repetition", "time")]
    rows = (
        {
            "params": {name: row[name] for name in names},
            "callpath": row["callpath"],
            "metric": "time",
            "value": row["time"],
        }
        for row in table.to_pylist()
    )
    (work / "sample.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return float(timed(PEER / "python", "-c", _PEER_FIT, work / "sample.jsonl").output.split()[-1])


def measure(work: Path) -> Iterator[Figure]:
    """For each number of parameters, the medians of three rounds in which the tools take turns."""
    for parameters, (count, sample, target) in CASES.items():
        table = noisy_series(count, parameters)
        store, part = stored(table, work), table[: sample * 5**parameters * REPETITIONS]
        rounds = [
            (
                count / float(timed(sys.executable, "-c", _OUR_FIT, store).output),
                count / refit(store, "--jobs", 1).seconds,
                sample / _peer_seconds(part, work),
            )
            for _ in range(3)
        ]
        fit, command, peer = map(median, zip(*rounds, strict=True))
        title = f"Modeling {count:,} series in {parameters} parameter{'s' * (parameters > 1)}, one core"
        yield Figure(title, fit / peer, "x", f"{fit:,.0f} a second; Extra-P {peer:.0f}", at_least=target)
        yield Figure("The same as a whole command", command / peer, "x", f"{command:,.0f} a second", at_least=target)
