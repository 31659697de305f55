"""Series modeled per second and core. Ours is the whole `model` command; Extra-P's is its fitting alone."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from .harness import PEER, Figure, Timing, median_of, ours, timed
from .series import REPETITIONS, noisy_series, stored

# parameters: (our series, Extra-P's sample, the target)
CASES = {1: (100_000, 1000, 500), 2: (20_000, 200, 100), 3: (10_000, 100, 100)}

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
    """One figure for each number of parameters."""
    for parameters, (count, sample, target) in CASES.items():
        table = noisy_series(count, parameters)
        store = stored(table, work)
        rate = count / median_of(lambda store=store: refit(store, "--jobs", 1)).seconds
        peer_rate = sample / _peer_seconds(table[: sample * 5**parameters * REPETITIONS], work)
        yield Figure(
            f"Modeling {count:,} series in {parameters} parameter{'s' * (parameters > 1)}, one core",
            rate / peer_rate,
            "x",
            f"{rate:,.0f} a second; Extra-P {peer_rate:.0f}",
            at_least=target,
        )
