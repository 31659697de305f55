"""The report of a study of nights."""

import pytest

import extrap_pipeline as ep
from benchmarks.generators import make_night
from extrap_pipeline.report import trend
from tests.experiments import write_series

pytestmark = pytest.mark.browser

NIGHTS = range(1, 8)


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """Seven nights. From the fifth on, `solve` is 30% slower and `halo` grows faster."""
    folder = tmp_path_factory.mktemp("week")
    for night in NIGHTS:
        make_night.main([str(night), str(folder / "runs" / str(night))])
        ep.run(folder / "runs" / str(night), store=folder / "study", label=f"night={night}", jobs=1)
    ep.report(folder / "r.html", store=folder / "study", at="p=4096")
    return folder


def drawn(report, chart):
    return report.settled().eval_on_selector(chart, "e => [e.data[0].y, e.data[0].marker.symbol]")


def test_the_first_screen_leads_to_the_changes(visit, week):
    report = visit(week / "r.html")
    assert " ".join(report.texts("#nightly span")[0].split()) == "2 regressions are open, one since night 5."
    report.page.click("#nightly")
    assert report.texts("#trend-rows tr:has([data-kind=worse]) .subject .name") == ["halo", "solve"]
    assert len(report.texts("#trend-rows tbody tr")) == 5


def test_each_night_has_its_measurement_and_its_forecast_at_the_target(visit, week):
    report = visit(week / "r.html", "view=trends&select=main->solve")
    measured, marks = drawn(report, "#trend-measured")
    assert measured == pytest.approx([20] * 4 + [26] * 3, rel=0.05)
    assert marks == ["circle"] * 4 + ["diamond"] * 3
    report.page.click("#trend-rows .link:has-text('halo')")
    for p in 4096, 500:
        report.aim(p=p)
        nights = [ep.predict({"p": p}, store=week / "study", label=f"night={k}", callpath="halo") for k in NIGHTS]
        assert drawn(report, "#trend-forecast")[0] == pytest.approx([one.prediction[0] for one in nights], rel=1e-5)


def test_a_change_leads_to_the_plot_with_both_curves(visit, week):
    report = visit(week / "r.html", "view=trends")
    report.settled().click("text=Plot beside night 4")
    assert report.traces().count("forecast") == 2
    assert "night 4" in report.texts("#plot-key")[0]
    before = ep.predict("p=4096", store=week / "study", label="night=4", callpath="halo").prediction[0]
    assert report.numbers("#details .prediction")[3] == pytest.approx(before, rel=1e-5)
    report.page.click("text=stop comparing")
    assert report.traces().count("forecast") == 1


def test_an_earlier_night_knows_nothing_of_the_later_ones(visit, week):
    for night, tabs in (1, 0), (4, 1):
        report = visit(
            ep.report(week / f"{night}.html", store=week / "study", label=f"night={night}").path, "view=trends"
        )
        assert len(report.texts("nav [data-view=trends]")) == tabs
        assert report.texts("#nightly, #trends .badge") == []
    assert len(drawn(report, "#trend-measured")[0]) == 4


def test_trends_can_be_searched(visit, week):
    report = visit(week / "r.html", "view=trends")
    report.settled().fill("#trend-search", "allred")
    assert report.texts("#trend-rows .name") == report.texts("#trend-name .name") == ["MPI_Allreduce"]
    assert drawn(report, "#trend-measured")[0] == pytest.approx([0.2 * 7] * 7, rel=0.06)


def test_a_call_path_without_a_trend_gets_a_message(visit, week, monkeypatch):
    monkeypatch.setattr(trend, "MOST_FOLLOWED", 2)
    file = ep.report(week / "two.html", store=week / "study").path
    for path, message in ("main->io", "“io” has no trend"), ("main->nothing", "no call path “main->nothing”"):
        report = visit(file, f"view=trends&select={path}")
        assert message in report.texts("#message:visible")[0]
        assert report.texts("#trend-rows .name") == ["halo", "solve"]


def test_past_changes_keep_their_nights_and_the_page_names_its_part(visit, cli):
    for night in range(1, 9):
        times = {"mended": lambda p, k=night: 15 if k in (5, 6) else 10, "tuned": lambda p, k=night: 9 if k < 6 else 6}
        steady = {f"f{k}": lambda p: 5 for k in range(5)}
        file = write_series(f"{night}.jsonl", times | steady, repetitions=3, noise=0.01, seed=night)
        ep.run(file, label=["machine=genoa", f"night={night}"], compare="night", report="r.html", jobs=1)
    report = visit("r.html", "view=trends")
    assert report.texts("#trend-rows .second:has(.badge) > *") == ["fixed", "on night 7", "better", "since night 6"]
    assert report.texts("h1 span") == ["machine genoa, night 8"]
