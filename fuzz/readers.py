"""Every parser, as a function of one text. Each may refuse it with a GraphmemError, and with nothing else."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from graphmem.gate.secrets import mask_secrets
from graphmem.graph.names import node_key, parse_slug
from graphmem.hosts import notes
from graphmem.hosts.wiring import block, jsonc, toml, yaml
from graphmem.importers import evomap
from graphmem.importers.claude_transcripts import read_transcript
from graphmem.importers.reading import Reading, guarded
from graphmem.text import commands, periods
from graphmem.text.case_form import read_cases
from graphmem.text.crystal.extraction import extract
from graphmem.text.decoding import clean, decode
from graphmem.text.failures.causes import cause_in
from graphmem.text.failures.signatures import signature
from graphmem.text.frames import frame, without_frames
from graphmem.text.front_matter import split_front_matter
from graphmem.text.gene_form import read_genes
from graphmem.text.generated import with_fields, with_generated
from graphmem.text.guidelines import cut_guidelines
from graphmem.text.markdown import read_document
from graphmem.text.note_form import note_length
from graphmem.text.routing_table import read_routes
from graphmem.text.skill_form import read_skill
from graphmem.text.timeline import read_timeline, split_timeline
from graphmem.text.tokens import count_tokens
from graphmem.text.words import terms
from graphmem.workspace import marks


def _as_a_file(name: str, text: str, read: Callable[[Path], Reading]) -> object:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_text(text, "utf-8")
        return list(guarded(name, read(path)))


def _transcript(text: str) -> object:
    """As its rows, and as what the user says in one."""
    turn = json.dumps({"type": "user", "message": {"content": text}})
    return _as_a_file("session.jsonl", f"{turn}\n{text if text.startswith('{') else ''}", read_transcript)


READERS: dict[str, Callable[[str], object]] = {
    "encodings": lambda text: [decode(text.encode(codec)) for codec in ("utf-8", "gb18030", "utf-16-le")],
    "front matter": split_front_matter,
    "page": read_document,
    "timeline": lambda text: (split_timeline(text), read_timeline(text)),
    "genes": read_genes,
    "routing table": read_routes,
    "skill": read_skill,
    "cases": read_cases,
    "note": note_length,
    "crystal": lambda text: extract(clean(text)),
    "guidelines": lambda text: list(cut_guidelines(read_document(f"---\nguidelines: true\n---\n{text}"))),
    "generated parts": lambda text: with_fields(with_generated(clean(text), "x"), {"type": "note"}),
    "workspace marks": lambda text: (
        marks.unmarked(marks.escaped(text)),
        marks.without_pointer("AGENTS.md", text.encode()),
    ),
    "transcript": _transcript,
    "evomap": lambda text: _as_a_file("genes.json", text, evomap.read),
    "host's notes": lambda text: notes.entries(block.without_block(text)),
    "host's JSON": lambda text: jsonc.put(text, ["hooks"], jsonc.load(text)),
    "host's TOML": lambda text: toml.put(text, ("mcp_servers", "graphmem"), {"command": "x"}),
    "host's YAML": lambda text: yaml.put(text, "memory", "provider", "graphmem"),
    "frames": lambda text: without_frames(frame("recall", text) + text),
    "secrets": mask_secrets,
    "words": terms,
    "tokens": count_tokens,
    "names": lambda text: (node_key(text), parse_slug(text)),
    "dates": periods.dated_period,
    "commands": lambda text: (commands.destroys(text), commands.script_of(text)),
    "errors": lambda text: signature(cause_in(text)),
}
