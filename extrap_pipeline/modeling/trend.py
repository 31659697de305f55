"""The local trend: where a series is heading if no formula describes it.

A trend is judged on the steps of ln(value) from one measured size to the next. The last steps count most, and their
errors have heavy tails, so that one jump (a second node, a cache that overflows) does not pass for growth. The
candidates are a fixed set of curves through the last value: powers, and a constant plus `1/x`, `log x`, `x` or `x^2` in
all proportions. The batch teaches which of them are common in this program.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from .layout import HORIZONS
from .shapes import Mask

MOST_STEPS = 4
MEMORY = 0.75  # the weight of a step over that of the next
STEP_ERROR = 0.04  # errors of a step below this, on the ln scale, are all as good as none
BATCH_SHARE = 0.8  # of the prior; the rest is fixed, so that no batch can rule a curve out
LEARNING_ROUNDS = 8
_CENTRAL = (0.3, 0.7)  # the quantiles between which the curves' predictions are averaged

_POWERS = np.r_[np.arange(-2, -1, 1 / 4), np.arange(-1, 1.5, 1 / 12), np.arange(1.5, 5.01, 1 / 8)].round(9)
_SHARES = 1 / (1 + np.exp(-np.linspace(-3, 3, 11)))  # of the last value that is not constant
_MIXTURES = (0.25, 0.3, 0.42, 0.03)  # the priors of a constant plus 1/x, log x, x and x^2


def _prior() -> Floats:
    smooth = np.gradient(_POWERS) / (1 + (_POWERS / 2) ** 2) ** 1.5
    powers = 0.8 * smooth / smooth.sum() + 0.1 * (_POWERS == 0) + 0.07 * (_POWERS == 1) + 0.03 * (_POWERS == -1)
    prior: Floats = np.r_[powers, np.repeat(_MIXTURES, len(_SHARES)) / len(_SHARES)] / 2
    return prior


PRIOR = _prior()


@dataclass(frozen=True)
class TrendPrior:
    """What the batch says about trends along one parameter."""

    curves: Floats  # (K,) the probability of each curve
    roughness: float = 0.1  # a typical series' error in one step, on the ln scale


@dataclass(frozen=True)
class Steps:
    """S series along one parameter, in their last n steps."""

    positions: Floats  # (n + 1,) ln(size / largest size)
    rises: Floats  # (n, S) the change of ln(value) from each size to the next
    weights: Floats  # (n, S) 0 where that was not measured
    tolerance: Floats  # (S,) the squared error of a step that is as good as none

    @classmethod
    def of(cls, positions: Floats, logs: Floats, known: Mask, noise: Floats) -> Steps:
        """The steps of `logs` (G, S), whose variance is `noise` (S,). `known` (G - 1, S) says which steps count."""
        weights = (known * MEMORY ** np.arange(len(known))[::-1, None])[-MOST_STEPS:]
        rises = np.diff(logs, axis=0)[-MOST_STEPS:]
        return cls(positions[-MOST_STEPS - 1 :], rises, weights, STEP_ERROR**2 + 2 * noise)

    def curves(self, at: Floats) -> Floats:
        """(K, len(at)) ln of each curve at `at = ln(x / last x)`."""
        share, span = _SHARES[:, None], max(-self.positions[0], 1e-9)
        mixtures = [
            1 - share + share * np.exp(-at),
            1 + share * at / span,
            1 - share + share * np.exp(at),
            1 - share + share * np.exp(2 * at),
        ]
        return np.vstack([_POWERS[:, None] * at, np.log(np.vstack(mixtures))])


@dataclass(frozen=True)
class Trend:
    """Where S series are heading."""

    growth: Floats  # (4, S) the change of ln(value) from the last size to each of the forecast's horizons
    variance: Floats  # (4, S) of `growth`, from the choice among the curves
    roughness: Floats  # (S,) the weighted mean size of the steps' errors
    likelihood: Floats  # (S,) of the steps, averaged over the curves


def step_likelihood(steps: Steps, expected: Floats) -> Floats:
    """(..., S) the likelihood of the steps if their `expected` rises are (n or more, ..., S), up to a factor.

    Each step contributes `(error^2 + tolerance)^(-weight / 2)`: its error may be of any size on a logarithmic scale.
    """
    logs = np.zeros(np.broadcast_shapes(expected.shape[1:], steps.tolerance.shape))
    for rise, curve, weight in zip(steps.rises[::-1], expected[::-1], steps.weights[::-1], strict=False):
        errors = rise - curve
        errors *= errors
        errors += steps.tolerance
        np.log(errors, out=errors)
        errors *= weight / 2
        logs -= errors
    return np.exp(logs, out=logs)


def learn_prior(steps: Steps) -> TrendPrior:
    """How common each curve is in the batch, by expectation-maximisation, and how rough its steps are."""
    likelihood, prior = step_likelihood(steps, np.diff(steps.curves(steps.positions)).T[..., None]), PRIOR
    for _ in range(LEARNING_ROUNDS):
        counts = prior * (likelihood @ (1 / (prior @ likelihood)))
        prior = (1 - BATCH_SHARE) * PRIOR + BATCH_SHARE * (counts + 5 * PRIOR) / (likelihood.shape[1] + 5)
    roughness = extrapolate(steps, prior).roughness
    return TrendPrior(prior, float(np.append(roughness, TrendPrior.roughness).mean()))


def extrapolate(steps: Steps, prior: Floats) -> Trend:
    """The mean of the central curves, by their posterior probability."""
    ahead = steps.curves(HORIZONS)
    order = np.argsort(ahead[:, 2].round(9), kind="stable")
    ahead, expected = ahead[order].T, np.diff(steps.curves(steps.positions))[order].T
    posterior = step_likelihood(steps, expected[..., None]) * prior[order, None]
    likelihood = posterior.sum(axis=0)
    posterior /= likelihood
    central = np.diff(np.clip(np.cumsum(posterior, axis=0), *_CENTRAL), axis=0, prepend=_CENTRAL[0])
    central /= _CENTRAL[1] - _CENTRAL[0]
    growth = ahead @ central
    variance = np.maximum(ahead**2 @ posterior - 2 * growth * (ahead @ posterior) + growth**2, 0)
    errors = steps.weights * np.abs(steps.rises - expected @ central)
    return Trend(growth, variance, errors.sum(axis=0) / np.maximum(steps.weights.sum(axis=0), 1e-9), likelihood)
