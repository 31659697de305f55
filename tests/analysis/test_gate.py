"""`run --compare`: a night fails from the regression on, until it is fixed or accepted."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from benchmarks.generators import make_night
from extrap_pipeline.compare import gate
from extrap_pipeline.compare.nights import WINDOW
from extrap_pipeline.store.study import Study
from tests.experiments import random_functions, snapshot

P = np.array([8.0, 16, 32, 64, 128])
PLANTED = ["main->halo", "main->solve"]
OUTPUTS = ("--junit", "out.xml", "--markdown", "out.md", "--summary", "out.json")


class Nights:
    """A study of the call paths `f0`, `f1` and so on, with 2% noise and 1% drift."""

    def __init__(self, store, count=3):
        self.store, self.night, self.rng = store, 0, np.random.default_rng(0)
        self.truth = random_functions(count, P, seed=2)

    def frame(self, factors=None, scales=slice(None)):
        truth = self.truth * self.rng.normal(1, 0.01)
        for row, factor in (factors or {}).items():
            truth[row] *= factor
        values = truth[:, scales, None] * self.rng.normal(1, 0.02, (*truth[:, scales].shape, 3))
        path, point, repetition = np.indices(values.shape).reshape(3, -1)
        columns = {"callpath": [f"f{k}" for k in path], "p": P[scales][point], "repetition": repetition}
        return pd.DataFrame({**columns, "time": values.ravel()})

    def run(self, factors=None, scales=slice(None), **options):
        """The next night's changes, as {call path: (change, first night)}."""
        self.night += 1
        options = {"store": self.store, "label": {"night": self.night}, "compare": "night", "jobs": 1, **options}
        self.changes = ep.run(self.frame(factors, scales), **options).changes
        rows = () if self.changes is None else self.changes.itertuples()
        return {row.callpath: (row.change, int(row.first_night)) for row in rows}


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path / "study")


@pytest.mark.parametrize("dated", [True, False], ids=["dated folders", "reused folders"])
def test_a_week_with_a_regression_on_its_fifth_night(cli, dated):
    def night(number, *options, code):
        date = f"2026-03-{number:02}"
        make_night.main([str(number), f"runs/{date}" if dated else "runs"])
        labels = ("--pattern", "{night:label}/app.p{p}.r{rep}") if dated else ("--label", f"night={date}")
        return cli("run", "runs", *labels, "--compare", "night", *OUTPUTS, *options, code=code).out

    for number in range(1, 8):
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
    night(8, code=0)


def test_a_regression_outlasts_the_baseline_and_the_nights_before_it(nights):
    assert [nights.run() for _ in range(2)] == [{}, {}]
    for _ in range(WINDOW + 1):
        assert nights.run({0: 1.3}) == {"f0": ("worse", 3)}
    for night in 1, 2, 3:
        shutil.rmtree(nights.store / f"night={night}")
    assert nights.run({0: 1.3}) == {"f0": ("worse", 3)}
    (row,) = nights.changes.itertuples()
    assert row.effect == pytest.approx(row.new_prediction * 0.3 / 1.3, rel=0.2)
    assert nights.run() == {"f0": ("fixed", 3)}
    assert nights.run() == {}


def test_half_a_fix_is_none_and_a_second_regression_is_found(nights):
    found = [nights.run({0: factor}) for factor in (1, 1, 1, 2, 1.25, 1, 1.3)]
    assert found[3:] == [{"f0": ("worse", 4)}, {"f0": ("worse", 4)}, {"f0": ("fixed", 4)}, {"f0": ("worse", 7)}]


def test_an_improvement_becomes_the_baseline(nights):
    found = [nights.run({1: factor}) for factor in (1, 1, 1, 0.6, 0.6, 1)]
    assert found[3:] == [{"f1": ("better", 4)}, {}, {"f1": ("worse", 6)}]


def test_a_night_without_the_largest_run_does_not_clear_a_regression_there(nights):
    steep = {0: np.array([1, 1, 1, 1, 2])}
    found = [nights.run(), nights.run(), nights.run(steep), nights.run(steep, scales=slice(4)), nights.run(steep)]
    assert found[2:] == [{"f0": ("worse", 3)}] * 3


