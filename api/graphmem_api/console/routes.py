"""Serves the console's files, and the routes by which a browser signs in and out. None of them needs a token.

The files hold nothing of any brain. Their headers keep stored text from ever running as a script.
"""

from functools import cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Header, Response

from graphmem.agents.replies import SignedIn, SignedOut
from graphmem.agents.sign_in import sign_in, sign_out
from graphmem.brain import Brain
from graphmem.errors import NotFound
from graphmem_api.problems import DOCUMENTED

Secret = Annotated[str, Body(embed=True, max_length=200)]
Cached = Annotated[str | None, Header(alias="If-None-Match")]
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


def console_router(brain: Brain) -> APIRouter:
    """Make the routes of the console's files, of signing in and of signing out."""
    routes = APIRouter(tags=["console"])

    @routes.get("/", include_in_schema=False)
    def console(cached: Cached = None) -> Response:
        return _file_response("index.html", cached)

    @routes.get("/console/{path:path}", include_in_schema=False)
    def console_file(path: str, cached: Cached = None) -> Response:
        return _file_response(path, cached)

    @routes.post(sign_in.path, name="sign_in", operation_id="sign_in", responses=DOCUMENTED)
    def enter(code: Secret) -> SignedIn:
        """Trade a code from `new_sign_in_code`, once, for a token that lasts a week."""
        return brain.perform(sign_in, {"code": code})

    @routes.post(sign_out.path, name="sign_out", operation_id="sign_out", responses=DOCUMENTED)
    def leave(token: Secret) -> SignedOut:
        """End a token that `sign_in` gave."""
        return brain.perform(sign_out, {"token": token})

    return routes


def _file_response(path: str, cached: str | None) -> Response:
    """Answer with a file of the console, or with 304 if the browser's copy is current."""
    if not (file := _files().get(path)):
        raise NotFound("The console has no such file.")
    stat = file.stat()
    headers = {**_HEADERS, "ETag": f'"{stat.st_mtime_ns:x}-{stat.st_size:x}"'}
    if cached == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix], headers=headers)


@cache
def _files() -> dict[str, Path]:
    """Map each URL path to its file. A request picks from this map, so its path never reaches the disk."""
    return {file.relative_to(STATIC).as_posix(): file for file in STATIC.rglob("*") if file.suffix in _MEDIA_TYPES}
