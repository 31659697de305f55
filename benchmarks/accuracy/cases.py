"""Cases with a known answer: some runs, and each series' value in a larger run that is hidden.

On disk a case is NAME.jsonl, the runs, and NAME.truth.json, the hidden point and its values.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

MEASURED = Path(__file__).with_name("measured")
COUNTS = ("p", "t")  # the cases' names for the numbers of processes and of threads

BUGGY_SHARE = 0.15  # of a case's series get a planted bug
BUG_REACH = 8.0  # their target is at least this many times the largest run
BUG_SIZES = (0.5, 1.0, 2.0)  # the bug over the rest of its series, in the largest run
BUG_GAPS = (1.0, 1.5, 2.0)  # the bug's exponent over that of the rest

LATENT_REACH = 32
LATENT_SHARES = (0.25, 0.5, 0.9)  # a latent bug's share of its series
LATENT_GAPS = (1, 2)  # its exponent over the program's


@dataclass(frozen=True)
class Case:
    """Runs, and the true values at one more point."""

    name: str
    frame: pd.DataFrame  # the columns are the parameters, `callpath` and `time`
    at: dict[str, float]
    true: pd.Series  # by call path

    @classmethod
    def load(cls, path: Path) -> Case:
        """The series get neutral names, so that none is taken for the total of the others."""
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        names = {name: f"main->f{k:04}" for k, name in enumerate(sorted({row["callpath"] for row in rows}))}
        frame = pd.DataFrame(
            {**row["params"], "callpath": names[row["callpath"]], "time": value}
            for row in rows
            for value in np.atleast_1d(row["value"])
        )
        truth = json.loads(path.with_suffix(".truth.json").read_text())
        return cls(path.stem, frame, truth["at"], pd.Series(truth["values"]).rename(names))

    @property
    def kind(self) -> str:
        """Whether the case is over `counts` of processes or threads, over a `size`, or over `several` parameters."""
        if len(self.at) > 1:
            return "several"
        return "counts" if self.parameter in COUNTS else "size"

    @property
    def parameter(self) -> str:
        """The first parameter."""
        return next(iter(self.at))

    @property
    def application(self) -> str:
        """Cases of one application are held out together."""
        return self.name.split("-")[0]

    def medians(self) -> pd.DataFrame:
        """One row for each series, and one column for each value of the first parameter."""
        return self.frame.pivot_table(index="callpath", columns=self.parameter, values="time", aggfunc="median")


def load_all(folder: Path) -> list[Case]:
    """The cases in a folder, which may be missing."""
    return [Case.load(path) for path in sorted(folder.glob("*.jsonl"))]


def with_planted_bugs(case: Case, seed: int = 0) -> Case | None:
    """The case with `c * x^a` added to some series. The noise and the misfit are real, and the growth is known.

    The truth lists only these series. At the target the bug is most of the value, and the rest is continued through
    the hidden run. A case with several parameters, fewer than five points or fewer than ten series gets none.
    """
    name, frame = case.parameter, case.frame.copy()
    if len(case.at) > 1 or frame[name].nunique() < 5 or len(case.true) < 10:
        return None
    rng = np.random.default_rng([seed, zlib.crc32(case.name.encode())])
    last, hidden = frame[name].max(), case.at[name]
    target = max(hidden, BUG_REACH * last)
    now = frame[frame[name] == last].groupby("callpath")["time"].mean()
    sizes, exponents, values = {}, {}, {}
    for path in rng.choice(now.index, max(2, round(BUGGY_SHARE * len(now))), replace=False):
        slope = np.clip(np.log(case.true[path] / now[path]) / np.log(hidden / last), -1, 2)
        exponents[path] = min(max(round(2 * slope) / 2, 0) + rng.choice(BUG_GAPS), 3)
        sizes[path] = now[path] * rng.choice(BUG_SIZES)
        values[path] = sizes[path] * (target / last) ** exponents[path] + case.true[path] * (target / hidden) ** slope
    own = frame["callpath"].isin(list(sizes))
    paths, noise = frame.loc[own, "callpath"], np.exp(0.02 * rng.standard_normal(own.sum()))
    frame.loc[own, "time"] += paths.map(sizes) * (frame.loc[own, name] / last) ** paths.map(exponents) * noise
    return Case(case.name, frame, {name: target}, pd.Series(values))


def with_latent_bugs(case: Case, seed: int = 0) -> Iterator[tuple[str, Case]]:
    """Copies of a case with one bug each, and its call path. They have no truth but that it leads at their target.

    The bug is under 5% of the largest run, and over half of the program at `LATENT_REACH` times that scale.
    """
    if len(case.at) > 1 or len(case.true) < 20:
        return
    name, rng = case.parameter, np.random.default_rng(zlib.crc32(case.name.encode()) + seed)
    last, hidden = case.frame[name].max(), case.at[name]
    now = case.medians()[last].dropna()
    slope = np.clip(np.log(case.true.sum() / now.sum()) / np.log(hidden / last), 0, 2)
    program = case.true.sum() * (LATENT_REACH * last / hidden) ** slope
    for gap in LATENT_GAPS:
        for share in LATENT_SHARES:
            size, exponent = now * share / (1 - share), round(2 * slope) / 2 + gap
            able = now.index[(size * LATENT_REACH**exponent >= program) & (size <= 0.05 * now.sum())]
            if len(able):
                path, frame = rng.choice(able), case.frame.copy()
                own = frame["callpath"] == path
                noise = np.exp(0.03 * rng.standard_normal(own.sum()))
                frame.loc[own, "time"] += size[path] * (frame.loc[own, name] / last) ** exponent * noise
                yield path, replace(case, frame=frame, at={name: LATENT_REACH * last})
