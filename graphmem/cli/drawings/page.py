"""One HTML file that draws the graph as the console does, and needs neither the service nor a network."""

import base64
import hashlib
import json
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from graphmem.exploring.neighbourhoods import Neighbourhood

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


def as_page(graph: Neighbourhood) -> str:
    static = _static()
    styles = "".join((static / "styles" / f"{name}.css").read_text("utf-8") for name in _STYLES)
    modules, start = json.dumps({"imports": _modules(static, _ENTRY, {})}), f'import "{_ENTRY}";'
    scripts = f"data: {_allowing(modules)} {_allowing(start)}"
    policy = f"default-src 'none'; base-uri 'none'; script-src {scripts}; style-src {_allowing(styles)}"
    data = graph.model_dump_json().replace("<", "\\u003c")  # so that no text can close its element
    return _PAGE.substitute(policy=policy, styles=styles, graph=data, modules=modules, start=start)


def _static() -> Path:
    """Found without importing the service, which takes a while."""
    origin = getattr(find_spec("graphmem_api"), "origin", "")
    return Path(origin).resolve().parent / "console" / "static"


def _modules(static: Path, name: str, found: dict[str, str]) -> dict[str, str]:
    """A module and all that it imports, each as a `data:` URL under its path."""

    def by_path(statement: re.Match[str]) -> str:
        path = (static / name).parent.joinpath(statement[2]).resolve().relative_to(static).as_posix()
        _modules(static, path, found)
        return f'{statement[1]}"{path}";'

    if name not in found:
        source = _IMPORT.sub(by_path, (static / name).read_text("utf-8"))
        found[name] = f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(source.encode()).decode()}"
    return found


def _allowing(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
