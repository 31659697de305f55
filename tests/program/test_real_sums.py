"""Public profiles on which each view of a sum could give another answer."""

import pytest

import extrap_pipeline as ep

pytestmark = pytest.mark.corpus
ENDS = ["prediction", "lower", "upper"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(cli):
    pass


def test_a_term_that_the_runs_still_hide_is_in_the_formula_of_the_program(corpus):
    ep.run(corpus.parent / "inputs" / "changes" / "sampled" / "base", jobs=1)
    whole, far = ep.load().sum(), 32 * ep.show().attrs["largest_run"]["n"]
    assert whole.formula.endswith("n^2")
    assert whole.formula_value(far) == pytest.approx(whole(far), rel=0.01)


def test_lulesh_has_one_time_and_one_largest_scale(corpus):
    ep.run(corpus / "caliper" / "lulesh-weak", param="p=@jobsize", metric="time", jobs=1)
    whole, main = ep.predict("p=4096", by="program").iloc[0], ep.predict("p=4096", inclusive=True, callpath="main")
    assert whole["formula_value"] == pytest.approx(whole["prediction"], rel=0.01)
    assert main["prediction"].item() == pytest.approx(whole["prediction"], rel=0.001)  # a few calls lie outside of main
    assert ep.solve("p", 700)["value"].item() == pytest.approx(ep.solve("p", 700, inclusive=True)["value"].item())


def test_no_caller_in_lulesh_takes_less_than_its_callee_and_the_root_has_the_interval_of_the_total(corpus):
    ep.run(corpus / "cube" / "series" / "lulesh", metric="time", jobs=1)
    rows = ep.rank("p=4096,size=45", inclusive=True).set_index("callpath")
    callers = rows.index.str.rpartition("->").get_level_values(0)
    assert not (rows["prediction"].reindex(callers).to_numpy() < rows["prediction"].to_numpy()).any()
    total = ep.rank("p=4096,size=45").attrs["total"]
    assert rows.loc["lulesh2.0", ENDS].tolist() == pytest.approx([total[end] for end in ENDS])


def test_mpi_has_one_share_of_lulesh(corpus):
    options = {"group": ["MPI=*MPI_*", "all=*"], "derive": "part=time[MPI]/time[all]", "metric": ["time", "part"]}
    ep.run(corpus / "caliper" / "lulesh-grid", param=["p=@jobsize", "size=@problem_size"], jobs=1, **options)
    ratio = ep.predict("p=4096,size=50", metric="part")[ENDS].iloc[0].tolist()
    assert 0 < ratio[1] < ratio[0] < ratio[2] < 1
    for by in "kind", "callpath":
        row = ep.rank("p=4096,size=50", by=by).set_index("callpath").loc["MPI"]
        assert row[["share", "share_lower", "share_upper"]].tolist() == pytest.approx(ratio)
