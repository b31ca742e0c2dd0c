"""Chooses whom a statement is for, when its caller names no scope."""

import re

from graphmem.model.scopes import SHARED, Caller
from graphmem.model.wire import Layer

PRIVATE_LAYERS: tuple[Layer, ...] = ("strategy", "experience")

_OF_A_MACHINE = re.compile(
    r"""\b(?:this|my|the\ local)\ (?:machine|laptop|computer|box|mac|pc|host|workstation)\b
    |本机|这台(?:机器|电脑|笔记本)|我的电脑
    |(?<![\w/.:])(?:~|/(?:usr|opt|home|Users|etc|var|bin|mnt|Applications|Volumes))/|\b[A-Z]:\\""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_OF_A_PROJECT = re.compile(
    r"""\b(?:this|the)\ (?:project|repo|repository|codebase|app|service|dev\ server)\b|\bports?\b|\blistens?\ on\b
    |localhost|\bbranch\b|(?:本|这个|该|当前)(?:项目|仓库|代码库|服务)|端口|分支
    |(?<![\w/.:])[\w.-]+/[\w./-]+\.\w{1,5}\b""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def default_scope(caller: Caller, layer: Layer, text: str) -> str:
    """Choose a statement's scope.

    Experience is the agent's own. A path or a port holds only where it was seen. All else is shared.
    """
    if layer in PRIVATE_LAYERS:
        return caller.own_scope
    if caller.machine and _OF_A_MACHINE.search(text):
        return caller.machine
    if caller.project and _OF_A_PROJECT.search(text):
        return caller.project
    return SHARED
