"""The page says only what is true, and what its commands say."""

from pathlib import Path

import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.core.text import roughly
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, write_series
from tests.report.conftest import GRID

pytestmark = pytest.mark.browser


def test_data_lists_the_runs_of_the_slice(visit, cli):
    for point in GRID:
        write_run(Path("runs", "app.p{p}.n{n}.r1".format(**point)), {"main": point["p"] * point["n"]}, processes=2)
    cli("run", "runs", "--jobs", 1)
    cli("report", "--out", "r.html", "--where", "n=30")
    report = visit("r.html", "view=data")
    names, cells = report.texts("#runs th.number"), report.texts("#runs td.number")
    rows = [dict(zip(names, cells[k : k + 3], strict=True)) for k in range(0, len(cells), 3)]
    assert rows == [{"p": str(p), "n": "30", "Runs": "1"} for p in SCALES]
    assert "5 runs at 5 points" in report.texts("#summary")[0]


def test_a_warning_of_ingest_is_in_the_page(visit, cli):
    for name, factor in ("monday", 1), ("tuesday", 2):
        for p in SCALES:
            for run in 1, 2, 3:
                write_run(
                    Path("runs", name, f"app.p{p}.r{3 * factor + run}"),
                    {"main": 1.3**factor * p + run / 100},
                    processes=2,
                )
    assert (
        "groups by folder"
        in cli("run", "runs", "--pattern", "*/app.p{p}.r{rep}", "--pool", "--report", "r.html", "--jobs", 1).err
    )
    report = visit("r.html")
    report.settled().click("#first-warning")
    assert "groups by folder" in "".join(report.texts("#warnings:visible"))


def test_a_baseline_in_another_order_is_forecast_as_predict_does(visit, grid):
    assert [list(ep.show(store=grid / name).attrs["largest_run"]) for name in ("old", "new")] == [
        ["n", "p"],
        ["p", "n"],
    ]
    old = ep.predict("p=1024,n=50", store=grid / "old").iloc[0]
    shown = visit(grid / "r.html", "view=tree").numbers("#details .prediction")[3:]
    assert shown == pytest.approx([old.prediction, old.lower, old.upper], rel=1e-5)
    assert shown[0] == pytest.approx(10 * 50**2, rel=0.01)


@pytest.mark.parametrize("values", [[3, 6, 2, 5, 7], [1, 2, 4, 8, 16]])
def test_the_crossing_is_that_of_rank(visit, cli, values):
    functions = {"leader": lambda p: 20, "other": dict(zip(SCALES, values, strict=True)).get}
    cli(
        "run",
        write_series("in.jsonl", {name: lambda p, f=f: f(p) for name, f in functions.items()}),
        "--report",
        "r.html",
    )
    wanted = ep.rank("p=512").set_index("callpath").overtakes_at["other"]
    script = """async () => {
        const models = await modules.data.loadMetric(0);
        return modules.ranking.rankingOf(models, [512]).overtakesAt(models.rowOf[models.tree.find("other")], 0);
    }"""
    report = visit("r.html")
    assert report.settled().evaluate(script) == pytest.approx(wanted, rel=1e-4, nan_ok=True)
    if values[0] == 1:
        assert wanted == pytest.approx(40, rel=0.01)
        assert f"at about p\u00a0=\u00a0{roughly(wanted)}." in report.texts("#dominates")[0]


def test_model_values_are_not_called_measured(visit, grid):
    for n, label in (50, "fitted to runs"), (45, "between runs"), (80, "extrapolated"):
        report = visit(grid / "r.html", f"panel=shares&at.n={n}")
        chart = report.texts("#panel-title")[0] + report.texts("#shares")[0]
        assert (label in chart, "measured" in chart, "Modeled" in chart) == (True, False, True)
        assert n < 80 or "runs" not in chart


def test_the_legend_is_of_the_line_that_is_drawn(visit, grid):
    report = visit(grid / "r.html", "view=tree&axis=n")
    drawn = report.line("forecast") or report.line("formula")
    numbers = report.numbers("#details .prediction")
    assert numbers[0] == pytest.approx(drawn[1][-1]) == 32 * 50**2
    assert numbers[-3] == pytest.approx(1024 * 50**2)
    assert "p\u00a0=\u00a01,024" in report.texts("#details dd:has-text('outside this plot')")[0]


def test_a_doubtful_leader_is_never_firm(visit, cli):
    functions = {"leader": lambda p: 10 * p} | {f"f{k}": lambda p: 90 for k in range(12)}
    cli("run", write_series("in.jsonl", functions), "--report", "r.html", "--at", "p=32")
    report = visit("r.html")
    assert report.texts("#trust .level") == ["Firm"]
    raise_flag = """async (words) => {
        const models = await modules.data.loadMetric(0);
        const { bit } = modules.data.description.flags.find((flag) => flag.words === words);
        models.columns.flags[models.rowOf[models.tree.find("leader")]] = bit;
        modules.state.update({});
    }"""
    for words, level in ("poor fit", "Rough"), ("growth uncertain", "Rough"), ("too few points", "Weak"):
        report.page.evaluate(raise_flag, words)
        assert (report.texts("#trust .level"), words in report.texts("#trust")[0]) == ([level], True)


def test_sums_over_processes_are_not_plain_seconds(visit, cli):
    for p in SCALES:
        write_run(Path("runs", f"app.p{p}.r1"), {"main": 100 / p + 1}, processes=p)
    cli("run", "runs", "--scaling", "strong", "--report", "r.html", "--jobs", 1)
    report = visit("r.html")
    assert "s (summed)" in report.texts("#dominates")[0]
    assert "summed over locations" in report.texts("#ranking-title")[0]
    assert "summed over locations" in ep.plot().axes[0].get_ylabel()


@pytest.mark.corpus
def test_large_numbers_stay_readable(visit, lulesh):
    for fragment in "", "view=tree":
        report = visit(lulesh[0], f"{fragment}&metric=visits")
        for p in 5488, 268435456:
            report.aim(p=p)
            assert report.clipped(".number, #target input:not([type]), .reach, main, .scrolls, .answers p") == []
            assert report.page.eval_on_selector_all("#details .term", "all => all.every(e => e.offsetHeight < 30)")


def test_exact_data_are_not_firm_far_past_the_runs_or_above_their_total(visit, cli):
    rows = [{"callpath": name, "p": p, "time": t} for p in SCALES for name, t in (("total", 100), ("halo", p))]
    ep.run(pd.DataFrame(rows), report="r.html", jobs=1)
    assert visit("r.html", "at.p=64").texts("#trust .lead span") == ["Firm", "first place is clear"]
    assert visit("r.html", "at.p=512").texts("#trust .lead span") == ["Weak", "it exceeds the total"]
    ep.run(pd.DataFrame(rows[1::2]), store="alone", report="r.html", jobs=1)
    assert visit("r.html", "at.p=2048").texts("#trust .level") == ["Firm"]
    assert visit("r.html", "at.p=4096").texts("#trust .lead span") == ["Rough", "far past the runs"]
