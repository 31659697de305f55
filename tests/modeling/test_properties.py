"""The batch modeler against slow twins, and what must not matter to it."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extrap_pipeline import modeling
from extrap_pipeline.core.options import SearchOptions
from extrap_pipeline.core.pmnf import Flag
from extrap_pipeline.core.settings import ModelSettings
from tests.experiments import random_functions
from tests.modeling.batch import DEFAULT, far, fitted

P = 2.0 ** np.arange(3, 10)
SEEDS = st.integers(0, 2**32 - 1)


def batch(seed, count=30, parameters=1, noise=0.05, repetitions=3, gaps=0.0):
    """Points (M, P) and values (S, M, R)."""
    rng, truth = np.random.default_rng(seed), random_functions(count, P, seed)
    points = P[:, None]
    if parameters == 2:
        points = np.array(list(itertools.product(P, P[:5])))
        truth = (truth[:, :, None] * random_functions(count, P[:5], seed + 1)[:, None]).reshape(count, -1)
    values = truth[..., None] * np.exp(rng.normal(0, noise, (*truth.shape, repetitions)))
    values[rng.random(truth.shape) < gaps] = np.nan
    return points, values


def slow_classic(x, y, shapes):
    """The shape with the least leave-one-out SMAPE, by refitting, with its coefficients and RSS."""

    def columns(shape):
        return np.column_stack([x**0, x ** shape[0] * np.log2(x) ** shape[1]] if any(shape) else [x**0])

    def error(shape):
        a = columns(shape) / columns(shape).max(axis=0)
        guesses = [a[k] @ np.linalg.lstsq(np.delete(a, k, 0), np.delete(y, k))[0] for k in range(len(x))]
        return np.mean(np.abs(guesses - y) / (np.abs(guesses) + np.abs(y)))

    best = min(shapes, key=error)
    coefficients, (rss,), *_ = np.linalg.lstsq(columns(best), y)
    return best, coefficients, rss


@settings(max_examples=15)
@given(SEEDS)
def test_the_classic_method_equals_a_loop_of_refits(seed):
    points, values = batch(seed, count=6, gaps=0.08)
    powers, logs = (-1, 0, 0.5, 1, 2), (0, 1)
    models = fitted(
        points,
        values,
        SearchOptions(
            method="classic", measure="mean", max_terms=1, poly_exponents=powers, log_exponents=logs, segments=False
        ).model_settings(),
    )
    for s, y in enumerate(values.mean(axis=2)):
        seen = np.isfinite(y)
        shape, coefficients, rss = slow_classic(P[seen], y[seen], list(itertools.product(powers, logs)))
        formula = models.formulas[[s]]
        assert (formula.poly[0, 0, 0], formula.log[0, 0, 0]) == shape
        assert [formula.constant[0], formula.coefficients[0, 0]][: len(coefficients)] == pytest.approx(coefficients)
        assert models.rss[s] == pytest.approx(rss)


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([1, 2]))
def test_the_figures_of_a_fit_follow_from_its_formula(seed, parameters):
    points, values = batch(seed, parameters=parameters)
    models = fitted(points, values, ModelSettings(measure="mean", segments=False))
    y, f, terms = values.mean(axis=2), models.formulas.evaluate(points), (models.formulas.coefficients != 0).sum(axis=1)
    rss = ((y - f) ** 2).sum(axis=1)
    assert models.rss == pytest.approx(rss)
    assert models.smape == pytest.approx((200 * np.abs(y - f) / (np.abs(y) + np.abs(f))).mean(axis=1))
    assert models.adjusted_r2 == pytest.approx(1 - rss / (len(points) - terms - 1) / y.var(axis=1, ddof=1))


@settings(max_examples=12)
@given(SEEDS, st.sampled_from([1, 2]), st.sampled_from([1, 3]))
def test_order_blocks_and_units_do_not_matter(seed, parameters, repetitions):
    points, values = batch(seed, parameters=parameters, repetitions=repetitions, gaps=0.05)
    rng, expected = np.random.default_rng(seed), far(fitted(points, values), points)
    rows, columns = rng.permutation(len(values)), rng.permutation(len(points))
    shuffled = fitted(points[columns], values[rows][:, columns, ::-1])
    assert far(shuffled, points) == pytest.approx(expected[:, rows], rel=1e-5)
    calibration = modeling.calibrate(points, [modeling.MetricSample(values)], DEFAULT)
    blocks = [far(modeling.fit(points, block, DEFAULT, calibration), points) for block in np.split(values, [1, 8])]
    assert np.hstack(blocks) == pytest.approx(expected, rel=1e-5)
    for unit in 1e-9, 3600:
        assert far(fitted(points, values * unit), points) / unit == pytest.approx(expected, rel=1e-5)


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([0, 1, -1, 2.5, 1e-12, 1e15, 7, np.nan]), min_size=14, max_size=14),
    st.sampled_from([P, P - 8, P / 1000]),
)
def test_any_values_give_a_finite_model_and_an_ordered_interval(numbers, scales):
    values, points = np.reshape(numbers, (1, 7, 2)).astype(float), scales[:, None]
    values[0, 3, 0] = 1
    lower, prediction, upper = far(fitted(points, values), points)[[1, 0, 2], 0]
    assert np.isfinite([lower, prediction, upper]).all()
    assert lower <= prediction <= upper
    assert lower >= 0 or np.nanmin(values) < 0


@pytest.mark.parametrize("repetitions", [1, 3, 5])
@pytest.mark.parametrize("noise", [0.01, 0.05, 0.2])
def test_smooth_series_are_rarely_split(noise, repetitions):
    models = fitted(*batch(0, count=2000, noise=noise, repetitions=repetitions))
    assert np.mean(models.flags & Flag.SEGMENTED > 0) < 0.02


@pytest.mark.parametrize("repetitions", [1, 3])
def test_noise_does_not_turn_a_constant_into_growth(repetitions):
    values = np.random.default_rng(0).normal(10, 0.5, (2000, 7, repetitions))
    assert np.mean(fitted(P[:, None], values).formulas.coefficients.any(axis=1)) < 0.03


def test_a_noisy_switch_of_algorithm_is_found():
    p = 2.0 ** np.arange(2, 12)
    values = np.where(p < 128, 0.05 * p, 1 + 0.3 * np.log2(p))[:, None] * np.random.default_rng(0).normal(
        1, 0.02, (200, 10, 3)
    )
    segments = fitted(p[:, None], values).segments
    assert np.isin(segments.start, [64, 128]).sum() >= 180


def test_intervals_cover_in_a_mixed_batch():
    scales = np.r_[P, 8 * P[-1]]
    rng = np.random.default_rng(5)
    growth = (scales / P[-1]) ** rng.choice([0, 0.5, 1, 2], (1500, 1))
    truth = 1 + rng.uniform(1, 10, (1500, 1)) * growth
    truth[::3] += 200 / scales
    noise = rng.choice([0, 0.01, 0.05, 0.1], (1500, 1, 1))
    values = truth[:, :-1, None] * np.exp(noise * rng.standard_normal((1500, 7, 3)))
    _, lower, upper = far(fitted(P[:, None], values), P[:, None])
    assert np.mean((lower <= truth[:, -1]) & (truth[:, -1] <= upper)) > 0.9


@pytest.mark.parametrize("parameters", [1, 2])
def test_thousands_of_scattered_points_take_little_memory(parameters):
    rng = np.random.default_rng(0)
    points = np.exp(rng.uniform(1, 9, (8000, parameters)))
    truth = points.prod(axis=1) * np.where(points[:, 0] > 300, 3, 1)
    values = truth[:, None] * rng.normal(1, 0.03, (12, len(points), 1))
    tracemalloc.start()
    try:
        fitted(points, values)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200e6  # one table of points by points has 512 MB, and one of points by all segments 146 MB