@pytest.mark.parametrize(
    ("left", "added", "expected"),
    [(1, 0.5, "worse"), (0, 1.5, "worse"), (0, 1, "added"), (0.5, 0.5, "added"), (1, 0.01, "added")],
    ids=["new work", "renamed and slower", "renamed", "no longer inlined", "a trifle"],
)
def test_a_new_call_path_fails_if_it_slows_the_whole_program(nights, left, added, expected):
    whole = nights.truth.sum(axis=0)
    nights.truth = np.array([whole, whole / 5, whole * added])
    for night in range(1, 6):
        frame = nights.frame({0: left} if night > 3 else None)
        frame = frame[frame["time"] > 0] if night > 3 else frame[frame["callpath"] != "f2"]
        changes = ep.run(frame, store=nights.store, label={"night": night}, compare="night", jobs=1).changes
        if night == 4:
            assert changes.set_index("callpath")["change"]["f2"] == expected
    worse = changes[changes["change"] == "worse"]
    assert list(zip(worse["callpath"], worse["first_night"], strict=True)) == [("f2", "4")] * (expected == "worse")


def test_the_markdown_names_the_runs_that_are_missing(cli):
    for night in 1, 2:
        make_night.main([night, f"runs/{night}"])
    shutil.rmtree("runs/2/app.p128.r1")
    Path("runs/2/app.p64.r2/timers.csv").write_text("")
    cli("run", "runs", "--pattern", "{night:label}/app.p{p}.r{rep}", "--compare", "night", *OUTPUTS, code=3)
    warnings = Path("out.md").read_text().partition("Warnings")[2]
    assert "app.p128.r1" in warnings
    assert "is empty" in warnings


def test_a_slowdown_of_everything_is_no_drift(tmp_path):
    nights = Nights(tmp_path / "study", count=40)
    found = [nights.run(dict.fromkeys(range(40), factor)) for factor in (1, 1, 1, 1.25, 1.25)]
    assert found[3] == found[4] == {f"f{k}": ("worse", 4) for k in range(40)}


def test_a_call_path_that_differs_every_night_stops_failing(nights):
    found = [nights.run({0: factor}) for factor in (1, 1.2, 0.85, 1.1, 0.9, 1.15, 0.88, 1.2)]
    assert not [changes for changes in found[4:] if changes.get("f0", ("same",))[0] == "worse"]


def test_nights_without_a_record_are_compared_first_and_a_corrected_one_again(nights):
    for factor in 1, 1, 1.4, 1.4:
        nights.run({2: factor}, compare=None)
    before = snapshot(nights.store)
    over = gate.changes_over(Study.find(nights.store).parts(), "night").to_pylist()
    assert [(row["night"], row["callpath"], row["first_night"]) for row in over] == [("3", "f2", "3"), ("4", "f2", "3")]
    assert snapshot(nights.store) == before
    assert nights.run({2: 1.4}) == {"f2": ("worse", 3)}
    shutil.rmtree(nights.store / "night=3")
    ep.run(nights.frame(), store=nights.store, label="night=3")
    (nights.store / "night=5" / "changes.night.parquet").write_bytes(b"damaged")
    assert nights.run({2: 1.4}) == {"f2": ("worse", 4)}


def test_machines_are_held_against_their_own_nights(cli):
    for number in 1, 2, 3:
        make_night.main([str(number), f"runs/old/{number}"])
        make_night.main([str(5 if number == 3 else number), f"runs/new/{number}"])
    pattern = "{machine:label}/{night:label}/app.p{p}.r{rep}"
    cli("run", "runs", "--pattern", pattern, "--compare", "night", "--summary", "out.json", code=1)
    rows = json.loads(Path("out.json").read_text())["comparison"]["changes"]
    assert [(row["part"], row["callpath"]) for row in rows] == [("machine=new, night=3", name) for name in PLANTED]
    assert "main->halo" in cli("history", "extrap-store/machine=new").out


def test_a_night_with_other_settings_is_refused_until_it_is_accepted(nights):
    nights.run()
    with pytest.raises(ep.UsageError, match=r"different reductions.*--accept"):
        nights.run(scaling="strong")
    assert nights.run(scaling="strong", accept=True) == {}
    assert nights.run({0: 1.5}, scaling="strong") == {"f0": ("worse", 4)}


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
