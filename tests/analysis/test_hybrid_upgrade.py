"""A nightly job over a hybrid program goes on after the default view has changed."""

import shutil
from pathlib import Path

import pytest

import extrap_pipeline as ep
from tests.analysis.hybrid_nights import write_night


@pytest.fixture
def tonight(cli):
    """In the stored night 3, MPI became 50% slower."""
    shutil.copytree(Path(__file__).with_name("hybrid-study"), "extrap-store")

    def run(night, code, **slower):
        options = ["--label", f"night={night}", "--compare", "night", "--jobs", 1]
        return cli("run", write_night(night, **slower), *options, code=code).out

    return run


def test_an_unchanged_program_passes_without_accept(tonight):
    shutil.rmtree("extrap-store/night=3")
    tonight(4, code=0)
    assert ep.rank().attrs["total"]["measured"] == pytest.approx(1 + 10 + 20, rel=0.01)
    assert set(ep.diff("extrap-store/night=1", "extrap-store/night=4").change) == {"same"}


def test_an_open_regression_stays_open_until_it_is_fixed(tonight):
    (line,) = (line.split() for line in tonight(4, code=1, mpi=1.5).splitlines() if "worse level" in line)
    assert (line[0], line[3], line[4]) == ("main->MPI_Allreduce", "3", "+50%")
    tonight(5, code=0)


def test_a_slower_kernel_fails_though_it_is_no_part_of_the_total(tonight):
    shutil.rmtree("extrap-store/night=3")
    assert "main->kernel  worse" in tonight(4, code=1, kernel=2)
