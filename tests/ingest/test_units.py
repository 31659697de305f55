"""`--unit` says what a count or a bare number is worth."""

from pathlib import Path

import pytest

import extrap_pipeline as ep
from tests.experiments import SCALES


@pytest.mark.parametrize(
    ("count", "unit", "seconds"),
    [(250, "samples=0.001s", 0.25), (250, "samples=10ms", 2.5), (250_000_000, "periods=ns", 0.25)],
)
def test_samples_become_a_time(cli, count, unit, seconds):
    Path("runs").mkdir()
    for n in SCALES:
        Path(f"runs/app.n{n}.folded").write_text(f"main;solve {count * n}\n")
    cli("ingest", "runs")
    cli("run", "runs", "--unit", unit)
    assert ep.status().contents.metrics == {"samples": "s"}
    assert ep.predict("n=64", callpath="solve").prediction[0] == pytest.approx(64 * seconds)


def test_bare_numbers_in_a_table_and_in_memory(cli):
    table = {"p": SCALES, "time": [1500 * p for p in SCALES], "memory": [2 * p + 0.5 for p in SCALES]}
    assert ep.fit(table, unit="time=ms").predict({"p": [64]}).query("metric == 'time'").prediction.item() == 96
    Path("t.csv").write_text("p,time,memory\n2,1500,3\n")
    cli("ingest", "t.csv", "--unit", "time=ms", "--unit", "memory=KiB")
    assert ep.status().contents.metrics == {"memory": "B", "time": "s"}
    assert ep.measurements().value.tolist() == [3072, 1.5]


@pytest.mark.parametrize(
    ("unit", "code", "words"),
    [("time=0s", 2, "as in samples="), ("time=5", 2, "'5'"), ("time=s", 2, "gives it in ms"), ("tme=s", 0, "'tme'")],
)
def test_a_unit_that_does_not_fit_is_named(cli, unit, code, words):
    Path("t.csv").write_text("p,time [ms]\n2,1500\n")
    assert words in cli("ingest", "t.csv", "--unit", unit, code=code).err
