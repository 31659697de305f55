"""`--derive`, `--group` and `--by` through the commands, against sums and ratios that pandas takes."""

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.store import sums
from sample_profiles.cube_writer import write_run
from tests.conftest import ROOT
from tests.experiments import SCALES, write_series

RUN = ["param_p", "repetition"]
ADDED = {"derive": ["per_visit=time/visits", "per_step=time/visits[step]"], "group": "MPI=*MPI_*"}


def table(noise=0.0, factor=1.0, seed=0):
    """There are `p` steps. In each, `solve` is called twice for 3 s, and the two MPI calls take `p` and 1."""
    rng = np.random.default_rng(seed)
    rows = [
        (path, p, repetition, visits, visits * each * rng.normal(1, noise))
        for p in SCALES
        for repetition in range(3)
        for path, visits, each in [
            ("main->step", p, 0.5),
            ("main->step->solve", 2 * p, 3 * factor),
            ("main->step->MPI_Bcast", p, p),
            ("main->step->MPI_Wait", p, 1),
        ]
    ]
    return pd.DataFrame(rows, columns=["callpath", "p", "repetition", "visits", "time [s]"])


def formulas(metric, **options):
    shown = ep.show(metric=metric, **options)
    return dict(zip(shown["callpath"].str.rpartition("->")[2], shown["formula"], strict=True))


def values(metric, **options):
    return ep.measurements(metric=metric, **options).set_index(["callpath", *RUN])["value"].sort_index()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(cli):
    pass


def test_formulas_of_derived_metrics_and_groups():
    ep.run(table(), **ADDED)
    assert formulas("per_visit") == {
        "MPI": "0.5 + 0.5 * p",
        "step": "0.5",
        "solve": "3",
        "MPI_Bcast": "1 * p",
        "MPI_Wait": "1",
    }
    assert formulas("per_step")["solve"] == "6"
    assert formulas("time")["MPI"] == "1 * p + 1 * p^2"
    assert formulas("per_step", inclusive=True)["step"] == "7.5 + 1 * p"
    assert formulas("per_visit", inclusive=True)["step"] == "7.5 + 1 * p"  # by its own visits


@pytest.mark.parametrize("pack_rows", [1, sums.PACK_ROWS])
@pytest.mark.parametrize("view", [{}, {"reduce": "sum"}, {"reduce": "max"}])
def test_each_run_of_real_files_has_its_own_value(samples, monkeypatch, view, pack_rows):
    monkeypatch.setattr(sums, "PACK_ROWS", pack_rows)
    ep.ingest(samples / "scorep", jobs=1)
    time, visits = values("time", **view), values("visits", **view)
    added = {"derive": "x=p*time/visits", "group": "MPI=*MPI_*", **view}
    is_mpi = time.index.get_level_values("callpath").str.contains("MPI_")
    mpi_time, mpi_visits = (one[is_mpi].groupby(RUN).sum() for one in (time, visits))
    found = values("x", **added)
    assert values("time", **added)["MPI"].to_dict() == pytest.approx(mpi_time.to_dict())
    for got, want in (found.drop("MPI"), time / visits), (found["MPI"], mpi_time / mpi_visits):
        assert got.to_dict() == pytest.approx((want * want.index.get_level_values("param_p")).to_dict())


def test_a_group_is_counted_in_no_total_and_moves_no_model(tmp_path):
    ep.run(table(0.05), store="plain")
    ep.run(table(0.05), group={"MPI": "*MPI_*", "all": ["*step", "*step->*"]})
    plain, grouped = (ep.rank("p=1024", store=store) for store in ("plain", "extrap-store"))
    assert grouped.attrs == plain.attrs | {"ranked": 6}
    assert set(grouped[grouped["is_group"]]["callpath"]) == {"MPI", "all"}
    assert grouped.set_index("callpath")["measured_share"]["all"] == pytest.approx(1, rel=0.02)
    same = ["callpath", "formula", "prediction", "upper", "share", "outgrow_probability"]
    pd.testing.assert_frame_equal(grouped[~grouped["is_group"]][same].reset_index(drop=True), plain[same])
    for ask in (
        lambda store: ep.predict("p=1024", by="program", store=store),
        lambda store: ep.rank("p=1024", by="kind", store=store),
        lambda store: ep.speedup(store=store, scaling="weak"),
        lambda store: ep.solve("p", 1e4, callpath="*", store=store),
        lambda store: ep.filter(store=store),
        lambda store: ep.requirements(store=store),
    ):
        pd.testing.assert_frame_equal(ask("extrap-store"), ask("plain"))
    whole = ep.diff("plain", "extrap-store", at="p=1024").attrs["program"]["time"]
    assert whole["old_prediction"] == whole["new_prediction"] == pytest.approx(plain.attrs["total"]["prediction"])


