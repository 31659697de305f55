"""What is stored of threads, ranks and summaries, for the inputs that are not one plain profile."""

from pathlib import Path

import pandas as pd
import pytest

from tests.readers.caliper.test_profiles import SPOT


@pytest.fixture
def stored(cli):
    """Ingests files with these names and contents, and gives the rows of a metric by their call paths."""

    def ingest(files, metric="time"):
        Path("runs").mkdir()
        for name, content in files.items():
            Path("runs", name).write_text(content.replace(" / ", "\n"))
        cli("ingest", "runs")
        rows = pd.read_parquet("extrap-store/measurements")
        return rows[rows["metric"] == metric].set_index("callpath")

    return ingest


def test_the_main_thread_of_a_table_is_the_lowest_of_its_rank(stored):
    rows = "0,10,f,1 / 0,9,f,4 / 1,10,f,3 / 1,9,f,8 / 0,10,g,2 / 1,10,g,6"
    found = stored({"app.p2.csv": f"rank,thread_id,region,time / {rows}"})
    assert found["main_thread"].to_dict() == {"f": 6, "g": 0}
    assert found["value"].to_dict() == {"f": 4, "g": 4}


def test_threads_without_ranks_are_those_of_one_process(stored):
    assert stored({"app.n2.csv": "tid,region,time / 0,f,4 / 1,f,1 / 2,f,1"})["main_thread"].to_dict() == {"f": 4}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("0,merge,6 / 0,wait,0 / 1,wait,6 / 2,wait,6", {"merge": 2, "wait": 4}),
        ("0,merge,6 / 0,work,3 / 1,work,3 / 2,work,3", {"merge": 6, "work": 3}),
        ("0,merge,6 / 1,merge,NA / 2,merge,6 / 0,work,3 / 1,work,3 / 2,work,3", {"merge": 6, "work": 3}),
    ],
    ids=["the others wait", "one rank is timed", "a value is missing"],
)
def test_ranks_without_a_row_never_make_the_total_exceed_the_wall_clock(stored, rows, expected):
    assert stored({"app.p3.csv": f"rank,region,time / {rows}"})["main_thread"].to_dict() == expected


def test_a_profile_for_each_rank_keeps_its_threads_apart(stored):
    stacks = "thread (1): worker;run;work 30 / thread (2): MainThread;main;wait {}"
    found = stored({f"app.n2.rank{rank}.folded": stacks.format(10 + 2 * rank) for rank in (0, 1)}, "samples")
    assert found.loc[["main->wait", "run->work"], ["main_thread", "active_mean"]].values.tolist() == [[11, 11], [0, 30]]


def test_a_summary_gives_the_extremes_that_it_states(stored):
    report = (
        "Path      Min time/rank Avg time/rank Max time/rank Time %     / "
        "main          84.000000     85.000000     86.000000 100.000000 / "
        "  merge       60.000000     60.000000     60.000000  17.647059 / "
        "    copy      10.000000     10.000000     10.000000   2.941176 / "
        "  stir        24.000000     25.000000     26.000000  29.411765 / "
        "  wait         0.000000     45.000000     60.000000  52.941176"
    )
    found = stored({"app.p4.txt": report}).rename(lambda path: path.rpartition("->")[2])
    assert found["value"].to_dict() == pytest.approx(
        {"main": 0, "merge": 12.5, "copy": 2.5, "stir": 25, "wait": 45}, abs=1e-5
    )
    assert found["max"].to_dict() == pytest.approx(
        {"main": 0, "merge": 50, "copy": 10, "stir": 26, "wait": 60}, abs=1e-5
    )
    assert found["inclusive_min"].to_dict() == {"main": 84, "merge": 0, "copy": 0, "stir": 24, "wait": 0}


def test_a_rank_that_never_entered_a_region_makes_its_minimum_zero(stored):
    found = stored({"app.p4.cali": SPOT})["min"]
    assert (found["main->größe, a=b"], found["main->outer->MPI_Wait"]) == (0, 1)
