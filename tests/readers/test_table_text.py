"""Text tables as people, Windows and spreadsheets write them."""

import csv
import gzip
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import HEAD_BYTES, Match, ReadOptions
from extrap_readers.tables import TableReader
from extrap_readers.tables.cells import parse_number
from tests.readers.samples_as_rows import as_rows

CLEAN = "region,p,time\nlösen,2,1.5\nlösen,1024,1234.25\nio,2,0.5\nio,1024,3\n"
ROWS = [
    ("io", "time", 2, 0.5),
    ("io", "time", 1024, 3),
    ("lösen", "time", 2, 1.5),
    ("lösen", "time", 1024, 1234.25),
]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
BODY = CLEAN.partition("\n")[2]
SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Latin-1": CLEAN.encode("latin-1"),
    "decomposed accent": CLEAN.replace("ö", "o\N{COMBINING DIAERESIS}", 1),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last line break": CLEAN.strip(),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1024", "1.024").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\N{NO-BREAK SPACE}234"),
    "thousands commas": CLEAN.replace("1024", '"1,024"').replace("1234.25", '"1,234.25"'),
    "quoted decimal commas": "\n".join('"' + line.replace(";", '","') + '"' for line in SEMICOLONS.split()),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "".join("  {:8} {:>5} {:>8} \n".format(*line.split(",")) for line in CLEAN.split()),
    "aligned with decimal commas": "Timings, March\n" + SEMICOLONS.replace(";", "   "),
    "underlined": "region p time\n------ - ----\n" + BODY.replace(",", " "),
    "Markdown": "| region | p | time |\n|---|--:|--:|\n"
    + "".join(f"| {r} |\n" for r in BODY.split()).replace(",", " | "),
    "fenced": f"```csv\n{CLEAN}```\n",
    "printed by pandas": "  region p time\n"
    + "".join(f"{k} {r}\n" for k, r in enumerate(BODY.split())).replace(",", " "),
    "saved by pandas": ",region,p,time\n" + "".join(f"{k},{row}\n" for k, row in enumerate(BODY.split())),
    "header in a comment": "# made by run.sh\n" * 300 + "# " + CLEAN.replace(",", " "),
    "comments": "# 3 runs\n" + CLEAN.replace("1.5\n", "1.5  # warm\n# more\n"),
    "title": "Timings of 2026\n\n" + CLEAN,
    "padded title": "Timings,,\n,,\n" + CLEAN,
    "details above": "Report,Timings,\nRows,4,\n\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "group names": "Where,,Result\n" + CLEAN,
    "row of units": "region,p,time\n-,-,s\n" + BODY,
    "empty rows": CLEAN.replace("1.5\n", "1.5\n\n  \n,,\n") + ",,\n\n",
    "upper case": "REGION,P,Time\n" + BODY,
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": "p, region, time\n" + "".join(f'{r[2]}, "{r[0]}", {r[3]}\n' for r in ROWS),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": "region,p,time\n" + BODY.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("1.5", "1.5,"),
    "total": CLEAN + "Total,2052,1239.25\n",
    "total with a gap": CLEAN + "Sum,,1239.25\n",
    "footer": CLEAN + "\nMeasured on the old cluster\n",
    "joined files": CLEAN.replace("io,2,", "region,p,time\nio,2,"),
    "units in cells": "region,p,time\nlösen,2,1500 ms\nlösen,1Ki,20m34.25s\nio,2,0.5s\nio,2^10,0:00:03\n",
}


