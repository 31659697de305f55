"""No view gives an all-clear while a regression is open."""

import pytest

import extrap_pipeline as ep
from extrap_pipeline.report import trend
from tests.experiments import SCALES, write_series

pytestmark = pytest.mark.browser

CALLERS = ["dot", "norm", "residual"]
REDUCTIONS = [f"main->{caller}->reduce->MPI_Allreduce" for caller in CALLERS]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """On the third night the three reductions send twice the bytes. A small call path goes, and another comes."""
    folder = tmp_path_factory.mktemp("study")
    for night in 1, 2, 3:
        times = dict.fromkeys(["main", *REDUCTIONS], lambda p: 100)
        times |= {1: {"main->dot->dump": lambda p: p}, 2: {}, 3: {"main->log": lambda p: 6}}[night]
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
    assert report.words("#trend-verdict").startswith("3 regressions on night 3")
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
    assert report.lines("means") == [[1000] * 5, [2000] * 5]


def test_rows_of_one_name_show_their_callers_and_obey_the_keyboard(visit, study):
    report = visit(study / "r.html", "view=trends&metric=bytes_sent")
    places = report.texts("#trend-rows tr:has(.badge) .callers")
    assert sorted(places) == [f"under {caller}" for caller in CALLERS]
    report.page.focus("#trend-rows [tabindex='0']")
    report.press("Enter", "ArrowDown", "Enter", "ArrowDown")
    assert report.texts("#trend-rows tr[aria-current=true]:focus-within .callers") == [places[2]]


def test_call_paths_that_come_and_go_are_marked(visit, study):
    report = visit(study / "r.html", "view=trends")
    for change, name, nights in ("added", "log", [False, False, True]), ("removed", "dump", [True, False, False]):
        report.click(f"#trend-rows tr:has([data-kind={change}]) .link")
        assert report.texts("#trend-name .name") == [name]
        assert report.page.eval_on_selector("#trend-measured", "e => e.data[0].y.map(Number.isFinite)") == nights


def test_a_quiet_night_says_what_was_examined(visit, study):
    report = visit(ep.report(study / "2.html", store=study / "study", label="night=2").path, "view=trends")
    assert report.words("#trend-verdict") == (
        "No regression on night 2. All its call paths and metrics were held against the 1 before it, "
        "with a threshold of 5%."
    )
    assert report.page.is_hidden("#trend-hidden")


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    """`solve` is 50% slower from night 3 on. It gets a new name on night 4, and a new caller on night 5."""
    folder = tmp_path_factory.mktemp("renamed")
    for night, solve in enumerate(["solve", "solve", "solve", "cg_solve", "step->cg_solve", "step->cg_solve"], 1):
        times = {"main": lambda p: 3, "main->io": lambda p: 9, "main->halo": lambda p: p / 4}
        times[f"main->{solve}"] = lambda p, k=night: 20 if k < 3 else 30
        scales = SCALES[:-1] if night == 6 else SCALES  # the last night lacks its largest runs
        file = write_series(folder / f"{night}.jsonl", times, scales, repetitions=3, noise=0.005, seed=night)
        ep.run(file, store=folder / "study", label=f"night={night}", jobs=1)
    return folder


def test_a_trend_follows_its_call_path_through_new_names(visit, renamed):
    report = visit(ep.report(renamed / "5.html", store=renamed / "study", label="night=5").path)
    report.click("#nightly")
    assert report.texts("#trend-rows tr:has(.badge) :is(.name, .badge)") == ["cg_solve", "worse", "renamed"]
    assert report.words("#trend-change").startswith("worse in level since night 3")
    assert report.texts("#trend-former .name, #trend-former .callers") == ["cg_solve", "in main", "solve", "in main"]
    measured = report.page.eval_on_selector("#trend-measured", "e => e.data[0].y")
    assert measured == pytest.approx([20, 20, 30, 30, 30], rel=0.02)
    report.click("text=Plot beside night 2")
    assert report.lines("means") == [pytest.approx([level] * 5, rel=0.02) for level in (20, 30)]


def test_a_baseline_is_drawn_under_the_new_name(visit, renamed):
    old, new = (renamed / "study" / f"night={night}" for night in (2, 4))
    report = visit(ep.report(renamed / "b.html", store=new, baseline=old).path, "view=findings")
    assert report.texts("#differences tr:has([data-kind=worse]) .name") == ["cg_solve", "solve"]
    report.click("#differences .link")
    assert report.lines("means") == [pytest.approx([level] * 5, rel=0.02) for level in (20, 30)]


def test_a_night_that_cannot_be_judged_gets_no_all_clear(visit, renamed):
    report = visit(ep.report(renamed / "6.html", store=renamed / "study").path)
    assert report.words("#nightly").startswith("Night 6 cannot be judged. 1 regression is open")
    report.click("#nightly")
    measured = report.settled().eval_on_selector("#trend-measured", "e => e.data[0].y")
    assert measured == pytest.approx([20, 20, 30, 30, 30, 30], rel=0.02)  # at p=16, the largest run that is left
    for view, verdict in ("trends", "#trend-verdict"), ("findings", "#regressions p"):
        report.click(f"nav [data-view={view}]")
        assert report.words(verdict).startswith("Night 6 cannot be judged.")
        assert "p=32" in report.words(verdict)
