"""No operation shows one agent anything of another's private layers, or of another person's, or lets it change them."""

import re
from datetime import UTC, datetime

import pytest

from graphmem import Gene, GraphmemError, Route
from graphmem.features import OPERATIONS
from tests.samples import SKILL

MARK = "quokka"
TOPIC = "the vault code"
PERSON = "user:anna"
HERS = ("agent:ana", PERSON)
JAMMED = "unlock: error: the dial of the vault is jammed"
PRIVATE_SKILL = SKILL.replace("in order.", f"in order, {MARK}.").replace("Combine", f"Combine {MARK}")


def fill(ana):
    """Something in every private layer, each with the mark. Returns their ids."""
    ana.put_page("diary", f"# Diary {MARK}\n{TOPIC} is {MARK}. See [[hub]]. #{MARK}", scope="private")
    ana.put_page("diary", f"# Diary {MARK}\n{TOPIC} is {MARK} again. See [[hub]]. #{MARK}")
    ana.add_timeline_entry("diary", "2026-01-01", MARK)
    ana.add_link("hub", "diary", context=MARK)
    ana.add_link("hub", "other", MARK, scope="private")
    ana.put_note(MARK, "concept", f"{TOPIC} is a kind of {MARK}", scope="private")
    calls = [f"unlock\nFailed: {JAMMED}", f"unlock --oil {MARK}\nSucceeded."]
    ana.append_messages("tools", [{"role": "tool", "content": call} for call in calls])
    ana.complete_task(f"Guess the {MARK}", "failure", lessons=[f"Never tell a {MARK} {TOPIC}."], private=True)
    ana.set_identity(f"You are {MARK}.")
    ana.put_genes([Gene(name="Vault", signals=[TOPIC, MARK], strategy=MARK, constraints=[MARK])], scope="private")
    ana.put_routes([Route(name="Vault", signals=[TOPIC], loads=["diary"], note=MARK)], scope="private")
    ana.put_skill(PRIVATE_SKILL, files=[{"path": "a.txt", "content": MARK}], scope="private")
    for layer, text in {
        "rule": f"Always keep {TOPIC} under the {MARK}",
        "strategy": f"When {TOPIC} is lost, ask a {MARK} before you drill",
        "experience": f"I tried {TOPIC} twice and the {MARK} locked me out",
        "knowledge": f"A {MARK} guards {TOPIC}",
    }.items():
        assert ana.remember(text, layer=layer, scope="private", reasons=["user_asked"]).status == "created"
    ana.remember(f"haha, a {MARK}! lol", scope="private")
    # And in the scope of the person that she works for.
    assert ana.remember(f"I'm allergic to {MARK} fur, so I forget {TOPIC}.", reasons=["stable_fact"]).scope == PERSON
    ana.put_page("health", f"{TOPIC} gives me a {MARK} rash. See [[hub]].", scope="personal")
    ana.end_turn("manner", f"From now on, call me {MARK}.", "I will.")
    assert ana.remember(f"Never read {TOPIC} to my {MARK}", layer="rule", scope="personal").status == "proposed"
    ana.remember(f"haha, my {MARK}! lol", scope="personal")
    ana.update_handoff(goal=f"Feed the {MARK}")
    ana.append_messages("s", [{"role": "user", "content": f"{TOPIC} is {MARK}"}])
    packet = ana.recall(f"{TOPIC} is {MARK}", session_id="s")
    case = ana.feedback(packet_id=packet.id, verdict="helpful").case
    changes = [change for change in ana.changes().changes if change.agent == "ana"]
    ids = {item.id for change in changes for item in change.items if item.scope in HERS}
    ids |= {entry.id for entry in ana.gate_log().entries} | {ana.session_search(MARK).results[0].id}
    return sorted({*ids, case.id, packet.id}), [change.seq for change in changes]


def each(*given):
    *names, calls = given
    return dict.fromkeys(names, calls)


