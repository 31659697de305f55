"""Extra-P's text, JSON, JSON Lines, TaLPas and experiment files."""

import json
import subprocess
import zipfile
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extrap_pipeline.errors import InputError
from extrap_pipeline.ingest import plugins
from extrap_pipeline.reader import ReadOptions
from extrap_readers.extrap.jsonlines import read_one_by_one, read_uniform
from tests.readers.samples_as_rows import as_rows, texts

TEXT = "PARAMETER p\nPOINTS 2 4\nREGION main->größe\nMETRIC time\nDATA 1 1.5\nDATA 3\n"
ROWS = [("main->größe", "time", 2, 1), ("main->größe", "time", 2, 1.5), ("main->größe", "time", 4, 3)]
LINES = "".join(
    json.dumps({"params": {"p": p}, "callpath": callpath, "metric": metric, "value": value}, ensure_ascii=False) + "\n"
    for callpath, metric, p, value in ROWS
)
NESTED = {
    "parameters": ["p"],
    "measurements": {"main->größe": {"time": [{"point": [2], "values": [1, 1.5]}, {"point": [4], "values": [3]}]}},
}


def legacy(first, second):
    return {
        "parameters": [{"id": first, "name": "p"}],
        "callpaths": [{"id": second, "name": "unused"}, {"id": first, "name": "main->größe"}],
        "metrics": [{"id": second, "name": "time"}],
        "coordinates": [
            {"id": key, "parameter_value_pairs": [{"parameter_id": first, "parameter_value": p}]}
            for key, p in ((second, 4), (first, 2))
        ],
        "measurements": [
            {"coordinate_id": key, "callpath_id": first, "metric_id": second, "value": value}
            for key, value in ((first, 1), (first, 1.5), (second, 3))
        ],
    }


FILES = {
    "text": TEXT,
    "text with comments": "# made by hand\n" + TEXT.replace("\n", "  # why\n"),
    "text in lower case": TEXT.lower(),
    "text with tabs and indents": TEXT.replace(" ", "\t").replace("DATA", "  DATA"),
    "text with commas": TEXT.replace("2 4", "2, 4").replace("1 1.5", "1, 1.5"),
    "text with brackets": TEXT.replace("2 4", "(2) ( 4 )"),
    "lines": LINES,
    "lines with quoted numbers": LINES.replace("2}", '"2"}').replace("1.5", '"1.5"'),
    "lines with lists": LINES.replace("1.5", "[[1.5]]").replace(": 3", ": [3]"),
    "lines with gaps and comments": "# a\n" + LINES.replace("\n", "\n\n// b\n"),
    "lines as one list": json.dumps([json.loads(line) for line in LINES.splitlines()], indent=1),
    "talpas": LINES.replace('"params"', '"parameters"').replace(", ", ";"),
    "nested": json.dumps(NESTED, ensure_ascii=False),
    "legacy": json.dumps(legacy(1, 2)),
    "legacy from 0": json.dumps(legacy(0, 1)),
    "legacy with gaps": json.dumps(legacy(70, 5)),
}


def read_path(path, **options):
    _, (reader,) = plugins.Detector(plugins.detectable()).detect(path)
    return plugins.named(reader).read(path, ReadOptions(**options))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_path(tmp_path / "input", **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_same_rows(read, name, encoding):
    content = FILES[name] if encoding == "utf-8" else FILES[name].replace("\n", "\r\n")
    assert as_rows(read(content.encode(encoding))) == ROWS


def test_text_with_two_parameters(read):
    samples = read("PARAMETER p n\nPOINTS (2 10) (4,20)\nPOINTS (8 30)\nREGION f\nDATA 1\nDATA 2\nDATA 3\n")
    assert as_rows(samples) == [
        ("f", "<default>", 10, 2, 1),
        ("f", "<default>", 20, 4, 2),
        ("f", "<default>", 30, 8, 3),
    ]


def test_short_region_is_read_and_named(read):
    samples = read(TEXT + "REGION update #cells\nDATA 7\n")
    assert as_rows(samples) == [*ROWS, ("update #cells", "time", 2, 7)]
    assert "update #cells (time)" in samples.notes[0]


def test_decimal_comma_in_text(read):
    with pytest.raises(InputError, match=r"line 5: '1,5' could have a decimal comma.*--decimal"):
        read(TEXT.replace("1.5", "1,5"))
    assert as_rows(read(TEXT.replace("1.5", "1,5"), decimal=",")) == ROWS


def test_one_line_with_defaults(read):
    assert as_rows(read('{"params": {"p": 2}, "value": 1}')) == [("<root>", "<default>", 2, 1)]


def test_null_is_missing(read):
    assert as_rows(read(LINES.replace(": 3", ": null")))[-1] == ("main->größe", "time", 4, None)


def test_semicolon_in_a_talpas_name_stays(read):
    assert as_rows(read('{"parameters":{"p":2};"metric":"t";"callpath":"a;b";"value":1}')) == [("a;b", "t", 2, 1)]


def test_word_as_a_parameter_is_a_label(read):
    samples = read('{"params": {"p": 2, "mpi": "A"}, "value": 1}\n{"params": {"p": 2, "mpi": "B"}, "value": [2, 3]}')
    assert texts(samples.labels["mpi"]) == ["A", "B", "B"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + '{"params": {"p": 8, "n": 1}, "value": 1}', "line 4: the parameter 'n' first appears here"),
        (LINES + '{"params": {}, "value": 1}', "line 4: the parameter 'p' is missing"),
        (LINES + '{"params": {"p": 8}}', 'line 4: "value" is missing'),
        (LINES + '{"params": {"p": 8}, "value": "slow"}', "line 4: 'slow' is not a number"),
        (LINES + '{"params": {"p": 8}, "value": 1, "value": 2}', "line 4: the key 'value' appears twice"),
        (LINES + '{"params": {"p": 8}, "val', "line 4 is cut off"),
        (LINES + "null\n", "line 4"),
        (LINES + '{"params": {"p": 8}, "value": ' + "[" * 100_000, "line 4: the JSON is nested too deeply"),
        (TEXT + "DATA 4\n", "line 7: .* more DATA lines than the 2 points"),
        (TEXT + "METRIC time\nDATA 4\n", "line 8: .* already has data"),
        (TEXT.replace("DATA 3", "DATUM 3"), "line 6: 'DATUM' is not a keyword"),
        (TEXT.replace("PARAMETER p", "PARAMETER p n q"), "line 2: the point .* does not fit"),
        (json.dumps(legacy(1, 2)).replace('"metric_id": 2', '"metric_id": 9'), "entry 1 .* nothing has that id"),
        (json.dumps(NESTED).replace("[4]", "[4, 1]"), "entry 2 of the call path"),
    ],
    ids=lambda value: repr(value[-25:]),
)
def test_fault_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


