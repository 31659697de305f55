"""Cube version 3."""

import gzip

import pytest
from hypothesis import given

from extrap_pipeline.reader import Match, ReadOptions
from extrap_readers.cube import Cube3Reader
from tests.readers.profilers import assert_error_or_valid, column, damaged, detected, reduced, refusal

READER = Cube3Reader()
DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<cube version="3.0">
<metrics><metric id="0"><uniq_name>time</uniq_name><dtype>FLOAT</dtype><uom>sec</uom>
<metric id="1"><uniq_name>mpi</uniq_name><dtype>FLOAT</dtype><uom>sec</uom></metric></metric></metrics>
<program>
<region id="0" mod="a.c"><name>größe</name></region><region id="1" mod="MPI"><name>MPI_Recv</name></region>
<cnode id="1" calleeId="0"><cnode id="0" calleeId="1"></cnode></cnode>
</program>
<system><machine Id="0"><node Id="0">
<process Id="0"><rank>0</rank><thread Id="0"><rank>0</rank></thread></process>
<process Id="1"><rank>1</rank><thread Id="1"><rank>0</rank></thread></process>
</node></machine></system>
<severity>
<matrix metricId="0"><row cnodeId="0">
1.5
2.5e0
</row><row cnodeId="1">3 5</row></matrix>
<matrix metricId="1"><row cnodeId="0">1.5 2.5</row></matrix>
</severity>
</cube>
"""
SAVED = {
    "plain": DOCUMENT.encode(),
    "gzip": gzip.compress(DOCUMENT.encode(), mtime=0),
    "windows": DOCUMENT.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": DOCUMENT.encode("utf-16"),
    "latin-1": DOCUMENT.encode("latin-1"),
    "blank line first": f"\n{DOCUMENT}".encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_values_are_exclusive_and_go_by_call_node_id(tmp_path, form):
    (file := tmp_path / "meaningless").write_bytes(SAVED[form])
    assert detected(READER, file) == Match.CONTENT
    result = reduced(READER, file)
    assert column(result, "time") == {"größe": 4, "größe->MPI_Recv": 2}
    assert column(result, "time", "inclusive_max")["größe"] == 7.5
    assert column(result, "mpi") == {"größe": 0, "größe->MPI_Recv": 2}
    assert result.paradigms == ["", "mpi"]
    assert READER.read(file, ReadOptions()).locations.processes == 2


@pytest.mark.parametrize(("row", "cause"), [("3", "1 values for 2 threads"), ("3 x", "not all numbers")])
def test_a_bad_row_costs_its_metric(tmp_path, row, cause):
    (file := tmp_path / "a.cube").write_text(DOCUMENT.replace("3 5", row), "utf-8")
    result = reduced(READER, file)
    assert list(result.metrics) == ["mpi"]
    assert cause in result.damage[0]


@pytest.mark.parametrize(("old", "line"), [("</metrics>", 4), ("</cnode></cnode>", 7), ("</machine>", 12), ("3 5", 17)])
def test_an_error_names_the_line_in_each_section(tmp_path, old, line):
    (file := tmp_path / "a.cube").write_text(DOCUMENT.replace(old, f"{old}<<"), "utf-8")
    assert f"line {line}," in refusal(READER, file)


@given(content=damaged(SAVED["plain"]) | damaged(SAVED["gzip"]))
def test_damage_gives_an_error_or_a_result(tmp_path_factory, content):
    (file := tmp_path_factory.getbasetemp() / "damaged.cube").write_bytes(content)
    assert_error_or_valid(READER, file)
