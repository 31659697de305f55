"""A browser that fails a test on any console error or network request."""

import re
from itertools import count
from math import log2
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import extrap_pipeline as ep
from extrap_pipeline.report.packing import compressed
from tests.experiments import SCALES

GRID = [{"p": p, "n": n} for p in SCALES for n in (10, 20, 30, 40, 50)]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
VISITS = count()  # as a query, which makes the browser load a file anew
LIBRARY = re.compile(r'(?<=id="chart-library">)[^<]*')
REPLACE = """([html, fragment]) => {
    const sheet = new CSSStyleSheet();
    for (const rule of document.getElementById("plotly.js-style-global")?.sheet.cssRules ?? []) {
        sheet.insertRule(rule.cssText, sheet.cssRules.length);
    }
    if (sheet.cssRules.length) document.adoptedStyleSheets = [sheet];
    history.replaceState(null, "", `#${fragment}`);
    document.open();
    document.write(html);
    document.close();
}"""


class Report:
    """An open report."""

    def __init__(self, page):
        self.page = page

    def settled(self):
        self.page.wait_for_function("() => document.body.ariaBusy === 'false'")
        return self.page

    @property
    def fragment(self):
        return self.settled().evaluate("location.hash.slice(1)")

    @property
    def plotted(self):
        """The names in the plot's caption."""
        return self.texts("#details section b .name")

    def click(self, selector):
        """Click the first such element, which must be visible, with no wait for it to stand still."""
        self.settled().locator(selector).first.click(force=True)

    def press(self, *keys):
        for key in keys:
            self.settled().keyboard.press(key)

    def focused(self):
        """What the element with the keyboard's focus is called."""
        return self.settled().evaluate("document.activeElement.ariaLabel")

    def words(self, selector):
        """The visible text of the first such element, with plain single spaces."""
        return " ".join(self.settled().inner_text(selector).split())

    def numbers(self, selector):
        """The exact values behind the numbers that are shown."""
        return self.settled().eval_on_selector_all(f"{selector} data", "all => all.map(one => Number(one.value))")

    def texts(self, selector):
        return self.settled().locator(selector).all_text_contents()

    def traces(self):
        """The kinds of trace in the plot."""
        return self.settled().eval_on_selector("#plot", "plot => plot.data.filter(t => t.x.length).map(t => t.meta)")

    def line(self, kind):
        """The x and y of the first trace of a kind that has any."""
        script = "(plot, kind) => plot.data.filter(t => t.meta == kind && t.x.length).map(t => [t.x, t.y])[0]"
        return self.settled().eval_on_selector("#plot", script, kind)

    def lines(self, kind):
        """The y of each trace of a kind."""
        script = "(plot, kind) => plot.data.filter(t => t.meta == kind).map(t => t.y)"
        return self.settled().eval_on_selector("#plot", script, kind)

    def clipped(self, selector):
        """The texts of those elements that are too narrow for their content."""
        cut = "p => p.clientWidth && p.scrollWidth > p.clientWidth + 1"
        script = (
            f"all => all.filter(e => [e, ...e.querySelectorAll(':scope.name > *')].some({cut})).map(e => e.textContent)"
        )
        return self.settled().eval_on_selector_all(selector, script)

    def is_in_sight(self, selector):
        """Whether the first such element is what one sees at its place."""
        script = "e => { const b = e.getBoundingClientRect(); return document.elementFromPoint(b.x + 2, b.y + 5) == e }"
        return self.settled().eval_on_selector(selector, script)

    def aim(self, **target):
        for name, value in target.items():
            self.page.get_by_label(f"Target {name}").fill(str(value))
            self.page.keyboard.press("Enter")


@pytest.fixture(scope="package")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="package")
def tab(browser):
    """One offline page, and a list of what went wrong in it."""
    page, problems = browser.new_context(offline=True).new_page(), []
    page.set_default_timeout(30_000)
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog))
    page.on("request", lambda request: is_own(request) or problems.append(request.url))
    return page, problems


def is_own(request):
    return request.url.startswith("data:") or (request.url.startswith("file:") and request.is_navigation_request())


@pytest.fixture
def visit(tab):
    """Loads a report at a fragment, on a laptop's screen. That replaces the report that was open.

    To start plotly.js takes two seconds. So once it runs, the next report is written into the same window without it.
    """
    page, problems = tab
    problems.clear()

    def open_report(file, fragment="", screen=(1280, 720)):
        if (size := {"width": screen[0], "height": screen[1]}) != page.viewport_size:
            page.set_viewport_size(size)
        if page.evaluate("'Plotly' in window"):
            page.evaluate(REPLACE, [LIBRARY.sub(compressed(b""), Path(file).read_text(encoding="utf-8")), fragment])
        else:
            page.goto(f"{Path(file).resolve().as_uri()}?{next(VISITS)}#{fragment}")
        return Report(page)

    yield open_report
    assert problems == []


@pytest.fixture(scope="package")
def plasma(tmp_path_factory, samples):
    """The report and the store of the sample profiles."""
    folder = tmp_path_factory.mktemp("plasma")
    ep.run(samples / "scorep", store=folder / "store", at="p=16384", report=folder / "report.html", jobs=1)
    return folder / "report.html", folder / "store"


@pytest.fixture(scope="package")
def lulesh(tmp_path_factory, corpus):
    """The same of LULESH in two parameters."""
    folder = tmp_path_factory.mktemp("lulesh")
    ep.run(corpus / "cube" / "series" / "lulesh", store=folder / "store", report=folder / "report.html", jobs=1)
    return folder / "report.html", folder / "store"


@pytest.fixture(scope="package")
def grid(tmp_path_factory):
    """`solve` costs `p * n^2`, and in a baseline whose parameters are in the other order `log2(p) * n^2`."""
    folder = tmp_path_factory.mktemp("grid")
    for name, order, solve in ("old", ["n", "p"], log2), ("new", ["p", "n"], float):
        rows = [
            {**{key: x[key] for key in order}, "callpath": "solve", "time": solve(x["p"]) * x["n"] ** 2} for x in GRID
        ]
        ep.run(pd.DataFrame(rows * 2), store=folder / name, jobs=1)
    rules = ["solve=O(log(p) * n^2)", "solve=O(p * n)", "solve<=5000 at p=64,n=20", "solve<=7000 at p=64,n=25"]
    ep.report(folder / "r.html", store=folder / "new", baseline=folder / "old", expect=rules, at="p=1024,n=50")
    return folder
