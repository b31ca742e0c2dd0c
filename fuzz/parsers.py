"""Atheris on every parser. An input's first byte chooses the promise that the rest is held to.

python -m fuzz.parsers CORPUS_FOLDER -max_total_time=120

Each distinct finding is printed and the run goes on. Once mended, it belongs in tests/text/.
"""

import sys
import traceback
from pathlib import Path

import atheris

from fuzz.shapes import SHAPES, shaped

PARSERS = ["graphmem.text", "graphmem.files.importers", "graphmem.hosts.wiring", "graphmem.text.host_notes"]
# Regular expressions give the fuzzer no coverage to go by, so it is told their words.
WORDS = (
    *(part for parts in SHAPES.values() for part in parts if 0 < len(part) <= 20),
    *("---\n", "\n\n", "\n- ", "```\n", "~~~\n", "    ", "\t", "<!--", "-->", "<br>", "]]", "../", "\\", ".md", "&#0;"),
    *("## Gene: ", "**SIGNALS**: ", "**REQUIRES**: ", "AVOID: ", "<!-- timeline -->\n", "2026-03-01", "3月5日", "%00"),
    *(
        "title: ",
        "tags: ",
        "memory:\n",
        "null",
        "1e999",
        '"\\ud800"',
        "\x1b[32m",
        "\u2028",
        "\x85",
        "\ufeff",
        "：",
        "、",
        "İ",
        "²",
    ),
)

with atheris.instrument_imports(include=PARSERS):
    from fuzz.promises import PROMISES

NAMES = sorted(PROMISES)
found: set[tuple[object, ...]] = set()


def hold(data: bytes) -> None:
    name = NAMES[data[0] % len(NAMES)] if data else NAMES[0]
    try:
        PROMISES[name](data[1:])
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        if (finding := (name, type(error).__name__, place.filename, place.lineno)) not in found:
            found.add(finding)
            print("FOUND", *finding, data[1:], flush=True)


def seed(corpus: Path) -> Path:
    """Returns the dictionary."""
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for first in range(len(NAMES)):
            for number, shape in enumerate(SHAPES):
                (corpus / f"seed-{first}-{number}").write_bytes(bytes([first]) + shaped(shape, 100).encode())
    lines = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
    (dictionary := corpus.with_suffix(".dict")).write_text("".join(f'"{line}"\n' for line in lines))
    return dictionary


if __name__ == "__main__":
    atheris.Setup([*sys.argv, f"-dict={seed(Path(sys.argv[1]))}", "-max_len=600", "-timeout=60"], hold)
    atheris.Fuzz()
