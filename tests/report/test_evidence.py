"""A finding's plot shows its evidence, and leaves the reader's target and axis alone."""

from math import log2
from pathlib import Path

import pandas as pd
import pytest

import extrap_pipeline as ep
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, write_series
from tests.report.conftest import GRID

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    """The barrier takes `n^2` for `n` calls. The slower rank of `load` leads the mean by `p * n / 2000`."""
    folder = tmp_path_factory.mktemp("waiting")
    for point in GRID:
        p, n = point["p"], point["n"]
        time = {"MPI_Barrier": n**2, "load": [100 - p * n / 20, 100 + p * n / 20]}
        write_run(Path(folder, "runs", f"app.p{p}.n{n}.r1"), time, processes=2, visits={"MPI_Barrier": n, "load": 1})
    ep.run(folder / "runs", store=folder / "store", report=folder / "r.html", jobs=1)
    return folder


def settings(report):
    return [report.settled().input_value(f"[aria-label='Target {name}']") for name in "pn"] + [
        report.page.eval_on_selector("#axis", "select => select.selectedOptions[0].text")
    ]


def test_a_wait_state_is_held_against_its_work_from_the_first_run(visit, waiting):
    report = visit(waiting / "r.html", "view=findings&at.p=9000&at.n=20")
    assert "In the runs n=10 to 50 at p=32." in report.words("#waiting tr:has-text('MPI_Barrier')")
    report.click("#waiting .link")
    assert report.line("means") == [[10, 20, 30, 40, 50], [100, 400, 900, 1600, 2500]]
    n, work = report.line("expected")
    assert (n[0], n[-1]) == (10, 50)
    assert work == pytest.approx([10 * x for x in n])
    report.click("nav [data-view=overview]")
    assert settings(report) == ["9,000", "20", "p"]


def test_an_imbalance_has_the_same_runs_in_its_row_and_its_plot(visit, waiting):
    report = visit(waiting / "r.html", "view=findings&at.n=20&axis=n")
    assert "from 1.05 to 1.8. In the runs p=2 to 32 at n=50." in report.words("#waiting tr:has-text('load')")
    report.click("#waiting .link:has-text('load')")
    assert report.line("means") == [list(SCALES), [100] * 5]
    assert report.line("compared") == [list(SCALES), [105, 110, 120, 140, 180]]


def test_wait_states_are_sought_in_time_whatever_the_report_shows(visit, waiting):
    file = ep.report(waiting / "visits.html", store=waiting / "store", metric="visits").path
    report = visit(file, "view=findings")
    assert report.texts("#waiting tr:has([data-kind='wait state']) .name") == ["MPI_Barrier"]
    assert "time is not in this report" in report.words("#waiting")
    assert report.texts("#waiting .link") == []


def test_a_selection_of_call_paths_gives_no_all_clear(visit, waiting):
    file = ep.report(waiting / "load.html", store=waiting / "store", callpath="load").path
    text = visit(file, "view=findings").words("#waiting")
    assert ("--callpath hides 1 finding" in text, "was found" in text) == (True, False)


def test_an_all_clear_names_what_was_examined_and_the_threshold(visit, cli):
    write_series("in.jsonl", {"MPI_Recv": lambda p: p, "solve": lambda p: 9}, metric="visits")
    cli("run", write_series("in.jsonl", {"MPI_Recv": lambda p: p, "solve": lambda p: 9}))
    report = visit(ep.report("r.html", baseline="extrap-store", metric="time").path, "view=findings")
    for words in "time of 2 call paths", "(visits) by a factor of 1.2", "No wait state was found.":
        assert words in report.words("#waiting")
    assert "No imbalance" not in report.words("#waiting")  # which one value per run cannot tell
    for words in "2 models of time", "5%", "left the other metrics unexamined":
        assert words in report.words("#differences")


def test_a_broken_rule_starts_at_the_first_run_along_the_parameter_that_diverges(visit, grid):
    report = visit(grid / "r.html", "view=findings&plot=map&axis=n")
    script = "(e, rule) => e.data.filter(t => t.hovertext[0]?.includes(rule)).map(t => [t.x, t.y])[0]"
    for rule, ends, curve in ("log(p)", (2, 32), lambda p: 5000 * log2(p)), ("O(p", (10, 50), lambda n: 320 * n):
        report.click(f"#verdicts tr:has([data-label=Expected]:has-text('{rule}')) .link")
        x, y = report.settled().eval_on_selector("#plot", script, rule)
        assert (x[0], x[-1]) == ends
        assert y == pytest.approx([curve(value) for value in x])
        report.page.go_back()


