"""The brain holds a mask where a file holds a secret. Writing that file must not lose the secret."""

from collections.abc import Iterator

from graphmem.errors import InvalidInput
from graphmem.gate.secrets import MASK, find_secrets, mask_secrets
from graphmem.text.decoding import decode, encode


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
    """Each run of lines that holds secrets, as it is and as it is masked."""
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
