"""Turns a node that was made or edited by hand into the node that graphmem would have written."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from graphmem.core.checked_store import wrong_props
from graphmem.core.context import Context
from graphmem.core.kinds import Kinds
from graphmem.errors import InvalidInput
from graphmem.explore.editing import EDITABLE, as_text, from_text
from graphmem.gate.secrets import mask_secrets
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.names import node_key, parse_slug
from graphmem.model.nodes import FIELDS, Node, Status, is_kind
from graphmem.model.scopes import SHARED, parse_scope
from graphmem.pages.model import CRYSTAL, DOCUMENTS
from graphmem.statements.model import RULE
from graphmem.text.form_values import explain

MADE_BY_HAND = (*DOCUMENTS, GENE, ROUTE, RULE)
"""The kinds that can be taken in from a name and a text."""

LOST_IDENTITY = "its label, id or version"

_MAX_TITLE_LENGTH = 80
_EDITED = ("scope", "key", "name", "text", "status")  # the other fields are graphmem's to set


def differences(stored: Node, recorded: Node) -> list[str]:
    """Name the fields and props in which a stored node differs from its last recorded version."""
    fields = [name for name in FIELDS if getattr(stored, name) != getattr(recorded, name)]
    props = [name for name in {**recorded.props, **stored.props} if stored.props.get(name) != recorded.props.get(name)]
    if not stored.version:  # the store's mark of damage
        fields = [name for name in fields if name != "version"] or [LOST_IDENTITY]
    return fields + props


def first_version(kinds: Kinds, stored: Node) -> Node:
    """Make the empty first version of a node that was made by hand, under the name that its maker gave it."""
    said = stored.props
    name_as_text = stored.name if stored.kind == RULE else ""
    text = stored.text or str(said.get("content") or said.get("strategy") or name_as_text)
    name = stored.name or str(
        said.get("title") or said.get("slug") or stored.key or text.partition("\n")[0][:_MAX_TITLE_LENGTH]
    )
    if not name.strip():
        raise InvalidInput("It has no `name` and no `text`.")
    folder = "crystals/" if stored.kind == CRYSTAL else ""
    slug = stored.key or str(said.get("slug") or folder + name)
    key = parse_slug(slug) if stored.kind in DOCUMENTS else node_key(name)
    props: Any = {prop: of_type() for prop, of_type in wrong_props(kinds, replace(stored, props={})).items()}
    return Node(id=stored.id, kind=stored.kind, scope=SHARED, key=key, name=name, text=text, props=props)


def merge(kinds: Kinds, stored: Node, recorded: Node) -> Node:
    """Lay what was written by hand over the recorded version. What was removed, or has the wrong type, comes back."""
    node = replace(recorded, **{name: value for name in _EDITED if (value := getattr(stored, name))})
    props = _merge_props(kinds, node, stored)
    if node.status not in list(Status):
        node = replace(node, status=recorded.status)
    if node.kind in DOCUMENTS:
        node = replace(node, key=parse_slug(node.key))
    elif node.kind in (GENE, ROUTE):
        node = replace(node, key=node_key(node.name))
    if node.key != recorded.key:  # what names it still finds it
        props["former_names"] = list(dict.fromkeys([*props.get("former_names", ()), recorded.key]))
    return replace(node, scope=node.scope if node.scope == recorded.scope else parse_scope(node.scope), props=props)


def _merge_props(kinds: Kinds, recorded: Node[Any], stored: Node) -> Any:
    """Lay the stored props over the recorded ones. A lone value where a list belongs becomes a list of texts."""
    props = {**recorded.props, **stored.props}
    for name, wanted in wrong_props(kinds, replace(recorded, props=props)).items():
        if wanted is list and name in props:
            props[name] = list(map(str, props[name] if isinstance(props[name], list) else [props[name]]))
        elif name in recorded.props:
            props[name] = recorded.props[name]
        else:
            props.pop(name, None)
    return props


def complete(ctx: Context, node: Node, recorded: Node) -> Node:
    """Check a merged node as a write would, and work out the props that follow from its text."""
    by_hand = {name: value for name, value in node.props.items() if value != recorded.props.get(name)}
    is_new_text = node.text != recorded.text or not recorded.seq
    if _holds_a_secret(node.name, node.text if is_new_text else "", by_hand):
        raise InvalidInput("It holds a secret, which history would keep. Take that out.")
    if node.kind not in EDITABLE or not (is_new_text or node.kind in (GENE, ROUTE)):
        return _with_tags_kept(node, by_hand)
    try:
        made = from_text(ctx, node, as_text(node))
    except ValidationError as error:
        raise InvalidInput(f"It is not a valid {node.kind}: {explain(error)}.") from None
    kept = {name: value for name, value in node.props.items() if name not in recorded.props}
    props: Any = {**kept, **made.props, **(by_hand if node.kind in DOCUMENTS else {})}
    name = made.name if node.name == recorded.name else node.name
    return _with_tags_kept(replace(node, kind=made.kind, name=name, text=made.text, props=props), by_hand)


def _with_tags_kept(node: Node, by_hand: Mapping[str, Any]) -> Node:
    """Copy tags that were set by hand to `added_tags`, or the page's next edit would lose them."""
    if not is_kind(node, *DOCUMENTS) or "tags" not in by_hand:
        return node
    return replace(node, props={**node.props, "added_tags": by_hand["tags"]})


def _holds_a_secret(name: str, text: str, props: Mapping[str, Any]) -> bool:
    said = "\n".join([name, text, *(f"{prop}: {value}" for prop, value in props.items() if prop != "token_hash")])
    return mask_secrets(said) != said