RECORD = st.fixed_dictionaries(
    {
        "params": st.fixed_dictionaries({"p": st.integers(0, 2**62), "n": st.floats(-9, 9)}),
        "value": st.none() | st.floats(allow_infinity=False),
    },
    optional={"callpath": st.none() | st.text(max_size=4), "metric": st.sampled_from(["", "time", " time"])},
)


@given(st.lists(RECORD, min_size=1, max_size=6))
def test_fast_lines_agree_with_the_slow_way(records):
    text = "\n".join(map(json.dumps, records))
    assert as_rows(read_uniform("f", text.encode())) == as_rows(read_one_by_one("f", text))


def test_experiment_with_statistics_only(tmp_path):
    entries = [{"coordinate": ["3/2"], "mean": 2, "median": 1.5, "minimum": 1, "maximum": "inf"}]
    with zipfile.ZipFile(path := tmp_path / "e.extra-p", "w") as archive:
        archive.writestr("experiment.json", json.dumps({"parameters": ["p"], "measurements": {"f": {"t": entries}}}))
    assert as_rows(read_path(path)) == [("f", "t", 1.5, 2)]
    assert "its mean" in read_path(path).notes[0]
    assert as_rows(read_path(path, columns={"median": "value"})) == [("f", "t", 1.5, 1.5)]


@pytest.mark.peer
def test_experiment_with_raw_values(tmp_path, peer):
    (tmp_path / "in.txt").write_text(TEXT, encoding="utf-8")
    command = [peer / "extrap", "--text", "in.txt", "--keep-values", "--save-experiment", "e.extra-p"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert as_rows(read_path(tmp_path / "e.extra-p")) == ROWS


MEANS_BY_PEER = """
import json, sys
from extrap.fileio.experiment_io import ExperimentReader
from extrap.fileio.file_reader import all_readers
result = {}
for path in sys.argv[1:]:
    kind = "talpas" if "talpas_" in path else "text" if path.endswith(".txt") else "json"
    reader = ExperimentReader if path.endswith(".extra-p") else all_readers[kind]
    experiment = reader().read_experiment(path)
    names = [parameter.name for parameter in experiment.parameters]
    result[path] = [
        [callpath.name, metric.name or "<default>", *(float(x) for _, x in sorted(zip(names, m.coordinate))), m.mean]
        for (callpath, metric), measurements in experiment.measurements.items() for m in measurements
    ]
print(json.dumps(result))
"""


@pytest.mark.corpus
@pytest.mark.peer
def test_public_files_give_the_means_that_extrap_gives(corpus, peer):
    others = ("mpi_data.csv", "input_11.JSON", "talpas_10_neg.txt")  # Extra-P refuses the two that lack points.
    paths = [path for path in (corpus / "extrap").rglob("*.*") if path.name not in others]
    printed = subprocess.run([peer / "python", "-c", MEANS_BY_PEER, *paths], check=True, capture_output=True).stdout
    assert len(paths) > 90
    for path in paths:
        values = defaultdict(list)
        for *key, value in as_rows(read_path(path)):
            values[tuple(key)].append(value)
        expected = {tuple(key): mean for *key, mean in json.loads(printed)[str(path)]}
        assert {key: np.mean(found) for key, found in values.items()} == pytest.approx(expected), path
