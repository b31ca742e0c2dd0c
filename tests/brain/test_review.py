"""Settling, undoing and admitting do what the owner was shown, on both stores."""

import pytest

from graphmem import Conflict, Gene, NotFound, Refused

OLD, NEW = "Billing listens on 3100", "Billing listens on 3200"


@pytest.fixture
def owner(open_brain):
    return open_brain(model="none")


@pytest.fixture
def writer(owner):
    return owner.acting(token=owner.add_agent("ana").token)


def waiting(brain):
    return brain.list_proposals().proposals


def last(brain):
    return brain.changes(newest_first=True, limit=1, everywhere=True).changes[0]


def test_keeping_the_new_mends_the_page_or_says_that_it_cannot(owner, writer):
    page = "# Billing\n\nIt is old. {}. Ana runs it.\n" + "\nIt has a long history. " * 200
    owner.put_page("billing", page.format(OLD))
    writer.remember(NEW, reasons=["stable_fact"])
    owner.put_page("billing", page.format(OLD) + "It is slow.")
    (card,) = waiting(owner)
    assert (card.before, card.stale, "takes the place" in card.evidence[0]) == (f"{OLD}.", False, True)
    assert owner.settle_proposals([card.id], "accept").to_edit == []
    assert owner.get_page("billing").content == page.format(NEW) + "It is slow."
    owner.undo(last(owner).seq)
    assert [(each.id, each.before) for each in waiting(owner)] == [(card.id, card.before)]
    owner.put_page("billing", page.format("Its port is in the runbook"), overwrite=True)
    assert waiting(owner) == []

    wrapped = owner.put_page("ledger", "# Ledger\n\nIt is new.\n\nLedger listens on 4100\nwhenever it is up.")
    writer.remember("Ledger listens on 4200", reasons=["stable_fact"])
    assert owner.settle_proposals([waiting(owner)[0].id], "accept").to_edit == [wrapped.id]
    assert owner.get_page("ledger").version == 1


def test_a_conflict_follows_its_known_side(owner, writer):
    owner.put_page("billing", f"# Billing\n\nIt is old. {OLD}.")
    live = writer.remember(NEW, reasons=["stable_fact"])
    (card,) = waiting(owner)
    owner.delete_page("billing")
    assert (waiting(owner), owner.settle_proposals([card.id], "reject").withdrawn) == ([], [card.id])
    assert owner.get_page(live.slug).status == "active"

    known = owner.remember("Ledger listens on 4100", reasons=["stable_fact"])
    held = writer.remember("Ledger listens on 4200", reasons=["stable_fact"])
    other = owner.acting(token=owner.add_agent("bo").token)
    reads = (other.get_page, other.get_versions, other.get_node, lambda slug: other.put_page(slug, "It is mine now."))
    for read in (*reads, lambda _: other.get_document(held.id), lambda _: other.get_node(held.id)):
        with pytest.raises(NotFound):
            read(held.slug)
    assert held.slug not in [each.slug for each in other.list_pages(include_deleted=True).pages]
    for each in (owner, writer):
        assert each.get_page(held.slug).id == each.get_node(held.id).id

    (conflict,) = waiting(owner)
    owner.forget(known.id)
    assert owner.settle_proposals([conflict.id], "reject").withdrawn == [conflict.id]
    (card,) = waiting(owner)
    assert (card.type, card.before, card.stale) == ("rule", "", False)
    assert (owner.settle_proposals([card.id], "reject").rejected, waiting(owner)) == ([card.id], [])
    owner.undo(last(owner).seq)
    owner.settle_proposals([card.id], "accept")
    assert other.get_page(held.slug).status == "active"


def test_the_newer_version_wins_and_an_undo_leads_back(owner, writer):
    def gene(strategy):
        return [Gene(name="Tidy", signals=["tidy up"], strategy=strategy)]

    for older, newer in (("By month.", "By type."), ("By size.", "By name.")):  # a new gene, and then an edit
        writer.put_genes(gene(older))
        writer.put_genes(gene(newer))
        cards = waiting(owner)
        ids = [each.id for each in cards]
        assert owner.settle_proposals(ids, "accept").stale == ids[:1]
        assert owner.list_genes().genes[0].strategy == newer
        accepted = last(owner)
        owner.undo(accepted.seq)
        assert {each.since for each in owner.changes(accepted.seq - 1, limit=1).changes[0].items} == {"undone"}
        assert [(each.id, each.stale, each.before) for each in waiting(owner)] == [
            (each.id, False, each.before) for each in cards
        ]
        assert owner.settle_proposals(ids[1:], "accept").accepted == ids[1:]
        owner.settle_proposals(ids[:1], "reject")

    owner.put_genes(gene("By hand."), overwrite=True)
    assert owner.get_node("Tidy").authors == ["ana", "owner"]


def test_what_is_admitted_keeps_its_place_and_its_author(owner, writer):
    def refused():
        return owner.gate_log(refused=True).entries

    writer.acting(project="shop").remember("Is the dev server on port 3000?")
    (entry,) = refused()
    kept = owner.admit(entry.id)
    assert (kept.layer, kept.scope, refused()) == ("knowledge", "project:shop", [])
    assert "ana" in owner.get_node(kept.id).authors
    with pytest.raises(NotFound):
        owner.admit(entry.id)
    owner.undo(last(owner).seq)
    assert refused() == [entry]
    chosen = owner.admit(entry.id, layer="rule", scope="shared")
    assert (chosen.layer, chosen.scope) == ("rule", "shared")

    for _ in range(2):
        with pytest.raises(Refused):
            writer.put_page("notes/thanks", "ok, thanks!", scope="project:shop")
    first, second = refused()
    kept = owner.admit(first.id)
    assert (kept.slug, kept.scope, owner.get_node(kept.id).authors) == ("notes/thanks", "project:shop", ["ana"])
    with pytest.raises(Conflict):
        owner.admit(second.id)


def test_a_revoked_name_gets_no_more_scopes_than_it_had(embedded):
    embedded.add_agent("intern", scopes=["project:shop"])
    embedded.revoke_agent("intern")
    assert embedded.add_agent("intern").scopes == ["project:shop"]
