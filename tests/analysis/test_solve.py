"""`solve`, against formulas that can be inverted by hand."""

from math import log2

import pytest

import extrap_pipeline as ep
from tests.experiments import SCALES, write_series

GRID = [{"p": p, "size": size} for p in SCALES for size in (10, 20, 30, 40, 50)]


@pytest.fixture
def modeled(cli):
    def run(functions, scales=SCALES, repetitions=1, noise=0, metric="time", **options):
        return ep.run(write_series("t.jsonl", functions, scales, repetitions, noise, metric), jobs=1, **options)

    return run


@pytest.mark.parametrize(
    ("function", "budget", "value"),
    [
        (lambda p: 3 + 2 * p, 1000, 498.5),
        (lambda p: 0.5 * p**3, 500_000, 100),
        (lambda p: 7 * log2(p), 70, 1024),
        (lambda p: p * log2(p), 24, 8),
        (lambda p: 4 * p**0.5, 4000, 1e6),
    ],
)
def test_known_formulas_are_inverted(modeled, function, budget, value):
    modeled({"f": function})
    row = ep.solve("p", budget).iloc[0]
    assert row["value"] == pytest.approx(value, rel=1e-3)
    assert row["lower"] <= row["value"] <= row["upper"]
    assert row["whole_value"] <= row["value"] * (1 + 1e-9) < row["whole_value"] + 1


@pytest.mark.parametrize("budget", ["3600", "1h", "60 min", "1:00:00", "3.6k"])
def test_the_largest_size_of_the_whole_program(modeled, cli, budget):
    modeled({"kernel": lambda p, size: 1e-3 * size**3, "halo": lambda p, size: 50 * log2(p)}, GRID)
    (row,) = cli("solve", "--for", "size", "--budget", budget, "--at", "p=4096", "--format", "json").rows
    assert (row["parameter"], row["value"], row["whole_value"]) == ("size", pytest.approx(3e6 ** (1 / 3), 1e-3), 144)


def test_predictions_at_the_answer_meet_the_budget(modeled):
    modeled({"kernel": lambda p, size: 1e-3 * size**3, "halo": lambda p, size: size * log2(p)}, GRID, 3, 0.05)
    row = ep.solve("size", 3600, at="p=4096").iloc[0]
    assert row["lower"] < row["value"] < row["upper"]
    for end, part in ("value", "prediction"), ("lower", "upper"), ("upper", "lower"):
        (predicted,) = ep.predict({"p": 4096, "size": row[end]}, by="program")[part]
        assert predicted == pytest.approx(3600, rel=1e-8)
    assert row["prediction"] <= 3600


def test_a_time_that_falls_and_rises_has_two_ends(modeled, cli):
    modeled({"work": lambda p: 1000 / p, "sync": lambda p: 0.1 * p})
    row = ep.solve("p", 20.2).iloc[0]  # the roots of 0.1 p^2 - 20.2 p + 1000, which lie close together
    assert [row["smallest"], row["value"]] == pytest.approx([101 - 201**0.5, 101 + 201**0.5], rel=1e-3)
    assert ep.solve("p", 20, callpath="sync")["value"].item() == pytest.approx(200, rel=1e-3)
    (row,) = cli("solve", "--for", "p", "--budget", 3, "--format", "json").rows
    assert (row["value"], row["reason"]) == (None, "No p keeps the budget. The least is 20, at p=100.")
    text = cli("solve", "--for", "p", "--budget", 5, "--callpath", "work").out
    assert "no largest p" in text
    assert "Below p=200" in text


def test_memory_in_another_unit(cli, tmp_path):
    (tmp_path / "t.csv").write_text("size,time [s],memory [MiB]\n" + "".join(f"{n},1,{n * n}\n" for n in SCALES))
    cli("run", "t.csv")
    assert ep.solve("size", "4GiB", metric="memory")["value"].item() == pytest.approx(64, rel=1e-4)
    assert "memory is in MiB" in cli("solve", "--for", "size", "--budget", "1h", "--metric", "memory", code=2).err


def test_an_answer_far_from_the_runs_comes_with_a_warning(modeled, cli):
    modeled({"f": lambda p: p})
    assert "far from the runs" in cli("solve", "--for", "p", "--budget", "1e6").err


def test_a_budget_of_time_is_on_the_clock_also_under_strong_scaling(modeled):
    modeled({"f": lambda p: 2 * p}, scaling="strong")
    clock = ep.solve("p", 200)
    assert clock["value"].item() == pytest.approx(100, rel=1e-3)
    assert "sum" not in clock.attrs["view"]
    assert ep.solve("p", 200, reduce="sum")["value"].item() == pytest.approx(10, rel=1e-3)
    assert ep.solve("p", "2core-h")["value"].item() == pytest.approx(60, rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--for", "sise", "--budget", 5], "Did you mean 'size'"),
        (["--for", "size", "--budget", "soon"], "--budget takes a number"),
        (["--for", "size", "--budget", "nan"], "--budget takes a number"),
        (["--for", "size", "--budget", 5, "--at", "size=3"], "other parameters only"),
        (["--for", "size", "--budget", 5, "--where", "size=10"], "the same size"),
        (["--budget", 5], "--for"),
    ],
)
def test_wrong_options(modeled, cli, arguments, words):
    modeled({"f": lambda p, size: p * size}, GRID)
    assert words in cli("solve", *arguments, code=2).err