def test_a_group_holds_nothing_twice(tmp_path):
    ep.run(table(), group="all=*", inclusive=True)
    assert formulas("time")["all"] == "7.5 * p + 1 * p^2"
    (tmp_path / "t.csv").write_text("p,total,solve,io\n" + "".join(f"{p},{p + 3},{p},2\n" for p in SCALES))
    ep.run("t.csv", store="total", group="parts=*")
    assert formulas("time", store="total")["parts"] == "2 + 1 * p"


def test_a_ratio_has_no_share_and_a_time_per_step_has():
    ep.run(table(), **ADDED)
    ratio, per_step = (ep.rank("p=100", metric=name).set_index("callpath") for name in ("per_visit", "per_step"))
    assert ratio[["share", "measured_share"]].isna().all(axis=None)
    assert per_step["share"]["MPI"] == pytest.approx(101 / 107.5, rel=1e-4)
    assert ep.predict("p=100", metric="per_step", by="program")["prediction"].item() == pytest.approx(107.5, rel=1e-4)
    with pytest.raises(ep.UsageError, match="ratios"):
        ep.predict("p=100", metric="per_visit", by="program")
    assert ep.rank().attrs["units"] == {"time": "s"}


def test_values_of_whole_runs_and_definitions_that_build_on_each_other():
    ep.run(
        table(),
        derive={"steps": "visits[step]", "cells": "100*p", "x": "time[MPI]/steps/cells", "y": "time/steps"},
        group="MPI=*MPI_*",
    )
    assert formulas("steps") == {"whole program": "1 * p"}
    assert formulas("cells") == {"whole program": "100 * p"}
    assert formulas("x") == {"whole program": "0.01 + 0.01 * p^-1"}
    assert formulas("y")["solve"] == "6"


def test_a_division_by_zero_is_missing_and_reported(cli):
    frame = table()
    frame.loc[(frame["p"] == 2) & frame["callpath"].str.endswith("solve"), "visits"] = 0
    frame.to_csv("t.csv", index=False)
    note = "per_visit: 3 of 60 values are missing, from a division by zero"
    assert note in cli("run", "t.csv", "--derive", "per_visit=time/visits").err
    done = cli("measurements", "--metric", "per_visit", "--callpath", "solve", "--format", "json")
    assert note in done.err
    assert sorted({row["param_p"] for row in done.rows}) == [4, 8, 16, 32]
    assert any(note in hint for hint in ep.status().models["hints"])


def test_a_run_without_the_named_call_path_is_missing_and_reported(caplog):
    frame = table()
    ep.run(frame[(frame["p"] != 4) | (frame["callpath"] != "main->step")], **ADDED)
    assert "per_step: 12 of 72 values are missing, since the run" in caplog.text
    assert 4 not in values("per_step").index.get_level_values("param_p")


def test_tables_that_each_hold_a_part_of_the_runs():
    frame = table(0.05)
    is_mpi = frame["callpath"].str.contains("MPI")
    parts = frame[is_mpi].drop(columns="visits"), frame[~is_mpi].drop(columns="visits"), frame.drop(columns="time [s]")
    for name, part in zip(("mpi", "rest", "visits"), parts, strict=True):
        part.to_csv(f"{name}.csv", index=False)
        ep.ingest(f"{name}.csv")
    time = frame.groupby(["p", "repetition"])["time [s]"].sum()
    found = values("per_step", derive=ADDED["derive"], group="all=*")["all"]
    assert found.tolist() == pytest.approx((time / time.index.get_level_values("p")).tolist())


def test_a_table_that_lacks_a_repetition_does_not_shrink_the_sum(caplog):
    write_series("t.jsonl", {"often": lambda p: p}, repetitions=3)
    ep.run(write_series("t.jsonl", {"once": lambda p: 10}), group="all=*")
    assert values("time")["all"].tolist() == pytest.approx(np.repeat(SCALES, 3) + 10)
    assert "all: in 10 sums" in caplog.text


