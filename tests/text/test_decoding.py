import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem.errors import InvalidInput
from graphmem.text.decoding import clean, decode, encode

CHINESE = "# 部署\n\n发布之前，先检查 redis 连接。\n"
WESTERN = "# Café\n\nMüller’s résumé — naïve, informação.\n"
SAVED = [
    ("utf-8", ""),
    ("gb18030", ""),
    *((codec, "\ufeff") for codec in ("utf-8", "utf-16-le", "utf-16-be", "gb18030")),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("codec", "bom"), SAVED)
@pytest.mark.parametrize("text", [CHINESE, WESTERN], ids=["zh", "west"])
def test_reads_and_writes_the_same_bytes(text, codec, bom, newline):
    data = (bom + text.replace("\n", newline)).encode(codec)
    read = decode(data)
    assert (read.text, read.newline) == (text, newline)
    assert encode(read.text, read.encoding, read.newline) == data


@pytest.mark.parametrize(
    "text", [WESTERN, "Müller", "informação geral", "Don’t deploy on Fridays.\n", "It’s fine", "It is 20°C\n", "José"]
)
def test_western_text_is_not_taken_for_chinese(text):
    assert decode(text.encode("cp1252")).text == text


@pytest.mark.parametrize("text", ["部署", "端口是 8443", "+1，同意楼上\n"])
def test_a_short_chinese_file_is_read(text):
    assert decode(text.encode("gb18030")).text == text


@pytest.mark.parametrize("text", ["| 50 | 0.637 (−0.003 to +0.004) |", "（`", "→→→ ±§¶", "# coding: cp1252\ncafé"])
def test_valid_utf8_is_never_read_as_something_else(text):
    assert decode(text.encode()).text == text


def test_one_chinese_line_in_a_long_english_file_is_read():
    text = "We deploy on Fridays.\n" * 40 + "发布之前，先检查连接。\n" + "We review on Mondays.\n" * 400
    assert decode(text.encode("gb18030")).text == text


def test_a_stray_nul_does_not_make_text_wide_or_binary():
    assert decode(b"hello\0 there, world!").text == "hello there, world!"
    assert decode(b"").text == ""


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (random.Random(1).randbytes(5000), "binary"),
        (bytes(64), "binary"),
        (CHINESE.encode()[:-2], "damaged"),
        (WESTERN.encode("utf-16-le"), "with a BOM"),
        (WESTERN.encode("utf-32"), "save it as UTF-8"),
        ("Привет, это наш новый дом".encode("cp1251"), "save it as UTF-8"),
    ],
    ids=["png", "noise", "zeros", "cut", "no-bom", "utf-32", "cyrillic"],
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
