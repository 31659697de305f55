"""Finding one's way in the report: names, search, focus, the icicle chart, and links."""

import random
from urllib.parse import urlencode

import pandas as pd
import pytest

import extrap_pipeline as ep
from tests.experiments import SCALES

pytestmark = pytest.mark.browser

TYPES = ["double", "int", "Kokkos::OpenMP", "Kokkos::LayoutLeft", "std::allocator<double>", "Kokkos::View<double**>"]
DEPTH = 40
ARROW = r"Cell* Handle::operator-\>() const"


def kernel(k):
    arguments = ", ".join(random.Random(k).choices(TYPES, k=14))
    return f"void Kokkos::Impl::ParallelFor<{arguments}, Kernel{k}>::execute() const"


def short(k):
    return f"ParallelFor<…Kernel{k}>::execute"


TRUNK = "->".join(map(kernel, range(DEPTH)))


def written(folder, functions, **options):
    rows = [{"callpath": path, "p": p, "time": f(p)} for path, f in functions.items() for p in SCALES]
    ep.run(pd.DataFrame(rows), store=folder / "store", jobs=1)
    return ep.report(folder / "r.html", store=folder / "store", **options).path


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """A chain of 40 kernels, with 40 more below it that all grow faster than is expected of them."""
    functions = {"->".join(map(kernel, range(depth + 1))): lambda p: 1 for depth in range(DEPTH)}
    functions |= {f"{TRUNK}->{kernel(k)}": lambda p, k=k: k * p for k in range(100, 140)}
    functions |= {f"{TRUNK}->{ARROW}": lambda p: 1, f"{TRUNK}->{ARROW}->check": lambda p: 1}
    return written(tmp_path_factory.mktemp("templates"), functions, expect="*Kernel1??>::execute() const=O(1)")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    functions = {
        "main": lambda p: 100,
        "main->a": lambda p: 300,
        "main->a->wait": lambda p: p,
        "main->b": lambda p: 100,
    }
    return written(tmp_path_factory.mktemp("small"), functions | {"main->b->wait": lambda p: p**2 / 100}, at="p=100")


def test_rows_legend_and_hovers_tell_templates_apart(visit, templates):
    report = visit(templates, "view=tree&layout=flat&search=Kernel12")
    assert report.texts("#rows .name")[:3] == [short(129), short(128), short(127)]
    assert set(report.texts("#rows mark")) == {"Kernel12"}
    assert report.clipped("#rows .name") == []
    for row in 1, 2:
        report.settled().locator("#rows .box").nth(row).click()
    assert report.texts("#details .brief .name") == [short(129), short(128), short(127)]
    hovers = report.page.eval_on_selector(
        "#plot", "e => e.data.filter(t => t.meta == 'forecast').map(t => t.hovertext[0])"
    )
    assert [f"Kernel{k}" in hover for k, hover in zip((129, 128, 127), hovers, strict=True)] == [True] * 3
    assert report.page.get_attribute("#rows .name", "title").startswith(kernel(129))
    assert report.texts("#details .whole") == [kernel(129), kernel(128), kernel(127)]
    assert report.clipped("#details dd") == []
    details = report.texts("#details")
    assert len(report.fragment) < 200
    assert visit(templates, report.fragment).texts("#details") == details


def test_the_whole_name_and_path_can_be_copied(visit, templates):
    report = visit(templates, urlencode({"view": "tree", "select": f"{TRUNK}->{ARROW}"}))
    report.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for what, whole in ("name", "Cell* Handle::operator->() const"), ("call path", f"{TRUNK}->{ARROW}"):
        report.settled().get_by_label(f"Copy the whole {what}").click()
        report.page.wait_for_selector(f"#message:has-text('{what} is on the clipboard')")
        assert report.page.evaluate("navigator.clipboard.readText()") == whole
    report.settled().get_by_text("Show 41 whole names").click()
    assert report.texts("#details .path") == [f"{TRUNK}->{ARROW}"]


