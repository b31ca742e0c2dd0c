"""The public operations, in one list. `Brain` performs them in this process, and `Client` asks a server."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from graphmem import lint as linting
from graphmem.adoption import adopting
from graphmem.adoption import folder as adoption
from graphmem.adoption.plan import Adoption
from graphmem.call import Reply
from graphmem.changes.read_versions import new_session_id
from graphmem.exploring import editing, neighbourhoods, nodes, standing, trials, usage
from graphmem.importers import receiving, sources
from graphmem.importers.findings import Intake
from graphmem.learning import mirroring, tasks, turns
from graphmem.learning.compaction import compacting
from graphmem.learning.experience import listing, sharing
from graphmem.learning.promotion import promoting
from graphmem.memory import (
    agents,
    crystallizing,
    feed,
    forgetting,
    gate_log,
    genes,
    handoffs,
    installed_skills,
    invitations,
    knowledge_notes,
    links,
    pages,
    proposals,
    purging,
    remembering,
    routes,
    rules,
    sessions,
    sign_ins,
    skills,
    stats,
    tags,
    timelines,
    versions,
)
from graphmem.mending import mend
from graphmem.operation import Operation
from graphmem.progress import Progress, silent
from graphmem.recall import briefing, knowledge, packet, routing, session_search, starting, warnings
from graphmem.tuning import cases, feedback, ledger, runs
from graphmem.workspace import exporting, importing, skill_folders, syncing


@dataclass(frozen=True, kw_only=True)
class Context:
    """What goes with every call. With neither a token nor an agent, the caller is the owner."""

    agent: str | None = None
    token: str | None = None
    project: str | None = None
    machine: str | None = None
    idempotency_key: str | None = None
    session: str | None = None


class Calls:
    """Each operation as a method, which is awaited if `perform` is."""

    brief = briefing.brief
    recall = packet.recall
    start_session = starting.start_session
    warn = warnings.warn
    list_warnings = warnings.list_warnings
    route = routing.route
    query = knowledge.query
    search = knowledge.search

    remember = remembering.remember
    forget = forgetting.forget
    restore_memory = forgetting.restore_memory
    purge = purging.purge
    changes = feed.changes
    undo = feed.undo

    list_rules = rules.list_rules
    demote_rule = rules.demote_rule
    set_identity = rules.set_identity
    set_profile = rules.set_profile
    get_handoff = handoffs.get_handoff
    update_handoff = handoffs.update_handoff
    session_search = session_search.session_search
    append_messages = sessions.append_messages
    end_turn = turns.end_turn
    mirror_entry = mirroring.mirror_entry
    complete_task = tasks.complete_task
    list_strategies = promoting.list_strategies
    list_episodes = listing.list_episodes
    share_lesson = sharing.share_lesson
    compact = compacting.compact

    put_skill = skills.put_skill
    patch_skill = skills.patch_skill
    get_skill = skills.get_skill
    list_skills = skills.list_skills
    delete_skill = skills.delete_skill
    sync_installed_skill = installed_skills.sync_installed_skill

    crystallize = crystallizing.crystallize
    put_note = knowledge_notes.put_note
    list_notes = knowledge_notes.list_notes

    put_page = pages.put_page
    get_page = pages.get_page
    get_document = pages.get_document
    list_pages = pages.list_pages
    resolve_slugs = pages.resolve_slugs
    delete_page = pages.delete_page
    restore_page = pages.restore_page
    purge_page = purging.purge_page
    get_versions = versions.get_versions
    revert_version = versions.revert_version
    get_tags = tags.get_tags
    add_tag = tags.add_tag
    remove_tag = tags.remove_tag
    get_timeline = timelines.get_timeline
    add_timeline_entry = timelines.add_timeline_entry

    add_link = links.add_link
    remove_link = links.remove_link
    get_links = links.get_links
    get_backlinks = links.get_backlinks
    traverse_graph = links.traverse_graph
    find_orphans = links.find_orphans

    put_genes = genes.put_genes
    list_genes = genes.list_genes
    delete_gene = genes.delete_gene
    lint_genes = genes.lint_genes
    add_starter_genes = genes.add_starter_genes
    put_routes = routes.put_routes
    list_routes = routes.list_routes
    delete_route = routes.delete_route

    get_packet = feedback.get_packet
    feedback = feedback.feedback
    put_cases = cases.put_cases
    list_cases = cases.list_cases
    delete_case = cases.delete_case
    evaluate = cases.evaluate
    tune = runs.tune
    list_edits = ledger.list_edits
    roll_back = ledger.roll_back

    explore = neighbourhoods.explore
    find_nodes = nodes.find_nodes
    get_node = nodes.get_node
    edit_node = editing.edit_node
    try_task = trials.try_task
    usage = usage.usage
    whoami = standing.whoami
    new_sign_in_code = sign_ins.new_sign_in_code

    add_agent = agents.add_agent
    invite = invitations.invite
    list_agents = agents.list_agents
    revoke_agent = agents.revoke_agent
    list_proposals = proposals.list_proposals
    settle_proposals = proposals.settle_proposals
    gate_log = gate_log.gate_log
    admit = remembering.admit
    import_files = importing.import_files
    list_imported = importing.list_imported
    import_findings = receiving.import_findings
    delete_imported = importing.delete_imported
    export_files = exporting.export_files
    adopt_files = adopting.adopt_files
    unadopt_files = adopting.unadopt_files
    lint_brain = linting.lint_brain
    mend_graph = mend.mend_graph
    stats = stats.stats

    _context = Context()

    def acting(
        self,
        agent: str | None = None,
        *,
        token: str | None = None,
        project: str | None = None,
        machine: str | None = None,
        idempotency_key: str | None = None,
        session: str | None = None,
    ) -> Self:
        """The same brain, called by this agent, with this project and machine in play. What is not given stays.

        A write may replace only text that its `session` has seen. Giving a token starts a new session.
        """
        session = session or (new_session_id() if token else None)
        given = Context(
            agent=agent, token=token, project=project, machine=machine, idempotency_key=idempotency_key, session=session
        )
        view = copy.copy(self)
        view._context = replace(
            self._context, **{name: value for name, value in vars(given).items() if value is not None}
        )
        return view


class Operations(Calls, ABC):
    """With the methods that work on the caller's own files."""

    def import_folder(
        self, path: str | Path, *, scope: str | None = None, dry_run: bool = False, progress: Progress = silent
    ) -> importing.ImportReport:
        """Import a folder of Markdown, or one file. `scope` is for the files that no `.graphmemscope` covers."""
        if not dry_run:
            adoption.take_in_edits(self, path)
        return syncing.import_folder(self, path, scope=scope, dry_run=dry_run, progress=progress)

    def import_from(
        self,
        source: str,
        path: str | Path,
        *,
        agent: str | None = None,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> Intake:
        """Import the memory of `claude-code`, `hermes`, `memos`, `workbuddy`, `gbrain` or `evomap`."""
        return sources.import_from(self, source, Path(path), agent, self._hosts_folder(), dry_run, progress)

    @abstractmethod
    def _hosts_folder(self) -> Path:
        """Return the folder in which the caller's machine records its pauses."""

    def export(
        self,
        folder: str | Path,
        *,
        private: bool = False,
        portable: bool = False,
        overwrite: bool = False,
        progress: Progress = silent,
    ) -> syncing.SyncReport:
        """Write the brain as a workspace. A file of the user's goes to the trash on `overwrite`, and else stays."""
        return syncing.export(self, folder, private=private, portable=portable, overwrite=overwrite, progress=progress)

    def sync(
        self,
        folder: str | Path,
        *,
        out: bool | None = None,
        scope: str | None = None,
        allow_deletes: bool = False,
        progress: Progress = silent,
    ) -> syncing.SyncReport:
        """Take in a folder's edits, moves and deletes. `out` opts it in to the brain's changes, and is remembered."""
        adoption.take_in_edits(self, folder)
        return syncing.sync(self, folder, out=out, scope=scope, allow_deletes=allow_deletes, progress=progress)

    def lint(self, folder: str | Path | None = None, *, ignore: Collection[str] = ()) -> linting.Problems:
        """What needs mending in the brain, and in this workspace."""
        return linting.lint(self, folder, ignore=ignore)

    def adopt(self, folder: str | Path, *, apply: bool = False, scope: str | None = None) -> Adoption:
        """Plan to slim the instruction files that hosts load from this folder. Nothing changes without `apply`."""
        return adoption.adopt(self, folder, apply=apply, scope=scope)

    def undo_adoption(self, folder: str | Path) -> adoption.Restored:
        """Restore the files that `adopt` last slimmed there, and take back what it gave the brain."""
        return adoption.undo(self, folder)

    def export_skills(self, folder: str | Path, *names: str, overwrite: bool = False) -> skill_folders.SkillsExported:
        """Write these skills, or all, as a folder each. A file that differs is replaced only on `overwrite`."""
        wanted = names or [skill.name for skill in self.list_skills().skills]
        return skill_folders.export_skills(wanted, self.get_skill, Path(folder), overwrite=overwrite)

    @abstractmethod
    def perform(self, operation: Operation[..., Reply], arguments: Mapping[str, Any]) -> Reply:
        """What each of the methods above comes down to."""

    @abstractmethod
    def warm_up(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


OPERATIONS: dict[str, Operation[..., Any]] = {
    name: each for name, each in vars(Calls).items() if isinstance(each, Operation)
}
