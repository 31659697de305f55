"""Series modeled per second and core, beside Extra-P.

Extra-P is timed on its fitting alone, for a sample of the series. Ours is timed in the same way, and also as the whole
`model` command, with start-up, reading and writing.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import pyarrow as pa
import pyarrow.parquet as pq

from .harness import PEER, Figure, LeftOutError, ingested, refit, timed
from .inputs import REAL, REAL_SERIES, SYNTHETIC_SERIES, kept
from .outside import REAL_CASES, WITHOUT_REAL_CASES

PEER_SAMPLE = {1: 300, 2: 100, 3: 40}  # series, by their number of parameters: about two seconds of its time
SYNTHETIC_TARGETS = {1: 1000, 2: 400, 3: 300}
REAL_TARGETS = {1: 500, 2: 200}

_OUR_FIT = """
import sys, time
from extrap_pipeline.cli.startup import tune_process
tune_process()
from extrap_pipeline import modeling
from extrap_pipeline.core.settings import ModelSettings, View
from extrap_pipeline.store import Store
from extrap_pipeline.store.views import read_rows
series, settings = read_rows(Store.open(sys.argv[1]), View(), ["time"]).series(), ModelSettings()
start = time.perf_counter()
sample = modeling.MetricSample(series.values[: modeling.CALIBRATION_SERIES])
modeling.fit(series.points, series.values, settings, modeling.calibrate(series.points, [sample], settings))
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


def _peer_seconds_per_series(folder: Path, count: int, work: Path) -> float:
    """Extra-P on the first series of an input."""
    table = pa.Table.from_batches([next(pq.ParquetFile(folder / "series.parquet").iter_batches(50_000))])
    names = [name for name in table.column_names if name not in ("callpath", "repetition", "time")]
    rows = table.to_pylist()
    wanted = set(list(dict.fromkeys(row["callpath"] for row in rows))[:count])
    lines = (
        {"params": {n: row[n] for n in names}, "callpath": row["callpath"], "metric": "time", "value": row["time"]}
        for row in rows
        if row["callpath"] in wanted
    )
    (work / "sample.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return float(timed(PEER / "python", "-c", _PEER_FIT, work / "sample.jsonl").output.split()[-1]) / len(wanted)


def synthetic(work: Path) -> Iterator[Figure]:
    """For each number of parameters, the medians of three rounds in which the tools take turns."""
    for parameters, count in SYNTHETIC_SERIES.items():
        folder = kept(f"synthetic-{parameters}")
        store = ingested(folder, work)
        rounds = [
            (
                count / float(timed(sys.executable, "-c", _OUR_FIT, store).output),
                count / refit(store, "--jobs", 1).seconds,
                1 / _peer_seconds_per_series(folder, PEER_SAMPLE[parameters], work),
            )
            for _ in range(3)
        ]
        fit, command, peer = map(median, zip(*rounds, strict=True))
        title = f"Modeling {count:,} synthetic series in {_parameters(parameters)}, beside Extra-P"
        detail = f"{fit:,.0f} a second; Extra-P {peer:.0f}"
        yield Figure(title, fit / peer, "x", detail, at_least=SYNTHETIC_TARGETS[parameters])
        yield Figure("The same as a whole command", command / peer, "x", f"{command:,.0f} a second")


def real_in_one_parameter(work: Path) -> Iterator[Figure]:
    """The whole command on real series in one parameter."""
    yield _real(1, work)


def real_in_two_parameters(work: Path) -> Iterator[Figure]:
    """The whole command on real series in two parameters."""
    yield _real(2, work)


def _real(parameters: int, work: Path) -> Figure:
    """Each case has points of its own, and so a store of its own. The figure is the ratio of the summed times."""
    if not REAL_CASES.is_dir():
        raise LeftOutError(f"It needs real series. {WITHOUT_REAL_CASES}")
    own, peer = [], []
    for folder in (kept(f"real-{case}") for case in REAL[parameters]):
        own.append(refit(ingested(folder, work), "--jobs", 1).seconds / REAL_SERIES)
        peer.append(_peer_seconds_per_series(folder, PEER_SAMPLE[parameters], work))
    ratios = [theirs / ours for theirs, ours in zip(peer, own, strict=True)]
    title = f"The whole command on {REAL_SERIES:,} real series in {_parameters(parameters)}, beside Extra-P"
    detail = (
        f"{len(own) / sum(own):,.0f} a second; Extra-P {len(peer) / sum(peer):.0f}; "
        f"{min(ratios):.0f} to {max(ratios):.0f} x in {len(own)} cases"
    )
    return Figure(title, sum(peer) / sum(own), "x", detail, at_least=REAL_TARGETS[parameters])


def _parameters(count: int) -> str:
    return f"{count} parameter{'s' * (count > 1)}"
