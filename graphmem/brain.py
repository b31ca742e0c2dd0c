"""Opens a brain in this process. This is the one place where the parts are wired together."""

import math
import os
import shlex
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from graphmem.after_commit import AfterCommit, following_up
from graphmem.agents import accounts, temporary_tokens
from graphmem.agents.model import AGENT
from graphmem.agents.replies import NewAgent
from graphmem.agents.sign_in import accept_invitation
from graphmem.backups.rebuilding import rebuild_if_due
from graphmem.core.cache import Memo
from graphmem.core.checked_store import checked
from graphmem.core.context import Context, Retry
from graphmem.core.draft import Draft
from graphmem.core.name_index import NameIndex
from graphmem.core.operation import Operation
from graphmem.core.read_set import recorded
from graphmem.core.read_versions import ReadVersions
from graphmem.errors import Conflict, Forbidden, GraphmemError, InvalidInput, Refused, Unavailable
from graphmem.experience.compaction.compact import compact_if_due
from graphmem.experience.extraction import extract_statements
from graphmem.experience.tasks import end_idle_tasks
from graphmem.features import KINDS, Features
from graphmem.gate import secrets
from graphmem.gate.decision import Gate, screen_arguments
from graphmem.home import Home
from graphmem.language.llm import Backend, Command, Endpoint, LanguageModel, Terms, waiting
from graphmem.migrations import upgrade
from graphmem.model.nodes import digest
from graphmem.model.progress import Progress, silent
from graphmem.model.scopes import OWNER, Caller, scope_of
from graphmem.model.wire import Input, Paged, Reply, new_session_id
from graphmem.operations import CallOptions, Operations
from graphmem.review.gate_log import log_decision
from graphmem.review.retention import Upkeep
from graphmem.search.heap import give_back_memory
from graphmem.search.index import Index
from graphmem.sessions.privacy import note_private_write
from graphmem.settings import LOOPBACK, Settings
from graphmem.store.port import Batch, Head, Store
from graphmem.store.views import at_one_head
from graphmem.text.decoding import clean
from graphmem.text.tokens import count_tokens

# Only these operations wait for a language model, and no hook calls them. Each waits for these seconds in all, or for
# the setting's if that is longer. MCP clients commonly give up after 60, and `Client` after 120.
_SECONDS_FOR_A_MODEL = {"remember": 0, "complete_task": 0, "crystallize": 50, "adopt_files": 100}
_CHORES = {"end_idle_tasks": end_idle_tasks, "compact": compact_if_due, "extract_statements": extract_statements}


