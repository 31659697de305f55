"""Series on which a fit can be formally right and still tell nonsense."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run
from tests.experiments import write_series

P = [4, 8, 16, 32, 64]


def model_of(times, p=P):
    (model,) = ep.fit({"p": p, "time": times})
    return model


def exponents(row):
    return [{f["parameter"]: (round(f["poly"], 2), f["log"]) for f in term["factors"]} for term in row["terms"]]


def test_intervals_hold_what_was_measured_later():
    models = ep.fit(pd.read_csv(Path(__file__).with_name("kernels.csv")))
    for name, later in {"matmul": 3.3, "stencil": 0.64, "sort": 0.32, "init": 0.037}.items():
        lower, upper = models[name].interval(n=1500)
        assert lower < later < upper


def test_a_blip_of_the_timer_does_not_lead():
    times = [30.2, 29.8, 30.1, 29.9, 30.3, 0.005, 0.005, 0.01]
    models = ep.fit({"callpath": ["solve"] * 5 + ["rare"] * 3, "p": [*P, 4, 8, 64], "time": times})
    assert models["solve"](p=1024) == pytest.approx(30, rel=0.02)
    assert models["rare"](p=1024) < 1


def test_a_time_that_falls_evenly_stays_positive():
    model = model_of([0.03, 0.025, 0.02, 0.015, 0.01])
    lower, upper = model.interval(p=1024)
    assert 0 < lower < model(p=1024) < upper


def test_a_series_that_only_falls_is_not_forecast_to_rise(caplog):
    assert model_of([7.1, 4.95, 3.13, 2.36, 1.85], [1, 2, 4, 6, 12])(p=192) < 1.85
    assert "--scaling strong" in caplog.text


@pytest.mark.parametrize("times", [[4, 8, 16, 32, 32], [1, 1.02, 0.99, 0, 0]])
def test_the_interval_reaches_a_value_that_has_stopped_changing(times):
    lower, upper = model_of(times).interval(p=1024)
    assert lower <= times[-1] < upper


@pytest.mark.parametrize("value", [1, 0.01, 12.5])
def test_equal_values_are_a_constant_however_coarse_the_timer(value):
    model = model_of([value] * 5)
    assert model(p=1e6) == value
    assert model.interval(p=64)[1] > value


def test_only_an_exact_count_has_an_interval_without_width():
    models = ep.fit({"p": P, "time": np.multiply(P, 3), "visits": np.multiply(P, 3)})
    count, time = (np.divide(*models["<root>", metric].interval(p=4096)) for metric in ("visits", "time"))
    assert time < 0.9999 < count


def test_exponential_growth_is_flagged_and_not_forecast_as_flat():
    n = np.arange(10, 21)
    model = model_of(1e-6 * 2.0**n, n)
    lower, upper = model.interval(p=24)
    assert 1.05 < lower < 1e-6 * 2**24 < upper
    assert "growth beyond search space" in model.flags


def test_a_parameter_below_one_does_not_hide_the_growth_in_another():
    p, size, t = (axis.ravel() for axis in np.meshgrid(P, [5000, 6000, 7000, 8000, 9000], [0.1, 0.2, 0.3, 0.4, 0.5]))
    time = (1 + p**0.5) * size / t**3.02 * np.random.default_rng(0).normal(1e-5, 1e-7, len(p))
    (row,) = ep.fit({"p": p, "size": size, "t": t, "time": time}).to_frame().to_dict("records")
    assert exponents(row)[-1]["p"] > (0, 0)
    assert exponents(row)[-1]["t"] == (-3, 0)


def test_visits_in_a_profile_guide_its_times(tmp_path):
    rng, shapes = np.random.default_rng(0), {f"main->f{k}": (1 / 3, 1 / 2, 2 / 3, 3 / 4)[k % 4] for k in range(80)}
    right = []
    for name, counted in ("with", True), ("without", False):
        for p in P:
            visits = {path: round(1e5 * p**power) for path, power in shapes.items()}
            time = {path: (3e5 + count) * rng.normal(1e-6, 3e-8) for path, count in visits.items()}
            write_run(tmp_path / name / f"a.p{p}", time, processes=p, **{"visits": visits} if counted else {})
        ep.run(tmp_path / name, store=tmp_path / f"{name}-store", jobs=1)
        rows = ep.show(store=tmp_path / f"{name}-store", metric="time", callpath="*f*").to_dict("records")
        right.append(np.mean([exponents(row) == [{"p": (round(shapes[row["callpath"]], 2), 0)}] for row in rows]))
    assert right[0] > 0.8 > 0.6 > right[1]


def test_an_assumed_shape_gets_its_coefficients_and_says_how_well_it_fits(cli):
    functions = {"right": lambda p: 2 + 3 * p**0.9, "wrong": lambda p: p**2, "free": lambda p: p**2}
    cli("run", write_series("runs.jsonl", functions), "--assume", "right=p^0.9", "--assume", "wrong=log p")
    rows = {row["callpath"]: row for row in cli("show", "--format", "json").rows}
    assert (rows["right"]["formula"], rows["right"]["flags"]) == ("2 + 3 * p^(9/10)", ["assumed shape"])
    assert exponents(rows["wrong"]) == [{"p": (0, 1)}]
    assert rows["wrong"]["flags"] == ["poor fit", "assumed shape"]
    assert (rows["free"]["formula"], rows["free"]["flags"]) == ("1 * p^2", [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("solve", "GLOB=SHAPE"), ("solve=q^2", "q"), ("solve=p^", "p^"), ("solve=p+p^2+p^3", "--max-terms")],
)
def test_an_assumption_that_cannot_be_used(cli, text, cause):
    assert cause in cli("run", write_series("runs.jsonl", {"solve": lambda p: p}), "--assume", text, code=2).err


def test_an_assumption_that_matches_nothing_is_pointed_out(cli):
    assert (
        "slove" in cli("run", write_series("runs.jsonl", {"solve": lambda p: p}), "--assume", "slove=p", code=None).err
    )


@pytest.fixture(scope="module")
def lulesh(corpus, tmp_path_factory):
    store = tmp_path_factory.mktemp("lulesh") / "store"
    ep.run(corpus / "cube" / "series" / "lulesh", store=store, jobs=1)
    return store


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["main", "CalcTimeConstraintsForElems", "CalcHydroConstraintForElems"])
def test_lulesh_computes_for_steps_times_elements(lulesh, name):
    (row,) = ep.show(store=lulesh, metric="time", callpath=name).to_dict("records")
    assert exponents(row) == [{"p": (0.33, 0), "size": (4, 0)}]


@pytest.mark.corpus
def test_the_visits_of_lulesh_guide_a_rough_time_and_do_not_hide_the_waiting(lulesh):
    def growth(name, metric):
        return exponents(ep.show(store=lulesh, metric=metric, callpath=name).iloc[0])[-1]["p"]

    assert growth("CommSyncPosVel", "time") == growth("CommSyncPosVel", "visits")
    assert growth("MPI_Allreduce", "time") > growth("MPI_Allreduce", "visits")


@pytest.mark.corpus
def test_terms_for_the_last_half_percent_lose_to_a_plain_power(corpus, tmp_path):
    ep.run(corpus / "cube/series/lulesh", store=tmp_path / "s", derive="per_step=time/visits[TimeIncrement]", jobs=1)
    (row,) = ep.show(store=tmp_path / "s", metric="per_step", callpath="CalcTimeConstraintsForElems").to_dict("records")
    assert exponents(row) == [{"size": (3, 0)}]


@pytest.mark.corpus
def test_each_forecast_of_lulesh_agrees_with_its_formula(lulesh):
    found = ep.predict("p=4096,size=45", store=lulesh, metric="time")
    assert found["prediction"].to_numpy() == pytest.approx(found["formula_value"].to_numpy(), rel=0.01)


@pytest.mark.corpus
def test_a_leaf_gets_the_same_forecast_with_and_without_callees(lulesh):
    own, inclusive = (
        ep.predict("p=32768,size=45", store=lulesh, metric="time", callpath="MPI_Allreduce", inclusive=value)
        for value in (False, True)
    )
    assert inclusive["prediction"][0] == pytest.approx(own["prediction"][0], rel=0.3)


def test_a_step_gets_one_growth_in_all_commands(cli):
    times = dict(zip(2 ** np.arange(1, 11), [0.57, 0.14, 0.12, 0.13, 0.11, 0.16, 0.2, 48, 55, 63.3], strict=True))
    cli("run", write_series("runs.jsonl", {"gather": lambda p: times[p]}, [int(p) for p in times]))
    (model,), (forecast,) = (cli(*line, "--format", "json").rows for line in (["show"], ["predict", "--at", "p=1024"]))
    assert forecast["formula_value"] == pytest.approx(63.3, rel=0.05)
    assert [cli(name, "--format", "json").rows[0]["growth"] for name in ("rank", "requirements")] == [
        model["growth"]
    ] * 2
    (checked,) = cli("check", "--expect", f"gather=O({model['growth']})", "--format", "json").rows
    assert (checked["divergence"], checked["formula"]) == ("1", model["formula"])


def test_a_fine_series_among_round_ones_keeps_its_growth():
    rows = [{"callpath": f"f{k}", "p": p, "time": 1} for k in range(5000) for p in P]
    rows += [{"callpath": "sort", "p": p, "time": 1 + p / 1000} for p in P]
    assert ep.fit(pd.DataFrame(rows))["sort"](p=1000) == pytest.approx(2)


def test_a_rounded_count_may_have_a_negative_constant():
    p = np.array([27, 64, 125, 216, 343])
    (model,) = ep.fit({"p": p, "visits": np.round(1681.3 * p ** (1 / 3) - 2222 + [1, -2, 0, 2, -1])})
    assert model(p=8000) == pytest.approx(1681.3 * 20 - 2222, rel=0.002)
    assert model(p=1) >= 0
