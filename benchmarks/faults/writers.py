"""Endless streams of writes. Each stream has its own subjects, and so knows what every write must leave."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import count
from operator import methodcaller
from random import Random

from benchmarks.faults.ledger import Facts, Write, page_facts
from graphmem import Client, InvalidInput
from graphmem.model.nodes import Status, now

_THINGS = ("billing", "search", "gateway", "scheduler", "warehouse", "mailer", "账单系统", "搜索服务", "网关")
_PAGES, _FOLDERS, _FILES = 4, 4, 5


def streams(seed: int) -> dict[str, Iterator[Write]]:
    """By agent."""
    dice = Random(seed)
    return {
        "ana": editing("ana", Random(dice.random())),
        "bo": editing("bo", Random(dice.random())),
        "importer": importing(Random(dice.random())),
        "talker": talking(Random(dice.random())),
        "purger": purging(Random(dice.random())),
        "compactor": compacting(Random(dice.random())),
    }


def _write(promises: Facts, operation: str, *arguments: object, **keywords: object) -> Write:
    return Write(operation, methodcaller(operation, *arguments, **keywords), promises)


def _sentence(dice: Random) -> str:
    first, second = dice.sample(_THINGS, 2)
    return f"The {first} calls the {second} on port {dice.randrange(1024, 65536)}."


def _page(dice: Random, title: str) -> str:
    """With several chunks, a tag, a mention, and links to pages that come and go."""
    own, imported = f"{dice.choice(['ana', 'bo'])}-{dice.randrange(_PAGES)}", f"file-0-{dice.randrange(_FILES)}"
    sections = {
        "Calls": f"{_sentence(dice)} See [[{own}]] and [[{imported}]].",
        "Owners": f"{_sentence(dice)} Ask in Runbook ana-{dice.randrange(_PAGES)}. #{dice.choice(_THINGS)}",
    }
    return f"# Runbook {title}\n\n" + "\n".join(f"## {heading}\n\n{text}\n" for heading, text in sections.items())


def editing(agent: str, dice: Random) -> Iterator[Write]:
    slugs = [f"{agent}-{number}" for number in range(_PAGES)]
    versions, texts, links = dict.fromkeys(slugs, 0), {}, set()

    def next_version(slug: str, status: str = Status.ACTIVE) -> Facts:
        versions[slug] += 1
        return page_facts(slug, versions[slug], texts[slug], status)

    def put(slug: str) -> Write:
        texts[slug], expected = _page(dice, slug), versions[slug]
        return _write(next_version(slug), "put_page", slug, texts[slug], expect_version=expected)

    yield from map(put, slugs)
    for turn in count():
        slug, other = pair = tuple(dice.sample(slugs, 2))
        match dice.choice(["put", "put", "put", "tag", "delete", "link"]):
            case "put":
                yield put(slug)
            case "tag":
                yield _write(next_version(slug), "add_tag", slug, f"turn-{turn}")
                yield _write(next_version(slug), "remove_tag", slug, f"turn-{turn}")
            case "delete":
                yield _write(next_version(slug, Status.DELETED), "delete_page", slug)
                yield _write(next_version(slug), "restore_page", slug)
            case "link":
                links ^= {pair}
                operation, there = ("add_link", True) if pair in links else ("remove_link", None)
                yield _write({("link", *pair): there}, operation, slug, other, "calls")


def importing(dice: Random) -> Iterator[Write]:
    for turn in count():
        earlier, folder = divmod(turn, _FOLDERS)
        texts = {slug: _page(dice, slug) for slug in (f"file-{folder}-{number}" for number in range(_FILES))}
        promises = {k: v for slug, text in texts.items() for k, v in page_facts(slug, earlier + 1, text).items()}
        yield _write(promises, "import_files", [{"path": f"{slug}.md", "text": texts[slug]} for slug in texts], "notes")


def talking(dice: Random) -> Iterator[Write]:
    for turn in count():
        said = [{"id": f"{turn}-{role}", "role": role, "content": _sentence(dice)} for role in ("user", "assistant")]
        promises: Facts = {("turn", each["id"]): each["content"] for each in said}
        yield _write(promises, "append_messages", f"session-{turn // 10}", said)


def purging(dice: Random) -> Iterator[Write]:
    """It promises nothing of versions, which the ledger takes to be for ever."""
    for slug in (f"mistake-{turn}" for turn in count()):
        page, text = ("page", slug), _page(dice, slug)
        yield _write({page: page_facts(slug, 1, text)[page]}, "put_page", slug, text)
        yield _write({page: None}, "purge_page", slug)


def compacting(dice: Random) -> Iterator[Write]:
    """Each run has the daily record to write, and most have a rule to expire. Its promises are in its reply."""

    def write() -> Write:
        def send(client: Client) -> None:
            rule = f"Never restart the {dice.choice(_THINGS)} during release {dice.randrange(10_000)}."
            with suppress(InvalidInput):  # it expired on its way
                client.acting(idempotency_key=secrets.token_hex(8)).remember(
                    rule, reasons=["user_asked"], expires_at=now() + timedelta(seconds=1)
                )
            tidied = client.compact().tidied
            promises.update({("rule", each.id): Status.SUPERSEDED for each in tidied if each.action == "expired"})

        promises: Facts = {}
        return Write("compact", send, promises)

    return (write() for _ in count())