def test_what_a_profile_lacks_did_not_run(tmp_path):
    for p in SCALES:
        write_run(tmp_path / "runs" / f"mm.p{p}.r1", {"main": 1, "main->f": p}, processes=2)
        write_run(tmp_path / "runs" / f"mm.p{p}.r2", {"main": 1}, processes=2)
    ep.run("runs", group="all=*", jobs=1)
    assert values("time")["all"][8].tolist() == pytest.approx([9, 1])


def test_reruns_the_backtest_and_workers(cli, samples):
    options = ["--derive", "per_visit=time/visits", "--group", "MPI=*MPI_*"]
    cli("run", samples / "scorep", *options, "--jobs", 2)
    assert "Up to date" in cli("run", samples / "scorep", *options).out
    assert "--group 'MPI=*MPI_*'" in cli("status").out
    assert "per_visit" in {score.metric for score in ep.model(backtest=True, jobs=1).backtest}
    before = ep.predict("p=1024", metric="per_visit")["prediction"]
    done = cli("model", "--derive", "per_visit=2*time/visits", *options[2:], "--jobs", 1)
    assert ("Fitted" in done.out, "lack" in done.err) == (True, False)
    assert ep.predict("p=1024", metric="per_visit")["prediction"].tolist() == pytest.approx((2 * before).tolist())
    assert "add: --derive 'per_visit=2*time/visits' --group 'MPI=*MPI_*'" in cli("model", "--jobs", 1).err


def test_a_selection_keeps_the_groups():
    ep.run(table(), callpath="solve", metric="per_step", **ADDED)
    assert formulas("per_step") == {"MPI": "1 + 1 * p", "solve": "6"}


def test_fit_gives_the_models_of_run():
    ep.run(table(0.05), **ADDED)
    models = ep.fit(table(0.05), **ADDED)
    pd.testing.assert_frame_equal(models.to_frame(), ep.show())
    assert len(models["MPI", "per_step"].measurements()) == 15


def test_a_settings_file_rules_and_exports(cli, tmp_path):
    table().to_csv("t.csv", index=False)
    text = 'inputs = "t.csv"\n[derive]\nper_step = "time/visits[step]"\n[group]\nMPI = "*MPI_*"\n'
    (tmp_path / "run.toml").write_text(text)
    cli("run", "--config", "run.toml")
    cli("check", "--metric", "per_step", "--expect", "MPI=O(p)")
    cli("check", "--metric", "per_step", "--expect", "MPI=O(1)", code=1)
    assert ep.export("all.jsonl").count == 2 * 60
    assert ep.export("some.jsonl", metric="per_step", callpath="MPI").count == 15


@pytest.mark.parametrize(("factor", "change"), [(2, "worse"), (0.5, "better")])
def test_a_rate_is_better_when_it_is_higher(factor, change):
    derive = ["rate=visits/time", "giga=visits/time/1e9", "per_visit=time/visits"]
    for night, own in enumerate([1, 1, 1, factor]):
        result = ep.run(table(0.01, own, night), store="study", label={"night": night}, derive=derive, compare="night")
    nights = [f"study/night={night}" for night in range(4)]
    for found in result.changes, ep.diff(*nights[2:]), ep.history(nights):
        changed = found[found["change"].isin(["worse", "better"])].set_index("metric")
        assert changed["change"].to_dict() == dict.fromkeys(["time", "rate", "giga", "per_visit"], change)
        assert changed["ratio"]["rate"] == pytest.approx(1 / factor, rel=0.05)


@pytest.mark.parametrize(
    ("rule", "verdict", "divergence"),
    [
        ("MPI_Bcast=O(1)", "mismatch", "p^-1"),
        ("MPI_Bcast=O(p^-1)", "match", "1"),
        ("MPI_Wait=O(1)", "match", "1"),
        ("MPI_Wait=O(p^-1)", "better", "p"),
    ],
)
def test_a_rate_must_not_fall_faster_than_expected(rule, verdict, divergence):
    ep.run(table(), derive="rate=visits/time")
    assert ep.check(rule, metric="rate")[["verdict", "divergence"]].to_numpy().tolist() == [[verdict, divergence]]