class Brain(Operations, Features):
    """Opens the brain in `home`, making it if it is new. Other settings come as keywords, or from `GRAPHMEM_*`.

    Threads may share one, and other processes may have the same brain open.
    """

    def __init__(
        self, home: str | Path | Settings | None = None, *, progress: Progress = silent, **settings: Any
    ) -> None:
        self.settings = chosen = home if isinstance(home, Settings) else Settings.load(home=home, **settings)
        self._context = CallOptions(session=new_session_id())
        self._rebuild_if_due = partial(rebuild_if_due, chosen, progress)
        self._rebuild_if_due()  # the last program to have the brain open may have been killed
        with ExitStack() as stack:
            opened = stack.enter_context(Home(chosen).open_store(progress))
            self.where, self.browser = opened.where, opened.browser
            self._store = recorded(checked(opened.store, KINDS))
            fill_lock = Home(chosen).folder / "vectors.lock"
            index = Index(self._store, chosen.model, chosen.cache, progress, fill_lock, KINDS.searchable)
            stack.enter_context(closing(index))
            self._llm = llm = stack.enter_context(closing(language_model(chosen)))
            gate, name_index = Gate(index, chosen.cache, progress), NameIndex(self._store, KINDS)
            self._memo, self._upkeep, self._traffic = Memo(), Upkeep(), index.traffic
            self._new_context = partial(
                Context, self._store, KINDS, index, name_index, gate, llm, chosen, self._memo, hooks=AfterCommit()
            )
            self._create_if_new()
            upgrade(self._own_call("upgrade"), Home(chosen).hosts_folder)
            self._resources = stack.pop_all()

    def _hosts_folder(self) -> Path:
        return Home(self.settings).hosts_folder

    def warm_up(self) -> None:
        """Load the model and all else now, not in the first call. Vectors that imports left are then filled in."""
        ctx = self._own_call("upkeep")
        # Only the scanner loads without Python's lock. The rest would gain nothing by threads of its own, and what a
        # thread frees is not all given back.
        with ThreadPoolExecutor(1, thread_name_prefix="graphmem-loading") as beside:
            scanner = beside.submit(secrets.warm_up)
            ctx.gate.judge  # noqa: B018 (with the model)
            ctx.gate.listener  # noqa: B018
            ctx.names()
            count_tokens("")
        scanner.result()
        with suppress(Unavailable):  # a brain on a full disk can still be read
            self._upkeep.run_if_due(ctx)
        for call in (self.route, self.query, self.recall):  # a recall alone would load in its sources' threads
            with suppress(Unavailable):
                call("How do we make the first call as quick as the rest?")
        give_back_memory()

    def ping(self) -> None:
        """Raise Unavailable unless the store answers."""
        self._store.head()

    def check_caller(self) -> Caller:
        """Return the caller. Raise Unauthorized or Forbidden unless its token and the scopes in play hold."""
        return self._caller(self._store)

    def perform(self, operation: Operation[..., Reply], arguments: Mapping[str, Any]) -> Reply:
        try:
            with self._traffic.call():
                return self._perform(operation, arguments)
        except GraphmemError as error:  # it may quote an argument, and goes into the caller's logs
            error.detail = secrets.mask_secrets(error.detail)
            error.args = (error.detail,)
            raise

    def _perform(self, operation: Operation[..., Reply], arguments: Mapping[str, Any]) -> Reply:
        store = at_one_head(self._store)
        caller = self._caller(store)
        operation.check(caller)
        given = operation.parse(arguments)
        if operation.writes:
            self._upkeep.run_if_due(self._own_call("upkeep"))
        retry = self._retry(operation, given)
        seen = ReadVersions(
            store, KINDS, caller, self._context.session, digest(retry.key, retry.request) if retry else None
        )
        ctx = replace(self._new_context(caller, operation.name, seen, retry), store=store)
        stores_text = operation.writes and operation.method != "DELETE"  # what holds a secret must be removable
        if stores_text and (gate := screen_arguments(given.model_dump(), gated=operation.gated)):
            log_decision(ctx, gate, "refused", caller.own_scope)
            raise Refused(gate.reason, gate=gate.model_dump())
        if not operation.writes:
            reply = operation.run(ctx, **(asked := dict(given)))
            return reply.end_at(asked["offset"] + asked["limit"], reply.total) if isinstance(reply, Paged) else reply
        if getattr(given, "private", False) or getattr(given, "scope", None) in ("private", caller.own_scope):
            note_private_write(ctx)
        seconds = _SECONDS_FOR_A_MODEL.get(operation.name)
        with following_up(ctx) as watched, waiting(0 if seconds is None else max(seconds, self.settings.llm_seconds)):
            return operation.run(watched, **dict(given))

    def accept_invitation(self, code: str) -> NewAgent:
        """Exchange an invitation's code for a token.

        The service calls this, since whoever brings a code has no token yet.
        """
        return accept_invitation(self._own_call("accept_invitation"), code)

    def do_chores(self) -> None:
        """End idle tasks, compact if that is due, and let a language model read new turns. The service calls this."""
        with waiting(math.inf):
            for name, chore in _CHORES.items():
                self._traffic.give_way()
                chore(self._own_call(name))
        give_back_memory()

    def stop_asking(self) -> None:
        """Go on without the language model, so that no chore is left waiting for it when the service stops."""
        self._llm.close()

    def close(self) -> None:
        self._resources.close()
        self._rebuild_if_due()

    def _caller(self, store: Store) -> Caller:
        options, caller = self._context, self._agent(store)
        if options.token is not None and options.agent not in (None, caller.name):
            raise Forbidden(f"This token is {caller.name}'s, and cannot act as another agent.")
        project, machine = (
            caller.scope(scope_of(family, clean(name))) if name else None
            for family, name in (("project", options.project), ("machine", options.machine))
        )
        return replace(caller, project=project, machine=machine)

    def _agent(self, store: Store) -> Caller:
        """Find the calling agent.

        It is cached only until any agent changes, so a revocation holds from the next call, in every process.
        """
        name, token = self._context.agent or OWNER, self._context.token
        if token and token.startswith(temporary_tokens.SIGN_IN):  # it ends with no change to its agent
            return accounts.by_token(store, token)
        if token is not None:
            key, find = ("token", temporary_tokens.hashed(token)), partial(accounts.by_token, store, token)
        else:
            key, find = ("agent", name), partial(accounts.by_name, store, name)
        return self._memo.of(store.head(), [AGENT], key, find)

    def _own_call(self, operation: str) -> Context:
        """Return a context for what the brain does by itself, as the owner."""
        owner = accounts.by_name(self._store, OWNER)
        return self._new_context(owner, operation, ReadVersions(self._store, KINDS, owner, None))

    def _retry(self, operation: Operation[..., Any], given: Input) -> Retry | None:
        key = self._context.idempotency_key
        return Retry(clean(key), digest(operation.name, given.model_dump_json()), operation.reply) if key else None

    def _create_if_new(self) -> None:
        """Give a new brain its owner, and mark it as the demo or not, so that the two never mix in one database."""

        def add_owner(draft: Draft) -> Input:
            draft.save(accounts.first_owner())
            return Input()

        def mark(head: Head) -> Batch:
            return Batch(head=replace(head, demo=self.settings.demo) if not head.seq else None)

        if not self._store.head().seq:
            self._store.write(mark)
            self._own_call("create_brain").commit(add_owner)
        if self._store.head().demo != self.settings.demo:
            held, wanted = ("a real brain", "the demo") if self.settings.demo else ("the demo", "a real brain")
            raise Conflict(f"{self.where} holds {held}. Give {wanted} a database of its own, or use `--neo4j local`.")


