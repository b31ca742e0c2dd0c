import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem.errors import InvalidInput
from graphmem.text.decoding import clean, decode, encode

CHINESE = "# 部署\n\n发布之前，先检查 redis 连接。\n"
WESTERN = "# Café\n\nMüller’s résumé — naïve, informação.\n"
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "gb18030"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("codec", UNICODE)
@pytest.mark.parametrize("text", [CHINESE, WESTERN], ids=["zh", "west"])
def test_reads_and_writes_the_same_bytes(text, codec, bom, newline):
    data = (bom + text.replace("\n", newline)).encode(codec)
    read = decode(data)
    assert (read.text, read.newline) == (text, newline)
    assert encode(read.text, read.encoding, read.newline) == data


@pytest.mark.parametrize("text", [WESTERN, "Müller", "informação geral", "It’s fine"])
def test_western_text_is_not_taken_for_chinese(text):
    assert decode(text.encode("cp1252")).text == text


def test_a_stray_nul_does_not_make_text_wide_or_binary():
    assert decode(b"hello\0 there, world!").text == "hello there, world!"
    assert decode(b"").text == ""


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (random.Random(1).randbytes(5000), "binary"),
        (bytes(64), "binary"),
        (CHINESE.encode()[:-2], "damaged utf-8"),
        ("Привет, это наш новый дом".encode("cp1251"), "Save it as UTF-8"),
    ],
    ids=["png", "noise", "zeros", "cut", "cyrillic"],
)
def test_refuses_what_it_would_misread(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        decode(data)


def test_text_that_outgrew_its_encoding_is_written_as_utf8():
    assert encode("部署\n", "cp1252", "\r\n") == "部署\r\n".encode()


def test_clean_changes_only_what_cannot_be_stored():
    assert clean("\ufeffa\0b\ud800 Ａ\u00a0\r\nc\rd\t ") == "ab\ufffd Ａ\u00a0\nc\nd\t "


@settings(derandomize=True, deadline=None)
@given(st.text("a\0\r\n\ufeff\ud83d\ude00"))
def test_clean_text_is_storable_and_stays_as_it_is(text):
    assert clean(clean(text)).encode() == clean(text).encode()
