from concurrent.futures import ThreadPoolExecutor

import pytest

from graphmem import Forbidden, Gene, Refused
from tests.samples import ALL_REASONS, API_KEY, SECRETS, SKILL, slugs, stored_anywhere


def current(agent, words):
    return sorted(hit.chunk_text for hit in agent.search(words).results)


def test_chatter_is_refused_whatever_the_caller_claims(ana):
    for chatter in ("ok", "HEARTBEAT_OK", "Running tests now...", "好的，收到"):
        reply = ana.remember(chatter, reasons=ALL_REASONS)
        assert (reply.status, reply.layer, reply.gate.passed) == ("refused", "none", False)
        with pytest.raises(Refused, match="chatter") as raised:
            ana.put_page("note", chatter, reasons=ALL_REASONS)
        assert raised.value.extra["gate"]["answers"]["decision"] == {"answer": True, "by": "caller"}
    assert ana.list_pages().total == 0


def test_short_facts_and_things_that_only_look_secret_are_kept(ana):
    for fact in (
        "Billing listens on 8443",
        "The token lives in .env",
        "The login bug was introduced by commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "The tenant id of Acme is 3f2b8c1e-7d4a-4e9b-a1c5-2f6d8e0b9a47",
    ):
        assert ana.remember(fact).status == ana.put_page(fact[:20], fact).status == "created"


def test_the_reply_shows_each_answer_and_who_gave_it(ana):
    gate = ana.remember(
        "Billing listens on 8443", reasons={"decision": True, "rationale": False, "stable_fact": False}
    ).gate
    assert {name: (each.answer, each.by) for name, each in gate.answers.items()} == {
        "changes_behavior": (False, "gate"),
        "decision": (True, "caller"),
        "rationale": (False, "caller"),
        "stable_fact": (True, "gate"),
        "user_asked": (False, "gate"),
    }


def test_a_page_needs_no_reasons_but_is_refused_if_nobody_has_one(ana):
    musing = "What a lovely sandwich that was, I might have another one later"
    with pytest.raises(Refused, match="None of the five"):
        ana.put_page("lunch", musing, reasons=dict.fromkeys(ALL_REASONS, False))
    assert ana.put_page("lunch", musing).status == "created"


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_is_refused_at_every_door_and_kept_nowhere(brain, ana, kind, request, tmp_path, folder):
    text, secret = SECRETS[kind]
    ana.put_page("a", "Ana runs billing.")
    ana.put_page("b", "Bo runs search.")
    reply = ana.remember(text, reasons=ALL_REASONS)
    said = [reply.model_dump_json()]
    assert (reply.status, "secret" in reply.gate.reason) == ("refused", True)
    for write in (
        lambda: ana.put_page("keys", f"# Keys\n{text}", reasons=ALL_REASONS, scope="private"),
        lambda: ana.update_handoff(done=[text]),
        lambda: ana.set_identity(text),
        lambda: ana.put_skill(SKILL, files=[{"path": "keys.txt", "content": text}], scope="private"),
        lambda: ana.add_link("a", "b", context=text),
        lambda: ana.add_timeline_entry("a", "2026-01-01", "Rotated", detail=text),
        lambda: brain.put_genes([Gene(name="Keys", signals=["api keys"], strategy=text)]),
    ):
        with pytest.raises(Refused, match="secret") as raised:
            write()
        said.append(str(raised.value.problem()))

    assert {ana.remember(text, layer=layer).status for layer in ("rule", "skill", "strategy", "experience")} == {
        "refused"
    }
    assert ana.append_messages("s", [{"role": "user", "content": f"Here: {text}"}]).added == 1
    script = {"tool/SKILL.md": SKILL, "tool/run.cmd": f"rem setup\r\n{text}\r\n"}
    assert brain.import_folder(folder(script, "skills")).masked == {"tool/run.cmd": 1}
    assert brain.import_folder(folder({"keys.md": f"Before.\n{text}\nAfter."})).masked == {"keys.md": 1}
    assert brain.get_page("keys").content.startswith("Before.")
    assert secret not in "".join([*said, brain.gate_log().model_dump_json()])
    assert stored_anywhere(request, tmp_path / "home", secret) == []


def test_a_secret_in_a_slug_is_not_logged(ana, request, tmp_path):
    with pytest.raises(Refused):
        ana.put_page(API_KEY, "A harmless page.")
    assert stored_anywhere(request, tmp_path / "home", API_KEY[-16:].lower()) == []


def test_decisions_are_logged_and_a_dry_run_leaves_no_trace(brain, ana, bo):
    before = brain.stats().nodes
    assert ana.remember("Billing listens on 8443", dry_run=True).status == "created"
    assert ana.put_page("a", "Ana runs billing.", dry_run=True).status == "created"
    assert ana.remember("ok", dry_run=True).status == "refused"
    assert (brain.stats().nodes, brain.gate_log().entries) == (before, [])

    ana.put_page("a", "Ana runs billing.")
    bo.remember("ok")
    bo.remember("thanks!", scope="private")
    logged = [(each.agent, each.status, each.slug, each.text) for each in brain.gate_log().entries]
    assert logged == [("bo", "refused", None, "ok"), ("ana", "created", "a", None)]
    assert (len(bo.gate_log().entries), ana.gate_log(refused=True).entries) == (2, [])


