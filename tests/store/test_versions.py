"""What any release has stored opens whole, also read-only, and is migrated without loss when it is changed.

The fixtures were written once, by the release that they are named after. They must never be written again.
"""

import itertools
import json
import shutil
from contextlib import suppress
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import extrap_pipeline as ep
from tests.experiments import snapshot, write_series
from tests.store.failures import Killed, failing_from

FIXTURES = Path(__file__).parent
KEYS = ["metric", "callpath", "param_p", "repetition"]
STORES = {  # the folder: its runs, and the file and the point of the predictions that its release made
    "format-1/store": (18, "format-1/predictions.json", 16384),
    "format-2/store": (12, "format-2/predictions.json", 16384),
    "release-2/store": (12, "release-2/predictions.json", 4096),
    "release-2/inclusive-store": (12, "release-2/inclusive-predictions.json", 4096),
    "release-2/study/night=2026-03-05": (15, "release-2/study-predictions.json", 4096),
    "format-3/store": (6, "format-3/predictions.json", 16384),
}
OLDER_FORMATS = [name for name in STORES if not name.startswith("format-3")]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Makes a fixture the default store."""
    monkeypatch.chdir(tmp_path)

    def make(name):
        shutil.rmtree(tmp_path / "extrap-store", ignore_errors=True)
        return shutil.copytree(FIXTURES / name, tmp_path / "extrap-store")

    return make


def marked(store):
    return json.loads((store / "extrap-store.json").read_text())["format_version"]


def stored_rows(store, columns="*"):
    files = duckdb.read_parquet(f"{store}/measurements/*.parquet", hive_partitioning=False)
    return files.order(", ".join(KEYS)).select(columns).df()


def assert_predicts_as_it_did(name):
    _, file, p = STORES[name]
    promised = pd.DataFrame(json.loads((FIXTURES / file).read_text()))
    found = ep.predict({"p": p}, metric=sorted(set(promised.get("metric", ["time"]))))
    pd.testing.assert_frame_equal(found[promised.columns], promised, rtol=1e-9)


def assert_whole(name):
    state = ep.status(verify=True)
    assert (state.damage, state.contents.runs, state.models["current"]) == ([], STORES[name][0], True)
    stored = stored_rows(FIXTURES / name, ", ".join([*KEYS, "value"]))
    rows = ep.measurements(reduce="mean").merge(stored, on=KEYS)
    assert len(rows) == len(stored)
    assert rows["value_x"].tolist() == rows["value_y"].tolist()
    assert_predicts_as_it_did(name)


@pytest.mark.parametrize("name", STORES)
def test_an_old_store_opens_whole_without_write_access(copy, cli, forbid, name):
    store = copy(name)
    forbid(store, *(path for path in store.rglob("*")), mode=0o555)
    assert_whole(name)
    for query in (["rank"], ["show", "--detail"], ["check", "--expect", "*=O(p^3)"], ["report", "--out", "r.html"]):
        cli(*query)
    assert "Cannot write" in cli("model", code=2).err
    assert snapshot(store) == snapshot(FIXTURES / name)


@pytest.mark.parametrize("name", OLDER_FORMATS)
def test_a_migration_keeps_every_value_and_the_old_models(copy, cli, name):
    store, before = copy(name), stored_rows(FIXTURES / name)
    assert "format version 3" in cli("ingest", write_series("new.jsonl", {"new": lambda p: p}, scales=[512])).err
    assert marked(store) == ep.status().format_version == 3
    assert stored_rows(store)["node"].notna().all()  # DuckDB needs the same columns in all files
    ep.remove("new.jsonl")
    pd.testing.assert_frame_equal(stored_rows(store)[before.columns], before)
    assert "node" in pd.read_parquet(store / "models")
    assert_whole(name)
    assert ep.model(measure="mean").refitted


def test_a_command_that_fails_leaves_an_old_store_as_it_is(copy, cli):
    store = copy("format-1/store")
    cli("remove", "--where", "p=8", "--dry-run")
    cli("model", "--metric", "tiem", code=2)
    cli("ingest", write_series("other.jsonl", {"f": lambda n: n}, scales=[{"n": 1}, {"n": 2}]), code=2)
    assert snapshot(store) == snapshot(FIXTURES / "format-1/store")


def test_a_kill_at_each_step_of_a_migration_loses_nothing(copy):
    name = "release-2/study/night=2026-03-05"
    for step in itertools.count():
        store = copy(name)
        with failing_from(step, "replace", Killed()), suppress(Killed):
            ep.model(measure="mean")
            break
        files = {path: content for path, content in snapshot(store).items() if not path.startswith((".", "trees"))}
        assert marked(store) == 3 or files == snapshot(FIXTURES / name)
        assert ep.status(verify=True).damage == []
        if ep.status().models["settings"]["measure"] != "mean":
            assert_whole(name)
        ep.model(measure="mean")
        assert stored_rows(store)["node"].notna().all()
    assert step >= 6


@pytest.mark.parametrize("name", ["format-1/store", "release-2/store"])
@pytest.mark.parametrize("place", [b'"points": [[', b"PAR1" + b"." * 26])
def test_damage_to_an_old_file_is_found_and_not_migrated(copy, cli, name, place):
    store = copy(name)
    file = min((store / "measurements").iterdir())
    content = bytearray(file.read_bytes())
    content[content.index(place.rstrip(b".")) + len(place)] ^= 2
    file.write_bytes(content)
    assert [Path(damage.file).name for damage in ep.status(verify=True).damage] == [file.name]
    cli("remove", "plasma.p8.r1")
    assert (marked(store), file.read_bytes()) == (3, content)
    assert [Path(damage.file).name for damage in ep.status(verify=True).damage] == [file.name]


def test_damage_to_the_schema_of_format_1_is_an_error_and_no_crash(copy):
    """No checksum covers this footer."""
    file, *others = sorted((copy("format-1/store") / "measurements").iterdir())
    for other in others:
        other.unlink()
    content, sound = file.read_bytes(), ep.measurements(metric="time", reduce="mean")
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    for position in range(start, start + 50):
        file.write_bytes(content[:position] + bytes([content[position] ^ 4]) + content[position + 1 :])
        with suppress(ep.StoreError):
            pd.testing.assert_frame_equal(ep.measurements(metric="time", reduce="mean"), sound)


def changes(history):
    return {(row["callpath"], row["change"], row["store"][-10:]) for row in history if row["store"]}


def test_the_study_of_release_2_opens_without_write_access(copy, cli, forbid):
    study = copy("release-2/study")
    forbid(study, *study.rglob("*"), mode=0o555)
    state = ep.status(verify=True)
    assert (state.damage, len(state.parts)) == ([], 5)
    assert_predicts_as_it_did("release-2/study/night=2026-03-05")
    promised = json.loads((FIXTURES / "release-2" / "history.json").read_text())
    found = cli("history", "extrap-store", "--format", "json").rows
    assert changes(found) == changes(promised)


def test_the_study_of_release_2_goes_on_with_its_open_and_accepted_changes(copy, cli):
    """`io` became slower on 03-03, which was accepted. `halo` and `solve` became slower on 03-05, and still are."""
    copy("release-2/study")
    night = FIXTURES / "release-2" / "night-6.csv"
    lines = cli("run", night, "--label", "night=2026-03-06", "--compare", "night", code=1).out.splitlines()
    worse = [line for line in lines if line.startswith("main") and " worse " in line]
    assert sorted(line.split()[0] for line in worse) == ["main->halo", "main->solve"]
    assert all("2026-03-05" in line for line in worse)
    assert ep.status(verify=True).damage == []


def test_the_study_of_release_2_goes_on_though_its_old_nights_are_read_only(copy, cli, forbid):
    study = copy("release-2/study")
    forbid(*study.glob("night=*"), mode=0o555)
    night = FIXTURES / "release-2" / "night-6.csv"
    assert "2 regressions" in cli("run", night, "--label", "night=2026-03-06", "--compare", "night", code=1).out


@pytest.mark.parametrize("name", ["format-2/study", "format-3/study"])
def test_a_small_study_opens_whole(copy, cli, name):
    """Its two nights have the times `1 + 3p` and `1 + 6p`."""
    copy(name)
    assert [ep.show(label=f"night=2026-03-0{n}")["formula"][0] for n in (1, 2)] == ["1 + 3 * p", "1 + 6 * p"]
    third = write_series("times.jsonl", {"solve": lambda p: 1 + 6 * p})
    assert "2026-03-02" in cli("run", third, "--label", "night=2026-03-03", "--compare", "night", code=1).out
