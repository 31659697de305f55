"""Series whose right model is known, from published studies and from cases that other tools get wrong."""

import itertools
from math import inf, log2, nan

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep


@pytest.fixture
def fit(tmp_path):
    """Models a function at some scales, or a list of rows. Returns the model, with a method `at` that predicts."""
    stores = (tmp_path / str(k) for k in itertools.count())

    def run(function, scales=None, names=("p",), **options):
        points = [np.atleast_1d(scale).tolist() for scale in scales or ()]
        rows = [(*point, function(*point)) for point in points] if scales else function
        store = next(stores)
        ep.run(pd.DataFrame(rows, columns=[*(f"param_{name}" for name in names), "time"]), store=store, **options)
        model = ep.show(store=store).iloc[0].to_dict()
        return model | {"at": lambda **point: ep.predict(point, store=store).iloc[0]}

    return run


def doubling(first, last):
    return [first * 2**k for k in range(round(log2(last / first)) + 1)]


HOMME = [600, 1176, 2400, 4056, 7776, 15000, 24576, 43350]


@pytest.mark.parametrize(
    ("constant", "terms", "scales", "target"),
    [
        (0, [(1, 2, 0)], doubling(1000, 16000), 1e6),
        (0, [(4.03, 0.5, 0)], doubling(64, 8192), 262144),
        (582.19, [], doubling(64, 8192), 262144),
        (0, [(6.3e-6, 0, 2)], doubling(128, 16384), 65536),
        (2.4e-2, [], doubling(128, 16384), 65536),
        (0, [(3.63e-6, 1.5, 0), (7.21e-13, 3, 0)], HOMME, 130000),
        (24.44, [(2.26e-7, 2, 0)], HOMME, 130000),
        (0.026, [(2.53e-6, 1.5, 0), (1.24e-12, 3, 0)], HOMME, 130000),
        (0.227, [(0.31, 0.5, 0)], [16, 64, 256, 1024, 4096], 65536),
        (0.219, [(0.0006, 0, 1)], [16, 64, 256, 1024, 4096], 65536),
        (0, [(0.029, 2, 0)], doubling(128, 4096), 65536),
        (37406.8, [(13.29, 0.5, 1)], doubling(128, 4096), 65536),
        (0, [(100, -1, 0)], doubling(2, 32), 1e6),
        (0, [(10, 1, 0), (0.1, 2, 0)], doubling(2, 128), 4096),
        (5, [(1e-15, 3, 0)], doubling(65536, 1048576), 1e7),
        (2, [(100, -1, 0), (0.5, 0, 1)], doubling(2, 128), 4096),
    ],
)
def test_exact_values_give_their_formula(fit, constant, terms, scales, target):
    def function(p):
        return constant + sum(c * p**i * log2(p) ** j for c, i, j in terms)

    model = fit(function, scales)
    found = [(t["coefficient"], t["factors"][0]["poly"], t["factors"][0]["log"]) for t in model["terms"]]
    assert np.ravel(found) == pytest.approx(np.ravel(terms), rel=1e-6, abs=0)
    assert model["constant"] == pytest.approx(constant)
    assert not model["flags"]
    assert model["at"](p=target).prediction == pytest.approx(function(target), rel=1e-5)


def test_three_terms_on_request(fit):
    model = fit(lambda p: 1 + 5 * log2(p) + p + 0.01 * p**2, doubling(2, 1024), max_terms=3)
    assert model["formula"] == "1 + 5 * log2(p) + 1 * p + 0.01 * p^2"


GRID = list(itertools.product([2, 4, 8, 16, 32], [10, 20, 30, 40, 50]))


@pytest.mark.parametrize("method", ["default", "classic"])
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda p, n: 3 + 2 * p * n, [{"p": 1, "n": 1}]),
        (lambda p, n: 3 + 2 * p + n**2, [{"p": 1}, {"n": 2}]),
        (lambda p, n: 3 + n, [{"n": 1}]),
    ],
)
def test_sums_products_and_idle_parameters(fit, function, expected, method):
    shuffled = [GRID[k][::-1] for k in np.random.default_rng(0).permutation(len(GRID))]
    swapped = fit(lambda n, p: function(p, n), shuffled, ("n", "p"), method=method)
    for model in fit(function, GRID, ("p", "n"), method=method), swapped:
        found = [{f["parameter"]: f["poly"] for f in term["factors"]} for term in model["terms"]]
        assert sorted(found, key=str) == sorted(expected, key=str) or found in (expected, expected[::-1])
        assert model["at"](p=512, n=100).prediction == pytest.approx(function(512, 100), rel=1e-5)


