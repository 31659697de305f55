"""Extra-P's command line."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.experiments import write_runs, write_series

NUMBER = r"-?\d+\.\d+(?:[eE][-+]?\d+)?"


@pytest.mark.peer
@pytest.mark.parametrize(
    "printed",
    ["all", "functions", "functions-python", "callpaths", "metrics", "parameters", "{callpath}: {measurements}"],
)
def test_the_layout_is_extraps(cli, peer, printed):
    file = write_series("in.jsonl", {"main": lambda p: 5.5, "main->solve": lambda p: 3.5 + 2.5 * p**2}, repetitions=2)
    theirs = subprocess.run(
        [peer / "extrap", "--json", file, "--print", printed], capture_output=True, text=True
    ).stdout
    ours = cli("extrap", "--json", file, "--print", printed).out
    assert re.sub(NUMBER, "N", ours) == re.sub(NUMBER, "N", theirs)
    numbers = [list(map(float, re.findall(NUMBER, text))) for text in (ours, theirs)]
    assert numbers[0] == pytest.approx(numbers[1], abs=1e-6)


@pytest.mark.parametrize(("scaling", "value"), [("weak", 300), ("strong", 600)])
def test_scaling_and_out(cli, scaling, value):
    arguments = "--cube", write_runs("runs"), "--scaling", scaling, "--print", "{model:python}", "--out", "out.txt"
    printed = cli("extrap", *arguments).out
    assert eval(printed.split()[1], {"p": 100}) == pytest.approx(value)
    assert Path("out.txt").read_text().split() == printed.split()
    assert not Path("extrap-store").exists()


def test_measure_and_exponents(cli):
    for factor in 1, 1, 100:
        write_series("in.jsonl", {"f": lambda p, factor=factor: factor * p**0.2})
    options = "--options", "poly_exponents=1/5,1", "--print", "functions-python"
    assert eval(cli("extrap", "--json", "in.jsonl", "--median", *options).out, {"p": 1e5}) == pytest.approx(10)
    assert eval(cli("extrap", "--json", "in.jsonl", *options).out, {"p": 1e5}) == pytest.approx(340)


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--save-experiment", "x"], "--store"),
        (["--modeler", "refining"], "poly_exponents"),
        (["--options", "compare_with_RSS=True"], "--modeler basic"),
        (["--print", "{modle}"], "model"),
    ],
)
def test_what_is_lacking_gets_a_remedy(cli, flags, remedy):
    assert remedy in cli("extrap", "--json", "in.jsonl", *flags, code=2).err
