"""`model --backtest` must not see the runs that it predicts."""

import pytest

import extrap_pipeline as ep
from tests.experiments import snapshot, write_series


def test_a_surprise_in_the_largest_run_shows_as_error(tmp_path, cli):
    functions = {"a": lambda p: p, "b": lambda p: 2 * p, "jumps": lambda p: p if p < 64 else 640, "idle": lambda p: 0}
    cli("ingest", write_series(tmp_path / "t.jsonl", functions, (2, 4, 8, 16, 32, 64)))
    (row,) = cli("model", "--backtest", "--format", "json").rows
    assert (row["hidden"], row["predictions"], row["models"]) == ({"p": 64}, 3, 4)
    scores = [row[name] for name in ("median_error", "weighted_error", "cover")]
    assert scores == pytest.approx([0, (640 - 64) / (64 + 128 + 640), 2 / 3], abs=1e-5)
    assert "66.7%" in cli("model", "--backtest").out
    assert set(ep.show()["points"]) == {6}


def test_too_few_scales(tmp_path, cli):
    cli("ingest", write_series(tmp_path / "t.jsonl", {"a": lambda p: p}, (2, 4, 8)))
    assert "4 or more values" in cli("model", "--backtest", code=2).err


def test_the_stored_settings_are_tested_and_stay(cli):
    # Per process this has the exponent -1, which the search space below lacks. Summed, it is a constant.
    cli("run", write_series("t.jsonl", {"a": lambda p: 100 / p}), "--scaling", "strong", "--poly-exponents", "0,1")
    before = snapshot("extrap-store/models")

    def tested(*options):
        printed = cli("model", "--backtest", *options).out
        assert snapshot("extrap-store/models") == before
        return printed

    assert "sum over locations" in tested()
    assert "sum over locations" in tested("--max-terms", 1)
    assert "per process" in tested("--scaling", "weak")
    assert ep.model(backtest=True).backtest[0].median_error < 1e-6
    assert ep.model(backtest=True, scaling="weak", method="classic").backtest[0].median_error > 0.05
    write_series("t.jsonl", {"a": lambda p: 100 / p}, (64,))
    cli("ingest", "t.jsonl")
    assert "p=64" in tested()
