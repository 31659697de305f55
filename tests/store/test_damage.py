"""Damage to the files of a store is named, and is never used."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import extrap_pipeline as ep
from extrap_pipeline.core.settings import View
from extrap_pipeline.store import Store, files
from extrap_pipeline.store.views import read_rows
from sample_profiles.cube_writer import write_run
from tests.experiments import write_runs


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ep.run(write_runs(tmp_path / "runs"), store=tmp_path / "extrap-store")
    return tmp_path / "extrap-store"


def flip(file, position, bit=0):
    content = bytearray(file.read_bytes())
    content[position] ^= 1 << bit
    file.write_bytes(content)


@pytest.mark.parametrize("pattern", ["measurements/*", "trees/*"])
def test_a_flipped_bit_is_found_in_every_byte_of_a_file(store, pattern):
    file = min(store.glob(pattern))
    files.verify(file)
    for position in range(file.stat().st_size):
        flip(file, position, position % 8)
        with pytest.raises(files.DamagedFileError):
            files.verify(file)
        flip(file, position, position % 8)


def test_a_flipped_bit_never_changes_the_rows_of_a_query(store):
    def values():
        rows = read_rows(Store.open(store), View(), ["time"])
        return rows.paths.take(rows.callpath).text().to_pylist(), rows.table().to_pydict()

    for file in sorted((store / "measurements").iterdir())[1:]:
        file.unlink()
    (file,), sound, refused = (store / "measurements").iterdir(), values(), 0
    for position in range(0, file.stat().st_size, 3):
        flip(file, position, position % 8)
        try:
            assert values() == sound, position
        except ep.StoreError:
            refused += 1
        flip(file, position, position % 8)
    assert refused > 100


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: flip(file, 40)])
def test_damage_is_found_without_the_list_of_checksums(store, cli, harm):
    file = min((store / "measurements").iterdir())
    harm(store / "checksums.json")
    flip(file, 30)
    assert file.name in cli("status", "--verify", code=2).out
    cli("ingest", "runs")  # lists the footers again
    assert [Path(damage.file).name for damage in ep.status(verify=True).damage] == [file.name]


def test_a_damaged_tree_is_named_and_made_again_from_the_rows(store, cli):
    before, names = (ep.measurements(), ep.show()), sorted((store / "trees").iterdir())
    for tree in names:
        flip(tree, 30)
    assert "trees" in cli("rank", code=2).err
    assert [damage.remedy[:9] for damage in ep.status(verify=True).damage] == ["Delete it"] * len(names)
    shutil.rmtree(store / "trees")
    for _ in range(2):
        pd.testing.assert_frame_equal(ep.measurements(), before[0])
        pd.testing.assert_frame_equal(ep.show(), before[1])
        assert not ep.model().refitted
    assert list((store / "trees").iterdir())
    cli("status", "--verify")


def test_a_file_that_is_replaced_during_a_query_is_not_mixed_with_the_old_one(store, tmp_path):
    opened = Store.open(store)
    read_rows(opened, View(), ["time"])
    write_run(tmp_path / "runs" / "mm.p2.r1", {"main": 1, "main->other": 5}, processes=2)
    ep.ingest(tmp_path / "runs", store=store)
    with pytest.raises(ep.StoreError, match="Run the command again"):
        read_rows(opened, View(), ["time"])


def test_a_footer_that_still_parses_is_named_and_never_used(store, cli):
    file = min((store / "measurements").iterdir())
    flip(file, file.read_bytes().index(b'"points": [[') + len(b'"points": [['), 1)
    assert file.name in cli("status", "--verify", code=2).out
    assert "footer does not match" in cli("model", code=2).err


def test_damage_to_a_footer_outlasts_a_change_of_the_store(store, cli):
    """Nothing but the list of checksums covers the name of the program that wrote a file."""
    file = min((store / "measurements").iterdir())
    flip(file, file.read_bytes().index(b"parquet-cpp-arrow"))
    assert file.name in cli("measurements", code=2).err
    cli("remove", "mm.p8.r1")
    assert [Path(damage.file).name for damage in ep.status(verify=True).damage] == [file.name]


def test_a_copied_file_is_named_and_counts_once(store, cli):
    before, file = ep.measurements(), min((store / "measurements").iterdir())
    copy = shutil.copy(file, file.with_name("a copy.parquet"))
    (damage,) = ep.status(verify=True).damage
    assert (damage.file, file.name in damage.cause) == (str(copy.relative_to(store.parent)), True)
    assert "a copy.parquet" in cli("run", "runs").err
    pd.testing.assert_frame_equal(ep.measurements(), before)
    assert len(ep.status(verify=True).damage) == 1


@pytest.mark.parametrize(
    ("name", "position"),
    [("models/models.parquet", 30), ("runs.parquet", 30), ("catalog.json", 0), ("checksums.json", 20)],
)
def test_what_is_derived_is_named_and_made_again(store, cli, name, position):
    before = ep.show()
    flip(store / name, position)
    assert name in cli("status", "--verify", code=2).out
    assert ep.run("runs").model.refitted == name.startswith("models")
    cli("status", "--verify")
    pd.testing.assert_frame_equal(ep.show(), before)
