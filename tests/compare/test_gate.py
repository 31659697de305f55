"""`run --compare`: a night fails from the regression on, until it is fixed or accepted."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from benchmarks import gate as simulation
from benchmarks.generators import make_night
from extrap_pipeline.compare import gate
from extrap_pipeline.compare.baseline import WINDOW
from extrap_pipeline.store.study import Study
from tests.compare.nights import BASE, P, changed, worse_in
from tests.conftest import ROOT
from tests.experiments import random_functions, snapshot

PLANTED = ["main->halo", "main->solve"]
OUTPUTS = ("--junit", "out.xml", "--markdown", "out.md", "--summary", "out.json")


def test_a_regression_on_the_fifth_night_in_all_outputs(cli):
    """The test of the page on nightly jobs goes through the whole week."""

    def night(number, *options, code):
        make_night.main([str(number), "runs"])
        labels = ("--label", f"night=2026-03-{number:02}")
        return cli("run", "runs", *labels, "--compare", "night", *OUTPUTS, *options, code=code).out

    for number in 4, 5, 7:
        expected = PLANTED * (number >= 5)
        printed = night(number, code=int(number >= 5)).partition("was held against")[2]
        rows = json.loads(Path("out.json").read_text())["comparison"]["changes"]
        assert [(row["callpath"], row["first_night"]) for row in rows] == [(name, "2026-03-05") for name in expected]
        assert [case.get("name") for case in ElementTree.parse("out.xml").findall(".//testcase[failure]")] == expected
        for text in printed, Path("out.md").read_text():
            assert [name for name in [*PLANTED, "main->io", "MPI_Allreduce"] if name in text] == expected
    halo, solve = rows
    assert (halo["kind"], solve["kind"]) == ("growth", "level")
    assert (halo["ratio"], solve["ratio"]) == pytest.approx((4, 1.3), rel=0.08)
    assert (halo["effect"], solve["effect"]) == pytest.approx((0.3 * (2048 / 8**0.5 - 2048**0.5), 6), rel=0.2)
    assert "p^(1/2)" in halo["old_formula"]
    assert halo["new_formula"].endswith("* p")
    assert "accepted" in night(7, "--accept", code=0)
    night(7, code=0)


def test_a_regression_outlasts_the_baseline_and_the_nights_before_it(nights):
    assert [nights.run() for _ in range(2)] == [{}, {}]
    for _ in range(WINDOW + 1):
        assert nights.run(changed(io=1.3)) == {"main->io": ("worse", 3)}
    for night in 1, 2, 3:
        shutil.rmtree(nights.store / f"night={night}")
    assert nights.run(changed(io=1.3)) == {"main->io": ("worse", 3)}
    (row,) = nights.changes.itertuples()
    assert row.effect == pytest.approx(0.3 * (1 + 0.01 * 2048), rel=0.2)
    assert nights.run() == {"main->io": ("fixed", 3)}
    assert nights.run() == {}


def test_half_a_fix_is_none_and_a_second_regression_is_found(nights):
    found = [nights.run(changed(io=factor)).get("main->io") for factor in (1, 1, 1, 2, 1.25, 1, 1.3)]
    assert found[3:] == [("worse", 4), ("worse", 4), ("fixed", 4), ("worse", 7)]


def test_another_target_applies_to_the_nights_before_too(nights):
    nights.worse(BASE, BASE, changed(io=2))
    assert nights.worse(changed(io=2), at="p=100000") == [["main->io"]]
    assert nights.changes["old_prediction"][0] == pytest.approx(1001, rel=0.4)


def test_the_markdown_names_the_runs_that_are_missing(cli):
    for night in 1, 2:
        make_night.main([night, f"runs/{night}"])
    shutil.rmtree("runs/2/app.p128.r1")
    Path("runs/2/app.p64.r2/timers.csv").write_text("")
    cli("run", "runs", "--pattern", "{night:label}/app.p{p}.r{rep}", "--compare", "night", *OUTPUTS, code=3)
    warnings = Path("out.md").read_text().partition("Warnings")[2]
    assert "app.p128.r1" in warnings
    assert "is empty" in warnings


def test_a_slowdown_of_everything_is_no_drift(nights):
    truth = random_functions(40, P, seed=2)
    truth /= truth[:, -1:]
    found = [nights.run({f"f{k}": row * factor for k, row in enumerate(truth)}) for factor in (1, 1, 1, 1.25, 1.25)]
    assert found[3] == found[4] == {f"f{k}": ("worse", 4) for k in range(40)}


def test_a_call_path_that_differs_every_night_stops_failing(nights):
    found = nights.worse(*(changed(io=factor) for factor in (1, 1.2, 0.85, 1.1, 0.9, 1.15, 0.88, 1.2)))
    assert found[4:] == [[]] * 4


@pytest.mark.parametrize("repetitions", [1, 3])
def test_quiet_nights_of_many_call_paths_pass_and_a_small_regression_fails(tmp_path, repetitions):
    rng = np.random.default_rng(repetitions)
    truth = simulation.true_values(rng)
    nights = [simulation.measured(truth, rng, night == 4, repetitions) for night in range(5)]
    assert [simulation.regressions(values, tmp_path, k) for k, values in enumerate(nights)] == [[]] * 4 + [["f0"]]


def test_the_noise_between_nights_is_learned_for_each_call_path(nights):
    """A tenth of the call paths move by 10% from night to night, though their repetitions agree."""

    def night(factor):
        moves = np.r_[factor, np.ones(89), nights.rng.lognormal(0, 0.1, 10)]
        return {f"f{k}": (1 + P / 100) * move for k, move in enumerate(moves)}

    nights.worse(*(night(1) for _ in range(WINDOW)))
    assert nights.worse(night(1), night(1), night(1.15)) == [[], [], ["f0"]]


def test_nights_without_a_record_are_compared_first_and_a_corrected_one_again(nights):
    slow = changed(io=1.4)
    nights.worse(BASE, BASE, slow, slow, compare=None)
    before = snapshot(nights.store)
    records = gate.records_of(Study.find(nights.store).parts(), "night").items()
    over = [(night, row["callpath"], row["first_night"]) for night, one in records for row in one.table.to_pylist()]
    assert over == [(n, "main->io", "3") for n in "34"]
    assert snapshot(nights.store) == before
    assert nights.run(slow) == {"main->io": ("worse", 3)}
    shutil.rmtree(nights.store / "night=3")
    ep.run(nights.frame(), store=nights.store, label="night=3")
    (nights.store / "night=5" / "changes.night.parquet").write_bytes(b"damaged")
    assert nights.run(slow) == {"main->io": ("worse", 4)}
    (nights.store / "night=6" / "baseline.night.parquet").write_bytes(b"damaged")
    assert nights.run(slow) == {"main->io": ("worse", 4)}


def test_a_study_of_release_2_keeps_a_regression_whose_good_nights_are_gone(cli):
    """`halo` and `solve` are slower since 03-05."""
    release = ROOT / "tests" / "store" / "release-2"
    shutil.copytree(release / "study", "extrap-store", ignore=shutil.ignore_patterns("night=2026-03-0[1-4]"))
    night = pd.read_csv(release / "night-6.csv")
    changes = ep.run(night, label="night=2026-03-06", compare="night", jobs=1).changes
    assert (worse_in(changes), set(changes["first_night"])) == (PLANTED, {"2026-03-05"})
    night.iloc[night["callpath"] == "main->solve", -1] /= 1.3
    changes = ep.run(night, label="night=2026-03-07", compare="night", jobs=1).changes
    assert dict(zip(changes["callpath"], changes["change"], strict=True)) == {
        "main->halo": "worse",
        "main->solve": "fixed",
    }


def test_junit_names_differ_between_machines(cli):
    for machine in "genoa", "milan":
        for number in 4, 5:
            make_night.main([str(number), f"runs/{machine}/{number}"])
    pattern = "{machine:label}/{night:label}/app.p{p}.r{rep}"
    cli("run", "runs", "--pattern", pattern, "--compare", "night", *OUTPUTS, code=1)
    root = ElementTree.parse("out.xml").getroot()
    names = [(case.get("classname"), case.get("name")) for case in root.iter("testcase")]
    assert (len(set(names)), root.get("failures")) == (len(names), "4")
    assert set(root.attrib) <= {"name", "time", "tests", "failures", "errors"}  # all that Jenkins' schema allows


def test_machines_are_held_against_their_own_nights(cli):
    for number in 2, 3:
        make_night.main([str(number), f"runs/old/{number}"])
        make_night.main([str(5 if number == 3 else number), f"runs/new/{number}"])
    pattern = "{machine:label}/{night:label}/app.p{p}.r{rep}"
    cli("run", "runs", "--pattern", pattern, "--compare", "night", "--summary", "out.json", code=1)
    rows = json.loads(Path("out.json").read_text())["comparison"]["changes"]
    assert [(row["part"], row["callpath"]) for row in rows] == [("machine=new, night=3", name) for name in PLANTED]
    assert "main->halo" in cli("history", "extrap-store/machine=new").out


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--compare", "night"], "--label night=VALUE"),
        (["--compare", "nihgt", "--label", "night=1"], "night"),
        (["--accept", "--label", "night=1"], "--compare night"),
        (["--markdown", "out.md"], "--compare"),
        (["--compare", "night", "--label", "night=1", "--threshold", "-1"], "percentage"),
    ],
)
def test_a_gate_that_cannot_work_is_refused_before_anything_is_stored(cli, options, remedy):
    make_night.main(["1", "runs"])
    assert remedy in cli("run", "runs", *options, code=2).err
    assert not Path("extrap-store").exists()
