"""`fit`, `load`, `Models` and `Model`."""

import pickle
import runpy

import numpy as np
import pandas as pd
import pytest
import sympy

import extrap_pipeline as ep
from extrap_pipeline.core.pmnf import Formulas
from sample_profiles.cube_writer import write_run
from tests.conftest import ROOT
from tests.experiments import random_functions, snapshot

P = np.array([2, 4, 8, 16, 32])
GRID = np.array([3, 100, 5000])


def table(functions, scales=P):
    return pd.concat(pd.DataFrame({"callpath": path, "p": scales, "time": f(scales)}) for path, f in functions.items())


@pytest.fixture(scope="module")
def models():
    frame = table({"main": lambda p: 7 + 0 * p, "main->solve": lambda p: 3 + 2 * p * np.log2(p), "main->a*": np.sqrt})
    return ep.fit(frame.assign(visits=frame["p"] * 10))


@pytest.fixture(scope="module")
def two():
    p, n = (axis.ravel() for axis in np.meshgrid(P, [10, 20, 30, 40, 50]))
    (model,) = ep.fit({"p": p, "n": n, "time": 3 + 2.0 * p * n})
    return model


@pytest.mark.parametrize(
    "options", [{}, {"inclusive": True, "scaling": "strong"}, {"method": "classic", "max_terms": 1}]
)
def test_fit_gives_the_models_of_run_and_writes_nothing(tmp_path, monkeypatch, options):
    values = random_functions(30, P, 1)[..., None] * np.random.default_rng(1).lognormal(0, 0.03, (30, 5, 3))
    path, point, _ = np.indices(values.shape).reshape(3, -1)
    names = np.array(["main", *(f"main->f{k}" for k in range(29))])
    frame = pd.DataFrame({"callpath": names[path], "p": P[point], "time": values.ravel()}).sample(400, random_state=1)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    fitted = ep.fit(frame, **options)
    assert list(tmp_path.iterdir()) == []
    ep.run(frame, store="store", jobs=1, **options)
    pd.testing.assert_frame_equal(fitted.to_frame(), ep.show(store="store"))
    columns = ["prediction", "lower", "upper", "formula_value"]
    for models in fitted, ep.load("store"):
        many = models.predict({"p": np.r_[4096, np.geomspace(1, 1e6, 2000)]})
        one = ep.predict({"p": 4096}, store="store")
        assert list(many["callpath"][::2001]) == list(one["callpath"])
        np.testing.assert_allclose(many[columns][::2001], one[columns], rtol=1e-10)


def test_a_model_is_called_with_numbers_and_arrays(models):
    model = models["main->solve"]
    assert (model.callpath, model.metric, model.formula) == ("main->solve", "time", "3 + 2 * p * log2(p)")
    for found in model(p=GRID), model(GRID), model.formula_value(p=list(GRID)), *model.interval(p=pd.Series(GRID)):
        np.testing.assert_allclose(found, 3 + 2 * GRID * np.log2(GRID), rtol=1e-3)
    assert isinstance(model(p=64), float)
    assert (models["main"](p=GRID).shape, model(p=[]).shape) == ((3,), (0,))


def test_arrays_are_broadcast(two):
    np.testing.assert_allclose(two(p=GRID[:, None], n=[10, 100]), 3 + 2 * np.outer(GRID, [10, 100]), rtol=1e-3)


def test_selecting(models):
    assert (len(models), models.metrics, models.parameters) == (6, ["time", "visits"], ["p"])
    assert models["solve", "visits"].formula == "10 * p"
    assert models["main->a*"].formula == "1 * p^(1/2)"
    assert [(model.callpath, model.metric) for model in models.select("*solve", "visits")] == [
        ("main->solve", "visits")
    ]
    assert ("solve" in models, "absent" in models, ("main", "bytes") in models) == (True, False, False)
    assert len(pickle.loads(pickle.dumps(models))["solve"].measurements()) == 5


def test_predict_has_a_row_per_model_and_point(models):
    frame = models.select(metric="visits").predict(pd.DataFrame({"note": ["a", "b"], "param_p": [64, 128]}))
    assert list(frame["callpath"]) == [path for path in models.callpaths for _ in range(2)]
    assert list(frame["param_p"]) == [64, 128] * 3
    assert list(frame["prediction"]) == pytest.approx([640, 1280] * 3)


def test_notations_and_measurements(models):
    model = models["solve"]
    assert model.latex() == r"3 + 2 \cdot p \cdot \log_2(p)"
    assert float(model.sympy().subs("p", 64)) == pytest.approx(3 + 2 * 64 * 6)
    assert models["main->a*"].sympy().as_coeff_exponent(sympy.Symbol("p"))[1] == sympy.Rational(1, 2)
    assert list(model.measurements()["value"]) == list(3 + 2 * P * np.log2(P))
    assert model.plot(at={"p": 1024})._repr_png_().startswith(b"\x89PNG")


