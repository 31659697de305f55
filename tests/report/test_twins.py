"""What the page's JavaScript repeats of the Python code. Both must give the answers in twins.json."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.analysis.crossing import first_crossing
from extrap_pipeline.core import text
from extrap_pipeline.core.pmnf import Formulas
from extrap_pipeline.report import page, payload
from extrap_pipeline.report.assets import bundle
from tests.experiments import SCALES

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
    tab = browser.new_page()

    def run(module, function, calls):
        library = f"(() => {{ {bundle(module)}; return modules.{module}; }})()"
        apply = f"new Function(...Object.keys(m), {json.dumps('return ' + function)})(...Object.values(m))"
        return tab.evaluate(f"calls => {{ const m = {library}; return calls.map(a => {apply}(...a)); }}", calls)

    yield run
    tab.close()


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


ROWS = """async ([metric, points]) => {
    const { description, loadMetric, parameters } = modules.data;
    const models = await loadMetric(description.metrics.findIndex(({ name }) => name === metric));
    const ends = (one) => (one ? [one.value, one.lower, one.upper] : [NaN, NaN, NaN]);
    const path = (row) => models.tree.path(models.columns.node[row]);
    return points.map((given) => {
        const point = parameters.map(({ name }) => given[name]);
        const ranking = modules.ranking.rankingOf(models, point);
        const numbers = (row) => [...ends(ranking.prediction(row)), ...ends(models.share(row, point))];
        const rows = Array.from(ranking.contenders(ranking.order), (row) => [path(row), numbers(row)]);
        return [Object.fromEntries(rows), ends(ranking.total)];
    });
}"""
NUMBERS = ["prediction", "lower", "upper", "share", "share_lower", "share_upper"]
POINTS = [{"p": 8, "n": 20}, {"p": 512, "n": 30}, {"p": 4096, "n": 200}]


def random_tree(count, seed):
    """Runs in two parameters of call paths with all sorts of growth. A third of them are MPI calls."""
    rng, paths, rows = np.random.default_rng(seed), ["main"], []
    for k in range(1, count):
        paths.append(f"{rng.choice(paths)}->{'MPI_' if k % 3 == 0 else ''}f{k}")
    for path in paths:
        size, of_p, of_n = rng.lognormal(0, 1.5), rng.choice([-1, 0, 0, 0.5, 1]), rng.choice([0, 1, 2])
        for p, n, _ in product(SCALES, (10, 20, 30), range(2)):
            time = size * (1 + p**of_p * (n / 10) ** of_n) * rng.normal(1, 0.03)
            rows.append({"callpath": path, "p": p, "n": n, "time": time, "visits": n * p})
    return pd.DataFrame(rows)


def assert_equals_rank(report, store, metric, points=POINTS, level=95):
    for point, (rows, total) in zip(points, report.settled().evaluate(ROWS, [metric, points]), strict=True):
        ranked = ep.rank(point, store=store, metric=metric, level=level)
        wanted = dict(zip(ranked.callpath, ranked[NUMBERS].to_numpy(float).tolist(), strict=True))
        assert len(rows) + report.page.evaluate("modules.data.description.metrics[0].leftOut") == len(wanted)
        for path, numbers in rows.items():
            assert numbers == pytest.approx(wanted[path], rel=1e-5, abs=1e-9, nan_ok=True), (path, point)
        whole = np.array([ranked.attrs["total"][name] for name in NUMBERS[:3]], float)
        assert total == pytest.approx(whole, rel=1e-5, nan_ok=True)


@pytest.mark.browser
@pytest.mark.parametrize(("inclusive", "level"), [(False, 95), (True, 80)])
def test_sums_shares_and_ratios_are_those_of_rank(visit, tmp_path, inclusive, level):
    store, derived = tmp_path / "store", ["part=time/time[MPI]", "each=sqrt(time/visits)*p"]
    ep.run(random_tree(12, level), store=store, inclusive=inclusive, group="MPI=MPI_*", derive=derived, jobs=1)
    report = visit(ep.report(tmp_path / "r.html", store=store, level=level).path)
    for metric in "time", "part", "each":
        assert_equals_rank(report, store, metric, POINTS if metric == "time" else POINTS[1:2], level)
    assert report.words("#ranking tfoot .subject") == f"Whole program with its {level}% interval"


@pytest.mark.browser
def test_shares_of_a_stated_total_are_those_of_rank(visit, tmp_path):
    parts = random_tree(3, seed=1).replace({"callpath": {"main": "io"}})
    total = parts.groupby(["p", "n"], as_index=False).time.sum().assign(callpath="total")
    ep.run(pd.concat([parts, total]).drop(columns="visits"), store=tmp_path / "s", report=tmp_path / "r.html", jobs=1)
    assert_equals_rank(visit(tmp_path / "r.html"), tmp_path / "s", "time")


@pytest.mark.browser
@pytest.mark.parametrize("inclusive", [False, True])
def test_sums_hold_what_the_report_leaves_out(visit, tmp_path, monkeypatch, inclusive):
    store, target = tmp_path / "store", {"p": 512}
    ep.run(
        random_tree(90, seed=2).query("n == 10")[["callpath", "p", "time"]], store=store, inclusive=inclusive, jobs=1
    )
    monkeypatch.setattr(page, "MOST_MODELS", 10)
    assert_equals_rank(visit(ep.report(tmp_path / "r.html", store=store).path), store, "time", [target, {"p": 20}])
    monkeypatch.setattr(payload, "MOST_STAND_INS", 20)
    report = visit(ep.report(tmp_path / "r.html", store=store).path)
    assert "is estimated" in report.words("#ranking tfoot")
    ranked, shown = ep.rank(target, store=store), report.numbers("#ranking tbody .predicted b")
    assert shown[:5] == pytest.approx(ranked.prediction[:5].tolist(), rel=1e-5)
    value, *ends = report.numbers("#ranking tfoot .predicted")
    assert value == pytest.approx(ranked.attrs["total"]["prediction"], rel=1e-5)
    assert ends == pytest.approx([ranked.attrs["total"][end] for end in ("lower", "upper")], rel=0.1)
