"""Weak or strong scaling is told from evidence, and is otherwise asked for."""

import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.errors import UsageError

P = [2, 4, 8, 16, 32, 64]
FLAT = [50, 50.4, 49.8, 50.1, 50.6, 50.2]
DIPS = [30, 21, 21, 25, 31, 40]
POOR = [80 + 40 / p for p in P]


def modeled(time, name="runs.csv", **columns):
    pd.DataFrame({"p": P, **columns, "time": time}).to_csv(name, index=False)
    return ep.run(name, jobs=1)


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize(
    ("time", "columns", "kind"),
    [
        (POOR, {}, "strong"),
        ([100, 52, 28, 17, 15, 19], {}, "strong"),
        (DIPS, {"input_size": [500 * p for p in P]}, "weak"),
        (FLAT, {"param_n": [round(30 * p ** (1 / 3)) for p in P]}, "weak"),
        (FLAT, {"param_n": [6400 // p for p in P]}, "strong"),
        (DIPS, {"param_size": 30}, "strong"),
        (FLAT, {"param_global_size": 4096}, "strong"),
        (DIPS, {"param_cells_per_rank": 4096}, "weak"),
        (FLAT, {"calls": 10**6}, "weak"),
        ([10 * p ** (1 / 3) for p in P], {"calls": [round(10**6 * p ** (1 / 3)) for p in P]}, "weak"),
        (FLAT, {"calls": [10**6 // p for p in P]}, "strong"),
        (POOR, {"calls": 10**6}, "strong"),
        (FLAT, {"experiment": "Weak"}, "weak"),
        (FLAT, {"name": "StrongScaling.csv"}, "strong"),
    ],
)
def test_each_kind_of_evidence(time, columns, kind):
    ranking = modeled(time, **columns).ranking
    assert ep.speedup().attrs["scaling"] == kind
    assert kind == "strong" or not ranking.attrs["scaling"]


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize(
    ("time", "columns"),
    [
        (FLAT, {}),
        (DIPS, {}),
        (FLAT, {"param_size": 30}),
        (FLAT, {"calls": 10}),
        (FLAT, {"param_block_size": P}),
        (FLAT, {"name": "armstrong-tweak.csv"}),
        (POOR, {"param_n": [500 * p for p in P]}),
        (POOR, {"name": "weak.csv"}),
    ],
)
def test_silent_or_conflicting_evidence_gives_a_question_and_no_claim(time, columns):
    assert not modeled(time, **columns).ranking.attrs["scaling"]
    with pytest.raises(UsageError, match="--scaling"):
        ep.speedup()
    assert ep.speedup(scaling="weak").attrs["scaling"] == "weak"


def test_poor_strong_scaling_is_not_efficient(cli):
    modeled(POOR)
    row = ep.speedup().set_index("processes").loc[64]
    assert (row["speedup"], row["efficiency"]) == pytest.approx((100 / 80.625, 100 / 80.625 / 32))
    assert "This is strong scaling" in cli("rank").out


@pytest.mark.corpus
def test_a_size_per_process_does_not_make_weak_scaling_strong(cli, corpus):
    cli("run", corpus / "caliper/lulesh-weak", "--param", "p=@jobsize", "--metric", "time", "--jobs", 1)
    assert ep.speedup().attrs["scaling"] == "weak"
