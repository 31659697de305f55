"""What the page's JavaScript repeats of the Python code. Both must give the answers in twins.json."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.analysis.crossing import first_crossing
from extrap_pipeline.core import text
from extrap_pipeline.core.pmnf import Formulas
from extrap_pipeline.core.pmnf.growth import outgrows
from extrap_pipeline.core.short_names import ShortName
from extrap_pipeline.report.assets import bundle

CASES = json.loads(Path(__file__).with_name("twins.json").read_text(encoding="utf-8"))


def evaluate(formula, point):
    return Formulas(**{key: np.array([value], float) for key, value in formula.items()}).evaluate(
        np.array([point], float)
    )[0, 0]


def crossing(holds_between, start, stop):
    low, high = holds_between
    found = first_crossing(lambda scales: (low <= scales) & (scales <= high), np.array([start], float), stop)[0]
    return None if np.isnan(found) else found


# name: the function in Python, the module of its twin, and how to call that
TWINS = {
    "number": (text.number, "format", "number"),
    "roughly": (text.roughly, "format", "roughly"),
    "percent": (text.percent, "format", "percent"),
    "probability": (text.probability, "format", "probability"),
    "change": (text.change, "format", "change"),
    "within": (lambda name, room: ShortName(**name).within(room), "format", "within"),
    "outgrows": (outgrows, "growth", "(...both) => outgrows(...both.map(([poly, log]) => ({ poly, log })))"),
    "evaluate": (
        evaluate,
        "forecast",
        "(f, at) => evaluate({ ...f, constant: [f.constant], poly: f.poly.flat(), log: f.log.flat() }, 0, at)",
    ),
    "crossing": (
        crossing,
        "crossing",
        "([low, high], start, stop) => firstCrossing((x) => low <= x && x <= high, start, stop) || null",
    ),
}


def expected(name):
    return [pytest.approx(answer, rel=1e-4) if type(answer) is int else answer for _, answer in CASES[name]]


@pytest.mark.parametrize("name", TWINS)
def test_python_gives_the_answers(name):
    assert [TWINS[name][0](*arguments) for arguments, _ in CASES[name]] == expected(name)


@pytest.fixture(scope="module")
def call(browser):
    """Calls a function of one of the page's modules with each of some lists of arguments."""
    page = browser.new_page()

    def run(module, function, calls):
        library = f"(() => {{ {bundle(module)}; return modules.{module}; }})()"
        apply = f"new Function(...Object.keys(m), {json.dumps('return ' + function)})(...Object.values(m))"
        return page.evaluate(f"calls => {{ const m = {library}; return calls.map(a => {apply}(...a)); }}", calls)

    yield run
    page.close()


@pytest.mark.browser
@pytest.mark.parametrize("name", TWINS)
def test_javascript_gives_the_answers(call, name):
    assert call(*TWINS[name][1:], [arguments for arguments, _ in CASES[name]]) == expected(name)


@pytest.mark.browser
def test_both_write_any_number_alike(call):
    rng = np.random.default_rng(0)
    values = [*(rng.normal(size=500) * 10.0 ** rng.integers(-9, 12, 500)), *(np.arange(1, 2001) / 16)]
    for name in "number", "roughly", "percent":
        assert call("format", name, [[value] for value in values]) == list(map(getattr(text, name), values))


@pytest.mark.browser
@pytest.mark.parametrize("sizes", [[1], [10, 20, 30, 40, 50]])
def test_the_page_forecasts_as_predict_does(visit, tmp_path, sizes):
    cases, rng = CASES["forecast"], np.random.default_rng(0)
    rows = [
        {"callpath": name, "p": p, "n": n, "time": value * n**2 * (1 if name == "linear" else rng.normal(1, 0.02))}
        for name, values in cases["series"].items()
        for p, value in zip(cases["scales"], values, strict=True)
        for n in sizes * 2
    ]
    ep.run(pd.DataFrame(rows), store=tmp_path / "store", report=tmp_path / "r.html", jobs=1)
    points = [{"p": p} | ({"n": n} if len(sizes) > 1 else {}) for p in cases["targets"] for n in {25, 200}]
    script = """async points => {
        const models = await modules.data.loadMetric(0);
        const own = (point) => modules.data.parameters.map(({ name }) => point[name]);
        const row = (_, k) => [models.short(k), points.map((point) => models.predict(k, own(point)))];
        return Object.fromEntries(Array.from({ length: models.count }, row));
    }"""
    shown = visit(tmp_path / "r.html", "view=data").settled().evaluate(script, points)
    assert shown.keys() == cases["series"].keys()
    for k, point in enumerate(points):
        for row in ep.predict(point, store=tmp_path / "store").itertuples():
            wanted = {"value": row.prediction, "lower": row.lower, "upper": row.upper}
            assert shown[row.callpath][k] == pytest.approx(wanted, rel=1e-5), (row.callpath, point)
