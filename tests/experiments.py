"""Small experiments with known answers, for the tests of several layers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run

SCALES = (2, 4, 8, 16, 32)


def write_runs(folder, name="mm.p{p}.r1", scales=SCALES, factor=1.0):
    """One Score-P run per scale, in which `main` costs 1 and `main->solve` costs `factor * 3p`."""
    for p in scales:
        write_run(Path(folder, name.format(p=p)), {"main": 1, "main->solve": factor * 3 * p}, processes=2)
    return Path(folder)


def write_series(file, functions, scales=SCALES, repetitions=1, noise=0.0, metric="time", seed=0):
    """JSON Lines of a function of `p` per call path, or of several parameters where `scales` holds dicts."""
    rng = np.random.default_rng(seed)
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


def modeled(store, truth, scales=SCALES, repetitions=3, noise=0.0, seed=0, metric="time"):
    """A store of the call paths `f0`, `f1` and so on, whose true values (call paths, scales) get relative noise."""
    truth = np.asarray(truth, dtype=float)
    values = truth[..., None] * np.exp(np.random.default_rng(seed).normal(0, noise, (*truth.shape, repetitions)))
    path, point, repetition = np.indices(values.shape).reshape(3, -1)
    names = np.array([f"f{k}" for k in range(len(truth))])
    columns = {"callpath": names[path], "p": np.array(scales)[point], "repetition": repetition, metric: values.ravel()}
    ep.run(pd.DataFrame(columns), store=store, jobs=1)
    return store


def random_functions(count, scales, seed):
    """The values (count, scales) of constants with one usual term each, which is absent in a sixth."""
    rng, p = np.random.default_rng(seed), np.array(scales, dtype=float)
    shapes = np.array([0 * p, np.log2(p), p**0.5, p, p * np.log2(p), p**2])[rng.integers(6, size=count)]
    shapes /= np.maximum(shapes.max(axis=1, keepdims=True), 1)
    return 10 ** rng.uniform(-3, 1, (count, 1)) * (1 + rng.uniform(1, 10, (count, 1)) * shapes)


def snapshot(folder):
    """Every file below a folder with its content."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
