"""Series over several nights: their noise between nights, and which of them have changed by the last one.

Two tests are made. The last night against all before it finds a jump, and the later half of the nights against the
earlier half finds a small step or a creep.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..modeling.stats.arrays import Mask
from ..modeling.stats.repetitions import summarize
from ..profile import Floats, Indices
from ..program.observations import FEWEST_FOR_A_BATCH, Observed, sampled
from .noise import NightNoise, Variance
from .ratios import LogRatios
from .significance import Changes, confirmed, detect

WINDOW = 10
"""The noise between nights is learned from so many, and the gate's baseline has no more."""
ASSUMED_DRIFT, _ASSUMED_DOF = 0.02, 8.0
"""By how much a whole machine is taken to differ from night to night, until the nights tell."""
_FEWEST_FOR_CREEP = 4
_STEP_DOF = 2 / 3  # of each difference between successive nights, since neighbours share a night
_SAMPLE = 5_000


@dataclass(frozen=True)
class NightChanges:
    """What has changed in S series by the last of some nights."""

    changes: Changes
    found: Mask  # where the change is confirmed, and the last night shows it
    onset: Indices  # the position of the first night with the change


def pooled(nights: Sequence[Observed]) -> Observed:
    """Several nights as one experiment. Their repetitions keep the scatter that they have within each night."""
    count, scatter, dof, total = (np.zeros(nights[0].value.shape) for _ in range(4))
    for night in nights:
        count += night.count
        scatter += night.scatter
        dof += night.dof
        total += np.nan_to_num(night.value) * night.count
    value = np.where(count > 0, total / np.maximum(count, 1), np.nan)
    runs = sum(night.run_scatter for night in nights), sum(night.run_dof for night in nights)
    return Observed(nights[0].names, nights[0].points, value, count, scatter, dof, *runs)


def night_noise(nights: Sequence[Observed], explained: Mask | None = None) -> NightNoise:
    """The noise of one night, from the steps between successive ones. A lasting change is one step, and an outlier.

    `explained` (N - 1, S) marks the steps that are known to be such changes.
    """
    series, points = nights[0].value.shape
    own, shared = np.full((series, points, len(nights)), np.nan), np.full((1, 1, len(nights)), np.nan)
    for k, (before, after) in enumerate(pairwise(nights)):
        step = LogRatios.of(before, after)
        own[..., k] = np.where(step.size[:, None] > 0, step.known, np.nan)
        if explained is not None:
            own[explained[k], :, k] = np.nan
        if len(moving := sampled(np.flatnonzero(step.values.any(axis=1)), _SAMPLE)):
            shared[..., k] = np.nanmedian(step[moving].known)
        if len(moving) >= FEWEST_FOR_A_BATCH:
            own[..., k] -= step[moving].usual() * step.values.any(axis=1, keepdims=True)
    known = np.isfinite(own).sum(axis=1, keepdims=True)
    levels = np.where(known > 0, np.nansum(own, axis=1, keepdims=True) / np.maximum(known, 1), np.nan)
    whole = pooled(nights)
    size = np.fmax.reduce(np.abs(whole.value), axis=1, initial=0)
    repetitions = whole.count.sum(axis=1) / np.maximum(sum((night.count > 0).sum(axis=1) for night in nights), 1)
    learned = _variance_of_steps(shared)
    machine = learned.pooled_with(Variance(np.array([ASSUMED_DRIFT**2]), np.array([_ASSUMED_DOF])))
    return NightNoise(
        _variance_of_steps(own).times(repetitions).moderated(size),
        _variance_of_steps(levels).moderated(size),
        Variance(np.maximum(machine.value, learned.value), machine.dof)[np.zeros(series, np.int64)],
    )


def latest_changes(nights: Sequence[Observed], noise: NightNoise, least: float, rate: float) -> NightChanges:
    """Test the last of two or more nights, at the false discovery `rate`. A series may lack any of the nights."""
    last = len(nights) - 1
    splits = [last, len(nights) // 2] if len(nights) >= _FEWEST_FOR_CREEP else [last]
    outcomes = []
    for split in splits:
        before, after = pooled(nights[:split]), pooled(nights[split:])
        scaled = _noise_of_difference(noise, nights[:split], nights[split:])
        changes = detect(before, after, least, nights=scaled)
        found = confirmed([changes], rate / len(splits))[0] & (changes.direction(least) != 0)
        onset = np.full(len(found), last)
        if len(rows := np.flatnonzero(found)):
            reference = before.take(rows)
            pattern = LogRatios.of(reference, after.take(rows)).values
            shown = np.array([LogRatios.of(reference, night.take(rows)).share_of(pattern) for night in nights])
            onset[rows], found[rows] = _onset(shown), shown[-1] >= 0.5
        outcomes.append(NightChanges(changes, found, onset))
    jump, creep = outcomes[0], outcomes[-1]
    later = creep.found & ~jump.found
    changes = creep.changes.where(later, jump.changes)
    return NightChanges(changes, jump.found | later, np.where(later, creep.onset, jump.onset))


def _variance_of_steps(steps: Floats) -> Variance:
    """The variance of one night in each series, from logarithmic steps (S, M, R). They are taken as repetitions."""
    summary = summarize(np.exp(np.clip(steps, -50, 50)), "robust")
    spare = np.maximum(summary.count - 1, 0).sum(axis=0)
    scatter = np.nansum(summary.scatter * (summary.unit / summary.value) ** 2, axis=0)
    return Variance(scatter / np.maximum(spare, 1) / 2, _STEP_DOF * spare)


def _noise_of_difference(noise: NightNoise, before: Sequence[Observed], after: Sequence[Observed]) -> NightNoise:
    """The noise of the mean of some nights against that of others."""
    counts = (np.sum([night.count.any(axis=1) for night in side], axis=0) for side in (before, after))
    factor = np.sum([1 / np.maximum(count, 1) for count in counts], axis=0)
    # A series with fewer nights than the others does not share their mean of the machine's drift.
    unshared = noise.machine.value * np.abs(factor - np.median(factor))
    level = replace(noise.level, value=noise.level.value * factor).plus(Variance(unshared, noise.machine.dof))
    return NightNoise(noise.point, level, noise.machine.times(factor))


def _onset(shown: Floats) -> Indices:
    """The night at which a step explains best how much of its change each series shows, (N, S) with NaN for none."""
    sums, counts = np.nancumsum(shown, axis=0), np.isfinite(shown).cumsum(axis=0)
    before, after = counts[:-1], counts[-1] - counts[:-1]
    step = (sums[-1] - sums[:-1]) / np.maximum(after, 1) - sums[:-1] / np.maximum(before, 1)
    return np.asarray(np.where(np.isfinite(shown[1:]), step * np.sqrt(before * after), -np.inf).argmax(axis=0) + 1)