def test_a_repeat_is_merged_and_both_authors_are_noted(ana, bo):
    first, again = ana.remember("We deploy on Tuesdays"), bo.remember("Deploys happen every Tuesday")
    assert (first.status, again.status, again.id) == ("created", "merged", first.id)
    page = bo.get_page(first.slug)
    assert (page.content, page.author, page.authors) == ("We deploy on Tuesdays", "ana", ["ana", "bo"])


def test_a_slug_is_never_merged_but_told_of_its_twin(ana):
    ana.put_page("one", "We deploy on Tuesdays")
    twin = ana.put_page("two", "We deploy on Tuesdays")
    assert (twin.status, [(each.slug, each.relation) for each in twin.similar]) == ("created", [("one", "repeat")])


def test_the_same_fact_from_many_at_once_is_one_memory(brain, open_brain):
    brains = [brain, open_brain()]
    agents = [brains[n % 2].acting(brain.add_agent(f"agent{n}").name) for n in range(4)]
    for project in ("a", "b", "c"):
        here = [agent.acting(project=project) for agent in agents]
        with ThreadPoolExecutor(4) as pool:
            replies = list(pool.map(lambda agent: agent.remember("Billing listens on 8443", scope="project"), here))
        assert sorted(reply.status for reply in replies) == ["created", "merged", "merged", "merged"]
        assert len(here[0].get_page(replies[0].slug).authors) == 4


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Use tabs in Makefiles", "Never use tabs in Makefiles", "tabs"),
        ("Billing listens on 8443", "Billing does not listen on 8443", "billing"),
        ("周五要发版", "周五不要发版", "发版"),
    ],
)
def test_a_contradiction_supersedes_and_the_older_stays_in_history(ana, bo, old, new, words):
    first, second = ana.remember(old, layer="knowledge"), bo.remember(new, layer="knowledge")
    assert (second.status, second.superseded) == ("created", [first.id])
    assert current(ana, words) == [new]
    assert (ana.get_page(first.slug).content, ana.get_page(first.slug).status) == (old, "superseded")
    ana.add_timeline_entry(first.slug, "2026-01-01", "An edit does not revive it")
    assert current(ana, words) == [new]
    assert ana.remember(old, layer="knowledge").superseded == [second.id]
    assert current(ana, words) == [old]


@pytest.mark.parametrize(("verdict", "kept"), [("accept", "9"), ("reject", "8"), ("keep_both", "89")])
def test_the_owners_word_stays_current_until_they_settle_the_conflict(brain, ana, verdict, kept):
    brain.remember("Billing listens on 8443")
    assert [ana.remember("Billing listens on 9443").status for _ in range(2)] == ["proposed"] * 2
    assert current(ana, "billing") == ["Billing listens on 8443"]
    (conflict,) = brain.list_proposals().proposals
    assert (conflict.type, conflict.before[-4:], conflict.after[-4:]) == ("conflict", "8443", "9443")
    brain.settle_proposals([conflict.id], verdict)
    assert current(ana, "billing") == [f"Billing listens on {digit}443" for digit in kept]


@pytest.mark.parametrize(
    "text", ["Billing listens on 8443", "# Billing\n\nIt is old. Billing listens on 8443. Ana runs it."]
)
def test_a_named_page_is_never_superseded_by_a_statement(ana, bo, brain, text):
    page = ana.put_page("billing", text)
    reply = bo.remember("Billing listens on 9443")
    assert (reply.status, reply.superseded, reply.conflicts) == ("created", [], [page.id])
    assert (len(slugs(ana.search("billing"))), len(brain.list_proposals().proposals)) == (2, 1)


def test_no_edit_gets_round_the_owners_word(brain, ana):
    owners = brain.remember("Billing listens on 8443")
    ana.put_page(owners.slug, "Billing listens on 8443.", overwrite=True)
    mine = ana.remember("Billing listens on 9443")
    ana.put_page(mine.slug, "Billing listens on 9443!")
    ana.revert_version(mine.slug, 1)
    assert current(ana, "billing") == ["Billing listens on 8443."]

    (conflict,) = brain.list_proposals().proposals
    brain.put_page(owners.slug, "Billing listens on 7443, behind the new proxy.", overwrite=True)
    assert brain.settle_proposals([conflict.id], "accept").stale == [conflict.id]
    brain.settle_proposals([conflict.id], "reject")
    for revive in (
        lambda: ana.restore_page(mine.slug),
        lambda: ana.restore_memory(mine.id),
        lambda: ana.revert_version(mine.slug, 1),
    ):
        with pytest.raises(Forbidden):
            revive()


def test_facts_that_can_both_be_true_both_stay(ana):
    ana.remember("Ana maintains billing")
    ana.remember("Ana maintains search")
    assert len(current(ana, "maintains")) == 2
    for family in ("machine", "project"):
        for name, port in (("one", 8001), ("two", 8002)):
            assert (
                ana.acting(**{family: name}).remember(f"The dev server listens on {port}", scope=family).superseded
                == []
            )
        assert current(ana.acting(**{family: "one"}), "server") == ["The dev server listens on 8001"]
