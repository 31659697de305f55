"""The test between nights on the seeded simulation of the benchmark, without stores."""

import numpy as np
import pytest

from benchmarks.gate import SCALES, measured, true_values
from extrap_pipeline.compare.nights import WINDOW, latest_changes, night_noise
from extrap_pipeline.compare.significance import FALSE_ALARMS, least_change
from extrap_pipeline.program.observations import Observed


def observed(values):
    mean, count = values.mean(axis=2), np.full(values.shape[:2], float(values.shape[2]))
    scatter = ((values / mean[..., None] - 1) ** 2).sum(axis=2)
    return Observed(["p"], SCALES[:, None], mean, count, scatter, count - 1)


def worse(earlier, tonight):
    earlier, least = earlier[-WINDOW:], least_change(5)
    latest = latest_changes([*earlier, observed(tonight)], night_noise(earlier), least, FALSE_ALARMS)
    return np.flatnonzero(latest.found & (latest.changes.direction(least) > 0)).tolist()


@pytest.mark.parametrize("repetitions", [1, 3])
def test_quiet_nights_pass_and_a_small_regression_fails(repetitions):
    rng = np.random.default_rng(repetitions)
    truth, nights, alarms, found = true_values(rng), [], 0, 0
    for night in range(101):
        values = measured(truth, rng, False, repetitions)
        alarms += bool(nights and worse(nights, values))
        if night % 10 == 1:
            found += 0 in worse(nights, measured(truth, rng, True, repetitions))
        nights.append(observed(values))
    assert alarms <= 2
    assert found >= 9


def test_the_noise_between_nights_is_learned_for_each_call_path():
    """A tenth of the call paths move by 10% from night to night, though their repetitions agree."""
    rng = np.random.default_rng(0)
    truth = true_values(rng)[:300]

    def night(slow=False):
        values = measured(truth, rng, slow)
        values[-30:] *= np.exp(rng.normal(0, 0.1, (30, 1, 1)))
        return values

    outcomes = [worse([observed(night()) for _ in range(WINDOW)], night(slow=True)) for _ in range(10)]
    assert all(0 in found for found in outcomes)
    assert sum(len(found) > 1 for found in outcomes) <= 1
