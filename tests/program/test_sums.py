"""Sums of models whose formulas are known, and the intervals, levels and budgets that follow from them."""

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.analysis import scaling_line
from extrap_pipeline.fitting import stores
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, random_functions, write_series

TREE = {
    "main": lambda p: 1,
    "main->solve": lambda p: 2 + 3 * p,
    "main->solve->MPI_Wait": lambda p: 0.5 * p,
    "main->io": lambda p: 4,
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(cli):
    pass


def run(functions, noise=0.0, **options):
    ep.run(write_series("t.jsonl", functions, repetitions=3, noise=noise), jobs=1, **options)


def fitted(truth, noise, seed):
    """Models of the values (call paths, scales), each measured three times."""
    values = truth[..., None] * np.random.default_rng(seed).lognormal(0, noise, (*truth.shape, 3))
    path, point, _ = np.indices(values.shape).reshape(3, -1)
    return ep.fit({"callpath": [f"f{k}" for k in path], "p": np.array(SCALES)[point], "time": values.ravel()})


def test_like_terms_are_merged_and_their_fit_is_that_of_the_measured_sums():
    run(TREE)
    rows = ep.show(inclusive=True).set_index("callpath")
    assert rows["formula"][["main", "main->solve"]].tolist() == ["7 + 3.5 * p", "2 + 3.5 * p"]
    assert rows["smape"]["main"] == pytest.approx(0, abs=1e-3)
    whole = ep.fit(pd.DataFrame({"callpath": ["a", "b"] * 5, "p": np.repeat(SCALES, 2), "time": [*range(1, 11)]}))
    assert whole.sum().latex() == r"-1 + 4 \cdot \log_2(p)"


def test_the_rss_of_a_sum_is_against_the_totals_of_the_runs():
    run(TREE, noise=0.05, measure="mean")
    totals = ep.measurements().groupby(["param_p", "callpath"])["value"].mean().groupby("param_p").sum()
    misfit = ep.load().sum().formula_value(totals.index.to_numpy()) - totals
    assert ep.show(by="program")["rss"].item() == pytest.approx((misfit**2).sum())


def test_terms_that_never_matter_are_folded_but_not_one_that_takes_over():
    small = {
        f"small{k}": (lambda p, power=power: 1e-4 * p**power) for k, power in enumerate((1 / 4, 1 / 3, 1 / 2, 2 / 3))
    }
    run({"work": lambda p: 100 + p, "late": lambda p: 1e-9 * p**3, **small})
    whole, far = ep.load().sum(), 32 * 4.0 ** np.arange(8)
    assert whole.formula.count("+") <= 3
    assert whole.formula.endswith("1e-09 * p^3")
    assert whole.formula_value(far) == pytest.approx(100 + far + 1e-9 * far**3, rel=1e-3)


@pytest.mark.parametrize("stored", [{}, {"inclusive": True}, {"group": "MPI=*MPI_*", "callpath": "io"}])
def test_no_query_fits_a_sum(monkeypatch, stored):
    run(TREE, **stored)
    monkeypatch.setattr(stores, "fit_batch", lambda *_: pytest.fail("a query has fitted"))
    assert ep.predict("p=100", inclusive=True)["prediction"].max() == pytest.approx(50 if "group" in stored else 357)
    if "group" not in stored:
        assert ep.rank("p=100", by="kind", inclusive=False)["prediction"].tolist() == pytest.approx([307, 50])
        assert ep.solve("p", 357)["value"].item() == pytest.approx(100)


def test_the_models_file_has_the_sums():
    run(TREE, inclusive=True, group="MPI=*MPI_*")
    formulas = pd.read_parquet("extrap-store/models").set_index("callpath")["formula"]
    assert formulas[["main", "MPI"]].tolist() == ["7 + 3.5 * p", "0.5 * p"]


def test_the_whole_program_does_not_outgrow_itself():
    run(TREE, noise=0.02, group="all=*")
    assert ep.show(by="program")["outgrow_probability"].isna().all()
    rows = ep.show(inclusive=True).set_index("callpath")["outgrow_probability"]
    assert rows[["main", "all"]].isna().all()
    assert rows["main->solve->MPI_Wait"] >= 0


def test_a_large_sum_has_the_speed_up_of_its_forecast(monkeypatch):
    run(TREE, noise=0.02)
    exact = ep.speedup("p=1000", scaling="weak").set_index("processes")["time"]
    monkeypatch.setattr(scaling_line, "_MOST_EXACT_MEMBERS", 1)
    found = ep.speedup("p=1000", scaling="weak").set_index("processes")["time"]
    assert found[[64, 512, 1000]].tolist() == pytest.approx(exact[[64, 512, 1000]].tolist(), rel=1e-9)


def test_maxima_over_ranks_are_fitted_and_not_added(tmp_path):
    for p in SCALES:  # on each rank one callee is slow, so their maxima add up to more than that of the caller
        write_run(tmp_path / "runs" / f"a.p{p}", {"main": 0, "main->f": [p, 0], "main->g": [0, p]}, processes=2)
    ep.run("runs", jobs=1)
    rows = ep.predict("p=100", metric="time", reduce="max", inclusive=True)
    assert rows["prediction"].tolist() == pytest.approx([100, 100, 100])


def test_a_selection_with_a_group_counts_each_member_once():
    run(TREE, group={"MPI": "*MPI_*", "solver": ["solve", "MPI_Wait"]})
    assert ep.load().select(["MPI", "solver", "io"]).sum().formula == "6 + 3.5 * p"


def test_models_of_some_call_paths_claim_no_share():
    run(TREE, callpath=["solve", "io"])
    ranked = ep.rank("p=100")
    assert ranked[["share", "measured_share"]].isna().all(axis=None)
    assert ranked.attrs["total"]["prediction"] is None


@pytest.mark.parametrize(("repetitions", "having"), [(2, 1), (7, 6), (7, 1)])
def test_a_call_path_that_a_profile_lacks_took_no_time_in_it(tmp_path, repetitions, having):
    for p in SCALES:
        for k in range(repetitions):
            write_run(tmp_path / "runs" / f"a.p{p}.r{k}", {"main": 100} | ({"main->f": 14} if k < having else {}))
    ep.run("runs", jobs=1)
    mean = 100 + 14 * having / repetitions
    assert ep.rank("p=32").attrs["total"]["measured"] == pytest.approx(mean)
    assert ep.show(by="program", metric="time")["measured"].item() == pytest.approx(mean)
    assert ep.load().sum()(p=32) == pytest.approx(mean, rel=0.02)
    assert len(ep.measurements(callpath="f")) == having * len(SCALES)


def test_tables_of_single_runs_with_other_call_paths_are_not_taken_for_gaps(tmp_path):
    for name in "f", "g":
        for p in SCALES:
            (tmp_path / f"{name}{p}.csv").write_text(f"callpath,time\n{name},{p}\n")
            ep.ingest(f"{name}{p}.csv", param={"p": p})
    ep.model(jobs=1)
    assert ep.show()["measured"].tolist() == [32, 32]


def test_a_sharp_term_that_takes_over_keeps_its_interval_in_the_sum():
    run({"work": lambda p: 100, "a": lambda p: 1e-4 * p**3, "b": lambda p: 1e-4 * p**3}, noise=0.01)
    value, lower, upper = ep.predict("p=1024", by="program")[["prediction", "lower", "upper"]].iloc[0]
    own = ep.predict("p=1024", callpath="a").iloc[0]
    assert lower < 100 + 2e-4 * 1024**3 < upper
    assert upper - value >= own["prediction"] - own["lower"]  # the trend of the totals lies far below


def test_the_intervals_of_totals_hold_the_truth_and_are_narrower_than_the_added_ends():
    held, widths = [], []
    for seed in range(20):
        truth = random_functions(12, [*SCALES, 256], seed)
        models = fitted(truth[:, :-1], 0.05, seed)
        (lower, upper), each = models.sum().interval(p=256), models.predict({"p": 256})
        held.append(lower <= truth[:, -1].sum() <= upper)
        widths.append(np.log(upper / lower) / np.log(each["upper"].sum() / each["lower"].sum()))
    assert np.mean(held) >= 0.9
    assert np.mean(widths) < 0.95


def test_a_lower_level_gives_a_narrower_interval_everywhere(cli):
    run(TREE, noise=0.05)
    for command in ["predict"], ["rank", "--inclusive", "--callpath", "solve"], ["rank", "--by", "kind"]:
        usual, low = (
            cli(*command, "--at", "p=512", "--format", "json", *more).rows[0] for more in ([], ["--level", 80])
        )
        for end in "", "share_":
            assert usual[f"{end}lower"] < low[f"{end}lower"] < low[f"{end}upper"] < usual[f"{end}upper"]
        assert "80% interval" in cli(*command, "--at", "p=512", "--level", 80).out
    whole = ep.load().sum()
    assert whole.interval(p=512, level=80) == ep.load(level=80).sum().interval(p=512) != whole.interval(p=512)
    assert "--level" in cli("predict", "--at", "p=512", "--level", 100, code=2).err


@pytest.mark.parametrize("options", [{}, {"scaling": "strong"}])
def test_a_budget_in_core_hours(cli, options):
    run({"work": lambda p: 1800, "sync": lambda p: 18 * p}, **options)  # p / 2 + p^2 / 200 core hours
    (row,) = cli("solve", "--for", "p", "--budget", "100core-h", "--format", "json").rows
    assert row["value"] == pytest.approx(100, rel=1e-4)


def test_fit_takes_the_options_of_tables():
    table = {"p": SCALES, "step": [p + 3 for p in SCALES], "solve": SCALES, "io": [2] * 5}
    roles = dict.fromkeys(["step", "solve", "io"], "value")
    assert ep.fit(table, column=roles, total="step").sum().formula == "3 + 1 * p"


def test_the_plot_of_a_kind_has_its_whole_formula():
    run({f"f{k}": (lambda p, k=k: (p / 32) ** (k / 2)) for k in range(5)})
    name, formula = (text.get_text() for text in ep.plot(by="kind").legends[0].get_texts())
    assert (name, formula.count("+"), formula.count("\n")) == ("computation", 4, 1)
