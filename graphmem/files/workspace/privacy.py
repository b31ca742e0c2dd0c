"""What a file keeps from other agents: cutting it out on the way in, and putting it back on the way out."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import Indel

from graphmem.errors import InvalidInput
from graphmem.files.private_passages import private_lines
from graphmem.files.workspace import marks
from graphmem.files.workspace.files import MARKDOWN, File, Passed
from graphmem.text.decoding import decode, encode
from graphmem.text.front_matter import is_public_note
from graphmem.text.host_files import is_personal

_PERSONAL = "It is a personal file. `--scope private` takes it for you alone."
_CONFIDENTIAL = "It is marked as confidential. `private: false` in its front matter shares it."
_MOST_NAMED = 20


@dataclass(frozen=True)
class _Run:
    """Private lines that follow one another, with the blank lines among and after them."""

    first: int  # its line in the file, from 1
    place: int  # how many public lines stand before it
    text: str


@dataclass(frozen=True)
class Screened:
    """A file, split. `public` is None if nothing of it may be shared."""

    public: File | None
    private: str
    left_out: list[Passed]


def screen(file: File) -> Screened:
    """Split a file that is to be shared into what other agents may read and what they may not."""
    if file.withhold:
        return Screened(None, "", [])
    if file.withhold is False or marks.is_definitions(file.text):
        return Screened(file, "", [])
    if is_personal(file.path) and not is_public_note(file.text):
        return Screened(None, file.text, [Passed(path=file.path, cause=_PERSONAL)])
    text, runs = _split(file.path, file.text)
    if runs and not text.strip():
        return Screened(None, file.text, [Passed(path=file.path, cause=_CONFIDENTIAL)])

    left_out, attachments = list(_named(file.path, runs)), []
    for attachment in file.attachments:
        path = posixpath.join(posixpath.dirname(file.path), attachment.path)
        if is_personal(path):
            left_out.append(Passed(path=path, cause=_PERSONAL))
            continue
        public, cut = _split(path, _text(path, attachment.as_bytes()))
        left_out += _named(path, cut)
        attachments.append(attachment.model_copy(update={"content": public, "encoding": "text"}) if cut else attachment)
    shared = file.model_copy(update={"text": text, "quirks": "" if runs else file.quirks, "attachments": attachments})
    return Screened(shared, "".join(run.text for run in runs), left_out)


def public_text(text: str) -> str:
    """Return a Markdown text without its private passages."""
    return _split(MARKDOWN[0], text)[0]


def public_bytes(path: str, data: bytes) -> bytes:
    """Return a file as the brain holds it: without its private passages."""
    public, runs = _split(path, _text(path, data))
    if not runs:
        return data
    file = decode(data)
    return encode(public, file.encoding, file.newline)


def with_private_of(path: str, old: bytes, new: bytes) -> bytes | None:
    """Put the private passages of `old` back into `new`. Return None if they would not be private there."""
    public, runs = _split(path, _text(path, old))
    if not runs or old == new:
        return new
    if (text := _text(path, new)) == public:
        return old
    before, after = _lines(public), _lines(text)
    moved = {len(before): len(after)}  # a run stays above the line that followed it, or above what replaced that
    for step in Indel.opcodes(before, after):
        for offset, place in enumerate(range(step.src_start, step.src_end)):
            moved[place] = step.dest_start + offset * (step.tag == "equal")

    merged, done = list[str](), 0
    for run in (each for each in runs if each.text.strip() not in text):
        merged += after[done : (done := moved[run.place])]
        if merged and not merged[-1].endswith("\n"):
            merged.append("\n")
        if done and after[done - 1].strip() and not (run.place and before[run.place - 1].strip()):
            merged.append("\n")
        merged.append(run.text)
    whole, file = "".join([*merged, *after[done:]]), decode(old)
    is_sound = public_text(whole).split() == public_text(text).split()
    return encode(whole, file.encoding, file.newline) if is_sound else None


def _split(path: str, text: str) -> tuple[str, list[_Run]]:
    private = {number for lines in private_lines(text) for number in lines} if _is_markdown(path) else set()
    if not private:
        return text, []
    lines = _lines(text)
    after_gap = True  # a run takes the blank lines after it only if one is left to part its neighbours
    for number, line in enumerate(lines, 1):
        if not line.strip() and number - 1 in private and after_gap:
            private.add(number)
        elif number not in private:
            after_gap = not line.strip()
    public, runs = list[str](), list[_Run]()
    for is_private, group in groupby(enumerate(lines, 1), key=lambda each: each[0] in private):
        numbered = dict(group)
        if is_private:
            runs.append(_Run(min(numbered), len(public), "".join(numbered.values())))
        else:
            public += numbered.values()
    return "".join(public), runs


def _named(path: str, runs: list[_Run]) -> Iterator[Passed]:
    spans = [(run.first, run.first + run.text.rstrip().count("\n")) for run in runs]
    names = [f"{first}-{last}" if last > first else str(first) for first, last in spans[:_MOST_NAMED]]
    if names:
        lines = ", ".join(names) + " and more" * (len(spans) > _MOST_NAMED)
        subject = f"Line {lines} is" if lines.isdigit() else f"Lines {lines} are"
        yield Passed(path=path, cause=f"{subject} private. `private: false` in the front matter shares the whole file.")


def _is_markdown(path: str) -> bool:
    return path.lower().endswith(MARKDOWN)


def _text(path: str, data: bytes) -> str:
    """Return the text of a Markdown file, and an empty one for any other file."""
    try:
        return decode(data).text if _is_markdown(path) else ""
    except InvalidInput:
        return ""


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [*(f"{line}\n" for line in ended), *filter(None, [last])]
