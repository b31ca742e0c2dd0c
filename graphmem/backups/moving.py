"""Implements `backup`, `restore` and `migrate`.

They work on the home and its store, and so are no operations of a brain.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from graphmem.agents.model import AGENT
from graphmem.backups import disk
from graphmem.backups.copying import KEPT, load, save, set_aside
from graphmem.backups.file import Contents, Reader
from graphmem.backups.withdrawals import Withdrawals, still_held
from graphmem.brain import Brain
from graphmem.errors import Conflict, GraphmemError, NotFound
from graphmem.home import Home, OpenStore, Place, holds_memories
from graphmem.local.connection import forget_briefs
from graphmem.model.progress import Progress, silent
from graphmem.model.scopes import SYSTEM
from graphmem.review.purging import purge_again
from graphmem.search.index import NO_MODEL
from graphmem.settings import Settings
from graphmem.store.port import Filter, StateEntry, Store

HomeLike = str | Path | Settings | None

_LATER_WITHDRAWALS_UNKNOWN = (
    "This home does not know what was purged or revoked after the backup was made."
    " Check `graphmem agent list`, and repeat any later purge."
)


class Copied(BaseModel):
    """Says what a backup, a restore or a migration copied."""

    source: str
    target: str
    as_of: datetime
    changes: int
    nodes: int
    vectors: int
    links: int
    jottings: int
    replaced: Path | None = Field(default=None, description="Where the brain is kept that the target held.")
    revoked: list[str] = Field(default=[], description="The agents whose restored token had been ended, and is again.")
    purged: int = Field(default=0, description="How many restored nodes had been purged, and are again.")
    notices: list[str] = Field(default=[], description="What was left out, or is left for you to do.")


def backup(file: str | Path, home: HomeLike = None, *, progress: Progress = silent, **settings: Any) -> Copied:
    """Write the brain, as it stands at one moment, to a file, or to a dated one in a folder. It may be in use."""
    chosen, path = Home(_settings(home, settings)), Path(file).expanduser().resolve()
    path = disk.dated(path, "graphmem") if path.is_dir() else path
    _place_of(chosen)
    with disk.writing(path) as out, chosen.open_store(progress) as source:
        if path.exists() and path.stat().st_size and not holds_memories(source.store):
            raise Conflict(f"{source.where} holds no memories, so {path} is kept. Is this the right home and store?")
        return _copied(source.where, str(path), save(source.store, out, progress), notices=_omissions(source))


def restore(
    file: str | Path, home: HomeLike = None, *, replace: bool = False, progress: Progress = silent, **settings: Any
) -> Copied:
    """Make a backup this home's brain. To `replace` a brain that is there, it first backs that one up.

    What that brain has revoked or purged since the backup stays so.
    """
    given, path = _settings(home, settings), Path(file).expanduser().absolute()
    chosen = Home(given)
    with disk.reading(path) as reader:
        progress("Checking the backup", 0, None)
        contents = reader.check()
        progress("Checking the backup", 1, 1)
        if contents.head.demo != given.demo:
            held, advice = ("the demo", "Add") if contents.head.demo else ("a real brain", "Leave out")
            raise Conflict(f"{path} holds {held}. {advice} --demo.")
        with chosen.alone():
            place, aside = chosen.choose(), disk.dated(chosen.folder / KEPT, "damaged", suffix="")
            damaged = chosen.set_aside_if_damaged(place, aside) if replace else None
            with chosen.open(place, progress) as target:
                _check_room(target, replace, demo=given.demo)
                notices, saved = _omissions(target), set_aside(chosen, target.store, progress)
                replaced = saved or damaged
                with _saying_where_kept(replaced):
                    load(target, reader, contents, progress)
                withdrawn, agents = Withdrawals.read(chosen), target.store.find(Filter(kinds=[AGENT]))
                if not (saved and withdrawn.are_of_brain(agents)):
                    notices.append(_LATER_WITHDRAWALS_UNKNOWN)
                revoked = withdrawn.revoked(agents)
                purged = list(still_held(withdrawn.purged, reader.records()))
                target.store.put_state(*withdrawn.ended_tokens)
            chosen.settle(place)
    if revoked or purged:
        with Brain(given.model_copy(update={"model": NO_MODEL})) as brain:
            for name in revoked:
                brain.revoke_agent(name)
            if purged:
                purge_again(brain._own_call("purge_again"), purged)
    forget_briefs(chosen.hosts_folder)
    return _copied(
        str(path), target.where, contents, replaced=replaced, revoked=revoked, purged=len(purged), notices=notices
    )


def migrate(
    to: str, home: HomeLike = None, *, replace: bool = False, progress: Progress = silent, **settings: Any
) -> Copied:
    """Move the brain to `sqlite`, to a private Neo4j (`local`) or to a Neo4j's URL. The old store is left as it is."""
    chosen = Home(given := _settings(home, settings))
    _place_of(chosen)
    with chosen.alone():
        old, new = _place_of(chosen), chosen.place_named(to)
        if (old.store, old.database) == (new.store, new.database):
            raise Conflict(f"The brain lives in {old.described} already.")
        with chosen.open(old, progress) as source, chosen.open(new, progress) as target:
            source.check_whole()
            if is_same_store(source.store, target.store):
                raise Conflict(f"{target.where} is {source.where} by another name: the brain lives there already.")
            _check_room(target, replace, demo=given.demo)
            notices = [*_omissions(source), *_omissions(target)]
            with disk.scratch(chosen.folder) as file:
                contents = save(source.store, file, progress)
                replaced = set_aside(chosen, target.store, progress)
                with _saying_where_kept(replaced):
                    load(target, Reader(file, "The temporary copy"), contents, progress)
            if source.store.head(settled=True).seq != contents.head.seq:
                raise Conflict(
                    f"Something wrote to {source.where} meanwhile, so the brain stays there."
                    " Stop the services of other homes that use it, then migrate again with --replace."
                )
            chosen.settle(new, leaving=old)
    return _copied(source.where, target.where, contents, replaced=replaced, notices=notices)


