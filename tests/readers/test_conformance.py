"""What every reader must do. A reader without a sample here fails."""

import gzip
import json
import marshal
import os
import shutil

import pandas as pd
import pytest
from hypothesis import given, settings

import extrap_pipeline as ep
from extrap_pipeline.core.settings import IngestSettings
from extrap_pipeline.ingest import plugins
from extrap_pipeline.ingest.inputs import Input
from extrap_pipeline.ingest.staging import StagingTask, prepare
from extrap_pipeline.reader import HEAD_BYTES, ReadOptions
from sample_profiles import make_text
from sample_profiles.cube_writer import write_run
from tests.experiments import snapshot
from tests.readers import test_benchmark_tools as tools
from tests.readers import test_everyday_profilers as everyday
from tests.readers import test_folded, test_nsight, test_tau
from tests.readers.caliper import test_text
from tests.readers.caliper.test_profiles import SPOT, SPOT_TIMES
from tests.readers.cube.test_version3 import DOCUMENT
from tests.readers.hpctoolkit.test_databases import SUMS, TIME, version4
from tests.readers.logs_of_tools import LOGS
from tests.readers.profilers import damaged, detected

HEAT = {path: sum(points[64]) / 3 for path, points in make_text.runs().items()}
TEXTS = {
    "long.csv": "table",
    "wide.tsv": "table",
    "aligned.txt": "table",
    "long.xlsx": "table",
    "long.parquet": "table",
    "extrap.txt": "extrap-text",
    "extrap.json": "extrap-json",
    "extrap-legacy.json": "extrap-json",
    "extrap.jsonl": "jsonl",
    "talpas.txt": "talpas",
    "heat.extra-p": "extrap-experiment",
    "google.csv": "google-benchmark",
    "google.json": "google-benchmark",
    "hyperfine.csv": "hyperfine",
    "hyperfine.json": "hyperfine",
    "pytest.json": "pytest-benchmark",
    "rows.json": "table",
}
MAIN = "__libc_start_call_main->main"
# Files of one run. What the real tools recorded is held against `perf report`, `callgrind_annotate` and gprof's text.
SINGLE_RUNS = {
    **{name: ("log", times) for name, (_, times) in LOGS.items()},
    "distinct.gprof": ("log", {"contains": 0.1, "scramble": 0}),
    "distinct.perf": ("perf", {f"{MAIN}->contains": 0.03, f"{MAIN}->scramble": 0.005}),
    "distinct.callgrind": ("callgrind", {"contains": 60_700, "scramble": 351_000}),
    "app.prof": ("cprofile", everyday.STATS_TIMES),
    "report.sqlite": ("nsight", test_nsight.HOST_TIMES | test_nsight.GPU_TIMES),
}
METRICS = {"database": TIME, "stacks.folded": "samples", "distinct.callgrind": "instructions"}
# sample: (its reader, the mean exclusive times at the largest point)
SAMPLES = {
    **{name: (reader, HEAT) for name, reader in TEXTS.items()},
    **dict.fromkeys(("google.csv", "google.json"), ("google-benchmark", {"BM_fill": 192})),
    **dict.fromkeys(("hyperfine.csv", "hyperfine.json"), ("hyperfine", {"./work -O8 {p}": 8})),
    "pytest.json": ("pytest-benchmark", {"t.py::test_fill": 192}),
    "rows.json": ("table", {"fill": 192}),
    **SINGLE_RUNS,
    "profile.cubex": ("cube", {"main": 1, "main->solve": 3}),
    "epitome.cube.gz": ("cube3", {"größe": 4, "größe->MPI_Recv": 2}),
    "spot.cali": ("caliper", SPOT_TIMES),
    "records.json": ("caliper", test_text.RECORD_TIMES),
    "report.out": ("caliper", test_text.TIMES),
    "stacks.folded": ("folded", test_folded.SAMPLES),
    "tau": ("tau", test_tau.TIMES),
    "database": ("hpctoolkit", {path: total / 4 for path, total in SUMS.items()}),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, samples):
    folder = shutil.copytree(samples / "text", tmp_path_factory.mktemp("all") / "samples")
    make_text.write_containers(folder)
    write_run(folder / "profile.cubex", {"main": 1, "main->solve": [4, 0, 0, 8]}, processes=4)
    (folder / "epitome.cube.gz").write_bytes(gzip.compress(DOCUMENT.encode()))
    (folder / "spot.cali").write_bytes(SPOT.encode())
    (folder / "records.json").write_text(json.dumps(test_text.RECORDS))
    (folder / "report.out").write_text(test_text.INCLUSIVE)
    (folder / "stacks.folded").write_text(test_folded.PY_SPY)
    test_tau.write_run(folder / "tau")
    (folder / "pytest.json").write_text(tools.PYTEST_JSON)
    (folder / "rows.json").write_text(json.dumps([{"function": "fill", "p": p, "time": 3 * p} for p in (8, 64)]))
    (folder / "google.csv").write_text(tools.GOOGLE_CSV)
    (folder / "google.json").write_text(tools.GOOGLE_JSON)
    (folder / "hyperfine.csv").write_text(tools.HYPERFINE_CSV)
    (folder / "hyperfine.json").write_text(tools.HYPERFINE_JSON)
    version4(folder / "database")
    shutil.copytree(everyday.RECORDED, folder, dirs_exist_ok=True)
    for name, (text, _) in LOGS.items():
        (folder / name).write_text(text)
    (folder / "app.prof").write_bytes(marshal.dumps(everyday.STATS))
    test_nsight.write_step(folder / "report.sqlite")
    return folder


