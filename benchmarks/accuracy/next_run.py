"""Test `advise` on real cases: hide the larger runs, and reveal the one that it asks for.

    python -m benchmarks.accuracy.next_run

A case needs one parameter and six values of it. The two largest are hidden, and so is the target. Only a hidden run can
be revealed, so a run that is asked for between them counts as the next larger, and one beyond them as the last.

    larger          how often the advice is a larger run
    before, after   the error at the target, weighted by the call paths' true shares, without and with that run
    repeated        the same with one more copy of the largest run that was shown, in place of the advised one
    open            how often there is a question with two readings
    said, right     the stated probability that the run points to the right reading, and how often it did so
"""

from __future__ import annotations

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import extrap_pipeline as ep

from ..outside import REAL_CASES, WITHOUT_REAL_CASES
from .cases import MEASURED, Case, load_all
from .decisions import CAP, Score

HIDDEN, FEWEST_SHOWN = 2, 4


def error(case: Case, frame: pd.DataFrame) -> float:
    models = ep.fit(frame, column={case.parameter: "parameter"})
    found = models.predict({name: [value] for name, value in case.at.items()})
    found = found.set_index(found["callpath"].astype(str))["prediction"].reindex(case.true.index)
    return float(np.average(np.fmin(np.abs(np.log2(found / case.true)), CAP), weights=case.true))


def follow_advice(case: Case, store: Path) -> Score:
    name, frame = case.parameter, case.frame
    levels = np.unique(frame[name])
    shown = frame[frame[name] < levels[-HIDDEN]]
    ep.run(shown, column={name: "parameter"}, store=store, jobs=1)
    advice = ep.advise(case.at, store=store).set_index(f"param_{name}")
    result = {"larger": advice.index[0] > shown[name].max(), "before": error(case, shown)}
    revealed = levels[min(np.searchsorted(levels, advice.index[0] * 0.95), len(levels) - 1)]
    result["after"] = error(case, pd.concat([shown, frame[frame[name] == revealed]]))
    result["repeated"] = error(case, pd.concat([shown, shown[shown[name] == shown[name].max()]]))
    result["open"] = bool(advice.attrs["readings"])
    if result["open"] and result["larger"] and revealed in advice.index:
        run, question = advice.loc[revealed], advice.attrs["question"]
        now = case.medians().loc[question, revealed] ** 2 > run["expected_low"] * run["expected_high"]
        then = case.true[question] ** 2 > np.prod(advice.attrs["at_target"])
        result["said"], result["right"] = run["settles"], now == then
    return result


def scores(cases: list[Case]) -> pd.DataFrame:
    """One row for each case that has enough runs."""
    usable = [one for one in cases if len(one.at) == 1 and one.frame[one.parameter].nunique() >= HIDDEN + FEWEST_SHOWN]
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        return pd.DataFrame({case.name: follow_advice(case, Path(scratch, case.name)) for case in usable}).T.astype(
            float
        )


def main() -> None:
    logging.getLogger("extrap_pipeline").setLevel(logging.ERROR)
    for title, folder in ("measured", MEASURED), ("real", REAL_CASES):
        if not (cases := load_all(folder)):
            sys.exit(WITHOUT_REAL_CASES)
        table = scores(cases)
        print(f"{len(table)} {title} cases\n{table.agg(['mean', 'count']).round(2).to_string()}\n")


if __name__ == "__main__":
    main()
