"""Other memories and routers. Each runs in a process and an environment of its own, behind one small interface."""

from benchmarks.documents import Document
from benchmarks.peers.environments import PEERS
from benchmarks.peers.process import Answer, Peer, running

__all__ = ["PEERS", "Answer", "Document", "Peer", "running"]
