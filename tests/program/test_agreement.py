"""Drawn trees, targets and groups. Every command must give the numbers that follow from the exclusive models."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from tests.experiments import SCALES, random_functions

ENDS = ["prediction", "lower", "upper"]
SHARES = ["share", "share_lower", "share_upper"]
SIZES = (10, 20, 30, 40, 50)


@dataclass
class Drawn:
    store: Path
    at: dict
    level: float
    members: list  # of the group `some`
    own: pd.Series  # the exclusive predictions of the call paths

    def predict(self, **options):
        options = {"at": self.at, "metric": "time", "level": self.level, **options}
        return ep.predict(store=self.store, **options).set_index("callpath")

    def rank(self, **options):
        return ep.rank(self.at, store=self.store, level=self.level, **options)

    def total(self, **at):
        return self.predict(by="program", at=self.at | at)[ENDS].iloc[0].tolist()


@pytest.fixture(scope="module", params=range(4))
def drawn(request, tmp_path_factory):
    """Odd seeds have a second parameter. The last two are stored as inclusive values."""
    seed, rng, paths = request.param, np.random.default_rng(request.param), ["main"]
    for k in range(rng.integers(8, 30)):
        paths.append(f"{rng.choice(paths)}->{rng.choice(['f', 'g', 'h', 'MPI_Send', 'MPI_Wait'])}{k % 3}")
    paths = list(dict.fromkeys(paths))
    sizes, powers = (SIZES if seed % 2 else (10,)), rng.integers(3, size=len(paths))
    rows = [
        (path, p, size, value * (size / 10) ** power * rng.lognormal(0, 0.04))
        for path, values, power in zip(paths, random_functions(len(paths), SCALES, seed), powers, strict=True)
        for p, value in zip(SCALES, values, strict=True)
        for size in sizes
        for _ in range(3)
    ]
    members = rng.choice(paths, 4, replace=False).tolist()
    at = {"p": float(2 ** rng.integers(7, 13)), "size": float(rng.integers(20, 120)) if seed % 2 else 10.0}
    store = tmp_path_factory.mktemp("drawn") / "store"
    ep.run(
        pd.DataFrame(rows, columns=["callpath", "p", "size", "time [s]"]),
        column={"size": "parameter"},
        group={"some": members, "MPI": "MPI_*", "all": "*"},
        derive="part=time[some]/time[all]",
        inclusive=seed > 1,
        store=store,
        jobs=1,
    )
    own = ep.predict(at, store=store, metric="time", inclusive=False).set_index("callpath")["prediction"][paths]
    return Drawn(store, at, float(rng.choice([50, 80, 95, 99])), members, own)


def below(paths, callers):
    return [path for path in paths if any(f"{path}->".startswith(f"{caller}->") for caller in callers)]


def test_a_caller_is_its_own_part_plus_its_callees(drawn):
    inclusive, own = drawn.predict(inclusive=True), drawn.own
    for path in own.index:
        assert inclusive["prediction"][path] == pytest.approx(own[below(own.index, [path])].sum(), rel=1e-9)
    assert inclusive["prediction"]["some"] == pytest.approx(own[below(own.index, drawn.members)].sum(), rel=1e-9)
    assert inclusive.loc["main", ENDS].tolist() == pytest.approx(drawn.total(), rel=1e-9)


def test_kinds_regions_and_groups_add_up(drawn):
    rows, total = drawn.predict(inclusive=False), drawn.total()
    assert total[0] == pytest.approx(drawn.own.sum(), rel=1e-9)
    assert rows.loc["all", ENDS].tolist() == pytest.approx(total, rel=1e-9)
    assert rows["prediction"]["some"] == pytest.approx(drawn.own[drawn.members].sum(), rel=1e-9)
    for by in "kind", "region":
        sums = drawn.predict(inclusive=False, by=by)
        assert sums[["prediction", "share"]].sum().tolist() == pytest.approx([total[0], 1], rel=1e-9)
    kinds = drawn.predict(inclusive=False, by="kind")
    assert kinds.loc["MPI", ENDS + SHARES].tolist() == pytest.approx(rows.loc["MPI", ENDS + SHARES].tolist(), rel=1e-9)


def test_an_interval_lies_within_the_added_ends_and_a_share_within_the_whole(drawn):
    rows = drawn.predict(inclusive=False, level=95)
    added, (value, lower, upper) = rows.loc[drawn.own.index, ENDS].sum(), rows.loc["all", ENDS]
    assert added["lower"] * (1 - 1e-9) <= lower < value < upper <= added["upper"] * (1 + 1e-9)
    assert upper >= rows["upper"][drawn.own.index].max()
    assert (np.diff(rows[["share_lower", "share", "share_upper"]], prepend=0, append=1 + 1e-9) >= 0).all()


def test_a_ratio_of_sums_is_the_share(drawn):
    ratio = drawn.predict(metric="part")[ENDS].iloc[0]
    assert drawn.predict(metric="part", by="program")[ENDS].iloc[0].tolist() == ratio.tolist()
    assert ratio.tolist() == pytest.approx(drawn.predict().loc["some", SHARES].tolist(), rel=1e-6)


def test_the_formula_of_a_sum_is_its_forecast(drawn):
    for p in 32, drawn.at["p"], 2**20:
        rows = drawn.predict(inclusive=True, at=drawn.at | {"p": p})
        assert rows["formula_value"].tolist() == pytest.approx(rows["prediction"].tolist(), rel=0.03)


@pytest.mark.parametrize("inclusive", [False, True])
def test_rank_and_python_agree_with_predict(drawn, inclusive):
    ranked, rows = drawn.rank(inclusive=inclusive), drawn.predict(inclusive=inclusive)
    columns = [*ENDS, *SHARES, "formula"]
    pd.testing.assert_frame_equal(ranked.set_index("callpath").loc[rows.index, columns], rows[columns], rtol=1e-9)
    assert [ranked.attrs["total"][end] for end in ENDS] == pytest.approx(drawn.total(), rel=1e-9)
    models = ep.load(drawn.store, metric="time", inclusive=inclusive, level=drawn.level)
    assert models.predict(drawn.at)[ENDS].to_numpy() == pytest.approx(rows[ENDS].to_numpy(), rel=1e-9)
    whole = models.sum()
    assert [whole(**drawn.at), *whole.interval(**drawn.at)] == pytest.approx(drawn.total(), rel=1e-9)
    assert whole.formula == drawn.predict(by="program")["formula"].item()


def test_speedup_solve_and_check_agree_with_predict(drawn):
    common, (value, lower, upper) = {"store": drawn.store, "level": drawn.level}, drawn.total()
    rows = ep.speedup(drawn.at, scaling="weak", **common).set_index("processes")
    assert rows.loc[drawn.at["p"], ["time", "lower", "upper"]].tolist() == pytest.approx(drawn.total(), rel=1e-6)
    others = {"size": drawn.at["size"]}
    assert ep.solve("p", value, at=others, **common)["value"].item() == pytest.approx(drawn.at["p"], rel=1e-6)
    assert ep.solve("p", upper, at=others, **common)["lower"].item() == pytest.approx(drawn.at["p"], rel=1e-6)
    checked = ep.check([f"*<={end!r}" for end in (lower, value, upper)], at=drawn.at, by="program", **common)
    assert checked[ENDS].iloc[0].tolist() == pytest.approx([value, lower, upper], rel=1e-9)
    odds = [0.5 - drawn.level / 200, 0.5, 0.5 + drawn.level / 200]
    assert checked.sort_values("budget")["probability"].tolist() == pytest.approx(odds, abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"inclusive": True}, {"by": "program"}])
def test_the_exported_module_agrees_with_predict(drawn, tmp_path, options):
    ep.export(tmp_path / "models.py", store=drawn.store, **options)
    module = runpy.run_path(tmp_path / "models.py")
    for p in 3, 32, drawn.at["p"]:
        rows, at = ep.predict(drawn.at | {"p": p}, store=drawn.store, **options), drawn.at | {"p": p}
        arguments = [at[name] for name in module["PARAMETERS"]]
        found = [module["MODELS"][key](*arguments) for key in zip(rows["callpath"], rows["metric"], strict=True)]
        assert found == pytest.approx(rows["prediction"].tolist(), rel=1e-5)