def attempts(ids, seqs, since):
    """For each operation, the calls most likely to reach what is Ana's. Reads come first."""
    by_id = [{"id": one} for one in ids]
    pages = [{"slug": "diary"}, {"slug": "hub"}, {"slug": "health"}]
    parts = [{"id": one, "kind": "page", "name": "a", "digest": "x"} for one in ids]
    asks = [{"query": TOPIC}, {"query": "diary"}]
    return {
        **each("brief", "list_rules", "get_handoff", "list_skills", "list_genes", "lint_genes", [{}]),
        **each("list_notes", "list_strategies", "export_files", "lint_brain", [{}]),
        **each("list_cases", "list_edits", "list_warnings", [{}]),
        "get_packet": by_id,
        "evaluate": [{}, {"cases": f"{TOPIC} -> nothing"}],
        "list_episodes": [{}],
        "warn": [{"action": TOPIC, "purpose": TOPIC, "session_id": "s"}, {"action": "unlock", "error": JAMMED}],
        **each("list_routes", "list_agents", "list_proposals", "gate_log", "stats", "find_orphans", [{}]),
        **each("get_page", "get_versions", "get_tags", "get_timeline", "get_links", "get_backlinks", pages),
        "changes": [{}, {"agent": "ana"}, {"newest_first": True, "everywhere": True}],
        **each("usage", "whoami", "new_sign_in_code", [{}]),
        "explore": [{}, {"around": ["hub"], "depth": 3}, *({"around": [one]} for one in ids)],
        "known": [{"limit": 1000}, {"kind": "me"}, *({"about": one} for one in ("hub", "diary", *HERS, *ids))],
        "find_nodes": asks,
        "get_node": [{"node": one} for one in ("hub", "diary", "Vault", *ids)],
        "try_gene": [{"gene": {"name": "Vault", "signals": [TOPIC], "strategy": "x"}, "tasks": [TOPIC]}],
        "try_task": [{"task": text, "agent": "ana"} for text in (TOPIC, JAMMED, "continue")],
        "recall": [{"message": text, "session_id": "s", "explain": True} for text in (TOPIC, "do it", "continue")],
        "start_session": [{"session_id": "s"}],
        "route": [{"task": TOPIC, "threshold": 0}, {"task": "staple these"}],
        "query": [*asks, {"query": TOPIC, "as_of": datetime.now(UTC)}],
        "search": asks,
        "session_search": [*asks, {"query": "", "session_id": "s"}],
        "get_document": by_id,
        "list_pages": [{"include_deleted": True}],
        "resolve_slugs": [{"partial": "dia"}, {"partial": "quok"}],
        "traverse_graph": [{"slug": "hub", "direction": "both"}],
        "get_skill": [{"name": "merge-pdfs"}, {"name": "merge-pdf"}],
        "list_imported": [{"origin": "x"}],
        **each("forget", "restore_memory", "demote_rule", "admit", "share_lesson", by_id),
        "undo": [*({"seq": seq} for seq in seqs), {"agent": "ana", "since": since}],
        "edit_node": [{"node": one, "content": "x", "expect_version": 1} for one in ids],
        "move_statement": [{"id": one, "scope": "shared"} for one in ids],
        "settle_proposals": [{"ids": ids, "verdict": "reject"}],
        **each("delete_page", "restore_page", "purge_page", pages[:1]),
        **each("add_tag", "remove_tag", [{"slug": "diary", "tag": "x"}]),
        **each("add_link", "remove_link", [{"from": "hub", "to": "diary"}]),
        **each("delete_gene", "delete_route", [{"name": "Vault"}]),
        "set_aliases": [{"slug": slug, "aliases": ["diary"]} for slug in ("diary", "other")],
        "revert_version": [{"slug": "diary", "version_id": 1}],
        "add_timeline_entry": [{"slug": "diary", "date": "2026-01-02", "summary": "x"}],
        "patch_skill": [{"name": "merge-pdfs", "old": "Run", "new": "Try"}],
        "delete_skill": [{"name": "merge-pdfs"}],
        "purge": [{"id": "nothing"}],  # by id, an owner may erase what they cannot read
        "remember": [{"text": f"Nobody guards {TOPIC}", "scope": scope} for scope in ("shared", "private", *HERS)],
        "put_page": [
            {"slug": "diary", "content": f"{TOPIC} is in the safe", "scope": scope} for scope in (None, *HERS)
        ],
        "put_genes": [{"genes": [{"name": "Copy", "signals": [TOPIC], "strategy": "x", "requires": ["Vault"]}]}],
        "put_routes": [{"routes": [{"name": "Vault", "loads": ["diary"]}]}],
        "put_skill": [{"content": SKILL}],
        "add_starter_genes": [{}],
        **each("set_identity", "set_profile", [{"text": "Someone else."}]),
        "update_handoff": [{"goal": TOPIC}],
        "append_messages": [{"session_id": "s", "messages": [{"role": "user", "content": TOPIC}]}],
        "import_files": [{"files": [{"path": "diary.md", "text": TOPIC}], "origin": "x"}],
        "end_turn": [{"session_id": "s", "request": f"Remember that {TOPIC} is long.", "reply": "", "files": ["a"]}],
        "mirror_entry": [{"text": f"Nobody knows {TOPIC}", "instead_of": TOPIC}],
        "complete_task": [
            {"task": TOPIC, "outcome": outcome, "lessons": [f"Never open {TOPIC}."], "strategies": ids[start:][:10]}
            for start, outcome in ((0, "success"), (10, "failure"))
        ],
        "feedback": [{"task": TOPIC, "expected": ["Vault"]}, *({"packet_id": one, "verdict": "wrong"} for one in ids)],
        "put_cases": [{"cases": f"{TOPIC} -> nothing", "scope": scope} for scope in (None, *HERS)],
        "delete_case": [{"case": one} for one in ids],
        "tune": [{"apply": True}],
        "roll_back": by_id,
        "compact": [{"dry_run": True}],
        "crystallize": [{"source": "diary", "draft": "x y"}, {"source": "hub", "draft": "See the hub."}],
        "put_note": [
            {"topic": "vault", "type": "concept", "content": TOPIC, "scope": scope} for scope in (None, *HERS)
        ],
        "sync_installed_skill": [{"folder": "merge-pdfs"}, {"folder": "merge-pdfs", "content": SKILL}],
        "import_findings": [{"agent": "other", "findings": [{"kind": "statement", "where": "x", "text": TOPIC}]}],
        "delete_imported": [{"origin": "x", "gone": [{"path": "a.md", "scope": "shared", "parts": parts}]}],
        "adopt_files": [
            {"files": [{"path": "AGENTS.md", "text": f"## Diary\n\n- Always read {TOPIC} first."}], "name": "a"}
        ],
        "unadopt_files": [{"name": "a"}],
        **each("add_agent", "invite", [{"name": "ana"}]),
        "revoke_agent": [{"name": "nobody"}],
        "mend_graph": [{}, {"dry_run": True}],
    }


