"""A Mermaid flowchart, which GitHub and Obsidian draw in Markdown."""

from graphmem.exploring.neighbourhoods import Neighbourhood

_LONGEST_LABEL = 60
_LOOKS = {  # how a kind's shape opens and closes, and its colour
    "gene": ("{{", "}}", "#7c5cf0"),
    "signal": ("([", "])", "#d9930d"),
    "constraint": (">", "]", "#e0524d"),
    "route": ("[/", "/]", "#2f8fe0"),
    "crystal": ("[[", "]]", "#0fa392"),
    "skill": ("[[", "]]", "#d9569f"),
}
_PLAIN = ("[", "]", "#7d879c")


def as_mermaid(graph: Neighbourhood) -> str:
    ids = {node.id: f"n{n}" for n, node in enumerate(graph.nodes)}
    lines = []
    for node in graph.nodes:
        opens, closes, _ = _LOOKS.get(node.kind, _PLAIN)
        lines.append(f"{ids[node.id]}{opens}{_label(node.name)}{closes}:::{node.kind}")
    lines += [f"{ids[link.source]} -->|{_label(link.type)}| {ids[link.target]}" for link in graph.links]
    for kind in sorted({node.kind for node in graph.nodes}):
        colour = _LOOKS.get(kind, _PLAIN)[2]
        lines.append(f"classDef {kind} fill:{colour}22,stroke:{colour}")
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _label(text: str) -> str:
    """A label may hold HTML, Markdown, icons and directives, so all that could begin one goes as its number."""
    line = " ".join(text.split())
    line = line if len(line) <= _LONGEST_LABEL else f"{line[: _LONGEST_LABEL - 1]}…"
    written = (char if char.isalnum() or char in " ,.'/?…" else f"#{ord(char)};" for char in line if char.isprintable())
    return f'"{"".join(written) or " "}"'
