"""A table that is cut off inside a number parses like a whole one."""

from pathlib import Path

import pytest

import extrap_pipeline as ep

WHOLE = "function,time\nsetup,{p}.25\nsolve,125.{p}5\nio,3.{p}\n"


@pytest.fixture
def runs(cli):
    Path("runs").mkdir()
    for p in (2, 4, 8):
        Path(f"runs/app.p{p}.csv").write_text(WHOLE.format(p=p))
    return Path("runs/app.p16.csv")


@pytest.mark.parametrize("is_later", [False, True])
def test_it_is_skipped_until_it_is_whole(cli, runs, is_later):
    if is_later:
        ep.ingest("runs")
    runs.write_text(WHOLE.format(p=16).partition("5.16")[0])
    assert "still being written" in cli("ingest", runs if is_later else "runs", code=2 if is_later else 3).err
    assert ep.status().contents.runs == 3
    runs.write_text(WHOLE.format(p=16))
    cli("ingest", "runs")
    assert ep.measurements(where="p=16", callpath="solve").value.tolist() == [125.165]


def test_one_cut_rank_holds_back_its_whole_run(cli):
    for p in (2, 3):
        Path(f"runs/p{p}").mkdir(parents=True)
        for rank in range(p):
            Path(f"runs/p{p}/rank{rank}.csv").write_text(WHOLE.format(p=10 * p + rank))
    Path("runs/p3/rank1.csv").write_text("function,time\nsetup,3")
    cli("ingest", "runs", code=3)
    assert ep.status().contents.parameters == {"p": [2]}


@pytest.mark.parametrize(("text", "rows"), [(WHOLE.rstrip(), 3), (WHOLE.partition("io,")[0], 2)])
def test_a_last_line_without_its_end_or_a_missing_row_alone_is_no_fault(cli, runs, text, rows):
    runs.write_text(text.format(p=16))
    cli("ingest", "runs")
    assert len(ep.measurements(where="p=16")) == rows