def test_four_parameters_on_a_sparse_design(fit):
    grid = itertools.product([2, 4, 8, 16, 32], repeat=4)
    points = [x for x in grid if sum(v != 2 for v in x) <= 1 or set(x) <= {2, 8}]
    model = fit(lambda p, n, m, k: 10 + p * n**2 + 30 * log2(m), points, ("p", "n", "m", "k"))
    assert model["at"](p=100, n=100, m=1024, k=999).prediction == pytest.approx(10 + 1e6 + 300)


def test_parameters_that_move_together_are_pointed_out(fit, caplog):
    model = fit(lambda p, n: p + n, [(p, 100 * p) for p in doubling(2, 32)], ("p", "n"))
    assert "parameters confounded" in model["flags"]
    assert "always change together" in caplog.text


def test_strong_scaling(fit, caplog):
    assert fit(lambda p: 100 / p, doubling(2, 32))["at"](p=1e9).lower >= 0
    assert "--scaling strong" in caplog.text
    assert fit(lambda p: 100 / p, doubling(2, 32), scaling="strong")["formula"] == "100"


def test_a_falling_series_never_goes_negative(fit):
    assert fit(lambda p: 60 - 10 * log2(p), doubling(2, 32))["at"](p=4096).lower >= 0


@pytest.mark.parametrize("measure", ["median", "min", "robust"])
def test_an_outlier_among_the_repetitions(fit, measure):
    assert fit([(p, f * p) for p in doubling(2, 32) for f in (1, 1, 100)], measure=measure)["formula"] == "1 * p"


@pytest.mark.parametrize("odd", [nan, inf])
def test_a_repetition_that_is_no_number(fit, caplog, odd):
    assert fit([*((p, 2.0 * p) for p in doubling(2, 32)), (8, odd)])["formula"] == "2 * p"
    assert "WARNING" in caplog.text


def test_growth_that_sets_in_late(fit):
    model = fit(lambda p: p / 2 * (p >= 16), doubling(2, 128))
    assert model["segments"][-1]["start"] == 16
    assert model["at"](p=1024).prediction == pytest.approx(512)


def test_two_segments(fit):
    model = fit(lambda p: p**2 if p <= 5 else 30 + p, range(1, 11))
    assert [part["formula"] for part in model["segments"]] == ["1 * p^2", "30 + 1 * p"]
    assert model["at"](p=100).prediction == pytest.approx(130)


def test_three_segments(fit):
    model = fit(lambda p: 2 * p if p <= 5 else 50 if p <= 10 else p**2, range(1, 16))
    assert [(part["start"], part["end"]) for part in model["segments"]] == [(1, 5), (6, 10), (11, 15)]


@pytest.mark.parametrize("count", [2, 3])
def test_few_points_never_give_a_confident_model(fit, count):
    model = fit(lambda p: 3 * p, [2, 4, 8][:count])
    forecast = model["at"](p=512)
    assert "too few points" in model["flags"]
    assert forecast.lower < 1536 < forecast.upper
    assert forecast.upper > 2 * forecast.lower


def test_one_point(fit, caplog):
    assert "too few points" in fit(lambda p: 3, [4])["flags"]
    assert "at one point" in caplog.text


@pytest.mark.parametrize("scales", [[0, 1, 2, 3, 4], [0.1, 0.2, 0.4, 0.8, 1.6]])
def test_parameters_at_zero_and_below_one(fit, scales):
    assert fit(lambda p: 1 + 2 * p, scales)["at"](p=10).prediction == pytest.approx(21)


def test_exponents_as_options(fit):
    assert fit(lambda p: p**0.5, doubling(2, 32), poly_exponents="1/2")["formula"] == "1 * p^(1/2)"
    assert fit(lambda p: p**0.2, doubling(2, 32), poly_exponents="0.2,1")["terms"][0]["factors"][0]["poly"] == 0.2
    with pytest.raises(ep.UsageError, match="half"):
        fit(lambda p: p, doubling(2, 32), poly_exponents="half")
