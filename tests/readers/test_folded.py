"""Folded stacks."""

import pytest
from hypothesis import given

from extrap_pipeline.reader import Match
from extrap_readers import sparse_profile
from extrap_readers.folded import FoldedReader
from tests.readers.profilers import assert_error_or_valid, column, damaged, detected, reduced, refusal

READER = FoldedReader()
# Written by py-spy 0.4, the second with --threads --subprocesses and a worker thread added.
PY_SPY = """<module> (w.py:10);main (w.py:9);solve (w.py:7);leaf (w.py:4) 16
 3
<module> (w.py:10);main (w.py:9);solve (w.py:8);leaf (w.py:4) 33
<module> (w.py:10);main (w.py:9);leaf (w.py:4) 5
"""
THREADS = """process 20680:"python w.py 1;2";thread (20679);work (w.py:3) 8
process 20680:"python w.py 1;2";thread (20680): MainThread;main (w.py:9) 20
"""
MAIN = "<module> (w.py)->main (w.py)"
SAMPLES = {
    "<no stack>": 3,
    "<module> (w.py)": 0,
    MAIN: 0,
    f"{MAIN}->leaf (w.py)": 5,
    f"{MAIN}->solve (w.py)": 0,
    f"{MAIN}->solve (w.py)->leaf (w.py)": 49,
}


def saved(folder, text):
    (folder / "stacks").write_text(text)
    return folder / "stacks"


def test_the_names_of_perf_stay_whole(tmp_path):
    file = saved(tmp_path, "# perf\napp;main;std::map<int, int>::at 2;do_page_fault_[k] 7\napp;main 2\napp;main 1\n")
    assert detected(READER, file) == Match.CONTENT
    values = column(reduced(READER, file), "samples")
    assert (values["app->main"], values["app->main->std::map<int, int>::at 2->do_page_fault_[k]"]) == (3, 7)


def test_ids_of_processes_and_threads_become_locations(tmp_path):
    result = reduced(READER, saved(tmp_path, THREADS))
    assert column(result, "samples", "main_thread") == {"main (w.py)": 20, "work (w.py)": 0}
    assert column(result, "samples", "sum") == {"main (w.py)": 20, "work (w.py)": 8}


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        ("[main tid={}];", "[main]->"),
        ("[tid={}];", ""),
        ("P77;T0:{};", ""),
        ("app-{};", "app->"),
        ("my-app-1200/{};", "my-app->"),
        ("app-?/{};", "app->"),
    ],
)
def test_ids_of_other_samplers_are_dropped(tmp_path, root, expected):
    text = "".join(f"{root.format(thread)}solve-100 {count}\n" for thread, count in [(1201, 3), (1202, 4)])
    assert column(reduced(READER, saved(tmp_path, text)), "samples")[f"{expected}solve-100"] == 7


@pytest.mark.parametrize(("count", "unit"), [(250_000_000, "periods"), (25_600, "")])
def test_the_periods_of_perf_are_not_called_samples(tmp_path, count, unit):
    assert reduced(READER, saved(tmp_path, f"app;main {count}\n")).metrics["samples"].unit == unit


@pytest.mark.parametrize("text", ["p;time\n2; 5\n", "solve;2;1 024\n", "solve 2\nio 3\n", "io; 2\n"])
def test_tables_are_not_claimed(tmp_path, text):
    assert detected(READER, saved(tmp_path, text)) == Match.NO


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b 1\na;c", "Line 2"),
        ("a;b 1 2\na;c 3 4\n", "two counts"),
        ("# none\n", "no stack"),
        ("f;" * 30_000 + " 1", "deep"),
    ],
    ids=range(4),
)
def test_what_is_not_one_whole_run_is_refused(tmp_path, text, cause):
    assert cause in refusal(READER, saved(tmp_path, text))


def test_limits(tmp_path, monkeypatch):
    with saved(tmp_path, PY_SPY).open("a") as file:
        file.truncate(2**31)
    assert "1 GiB" in refusal(READER, tmp_path / "stacks")
    monkeypatch.setattr(sparse_profile, "MOST_NODES", 3)
    assert "over 3 call paths" in refusal(READER, saved(tmp_path, PY_SPY))


@given(damaged((PY_SPY + THREADS).encode()))
def test_damage_gives_an_error_or_a_result(tmp_path_factory, content):
    (file := tmp_path_factory.getbasetemp() / "damaged.folded").write_bytes(content)
    assert_error_or_valid(READER, file)


def test_one_stack_that_ends_in_a_nameless_frame_does_not_make_a_table(tmp_path):
    (tmp_path / "stacks.txt").write_text("java;read 4\njava;write;  3\njava;write;flush 1\n")
    assert detected(FoldedReader(), tmp_path / "stacks.txt")
