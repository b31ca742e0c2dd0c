"""Draw a part of the graph as GraphML, Mermaid or a page of HTML."""

import base64
import hashlib
import json
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from pydantic import BaseModel

from graphmem.explore.model import Neighbourhood

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MAX_LABEL_LENGTH = 60
_MERMAID_SHAPES = {  # how a kind's shape opens and closes, and its colour
    "gene": ("{{", "}}", "#7c5cf0"),
    "signal": ("([", "])", "#d9930d"),
    "constraint": (">", "]", "#e0524d"),
    "route": ("[/", "/]", "#2f8fe0"),
    "crystal": ("[[", "]]", "#0fa392"),
    "skill": ("[[", "]]", "#d9569f"),
}
_PLAIN_SHAPE = ("[", "]", "#7d879c")
_ENTRY = "graph/standalone.js"
_STYLES = ("tokens", "base", "controls", "labels", "graph")
_IMPORT = re.compile(r'^(import .* from )"(\.[^"]+)";$', re.MULTILINE)
_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="$policy">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>graphmem</title>
<style id="__________cytoscape_stylesheet">$styles</style>
<script type="application/json" id="neighbourhood">$graph</script>
<script type="importmap">$modules</script>
<script type="module">$start</script>
<body class="standalone"></body>
</html>
""")


def as_graphml(graph: Neighbourhood) -> str:
    """Write the graph as GraphML, which Gephi and yEd open."""
    import networkx  # it takes a while to import

    drawn: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
    for node in graph.nodes:
        fields = _fields(node, "id")
        drawn.add_node(node.id, **fields, label=fields["name"])
    for n, link in enumerate(graph.links):
        drawn.add_edge(link.source, link.target, f"e{n}", **_fields(link, "source", "target"))
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *networkx.generate_graphml(drawn), ""])


def _fields(model: BaseModel, *leaving_out: str) -> dict[str, object]:
    """Return a model's fields as attributes, with the characters that XML cannot hold replaced."""
    fields = model.model_dump(exclude=set(leaving_out), exclude_none=True)
    return {name: _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value for name, value in fields.items()}


def as_mermaid(graph: Neighbourhood) -> str:
    """Write the graph as a Mermaid flowchart."""
    ids = {node.id: f"n{n}" for n, node in enumerate(graph.nodes)}
    lines = []
    for node in graph.nodes:
        opens, closes, _ = _MERMAID_SHAPES.get(node.kind, _PLAIN_SHAPE)
        lines.append(f"{ids[node.id]}{opens}{_label(node.name)}{closes}:::{node.kind}")
    lines += [f"{ids[link.source]} -->|{_label(link.type)}| {ids[link.target]}" for link in graph.links]
    for kind in sorted({node.kind for node in graph.nodes}):
        colour = _MERMAID_SHAPES.get(kind, _PLAIN_SHAPE)[2]
        lines.append(f"classDef {kind} fill:{colour}22,stroke:{colour}")
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _label(text: str) -> str:
    """Quote text as a Mermaid label.

    A label may hold HTML, Markdown, icons and directives, so every character that could begin one is written as its
    number.
    """
    line = " ".join(text.split())
    line = line if len(line) <= _MAX_LABEL_LENGTH else f"{line[: _MAX_LABEL_LENGTH - 1]}…"
    written = (char if char.isalnum() or char in " ,.'/?…" else f"#{ord(char)};" for char in line if char.isprintable())
    return f'"{"".join(written) or " "}"'


def as_page(graph: Neighbourhood) -> str:
    """Write one HTML file that draws the graph with the console's own scripts, and needs no network."""
    static = _static_folder()
    styles = "".join((static / "styles" / f"{name}.css").read_text("utf-8") for name in _STYLES)
    modules, start = json.dumps({"imports": _modules(static, _ENTRY, {})}), f'import "{_ENTRY}";'
    scripts = f"data: {_csp_hash(modules)} {_csp_hash(start)}"
    policy = f"default-src 'none'; base-uri 'none'; script-src {scripts}; style-src {_csp_hash(styles)}"
    data = graph.model_dump_json().replace("<", "\\u003c")  # so that no text can close its element
    return _PAGE.substitute(policy=policy, styles=styles, graph=data, modules=modules, start=start)


def _static_folder() -> Path:
    """Find the console's files without importing the service, which takes a while."""
    origin = getattr(find_spec("graphmem_api"), "origin", "")
    return Path(origin).resolve().parent / "console" / "static"


def _modules(static: Path, name: str, found: dict[str, str]) -> dict[str, str]:
    """Add a JavaScript module and all that it imports to `found`, each as a `data:` URL under its path."""

    def by_path(statement: re.Match[str]) -> str:
        path = (static / name).parent.joinpath(statement[2]).resolve().relative_to(static).as_posix()
        _modules(static, path, found)
        return f'{statement[1]}"{path}";'

    if name not in found:
        source = _IMPORT.sub(by_path, (static / name).read_text("utf-8"))
        found[name] = f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(source.encode()).decode()}"
    return found


def _csp_hash(source: str) -> str:
    """Return the hash by which a Content-Security-Policy allows this inline source."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