def is_same_store(store: Store, other: Store) -> bool:
    """Say whether two connections reach one store.

    A server has many addresses, and a copy is just like it. So this leaves a note in one, and looks for it in the
    other.
    """
    if store.head() != other.head():
        return False
    other.put_state(note := StateEntry("probes", key := secrets.token_hex(8), SYSTEM, key, {}))
    try:
        return bool(store.get_state(note.namespace, key=key))
    finally:
        other.erase(about=[key])


def _settings(home: HomeLike, settings: dict[str, Any]) -> Settings:
    return home if isinstance(home, Settings) else Settings.load(home=home, **settings)


def _place_of(home: Home) -> Place:
    if place := home.place:
        return place
    raise NotFound(f"There is no brain in {home.folder}. Name its folder with --home or GRAPHMEM_HOME.")


def _check_room(target: OpenStore, replace: bool, *, demo: bool) -> None:
    if not holds_memories(target.store):
        return
    if demo and not target.store.head().demo:
        raise Conflict(f"{target.where} holds a real brain, which the demo never replaces. Give it another database.")
    if not replace:
        raise Conflict(f"{target.where} holds a brain already. With --replace, that one is backed up and replaced.")


@contextmanager
def _saying_where_kept(replaced: Path | None) -> Iterator[None]:
    """If the new brain does not go in, say where the old one is."""
    try:
        yield
    except GraphmemError as error:
        if not replaced:
            raise
        raise type(error)(f"{error.detail} The brain that was there is kept in {replaced}.", **error.extra) from error


def _omissions(opened: OpenStore) -> list[str]:
    """Return a notice if a copy of this store lacks some of its nodes."""
    if not (count := opened.store.count_undumpable()):
        return []
    return [
        f"The copy of {opened.where} leaves out {count:,} node{'s' * (count != 1)} with no id, kind, key or scope."
        " `graphmem doctor` names such nodes, and `--mend` mends them."
    ]


def _copied(source: str, target: str, contents: Contents, **more: Any) -> Copied:
    when, changes = contents.made_at, contents.head.seq
    return Copied(source=source, target=target, as_of=when, changes=changes, **contents.tally.counts, **more)
