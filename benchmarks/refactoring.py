"""The gate on real call trees that are refactored at random every night, with and without a regression."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import extrap_pipeline as ep

from .harness import Figure, LeftOutError
from .outside import CORPUS

_CALIPER = {"p": "@jobsize", "size": "@problem_size"}
SOURCES = {"caliper/lulesh-grid": _CALIPER, "caliper/lulesh-weak": _CALIPER, "cube/series/lulesh": None}
NIGHTS, NIGHTS_PER_STUDY, REPETITIONS, DRIFT = 100, 10, 3, 0.01
MOST_EDITS, LEAST_SHARE, SLOWDOWN = 4, 0.05, 1.3


@dataclass(frozen=True)
class Program:
    """A call tree, and which share of the work of each measured call path is done in each of its nodes."""

    scales: np.ndarray  # (M,)
    truth: np.ndarray  # (W, M) of the measured call paths
    deviations: np.ndarray  # (R, W) of each real run, as logarithms
    names: dict[int, str]
    callers: dict[int, int]  # -1 for a root
    work: dict[int, np.ndarray]  # (W,)

    @classmethod
    def read(cls, source: str, store: Path) -> Program:
        """The noise is that between repetitions, or where there are none that around a smooth surface."""
        ep.ingest(CORPUS / source, store=store, jobs=1, param=SOURCES[source])
        table = ep.measurements(store=store, metric="time")
        runs = table.pivot_table("value", ["param_size", "param_p", "repetition"], "callpath")
        runs = runs.loc[:, (runs > 0).all()]
        means = runs.groupby(["param_size", "param_p"]).mean()
        truth = means.loc[means.index[-1][0]]
        if len(runs) > len(means):
            residuals, fitted = np.log(runs / means).to_numpy(), len(means)
        else:
            x, y = np.log(means.index.to_list()).T
            terms = np.array([x**0, x, y, x * y, x**2, y**2]).T
            residuals, fitted = np.log(runs.to_numpy()) - terms @ np.linalg.lstsq(terms, np.log(runs))[0], 6
        deviations = residuals * np.sqrt(len(runs) / (len(runs) - fitted))
        paths = [tuple(path.split("->")) for path in runs]
        nodes = list(dict.fromkeys([*paths, *(path[:k] for path in paths for k in range(1, len(path)))]))
        names = {k: path[-1] for k, path in enumerate(nodes)}
        callers = {k: nodes.index(path[:-1]) if path[:-1] else -1 for k, path in enumerate(nodes)}
        work = dict(enumerate(np.eye(len(nodes), len(paths))))
        return cls(truth.index.to_numpy(), truth.to_numpy().T, deviations, names, callers, work)

    def path(self, node: int) -> str:
        caller = self.callers[node]
        return self.names[node] if caller < 0 else f"{self.path(caller)}->{self.names[node]}"

    def shares(self) -> np.ndarray:
        """Of each node in the largest run."""
        return np.array(list(self.work.values())) @ self.truth[:, -1] / self.truth[:, -1].sum()

    def refactored(self, rng: np.random.Generator) -> Program:
        """After a few edits that cost nothing. Half of them go to call paths in proportion to their time."""
        program = replace(self, names=dict(self.names), callers=dict(self.callers), work=dict(self.work))
        for _ in range(rng.integers(1, MOST_EDITS + 1)):
            node = rng.choice(list(program.work), p=0.5 * program.shares() + 0.5 / len(program.work))
            edit = rng.choice(["rename", "move", "wrap", "inline", "outline"])
            getattr(program, f"_{edit}")(int(node), rng)
        return program

    def regressed(self, rng: np.random.Generator) -> tuple[Program, int]:
        """With one large node slower, or steeper by one order from the smallest run on."""
        node = int(rng.choice(np.array(list(self.work))[self.shares() >= LEAST_SHARE]))
        factor = SLOWDOWN if rng.random() < 0.5 else self.scales / self.scales[0]
        none = np.zeros(len(self.truth))
        work = {k: np.r_[none, own] if k == node else np.r_[own, none] for k, own in self.work.items()}
        truth, deviations = np.r_[self.truth, self.truth * factor], np.tile(self.deviations, 2)
        return replace(self, truth=truth, deviations=deviations, work=work), node

    def night(self, rng: np.random.Generator) -> pd.DataFrame:
        """Each run deviates as one of the real runs did, upward or downward."""
        shape = len(self.scales), REPETITIONS
        noise = self.deviations[rng.integers(len(self.deviations), size=shape)] * rng.choice([-1, 1], (*shape, 1))
        values = self.truth.T[:, None] * np.exp(noise) * rng.normal(1, DRIFT) @ np.array(list(self.work.values())).T
        point, repetition, node = np.indices(values.shape).reshape(3, -1)
        paths = np.array(list(map(self.path, self.work)))[node]
        columns = {"callpath": paths, "p": self.scales[point], "repetition": repetition, "time": values.ravel()}
        return pd.DataFrame(columns).groupby(["callpath", "p", "repetition"], as_index=False).sum()

    def _rename(self, node: int, rng: np.random.Generator) -> None:
        self.names[node] = "".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 10))

    def _move(self, node: int, rng: np.random.Generator) -> None:
        own = self.path(node) + "->"
        if others := [other for other in self.work if not (self.path(other) + "->").startswith(own)]:
            self.callers[node] = int(rng.choice(others))

    def _wrap(self, node: int, rng: np.random.Generator) -> None:
        self.callers[node] = self._split(node, 1e-4, self.callers[node], rng)

    def _outline(self, node: int, rng: np.random.Generator) -> None:
        self._split(node, rng.uniform(0.1, 0.95), node, rng)

    def _inline(self, node: int, _: np.random.Generator) -> None:
        if (caller := self.callers[node]) >= 0:
            self.work[caller] = self.work[caller] + self.work.pop(node)
            self.callers.update({callee: caller for callee, own in self.callers.items() if own == node})

    def _split(self, node: int, share: float, caller: int, rng: np.random.Generator) -> int:
        new = len(self.names)
        self.callers[new], self.work[new], self.work[node] = (
            caller,
            share * self.work[node],
            (1 - share) * self.work[node],
        )
        self._rename(new, rng)
        return new


def _worse(frame: pd.DataFrame, study: Path, night: int) -> list[str]:
    changes = ep.run(frame, store=study, label={"night": night}, compare="night", jobs=1).changes
    return list(changes["callpath"][changes["change"] == "worse"])


def trials(programs: list[Program], nights: int, work: Path, seed: int = 0) -> Iterator[tuple[bool, bool]]:
    """For each night, whether it fails as it is, and whether it names the regression that a copy of it gets."""
    for night in range(nights):
        rng, (number, step) = np.random.default_rng([seed, night]), divmod(night, NIGHTS_PER_STUDY)
        study = work / f"study-{number}"
        if step == 0:
            program = programs[number % len(programs)]
            _worse(program.night(rng), study, 0)
        program = program.refactored(rng)
        slower, node = program.regressed(rng)
        copy = shutil.copytree(study, work / f"copy-{night}")
        named = _worse(slower.night(rng), copy, step + 1)
        is_named = any(slower.path(one) in named for one in (node, slower.callers[node]) if one >= 0)
        yield bool(_worse(program.night(rng), study, step + 1)), is_named


def measure(work: Path) -> Iterator[Figure]:
    """A seeded simulation through `run --compare`."""
    if not CORPUS.is_dir():
        raise LeftOutError("Set EXTRAP_CORPUS to the folder of public profiles.")
    programs = [Program.read(source, work / f"source-{k}") for k, source in enumerate(SOURCES)]
    failed, named = np.sum(list(trials(programs, NIGHTS, work)), axis=0).tolist()
    setting = f"three LULESH trees with their own noise, up to {MOST_EDITS} edits a night"
    yield Figure(f"Of {NIGHTS} refactored nights, those that fail", failed, "nights", setting, at_most=2)
    setting = f"a call path with {LEAST_SHARE:.0%} or more is {SLOWDOWN - 1:.0%} slower, or one order steeper"
    yield Figure(
        "Of the same with a regression, those that name it or its caller", named, "nights", setting, at_least=95
    )
