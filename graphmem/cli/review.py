"""Defines the command `review`, with which the owner accepts or rejects proposals."""

import sys
from functools import partial
from typing import get_args

import click

from graphmem.cli.display import show
from graphmem.cli.session import Session, command
from graphmem.errors import InvalidInput
from graphmem.model.wire import every
from graphmem.review.model import Proposals, Settled, Verdict

_KEYS: dict[str, Verdict] = {"a": "accept", "r": "reject", "b": "keep_both"}


def review(session: Session, action: str | None, ids: tuple[str, ...], everything: bool, by: str | None) -> None:
    """Settle what waits for the owner. On a terminal, alone, it asks about each proposal; elsewhere it lists them."""
    with session.brain() as brain:
        theirs = [
            each for each in every(brain.list_proposals, lambda page: page.proposals) if by in (None, each.author)
        ]
        listed = Proposals(proposals=theirs, total=len(theirs))
        if action in (None, "list"):
            if action or session.as_json or not sys.stdin.isatty() or not listed.proposals:
                session.print(listed)
                return
            for proposal in listed.proposals:
                show(proposal)
                both = ", keep [b]oth" * (proposal.type == "conflict")
                ask = partial(click.prompt, type=click.Choice("arsb" if both else "ars"), show_choices=False)
                if verdict := _KEYS.get(ask(f"[a]ccept, [r]eject{both} or [s]kip", default="s")):
                    show(brain.settle_proposals([proposal.id], verdict))
            return

        if not (ids or everything or by):
            raise InvalidInput("Name the proposals: by their ids, --by AGENT, or --all.")
        chosen = list(ids) or [each.id for each in listed.proposals]
        verdict = next(each for each in get_args(Verdict) if each.replace("_", "-") == action)
        if chosen and verdict != "reject":
            summaries = "".join(f"  {each.summary}\n" for each in listed.proposals if each.id in chosen)
            session.confirm(f"{summaries}Accept {'this' if len(chosen) == 1 else f'these {len(chosen)}'}?")
        with session.progress.waiting("Settling"):
            settled = brain.settle_proposals(chosen, verdict) if chosen else Settled()
        session.print(settled)


COMMANDS = [
    command(
        "review",
        review,
        [
            click.Argument(["action"], required=False, type=click.Choice(["list", "accept", "reject", "keep-both"])),
            click.Argument(["ids"], nargs=-1),
            click.Option(["--all", "everything"], is_flag=True, help="Every proposal that waits."),
            click.Option(["--by"], metavar="AGENT", help="Those of one agent."),
        ],
    ),
]
