"""Serves a machine that has no token yet: it gets the host kit, and a token in return for its invitation."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from graphmem.agents.replies import NewAgent
from graphmem.brain import Brain
from graphmem.hosts.kit import build_kit
from graphmem.text.decoding import clean
from graphmem_api.problems import DOCUMENTED


def joining_router(brain: Brain) -> APIRouter:
    """Make the routes that another machine uses to join."""
    routes = APIRouter(tags=["invitations"])

    @routes.get("/kit.pyz", operation_id="kit", response_class=Response)
    def kit() -> Response:
        """The host kit, a zipapp that needs only Python. It holds nothing of this brain."""
        return Response(build_kit(), media_type="application/zip")

    @routes.post("/v1/join", operation_id="join", responses=DOCUMENTED)
    def join(code: Annotated[str, Body(embed=True, max_length=200)]) -> NewAgent:
        """Trade an invitation's code for the agent's token, once."""
        return brain.accept_invitation(clean(code))

    return routes
