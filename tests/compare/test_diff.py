"""One experiment against another, and against many."""

import html
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import extrap_pipeline as ep
from extrap_pipeline.compare.significance import confirmed
from tests.experiments import modeled, random_functions, write_series

P = np.array([32.0, 64, 128, 256, 512])


def pair(folder, old, new, noise=0.03, repetitions=3, seed=0):
    return [modeled(folder / f"{seed}-{k}", t, P, repetitions, noise, 2 * seed + k) for k, t in enumerate((old, new))]


def test_equal_programs_raise_no_alarm(tmp_path):
    truth = random_functions(2000, P, seed=0)
    alarms = [ep.diff(*pair(tmp_path, truth, truth, seed=seed)).attrs["counts"]["worse"] for seed in range(3)]
    assert alarms == [0, 0, 0]


@pytest.mark.parametrize("seed", range(2))
def test_twenty_regressions_among_two_thousand(tmp_path, seed):
    old = random_functions(2000, P, seed)
    old[:20] *= 0.01 * old[:, -1].sum() / old[:20, -1:]
    new = old.copy()
    new[:10] *= 1.3
    new[10:20] += 0.5 * old[10:20, -1:] * (P / P[-1]) ** 3
    found = ep.diff(*pair(tmp_path, old, new, seed=seed)).query("change == 'worse'").set_index("callpath")
    planted = found.index.intersection([f"f{k}" for k in range(20)])
    assert len(planted) >= 18
    assert len(found) - len(planted) <= 2
    assert sum(found.kind[name] == ("level" if int(name[1:]) < 10 else "growth") for name in planted) >= 16


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (0.2 * np.log2(P), 0.1 + 0.01 * P),
        (0.2 * np.log2(P), 1 + 1e-5 * P**2),
        (5 + 0 * P, 5 + 1e-7 * P**3),
        (1000 / P, 1000 / P + 0.02 * P),
        (P, 1.2 * P),
    ],
)
def test_a_lone_call_path_that_got_worse(tmp_path, old, new):
    assert ep.diff(*pair(tmp_path, [old], [new], noise=0.02)).change.tolist() == ["worse"]


def test_a_lone_call_path_that_stayed(tmp_path):
    changes = [ep.diff(*pair(tmp_path, [P], [P], noise=0.1, seed=seed)).change[0] for seed in range(5)]
    assert changes == ["same"] * 5


def test_kinds_order_crossing_and_exit_status(cli):
    old = {"flat": lambda p: 10, "tree": lambda p: 100, "gone": lambda p: 1, "io": lambda p: 8, "same": lambda p: p}
    new = {"flat": lambda p: 13, "tree": lambda p: p / 2, "fresh": lambda p: 5, "io": lambda p: 4, "same": lambda p: p}
    for name, functions in ("old", old), ("new", new):
        cli("run", write_series(f"{name}.jsonl", functions, repetitions=2), "--store", name)
    rows = cli("diff", "old", "new", "--at", "p=1000", "--format", "json", code=1).rows
    assert [(row["callpath"], row["change"], row["kind"]) for row in rows] == [
        ("tree", "worse", "growth"),
        ("flat", "worse", "level"),
        ("fresh", "added", None),
        ("io", "better", "level"),
        ("gone", "removed", None),
        ("same", "same", None),
    ]
    assert (rows[0]["effect"], rows[0]["crosses_at"], rows[1]["effect"]) == pytest.approx((400, 200, 3), rel=1e-3)
    assert "they cross at p=200" in cli("diff", "old", "new", code=1).out
    assert "Nothing changed" in cli("diff", "old", "old").out


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("n,time [s]", [], "different parameters"),
        ("p,time [J]", [], "is in s"),
        ("p,time [s]", ["--scaling", "strong"], "different reductions"),
    ],
)
def test_unlike_stores_are_refused(cli, tmp_path, table, options, cause):
    for name, header, more in ("old", "p,time [s]", []), ("new", table, options):
        (tmp_path / f"{name}.csv").write_text(header + "".join(f"\n{p},{p}" for p in (2, 4, 8, 16, 32)))
        cli("run", f"{name}.csv", "--store", name, *more)
    assert cause in cli("diff", "old", "new", code=2).err


