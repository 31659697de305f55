"""What the first screen says of risk and of speed-up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.core.text import number
from sample_profiles.cube_writer import write_run
from tests.experiments import SCALES, write_series

pytestmark = pytest.mark.browser


def test_emerging_growth_is_named_with_the_probability_of_rank(visit, cli):
    functions = {"solve": lambda p: 1000, "steep": lambda p: 1 + p**2 / 4000, "halo": lambda p: 3 + p / 3}
    cli("run", write_series("in.jsonl", functions, repetitions=3, noise=0.01), "--report", "r.html", "--at", "p=512")
    report, ranked = visit("r.html"), ep.rank("p=512").set_index("callpath").outgrow_probability
    assert report.texts("#ranking tr:has(.risk) .name") == ["halo", "steep"]
    assert report.numbers("#ranking .risk") == pytest.approx([ranked["halo"], ranked["steep"]])
    assert report.texts("#grows .lead .name, #grows .emerging .name") == ["steep", "halo"]


def test_the_worst_case_orders_as_rank_does(visit, cli):
    unsteady = {2: 100, 4: 60, 8: 130, 16: 90, 32: 80}
    cli("run", write_series("in.jsonl", {"steady": lambda p: 130, "unsteady": lambda p: unsteady[p]}))
    report = visit(ep.report("r.html", at="p=512").path)
    assert report.texts("#ranking .name") == ["steady", "unsteady"]
    report.page.click("text=Worst case")
    assert report.texts("#ranking .name") == ep.rank("p=512", by_risk=True).callpath.tolist() == ["unsteady", "steady"]


@pytest.mark.corpus
def test_flags_leave_room_for_the_callers(visit, lulesh):
    report = visit(lulesh[0])
    assert report.texts("#ranking .flag")
    assert report.clipped("#ranking .second, #ranking .marks") == []
    assert report.page.eval_on_selector_all("#ranking .callers", "all => all.every(e => e.offsetWidth > 50)")


def drawn(report, chart, kind):
    script = "(plot, kind) => plot.data.filter(t => t.meta == kind).map(t => [t.x, t.y])[0]"
    return [np.array(values) for values in report.settled().eval_on_selector(chart, script, kind)]


@pytest.mark.parametrize("options", [(), ("--scaling", "strong")])
def test_strong_scaling_opens_with_its_efficiency(visit, cli, options):
    functions = {"solve": lambda p: 1000 / p, "a->wait": lambda p: 0.06 * p, "b->wait": lambda p: 0.04 * p}
    cli("run", write_series("in.jsonl", functions), "--report", "r.html", *options)
    report = visit("r.html")
    assert report.texts("#panel-title") == ["Strong scaling"]
    for kind, counts in ("measured", SCALES), ("forecast", [32, 64, 100, 128, 256, 512]), ("limit", [100]):
        p, efficiency = drawn(report, "#efficiency-chart", kind)
        assert p.tolist() == list(counts)
        assert efficiency == pytest.approx(1000.4 / (1000 + 0.1 * p**2), rel=1e-3)
        assert drawn(report, "#speedup-chart", kind)[1] == pytest.approx(500.2 / (1000 / p + 0.1 * p), rel=1e-3)
    assert "fastest at about p=100, with 20" in report.texts("#speedup-findings")[0]
    assert report.texts("#losses .line") == ["wait in a 30.0%", "wait in b 20.0%"]
    report.page.click("#losses .link >> nth=1")
    assert report.texts("#details .path bdi") == ["b", "wait"]
    report.page.go_back()
    report.settled().click("#all-speedups")
    assert report.texts("#scaling:visible tr:has-text('largest efficient') .number")[:4:3] == ["100", "50.0%"]


def test_weak_scaling_is_offered_and_names_its_slice(visit, cli):
    grid = [{"p": p, "n": n} for p in SCALES for n in (10, 20, 30, 40, 50)]
    write_series("in.jsonl", {"solve": lambda p, n: 1000 * n}, grid, metric="visits")
    cli("run", write_series("in.jsonl", {"solve": lambda p, n: n * (10 + p)}, grid), "--report", "r.html")
    report = visit("r.html")
    assert report.texts("#panel-kind [aria-pressed=true]") == ["Shares"]
    report.page.click("[data-panel=speedup]")
    assert report.texts("#panel-title") == ["Weak scaling at n\u00a0=\u00a050"]
    p, efficiency = drawn(report, "#efficiency-chart", "measured")
    assert efficiency == pytest.approx(12 / (10 + p))
    assert report.page.is_hidden("#speedup-target")
    report.aim(n=20)
    assert "does not follow" in report.texts("#speedup-target:visible")[0]
    report.page.select_option("#metric", label="visits")
    assert report.texts("#panel-kind button:visible") == ["Shares", "Icicle"]


def test_there_is_no_speedup_without_processes(visit, cli):
    cli("run", write_series("in.jsonl", {"sort": lambda n: 100 * n}, [{"n": n} for n in SCALES]), "--report", "r.html")
    assert visit("r.html", "panel=speedup").texts("#panel-kind button:visible, #scaling") == ["Shares", "Icicle"]


def test_growth_is_named_where_all_call_paths_are_small(visit, cli):
    times = {f"f{k}": (1, 0) for k in range(1000)} | {"sort": (1, 1e-3)}
    rows = [{"callpath": name, "p": p, "time": a + b * p} for p in (2, 4, 8, 16, 32) for name, (a, b) in times.items()]
    ep.run(pd.DataFrame(rows), report="r.html", jobs=1)
    report = visit("r.html", "at.p=512")
    assert report.texts("#grows .lead .link") == ["sort"]
    rest, top = report.settled().eval_on_selector("#shares", "e => [e.data.at(-1).y, e.layout.yaxis.range[1]]")
    assert max(rest) <= top < 0.02


def test_a_serial_part_is_named_with_its_time_and_its_plot_shows_it(visit, cli):
    for p in SCALES:
        merge = [60] + [0] * (p - 1)
        times = {"main": 0, "main->merge": merge, "main->MPI_Barrier": [60 - own for own in merge], "main->stir": 9}
        write_run(Path("runs", f"app.p{p}.r1"), times, processes=p)
    ep.run("runs", report="r.html", jobs=1)
    report = visit("r.html")
    assert report.words("#serial-part") == (
        "Serial part: merge takes 60 s on its slowest process, 87.0% of the wall clock, and 1.88 s on average. "
        "That time does not grow. It is what MPI_Barrier likely waits for."
    )
    report.click("#serial-part .link")
    assert (report.lines("compared"), report.lines("means")) == ([[60] * 5], [[60 / p for p in SCALES]])
    report.click("nav [data-view=findings]")
    assert report.texts("#serial .subject .link .name") == ["merge"]


def test_a_doubtful_last_step_has_both_readings_and_the_run_that_settles_it(visit, cli):
    sizes = [{"n": 1000 * 2**k} for k in range(5)]
    times = {"insert": lambda n: n / 100 * (2.5 if n == 16000 else 1), "scan": lambda n: n / 200}
    ep.run(write_series("in.jsonl", times, sizes), report="r.html", at="n=512000", jobs=1)
    report, advice = visit("r.html"), ep.advise("n=512000")
    (gentle, steep), run = map(number, advice.attrs["at_target"]), advice.iloc[0]
    assert report.words("#two-readings") == (
        f"Two readings: insert jumps in the last run. At n=512000 it takes {gentle} if that was one step, and {steep} "
        f"if it is a steeper term. A run at n={run.param_n:g} would settle it, with about {number(run.expected_low)} "
        f"or {number(run.expected_high)}."
    )
    report.click("#two-readings .link")
    n, other = report.line("expected")
    assert (n[-1], other[-1]) == (run.param_n, pytest.approx(run.expected_high))
    assert report.line("forecast")[0][-1] == run.param_n


def test_rows_that_fall_lack_evidence_are_always_0_or_concurrent_say_so(visit, cli):
    rows = [{"callpath": "once", "p": 32, "thread": 0, "time": 5}]
    for p in SCALES:
        rows += [{"callpath": name, "p": p, "thread": 0, "time": t} for name, t in (("split", 8 + 640 / p), ("no", 0))]
        rows.append({"callpath": "worker", "p": p, "thread": 1, "time": 3})
    ep.run(pd.DataFrame(rows).assign(rank=0), report="r.html", jobs=1)
    report = visit("r.html", "panel=shares")
    assert report.texts("#ranking tbody :is(.link .name, .growth)") == (
        ["split", "falls to 8", "once", "unknown", "worker", "constant"]
    )
    assert report.texts("#ranking tr:has-text('once') .risk") == []
    assert report.texts("#ranking tr:has-text('worker') .part") == ["concurrent"]
    assert report.numbers("#ranking tfoot .predicted b") == pytest.approx([8 + 640 / 512 + 5], rel=1e-3)
    assert report.words("#whole-ranking").startswith("All 4 call paths, with 1 always 0")


def test_no_kind_of_scaling_is_claimed_without_evidence(visit, cli):
    ep.run(write_series("in.jsonl", {"solve": lambda p: 100}), report="r.html", jobs=1)
    assert visit("r.html", "panel=speedup").texts("#panel-kind button:visible, #scaling") == ["Shares", "Icicle"]
