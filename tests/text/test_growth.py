"""What once grew faster than its input. Here the results are held to size; benchmarks/growth.py times them."""

import unicodedata

import pytest

from fuzz.promises import PROMISES
from fuzz.shapes import SHAPES, shaped
from graphmem.language.crystal.extraction import extract
from graphmem.language.crystal.rules import rules_in
from graphmem.text.markdown.document import read_document
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.guidelines import cut_guidelines
from graphmem.text.unicode import normalize


@pytest.mark.parametrize("name", PROMISES)
def test_each_promise_holds_for_each_shape(name):
    for shape in SHAPES:
        PROMISES[name](shaped(shape, 150).encode())


def test_a_chain_of_labels_ends():
    assert extract(shaped("labels", 30_000)).endswith("- push\n")


def test_what_is_repeated_with_each_part_is_kept_short():
    def longest(shape, parts):
        return max(map(len, parts(shaped(shape, 6000))))

    def guidelines(text):
        return [
            each.heading + each.text for each in cut_guidelines(read_document(f"---\nguidelines: true\n---\n{text}"))
        ]

    assert longest("a long lead over a list", guidelines) < 1500
    assert longest("a long heading over a list", guidelines) < 1500
    assert longest("a long heading over a list", rules_in) < 1500
    assert longest("labels", guidelines) < 1500
    page = read_document("---\ntitle: {0}\naliases: [{0}]\ntags: [{0}]\n---\n".format("x" * 5000))
    assert {len(page.title), len(*page.aliases), len(*page.tags)} == {1000}


@pytest.mark.parametrize("shape", ["YAML alias bomb", "YAML merge bomb"])
def test_a_bomb_gives_no_more_than_its_size(shape):
    assert len(str(split_front_matter(shaped(shape, 5000))[0])) < 50_000


def test_long_text_is_normalised_as_short_text_is():
    text = ("Cafe\u0301 ｶﾞ 한국어，" + "—" * 100 + "ﬁ ²\n") * 10
    for form in ("NFC", "NFKC", "NFKD"):
        assert normalize(form, text) == unicodedata.normalize(form, text)
