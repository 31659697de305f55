"""Damaged Cube4 profiles, and those past a limit."""

import gzip
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import extrap_pipeline as ep
from extrap_pipeline.reader import Match
from extrap_readers.cube import CubeReader
from sample_profiles.cube_writer import CubeLayout, write_archive, write_run
from tests.readers.cube.archives import members_of
from tests.readers.profilers import assert_error_or_valid, column, damaged, detected, reduced, refusal

READER = CubeReader()
INDEX = b"CUBEX.INDEX" + struct.pack("<IHB", 1, 0, 1)
BOMB = zlib.compress(bytes(10_000_000))


def sound(file, layout=None):
    values = {"main": [1, 2], "main->f": [3, 4]}
    return write_run(file, values, processes=2, layout=layout, visits=values, min_time=values)


@pytest.fixture
def file(tmp_path):
    return sound(tmp_path / "profile.cubex")


@pytest.mark.parametrize(
    ("kept", "cause"), [(0, "empty"), (100, "cut short"), (530, "cut short"), (7_000, "cut short")]
)
def test_a_truncated_profile_is_claimed_and_explained(file, kept, cause):
    file.write_bytes(file.read_bytes()[:kept])
    assert detected(READER, file) >= Match.NAME
    assert cause in refusal(READER, file)


@pytest.mark.parametrize(
    ("member", "content"),
    [
        ("0.index", INDEX + struct.pack("<I", 2**32 - 1)),
        ("0.index", INDEX + struct.pack("<3I", 2, 0, 2**32 - 1)),
        ("0.index", INDEX + struct.pack("<3I", 2, 1, 1)),
        ("0.index", b""),
        ("0.data", b"CUBEX.DATA" + bytes(31)),
        ("0.data", b"ZCUBEX.DATA" + struct.pack("<Q", 2**60)),
        ("0.data", b"ZCUBEX.DATA" + struct.pack("<7Q", 2, 0, 0, 2**62, 16, 2**62, 2**62)),
        ("0.data", b"ZCUBEX.DATA" + struct.pack("<7Q", 2, 0, 0, len(BOMB), 16, 0, len(BOMB)) + BOMB),
        ("0.data", None),
    ],
    ids=range(9),
)
def test_a_damaged_metric_is_named_and_the_others_are_kept(file, member, content):
    write_archive(
        file, {name: data for name, data in (members_of(file) | {member: content}).items() if data is not None}
    )
    result = reduced(READER, file)
    assert column(result, "visits") == {"main": 1.5, "main->f": 3.5}
    assert "time" not in result.metrics
    assert "'time'" in result.damage[0]
    assert member in result.damage[0]


def test_a_profile_that_changes_while_it_is_read_is_not_stored(file, tmp_path, monkeypatch):
    read = CubeReader.read

    def read_and_rewrite(self, path, options):
        profile = read(self, path, options)
        write_run(path, {"main": 20, "main->f": 30, "main->new": 1}, processes=2, visits={"main": 1})
        return profile

    monkeypatch.setattr(CubeReader, "read", read_and_rewrite)
    with pytest.raises(ep.ExtrapError, match=r"still being written|Copy the file again"):
        ep.ingest(file, store=tmp_path / "store", jobs=1)


def _gzipped(piece, count):
    return gzip.compress(piece * 2**20, 9) * count  # a gzip file may be many members in a row


@pytest.mark.parametrize(
    ("anchor", "cause"),
    [
        (lambda: b'<!DOCTYPE cube [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><cube>&b;</cube>', "entities"),
        (
            lambda: b'<!DOCTYPE cube [<!ATTLIST a b CDATA "%b">]><cube>%b</cube>' % (b"x" * 10**5, b"<a/>" * 10**4),
            "<metrics>",
        ),
        (lambda: b"<cube>" + b"<a>" * 10**6, "nested more than"),
        (lambda: b"<cube><program>" + b"<cnode>" * 10**6 + b"</program><metrics/></cube>", "nested more than"),
        (lambda: _gzipped(b" ", 400), "unpacks to more than"),
        (lambda: _gzipped(b"<a/>", 20), "tags"),
    ],
    ids=["entities", "default attributes", "nesting", "nested calls", "unpacked size", "tags"],
)
def test_input_past_a_limit_is_refused_in_little_memory(file, anchor, cause):
    assert cause in refusal(READER, write_archive(file, members_of(file) | {"anchor.xml": anchor()}))


def test_a_gzipped_archive_past_the_limit_is_refused(file):
    file.write_bytes(_gzipped(b"\0", 400))
    assert "unpacks to more than" in refusal(READER, file)


@pytest.mark.parametrize(
    "layout", [CubeLayout(), CubeLayout(">", dense=True, compressed=True, gzipped_anchor=True)], ids=str
)
@pytest.mark.parametrize("member", [None, "0.index", "0.data", "anchor.xml"])
@given(data=st.data())
def test_damage_gives_an_error_or_a_result(tmp_path_factory, layout, member, data):
    file = sound(tmp_path_factory.getbasetemp() / "damaged.cubex", layout)
    if member is None:
        file.write_bytes(data.draw(damaged(file.read_bytes())))
    else:
        members = members_of(file)
        write_archive(file, members | {member: data.draw(damaged(members[member]))})
    assert_error_or_valid(READER, file)


def test_a_damaged_header_is_never_stepped_over(file):
    content = file.read_bytes()
    at = content.index(b"1.data")
    file.write_bytes(content[: at + 124] + b"xx" + content[at + 126 :])
    assert f"no tar header at byte {at:,}" in refusal(READER, file)


def test_a_huge_file_of_zeros_is_refused_unread(file):
    with file.open("wb") as stream:
        stream.truncate(10**11)
    assert "only zeros" in refusal(READER, file)