def test_each_reader_has_a_sample():
    assert {reader for reader, _ in SAMPLES.values()} == set(plugins.detectable())


def test_the_text_samples_are_what_their_script_writes(tmp_path, samples):
    make_text.write_texts(tmp_path)
    assert snapshot(tmp_path).items() <= snapshot(samples / "text").items()


@pytest.mark.parametrize("name", SAMPLES)
def test_content_decides_and_values_are_right(folder, tmp_path, name):
    (reader, expected), store = SAMPLES[name], tmp_path / "store"
    path = (shutil.copytree if (folder / name).is_dir() else shutil.copy)(folder / name, tmp_path / "meaningless")
    options = {"store": store, "param": None if name in TEXTS else {"p": 64}}
    assert ep.ingest(path, **options).contents.readers == [reader]
    reduce = "sum" if reader == "nsight" else "mean"
    rows = ep.measurements(store=store, metric=METRICS.get(name, "time"), where="p=64", reduce=reduce)
    if name in SINGLE_RUNS:  # Their callers without a cost of their own are not listed above.
        rows = rows[(rows.value != 0) | rows.callpath.isin(expected)]
    assert rows.groupby("callpath", observed=True).value.mean().to_dict() == pytest.approx(expected)
    assert ep.ingest(path, **options).added == 0


@pytest.mark.parametrize("name", [name for name in SAMPLES if name not in ("database", "tau")])
def test_an_empty_file_is_named(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(ep.ExtrapError, match=name):
        ep.ingest(tmp_path / name, store=tmp_path / "store", reader=SAMPLES[name][0])
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("name", [*TEXTS, *SINGLE_RUNS])
def test_damage_gives_an_error_or_a_result(folder, tmp_path, name):
    reader, path = SAMPLES[name][0], tmp_path / name

    @settings(max_examples=40)
    @given(damaged((folder / name).read_bytes()))
    def attempt(content):
        path.write_bytes(content)
        detected(plugins.named(reader), path)
        try:  # Unlike ingest, this lets a reader's own fault through.
            _, rows = prepare(StagingTask(Input(path, (path,), reader), IngestSettings(), None, (), None))
            message = name if len(rows.callpath) else "no rows"
        except ep.ExtrapError as error:
            message = str(error)
        assert name in message

    attempt()


def test_an_unknown_format_lists_the_known_ones(cli, tmp_path):
    (tmp_path / "picture.bin").write_bytes(bytes(range(256)))
    message = cli("ingest", "picture.bin", code=2).err
    assert all(name in message for name in plugins.detectable())


@pytest.mark.corpus
def test_each_library_and_operation_gets_a_model(cli, corpus):
    table = pd.read_csv(corpus / "extrap" / "mpi_data.csv")
    cli("run", corpus / "extrap" / "mpi_data.csv")
    paths = [row["callpath"] for row in cli("show", "--format", "json").rows]
    assert sorted(paths) == sorted(set(table.mpi + "->" + table.variable))


@pytest.mark.corpus
def test_every_public_input_goes_to_a_ranking(corpus, tmp_path):
    series = [path for path in (corpus / "extrap").rglob("*") if path.is_file()]
    series += [path for path in (corpus / "cube/series/extrap").iterdir() if "negative" not in path.name]
    single = [*(corpus / "cube/single").iterdir(), *corpus.glob("hpctoolkit/*.d"), corpus / "caliper/lulesh-json"]
    assert len(series) > 50
    for k, path in enumerate(series + single):
        own = {"p": 4} if path in single and path.name != "lulesh-json" else None
        result = ep.run(path, store=tmp_path / str(k), param=own, jobs=1)
        assert (len(result.ranking) > 0, result.ingest.skipped) == (True, []), path


def test_names_typed_in_two_ways_are_pointed_out(cli, tmp_path):
    (tmp_path / "t.csv").write_text("function,p,time [s]\n,,s\nsolve,2,1\nSolve.,4,2\nio,4,2\n")
    assert "kept apart: 'Solve.', 'solve'" in " ".join(cli("ingest", "t.csv").err.split())
    assert ep.status().contents.metrics == {"time": "s"}


def test_an_empty_file_of_no_format_is_called_empty(cli, tmp_path):
    (tmp_path / "runs.txt").touch()
    assert "empty" in cli("ingest", "runs.txt", code=2).err


@pytest.mark.parametrize(
    "name", ["md.log", "distinct.perf", "distinct.callgrind", "app.prof", "pytest.json", "rows.json"]
)
def test_a_file_past_the_limit_is_refused_unread(folder, tmp_path, name):
    (path := tmp_path / name).write_bytes((folder / name).read_bytes().ljust(HEAD_BYTES))
    os.truncate(path, 5 << 30)  # The rest is a hole, which takes no room.
    with pytest.raises(ep.ExtrapError, match="iB, the limit"):
        plugins.named(SAMPLES[name][0]).read(path, ReadOptions())
