"""The brain holds a mask where a file holds a secret. Writing that file must not lose the secret."""

from collections.abc import Iterator

from graphmem.errors import InvalidInput
from graphmem.gate.secrets import MASK, find_secrets, mask_secrets
from graphmem.text.decoding import decode, encode


def with_secrets_of(old: bytes, new: bytes) -> bytes | None:
    """`new`, with the real lines of `old` in place of the masked ones. None if one of those was changed or removed."""
    if old == new:
        return new
    try:
        before, after = decode(old).text, decode(new)
    except InvalidInput:
        return None if MASK.encode() in new else new
    padded, pieces, done = f"\n{after.text}\n", list[str](), 0
    for real, masked in _secret_lines(before):
        if (start := padded.find(f"\n{masked}\n", done)) < 0:
            return None
        pieces += [after.text[done:start], real]
        done = start + len(masked)
    if not pieces:
        return new
    text = "".join(pieces) + after.text[done:]
    return old if text == before else encode(text, after.encoding, after.newline) if _hides(text, after.text) else None


def _hides(real: str, masked: str) -> bool:
    """An edit may have taken away the label by which a secret is known, and the next sync would then store it."""
    return mask_secrets(real) == mask_secrets(masked)


def _secret_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each run of lines that holds secrets, as it is and as it is masked."""
    start, pieces, done = 0, list[str](), 0
    secrets, ended = find_secrets(text), f"{text}\n"
    for secret, following in zip(secrets, [*secrets[1:], None], strict=False):
        if not pieces:
            start = done = text.rfind("\n", 0, secret.start) + 1
        pieces += [text[done : secret.start], MASK]
        done, end = secret.end, ended.find("\n", secret.end)
        if not following or following.start > end:
            yield text[start:end], "".join(pieces) + text[done:end]
            pieces = []