def test_a_search_shows_its_match_in_a_deep_tree(visit, templates):
    report = visit(templates, "view=tree")
    for query, hits, marked in [
        ("operator->", 1, "operator->"),
        ("Cell*handle", 1, "Handle"),
        ("Kernel39>::execute -> ParallelFor<…Kernel105", 1, "ParallelFor<…Kernel105"),
        ("Kernel3>*->check", 1, "check"),
        ("Kernel39->Kernel105", 1, "Kernel105"),
        ("Kernel20->Kernel30->Kernel105", 1, "Kernel105"),
        (
            "LayoutLeft, Kernel",
            sum("LayoutLeft, Kernel" in kernel(k) for k in [*range(DEPTH), *range(100, 140)]),
            "LayoutLeft, Kernel",
        ),
    ]:
        report.settled().fill("#search", query)
        assert report.texts("#row-count")[0].startswith(f"{hits} of"), query
        assert report.texts("#rows mark")[0] == marked
        assert report.is_in_sight("#rows mark"), query
        assert hits > 1 or len(report.texts("#rows .context")) == 1
    report.page.fill("#search", "Kernel30->Kernel20->Kernel105")
    assert report.texts("#row-count")[0].startswith("0 of")


def test_a_deep_tree_leaves_room_and_can_be_focused(visit, templates):
    report = visit(templates, "view=tree")
    assert short(139) in report.texts("#rows [aria-selected=true] .name")
    assert report.clipped("#rows .subject > .name") == []
    caller = report.page.locator("#rows .row", has_text=short(39))
    caller.hover()
    caller.locator(".focus").click()
    assert report.texts("#rows .subject > .name")[:2] == [short(39), short(139)]
    assert report.texts("#row-count") == ["43 of 82 call paths"]
    report.page.click("text=Whole tree")
    assert report.texts("#row-count") == ["82 call paths"]


def cells(report, chart):
    script = "all => all.map(c => [c.ariaLabel, c.dataset.growth, +c.dataset.value, c.getBoundingClientRect().width])"
    return report.settled().eval_on_selector_all(f"{chart} .cell", script)


def test_the_icicle_follows_the_target_and_leads_to_the_plot(visit, small):
    report = visit(small, "panel=icicle")
    for p, order in (100, ["main", "a", "b"]), (1000, ["main", "b", "a"]):
        report.aim(p=p)
        drawn = cells(report, "#icicle")
        sizes = {"main": 500 + p + p**2 / 100, "a": 300 + p, "b": 100 + p**2 / 100}
        assert [cell[0] for cell in drawn[:3]] == order
        assert [cell[2] for cell in drawn[:3]] == pytest.approx([sizes[name] for name in order], rel=1e-3)
        assert [cell[3] / drawn[0][3] for cell in drawn] == pytest.approx([c[2] / drawn[0][2] for c in drawn], abs=0.01)
        assert {cell[1] for cell in drawn if cell[0] == "wait"} == {"linear", "superlinear"}
    report.page.click("#icicle [data-growth=linear]")
    assert report.texts("#details .path bdi") == ["main", "a", "wait"]
    report.page.dblclick("#tree-icicle [aria-label=b]")
    assert [cell[0] for cell in cells(report, "#tree-icicle")] == ["b", "wait"]
    assert report.texts("#tree-icicle small") == ["87.8%", "87.0%"]  # of the whole program's 11,500


def test_curves_of_one_name_are_told_apart_by_their_callers(visit, small):
    report = visit(small, "view=tree&select=main->a->wait&select=main->b->wait")
    assert [text[:8] for text in report.texts("#details .brief .line")] == ["waitin a", "waitin b"]
    hovers = report.page.eval_on_selector(
        "#plot", "e => e.data.filter(t => t.meta == 'forecast').map(t => t.hovertext[0])"
    )
    assert [hover.partition("<br>")[0] for hover in hovers] == ["wait in a", "wait in b"]


def test_back_returns_to_the_same_place_in_the_findings(visit, templates):
    report = visit(templates, "view=findings")
    link = report.settled().locator("#verdicts .link").nth(30)
    link.scroll_into_view_if_needed()
    place = report.page.evaluate("document.querySelector('main').scrollTop")
    link.click()
    assert report.plotted == [short(109)]
    report.page.go_back()
    report.page.wait_for_selector("#findings:visible")
    assert report.settled().evaluate("document.querySelector('main').scrollTop") == place > 500
    assert report.page.is_hidden("#findings-target")
    report.page.click("[data-view=overview]")
    report.aim(p=9000)
    report.settled().click("nav [data-view=findings]")
    assert "do not follow your target of p\u00a0=\u00a09,000" in report.texts("#findings-target:visible")[0]


