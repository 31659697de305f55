"""Each mechanism of the modeler on seeded series with a known truth: a figure is good with it, and bad without it."""

import numpy as np
import pytest

from extrap_pipeline.core.pmnf import Flag
from extrap_pipeline.modeling import calibration, design, priors, steps, tuned
from extrap_pipeline.modeling.stats import noise
from tests.modeling.batch import far, fitted

X = 2.0 ** np.array([2, 3, 4, 5, 6, 7, 10])  # six runs, and the target at 8 times the largest
P = X[:-1, None]
TOP = X / X[-2]


@pytest.fixture
def both(monkeypatch):
    """Works out a figure as shipped, and again with some tuned constants or names of a module replaced."""

    def run(figure, module=priors, **replaced):
        shipped = figure()
        design._design.cache_clear()
        for name, value in replaced.items():
            if name in tuned.TABLE:
                monkeypatch.setitem(tuned.TABLE, name, (value, value))
            else:
                monkeypatch.setattr(module, name, value)
        return shipped, figure()

    yield run
    design._design.cache_clear()


def noisy(truth, size, repetitions=1, seed=0):
    return truth[:, :-1, None] * np.random.default_rng([seed, 1]).lognormal(0, size, (len(truth), len(P), repetitions))


def rough(truth, size=0.08, seed=0):
    """The truth times a random walk with heavy tails, as real series are."""
    return truth * np.exp(size * np.random.default_rng(seed).standard_t(3, truth.shape).cumsum(axis=1))


def error(models, truth, rows=slice(None)):
    return np.abs(np.log2(far(models, P)[0] / truth[:, -1]))[rows].mean()


def cover(models, truth):
    _, lower, upper = far(models, P)
    return np.mean((lower <= truth[:, -1]) & (truth[:, -1] <= upper))


def test_the_random_walk_keeps_misfit_from_becoming_growth(both):
    truth = rough(np.tile(TOP**0.5, (150, 1)), 0.15)
    values = noisy(truth, 0.01, 3)
    with_it, without = both(lambda: cover(fitted(P, values), truth), design.SearchDesign, walked=[])
    assert with_it > 0.9 > 0.7 > without


def test_the_formula_of_a_rough_series_describes_its_largest_run():
    values = noisy(rough(np.tile(TOP, (100, 1)), 0.3), 0.01)
    at_top = fitted(P, values).formulas.evaluate(P[-1:])[:, 0]
    assert np.median(np.abs(np.log(at_top / values[:, -1, 0]))) < 0.01


def test_one_jump_is_not_growth():
    truth = rough(np.ones((100, 7)), 0.02)
    truth[0, 3:] *= 5
    assert far(fitted(P, noisy(truth, 0.005)), P)[0, 0] == pytest.approx(truth[0, -2], rel=0.3)


def test_steps_that_keep_reversing_are_not_growth(both):
    values = np.array([30.0, 50, 30, 50, 30, 50])[None, :, None]
    with_it, without = both(lambda: far(fitted(P, values), P)[0, 0], steps.Steps, zigzag=np.zeros(1))
    assert with_it < 0.6 * without


def test_the_latest_steps_count_most(both):
    truth = rough(np.tile(np.minimum(X, X[3]), (60, 1)), 0.03)  # three steps up, then two level
    values = noisy(truth, 0.01)
    with_it, without = both(lambda: error(fitted(P, values), truth), ageing=0.85)
    assert with_it < 0.75 * without


def with_one_bug():
    """Rough batches of gentle series. The first of each has a quadratic term with half of the largest run."""
    for seed in range(8):
        truth = rough(np.tile(TOP**0.25, (150, 1)), 0.04, seed)
        truth[0] += truth[0, -2] * TOP**2
        yield truth, fitted(P, noisy(truth, 0.01, seed=seed))


def test_an_emerging_term_is_found_in_a_batch_that_shows_no_other(both):
    with_it, without = both(
        lambda: np.mean([error(models, truth, [0]) for truth, models in with_one_bug()]), emerging=0
    )
    assert with_it < 0.6 * without


def test_the_one_function_that_differs_is_likely_to_outgrow_the_program():
    chances = np.array([models.outgrow_probability for _, models in with_one_bug()])
    assert np.median(chances[:, 0]) > 0.8 > 0.2 > np.median(chances[:, 1:])


def test_a_share_that_a_small_steep_series_will_push_down_does_not_outgrow_the_program():
    truth = np.array([50 * TOP**0, 2 * TOP ** (1 / 3), 0.2 * TOP**3])
    assert fitted(P, noisy(truth, 0.01, 3)).outgrow_probability.round(1).tolist() == [0, 0, 1]


def test_a_term_that_may_be_emerging_raises_only_the_upper_end():
    truth = rough(np.ones((100, 7)), 0.04)
    truth[0, -2] *= 1.3
    prediction, lower, upper = far(fitted(P, noisy(truth, 0.01)), P)[:, 0]
    assert upper / prediction > (prediction / lower) ** 1.5


def test_a_smooth_series_in_a_rough_batch_may_still_jump(both):
    truth = rough(np.ones((100, 7)), 0.1)
    truth[:20] = 1
    values = noisy(truth, 0.002)
    off = dict.fromkeys(["future_jump", "future_bend"], 0)
    with_it, without = both(lambda: np.median(far(fitted(P, values), P)[2, :20]), **off)
    assert with_it > 1.5 > without


def test_a_batch_sharpens_weak_series(both):
    truth = np.tile(1 + 0.5 * TOP**1.5, (300, 1))
    values = noisy(truth, 0.04, 3)
    with_it, without = both(lambda: error(fitted(P, values), truth), calibration, _learn_formulas=lambda *_: None)
    assert with_it < 0.7 * without


