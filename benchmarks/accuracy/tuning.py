"""Fit the modeler's table of constants to the real cases, and score it with whole applications held out.

    python -m benchmarks.accuracy.tuning [--kind counts|size] [--write]

Each constant is tried one step above and below its value in `START`. A parabola through the three losses gives its best
value, which a penalty holds near the start. Each application is then scored with the table that the cases of all other
applications give. `--write` stores the table that all cases give. Cases in several parameters are scored, not fitted.
"""

from __future__ import annotations

import argparse
import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from extrap_pipeline.modeling import design, tuned

from ..outside import REAL_CASES, WITHOUT_REAL_CASES
from .cases import load_all
from .score import compared, scores
from .trials import Trial

KINDS = ("counts", "size")
START = {
    "ageing": (1.18, 1.4),
    "designed": (3, 1.5),
    "gentler": (2, 6),
    "steeper": (2, 5),
    "steeper_term": (2, 0.8),
    "with_constant": (0.7, 0.7),
    "cache": (0, 0.1),
    "device": (0, 0.12),
    "shared_bend": (0, 0.5),
    "explained_away": (0, 1),
    "emerging": (0.3, 0.6),
    "emerging_share": (0.6, 0.7),
    "emerging_spread": (0.3, 0.18),
    "emerging_gap": (1.6, 1.25),
    "lone_step": (0.95, 0.85),
    "bandwidth": (0.14, 0.05),
    "base_bandwidth": (0.3, 0.25),
    "future_walk": (3.2, 1.5),
    "future_jump": (0.6, 0.52),
    "future_bend": (0.26, 0.26),
    "future_down": (0.4, 0.35),
    "future_steep": (1.15, 1.03),
    "outgrow_spread": (0.3, 0.32),
}
"""Round values for counts and for sizes. They, and the `tails`, were chosen with all real cases in view."""
SHARES = ("with_constant", "emerging", "emerging_share", "lone_step")  # a step changes their odds
STEP, SHORT_STEPS = 1.5, {"ageing": 1.1, "emerging_gap": 1.25, "future_steep": 1.15}
WEIGHTS = pd.Series(
    {
        "error": 1,
        "too_high": 0.15,
        "interval": 0.4,
        "interval_50": 0.2,
        "planted": 0.75,
        "planted_interval": 0.05,
        "found": -0.4,
        "brier": 0.2,
    }
)
"""What the relative change of each figure adds to the loss."""
PENALTY = 0.02  # for the square of a constant's steps from its start


def moved(name: str, value: float, steps: float) -> float:
    shift = steps * np.log(SHORT_STEPS.get(name, STEP))
    return float(f"{expit(logit(value) + shift) if name in SHARES else value * np.exp(shift):.3g}")


def use(kind: str, steps: dict[str, float]) -> None:
    """Give the modeler the start values for one kind of parameter, moved by so many steps."""
    for name, start in START.items():
        values, column = list(tuned.TABLE[name]), KINDS.index(kind)
        values[column] = moved(name, start[column], steps.get(name, 0))
        tuned.TABLE[name] = tuple(values)
    design._design.cache_clear()  # designs keep their priors


def probe(kind: str, trials: list[Trial]) -> dict[tuple[str, int], pd.DataFrame]:
    """The figures of each case at the start, under the key ("", 0), and with each constant a step away."""
    found = {}
    for name, step in [("", 0), *((name, step) for name in START for step in (-1, 1))]:
        if name and not START[name][KINDS.index(kind)]:  # the mechanism is not used for this kind
            found[name, step] = found["", 0]
            continue
        use(kind, {name: step})
        figures = [trial.score() for trial in trials]
        found[name, step] = pd.DataFrame(figures, index=[trial.case.application for trial in trials])
    return found


def best_steps(probes: dict[tuple[str, int], pd.DataFrame], without: str | None = None) -> dict[str, float]:
    means = {key: figures[figures.index != without].mean() for key, figures in probes.items()}
    loss = {key: ((mean / means["", 0] - 1) * WEIGHTS).sum() for key, mean in means.items()}
    steps = {}
    for name in START:
        slope, curvature = (loss[name, 1] - loss[name, -1]) / 2, max(loss[name, 1] + loss[name, -1], 0)
        steps[name] = np.clip(-slope / (curvature + 2 * PENALTY), -1, 1)
    return steps


def table_text() -> str:
    rows = "".join(f'    "{name}": {values},\n' for name, values in tuned.TABLE.items())
    return f'"""{tuned.__doc__}"""\n\nTABLE = {{\n{rows}}}\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kind", choices=KINDS, help="fit only this column of the table")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    logging.getLogger("extrap_pipeline").setLevel(logging.ERROR)
    kinds = [options.kind] if options.kind else KINDS
    if not (cases := [case for case in load_all(REAL_CASES) if case.kind in (*kinds, "several")]):
        sys.exit(WITHOUT_REAL_CASES)
    with np.errstate(all="ignore"):
        probes = {kind: probe(kind, [Trial.of(case) for case in cases if case.kind == kind]) for kind in kinds}
    held_out = []
    for case in cases:
        for kind in kinds:
            use(kind, best_steps(probes[kind], without=case.application))
        held_out.append(scores([case], is_synthetic=False))
    print(f"Held out\n{compared(pd.concat(held_out)).round(3).to_string(na_rep='-')}\n")
    for kind in kinds:
        use(kind, best_steps(probes[kind]))
    print(table_text())
    if options.write:
        Path(tuned.__file__).write_text(table_text())


if __name__ == "__main__":
    main()
