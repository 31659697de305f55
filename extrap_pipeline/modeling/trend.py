"""The local trend: where a series is heading if no formula describes it.

A trend is judged on the steps of ln(value) from one measured size to the next. The last steps count most, and their
errors have heavy tails, so that one jump (a second node, a cache that overflows) does not pass for growth. The
candidates are a fixed set of curves through the last value: powers, and a constant plus `1/x`, `log x` or `x` in all
proportions. The batch teaches which of them are common in this program.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from .layout import HORIZONS

MOST_STEPS = 6
MEMORY = 0.75  # the weight of a step over that of the next
STEP_ERROR = 0.04  # errors of a step below this, on the ln scale, are all as good as none
BATCH_SHARE = 0.8  # of the prior; the rest is fixed, so that no batch can rule a curve out
LEARNING_ROUNDS = 4
_CENTRAL = (0.3, 0.7)  # the quantiles between which the curves' predictions are averaged

_POWERS = np.r_[np.arange(-2, -1, 1 / 4), np.arange(-1, 1.5, 1 / 12), np.arange(1.5, 5.01, 1 / 8)].round(9)
_SHARES = 1 / (1 + np.exp(-np.linspace(-3, 3, 11)))  # of the last value that is not constant


def _prior() -> Floats:
    smooth = np.gradient(_POWERS) / (1 + (_POWERS / 2) ** 2) ** 1.5
    powers = 0.8 * smooth / smooth.sum() + 0.1 * (_POWERS == 0) + 0.07 * (_POWERS == 1) + 0.03 * (_POWERS == -1)
    prior: Floats = np.r_[powers, np.repeat([0.25, 0.3, 0.45], len(_SHARES)) / len(_SHARES)] / 2
    return prior


PRIOR = _prior()


def _curves(u: Floats, span: float) -> Floats:
    """(K, len(u)) ln of each curve at `u = ln(x / last x)`, for data that reach down to `u = -span`."""
    share = _SHARES[:, None]
    mixtures = [1 - share + share * np.exp(-u), 1 + share * u / span, 1 - share + share * np.exp(u)]
    return np.vstack([_POWERS[:, None] * u, np.log(np.vstack(mixtures))])


@dataclass(frozen=True)
class Steps:
    """S series along one parameter, at G sizes."""

    positions: Floats  # (G,) ln(size / largest size)
    rises: Floats  # (G - 1, S) the change of ln(value) from each size to the next
    known: Floats  # (G - 1, S) 1 where that was measured, else 0

    def without_last(self) -> Steps:
        """The same series without their largest size."""
        return Steps(self.positions[:-1] - self.positions[-2], self.rises[:-1], self.known[:-1])


@dataclass(frozen=True)
class Trend:
    """Where S series are heading."""

    growth: Floats  # (Q, S) the change of ln(value) from the last size to each distance
    variance: Floats  # (Q, S) of `growth`, from the choice among the curves
    roughness: Floats  # (S,) the weighted mean size of the steps' errors


def _likelihood(steps: Steps) -> tuple[Floats, Floats, Floats]:
    """The likelihood (K, S) of each curve, and the curves' rises (K, n) and the weights (n, S) in the last n steps."""
    positions = steps.positions[-MOST_STEPS - 1 :]
    expected = np.diff(_curves(positions, max(-positions[0], 1e-9)))
    n = expected.shape[1]
    weights = steps.known[len(steps.known) - n :] * MEMORY ** np.arange(n)[::-1, None]
    logs = np.zeros((len(expected), steps.rises.shape[1]))
    for curve, rise, weight in zip(expected.T, steps.rises[len(steps.rises) - n :], weights, strict=True):
        errors = rise - curve[:, None]
        errors *= errors
        errors += STEP_ERROR**2
        logs -= np.log(errors, out=errors) * (weight / 2)
    return np.exp(logs), expected, weights


def learn_prior(steps: Steps) -> Floats:
    """(K,) how common each curve is in the batch, by a few rounds of expectation-maximisation from `PRIOR`."""
    likelihood, prior = _likelihood(steps)[0], PRIOR
    for _ in range(LEARNING_ROUNDS):
        counts = prior * (likelihood @ (1 / (prior @ likelihood)))
        prior = (1 - BATCH_SHARE) * PRIOR + BATCH_SHARE * (counts + 5 * PRIOR) / (likelihood.shape[1] + 5)
    return prior


def extrapolate(steps: Steps, prior: Floats, distances: Floats = HORIZONS) -> Trend:
    """The mean of the central curves, by posterior probability, at `distances` beyond the last size on the ln scale."""
    likelihood, expected, weights = _likelihood(steps)
    span = max(-steps.positions[-MOST_STEPS - 1 :][0], 1e-9)
    order = np.argsort(_curves(HORIZONS[2:3], span)[:, 0].round(9), kind="stable")
    ahead = _curves(distances, span)[order].T
    posterior = likelihood[order] * prior[order, None]
    posterior /= posterior.sum(axis=0)
    central = np.diff(np.clip(np.cumsum(posterior, axis=0), *_CENTRAL), axis=0, prepend=_CENTRAL[0])
    central /= _CENTRAL[1] - _CENTRAL[0]
    growth = ahead @ central
    variance = np.maximum(ahead**2 @ posterior - 2 * growth * (ahead @ posterior) + growth**2, 0)
    errors = np.abs(steps.rises[len(steps.rises) - len(weights) :] - expected[order].T @ central)
    return Trend(growth, variance, (weights * errors).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-9))
