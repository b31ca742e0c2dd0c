import json
from datetime import UTC, datetime, timedelta

from tests.samples import stored_anywhere

TRIP = [
    ("Mei", "user", "Where should we hold the offsite?"),
    ("Ana", "assistant", "Sintra, at the old monastery."),
    ("Mei", "user", "好，预算是多少"),
    ("Ana", "assistant", "About nine thousand euros."),
    ("Mei", "user", "ok"),
]


def say(agent, session, turns, at=None):
    messages = [{"speaker": speaker, "role": role, "content": content, "at": at} for speaker, role, content in turns]
    return agent.append_messages(session, messages).added


def contents(turns):
    return [turn.content for turn in turns]


def test_appending_is_idempotent_with_or_without_ids(ana):
    assert [say(ana, "s", TRIP[:3]), say(ana, "s", TRIP), say(ana, "s", TRIP), say(ana, "other", TRIP[:1])] == [
        3,
        2,
        0,
        1,
    ]
    twice = [{"id": n, "role": "user", "content": "again"} for n in (1, 2)]
    assert [ana.append_messages("s", twice).added for _ in range(2)] == [2, 0]
    latest = ana.session_search("", 9, session_id="s").results
    assert contents(latest) == ["again", "again", *(content for _, _, content in reversed(TRIP))]
    assert latest[0].message_id == "2"


def test_found_by_words_meaning_time_and_speaker_with_the_turns_around(ana):
    say(ana, "trip", TRIP, "2026-03-05T10:00")
    say(ana, "bug", [("Tom", "user", "The offsite backup job crashed.")], "2026-07-01T10:00")

    (hit,) = ana.session_search("monastery", 1, window=1).results
    assert (hit.session_id, hit.speaker, hit.at) == ("trip", "Ana", datetime(2026, 3, 5, 10, tzinfo=UTC))
    assert (contents(hit.before), contents(hit.after)) == ([TRIP[0][2]], [TRIP[2][2]])
    assert TRIP[3][2] in contents(ana.session_search("how much is the budget?", 2).results)
    for asked in ({"speaker": "tom"}, {"since": "2026-06-01"}, {"session_id": "bug"}):
        assert [hit.session_id for hit in ana.session_search("offsite", **asked).results] == ["bug"]
    assert {hit.session_id for hit in ana.session_search("offsite", until="2026-06-01").results} == {"trip"}
    assert ana.session_search("the offsite in July", 1).results[0].session_id == "bug"
    assert contents(ana.session_search("", role="assistant", until="2026-03-05T10:00").results) == [
        TRIP[3][2],
        TRIP[1][2],
    ]


def test_a_turn_is_judged_with_its_neighbours_its_speaker_and_its_time(open_brain):
    brain, now = open_brain(model="none"), datetime.now(UTC)
    lunch = [("Mei", "user", "Lunch is at noon.")] * 3
    say(brain, "old", [("Tom", "user", "The cache is cold."), *lunch], now - timedelta(days=30))
    say(
        brain, "new", [("Mei", "user", "The cache is full."), ("Tom", "user", "Blame Valkey.")], now - timedelta(days=1)
    )
    say(brain, "ask", [("Mei", "user", "Which database?"), ("Ana", "assistant", "Postgres."), *lunch], now)

    def first(question):
        hit = brain.session_search(question, 1).results[0]
        return hit.content, hit.why.rpartition("; ")[2]

    assert first("valkey cache")[1] == "the turns around it"
    assert first("what did Tom tell Mei of the cold cache?") == ("The cache is cold.", "its speaker")
    assert first("昨天的 cache") == first("the cache, yesterday") == ("The cache is full.", "its time")
    assert brain.session_search("what did we discuss yesterday?", 1).results[0].session_id == "new"
    assert contents(brain.session_search("database", 2).results) == ["Which database?", "Postgres."]


def test_the_log_is_never_injected_and_our_own_packets_are_never_stored(brain, ana):
    brain.remember("Billing listens on 8443")
    brain.set_profile("Mei, a backend engineer.")
    say(ana, "s", TRIP)
    assert ana.recall("where do we hold the offsite?", session_id="s").items == []

    packet, brief = ana.recall("which port does billing listen on?").rendered, ana.brief().rendered
    said = [f"{brief}\n{packet}\nWhich port?", packet, f"Cut short: {packet[:-30]}", "Why <graphmem-brief>\nthere?"]
    ana.append_messages("json", [{"role": "tool", "content": json.dumps({"context": packet})}])
    assert contents(ana.session_search("", session_id="json").results) == ['{"context": ""}']
    assert say(ana, "echo", [("Mei", "user", text) for text in said]) == 3
    assert contents(ana.session_search("", session_id="echo").results) == [said[3], "Cut short:", "Which port?"]
    assert ("8443" in packet, ana.remember(packet, reasons=["stable_fact"]).status) == (True, "refused")


def test_retention_is_a_setting(brain, ana, open_brain):
    say(ana, "s", TRIP[:2], datetime.now(UTC) - timedelta(days=40))
    say(ana, "s", TRIP[2:4])
    assert ana.stats().nodes["message"] == 4
    forgetful = open_brain(session_days=30).acting("ana")
    assert "monastery" not in forgetful.session_search("monastery budget 预算").model_dump_json()
    assert say(forgetful, "s", TRIP[4:]) == 1
    assert ana.stats().nodes["message"] == 3


def test_a_turn_can_be_purged_and_the_session_goes_on(brain, ana, request, tmp_path):
    say(ana, "s", TRIP[:2])
    brain.purge(ana.session_search("monastery", 1).results[0].id)
    assert stored_anywhere(request, tmp_path / "home", "monaster") == []
    assert say(ana, "s", TRIP) == 3
