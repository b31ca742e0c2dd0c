from datetime import UTC, datetime

import pytest

from graphmem import Forbidden, Gene, InvalidInput, NotFound
from tests.samples import arrows, slugs, stored_anywhere

STEPS = "To rotate the logs: stop the writer, run logrotate -f, check the new file, start the writer. It always works."
LESSON = "I tried upgrading all the nodes at once and the cluster went down; doing them one by one fixed it."
STRATEGY = "When a bug is hard to reproduce, shrink the input until it disappears, then look at the last thing removed."
ONE_OFF = "Could you rename that variable for me?"


def test_each_statement_goes_to_its_layer_and_the_reply_says_why_and_for_whom(brain):
    for text, layer, seen_by in (
        ("From now on, keep your answers short", "rule", "agents that work for the owner"),
        (STEPS, "skill", "every agent"),
        (STRATEGY, "strategy", "only owner"),
        ("Billing listens on 8443", "knowledge", "every agent"),
        (LESSON, "experience", "only owner"),
        (ONE_OFF, "none", "nobody"),
    ):
        reply = brain.remember(text)
        assert (reply.layer, reply.seen_by, bool(reply.why)) == (layer, seen_by, True)
        assert brain.remember(text).status == ("merged" if reply.id else "refused")
    assert [item.kind for item in brain.recall("how do I rotate the logs?").items] == ["skill"]
    assert [item.kind for item in brain.recall("this bug is hard to reproduce").items] == ["strategy"]


def test_a_procedure_told_anew_replaces_the_old(brain):
    first, second = (brain.remember(STEPS.replace("-f", f"with a limit of {n} files"), layer="skill") for n in (7, 9))
    assert (second.status, second.id, len(brain.list_skills().skills)) == ("updated", first.id, 1)


def test_a_named_layer_is_used_but_skips_no_judgment_and_experience_is_never_shared(ana):
    assert ana.remember("Billing listens on 8443", layer="experience").layer == "experience"
    assert ana.remember(ONE_OFF, layer="rule").status == "refused"
    with pytest.raises(InvalidInput, match="its own"):
        ana.remember(LESSON, layer="experience", scope="shared")
    shared = ana.remember(LESSON, scope="shared")
    assert (shared.layer, shared.scope) == ("knowledge", "shared")


def test_a_path_or_a_port_stays_where_it_was_seen(ana):
    def said(text, **in_play):
        reply = ana.acting(**in_play).remember(text)
        return reply.scope, reply.superseded

    assert said("Python is at /usr/bin/python3", machine="a", project="x") == ("machine:a", [])
    assert said("Python is at /opt/homebrew/bin/python3", machine="b", project="x") == ("machine:b", [])
    assert said("The dev server listens on port 3000", machine="a", project="x") == ("project:x", [])
    assert said("开发服务的端口是 5173", machine="a", project="y") == ("project:y", [])
    assert said("Ana maintains billing", machine="a", project="x") == ("shared", [])


def test_the_owner_can_admit_what_was_refused_or_purge_it(brain, ana, request, tmp_path):
    ana.remember(ONE_OFF)
    ana.remember("What a xylophonic morning, haha")
    unwanted, wanted = brain.gate_log(refused=True).entries
    with pytest.raises(Forbidden):
        ana.admit(wanted.id)
    admitted = brain.admit(wanted.id, layer="knowledge")
    assert (ana.get_page(admitted.slug).content, admitted.gate.answers["user_asked"].by) == (ONE_OFF, "owner")
    brain.purge(unwanted.id)
    assert stored_anywhere(request, tmp_path / "home", "xylophon") == []


@pytest.mark.parametrize("layer", ["rule", "skill", "strategy", "knowledge", "experience"])
def test_forget_is_recoverable_and_purge_is_not(brain, layer, request, tmp_path):
    def known():
        return "xylophone" in brain.brief().rendered + brain.recall("Where is the xylophone stored?").rendered

    kept = brain.remember("The xylophone is stored in room 12", layer=layer)
    assert known()
    brain.forget(kept.id)
    assert not known()
    brain.restore_memory(kept.id)
    assert known()
    brain.purge(kept.id)
    assert (known(), stored_anywhere(request, tmp_path / "home", "xylophon")) == (False, [])
    with pytest.raises(NotFound):
        brain.restore_memory(kept.id)


class TestHistory:
    def test_an_agent_asks_what_the_others_learned(self, ana, bo):
        ana.put_page("a", "Ana runs billing.")
        cursor = bo.changes().cursor
        ana.put_page("b", "Bo runs search.")
        ana.append_messages("s", [{"role": "user", "content": "hello"}])
        bo.add_link("a", "b", "knows")
        ana.delete_page("a")
        first = bo.changes(cursor, limit=2)
        rest = bo.changes(first.cursor)
        seen = [(each.agent, item.action, item.slug) for each in (*first.changes, *rest.changes) for item in each.items]
        assert seen == [("ana", "created", "b"), ("bo", "linked", "a"), ("ana", "deleted", "a")]
        assert first.changes[0].items[0].excerpt == "Bo runs search."
        assert (bo.changes(rest.cursor).changes, len(bo.changes(agent="bo").changes)) == ([], 1)

    def test_undoing_one_change_brings_back_what_it_superseded_and_can_be_undone(self, ana, bo):
        def ports():
            return [hit.chunk_text[-4:] for hit in ana.search("billing").results]

        bo.remember("Billing listens on 9443", replaces=[ana.remember("Billing listens on 8443").id])
        seq = ana.changes().cursor
        with pytest.raises(Forbidden):
            ana.undo(seq)
        assert (len(bo.undo(seq, dry_run=True).undone), ports()) == (2, ["9443"])
        bo.undo(seq)
        assert ports() == ["8443"]
        bo.undo(bo.changes().cursor)
        assert ports() == ["9443"]

    def test_undoing_an_agents_work_leaves_what_others_did_since(self, brain, ana, bo):
        brain.put_page("plan", "We ship in May.")
        ana.put_page("early", "Ana wrote this before.")
        since = datetime.now(UTC)
        ana.get_page("plan")
        for month in ("June", "July"):
            ana.put_page("plan", f"We ship in {month}.")
        ana.put_page("junk", "Ana wrote this by mistake.")
        ana.add_link("plan", "early", context="one")
        ana.add_link("plan", "early", context="two")
        ana.put_page("joint", "Ana began this.")
        bo.put_page("joint", "Bo finished this.", expect_version=1)
        ana.put_genes([Gene(name="Tidy", signals=["sort files"], strategy="Group.")])

        assert brain.undo(agent="ana", since=since).kept == ["joint"]
        assert slugs(brain.list_pages(sort="slug")) == ["early", "joint", "plan"]
        assert (brain.get_page("plan").content, brain.get_page("plan").author) == ("We ship in May.", "owner")
        assert arrows(brain.get_links("plan")) == brain.list_proposals().proposals == []
        with pytest.raises(InvalidInput):
            brain.undo(agent="ana")

    def test_undoing_a_gene_restores_its_routing(self, brain):
        for signal in ("kubectl", "terraform"):
            brain.put_genes([Gene(name="Infra", signals=[signal], strategy="Plan first.")])
        brain.undo(brain.changes().cursor)
        assert [each.path[0].name for each in brain.route("kubectl").genes] == ["kubectl"]
        assert brain.stats().nodes["signal"] == 1
