"""No view gives an all-clear while a regression is open."""

import pytest

import extrap_pipeline as ep
from extrap_pipeline.report import trend
from tests.experiments import write_series

pytestmark = pytest.mark.browser

CALLERS = ["dot", "norm", "residual"]
REDUCTIONS = [f"main->{caller}->reduce->MPI_Allreduce" for caller in CALLERS]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """On the third night the three reductions send twice the bytes. A small call path comes, and another goes."""
    folder = tmp_path_factory.mktemp("study")
    for night in 1, 2, 3:
        times = dict.fromkeys(["main", *REDUCTIONS], lambda p: 100)
        times |= {"main->log": lambda p: 0.2 * p} if night == 3 else {"main->dump": lambda p: 7}
        sent = {"main": lambda p: 9000} | dict.fromkeys(REDUCTIONS, lambda p, k=night: 2000 if k == 3 else 1000)
        file = folder / f"{night}.jsonl"
        write_series(file, times, repetitions=3, noise=0.003, seed=night)
        ep.run(
            write_series(file, sent, repetitions=3, metric="bytes_sent"),
            store=folder / "study",
            label=f"night={night}",
            jobs=1,
        )
    ep.report(folder / "r.html", store=folder / "study")
    return folder


def test_the_first_screen_leads_to_the_changed_row_in_its_metric(visit, study):
    report = visit(study / "r.html", "search=main->log&filter=log&select=main")
    report.click("#nightly")
    assert report.words("#trend-title").startswith("bytes_sent")
    assert report.texts("#trend-rows [aria-current=true] .badge") == ["worse"]
    assert report.words("#trend-change").startswith("worse")


def test_another_metric_or_a_search_says_what_it_hides(visit, study):
    report = visit(study / "r.html", "view=tree&search=log")
    report.click("nav [data-view=trends]")
    assert report.words("#trend-verdict").startswith("3 call paths are worse on night 3")
    assert len(report.texts("#trend-rows tbody tr")) == 6
    report.click("#trend-hidden >> text=3 regressions in bytes_sent")
    assert (report.texts("#trend-rows .badge"), report.page.is_hidden("#trend-hidden")) == (["worse"] * 3, True)
    report.page.fill("#trend-search", "norm->MPI")
    report.click("#trend-hidden >> text=2 regressions that the search hides")
    assert report.texts("#trend-rows .badge") == ["worse"] * 3


@pytest.mark.parametrize("limit", [{"metric": "time"}, {"callpath": "main"}, {}])
def test_findings_list_the_regressions_that_the_trends_lack(visit, study, limit, monkeypatch):
    monkeypatch.setattr(trend, "MOST_METRICS", 4 if limit else 1)
    report = visit(ep.report(study / "part.html", store=study / "study", **limit).path, "view=trends")
    report.click("#trend-hidden >> text=3 regressions in bytes_sent")
    assert report.texts("#regressions:visible tr:has([data-kind=worse]) .name") == ["MPI_Allreduce"] * 3
    report.click("nav [data-view=overview]")
    report.click("#nightly")
    assert report.settled().is_visible("#regressions")


def test_the_limit_on_call_paths_keeps_the_regressions(visit, study, monkeypatch):
    monkeypatch.setattr(trend, "MOST_FOLLOWED", 2)
    report = visit(ep.report(study / "two.html", store=study / "study").path, "view=trends&metric=bytes_sent")
    assert report.texts("#trend-rows .badge") == ["worse"] * 2
    assert "1 regression in bytes_sent, listed in Findings" in report.words("#trend-hidden")


def test_a_regression_in_the_findings_leads_to_both_nights(visit, study):
    report = visit(study / "r.html", "view=findings")
    assert report.texts("nav [data-view=findings] .badge") == ["3"]
    assert sorted(report.texts("#regressions tr:has([data-kind=worse]) .callers")) == [f"under {c}" for c in CALLERS]
    report.click("#regressions .subject .link")
    means = report.settled().eval_on_selector("#plot", "e => e.data.filter(t => t.meta == 'means').map(t => t.y)")
    assert means == [[1000] * 5, [2000] * 5]


def test_rows_of_one_name_show_their_callers_and_obey_the_keyboard(visit, study):
    report = visit(study / "r.html", "view=trends&metric=bytes_sent")
    places = report.texts("#trend-rows tr:has(.badge) .callers")
    assert sorted(places) == [f"under {caller}" for caller in CALLERS]
    report.page.focus("#trend-rows [tabindex='0']")
    report.press("Enter", "ArrowDown", "Enter", "ArrowDown")
    assert report.texts("#trend-rows tr[aria-current=true]:focus-within .callers") == [places[2]]


def test_call_paths_that_come_and_go_are_marked(visit, study):
    report = visit(study / "r.html", "view=trends")
    for change, name, nights in ("added", "log", [False, False, True]), ("removed", "dump", [True, True, False]):
        report.click(f"#trend-rows tr:has([data-kind={change}]) .link")
        assert report.texts("#trend-name .name") == [name]
        assert report.page.eval_on_selector("#trend-measured", "e => e.data[0].y.map(Number.isFinite)") == nights


def test_a_quiet_night_says_what_was_examined(visit, study):
    report = visit(ep.report(study / "2.html", store=study / "study", label="night=2").path, "view=trends")
    assert report.words("#trend-verdict").startswith("Nothing is worse on night 2")
    assert report.page.is_hidden("#trend-hidden")