def test_history_names_the_first_night(cli):
    truth = random_functions(100, P, seed=3)
    truth[[0, 1, 99]] *= 0.02 * truth[:, -1].sum() / truth[[0, 1, 99], -1:]
    for night in range(1, 9):
        if night == 3:
            truth[0] *= 1.3
        if night == 6:
            truth[1] *= 0.7
        modeled(f"night-{night}", truth[: 100 if night >= 5 else 99], P, noise=0.03, seed=night)
    stores = [f"night-{night}" for night in range(1, 9)]
    rows = cli("history", *stores, "--format", "json").rows
    assert [(row["callpath"], row["change"], row["store"]) for row in rows if row["change"] != "same"] == [
        ("f0", "worse", "night-3"),
        ("f99", "added", "night-5"),
        ("f1", "better", "night-6"),
    ]
    assert "night-3" in cli("history", *stores).out


def test_a_large_change_that_noise_could_explain_is_undecided(cli):
    for name, values in ("old", [10, 10, 10, 10, 10]), ("new", [22, 9, 25, 11, 19]):
        measured = dict(zip(P, values, strict=True))
        cli("run", write_series(f"{name}.jsonl", {"f": lambda p, of=measured: of[p]}, P), "--store", name)
    (row,) = cli("diff", "old", "new", "--junit", "out.xml", "--format", "json").rows
    assert (row["change"], row["undecided"], row["ratio"]) == ("same", True, pytest.approx(1.9))
    assert ElementTree.parse("out.xml").find("testsuite").get("skipped") == "1"
    for command in "diff", "history":
        printed = cli(command, "old", "new").out
        assert "1 undecided" in printed
        assert "Nothing changed" not in printed


def test_thousands_of_tiny_call_paths_do_not_hide_the_main_one():
    size, p_value = np.r_[1000.0, np.full(5000, 1e-3)], np.r_[1e-3, np.linspace(0.01, 1, 5000)]
    assert np.flatnonzero(confirmed(p_value, size, 0.01)).tolist() == [0]


@pytest.mark.corpus
@pytest.mark.parametrize("options", [(), ("--metric", "time"), ("--inclusive",)])
def test_lulesh_is_slower_with_a_larger_problem(cli, corpus, options):
    for size in 40, 45:
        cli("run", *(corpus / "cube" / "series" / "lulesh").glob(f"*size{size}*"), "--store", size, *options)
    rows = cli("diff", 40, 45, "--ignore", "size", "--metric", "time", "--format", "json", code=1).rows
    (main,) = [row for row in rows if row["callpath"].endswith("main(int, char**)")]
    assert (main["change"], main["ratio"]) == ("worse", pytest.approx(1.6, rel=0.05))


def test_junit_and_markdown_keep_names_as_text(cli):
    name = "a|b`<img src=x>*_[c](d)"
    for store, level in ("old", 10), ("new", 20):
        cli("run", write_series(f"{store}.jsonl", {name: lambda p, c=level: c, "g": lambda p: p}), "--store", store)
    cli("diff", "old", "new", "--junit", "out.xml", "--markdown", "out.md", code=1)
    assert [case.get("name") for case in ElementTree.parse("out.xml").findall(".//testcase[failure]")] == [name]
    header, _, row = [line for line in Path("out.md").read_text().splitlines() if line.startswith("|")]
    assert row.count("|") == header.count("|")
    cell = row.split(" | ")[0].removeprefix("| <code>").removesuffix("</code>")
    assert not set(cell) & set("<>`*_[]")
    assert html.unescape(cell) == name
    assert "is an input" in cli("diff", "old", "new", "--markdown", "old.jsonl", "--force", code=2).err
    assert "among the files" in cli("diff", "old", "new", "--junit", "new/out.xml", code=2).err
