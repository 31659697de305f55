"""Small experiments with known answers, for the tests of several layers."""

import json
from pathlib import Path

import numpy as np

from sample_profiles.cube_writer import write_run

SCALES = (2, 4, 8, 16, 32)


def write_runs(folder, name="mm.p{p}.r1", scales=SCALES, factor=1.0):
    """One Score-P run per scale, in which `main` costs 1 and `main->solve` costs `factor * 3p`."""
    for p in scales:
        write_run(Path(folder, name.format(p=p)), {"main": 1, "main->solve": factor * 3 * p}, processes=2)
    return Path(folder)


def write_series(file, functions, scales=SCALES, repetitions=1, noise=0.0, metric="time"):
    """JSON Lines of a function of `p` per call path, or of several parameters where `scales` holds dicts."""
    rng = np.random.default_rng(0)
    points = [scale if isinstance(scale, dict) else {"p": scale} for scale in scales]
    rows = [
        {"params": point, "callpath": path, "metric": metric, "value": function(**point) * rng.normal(1, noise)}
        for path, function in functions.items()
        for point in points
        for _ in range(repetitions)
    ]
    with Path(file).open("a") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)
    return Path(file)


def snapshot(folder):
    """Every file below a folder with its content."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
