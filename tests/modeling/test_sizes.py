"""What a machine does to series over a problem's size, and how that is told from a scalability bug."""

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.core.pmnf import Flag
from extrap_pipeline.errors import UsageError
from extrap_pipeline.modeling import design, tuned
from tests.modeling.batch import far, fitted

N = 2.0 ** np.arange(14, 21)[:, None]
X = N[:, 0] / N[-1]
STEP = np.where(X == 1, 2.5, 1)
N_LOG_N = 1.08  # its exponent over the next eightfold, rounded up


def measured(*series, repetitions=1, noise=0.02):
    return np.array(series)[..., None] * np.random.default_rng(0).lognormal(0, noise, (len(series), 7, repetitions))


def exponents(values, counts=()):
    """Of the forecasts over the next eightfold."""
    models = fitted(N, values, counts=counts, sizes=[0])
    return np.log(far(models, N)[0] / far(models, N, 1)[0]) / np.log(8)


@pytest.fixture
def switch_off(monkeypatch):
    def switch(name):
        monkeypatch.setitem(tuned.TABLE, name, (0, 0))
        design._design.cache_clear()

    yield switch
    design._design.cache_clear()


@pytest.mark.parametrize("repetitions", [1, 5])
@pytest.mark.parametrize("count", [1, 12])
def test_a_cost_per_element_that_steps_up_in_the_last_run_is_no_steep_term(count, repetitions):
    models = fitted(N, measured(*[X * STEP] * count, repetitions=repetitions), sizes=[0])
    assert (models.formulas.growth()[0] == 1).all()
    assert far(models, N)[0] == pytest.approx(2.5 * 8, rel=0.25)
    assert np.mean((models.flags & Flag.DOUBTFUL_LAST_STEP) > 0) > 0.9


def test_the_other_reading_is_a_steep_term_through_the_same_last_step():
    other = fitted(N, measured(*[X * STEP] * 12), sizes=[0]).runner_up
    assert (other.growth()[0] >= 2).all()
    assert other.evaluate(N[-2:]) == pytest.approx(np.tile([0.5, 2.5], (12, 1)), rel=0.15)


@pytest.mark.parametrize("others", [X, X * STEP])
def test_one_series_that_bends_for_two_steps_is_found(others):
    found = exponents(measured(X * [1, 1, 1, 1, 1, 2, 4], *[others] * 11))
    assert found[0] > 1.9
    assert found[1:].max() < N_LOG_N


def test_noise_before_a_step_that_all_share_is_no_emerging_term(switch_off):
    rng = np.random.default_rng(1)
    steps = np.where(X == 1, rng.uniform(1.7, 3, (20, 12, 1)), 1)
    batches = (X * steps * rng.lognormal(0, 0.07, steps.shape))[..., None]
    steep = sum((exponents(values) > 1.15).sum() for values in batches)
    assert steep <= 4  # of 240
    switch_off("explained_away")
    assert sum((exponents(values) > 1.15).sum() for values in batches) > 2 * steep + 1


@pytest.mark.corpus
def test_containers_that_leave_the_cache(corpus):
    models = ep.fit(pd.read_csv(corpus.parent / "inputs" / "series" / "cache-step.csv"))
    assert set(models.to_frame()["growth"]) <= {"n", "n * log2(n)"}


def test_a_gradual_bend_is_the_machines_if_many_share_it_and_a_bug_if_not(switch_off):
    bent = [X * (1 + size * X**2) for size in np.linspace(0.7, 1.5, 12)]
    shared = measured(*bent, *[X] * 2, noise=0.03)
    assert np.median(exponents(shared)[:12]) < N_LOG_N
    assert exponents(measured(bent[6], *[X] * 17, noise=0.03))[0] > 2
    switch_off("shared_bend")
    switch_off("cache")
    assert np.median(exponents(shared)[:12]) > 2


@pytest.mark.parametrize("full_at", [0.7, 0.55, 0.4, 0.3, 0.18])
def test_a_device_that_has_filled_up_goes_on_in_proportion(full_at):
    assert np.median(exponents(measured(*[np.maximum(X, full_at)] * 12))) == pytest.approx(1, abs=0.08)


def test_without_its_curves_a_full_device_passes_for_a_steep_term(switch_off):
    switch_off("device")
    assert np.median(exponents(measured(*[np.maximum(X, 0.4)] * 12))) > 1.2


def test_a_last_step_that_the_counts_take_too_is_growth():
    bent = X * STEP
    times, counts = measured(bent, *[X * STEP] * 11), measured(bent, *[X] * 11, noise=0)
    found = exponents(times, [1e6 * counts])
    assert found[0] > 2
    assert max(*found[1:], exponents(times)[0]) < N_LOG_N


