"""Units and the names of process counts mean the same in every command."""

from pathlib import Path

import pytest

from extrap_pipeline.vocabulary import counts_processes, counts_resources, is_size


def table(parameter, header="time [s]", file="t.csv", scales=(2, 4, 8, 16, 32)):
    Path(file).write_text(f"{parameter},{header}\n" + "".join(f"{p},{3600 / p}\n" for p in scales))
    return file


@pytest.mark.parametrize("name", ["p", "NP", "nproc", "No. Ranks", "mpi_ranks", "numProcs", "mpi.world.size"])
def test_names_of_process_counts(name):
    assert counts_processes(name)
    assert not is_size(name)


@pytest.mark.parametrize("name", ["rank", "block_size", "n", "ranks_per_node", "steps", "types"])
def test_names_that_count_no_resource(name):
    assert not counts_resources(name)


@pytest.mark.parametrize("name", ["p", "mpi_ranks", "num_tasks"])
def test_every_command_takes_the_same_column_for_processes(cli, name):
    assert "--scaling strong" in cli("run", table(name)).err
    measured = [row for row in cli("advise", "--format", "json").rows if row["repetitions"]]
    assert [row["cost"] for row in measured] == pytest.approx([1] * 5, rel=1e-3)  # each run is one core hour


def test_a_size_is_never_taken_for_processes(cli):
    assert "--scaling strong" not in cli("run", table("block_size")).err
    assert "--processes" in cli("model", "--scaling", "strong", code=2).err


def test_spellings_of_a_unit_share_a_store(cli):
    for scale, unit in enumerate(["ms", "msec", "millis"], 1):
        cli("ingest", table("p", f"time [{unit}]", f"{unit}.csv", [scale]))
    assert [row["value"] for row in cli("measurements", "--format", "json").rows] == [3600, 1800, 1200]
