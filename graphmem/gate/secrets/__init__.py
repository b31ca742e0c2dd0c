"""Finding and masking credentials, with our own detectors and a catalog. A secret's value is never kept or logged."""

from graphmem.gate.secrets.catalog import listed_keys, warm_up
from graphmem.text.secrets import MASK, Secret, find, mask

__all__ = ["MASK", "Secret", "find_secrets", "mask_secrets", "warm_up"]


def find_secrets(text: str, under: str = "") -> list[Secret]:
    """Return the secrets of a text, in order. `under` is its slug or title, such as `grafana-password`."""
    return find(text, listed_keys, under)


def mask_secrets(text: str, under: str = "") -> str:
    """Return the text with each secret replaced by `MASK`, so that `find_secrets` finds nothing in it."""
    return mask(text, listed_keys, under)
