"""A write over text that its session has not seen is refused, with that text."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import anyio
import httpx
import pytest

from graphmem import Brain, Client, StaleVersion
from graphmem.core.read_versions import CHANNEL
from graphmem.hosts.bridge import Bridge
from tests.interfaces.calling import bearing
from tests.interfaces.test_mcp import call, over_http

TEXTS = [
    ("rota", "Ines covers the weekend.", "Ines and Karl cover the weekend.", "Noor covers the weekend."),
    ("值班/周末", "周末由小林值班。", "周末由小林和老赵值班。", "周末改由阿梅值班。"),
]
both_languages = pytest.mark.parametrize(("slug", "first", "second", "third"), TEXTS, ids=["en", "zh"])


def refused(write, *arguments, **options):
    """What the refusal shows of the current text."""
    with pytest.raises(StaleVersion) as raised:
        write(*arguments, **options)
    return raised.value.extra["current"]["content"]


def two_sessions(brain, role="writer"):
    token = brain.add_agent("ana", role).token
    return brain.acting(token=token), brain.acting(token=token)


def test_the_later_of_two_agents_that_create_one_slug_is_shown_the_first_text(ana, bo):
    for slug, first, second, _ in TEXTS:
        ana.put_page(slug, first)
        assert refused(bo.put_page, slug, second) == first == ana.get_page(slug).content
        assert bo.put_page(slug, second).status == "updated"


def test_of_agents_that_create_one_slug_at_once_one_succeeds(brain):
    agents = [brain.acting(token=brain.add_agent(f"agent{n}").token) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(agent.put_page, "rota", f"Team {n} is on call.") for n, agent in enumerate(agents)]
    assert sorted(type(write.exception()).__name__ for write in writes) == ["NoneType", *["StaleVersion"] * 3]


@both_languages
def test_two_sessions_of_one_token_do_not_vouch_for_each_other(embedded, slug, first, second, third):
    one, other = two_sessions(embedded)
    one.put_page(slug, first)
    other.get_page(slug)
    one.put_page(slug, second)
    one.get_page(slug)
    assert [refused(other.put_page, slug, third) for _ in range(2)] == [second, second]
    assert other.put_page(slug, f"{second}\n{third}").status == "updated"


@both_languages
def test_what_counts_as_seeing(embedded, slug, first, second, third):
    one, other = two_sessions(embedded)
    one.put_page(slug, first)
    assert other.query(first).results
    assert refused(other.put_page, slug, second, dry_run=True) == refused(other.put_page, slug, second) == first

    one.put_page(slug, third)
    assert other.put_page(slug, third).status == "unchanged"
    one.add_tag(slug, "ops")
    other.add_timeline_entry(slug, "2026-03-01", first)
    assert other.acting(project="shop").put_page(slug, first).status == "updated"
    assert one.put_page(slug, second, overwrite=True).status == "updated"
    assert other.put_page(slug, third, expect_version=embedded.get_page(slug).version).status == "updated"
    assert other.put_page(slug, first).status == "updated"


def test_a_request_that_is_sent_again_has_not_seen_its_own_refusal(embedded):
    one, other = two_sessions(embedded)
    one.put_page("rota", "Ines covers the weekend.")
    for _ in range(2):
        refused(other.acting(idempotency_key="k").put_page, "rota", "Karl covers the weekend.")


def gene(text):
    return [{"name": "Rota", "signals": ["who is on call"], "strategy": text}]


WRITES = {
    "note": lambda brain, text: brain.put_note("rota", "process", text),
    "skill": lambda brain, text: brain.put_skill(f"---\nname: rota\ndescription: Who is on call\n---\n{text}"),
    "gene": lambda brain, text: brain.put_genes(gene(text)),
    "route": lambda brain, text: brain.put_routes([{"name": "Rota", "loads": ["rota"], "note": text}]),
    "identity": lambda brain, text: brain.set_identity(text),
    "profile": lambda brain, text: brain.set_profile(text),
    "goal": lambda brain, text: brain.update_handoff(goal=text),
    "steps": lambda brain, text: brain.update_handoff(next=[text]),
    "source": lambda brain, text: brain.crystallize("rota", content=text, draft="- Never skip a weekend."),
    "crystal": lambda brain, text: brain.crystallize("rota", content="Never skip a weekend.", draft=text),
}
READS = {
    "note": lambda brain: brain.get_page(brain.list_notes().notes[0].slug),
    "skill": lambda brain: brain.get_skill("rota"),
    "gene": lambda brain: brain.list_genes(),
    "route": lambda brain: brain.list_routes(),
    "identity": lambda brain: brain.brief(),
    "profile": lambda brain: brain.brief(),
    "goal": lambda brain: brain.get_handoff(),
    "steps": lambda brain: brain.recall("continue"),
    "source": lambda brain: brain.get_node("rota"),
    "crystal": lambda brain: brain.get_page("crystals/rota"),
}


@pytest.mark.parametrize("kind", WRITES)
def test_every_kind_of_text_is_replaced_only_once_it_is_seen(embedded, kind):
    write, read, (one, other) = WRITES[kind], READS[kind], two_sessions(embedded, "owner")
    write(one, "Noor covers the weekend.")
    write(one, "周末由小林值班。")
    assert "周末由小林值班。" in refused(write, other, "Karl covers the weekend.")
    write(other, "Karl covers the weekend.")
    assert "Karl covers the weekend." in refused(write, one, "周末改由阿梅值班。")
    write(other, "Ines covers the weekend.")
    read(one)
    write(one, "周末改由阿梅值班。")


def test_a_revert_does_not_take_an_edit_that_came_after_the_history_was_read(embedded):
    (one, other), (slug, first, second, third) = two_sessions(embedded), TEXTS[1]
    one.put_page(slug, first)
    one.put_page(slug, second)
    other.get_versions(slug)
    one.put_page(slug, third)
    assert refused(other.revert_version, slug, 1) == third
    other.get_versions(slug)
    assert other.revert_version(slug, 1).status == "updated"


def test_each_brain_and_each_client_is_a_session(service):
    slug, first, second, third = TEXTS[0]
    service.brain.put_page(slug, first)
    with Brain() as brain, Client() as one, Client() as other:
        assert refused(brain.put_page, slug, second) == first
        other.get_page(slug)
        one.get_page(slug)
        one.put_page(slug, second)
        one.put_page(slug, third)
        assert refused(other.put_page, slug, first) == third


@both_languages
def test_plain_http_callers_that_share_a_token_lose_nothing(service, slug, first, second, third):
    options = {"headers": bearing(service.brain.add_agent("ana").token), "trust_env": False, "timeout": 120}
    url = f"{service.url}/v1/pages/{slug}"
    with httpx.Client(**options) as http:

        def put(text, through=http.put, **more):
            reply = through(url, json={"content": text}, **more)
            return reply.json()["current"]["content"] if reply.status_code == 409 else reply.json()["status"]

        assert [put(third), put(first)] == ["created", "updated"]
        for _ in range(3):  # three windows read it, and then each writes
            http.get(url)
        assert [put(second), put(third), put(f"{third} ")] == ["updated", second, second]
        assert put(f"{second}\n{third}") == "updated"

        assert put(first) == f"{second}\n{third}"  # the third window has yet to write
        assert put(first := f"{first}\n{second}") == "updated"
        http.get(url)
        service.brain.put_page(slug, second, expect_version=service.brain.get_page(slug).version)
        http.get(url)  # in a second window
        assert put(first) == second

        url += "-2"
        assert [put(first), put(second, httpx.put, **options)] == ["created", first]


def test_callers_that_name_no_session_lose_no_line_and_are_not_refused_for_ever(embedded):
    embedded.put_page("list", "The shopping list:")

    def add_line(line, channel):
        """Read and write until it lands, and count the refusals."""
        caller = embedded.acting(session=f"{CHANNEL}{channel}")
        for refusals in range(500):
            with suppress(StaleVersion):
                caller.put_page("list", f"{caller.get_page('list').content}\n- {line}")
                return refusals
        raise AssertionError("It is refused for ever.")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_line, range(6), range(6)))
    assert sorted(embedded.get_page("list").content.splitlines()[1:]) == [f"- {n}" for n in range(6)]
    assert [add_line(f"米 {n}", "alone") for n in range(3)][1:] == [0, 0]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_two_mcp_connections_of_one_token_do_not_vouch_for_each_other(service, mode):
    token, (slug, first, second, third) = service.brain.add_agent("ana").token, TEXTS[1]

    async def work():
        async with over_http(service, token, mode=mode) as one, over_http(service, token, mode=mode) as other:
            await call(one, "put_page", slug=slug, content=first)
            await call(other, "get_page", slug=slug)
            await call(one, "get_page", slug=slug)
            await call(one, "put_page", slug=slug, content=second)
            await call(one, "get_page", slug=slug)
            said = await call(other, "put_page", slug=slug, content=third, fails=True)
            assert json.loads(said.partition("\ncurrent: ")[2])["content"] == second
            await call(other, "put_page", slug=slug, content=f"{second}\n{third}")

    anyio.run(work)


def test_two_bridges_of_one_host_do_not_vouch_for_each_other(service, tmp_path):
    (slug, first, second, third), token = TEXTS[0], service.brain.add_agent("ana").token
    connection = SimpleNamespace(url=service.url, token=token, machine="desk", hosts_folder=tmp_path, folder=tmp_path)
    one, other = (Bridge(connection, tmp_path, name) for name in ("窗口一", "two"))
    assert [one.call_tool("put_page", {"slug": slug, "content": text})[1] for text in (first, second)] == [False, False]
    one.call_tool("get_page", {"slug": slug})
    said, failed = other.call_tool("put_page", {"slug": slug, "content": third})
    assert (second in said, failed) == (True, True)


def test_a_command_prints_the_text_that_it_would_replace_and_the_way_through(embedded, cli):
    slug, first, second, third = TEXTS[1]
    cli("page", "put", slug, "-", stdin=first)
    cli("page", "put", slug, "-", stdin=second)
    embedded.put_page(slug, third, expect_version=2)
    said = cli("page", "put", slug, "-", stdin=first, status=1)
    assert (third in said, "--overwrite" in said) == (True, True)
    cli("page", "put", slug, "-", "--overwrite", stdin=first)
    assert embedded.get_page(slug).content == first
