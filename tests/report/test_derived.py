"""Groups, ratios and rates in the report."""

import pytest

import extrap_pipeline as ep
from tests.experiments import write_series

pytestmark = pytest.mark.browser

TIMES = {"solve": lambda p: 150, "MPI_Wait": lambda p: p, "MPI_Bcast": lambda p: 100}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """At p=120 the group is larger than `solve`, which is larger than each of its members."""
    folder = tmp_path_factory.mktemp("derived")
    write_series(folder / "in.jsonl", dict.fromkeys(TIMES, lambda p: 10), metric="visits")
    added = {"derive": ["each=time/visits", "rate=visits/time"], "group": "MPI=MPI_*"}
    ep.run(write_series(folder / "in.jsonl", TIMES), store=folder / "store", jobs=1, **added)
    return ep.report(folder / "r.html", store=folder / "store", at="p=120").path


def test_a_group_is_ranked_but_counts_in_nothing(visit, page):
    report = visit(page)
    assert report.texts("#ranking .name") == ["MPI", "solve", "MPI_Wait", "MPI_Bcast"]
    assert report.texts("#ranking .callers") == ["group of MPI_*"]
    assert report.numbers("#ranking .share") == pytest.approx([220 / 370, 150 / 370, 120 / 370, 100 / 370], rel=1e-3)
    assert report.numbers("#ranking tfoot")[:2] == pytest.approx([282, 370], rel=1e-3)
    assert set(report.texts(".answers .name")) == {"solve", "MPI_Wait"}
    bands = report.page.eval_on_selector("#shares", "e => e.data.map(t => t.stackgroup && t.y.at(-1))")
    assert bands == pytest.approx([150 / 370, 120 / 370, 100 / 370], rel=1e-3)
    report.page.click("[data-panel=icicle]")
    assert report.texts("#icicle .cell .name") == ["solve", "MPI_Wait", "MPI_Bcast"]
    assert "--group 'MPI=MPI_*'" in report.texts("#additions")[0]


def test_a_ratio_has_no_shares(visit, page):
    for view in "overview", "tree":
        report = visit(page, f"metric=each&view={view}")
        assert report.texts(":is(.share, .risk, tfoot, [data-panel]):visible") == []
        assert "share" not in report.page.inner_text("main").lower()
    assert report.numbers("#details .prediction")[0] == pytest.approx(15)


def test_for_a_rate_the_fall_is_named(visit, page):
    report = visit(page, "metric=rate")
    assert report.texts("#grows .lead") == ["MPI_Wait"]
    assert "from 0.312 now to 0.0833" in report.texts("#grows")[0]
    assert report.texts("#dominates .lead, #ranking tr:first-child .name") == ["solve", "solve"]  # the lowest


def test_trends_go_on_when_a_group_is_added(visit, cli):
    for night, groups in enumerate([["MPI=MPI_W*"], [], [], ["MPI=MPI_*"]], 1):
        file = write_series(f"{night}.jsonl", TIMES, repetitions=2, noise=0.01, seed=night)
        ep.run(file, label=f"night={night}", group=groups, jobs=1)
    report = visit(ep.report("r.html").path, "view=trends&select=solve")
    assert report.texts("#trend-title") == ["time from night 2 to 4"]
    assert "of other parameters: 1 part of the study" in report.words("#trends")


def test_the_user_settles_which_way_is_better(visit, cli):
    for store, level in ("old", 80), ("new", 40):
        file = write_series(f"{store}.jsonl", {"a": lambda p, y=level: y, "b": lambda p: 60}, metric="blips")
        ep.run(file, store=store, jobs=1)
    report = visit(ep.report("r.html", store="new", baseline="old", higher_is_better="blips").path)
    assert report.texts("#ranking .name") == ["a", "b"]
    assert report.texts("#differences td .badge") == ["worse"]
