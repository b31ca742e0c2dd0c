"""Declares the kinds of node and the operations that statements add to the brain."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.statements import mirroring, profiles, remember, rules
from graphmem.statements.model import IDENTITY, PROFILE, RULE


class Statements(Feature):
    _kinds: Specs = (
        KindSpec(kind=RULE, is_memory=True, steers=True, searchable="at once"),
        KindSpec(kind=IDENTITY, is_memory=True, steers=True, authored=[]),
        KindSpec(kind=PROFILE, is_memory=True, steers=True, authored=[]),
    )

    list_rules = rules.list_rules
    demote_rule = rules.demote_rule
    set_identity = profiles.set_identity
    set_profile = profiles.set_profile
    mirror_entry = mirroring.mirror_entry
    admit = remember.admit
    remember = remember.remember
