"""A study that is judged night by night, with the noise of `make_night`: 2% in each value and 1% in each night."""

import numpy as np
import pandas as pd

import extrap_pipeline as ep

P = np.array([8.0, 16, 32, 64, 128])
BASE = {
    "main": 0.5,
    "main->solve": 20,
    "main->solve->MPI_Allreduce": 0.2 * np.log2(P),
    "main->halo": 0.3 * P**0.5,
    "main->io": 1 + 0.01 * P,
}


def changed(program=BASE, **names):
    """The program with some regions renamed, or with their times multiplied, or without them for None."""
    result = {}
    for path, value in program.items():
        regions, edit = path.split("->"), names.get(path.split("->")[-1], 1)
        path = "->".join(names[name] if isinstance(names.get(name), str) else name for name in regions)
        if edit is not None:
            result[path] = value if isinstance(edit, str) else value * edit
    return result


def worse_in(changes):
    return list(changes["callpath"][changes["change"] == "worse"])


class Nights:
    def __init__(self, store, seed=0, noise=0.02):
        self.store, self.night, self.rng, self.noise = store, 0, np.random.default_rng(seed), noise

    def frame(self, program=BASE, scales=slice(None), metric="time"):
        """Three runs at each scale. A value of NaN was not measured."""
        truth = np.array([value + 0 * P for value in program.values()])[:, scales] * self.rng.normal(1, 0.01)
        values = truth[..., None] * self.rng.normal(1, self.noise, (*truth.shape, 3))
        path, point, repetition = np.indices(values.shape).reshape(3, -1)
        columns = {"callpath": np.array(list(program))[path], "p": P[scales][point], "repetition": repetition}
        return pd.DataFrame({**columns, metric: values.ravel()}).dropna()

    def run(self, program=BASE, **options):
        """The next night's changes, as {call path: (change, first night)}."""
        self.night += 1
        options = {"store": self.store, "label": {"night": self.night}, "compare": "night", "jobs": 1, **options}
        self.changes = ep.run(self.frame(program) if isinstance(program, dict) else program, **options).changes
        rows = () if self.changes is None else self.changes.itertuples()
        return {row.callpath: (row.change, int(row.first_night)) for row in rows}

    def worse(self, *programs, **options):
        """The regressions of each of these nights."""
        found = [self.run(program, **options) for program in programs]
        return [[path for path, (change, _) in night.items() if change == "worse"] for night in found]

    def alike(self, old, new, **options):
        """The gate's changes between two nights, after a check that `diff` and `history` have the same regressions."""
        self.worse(old, new, **options)
        gate = worse_in(self.changes)
        self.diff = ep.diff(self.store / "night=1", self.store / "night=2", **options)
        assert worse_in(self.diff) == worse_in(ep.history(self.store, **options)) == gate
        return gate
