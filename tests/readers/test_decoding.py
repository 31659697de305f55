"""Bytes to text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import decode
from extrap_readers.decoding import head_text, read_text

TEXTS = ["p,time\n2,1", "p,time [µs]\n2,4.0 ± 0.1\n", "f,p\néé,12\n", "f,p\n€…x,1\n", "\x1b[1mgröße\x1b[0m 3\n"]
BEYOND_LATIN = ["f,p,t\nщюжд,1,2\n", "f,p\n计算,1\n", "| p │ t │\n├───┼───┤\n"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
CASES = [(text, encoding) for text in TEXTS + BEYOND_LATIN for encoding in UNICODE] + [(t, "cp1252") for t in TEXTS]


@pytest.mark.parametrize(("text", "encoding"), CASES)
def test_short_texts_keep_their_characters(tmp_path, text, encoding):
    (tmp_path / "t").write_bytes(data := text.encode(encoding))
    assert read_text(tmp_path / "t") == head_text(data) == text


def test_joined_files_lose_each_byte_order_mark(tmp_path):
    (tmp_path / "t").write_bytes("größe\r\n".encode("utf-8-sig") * 3)
    assert read_text(tmp_path / "t") == "größe\n" * 3


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\x1a\ufeff")))
def test_valid_utf8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode()) == text


@given(st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"+/v8"]), st.binary())
def test_any_bytes_give_text(mark, data):
    assert "\r" not in decode(mark + data)


def test_a_head_may_end_inside_a_character():
    assert head_text("größe,ö".encode("utf-8-sig")[:-1]).startswith("größe,")


@pytest.mark.parametrize("data", ["p,time\n2,1\n".encode("utf-16")[:-1], "p,time\n2,1\n".encode("utf-16-le")])
def test_utf16_that_is_cut_or_lacks_its_mark_is_named(tmp_path, data):
    (tmp_path / "t").write_bytes(data)
    with pytest.raises(InputError, match="UTF-16 text that is damaged or has no byte-order mark"):
        read_text(tmp_path / "t")