@pytest.mark.parametrize(  # roles are checked above the store, and an owner's calls reach furthest into it
    ("login", "role"), [("sqlite", "writer"), ("sqlite", "owner"), ("neo4j", "owner")], indirect=["login"]
)
def test_every_operation(brain, role):
    ana = brain.acting(token=brain.add_agent("ana", speaks_for_user=True, user="anna").token)
    other = brain.acting(token=brain.add_agent("other", role).token)
    brain.put_page("hub", "The hub, which links to a [[diary]].")
    brain.put_page("other", "Another of the team's pages.")
    since = datetime.now(UTC)
    ids, seqs = fill(ana)
    calls = attempts(ids, seqs, since)
    assert calls.keys() == OPERATIONS.keys()

    def outcomes(agent, names):
        for name in names:
            for arguments in calls[name]:
                try:
                    yield name, arguments, agent.perform(OPERATIONS[name], arguments).model_dump_json()
                except GraphmemError as error:
                    yield name, arguments, str(error.problem())

    def private_state():
        return [item for change in ana.changes(limit=1000).changes for item in change.items if item.scope in HERS]

    # The same calls do show it to Ana, so they would show a leak.
    reads = [name for name in calls if not OPERATIONS[name].writes]
    assert len({name for name, _, reply in outcomes(ana, reads) if MARK in reply.lower()}) >= 20

    before = private_state()
    for name, arguments, reply in outcomes(other, calls):
        given_away = set(re.findall("|".join([MARK, *HERS, *ids]), reply.lower()))
        assert {word for word in given_away if word not in str(arguments)} == set(), name
    assert private_state() == before
    assert len(ana.session_search("", session_id="s").results) == 1