def test_a_large_constant_does_not_hide_a_broken_rule(visit, cli):
    functions = {"steep": lambda p: 1000 + p**2, "flat": lambda p: 1000}
    cli("run", write_series("in.jsonl", functions))
    report = visit(ep.report("r.html", expect="*=O(log p)").path, "view=tree&select=steep&slice.p=32")
    p, expected = report.line("expected")
    assert expected == pytest.approx([1004 + 30 * (log2(x) - 1) for x in p])  # through 1064 at p=8, far below 2024
    p, expected = visit("r.html", "view=tree&select=flat").line("expected")
    assert expected[:2] == pytest.approx([1000, 2000])  # the rest lies above the plot


def test_a_budget_is_drawn_at_its_own_point(visit, grid):
    report = visit(grid / "r.html", "view=findings")
    for budget, n in (5000, 20), (7000, 25):  # no run has n=25
        report.click(f"#verdicts tr:has-text('{budget}') .link")
        assert report.line("budget") == [[2, 64], [budget, budget]]
        assert report.numbers("#details .prediction")[0] == pytest.approx(64 * n**2)
        assert f"budget of {budget}" in report.words("#plot-key").replace(",", "")
        assert settings(report) == ["1,024", "50", "p"]
        report.page.go_back()
    report.click("#verdicts tr:has-text('5000') .link")
    report.aim(p=128)
    assert report.line("forecast")[0][-1] == 128


def test_a_difference_shows_both_curves(visit, grid):
    report = visit(grid / "r.html", "view=findings&plot=map&axis=n&at.n=20")
    report.click("#differences .link")
    assert report.lines("means") == [[2500 * log2(p) for p in SCALES], [2500 * p for p in SCALES]]
    assert "baseline old" in report.words("#plot-key")


def test_a_change_of_growth_is_plotted_along_its_own_parameter(visit, tmp_path):
    for name, solve in ("old", lambda n: 0.1 * n), ("new", lambda n: 0.002 * n**2):
        rows = [{**x, "callpath": "solve", "time": (1 + log2(x["p"])) * solve(x["n"])} for x in GRID]
        ep.run(pd.DataFrame(rows * 2), store=tmp_path / name, jobs=1)
    file = ep.report(tmp_path / "r.html", store=tmp_path / "new", baseline=tmp_path / "old", at="p=64,n=500").path
    report = visit(file, "view=findings")
    assert report.texts("#differences td .badge") == ["worse"]
    assert "in growth" in report.words("#differences td.number")
    report.click("#differences .link")
    assert report.line("means") == [[10, 20, 30, 40, 50], pytest.approx([6, 12, 18, 24, 30])]


@pytest.mark.corpus
def test_the_findings_of_real_profiles_show_in_their_plots(visit, lulesh):
    report = visit(lulesh[0], "view=findings")
    row = "#waiting tr:has([data-kind=imbalance]):has(.link:has-text('lulesh2.0'))"
    assert "from 6.45 to 8.69. In the runs p=27 to 343 at size=45." in report.words(row)
    report.click(f"{row} .link")
    (slowest,), (mean,) = report.lines("compared"), report.lines("means")
    assert [slowest[k] / mean[k] for k in (0, -1)] == pytest.approx([6.45, 8.69], rel=1e-3)
    report.page.go_back()
    report.click("#waiting tr:has([data-kind='wait state']) .link")
    (work,), (time,) = report.lines("expected"), report.lines("means")
    assert work[0] == pytest.approx(time[0])
    assert work[-1] < time[-1] / 2
    file = ep.report(lulesh[0].with_name("bytes.html"), store=lulesh[1], metric="bytes_sent").path
    assert visit(file, "view=findings").texts("#waiting tr:has([data-kind='wait state']) .name") == ["MPI_Allreduce"]


def test_the_overview_keeps_its_own_axis(visit, grid):
    report = visit(grid / "r.html", "view=tree")
    report.settled().select_option("[aria-label=Axis]", label="n")
    assert report.line("means")[0] == [10, 20, 30, 40, 50]
    report.click("nav [data-view=overview]")
    assert (report.texts("#grows h2"), report.texts("#grows .growth")) == (["Grows fastest with p"], ["p"])
    report.page.select_option("#axis", label="n")
    report = visit(grid / "r.html", report.fragment)
    assert (report.texts("#grows h2"), report.texts("#grows .growth")) == (["Grows fastest with n"], ["n2"])


def test_no_growth_in_one_parameter_leads_to_the_other(visit, waiting):
    report = visit(waiting / "r.html")
    assert "Of 2 call paths, none above 0.5% of the total grows with p." in report.words("#grows")
    report.click("text=Some grow with n")
    assert report.texts("#grows .lead .name") == ["MPI_Barrier"]
