"""How rules, identities and the profile are stored. A fact is a page."""

from graphmem.model.nodes import CommonProps, Kind


class RuleProps(CommonProps, total=False):
    pinned: bool


RULE = Kind("rule", RuleProps)
IDENTITY = Kind("identity")
PROFILE = Kind("profile")
