"""The public operations, in one list. `Brain` performs them in this process, and `Client` asks a server."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from graphmem.call import Reply
from graphmem.memory import (
    agents,
    feed,
    forgetting,
    gate_log,
    genes,
    handoffs,
    links,
    pages,
    proposals,
    purging,
    remembering,
    routes,
    rules,
    sessions,
    skills,
    stats,
    tags,
    timelines,
    versions,
)
from graphmem.operation import Operation
from graphmem.progress import Progress, silent
from graphmem.recall import briefing, knowledge, packet, routing, session_search
from graphmem.workspace import batches, importing, skill_folders


@dataclass(frozen=True, kw_only=True)
class Context:
    """What goes with every call. With neither a token nor an agent, the caller is the owner."""

    agent: str | None = None
    token: str | None = None
    project: str | None = None
    machine: str | None = None
    idempotency_key: str | None = None


class Operations(ABC):
    brief = briefing.brief
    recall = packet.recall
    start_session = packet.start_session
    route = routing.route
    query = knowledge.query
    search = knowledge.search

    remember = remembering.remember
    forget = forgetting.forget
    restore = forgetting.restore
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

    put_skill = skills.put_skill
    patch_skill = skills.patch_skill
    get_skill = skills.get_skill
    list_skills = skills.list_skills
    delete_skill = skills.delete_skill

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

    add_agent = agents.add_agent
    list_agents = agents.list_agents
    revoke_agent = agents.revoke_agent
    list_proposals = proposals.list_proposals
    settle_proposals = proposals.settle_proposals
    gate_log = gate_log.gate_log
    admit = remembering.admit
    import_files = importing.import_files
    list_imported = importing.list_imported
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
    ) -> Self:
        """The same brain, called by this agent, with this project and machine in play. What is not given stays."""
        given = Context(agent=agent, token=token, project=project, machine=machine, idempotency_key=idempotency_key)
        view = copy.copy(self)
        view._context = replace(
            self._context, **{name: value for name, value in vars(given).items() if value is not None}
        )
        return view

    def import_folder(
        self, path: str | Path, *, scope: str | None = None, dry_run: bool = False, progress: Progress = silent
    ) -> importing.ImportReport:
        """Import a folder of Markdown, or one file. `scope` is for the files that no `.graphmemscope` covers."""
        path = Path(path).expanduser()
        origin = batches.origin_of(path)
        report = batches.send_folder(
            lambda files: self.import_files(files, origin, dry_run=dry_run), path, scope, progress
        )
        if path.is_dir() and not dry_run:
            report.left_behind = batches.left_behind(report, self.list_imported(origin))
        return report

    def export_skills(self, folder: str | Path, *names: str, overwrite: bool = False) -> skill_folders.SkillsExported:
        """Write these skills, or all, as a folder each. A file that differs is replaced only on `overwrite`."""
        wanted = names or [skill.name for skill in self.list_skills().skills]
        return skill_folders.export_skills(wanted, self.get_skill, Path(folder), overwrite=overwrite)

    @abstractmethod
    def perform(self, operation: Operation[..., Reply], arguments: Mapping[str, Any]) -> Reply:
        """What each of the methods above comes down to."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


OPERATIONS: dict[str, Operation[..., Any]] = {
    name: each for name, each in vars(Operations).items() if isinstance(each, Operation)
}