def test_an_unknown_call_path_and_a_seventh_tick_get_a_message(visit, templates):
    report = visit(templates, "view=tree&layout=flat&select=main->nothing&metric=energy")
    message = report.texts("#message:visible")[0]
    assert ("no call path “main->nothing”" in message, "no metric “energy”" in message) == (True, True)
    for row in range(1, 7):
        assert row == 1 or report.page.is_hidden("#message")
        report.settled().locator("#rows .box").nth(row).click()
    assert "holds 6 call paths" in report.texts("#message:visible")[0]
    assert report.texts("#details .brief .name") == [short(k) for k in range(139, 133, -1)]


def test_a_search_plots_the_hit_that_it_shows_first(visit, templates):
    report = visit(templates, "view=tree&search=Kernel12")  # the largest hit is Kernel129, far below Kernel12
    assert report.texts("#rows [aria-selected=true] .name") == report.plotted == [short(12)]


def test_a_match_does_not_cost_a_name_its_telling_word(visit, templates):
    report = visit(templates, "view=tree&layout=flat&search=Kernel12")
    report.settled().add_style_tag(content="#rows .name { max-width: 90px }")
    assert report.texts("#rows .name .telling")[:2] == ["Kernel129", "Kernel128"]
    assert report.clipped("#rows .name .telling") == []


def test_every_call_path_can_be_reached_in_the_icicle(visit, templates):
    report = visit(templates, "panel=icicle")
    assert report.words("#icicle footer .line").startswith("Leader:")
    assert report.texts("#icicle footer .name, #icicle .callout .name") == [short(139)] * 2
    assert report.texts("#icicle .cell > span")[1].startswith("38 callers")
    report.click("#icicle .group")
    assert report.texts("#row-count") == ["38 of 82 call paths"]
    report.press("Escape")
    # The root, the last caller and the 40 large kernels have cells of their own. The others are too narrow.
    labels = [cell[0] for cell in cells(report, "#tree-icicle")]
    assert labels[:4] == [short(0), "38 callers", short(39), "38 small ones"]
    assert labels[4:] == [*map(short, range(139, 99, -1)), "2 small ones"]
    report.settled().press("#tree-icicle [aria-label='2 small ones']", "Enter")
    assert visit(templates, report.fragment).texts("#rows .subject > .name") == ["Handle::operator->", "check"]
    report.click("#rows .row:has-text('check') >> nth=-1")
    assert report.plotted == ["check"]


def test_the_icicle_obeys_the_keyboard(visit, small):
    report = visit(small, "panel=icicle")
    report.settled().focus("#icicle [tabindex='0']")
    assert report.focused() == "a"
    report.press("ArrowRight", "Enter")
    assert (report.plotted, report.focused()) == (["b"], "b")
    report.press("ArrowDown", "Space")
    assert (report.plotted, report.focused()) == (["b", "wait"], "wait")
    report.press("ArrowUp", "F")
    assert [cell[0] for cell in cells(report, "#tree-icicle")] == ["b", "wait"]
    report.press("Escape", "ArrowLeft", "Enter")
    assert (len(cells(report, "#tree-icicle")), report.plotted, report.focused()) == (
        5,
        ["a"],
        "a",
    )


@pytest.mark.parametrize("layout", ["tree", "flat"])
def test_the_picked_row_stays_in_sight(visit, templates, layout):
    report = visit(templates, f"view=tree&layout={layout}&search=Kernel1")
    report.settled().focus("#rows")
    report.press("Control+End", "Space")
    picked, row = (
        report.plotted[-1],
        "#rows .cursor[aria-selected=true] .subject > .name .before",
    )
    report = visit(templates, report.fragment)
    assert (report.is_in_sight(row), report.texts("#rows .cursor .subject > .name")) == (True, [picked])
    report.page.fill("#search", "")
    assert (report.is_in_sight(row), report.texts("#rows .cursor .subject > .name")) == (True, [picked])


def test_a_short_link_holds_in_another_report(visit, templates):
    report = visit(templates, "view=tree&search=Kernel105")
    report.click("#rows [aria-selected=true]")
    link = report.fragment.replace("search=Kernel105", "")
    fewer = ep.report(templates.with_name("few.html"), store=templates.with_name("store"), callpath="*Kernel10?>*")
    assert visit(fewer.path, link).texts("#details .whole") == [kernel(105)]
