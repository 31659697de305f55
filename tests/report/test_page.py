"""The HTML report, in Chromium."""

from math import log2
from urllib.parse import urlencode

import pytest

import extrap_pipeline as ep
from extrap_pipeline.compare.findings import CHANGES
from extrap_pipeline.report import page as paging
from tests.experiments import SCALES, modeled, random_functions, write_series

pytestmark = pytest.mark.browser


def predicted(store, at, path, metric="time"):
    row = ep.predict(at, store=store, metric=metric).set_index("callpath").loc[path]
    return pytest.approx([row.prediction, row.lower, row.upper], rel=1e-5)


def test_the_first_screen_answers_and_follows_the_target(visit, plasma):
    report = visit(plasma[0])
    assert report.texts("#dominates .lead") == ["build_owner_table"]
    for p in 16384, 100, 300:
        report.aim(p=p)
        shown = report.numbers("#ranking tbody .predicted b")
        assert shown == pytest.approx(ep.rank({"p": p}, store=plasma[1]).prediction[: len(shown)].tolist(), rel=1e-5)
    assert report.texts("#dominates .lead") == ["push_particles"]
    report.aim(p=-1)
    assert "positive" in report.texts("#target-error")[0]


def test_search_select_metric_and_link(visit, plasma):
    report = visit(plasma[0])
    report.settled().keyboard.press("/")
    report.page.keyboard.type("allgather")
    assert report.texts("#row-count")[0].startswith("1 of 18")
    report.page.keyboard.press("Enter")
    path = "main->time_step->rebalance->MPI_Allgather"
    assert report.numbers("#details .prediction") == predicted(plasma[1], "p=16384", path)
    assert {"repetitions", "means", "formula", "forecast"} <= set(report.traces())
    report.page.select_option("#metric", label="bytes_received [bytes]")
    report.aim(p="2^12")
    assert report.numbers("#details .prediction") == predicted(plasma[1], "p=4096", path, "bytes_received")
    assert report.numbers("#details .prediction")[0] == pytest.approx(3200 * 4096)
    details = report.texts("#details")
    assert visit(plasma[0], report.fragment).texts("#details") == details


def test_keyboard_sorting_and_several_curves(visit, plasma):
    report = visit(plasma[0], "view=tree&layout=flat")
    report.settled().focus("#rows")
    report.page.keyboard.press("Shift+ArrowDown")
    assert report.plotted == ["build_owner_table", "push_particles"]
    report.page.click("[data-sort=measured]")
    assert report.texts("#rows .name")[0] == "push_particles"
    report.page.click("#theme")
    assert report.settled().get_attribute("html", "data-theme") == "dark"


def test_findings_lead_to_the_plot(visit, plasma):
    report = visit(plasma[0], "view=findings")
    waiting = report.texts("#waiting .name")
    assert ("MPI_Recv" in waiting, "MPI_Allgather" in waiting) == (True, False)
    report.page.click("#waiting .link:has-text('MPI_Recv')")
    assert report.plotted == ["MPI_Recv"]


def test_a_baseline_verdicts_and_segments(visit, cli):
    scales, switch = [2**k for k in range(2, 12)], lambda p: 0.05 * p if p < 128 else 9 + 0.3 * log2(p)
    for name, solve in ("old", lambda p: 0.2 * log2(p)), ("new", lambda p: 0.1 + 0.004 * p):
        file = write_series(f"{name}.jsonl", {"solve": solve, "switch": switch}, scales, 3, 0.01, seed=ord(name[0]))
        cli("run", file, "--store", name)
    cli("report", "--store", "new", "--baseline", "old", "--expect", "solve=O(log p)", "--out", "r.html")
    report = visit("r.html", "view=findings")
    assert report.texts("#verdicts td .badge") + report.texts("#differences td .badge") == ["mismatch", "worse"]
    report.click("#differences .link")
    report.click("text=go on to the target")
    assert report.traces().count("forecast") == 2
    assert report.numbers("#details .prediction")[3:] == predicted("old", "p=32768", "solve")
    report = visit("r.html", "view=tree&select=switch")
    assert "change point" in report.texts("#plot")[0]
    for p in 8, 100, 5000:
        report.aim(p=p)
        assert report.numbers("#details .prediction")[:3] == predicted("new", {"p": p}, "switch")


