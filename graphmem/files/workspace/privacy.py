"""Take secrets and private passages out of a file on its way into the brain, and put them back on the way out."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import Indel

from graphmem.errors import InvalidInput
from graphmem.files.private_passages import private_lines
from graphmem.files.workspace import marks
from graphmem.files.workspace.model import MARKDOWN, File, Passed
from graphmem.gate.secrets import MASK, find_secrets, mask_secrets
from graphmem.model.scopes import SHARED, Caller, parse_scope
from graphmem.text.decoding import decode, encode
from graphmem.text.host_files import is_personal
from graphmem.text.markdown.front_matter import is_public_note

_PERSONAL = "It is a personal file. `--scope private` takes it for you alone."
_CONFIDENTIAL = "It is marked as confidential. `private: false` in its front matter shares it."
_MOST_NAMED_RUNS = 20


@dataclass(frozen=True)
class _Run:
    """Private lines that follow one another, with the blank lines among and after them."""

    first: int  # its line in the file, from 1
    place: int  # how many public lines stand before it
    text: str


@dataclass(frozen=True)
class Screened:
    """A file split into its public and private text. `public` is None if nothing of it may be shared."""

    public: File | None
    private: str
    left_out: list[Passed]


def scope_of_file(caller: Caller, file: File) -> str:
    """Return the full name of the scope that a file asks for. An owner may name any agent's private scope."""
    asked = file.scope or SHARED
    return parse_scope(asked) if asked.startswith("agent:") else caller.scope(asked)


def mask_file(file: File) -> tuple[File, dict[str, int]]:
    """Mask the secrets in a file, its attachments and their paths. Also return how many each text held, by path."""
    counts: dict[str, int] = {}

    def masked(path: str, text: str) -> str:
        if not (found := find_secrets(text, under=path)):
            return text
        counts[mask_secrets(path)] = len(found)
        return mask_secrets(text, under=path)

    path, text, attachments = mask_secrets(file.path), masked(file.path, file.text), []
    for each in file.attachments:
        data = each.as_bytes()  # a script with Windows line ends comes as base64, and may hold a key all the same
        before = data.decode(errors="replace") if b"\0" not in data else ""
        after = masked(posixpath.join(posixpath.dirname(path), each.path), before)
        content = {} if after == before else {"content": after, "encoding": "text"}
        attachments.append(each.model_copy(update={"path": mask_secrets(each.path), **content}))
    was = file.was and file.was.model_copy(update={"path": mask_secrets(file.was.path)})
    return file.model_copy(update={"path": path, "text": text, "attachments": attachments, "was": was}), counts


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
    """Return the public text of a file, and the runs of private lines that were cut from it."""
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
    """Yield a report's line that names the private lines of a file, if it has any."""
    spans = [(run.first, run.first + run.text.rstrip().count("\n")) for run in runs]
    names = [f"{first}-{last}" if last > first else str(first) for first, last in spans[:_MOST_NAMED_RUNS]]
    if names:
        lines = ", ".join(names) + " and more" * (len(spans) > _MOST_NAMED_RUNS)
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


def with_secrets_of(old: bytes, new: bytes, path: str = "") -> bytes | None:
    """Return `new` with the real lines of `old` in place of the masked ones, or None if one was changed or removed."""
    if old == new:
        return new
    try:
        before, after = decode(old).text, decode(new)
    except InvalidInput:
        return None if MASK.encode() in new else new
    padded, pieces, done = f"\n{after.text}\n", list[str](), 0
    for real, masked in _secret_lines(before, path):
        # What an earlier version imported unmasked is still there as it is.
        held = masked if (start := padded.find(f"\n{masked}\n", done)) >= 0 else real
        if start < 0 and (start := padded.find(f"\n{real}\n", done)) < 0:
            return None
        pieces += [after.text[done:start], real]
        done = start + len(held)
    text = "".join(pieces) + after.text[done:]
    if _masks_a_line(before, text):
        return None
    if not pieces:
        return new
    # An edit may have taken away the label by which a secret is known, and the next sync would then store it.
    is_hidden = mask_secrets(text, path) == mask_secrets(after.text, path)
    return old if text == before else encode(text, after.encoding, after.newline) if is_hidden else None


def _masks_a_line(before: str, after: str) -> bool:
    """Return whether a mask would take the place of a value that was once taken for a secret, and is not today."""
    were, are = set(before.split("\n")), set(after.split("\n"))
    beginnings = tuple(line.partition(MASK)[0] for line in are - were if line.find(MASK) > 3)
    return any(line.startswith(beginnings) for line in were - are if MASK not in line)


def _secret_lines(text: str, path: str) -> Iterator[tuple[str, str]]:
    """Yield each run of lines that holds secrets, both as it is and as it is masked."""
    start, pieces, done = 0, list[str](), 0
    secrets, ended = find_secrets(text, path), f"{text}\n"
    for secret, following in zip(secrets, [*secrets[1:], None], strict=False):
        if not pieces:
            start = done = text.rfind("\n", 0, secret.start) + 1
        pieces += [text[done : secret.start], MASK]
        done, end = secret.end, ended.find("\n", secret.end)
        if not following or following.start > end:
            yield text[start:end], "".join(pieces) + text[done:end]
            pieces = []
