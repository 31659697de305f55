"""Workbooks, Parquet files and DataFrames."""

import datetime
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import extrap_pipeline as ep
from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import ReadOptions
from extrap_readers.tables import TableReader
from tests.readers.samples_as_rows import as_rows

CELLS = [["region", "p", "time"], ["f", 2, 1.125], ["f", 4, 2.5], ["g", 2, None], ["g", 4, 3]]
ROWS = [("f", "time", 2, 1.125), ("f", "time", 4, 2.5), ("g", "time", 2, None), ("g", "time", 4, 3)]
FRAME = pd.DataFrame(CELLS[1:], columns=CELLS[0])


def read(path, **options):
    return TableReader().read(path, ReadOptions(**options))


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def with_sheet_changed(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet2.xml"] = change(members["xl/worksheets/sheet2.xml"])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "cells",
    [
        CELLS,
        [["Timings"], [], *([None, None, *row] for row in CELLS)],
        [*CELLS[:2], [], ["f", "4", "2,5"], ["g", 2, "#N/A"], CELLS[4], ["Total", None, 6.625]],
        [*CELLS[:2], [*CELLS[2], None, "ran twice"], *CELLS[3:], [], ["Measured in March"]],
        [["when", *CELLS[0]], *([datetime.date(2026, 1, day), *row] for day, row in enumerate(CELLS[1:], 1))],
    ],
    ids=["clean", "title and margin", "numbers as text", "remarks", "dates"],
)
def test_workbook(tmp_path, cells):
    samples = read(workbook(tmp_path, data=cells))
    assert (as_rows(samples), samples.labels) == (ROWS, {})


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Study"], ["p", "function", "time"], [2, "a", 3], [None, "b", 1], [4, "a", 6], [None, "b", None]]:
        book.active.append(row)
    for cells in "A1:C1", "A3:A4", "A5:A6":
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    expected = [("a", "time", 2, 3), ("a", "time", 4, 6), ("b", "time", 2, 1), ("b", "time", 4, None)]
    assert as_rows(read(tmp_path / "t.xlsx")) == expected


@pytest.mark.parametrize(
    "text",
    [
        '[\n {"n": 2, "time": 1},\n {"n": 2, "time": 1.5}, {"time": 3, "n": 4}]',
        '{"n": 2, "time": 1}\n{"n": 2, "time": 1.5}\n{"n": 4, "time": 3}\n',
        '[{"n": 2, "time": [1, 1.5]}, {"n": 4, "time": [3]}]',
        '[{"params": {"n": 2}, "time": [1, 1.5]}, {"params": {"n": "4"}, "time": [3]}]',
    ],
    ids=["list", "lines", "repetitions", "nested"],
)
def test_json_records(tmp_path, text):
    (tmp_path / "t.json").write_text(text)
    assert TableReader().detect(tmp_path / "t.json", text.encode())
    samples = read(tmp_path / "t.json")
    assert (list(samples.parameters), [row[2:] for row in as_rows(samples)]) == (["n"], [(2, 1), (2, 1.5), (4, 3)])


@pytest.mark.parametrize(("text", "cause"), [('[{"n": 2}, 3]', "list of objects"), ('[{"n": 2, "t', "cut off")])
def test_json_that_is_no_table(tmp_path, text, cause):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "t.json")


def test_worksheets(tmp_path):
    path = workbook(tmp_path, About=[["Some words"]], Old=CELLS, New=[["p", "time"], [2, 9]])
    assert as_rows(read(path)) == ROWS
    assert "'Old' and not 'New'" in read(path).notes[0]
    assert read(path, sheet="new").value.tolist() == [9]
    with pytest.raises(InputError, match="Did you mean 'New'"):
        read(path, sheet="Neww")


def test_workbook_names_the_cell(tmp_path):
    with pytest.raises(InputError, match="worksheet 'data', row 7, column 'time': 'slow' is not a number"):
        read(workbook(tmp_path, data=[*CELLS, [], ["g", 8, "slow"]]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: b'<!DOCTYPE w [<!ENTITY a "aaaa">]>' + xml, "XML entities"),
        (lambda xml: xml.replace(b'<row r="5"', b'<row r="999999999999"'), "row past 1,048,576"),
        (lambda xml: xml + b" " * 2**28, "unpacks to more than 256 MiB"),
        (lambda xml: xml[:-40], "not an intact workbook"),
    ],
    ids=["entities", "rows", "size", "cut off"],
)
def test_workbook_limits(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(with_sheet_changed(workbook(tmp_path, data=CELLS), change))


def test_old_workbook(tmp_path):
    (tmp_path / "t.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(InputError, match=r"Save the sheet as \.xlsx"):
        read(tmp_path / "t.xls")


FRAMES = {
    "plain": FRAME,
    "index": FRAME.set_index(["region", "p"]),
    "shuffled": FRAME.iloc[[3, 0, 2, 1]],
    "other types": FRAME.astype({"region": "category", "p": "uint8", "time": "Float32"}),
    "unused category": FRAME.astype({"region": pd.CategoricalDtype(["", "f", "g", "h"])}),
    "text": FRAME.astype(str),
    "wide": FRAME.pivot(index="p", columns="region", values="time").add_suffix(" [s]"),
    "wide by point": FRAME.pivot(index="region", columns="p", values="time"),
    "dates": FRAME.assign(when=pd.date_range("2026-01-01", periods=4)),
}


@pytest.mark.parametrize("name", FRAMES)
def test_frame_and_parquet(tmp_path, name):
    frame = FRAMES[name].copy()
    assert as_rows(TableReader().read_frame(frame, ReadOptions())) == ROWS
    pd.testing.assert_frame_equal(frame, FRAMES[name])
    frame.rename(columns=str).to_parquet(tmp_path / "t")
    assert as_rows(read(tmp_path / "t")) == ROWS


def test_frame_with_mixed_cells_durations_and_lists():
    frame = pd.DataFrame({"p": [2, "4"], "time": np.array([1500, 2500], "timedelta64[ms]"), "tags": [[1], [2]]})
    samples = TableReader().read_frame(frame, ReadOptions())
    assert (as_rows(samples), samples.units) == (
        [("<root>", "time", 2, 1500), ("<root>", "time", 4, 2500)],
        {"time": "ms"},
    )
    assert "tags" in samples.notes[0]


@pytest.mark.parametrize("frame", [pd.DataFrame(), FRAME.iloc[:0]])
def test_empty_frame(frame):
    with pytest.raises(InputError, match="no rows"):
        TableReader().read_frame(frame, ReadOptions())


def test_parquet_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("extrap_readers.decoding.ALWAYS_UNPACKED", 10_000)
    table = pa.table({"p": np.ones(100_000), "time": np.ones(100_000)})
    pq.write_table(table, tmp_path / "t.parquet", compression="zstd", use_dictionary=False)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"time": 1.5, "grid": [64, 64]}, {"time": [1.5]}),
        ({"time": [1.5, 2.5], "memory": [7, 8], "grid": [1, 2, 3]}, {"time": [1.5, 2.5], "memory": [7, 8]}),
        ({"p": "2", "time": "1.5 ms"}, {"time": [1.5]}),
    ],
)
def test_only_lists_of_measurements_are_repetitions(cli, tmp_path, record, expected):
    (tmp_path / "runs.json").write_text(json.dumps([{"p": 2, **record}]))
    cli("ingest", "runs.json")
    assert ep.measurements().groupby("metric", observed=True).value.agg(list).to_dict() == expected
