"""The folder of a study: which parts it has, in which order, and where a label may lead."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import extrap_pipeline as ep
from extrap_pipeline.store import Store
from extrap_pipeline.store.labels import value_in
from extrap_pipeline.store.study import Stamps, Study


def study_of(path, *parts):
    study = Study.open_or_blank(path, list(parts[0]))
    study.create()
    for labels in parts:
        with Store.changing(study.part(labels).path, create=True):
            study.record(study.part(labels), Stamps("made"))
    return Study.find(path)


@pytest.mark.parametrize(
    ("arrival", "expected"),
    [
        ("2026-03-10 2025-12-31 2026-03-09", "2025-12-31 2026-03-09 2026-03-10"),
        ("2026-03-06 2026-03-05-again 20260304 2026-03-05", "20260304 2026-03-05 2026-03-05-again 2026-03-06"),
        ("10 9 100", "10 9 100"),
        ("31.12 1.1", "31.12 1.1"),
        ("2.0.1 1.9.3", "1.9.3 2.0.1"),
        ("v1.10 v1.9.2 v2 v1.9", "v1.9 v1.9.2 v1.10 v2"),
        ("f8bdc9a 3762829 3bd8bdb", "f8bdc9a 3762829 3bd8bdb"),
        ("01.02.2026 31.01.2026", "31.01.2026 01.02.2026"),
        ("milan genoa", "milan genoa"),
    ],
)
def test_values_with_an_order_keep_it_and_others_go_by_arrival(tmp_path, arrival, expected):
    study = study_of(tmp_path, *({"x": value} for value in arrival.split()))
    assert [part.labels["x"] for part in study.parts()] == expected.split()


def test_a_series_keeps_the_other_labels(tmp_path):
    parts = [("genoa", "2026-03-02"), ("milan", "2026-03-03"), ("milan", "2026-03-01"), ("genoa", "2026-03-01")]
    study = study_of(tmp_path, *({"machine": machine, "night": night} for machine, night in parts))
    assert (study.time_label, study.newest().title) == ("night", "machine=milan, night=2026-03-03")
    genoa = Study.find(tmp_path / "machine=genoa").newest()
    assert [part.path for part in study.series(genoa, "night")] == [
        tmp_path / "machine=genoa" / "night=2026-03-01",
        tmp_path / "machine=genoa" / "night=2026-03-02",
    ]
    assert Study.find(genoa.path) is None
    with pytest.raises(ep.UsageError, match="Did you mean 'genoa'"):
        study.parts({"machine": "geno"})


@given(st.one_of(st.sampled_from(["..", "../../x", "/etc", "a\0b", "a%2Fb", "\udcff"]), st.text(max_size=15)))
def test_any_value_names_one_folder_inside_the_study(tmp_path_factory, value):
    folder = tmp_path_factory.getbasetemp() / "study"
    value = value.strip() or "."
    part = Study(folder, ["x"]).part({"x": value})
    assert (part.path.resolve().parent, value_in(part.path.name, "x")) == (folder, value)


@pytest.mark.parametrize("labels", [{"../x": "1"}, {"": "1"}, {"metric": "1"}, {"x": " "}, {"x": "y" * 300}])
def test_labels_that_cannot_name_a_folder_are_refused(tmp_path, labels):
    with pytest.raises(ep.UsageError, match="label"):
        Study(tmp_path, list(labels)).part(labels)
