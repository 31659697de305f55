"""Figures for papers, and what both outputs refuse."""

from pathlib import Path

import numpy as np
import pytest

import extrap_pipeline as ep
from tests.experiments import write_series

GRID = [{"p": p, "n": n} for p in (2, 4, 8, 16, 32) for n in (10, 20, 30, 40, 50)]


def test_each_kind_and_format_can_be_written_and_replaced(cli):
    cli("run", write_series("in.jsonl", {r"$\bad{$ _x": lambda p, n: p * n, "g": lambda p, n: n}, GRID))
    for suffix, start in ("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF"):
        written = set()
        for kind in "curves", "shares", "heatmap":
            cli("plot", "--kind", kind, "--out", f"figure.{suffix}")
            written.add(Path(f"figure.{suffix}").read_bytes())
        assert [content.startswith(start) for content in written] == [True] * 3


def test_the_figure_shows_the_measurements_and_reaches_the_target(cli):
    cli("run", write_series("in.jsonl", {"f": lambda p: 3 * p}))
    points = np.vstack([line.get_xydata() for line in ep.plot(at="p=1000").axes[0].lines])
    for point in (2, 6), (32, 96), (1000, 3000):
        assert np.isclose(points, point).all(axis=1).any()


@pytest.mark.parametrize("name", ["size", "n_procs", "n2"])
def test_a_parameter_with_a_longer_name_is_typeset(cli, name):
    cli("run", write_series("in.jsonl", {"f": lambda **at: at[name] ** 2}, [{name: n} for n in (2, 4, 8, 16, 32)]))
    (label,) = (text for text in ep.plot("f.png").legends[0].get_texts() if text.get_parse_math())
    assert name.replace("_", r"\_") in label.get_text()


def test_a_baseline_needs_the_same_parameters_but_not_the_same_metrics(cli):
    cli("run", write_series("old.jsonl", {"f": lambda p, n: p}, [x for x in GRID if x["n"] == 10]), "--store", "old")
    write_series("new.jsonl", {"f": lambda p, n: 1}, GRID, metric="visits")
    cli("run", write_series("new.jsonl", {"f": lambda p, n: p * n}, GRID))
    assert "same parameters" in cli("report", "--out", "r.html", "--baseline", "old", code=2).err
    cli("report", "--out", "r.html", "--baseline", "old", "--where", "n=10")
    assert "1 worse" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("arguments", [("report", "--out", "r.html"), ("plot", "--out", "r.png")])
def test_a_store_without_models_says_what_to_run(cli, arguments):
    cli("ingest", write_series("in.jsonl", {"f": lambda p: p}))
    assert "extrap-pipeline model" in cli(*arguments, code=2).err


def test_a_legend_tells_templates_apart(cli):
    name = "void Impl::For<double, std::allocator<double>, Kokkos::LayoutLeft, Kernel{}>::run() const"
    cli("run", write_series("in.jsonl", {name.format(k): lambda p, k=k: k * p for k in (1, 2, 3)}))
    labels = [text.get_text() for text in ep.plot(top=1).legends[0].get_texts()]
    assert labels[0] == "Impl::For<…Kernel3>::run"


def test_a_group_is_not_stacked_on_its_members(cli):
    functions = {f"f{k}": lambda p: 10 for k in range(8)} | {"MPI_Wait": lambda p: 15, "MPI_Bcast": lambda p: 5}
    cli("run", write_series("in.jsonl", functions), "--group", "MPI=MPI_*")
    axes = ep.plot(kind="shares", top=2).axes[0]
    assert [line.get_ydata()[-1] for line in axes.lines[:2]] == pytest.approx([0.2, 0.15])
    assert not axes.collections
