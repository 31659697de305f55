"""Write `text/`: the same synthetic timings of `heat`, an invented stencil code, in each text format.

Run it as `python -m sample_profiles.make_text [FOLDER]`. There are three runs each at 4, 8, 16, 32 and 64 processes.
No program was measured: the exclusive seconds follow these functions, times 1% noise.

    main               0.5
    main->stencil      12
    main->reduce       0.2 + 0.1 log2(p)
    main->write        0.1 + 0.0005 p^2     small in each run, and the largest past 154 processes
"""

from __future__ import annotations

import json
import sys
import zipfile
from math import log2
from pathlib import Path

import numpy as np
import pandas as pd

SCALES = (4, 8, 16, 32, 64)
REPETITIONS = 3

Runs = dict[str, dict[int, list[float]]]


def true_costs(p: float) -> dict[str, float]:
    """The seconds of each call path without noise."""
    return {"main": 0.5, "main->stencil": 12, "main->reduce": 0.2 + 0.1 * log2(p), "main->write": 0.1 + 0.0005 * p**2}


def runs() -> Runs:
    """The repetitions by call path and number of processes."""
    random = np.random.default_rng(0)
    return {
        path: {p: (true_costs(p)[path] * random.normal(1, 0.01, REPETITIONS)).round(4).tolist() for p in SCALES}
        for path in true_costs(1)
    }


def long_table() -> pd.DataFrame:
    """One row per value."""
    rows = [
        (path, p, repetition, value)
        for path, points in runs().items()
        for p, values in points.items()
        for repetition, value in enumerate(values, 1)
    ]
    return pd.DataFrame(rows, columns=["callpath", "p", "repetition", "time [s]"])


def _extrap_text(data: Runs) -> str:
    lines = ["# Synthetic timings", "PARAMETER p", f"POINTS {' '.join(map(str, SCALES))}", "METRIC time"]
    for path, points in data.items():
        lines += ["", f"REGION {path}", *(f"DATA {' '.join(map(str, values))}" for values in points.values())]
    return "\n".join(lines)


def _nested(data: Runs, entry) -> dict[str, object]:
    measurements = {path: {"time": [entry(*pair) for pair in points.items()]} for path, points in data.items()}
    return {"parameters": ["p"], "measurements": measurements}


def _legacy(data: Runs) -> dict[str, object]:
    pairs = [[{"parameter_id": 1, "parameter_value": p}] for p in SCALES]
    return {
        "parameters": [{"id": 1, "name": "p"}],
        "callpaths": [{"id": key, "name": path} for key, path in enumerate(data, 1)],
        "metrics": [{"id": 1, "name": "time"}],
        "coordinates": [{"id": key, "parameter_value_pairs": pair} for key, pair in enumerate(pairs, 1)],
        "measurements": [
            {"coordinate_id": coordinate, "callpath_id": callpath, "metric_id": 1, "value": value}
            for callpath, points in enumerate(data.values(), 1)
            for coordinate, values in enumerate(points.values(), 1)
            for value in values
        ],
    }


def _lines(key: str, separator: str) -> str:
    records = (
        {key: {"p": p}, "callpath": path, "metric": "time", "value": value}
        for path, p, _, value in long_table().itertuples(index=False)
    )
    return "\n".join(json.dumps(record, separators=(separator, ": ")) for record in records)


def write_texts(folder: Path) -> None:
    """One file per text format."""
    data, table = runs(), long_table()
    wide = table.pivot(index=["p", "repetition"], columns="callpath", values="time [s]").add_suffix(" [s]")
    texts = {
        "long.csv": table.to_csv(index=False, lineterminator="\n"),
        "wide.tsv": wide.to_csv(sep="\t", lineterminator="\n"),
        "aligned.txt": "Synthetic timings of heat\n\n" + table.to_string(index=False, col_space=14),
        "extrap.txt": _extrap_text(data),
        "extrap.json": json.dumps(_nested(data, lambda p, values: {"point": [p], "values": values})),
        "extrap-legacy.json": json.dumps(_legacy(data)).replace("}, {", "},\n{"),
        "extrap.jsonl": _lines("params", ", "),
        "talpas.txt": _lines("parameters", "; "),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text.rstrip("\n") + "\n", encoding="utf-8", newline="\n")


def write_containers(folder: Path) -> None:
    """The same data in the formats that are not text. The experiment holds each point's mean."""
    long_table().to_excel(folder / "long.xlsx", index=False)
    long_table().to_parquet(folder / "long.parquet")
    with zipfile.ZipFile(folder / "heat.extra-p", "w", zipfile.ZIP_DEFLATED) as archive:
        document = _nested(runs(), lambda p, values: {"coordinate": [p], "mean": sum(values) / len(values)})
        archive.writestr("experiment.json", json.dumps(document))


if __name__ == "__main__":
    write_texts(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("text"))
