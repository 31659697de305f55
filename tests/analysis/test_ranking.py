"""Rankings of functions whose crossings and sums are known in closed form."""

from math import isnan, log2

import pytest

import extrap_pipeline as ep
from tests.experiments import write_series

SCALES = (2, 4, 8, 16, 32, 64, 128)


@pytest.fixture
def modeled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(functions, scales=SCALES, repetitions=1, noise=0, **options):
        return ep.run(write_series("t.jsonl", functions, scales, repetitions, noise), **options)

    return run


def test_value_shares_and_overtaking(modeled):
    modeled({"kernel": lambda p: 100, "table": lambda p: 1e-4 * p**2, "gather": lambda p: 0.01 * p, "io": lambda p: 2})
    ranking = ep.rank({"p": 2000})
    assert ranking["callpath"].tolist() == ["table", "kernel", "gather", "io"]
    assert ranking["share"].tolist() == pytest.approx([400 / 522, 100 / 522, 20 / 522, 2 / 522], rel=1e-4)
    assert ranking["measured_share"][1] == pytest.approx(100 / (100 + 1.6384 + 1.28 + 2))
    assert ranking["overtakes_at"].fillna(0).tolist() == pytest.approx([1000, 0, 10_000, 0], rel=1e-3)
    assert (ranking.attrs["leader"], ranking.attrs["total"]["prediction"]) == ("kernel", pytest.approx(522, rel=1e-4))
    assert ep.rank("p=2000", callpath="io")["share"].tolist() == pytest.approx([2 / 522], rel=1e-4)


def test_growth_order_alone_misleads(modeled):
    modeled({"log": lambda p: log2(p) ** 2, "root": lambda p: p**0.25})
    top = ep.rank().iloc[0]
    assert (top["callpath"], top["growth"]) == ("root", "p^(1/4)")
    assert isnan(top["overtakes_at"])  # which is too far from the runs to name, unless the target is there
    assert 43 < log2(ep.rank("p=2^45")["overtakes_at"][0]) < 44


def test_negligible_call_paths_come_last(modeled):
    tiny = {f"tiny{k}": lambda p: 1e-15 * p**3 for k in range(20)}
    ranking = modeled({"flat": lambda p: 50, "cheap": lambda p: 1e-6 * p**2, "linear": lambda p: p, **tiny}).ranking
    assert ranking["callpath"][:3].tolist() == ["cheap", "linear", "flat"]
    assert ranking["negligible"].tolist() == [False] * 3 + [True] * 7


def test_what_stays_a_sliver_of_a_growing_program_is_negligible(modeled):
    functions = {"work": lambda p: 10 * p, "stray": lambda p: 1e-3 * p * log2(p), "bug": lambda p: 1e-4 * p**2}
    ranking = modeled(functions).ranking.set_index("callpath")  # stray has 0.07% now, and 0.13% at p=8192
    assert list(ranking["negligible"].items()) == [("bug", False), ("work", False), ("stray", True)]


def test_places_that_the_intervals_cannot_separate(modeled):
    modeled({"far": lambda p: 100 * p, "a": lambda p: p, "b": lambda p: 1.001 * p}, repetitions=3, noise=0.03)
    places = ep.rank("p=512")[["best_rank", "worst_rank", "separated"]]
    assert places.to_numpy().tolist() == [[1, 1, True], [2, 3, False], [2, 3, False]]


def test_groups(modeled):
    modeled(
        {
            "main": lambda p: 5,
            "main->a->MPI_Wait": lambda p: p,
            "main->b->MPI_Wait": lambda p: 2 * p,
            "main->PMPI_Send->progress": lambda p: 7,
            "main->!$omp barrier @a.c:3": lambda p: 11,
            "main->mpi_helper": lambda p: 1,
        }
    )
    regions, kinds = (ep.rank("p=1000", by=by).set_index("callpath") for by in ("region", "kind"))
    assert regions.loc["MPI_Wait", ["members", "leading_member"]].tolist() == [2, "main->b->MPI_Wait"]
    assert regions["prediction"]["MPI_Wait"] == pytest.approx(3000)
    assert kinds["prediction"].to_dict() == pytest.approx({"MPI": 3007, "OpenMP": 11, "computation": 6})
    assert ep.rank(by="kind")["callpath"].tolist() == ["MPI", "OpenMP", "computation"]


