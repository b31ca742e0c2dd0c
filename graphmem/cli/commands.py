"""Every command, by the name that people type."""

import io
import sys

import click

from graphmem.cli import backups, connect, service
from graphmem.cli.adopt import adopt_command
from graphmem.cli.browser import browser_command
from graphmem.cli.cases import eval_command, put_cases_command
from graphmem.cli.console import console_command
from graphmem.cli.doctor import doctor_command
from graphmem.cli.generated import command_for
from graphmem.cli.graph import graph_command
from graphmem.cli.importing import export_skills_command, import_command
from graphmem.cli.invite import invite_command
from graphmem.cli.mcp import mcp_command
from graphmem.cli.review import review_command
from graphmem.cli.serve import serve_command
from graphmem.cli.workspace import export_command, lint_command, sync_command
from graphmem.explore.cypher import results_cypher, routing_cypher
from graphmem.features import OPERATIONS

_ALONE = {
    name: name
    for name in (
        "brief",
        "recall",
        "search",
        "remember",
        "forget",
        "changes",
        "undo",
        "stats",
        "warn",
        "crystallize",
        "compact",
        "feedback",
        "tune",
        "usage",
        "whoami",
    )
}
_ALONE |= {"log": "gate_log", "identity": "set_identity", "profile": "set_profile", "complete": "complete_task"}
_ALONE |= {"packet": "get_packet", "ledger": "list_edits", "rollback": "roll_back", "strategies": "list_strategies"}
_ALONE |= {"episodes": "list_episodes", "share": "share_lesson", "unforget": "restore_memory", "try": "try_task"}
_GROUPS = {
    "agent": ("Agents and their tokens.", {"add": "add_agent", "list": "list_agents", "revoke": "revoke_agent"}),
    "gene": (
        "Strategies, with their signals and warnings.",
        {
            "put": "put_genes",
            "list": "list_genes",
            "delete": "delete_gene",
            "lint": "lint_genes",
            "warnings": "list_warnings",
            "starters": "add_starter_genes",
        },
    ),
    "rule": ("Hot and pinned rules. `remember` adds one.", {"list": "list_rules", "demote": "demote_rule"}),
    "skill": (
        "Skills. `import` reads their folders.",
        {
            "put": "put_skill",
            "patch": "patch_skill",
            "get": "get_skill",
            "list": "list_skills",
            "delete": "delete_skill",
            "sync": "sync_installed_skill",
        },
    ),
    "session": (
        "The session log.",
        {"add": "append_messages", "search": "session_search", "start": "start_session", "turn": "end_turn"},
    ),
    "note": ("Short knowledge notes, and their index.", {"put": "put_note", "list": "list_notes"}),
    "handoff": ("A project's shared note.", {"get": "get_handoff", "update": "update_handoff"}),
    "routes": ("The routing table.", {"put": "put_routes", "list": "list_routes", "delete": "delete_route"}),
    "page": (
        "Knowledge pages and crystal docs.",
        {
            "put": "put_page",
            "get": "get_page",
            "load": "get_document",
            "list": "list_pages",
            "resolve": "resolve_slugs",
            "delete": "delete_page",
            "restore": "restore_page",
            "history": "get_versions",
            "revert": "revert_version",
            "orphans": "find_orphans",
        },
    ),
    "link": (
        "Links between pages, and from genes and routes.",
        {
            "add": "add_link",
            "remove": "remove_link",
            "list": "get_links",
            "back": "get_backlinks",
            "walk": "traverse_graph",
        },
    ),
    "node": (
        "A node of any kind, with its links and history.",
        {"find": "find_nodes", "get": "get_node", "edit": "edit_node"},
    ),
    "tag": ("A page's tags.", {"add": "add_tag", "remove": "remove_tag", "list": "get_tags"}),
    "timeline": ("A page's dated entries.", {"add": "add_timeline_entry", "list": "get_timeline"}),
}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="graphmem")
def main() -> None:
    """The brain that a team of agents shares. Start with `graphmem serve --demo`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # a pipe on Windows would choke on Chinese


def _generated(names: dict[str, str]) -> list[click.Command]:
    return [command_for(name, OPERATIONS[operation]) for name, operation in names.items()]


for each in (
    serve_command,
    *service.COMMANDS,
    *connect.COMMANDS,
    *backups.COMMANDS,
    console_command,
    browser_command,
    graph_command,
    invite_command,
    doctor_command,
    mcp_command,
    adopt_command,
    export_command,
    sync_command,
    lint_command,
    import_command,
    review_command,
    eval_command,
    click.Group(
        "case",
        [put_cases_command, *_generated({"list": "list_cases", "delete": "delete_case"})],
        help="Routing cases, which `eval` runs and `tune` learns from.",
    ),
    command_for("purge", OPERATIONS["purge_page"], question=lambda given: f"Erase {given['slug']} for good?"),
    command_for("erase", OPERATIONS["purge"], question=lambda given: f"Erase {given['id']} for good?"),
    command_for("admit", OPERATIONS["admit"], question=lambda given: f"Keep {given['id']}, which the gate refused?"),
    command_for("route", OPERATIONS["route"], as_cypher=routing_cypher),
    command_for("query", OPERATIONS["query"], as_cypher=results_cypher),
    *_generated(_ALONE),
    export_skills_command,
    *(click.Group(name, _generated(names), help=about) for name, (about, names) in _GROUPS.items()),
):
    main.add_command(each)
