"""What `show`, `rank` and `advise` say about growth that is in doubt, falls, or cannot be known."""

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from benchmarks.accuracy import cases, next_run
from extrap_pipeline.analysis.readings import runner_ups
from extrap_pipeline.program.loading import load_models

N = 1000 * 2 ** np.arange(5)


def write(functions, values=N, name="n", noise=0.02):
    rng = np.random.default_rng(0)
    rows = [(path, x, f(x) * rng.lognormal(0, noise)) for path, f in functions.items() for x in np.repeat(values, 3)]
    pd.DataFrame(rows, columns=["callpath", name, "time"]).to_csv("runs.csv", index=False)
    return "runs.csv"


def jumps(n):
    return n / 100 * (2.5 if n == N[-1] else 1)


def test_show_and_rank_give_both_readings(cli):
    cli("run", write({"insert": jumps, "scan": lambda n: n / 200}), "--jobs", 1)
    row = cli("rank", "--at", "n=256000", "--format", "json").rows[0]
    assert "doubtful last step" in row["flags"]
    assert row["prediction"] == pytest.approx(2.5 * 2560, rel=0.35)
    assert row["runner_up_value"] > 16 * row["prediction"]
    for command in ["show"], ["rank"], ["rank", "--at", "n=256000"]:
        text = " ".join(cli(*command).out.split())
        assert row["formula"] in text
        assert f"or {row['runner_up']}" in text


def test_a_runner_up_is_read_back_from_its_text(cli):
    cli("run", write({"a": jumps, "b": lambda n: 1 + n**0.5 * (3 if n == N[-1] else 1)}), "--jobs", 1)
    models = load_models("extrap-store")
    rows, formulas = runner_ups(models)
    texts = [text.replace("^", "**") for text in models.column("runner_up").to_pylist()]
    assert rows.tolist() == [0, 1]
    assert formulas.evaluate(np.array([[5e4]]))[:, 0] == pytest.approx(
        [eval(text, {"n": 5e4, "log2": np.log2}) for text in texts]
    )


@pytest.mark.parametrize("leader", [jumps, lambda n: n / 100 + 3e-11 * n**3], ids=["jump", "young term"])
def test_advice_is_the_larger_run_that_settles_it(cli, leader):
    cli("run", write({"insert": leader, "scan": lambda n: n / 200}), "--jobs", 1)
    advice = ep.advise({"n": 512_000})
    best = advice.iloc[0]
    assert (advice.attrs["question"], best["action"]) == ("insert", "new point")
    assert N[-1] < best["param_n"] <= 4 * N[-1]
    assert best["settles"] >= 0.9
    assert best["expected_low"] == pytest.approx(leader(N[-1]) * best["param_n"] / N[-1], rel=0.25)
    assert best["expected_high"] > 1.5 * best["expected_low"]
    text = " ".join(cli("advise", "--at", "n=512000").out.split())
    assert f"One run at n={best['param_n']:.0f} settles how insert grows" in text
    assert all(reading in text for reading in advice.attrs["readings"])


def test_readings_of_a_small_call_path_leave_no_question(cli):
    cli("run", write({"small": lambda n: jumps(n) / 1e7, "scan": lambda n: n / 200}), "--jobs", 1)
    advice = ep.advise({"n": 64_000})
    assert (advice.attrs["question"], advice.attrs["readings"]) == ("scan", [])
    assert advice["settles"].isna().all()


def test_the_advised_run_lowers_the_error_on_measured_programs():
    found = next_run.scores(cases.load_all(cases.MEASURED)).mean()
    assert found["larger"] == 1
    assert found["after"] < 0.9 * min(found["before"], found["repeated"])


def test_a_series_that_levels_off_says_where(cli):
    functions = {"solve": lambda p: 0.038 + 148.5 / p, "wait": lambda p: 60 - 60 / p}
    cli("run", write(functions, [8, 27, 64, 125, 216], "p", 0), "--jobs", 1)
    for command in "show", "rank":
        assert {row["growth"] for row in cli(command, "--format", "json").rows} == {"falls to 0.038", "rises to 60"}


def test_a_series_that_falls_and_then_scatters_is_no_constant():
    times = [15.1, 7.9, 4.6, 3.3, 2.65, 2.4, 2.1, 4.0, 2.0, 2.9]
    (row,) = ep.fit({"nworkers": [1, 2, 4, 6, 8, 10, 12, 16, 20, 24], "time": times}).to_frame().to_dict("records")
    ((factor,),) = (term["factors"] for term in row["terms"])
    assert factor["poly"] < 0
    assert 1 < row["constant"] < 3


def test_one_value_of_the_parameter_gives_neither_growth_nor_outgrows(cli):
    cli("run", write({"a": jumps, "b": lambda n: 2}, N[:1]), "--jobs", 1)
    for command in "show", "rank":
        rows = cli(command, "--format", "json").rows
        assert [(row["growth"], row["outgrow_probability"]) for row in rows] == [(None, None)] * 2
        assert "<1%" not in cli(command).out


def test_series_that_are_always_zero_are_stored_and_not_listed(cli):
    rows = [(path, n, n * (path == "busy"), 0) for path in ("busy", "unused") for n in N]
    pd.DataFrame(rows, columns=["callpath", "n", "time", "bytes_put"]).to_csv("runs.csv", index=False)
    for command in ["run", "runs.csv", "--jobs", 1], ["status"]:
        out = cli(*command).out
        assert "1 model " in out
        assert "3 series with 0 in every run" in out
    for command in "show", "rank":
        out = cli(command).out
        assert "unused" not in out
        assert "0 in every run: 1 call path" in out
    assert len(cli("show", "--format", "json").rows) == len(pd.read_parquet("extrap-store/models")) == 4
