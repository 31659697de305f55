"""Other tools' formats."""

import csv
import re
import runpy
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import extrap_pipeline as ep
from tests.experiments import write_series

FORMATS = {"extrap-text": "--text", "jsonl": "--json"}
HOSTILE = ["=1+1", "<script>", "[bold]", "a_b%", '"""\\input{x}$#&~^', "größe"]


def measured(store):
    rows = ep.measurements(store=store)
    return sorted(rows[["callpath", "metric", "param_p", "value"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("form", FORMATS)
def test_export_and_ingest_give_the_same_values(cli, samples, form):
    cli("ingest", samples / "scorep")
    cli("export", "--to", form, "--out", "out")
    cli("ingest", "out", "--store", "again")
    assert measured("again") == measured("extrap-store")
    assert ep.status(store="again").contents.metrics == ep.status().contents.metrics


@pytest.mark.parametrize("form", FORMATS)
def test_names_and_gaps_survive(cli, form):
    write_series("in.jsonl", {"late": lambda p: p}, scales=(16, 32))
    cli("ingest", write_series("in.jsonl", dict.fromkeys(HOSTILE, lambda p: p / 3)))
    assert "lack points" in cli("export", "--to", form, "--out", "out").err
    cli("ingest", "out", "--store", "again")
    assert measured("again") == measured("extrap-store")


@pytest.mark.peer
@pytest.mark.parametrize("form", FORMATS)
def test_extrap_loads_it(cli, peer, form):
    grid = [{"p": p, "n": n} for p in (2, 4, 8, 16, 32) for n in (1, 2, 3, 4, 5)]
    cli("ingest", write_series("in.jsonl", {"main->f": lambda p, n: 3 + 2 * p * n}, grid, repetitions=2))
    cli("export", "--to", form, "--out", "out")
    line = [peer / "extrap", FORMATS[form], "out", "--print", "{callpath};{model:python}"]
    path, formula = subprocess.run(line, capture_output=True, text=True, check=True).stdout.strip().split(";")
    assert path == "main->f"
    assert eval(formula, {"p": 100, "n": 10}) == pytest.approx(2003)


@pytest.fixture
def hostile(cli):
    write_series("in.jsonl", {"switch": lambda p: p**2 if p <= 5 else 30 + p}, range(1, 11))
    cli("run", write_series("in.jsonl", dict.fromkeys(HOSTILE, lambda p: 3 + 2 * p**0.5), range(1, 11)))


@pytest.mark.usefixtures("hostile")
def test_models_as_python(cli):
    cli("export", "--out", "models.py")
    models = runpy.run_path("models.py")["MODELS"]
    assert [models[name, "time"](100) for name in HOSTILE] == pytest.approx([23] * len(HOSTILE))
    assert (models["switch", "time"](3), models["switch", "time"](p=100)) == pytest.approx((9, 130))


@pytest.mark.usefixtures("hostile")
def test_models_as_tables(cli):
    cli("export", "--out", "models.csv")
    cli("export", "--out", "models.parquet")
    assert set(pd.read_parquet("models.parquet").callpath) == {*HOSTILE, "switch"}
    with Path("models.csv").open(newline="", encoding="utf-8") as file:
        formulas = {row["callpath"]: row["formula"] for row in csv.DictReader(file)}
    assert formulas["'=1+1"] == formulas["größe"] == "3 + 2 * p^(1/2)"


@pytest.mark.usefixtures("hostile")
def test_models_as_latex(cli):
    cli("export", "--out", "models.tex")
    text = Path("models.tex").read_text(encoding="utf-8")
    names = re.findall(r"\\texttt\{(.*?)\} & ", text)
    assert len(names) == len(HOSTILE) + 1
    assert not [name for name in names if re.search(r"(?<!\\)[%$#&_~^]|\\input", name)]


@pytest.fixture
def proposal(cli):
    """At p=1024, a kernel with a long name takes 1,024 s of 4,096 s."""
    kernel = "main->void Kokkos::Impl::ParallelFor<" + "Kokkos::View<double**>, " * 20 + "Fill>::execute() const"
    cli("run", write_series("in.jsonl", {kernel: lambda p: p, "main->MPI_Wait": lambda p: 3 * p}))


@pytest.mark.usefixtures("proposal")
def test_a_table_for_a_proposal(cli):
    cli("export", "--out", "all.tex", "--at", "p=1024", "--level", 80)
    text = Path("all.tex").read_text(encoding="utf-8").replace(r"\allowbreak{}", "")
    assert r"80\% interval" in text
    assert "View" not in text
    assert re.search(r"execute\S* & \$1\\,024\$ & \$1\\,024\$ to \$1\\,024\$ & 25\.0 ", text)
    assert re.search(r"Whole program\} & \$4\\,096\$", text)
    cli("export", "--out", "kinds.csv", "--at", "p=1024", "--by", "kind")
    shares = pd.read_csv("kinds.csv", index_col="callpath")["share"]
    assert shares.to_dict() == pytest.approx({"MPI": 0.75, "computation": 0.25})


@pytest.mark.latex
@pytest.mark.usefixtures("hostile", "proposal")
def test_latex_compiles_within_the_margins(cli):
    cli("export", "--out", "plain.tex")
    cli("export", "--out", "at.tex", "--at", "p=1e9")
    cli("export", "--out", "kinds.tex", "--at", "p=1024", "--by", "kind")
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{longtable}"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{plain}\input{at}\input{kinds}\end{document}")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="latin-1", check=False)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def test_inputs_and_foreign_files_are_not_replaced(cli):
    cli("ingest", write_series("in.jsonl", {"f": lambda p: p}))
    assert "is an input" in cli("export", "--out", "in.jsonl", "--force", code=2).err
    Path("mine.txt").write_text("notes")
    assert "--force" in cli("export", "--out", "mine.txt", code=2).err
    assert Path("mine.txt").read_text() == "notes"