def test_luck_does_not_lead_a_large_batch(both):
    rng = np.random.default_rng(0)
    shapes = np.array([0 * X, np.log2(X) / 7, TOP**0.5, TOP])[rng.integers(4, size=20_000)]
    truth = 1 + 10 ** rng.uniform(-1.5, 0.5, (20_000, 1)) * shapes
    truth[12_345] = 1 + 2 * TOP**2
    values = noisy(truth, 0.02)

    def leaders():
        prediction = far(fitted(P, values), P, 64)[0]
        return np.sort(np.delete(prediction, 12_345))[-1], prediction[12_345]

    (others, bug), (lucky, _) = both(leaders, calibration, CALIBRATION_SERIES=20_000)
    assert bug == pytest.approx(2 * 64**2, rel=0.2)
    assert others < 3 * 64 * 10**0.5 < lucky


def test_counts_guide_the_formula_of_a_time(both):
    exponents = np.random.default_rng(0).choice([1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 5 / 4], (300, 1))
    visits, truth = 1000 * TOP**exponents, 1 + 2 * TOP**exponents
    values = noisy(truth, 0.05)
    with_it, without = both(lambda: error(fitted(P, values, counts=[noisy(visits, 0)]), truth), GUIDE_WEIGHT=0)
    assert with_it < 0.6 * without


@pytest.mark.parametrize("roughness", [0, 0.05])
def test_counts_do_not_hide_a_time_that_outgrows_them(roughness):
    visits = np.tile(TOP**0.5, (100, 1))
    truth = rough(visits, roughness)
    truth[0] *= TOP
    models = fitted(P, noisy(truth, 0.02), counts=[noisy(1000 * visits, 0)])
    assert far(models, P)[0, 0] / truth[0, -2] > 2 * 8**0.5
    assert models.outgrow_probability[0] > 0.75


@pytest.mark.parametrize("clock", ["sampler", "timer"])
def test_the_step_of_a_clock_is_noise(both, clock):
    rng = np.random.default_rng(0)
    truth = np.repeat(10 ** rng.uniform(-3.5, -0.5, (2000, 1)), 7, axis=1)
    if clock == "sampler":
        values = 0.005 * rng.poisson(truth[:, :-1, None] / 0.005)
        values[values == 0] = np.nan
    else:
        values = 0.01 * np.floor(truth[:, :-1, None] / 0.01 + rng.random((2000, 6, 1)))

    def artefacts():
        prediction, lower, upper = far(fitted(P, values), P, 32)
        return (truth[np.argsort(-np.nan_to_num(prediction))[:10], 0] < 0.05).sum() + (lower == upper).sum()

    with_it, without = both(artefacts, calibration, find_timer=lambda _: noise.Timer())
    assert with_it == 0 < without


def test_repetitions_that_agree_by_luck_do_not_make_a_series_precise(both):
    values = noisy(np.ones((300, 7)), 0.03, 2)
    values[0] = [[1, 1.0001], [1.02, np.nan], [0.99, np.nan], [1, np.nan], [1.02, np.nan], [1.06, np.nan]]
    with_it, without = both(lambda: far(fitted(P, values), P)[0, 0], noise, _LUCK=1.0)
    assert with_it < 1.05 < without


def test_the_largest_runs_count_most_with_several_parameters(both):
    points = np.array([(p, n) for p in X[:5] for n in X[:5]])
    p, n = np.vstack([points, 8 * points[-1]]).T
    truth = (p + 20) ** np.where(n < 16, 0, 1) * n * np.random.default_rng(0).lognormal(0, 0.03, (40, 26))
    values = truth[:, :-1, None]

    def slope():
        return np.median(fitted(points, values).formulas.growth(0)[0])

    with_it, without = both(slope, steps, DEPTH_DECAY=-steps.DEPTH_DECAY)
    assert with_it > without


def test_the_short_search_of_a_large_rough_batch_changes_few_forecasts(both):
    values = noisy(rough(TOP ** np.random.default_rng(0).choice([-1, 0, 0.5, 1], (400, 1))), 0.01)
    short, whole = both(lambda: far(fitted(P, values), P), calibration, _MANY=np.inf)
    assert not np.array_equal(short, whole)
    assert np.mean(np.abs(np.log(short[0] / whole[0])) < 0.05) > 0.95


SMOOTH = 3 + 2 * X[:-1]


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        (SMOOTH[:, None], Flag(0)),
        (np.where(X[:-1] == 16, np.nan, SMOOTH)[:, None], Flag.MISSING_POINTS),
        (np.where(X[:-1] < 16, np.nan, SMOOTH)[:, None], Flag.MISSING_POINTS | Flag.TOO_FEW_POINTS),
        (10.1 * np.ones((6, 1)) * [0.8, 0.9, 1, 1.1, 1.2], Flag.NOISY_REPETITIONS),
        (np.array([[5.1], [2.1], [2.11], [2.1], [2.12], [2.1]]), Flag.POOR_FIT),
        (np.array([[1.01], [1.02], [1.0], [1.03], [1.1], [1.35]]), Flag.GROWTH_UNCERTAIN),
        (np.where(X[:-1] < 32, 7000, SMOOTH)[:, None], Flag.SEGMENTED | Flag.TOO_FEW_POINTS),
        (X[:-1, None] ** 6, Flag.GROWTH_BEYOND_SEARCH_SPACE | Flag.FORECAST_DEPARTS_FROM_FORMULA | Flag.POOR_FIT),
    ],
)
def test_each_flag(values, flags):
    assert Flag(int(fitted(P, values[None]).flags[0])) == flags