@pytest.mark.corpus
def test_real_profiles_in_two_parameters(visit, lulesh):
    report = visit(lulesh[0], "view=tree&layout=flat")
    for at in {"p": 4096, "size": 60}, {"p": 100, "size": 20}:
        report.aim(**at)
        ranked = ep.rank(at, store=lulesh[1])
        assert report.numbers("#rows .predicted") == pytest.approx(ranked.prediction.tolist(), rel=1e-5)
        assert report.numbers("#details .prediction")[-3:] == predicted(lulesh[1], at, ranked.callpath[0])
    report.page.click("[data-plot=map]")
    assert "heatmap" in report.settled().eval_on_selector("#plot", "plot => plot.data.map(trace => trace.type)")


def test_names_stay_text_and_inside_the_page(visit, cli):
    names = [
        "</script><script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "std::map<\"a\", 'b'>&amp;",
        "W" * 5000,
    ]
    cli("run", write_series("in.jsonl", dict.fromkeys(names, lambda p: p), metric="<b>time</b>"))
    cli("report", "--out", "r.html", "--expect", "*=O(1)")
    for view in "overview", "tree", "findings", "data":
        report = visit("r.html", urlencode({"view": view, "select": names}, doseq=True))
        assert report.settled().evaluate("document.documentElement.scrollWidth") <= 1280
        assert report.page.locator("main img").count() == 0
        assert view == "data" or set(names[:3]) <= set(report.texts(f"#{view} .name"))


def test_runs_at_one_point(visit, cli):
    cli("run", write_series("in.jsonl", {"f": lambda p: 2}, [4], 3), "--report", "r.html")
    assert visit("r.html").texts("#trust .lead") == ["No forecast"]
    assert visit("r.html", "view=tree").numbers("#details .prediction")[0] == 2


def test_a_large_report_keeps_the_most_important_and_draws_few_rows(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(paging, "MOST_MODELS", 500)
    store = modeled(tmp_path / "store", random_functions(2000, SCALES, seed=0))
    result = ep.report(tmp_path / "r.html", store=store)
    assert (result.models, result.left_out) == (500, 1500)
    report = visit(result.path, "view=tree&layout=flat")
    assert "1,500 minor ones left out" in report.texts("#row-count")[0]
    names = report.texts("#rows .name")
    assert 10 < len(names) < 40
    assert report.numbers("#rows .predicted") == pytest.approx(
        ep.rank(result.at, store=store).prediction[: len(names)].tolist(), rel=1e-5
    )


def test_metrics_that_are_always_0_are_not_offered(visit, cli):
    write_series("in.jsonl", {"solve": lambda p: 0}, metric="bytes_put")
    cli("run", write_series("in.jsonl", {"solve": lambda p: p}), "--report", "r.html")
    report = visit("r.html")
    assert report.texts("#metric option") == ["time"]
    report.click("#summary >> text=Always 0 1 metric")
    assert report.words("#zero-metrics") == "bytes_put. The list of metrics leaves it out."


def test_the_help_explains_each_view_and_badge_and_names_the_baseline(visit, grid):
    report = visit(grid / "r.html", "view=findings")
    assert report.texts("#differences h2") == ["Against the baseline old"]
    report.click("nav [data-view=help]")
    assert {"Findings", "Trends", "Data"} <= set(report.texts("#help h2"))
    text = report.words("#help").lower()
    assert "held against, here old." in text
    badges = [
        "wait state",
        "outgrows work",
        "imbalance",
        "mismatch",
        "approximate",
        "inconclusive",
        "serial part",
        "two readings",
        "renamed",
        *CHANGES,
    ]
    assert [word for word in badges if word not in text] == []


def test_a_phone_shows_every_tab_and_whole_names(visit, plasma):
    report = visit(plasma[0], screen=(375, 700))
    right_edges = "all => all.map(e => e.getBoundingClientRect().right)"
    for view in "overview", "tree", "findings", "data", "help":
        report.click(f"nav [data-view={view}]")
        assert max(report.settled().eval_on_selector_all("nav button, .card, input, .card .name", right_edges)) <= 375
        assert report.clipped("html, main, .scrolls, .card, .subject .link .name, #rows .subject > .name") == [], view
