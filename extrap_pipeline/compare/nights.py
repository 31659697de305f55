"""The noise between nights, as the steps from one to the next show it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..modeling.stats.arrays import TINY, Mask
from ..modeling.stats.repetitions import summarize
from ..profile import Floats
from ..program.observations import Observed
from .noise import NightNoise, Variance
from .ratios import LogRatios
from .significance import FEWEST_PEERS, peers

ASSUMED_DRIFT, _ASSUMED_DOF = 0.015, 8.0
"""By how much a whole machine is taken to differ from night to night, until the nights tell."""
_STEP_DOF = 2 / 3  # of each difference between successive nights, since neighbours share a night


def night_noise(past: Floats, like: Observed, explained: Mask) -> NightNoise:
    """The noise of one night, from the steps between the nights of `past` (S, N, M), which were measured `like` this.

    `explained` (S, N - 1) marks the steps that are known to be changes. Any other lasting change is an outlier.
    """
    own, levels, shared = np.full(past.shape, np.nan), np.full(past.shape[:2], np.nan), np.full(past.shape[1], np.nan)
    for k in np.flatnonzero(np.isfinite(past[:, 1:] + past[:, :-1]).any(axis=(0, 2))):
        step = LogRatios.of(replace(like, value=past[:, k]), replace(like, value=past[:, k + 1]))
        rows = np.flatnonzero((step.size > 0) & ~explained[:, k])
        step, moves = step[rows], np.asarray(step.values[rows].any(axis=1))
        if len(moving := peers(step[moves])):
            shared[k] = np.nanmedian(moving.known)
        if len(moving) >= FEWEST_PEERS:
            step = step.minus(moving.usual() * moves[:, None])
        own[rows, k] = step.known * np.sqrt(2 * step.weights)
        levels[rows, k] = step.level
    size, learned = np.fmax.reduce(np.abs(like.value), axis=1, initial=0), _variance_of_steps(shared[None, None])
    machine = learned.pooled_with(Variance(np.array([ASSUMED_DRIFT**2]), np.array([_ASSUMED_DOF])))
    return NightNoise(
        _variance_of_steps(own.swapaxes(1, 2)).moderated(size),
        _variance_of_steps(levels[:, None]).moderated(size),
        Variance(np.maximum(machine.value, learned.value), machine.dof)[np.zeros(len(size), np.int64)],
    )


def _variance_of_steps(steps: Floats) -> Variance:
    """The variance of one night in each series, from logarithmic steps (S, M, R). They are taken as repetitions."""
    summary = summarize(np.exp(np.clip(steps, -50, 50)), "robust")
    spare = np.maximum(summary.count - 1, 0).sum(axis=0)
    scatter = np.nansum(summary.scatter * (summary.unit / np.maximum(summary.value, TINY)) ** 2, axis=0)
    return Variance(scatter / np.maximum(spare, 1) / 2, _STEP_DOF * spare)