def test_segments_hold_in_every_form(tmp_path):
    frame = table(
        {"f": lambda p: np.where(p <= 5, p**2, 30 + p), "g": lambda p: 100 / p, "c": np.ones_like}, np.r_[1:11]
    )
    ep.run(frame, store=tmp_path / "store", jobs=1)
    model, at = ep.load(tmp_path / "store")["f"], np.array([3, 100])
    assert list(model.formula_value(at)) == pytest.approx([9, 130])
    assert [float(model.sympy().subs("p", p)) for p in at] == pytest.approx([9, 130])
    assert model.latex().startswith(r"\begin{cases}")
    exported = runpy.run_path(ep.export(tmp_path / "models.py", store=tmp_path / "store").path)["MODELS"]
    for name, expected in {"f": [9, 130], "g": [100 / 3, 1], "c": [1, 1]}.items():
        assert list(exported[name, "time"](at)) == list(exported[name, "time"]([3, 100])) == pytest.approx(expected)
        assert isinstance(exported[name, "time"](p=3), float)


def test_names_stay_text_in_jupyter():
    models = ep.fit(table({"<script>\x1b": lambda p: p**2.0}))
    for shown in models, next(iter(models)):
        assert ("&lt;script&gt;" in shown._repr_html_(), "<i>p</i><sup>2</sup>" in shown._repr_html_()) == (True, True)
        assert r"<script>\x1b = 1 * p^2" in repr(shown)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, two: ep.fit("runs.csv"), "DataFrame"),
        (lambda m, two: ep.fit({"p": [1, 2], "time": [1]}), "one length"),
        (lambda m, two: ep.fit({}), "cannot be modeled"),
        (lambda m, two: ep.fit({"p": P, "time": P}, measure="average"), "one of robust"),
        (lambda m, two: ep.fit({"p": P, "time": P}, where={"site": "x"}), "leaves no row"),
        (lambda m, two: m["slove"], "Did you mean 'solve'"),
        (lambda m, two: m["main->*"], "fits 2 call paths"),
        (lambda m, two: m["main", "bytes"], "no metric"),
        (lambda m, two: m[0], "Write models"),
        (lambda m, two: m.select(callpath=3), "list of texts"),
        (lambda m, two: m.predict([64]), "dict of arrays"),
        (lambda m, two: m.predict({"q": [64]}), "no parameter 'q'"),
        (lambda m, two: m.predict({"p": ["many"]}), "must be numbers"),
        (lambda m, two: m.predict({"p": [1, np.nan]}), "missing or infinite"),
        (lambda m, two: m["solve"](p=[8, -1]), "positive"),
        (lambda m, two: m["solve"](8, p=8), "once"),
        (lambda m, two: two(p=8), "value of n too"),
        (lambda m, two: two(p=[1, 2], n=[1, 2, 3]), "shapes"),
    ],
)
def test_wrong_arguments(models, two, call, message):
    with pytest.raises(ep.UsageError, match=message):
        call(models, two)


def test_many_points_give_what_few_do():
    rng = np.random.default_rng(0)
    poly, log = rng.choice([-1, 0, 0.5, 2], (40, 3, 2)), rng.choice([0.0, 1, 2], (40, 3, 2))
    formulas = Formulas(rng.normal(size=40), rng.normal(size=(40, 3)) * rng.integers(2, size=(40, 3)), poly, log)
    points = np.vstack([[0, 1], rng.uniform(0.1, 100, (99, 2))])
    one_by_one = np.hstack([formulas.evaluate(point[None]) for point in points])
    np.testing.assert_allclose(formulas.evaluate(points), one_by_one, rtol=1e-9)


def test_views_are_fitted_on_the_spot_and_not_stored(cli):
    for p in P:
        write_run(f"runs/a.p{p}.r1", {"main": 1, "main->solve": [2 * p, 4 * p]}, processes=2)
    cli("run", "runs")
    before = snapshot("extrap-store")

    def formulas(*line):
        return {row["callpath"]: row["formula"] for row in cli(*line, "--metric", "time", "--format", "json").rows}

    assert formulas("show", "--inclusive") == {"main": "1 + 3 * p", "main->solve": "3 * p"}
    assert formulas("rank", "--reduce", "max") == {"main": "1", "main->solve": "4 * p"}
    assert formulas("predict", "--at", "p=64", "--reduce", "min", "--inclusive")["main"] == "1 + 2 * p"
    assert ep.load(inclusive=True)["main"].formula == "1 + 3 * p"
    assert snapshot("extrap-store") == before
    cli("model", "--inclusive")
    assert (formulas("show")["main"], formulas("show", "--no-inclusive")["main"]) == ("1 + 3 * p", "1")


def test_the_example_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(ROOT / "examples" / "paper_figure.py")
    assert (tmp_path / "scaling.pdf").read_bytes().startswith(b"%PDF")
    assert names["leader"].callpath.endswith("build_owner_table")  # the sample's planted p^2
    assert (tmp_path / "efficiency.pdf").read_bytes().startswith(b"%PDF")
    assert "MPI" not in list(names["ranking"]["callpath"])