def test_a_quadratic_part_that_all_series_show_clearly_is_kept():
    found = exponents(measured(*[X + 2 * X**2] * 12, repetitions=5))
    assert found == pytest.approx(np.log((8 + 2 * 64) / 3) / np.log(8), abs=0.05)


@pytest.mark.parametrize(
    ("name", "stated", "is_size"),
    [
        ("n", None, True),
        ("atoms", None, True),
        ("ranks", None, False),
        ("threads", None, False),
        ("t", None, False),
        ("w", "w=count", False),
        ("p", "p=size", True),
    ],
)
def test_the_name_or_the_user_tells_the_kind_of_a_parameter(name, stated, is_size):
    times = measured(*[np.maximum(X, 0.4)] * 5)[..., 0]
    frame = pd.DataFrame({"callpath": np.repeat(list("abcde"), 7), name: np.tile(N[:, 0], 5), "time": times.ravel()})
    models = ep.fit(frame, column={name: "parameter"}, parameter_kind=stated)
    assert (models.predict({name: [8 * N[-1, 0]]})["prediction"].median() < 10) == is_size


@pytest.mark.parametrize(("stated", "cause"), [("m=size", "parameter 'm'"), ("n=big", "size")])
def test_a_kind_that_cannot_be_used(stated, cause):
    with pytest.raises(UsageError, match=cause):
        ep.fit({"n": N[:, 0], "time": X}, parameter_kind=stated)


def test_there_is_no_probability_without_evidence():
    assert np.isnan(fitted(N[:1], measured(X, X * X)[:, :1]).outgrow_probability).all()
    assert np.isnan(fitted(N[:2], measured(X, X * X)[:, :2]).outgrow_probability).all()
    assert np.isnan(fitted(N, measured(X * X)).outgrow_probability).all()  # it is the whole program
    assert fitted(N, measured(X, X * X / 10)).outgrow_probability.round().tolist() == [0, 1]


def test_a_function_that_no_size_affects_stays_constant_among_rough_ones():
    walks = np.exp(np.random.default_rng(1).normal(0, 0.1, (15, 7)).cumsum(axis=1))
    assert np.mean(exponents(measured(*X * walks, *np.ones((15, 7)), noise=0.03))[15:] == 0) > 0.85


@pytest.mark.parametrize("metric", ["visits", "calls", "instructions", "PAPI_TOT_INS"])
def test_the_counts_of_profilers_are_evidence(metric):
    times, counts = measured(*[X * STEP] * 12).ravel(), 2**20 * measured(X * STEP, *[X] * 11, noise=0).ravel()
    frame = {"callpath": np.repeat(list("abcdefghijkl"), 7), "n": np.tile(N[:, 0], 12), "time": times, metric: counts}
    models = ep.fit(frame, column={metric: "value"})
    assert models["a", "time"](n=8 * N[-1, 0]) > 8 * models["b", "time"](n=8 * N[-1, 0])


def test_a_few_whole_seconds_on_a_line_get_that_line_and_an_open_interval():
    (model,) = ep.fit(pd.DataFrame({"n": [1, 2, 3, 4, 5], "time": [1, 2, 3, 4, 5]}))
    assert model(n=50) == pytest.approx(50)
    assert model.interval(n=50)[1] > 60


def test_a_count_that_nearly_fits_keeps_its_formula_beside_rough_ones():
    grid = pd.MultiIndex.from_product([[27, 64, 125, 216, 343], [25, 30, 35, 40, 45]], names=["p", "n"]).to_frame()
    rng = np.random.default_rng(0)
    steps = 37.4 * np.cbrt(grid.p) * grid.n - 222
    counts = {"steps": steps * rng.normal(1, 4e-4, 25)}
    counts |= {f"messages{k}": steps * (k + np.tanh(grid.p / 60) ** 3) * (1 + grid.n % 2 / 20) for k in range(3)}
    rows = pd.concat(grid.assign(callpath=name, visits=values.round()) for name, values in counts.items())
    model = ep.fit(rows.reset_index(drop=True))["steps"]
    assert model(p=4096, n=400) == pytest.approx(37.4 * 16 * 400 - 222, rel=0.005)


def test_a_search_stays_logarithmic():
    sizes = 2.0 ** np.arange(6, 11)[:, None]
    noise = np.random.default_rng(0).lognormal(0, 0.02, (20, 5, 1))
    models = [fitted(sizes, (np.log2(sizes) * one)[None], sizes=[0]) for one in noise]
    ratios = np.array([far(one, sizes)[0][0] / 13 for one in models])
    assert np.mean(np.abs(np.log2(ratios))) < 0.1
