"""Every parser, as a function of one text. Each may refuse it with a GraphmemError, and with nothing else."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from graphmem.files.importers import evomap
from graphmem.files.importers.claude_code import read_transcript
from graphmem.files.importers.reading import Reading, guarded
from graphmem.files.workspace import marks
from graphmem.gate.secrets import mask_secrets
from graphmem.genes.case_format import read_cases
from graphmem.genes.formats import read_genes
from graphmem.genes.routing_table import read_routes
from graphmem.hosts.wiring import block, jsonc, toml, yaml
from graphmem.language import periods
from graphmem.language.crystal.extraction import extract
from graphmem.language.failures.causes import cause_in
from graphmem.language.failures.signatures import signature
from graphmem.model.names import node_key, parse_slug
from graphmem.pages.note_format import note_length
from graphmem.skills.skill_format import read_skill
from graphmem.text import commands, host_notes
from graphmem.text.decoding import clean, decode
from graphmem.text.frames import frame, without_frames
from graphmem.text.markdown.document import read_document
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.generated import with_fields, with_generated
from graphmem.text.markdown.guidelines import cut_guidelines
from graphmem.text.markdown.timeline import read_timeline, split_timeline
from graphmem.text.tokens import count_tokens
from graphmem.text.words import terms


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
    "host's notes": lambda text: host_notes.entries(block.without_block(text)),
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