def language_model(settings: Settings) -> LanguageModel:
    """Return the language model that the settings describe. If they describe none, it never answers."""
    is_self_hosted = settings.llm_url and settings.llm_url.scheme == "http"
    context = settings.llm_context or (4096 if is_self_hosted else 65_536)  # Ollama silently cuts what is past 4,096
    terms = Terms(context, settings.llm_seconds, settings.llm_private, settings.llm_test)
    return LanguageModel(_backend(settings), terms, secrets.mask_secrets)


def _backend(settings: Settings) -> Backend | None:
    url, command = settings.llm_url, settings.llm_command.strip()
    if url and command:
        raise InvalidInput("Both GRAPHMEM_LLM_URL and GRAPHMEM_LLM_COMMAND are set. Unset one of them.")
    if command:
        try:
            return Command(shlex.split(command.replace(os.sep, "/")), settings.llm_model)
        except ValueError as error:
            raise InvalidInput(f"GRAPHMEM_LLM_COMMAND: {error}.") from None
    if not url:
        return None
    headers = {"authorization": f"Bearer {settings.llm_key.get_secret_value().strip()}"} if settings.llm_key else {}
    headers |= {name.lower(): value.get_secret_value().strip() for name, value in settings.llm_headers.items()}
    is_local = (url.host or "").strip("[]") in LOOPBACK
    return Endpoint(str(url), settings.llm_model, settings.llm_fields, headers, is_local)
