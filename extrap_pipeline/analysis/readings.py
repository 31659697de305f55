"""The two readings of a series whose growth is in doubt: its formula and its runner-up."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import scipy

from ..core.pmnf import Formulas
from ..profile import Floats, Indices
from ..program.prediction import as_points, forecast_at
from ..store.models import StoredModels

TOLD_APART = 0.9
"""A run settles the question if it points to the right reading with this probability."""
_LEAST_STRAY = 0.02  # on the ln scale


@dataclass(frozen=True)
class Readings:
    """For some models the reading that grows less, and the one that grows more."""

    rows: Indices  # (N,) of the models
    gentle: Formulas
    steep: Formulas

    @classmethod
    def of(cls, models: StoredModels) -> Readings:
        """Those of the models that have a runner-up."""
        rows, other = runner_ups(models)
        both = Formulas.concatenate([models.formulas[rows], other])
        own, rival = np.split(both.evaluate(8 * as_points(models.info.largest))[:, 0], 2)
        gentle = np.arange(len(rows)) + np.where(own > rival, len(rows), 0)
        return cls(rows, both[gentle], both[(gentle + len(rows)) % max(len(both), 1)])

    def at(self, points: Floats) -> Floats:
        """(2, N, Q) the gentle and the steep reading at `points` (Q, P)."""
        return np.array([self.gentle.evaluate(points), self.steep.evaluate(points)])

    def told_apart(self, models: StoredModels, points: Floats) -> Floats:
        """(N, Q) the probability that one run at each point comes out nearer to the right reading.

        Only what the readings part beyond the largest run counts. A run strays as far as the shorter side of the
        forecast's interval says, since the longer side holds the other reading.
        """
        seen, found = np.minimum(points, as_points(models.info.largest)), forecast_at(models.take(self.rows), points)
        with np.errstate(all="ignore"):
            gap = np.abs(np.diff(np.log(self.at(points) / self.at(seen)), axis=0)[0])
            reach = np.log(np.minimum(found.upper / found.prediction, found.prediction / found.lower))
        return np.asarray(scipy.special.ndtr(np.nan_to_num(gap / np.hypot(reach, 2 * _LEAST_STRAY))))


def runner_ups(models: StoredModels) -> tuple[Indices, Formulas]:
    """The models that have a runner-up, and its formula. That is parsed from its text, so this is for a few rows."""
    rows, parameters = np.flatnonzero(np.asarray(models.column("runner_up").is_valid())), models.info.parameters
    pieces = [text.replace(" - ", " + -").split(" + ") for text in models.column("runner_up").drop_null().to_pylist()]
    formulas = Formulas.constants(np.zeros(len(rows)), len(parameters), max(map(len, pieces), default=0))
    tables = {name: formulas.poly[..., k] for k, name in enumerate(parameters)}
    tables |= {f"log2({name})": formulas.log[..., k] for k, name in enumerate(parameters)}
    for row, terms in enumerate(pieces):
        for t, (number, *factors) in enumerate(term.split(" * ") for term in terms):
            if not factors:
                formulas.constant[row] = float(number)
                continue
            formulas.coefficients[row, t] = float(number)
            for factor in factors:
                base, *power = [factor] if factor in tables else re.split(r"\^(?=[^^]*$)", factor)
                tables[base][row, t] = Fraction(power[0].strip("()")) if power else 1
    return rows, formulas
