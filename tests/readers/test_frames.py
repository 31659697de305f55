"""The way from Hatchet and Thicket and back, as the docs show it, with the real packages."""

import re
from pathlib import Path

import pytest

import extrap_pipeline as ep
from tests.conftest import ROOT

pytestmark = [pytest.mark.frames, pytest.mark.filterwarnings("ignore")]


def node(name, own, *children):
    total = own + sum(child["metrics"]["time (inc)"] for child in children)
    metrics = {"time": own, "time (inc)": total}
    return {"frame": {"name": name, "type": "function"}, "metrics": metrics, "children": list(children)}


def graph_frame(p):
    from hatchet import GraphFrame

    solve = node("solve", 1.0, node("dot", p / 2), node("dot", p / 4))  # two call sites
    return GraphFrame.from_literal([node("main", 2.0, solve, node("io", 3.0))])


def run_example(heading, **names):
    section = (ROOT / "docs" / "hatchet.md").read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    names["ep"] = ep
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", section)), names)
    return names


@pytest.mark.parametrize("dropped", [[], ["time"]])
def test_graph_frames(cli, dropped):
    frames = {p: graph_frame(p) for p in (4, 8, 16, 32, 64)}
    for frame in frames.values():
        frame.dataframe = frame.dataframe.drop(columns=dropped)
    run_example("From Hatchet", graph_frames=frames)
    rows = ep.measurements(where="p=64", metric="time")
    assert dict(zip(rows.callpath, rows.value, strict=True)) == {
        "main": 2,
        "main->io": 3,
        "main->solve": 1,
        "main->solve->dot": 48,
    }
    assert ep.rank().formula[0] == "0.75 * p"


@pytest.mark.corpus
def test_a_thicket_there_and_back(cli, corpus):
    Path("runs").symlink_to(corpus / "caliper" / "lulesh-weak")
    thicket = run_example("From Thicket and back")["thicket"]
    root = thicket.graph.roots[0]
    measured = thicket.dataframe.loc[root].groupby("jobsize")["Avg time/rank"].mean()
    inclusive = ep.measurements(callpath="main", inclusive=True).query("callpath == 'main'")
    assert inclusive.groupby("param_jobsize").value.mean().to_dict() == pytest.approx(measured.to_dict())
    forecast = thicket.statsframe.dataframe["forecast"]
    assert forecast.notna().all()
    assert forecast.sum() > measured.max()
    assert forecast[root] < 1 < forecast.max()  # The values are exclusive, and each is at its own node.
