"""The console's files, and the headers that keep stored text from ever running in it."""

from functools import cache
from pathlib import Path

from fastapi import Response

from graphmem.errors import NotFound

STATIC = Path(__file__).with_name("static")

_MEDIA_TYPES = {  # not from `mimetypes`: on Windows that reads the registry, where a script may be plain text
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",  # so no string can become markup, whoever asks
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-cache",  # so that an upgrade shows at once
}


def respond_with(path: str, cached: str | None) -> Response:
    if not (file := _files().get(path)):
        raise NotFound("The console has no such file.")
    stat = file.stat()
    headers = {**_HEADERS, "ETag": f'"{stat.st_mtime_ns:x}-{stat.st_size:x}"'}
    if cached == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix], headers=headers)


@cache
def _files() -> dict[str, Path]:
    """A request picks from this list, so its path never reaches the disk."""
    return {file.relative_to(STATIC).as_posix(): file for file in STATIC.rglob("*") if file.suffix in _MEDIA_TYPES}
