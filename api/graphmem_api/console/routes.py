"""What a browser may ask for before it has a token. The files hold nothing of any brain."""

from typing import Annotated

from fastapi import APIRouter, Body, Header, Response

from graphmem.agents.replies import SignedIn, SignedOut
from graphmem.agents.sign_in import sign_in, sign_out
from graphmem.brain import Brain
from graphmem_api.console.files import respond_with
from graphmem_api.problems import DOCUMENTED

Secret = Annotated[str, Body(embed=True, max_length=200)]
Cached = Annotated[str | None, Header(alias="If-None-Match")]


def console_router(brain: Brain) -> APIRouter:
    routes = APIRouter(tags=["console"])

    @routes.get("/", include_in_schema=False)
    def console(cached: Cached = None) -> Response:
        return respond_with("index.html", cached)

    @routes.get("/console/{path:path}", include_in_schema=False)
    def console_file(path: str, cached: Cached = None) -> Response:
        return respond_with(path, cached)

    @routes.post(sign_in.path, name="sign_in", operation_id="sign_in", responses=DOCUMENTED)
    def enter(code: Secret) -> SignedIn:
        """Trade a code from `new_sign_in_code`, once, for a token that lasts a week."""
        return brain.perform(sign_in, {"code": code})

    @routes.post(sign_out.path, name="sign_out", operation_id="sign_out", responses=DOCUMENTED)
    def leave(token: Secret) -> SignedOut:
        """End a token that `sign_in` gave."""
        return brain.perform(sign_out, {"token": token})

    return routes
