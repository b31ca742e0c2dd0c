"""A secret is tried in every text argument of every operation, and then sought in all that the brain keeps."""

import copy
import random
import string

import pytest

from graphmem import GraphmemError
from graphmem.features import OPERATIONS
from tests.samples import SKILL

GENE = {"name": "Tidy", "signals": ["tidy the desk"], "strategy": "Sort first.", "constraints": ["AVOID: haste"]}
GENE |= {"requires": [], "conflicts_with": [], "routes": [], "loads": []}
FILE = {"path": "notes/desk.md", "text": "The desk is by the window.", "scope": "shared"}
ATTACHED = [{"path": "run.sh", "content": "echo hello"}]
CASE = {"task": "tidy my desk", "expected": ["Tidy"]}
CALLS = {  # arguments that work. Those that an operation lacks here are tried too, one at a time.
    "remember": {"text": "The ledger runs on port 5433."},
    "put_page": {"slug": "desk", "content": "The desk is by the window."},
    "put_note": {"topic": "Desks", "type": "concept", "content": "A desk is a table to work at."},
    "add_tag": {"slug": "desk", "tag": "office"},
    "set_aliases": {"slug": "desk", "aliases": ["table"]},
    "add_timeline_entry": {"slug": "desk", "date": "2026-03-01", "summary": "Moved"},
    "add_link": {"from_": "desk", "to": "chair"},
    "edit_node": {"node": "chair", "content": "The chair is red.", "expect_version": 1},
    "set_identity": {"text": "You are careful."},
    "set_profile": {"text": "Ana runs billing."},
    "update_handoff": {"goal": "Ship it", "decisions": ["a"], "done": ["b"], "next": ["c"], "files": ["d.py"]},
    "append_messages": {"session_id": "s", "messages": [{"role": "user", "content": "Hi", "id": "1", "speaker": "a"}]},
    "end_turn": {"session_id": "s", "request": "Fix the build", "reply": "Done.", "calls": ["make"], "files": ["a.py"]}
    | {"plan": [{"step": "Test", "done": False}]},
    "mirror_entry": {"text": "The office is in Berlin."},
    "complete_task": {"task": "Fix the build", "outcome": "success", "lessons": ["Clean first."], "files": ["a.py"]},
    "put_skill": {"content": SKILL, "files": ATTACHED},
    "patch_skill": {"name": "merge-pdfs", "old": "in order", "new": "in their order"},
    "sync_installed_skill": {"folder": "merge-pdfs", "content": SKILL},
    "crystallize": {"source": "chair", "draft": "- Never stand on it.", "signals": ["chairs"]},
    "put_genes": {"genes": [GENE]},
    "put_routes": {"routes": [{"name": "Desks", "signals": ["desks"], "loads": ["desk"], "note": "Read it."}]},
    "feedback": {"task": "tidy my desk", "expected": ["Tidy"]},
    "put_cases": {"cases": [CASE]},
    "add_agent": {"name": "cy", "scopes": ["project:shop"]},
    "invite": {"name": "di"},
    "import_files": {
        "origin": "notes",
        "files": [FILE, {"path": "merge-pdfs/SKILL.md", "text": SKILL, "attachments": ATTACHED}],
    },
    "import_findings": {
        "agent": "old",
        "findings": [
            {"kind": "document", "where": "a.md", "origin": "o", "file": FILE},
            {"kind": "gene", "where": "g.json", "origin": "o", "gene": GENE},
            {"kind": "statement", "where": "m.md", "text": "The sync is on Monday.", "layer": "knowledge"},
            {"kind": "turn", "where": "t", "session": "s", "role": "user", "text": "Hi", "at": "2999-01-01T00:00:00Z"},
        ],
    },
    "adopt_files": {"name": "shop", "files": [{"path": "AGENTS.md", "text": "# Rules\n\n- Never push to main.\n"}]},
    "recall": {"message": "tidy the desk", "session_id": "s"},
    "warn": {"action": "rm -rf a", "session_id": "s"},
    "start_session": {"session_id": "s", "loaded": ["Be brief."]},
}


def places(value, path=()):
    """Yield the path of every string in a plain value."""
    if isinstance(value, str):
        yield path
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


def attempts(secret):
    """Yield each operation with its arguments, one of which is the secret or ends in it."""
    for name, operation in OPERATIONS.items():
        schema = operation.input.model_json_schema(by_alias=False)
        strings = [key for key, field in schema["properties"].items() if "'string'" in str(field)]
        base = {key: "desk" for key in strings if key in schema.get("required", ())} | CALLS.get(name, {})
        for *outer, last in dict.fromkeys([*places(base), *((key,) for key in strings if key not in base)]):
            inner = arguments = copy.deepcopy(base)
            for key in outer:
                inner = inner[key]
            was = inner[last] if isinstance(inner, list) else inner.get(last, "")
            where = ".".join(map(str, [name, *outer, last]))
            said, value = secret(where)
            inner[last] = f"project:{said}" if "scope" in where else f"{was}\n{said}" if "\n" in was else said
            yield operation, arguments, where, value


def made_up(where, length):
    return "".join(random.Random(where).choices(string.ascii_letters + string.digits, k=length))


SECRETS = {
    "a key": lambda where: ("gh" + "p_" + (value := made_up(where, 36)), value),
    "a password": lambda where: ("密码是" + (value := f"tiger{made_up(where, 6)}42"), value),
}


@pytest.mark.parametrize("kind", SECRETS)
def test_no_argument_takes_a_secret_in(embedded, kind):
    brain = embedded.acting(project="shop")
    brain.put_page("chair", "The chair is blue, and nobody may stand on it, since it has wheels and may roll away.")
    for name in ("put_page", "put_genes", "put_skill"):
        brain.perform(OPERATIONS[name], CALLS[name])
    tried, errors = {}, []
    for operation, arguments, where, value in attempts(SECRETS[kind]):
        tried[where] = value.lower()
        if operation.name != "purge_page":  # it would clear what the others left
            try:
                brain.perform(operation, arguments)
            except GraphmemError as error:
                errors.append(f"{error} {error.problem()}")

    files = (path for path in embedded.settings.home.rglob("*") if path.is_file())
    kept = b"".join(path.read_bytes() for path in files).lower()
    assert len(tried) > 200
    assert [where for where, value in tried.items() if value.encode() in kept] == []
    assert [where for where, value in tried.items() if value in "".join(errors).lower()] == []


def test_the_arguments_above_work(embedded):
    """Otherwise the test above would try nothing."""
    brain = embedded.acting(project="shop")
    brain.put_page("chair", "The chair is blue, and nobody may stand on it, since it has wheels and may roll away.")
    for name, arguments in CALLS.items():
        brain.perform(OPERATIONS[name], arguments)
