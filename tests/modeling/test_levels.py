"""Intervals of other levels than 95%, and the probability of staying below a limit."""

import numpy as np
import pytest

from extrap_pipeline import modeling
from tests.modeling.batch import fitted

POINTS, TARGET = 2.0 ** np.arange(5, 10)[:, None], np.array([[4096.0]])


@pytest.fixture(scope="module")
def batch():
    rng = np.random.default_rng(0)
    poly = rng.choice([1 / 3, 1 / 2, 1, 1.25, 2], 400)[:, None]
    true = 1 + 10 ** rng.uniform(0, 2, (400, 1)) * (np.r_[POINTS, TARGET].T / 512) ** poly
    return fitted(POINTS, true[:, :-1, None] * np.exp(0.05 * rng.standard_normal((400, 5, 3)))), true[:, -1:]


@pytest.mark.parametrize("level", [50, 80, 95])
def test_an_interval_covers_as_often_as_its_level_says(batch, level):
    models, true = batch
    found = modeling.forecast(models.formulas, models.forecast, TARGET, level)
    assert 100 * np.mean((found.lower <= true) & (true <= found.upper)) == pytest.approx(level, abs=10)


def test_the_ends_of_an_interval_have_the_probabilities_of_its_level():
    reach = modeling.relative_reach(80)
    assert modeling.probability_within(np.array([-1, -reach, 0, reach, 1])) == pytest.approx(
        [0.025, 0.1, 0.5, 0.9, 0.975]
    )