def test_stores_that_define_a_name_differently_are_not_compared():
    for store, text in ("a", "x=time/visits"), ("b", "x = time / visits"), ("c", "x=time/p"):
        ep.run(table(), store=store, derive=text)
    assert set(ep.diff("a", "b")["change"]) == {"same"}
    with pytest.raises(ep.UsageError, match="define x differently"):
        ep.diff("a", "c")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--derive", "x=time/visits[MPI_*]"], "fits 2 call paths"),
        (["--derive", "x=time/visits[stpe]"], "Did you mean 'step'"),
        (["--derive", "time=time/2"], "already"),
        (["--group", "*MPI_*"], "NAME=GLOB"),
        (["--group", "IO=*read*"], "--group IO: There is no call path"),
        (["--group", "main=*"], "there is a call path of that name"),
        (["--group", "a->b=*"], "cannot have this name"),
    ],
)
def test_wrong_definitions_leave_the_models(cli, options, words):
    ep.run(table(), **ADDED)
    assert words in cli("model", *options, code=2).err
    assert formulas("per_step")["MPI"] == "1 + 1 * p"


def test_kinds_and_the_whole_program_have_models_of_their_own(cli):
    ep.run(table())
    assert formulas("time", by="kind") == {"MPI": "1 * p + 1 * p^2", "computation": "6.5 * p"}
    (row,) = cli("predict", "--at", "p=1000", "--by", "program", "--metric", "time", "--format", "json").rows
    assert (row["callpath"], row["formula"]) == ("whole program", "7.5 * p + 1 * p^2")
    assert row["prediction"] == pytest.approx(1_007_500, rel=1e-4)
    some = ep.load().select("*MPI_*").whole_program()
    assert (some.callpath, some.formula) == ("selected call paths", "1 * p + 1 * p^2")
    whole = ep.load().whole_program()
    assert whole(p=1000) == row["prediction"]
    assert whole.measurements()["value"].tolist() == pytest.approx([7.5 * p + p * p for p in np.repeat(SCALES, 3)])


def test_the_interval_of_a_sum_is_its_own():
    shift = dict(zip(SCALES, (3, -4, 4, -3, 2), strict=True))  # time moves between the two, and their sum is steady
    ep.run(write_series("t.jsonl", {"work": lambda p: 10 + shift[p], "wait": lambda p: 10 - shift[p]}))
    row, added = ep.predict("p=64", by="program").iloc[0], ep.predict("p=64")[["lower", "upper"]].sum()
    assert row["lower"] <= 20 <= row["upper"]
    assert row["upper"] - row["lower"] < (added["upper"] - added["lower"]) / 2


def test_a_call_path_that_the_sum_still_hides_counts_in_its_forecast():
    write_series("t.jsonl", {f"work{k}": lambda p: 25 for k in range(4)}, repetitions=3, noise=0.01)
    ep.run(write_series("t.jsonl", {"table": lambda p: 1e-6 * p**3}, repetitions=3))
    row = ep.predict("p=1000", by="program").iloc[0]
    assert row["lower"] < row["prediction"] == pytest.approx(1100, rel=0.02)
    assert ep.solve("p", 1100)["value"].item() == pytest.approx(1000, rel=0.02)
    assert ep.speedup("p=1000", scaling="weak")["efficiency"].iloc[-1] == pytest.approx(100 / 1100, rel=0.02)


@pytest.mark.corpus
def test_the_whole_program_of_a_maximum_is_the_largest(corpus):
    ep.run(corpus / "cube" / "series" / "lulesh", metric="max_time", jobs=1)
    whole = ep.load().whole_program("max_time").measurements().set_index(RUN)["value"]
    assert whole.to_dict() == values("max_time").groupby(RUN).max().to_dict()


def test_sums_of_a_store_of_release_1():
    store = ROOT / "tests" / "store" / "format-1" / "store"
    each, kinds = (ep.predict("p=1024", store=store, metric="time", by=by) for by in ("callpath", "region"))
    assert kinds["prediction"].sum() == pytest.approx(each["prediction"].sum())


@pytest.mark.corpus
def test_the_time_per_step_of_lulesh(cli, corpus):
    path = "CalcTimeConstraintsForElems"
    options = ["--derive", "per_step=time/visits[TimeIncrement]", "--metric", "per_step", "--callpath", path]
    cli("run", corpus / "cube" / "series" / "lulesh", *options, "--jobs", 1)
    model = ep.load()[path]
    assert "size^3" in model.formula
    assert np.log2(model(p=343, size=90) / model(p=343, size=45)) == pytest.approx(3, abs=0.1)
    assert model(p=4096, size=45) == pytest.approx(model(p=27, size=45), rel=0.05)