def read(tmp_path, content, name="t.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return TableReader().read(path, ReadOptions(**options))


def detect(tmp_path, content, name):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return TableReader().detect(path, path.read_bytes()[:HEAD_BYTES])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_gives_the_clean_result(tmp_path, spelling):
    samples = read(tmp_path, SPELLINGS[spelling])
    assert as_rows(samples) == ROWS
    assert list(samples.parameters) == ["p"]
    assert not samples.labels
    assert detect(tmp_path, SPELLINGS[spelling], "nameless") == Match.GUESS


@pytest.mark.parametrize(
    ("spelling", "words"),
    [("total", "line 6, which sums up"), ("footer", "from line 7"), ("joined files", "again on line 4")],
)
def test_what_is_left_out_is_named(tmp_path, spelling, words):
    assert words in read(tmp_path, SPELLINGS[spelling]).notes[0]


def test_a_timer_called_total_stays(tmp_path):
    assert len(read(tmp_path, "region,p,time\nio,2,1\ntotal,2,3\nio,4,1\ntotal,4,5\n").value) == 4
    assert len(read(tmp_path, "region,time\nio,1\nsolve,2\ntotal,3\n").value) == 3


def test_a_row_in_a_comment_is_named(tmp_path):
    samples = read(tmp_path, 'region,p,time\n#old,2,9\n"#pragma omp",2,1\n')
    assert as_rows(samples) == [("#pragma omp", "time", 2, 1)]
    assert "line 2" in samples.notes[0]


def test_names_with_spaces_in_aligned_text(tmp_path):
    expected = [("read input", "time", 2, 1.5), ("solve", "time", 4, 2)]
    assert as_rows(read(tmp_path, "call path    p   time [s]\nread input   2   1.5\nsolve        4   2\n")) == expected
    assert as_rows(read(tmp_path, 'region p time [s]\n"read input" 2 1.5\nsolve 4 2\n')) == expected


@pytest.mark.parametrize("content", ['p,time\n512,3\n"1,024",7\n', "p;time\n512;3\n1.024;7\n"])
def test_ambiguous_cell_is_named_and_an_option_settles_it(tmp_path, content):
    with pytest.raises(InputError, match=r"line 3, column 'p': '1[.,]024' could be 1.024 or 1024.*--decimal"):
        read(tmp_path, content)
    assert {read(tmp_path, content, decimal=mark).parameters["p"][1] for mark in ".,"} == {1.024, 1024}


@pytest.mark.parametrize(("other", "expected"), [("0,5", 1.024), ("0.5", 1024)])
def test_rest_of_the_file_decides_an_ambiguous_cell(tmp_path, other, expected):
    rows = "512;3\n" * 500
    assert read(tmp_path, f"p;time\n1,024;7\n{rows}8;{other}\n").parameters["p"][0] == expected


def test_three_decimals_are_not_thousands(tmp_path):
    assert read(tmp_path, "p;time\n2;1.125\n4;2.250\n").value.tolist() == [1.125, 2.25]


@pytest.mark.parametrize("word", ["", "NA", "n/a", "-", "NaN", "#DIV/0!", "timeout", " Failed "])
def test_missing_value(tmp_path, word):
    values = read(tmp_path, f"p,time\n2,1\n4,{word}\n8,3\n").value
    assert [math.isnan(value) for value in values] == [False, True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("p,time\n", "no header with rows"),
        ("2,1.5\n4,2.5\n", "no header"),
        ("Title\n\np,time\n2,1\n\n# x\n4,about 3\n", "line 7, column 'time': 'about 3' is not a number"),
        ("p,time\n2,1\n,3\n", "line 3, column 'p': the parameter has no value"),
        ("region,p,time\na,2,1\n,4,3\n", "line 3, column 'region': the cell is empty"),
        ("p,time\n2,1\n4\n8,3\n", "line 3 has 1 cell, but the header on line 1 has 2"),
        ("p,time\n2,1\n4", "line 3 has 1 cell"),
        ("p,time\n2,1,5\n4,2,5\n", "line 2 has 3 cells"),
        ('region,p,time\na,2,1\n"b,4,2\nc,8,3\n', "line 3 .*Close the quote"),
        ("p,time\n2,1\n4,2\nSecond machine\n2,5\n4,6\n", "line 4 has 1 cell"),
        ("p,time\n2,1\n4,2\np,bytes\n2,5\n4,6\n8,7\n16,8\n", "line 4, column '(p|time)'"),
        ("p,time,time\n2,1,2\n", "two columns are called 'time'"),
        ("p,time\n2,1 ms\n4,2\n", "line 2, column 'time': '1 ms' is not in the unit"),
        ("p,time\n2,1\n4,\0\n", "line 3 holds binary data"),
        ("p,time\n" + "2,1\n" * 999 + "4,x\n", "line 1001, column 'time'"),
        ("p," * 50_001 + "time\n", "limit is 50,000"),
        ("p,time\n" + "x" * 5_000_000, "line 2 is longer than 4 MiB"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_fault_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, content)
    assert "t.csv" in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", "p time\n2 1\n4 2\n"),
        ("about.txt", "We ran this in March\non 4 nodes with the new\ncompiler, and 2 runs failed.\n"),
        ("job.sh", "#SBATCH -N 4\nmodule load gcc\nsrun -n 4\n"),
        ("job", "#!/bin/sh\nmodule load gcc\nsrun -n 4\n"),
        ("scorep.cfg", "SCOREP_ENABLE_PROFILING=true\nSCOREP_TOTAL_MEMORY=16384000\n"),
        ("slurm-123.out", "step time\n1 0.5\n2 0.5\n3 0.5\n"),
        ("stdout", "Starting the run\nstep 1 done\nstep 2 done\nstep 3 done\n"),
        ("output", "Run completed:\n  Problem size = 30\n  MPI tasks = 8\nElapsed time = 3.2 (s)\n"),
        ("core", b"\x7fELF\0\0\0\x01"),
        ("empty", ""),
    ],
)
def test_other_files_are_not_claimed(tmp_path, name, content):
    assert detect(tmp_path, content, name) == Match.NO


@pytest.mark.parametrize(
    ("text", "value"),
    [("1.5D3", 1500), ("+.5", 0.5), ("\N{MINUS SIGN}2", -2), ("1'000", 1000), ("2k", 2000), ("1-00:00:01", 86401)],
)
def test_number_spellings(text, value):
    assert parse_number(text).with_point == value


@pytest.mark.parametrize(
    "text", ["1.2.3", "12,34,5", "1 2", "10\N{SUPERSCRIPT SIX}", "2d", "4x4", "12:30", "1e", "0x10"]
)
def test_not_a_number(text):
    assert parse_number(text) is None


NAMES = st.text("ab ,;\"'<>=|#é", min_size=1, max_size=6).map(lambda text: f"f{text}g")
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(NAMES, st.integers(1, 9), NUMBERS), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_agrees_with_the_csv_module(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("region", "p", "time"), *rows])
    samples = read(tmp_path_factory.getbasetemp(), text.getvalue(), decimal=".")
    assert as_rows(samples) == sorted((name, "time", p, value) for name, p, value in rows)