def test_inclusive_shares_are_of_the_roots(modeled):
    modeled({"main": lambda p: 10, "main->f": lambda p: p}, inclusive=True)
    assert ep.rank("p=990")["share"].tolist() == pytest.approx([1, 0.99])
    with pytest.raises(ep.UsageError, match="inclusive"):
        ep.rank(by="region")


@pytest.mark.parametrize("scaling", [None, "strong"])
def test_the_scale_at_which_strong_scaling_stops(modeled, scaling):
    result = modeled({"work": lambda p: 1000 / p, "sync": lambda p: 0.001 * p}, scaling=scaling)
    assert result.ranking.attrs["fastest"] == pytest.approx({"processes": 1000, "time": 2, "is_far": False}, rel=0.02)
    assert any("--scaling strong" in hint for hint in result.model.hints) == (scaling is None)


def test_strong_scaling_multiplies_values_per_process(modeled):
    assert modeled({"work": lambda p: 100 / p}, scaling="strong").ranking["formula"].tolist() == ["100"]


def test_weak_scaling_has_no_fastest_scale_and_no_hint(modeled):
    result = modeled({"work": lambda p: 100 + p})
    assert (result.ranking.attrs["fastest"], result.model.hints) == (None, [])


def test_several_parameters(modeled, caplog):
    grid = [{"p": p, "n": n} for p in SCALES[:5] for n in (10, 20, 30, 40, 50)]
    modeled({"halo": lambda p, n: 3 * p * n, "kernel": lambda p, n: n**3}, grid)
    assert [ep.rank(along=name)["callpath"][0] for name in (None, "n")] == ["halo", "kernel"]
    write_series("both.jsonl", {"both": lambda p, n: 50 * p + n**2}, grid)
    assert ep.run("both.jsonl", store="other").ranking["growth"].tolist() == ["p"]
    with caplog.at_level("INFO"):
        assert ep.predict("p=1000")["prediction"].tolist() == pytest.approx([150_000, 125_000])
    assert "Taking n=50" in caplog.text
    assert ep.show(where="n=10")["formula"].tolist() == ["30 * p", "1000"]
    assert ep.show()["formula"].tolist() == ["3 * p * n", "1 * n^3"]


def test_a_function_is_found_inside_its_signature(cli):
    names = ["main->void Grid::solve(int)", "main->void Grid::solve(int)->f(solve())", "main->int resolve()"]
    cli("run", write_series("in.jsonl", dict.fromkeys(names, lambda p: p)))
    assert [row["callpath"] for row in cli("rank", "--callpath", "solve", "--format", "json").rows] == names[:1]


def test_by_risk_puts_the_uncertain_call_path_first(cli):
    write_series("t.jsonl", {"sure": lambda p: 100}, SCALES, 3, 0.001)
    cli("run", write_series("t.jsonl", {"rough": lambda p: 30 if p < 8 else 42 - p / 8}, SCALES[:5]))
    usual, risky = (cli("rank", "--at", "p=4096", *more, "--format", "json").rows for more in ([], ["--by-risk"]))
    assert [row["callpath"] for row in usual] == ["sure", "rough"]
    assert [(row["rank"], row["callpath"]) for row in risky] == [(1, "rough"), (2, "sure")]
    assert [(row["best_rank"], row["worst_rank"]) for row in usual] == [(1, 2), (1, 2)]
    assert "upper end" in cli("rank", "--at", "p=4096", "--by-risk").out
    assert "--at" in cli("rank", "--by-risk", code=2).err
