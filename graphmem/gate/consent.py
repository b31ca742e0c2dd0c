"""Makes proposals.

What steers other agents changes only with the owner's consent, and until then the change is a proposal.
"""

import json

from graphmem.model.links import Link
from graphmem.model.nodes import PROPOSAL, Node, ProposalProps, Status, digest
from graphmem.model.scopes import Caller


def may_steer(caller: Caller, scope: str) -> bool:
    """Say whether the caller needs nobody's consent to change what steers agents in this scope."""
    return scope == caller.own_scope or caller.has_role("owner")


def propose_node(caller: Caller, node: Node, before: Node | None, why: str | None = None) -> Node[ProposalProps]:
    """Make the proposal for a change to a node. `why` tells the owner what makes a page steer agents."""
    action = "delete" if node.status == Status.DELETED else "change" if before and before.active else "add"
    asked = [node.address, node.version, node.name, node.text, node.props, node.status]
    props: ProposalProps = {"type": "change", "subject": digest(node.scope, node.key)}
    summary = f"{action} the {node.kind} {node.name}" + (f", which {why}" if why else "")
    return _proposal(caller, node.scope, summary, asked, node.flat(), props)


def propose_link(caller: Caller, source: Node, target: Node, link: Link, *, remove: bool) -> Node[ProposalProps]:
    """Make the proposal to add or to remove a link."""
    summary = f"{'remove' if remove else 'add'} the link {source.key} -{link.type}-> {target.key}"
    return _proposal(
        caller, link.scope, summary, [remove, link.flat()], link.flat(), {"type": "link", "remove": remove}
    )


def _proposal(
    caller: Caller, scope: str, summary: str, asked: object, body: object, props: ProposalProps
) -> Node[ProposalProps]:
    """Make a proposal that is keyed by what it asks.

    So asking twice gives one, and what the owner has read cannot be swapped.
    """
    key = digest(caller.name, json.dumps(asked, sort_keys=True))
    text = json.dumps(body, ensure_ascii=False)
    return Node(kind=PROPOSAL, scope=scope, key=key, name=summary, text=text, props=props)
