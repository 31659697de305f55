"""The nightly gate: how often it fails a quiet night, how often it finds a small regression, and what a night costs."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import extrap_pipeline as ep

from .generators import make_night
from .harness import KEPT, Figure, ours

CALLPATHS, SCALES, REPETITIONS = 2_000, np.array([32.0, 64, 128, 256, 512]), 3
NOISE, DRIFT, SLOWDOWN, SHARE = 0.03, 0.02, 1.15, 0.01
QUIET_NIGHTS, TRIALS, TRIAL_NIGHT = 100, 10, 6
PATTERN = "{night:label}/app.p{p}.r{rep}"


def true_values(rng: np.random.Generator) -> np.ndarray:
    """(call paths, scales) of a program whose first call path has `SHARE` of the time in the largest run."""
    growth = (SCALES / SCALES[-1]) ** rng.choice([0, 0.5, 1, 2], (CALLPATHS, 1))
    truth = 10 ** rng.uniform(-3, 0, (CALLPATHS, 1)) * (1 + rng.uniform(0, 5, (CALLPATHS, 1)) * growth)
    truth[0] *= truth[1:, -1].sum() * SHARE / (1 - SHARE) / truth[0, -1]
    return truth


def measured(truth: np.ndarray, rng: np.random.Generator, slow: bool, repetitions: int = REPETITIONS) -> np.ndarray:
    """(call paths, scales, repetitions) of one night. If it is `slow`, the first call path has regressed."""
    values = truth[..., None] * rng.normal(1, DRIFT) * rng.normal(1, NOISE, (*truth.shape, repetitions))
    values[0] *= SLOWDOWN if slow else 1
    return np.asarray(values)


def regressions(values: np.ndarray, store: Path, night: int) -> list[str]:
    """The call paths that the gate finds worse on a night with these values."""
    path, point, repetition = np.indices(values.shape).reshape(3, -1)
    columns = {"callpath": np.char.add("f", path.astype(str)), "p": SCALES[point], "repetition": repetition}
    frame = pd.DataFrame({**columns, "time": values.ravel()})
    changes = ep.run(frame, store=store, label={"night": night}, compare="night", jobs=1).changes
    assert changes is not None
    return list(changes["callpath"][changes["change"] == "worse"])


def alarms(work: Path) -> Iterator[Figure]:
    """A seeded simulation through `run --compare`. Each trial is a study of its own."""
    rng = np.random.default_rng(0)
    truth, setting = true_values(rng), f"{CALLPATHS:,} call paths, {NOISE:.0%} noise, {DRIFT:.0%} drift"
    failed = sum(bool(regressions(measured(truth, rng, False), work / "quiet", k)) for k in range(QUIET_NIGHTS))
    yield Figure(f"Of {QUIET_NIGHTS} quiet nights, those that fail", failed, "nights", setting, at_most=2)
    found = 0
    for trial in range(TRIALS):
        truth = true_values(rng)
        for night in range(1, TRIAL_NIGHT + 1):
            named = regressions(measured(truth, rng, night == TRIAL_NIGHT), work / f"trial-{trial}", night)
        found += "f0" in named
    work_done = f"Of {TRIALS} slowdowns by {SLOWDOWN - 1:.0%} of a call path with {SHARE:.0%} of the time, those found"
    yield Figure(work_done, found, "trials", f"on the first night, after {TRIAL_NIGHT - 1} quiet ones", at_least=9)


def long_study(work: Path) -> Iterator[Figure]:
    """The whole command on a tree of dated folders, with all its outputs. The year is built once, and kept."""
    both = _last_night(10, work), _last_night(365, KEPT / "year")
    early, late = np.median([[afresh() for afresh in both] for _ in range(5)], axis=0).tolist()
    yield Figure("Night 365 of a study over night 10", late / early, "x", f"{late:.2f} s and {early:.2f} s", at_most=2)


def _last_night(nights: int, folder: Path) -> Callable[[], float]:
    """Build a study, and give a function that adds its last night afresh and returns the CPU time."""
    runs, study = folder / "runs", folder / "study"
    outputs = ("--junit", folder / "out.xml", "--markdown", folder / "out.md", "--summary", folder / "out.json")
    command = ("run", runs, "--store", study, "--pattern", PATTERN, "--compare", "night", "--jobs", 1, *outputs)
    for night in range(1, nights + 1):
        if not (runs / f"{night:03}").exists():
            make_night.write_night(1 + night % 4, runs / f"{night:03}")  # the nights before its regression
    shutil.rmtree(study / f"night={nights:03}", ignore_errors=True)  # a kept study would have nothing new
    ours(*command)

    def afresh() -> float:
        shutil.rmtree(study / f"night={nights:03}")
        return ours(*command).cpu_seconds

    return afresh
