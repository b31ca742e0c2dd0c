"""Recover the text of a file that was slimmed without guides, from the folder's backup or from the brain."""

from collections.abc import Collection, Iterable, Sequence

from graphmem.errors import NotFound
from graphmem.files.adoption import constraints
from graphmem.files.adoption.model import HostFile, edited
from graphmem.files.adoption.sections import Instructions
from graphmem.gate.secrets import MASK
from graphmem.model.nodes import Node
from graphmem.pages.model import PAGE, SOURCE
from graphmem.statements.model import RULE
from graphmem.text.host_files import IN_A_HOME, imports_in
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.slim_file import lacks_guides


def lost(path: str) -> NotFound:
    """Return the error for a file whose moved text cannot be recovered."""
    return NotFound(
        f"The text that was moved out of {path} is in neither this folder's backup nor this brain. Run `graphmem adopt "
        "--apply` in the clone that was adopted, or restore the file from git's history and adopt it again."
    )


def from_backups(now: HostFile, versions: Sequence[tuple[str, str]]) -> str:
    """Return what each adoption moved, given the file before and after it, less the rules that were removed since."""
    if versions and lacks_guides(versions[0][0]):  # it was first adopted in another clone
        raise lost(now.path)
    stated, parts = _stated(Instructions(now)), []
    for before, after in versions:
        stayed = set(after.split("\n"))
        imports = {n: line for n, line in enumerate(before.split("\n"), 1) if "@" in line and imports_in(line)}
        staying = [n for n, line in imports.items() if line in stayed]
        given = HostFile(path=now.path, text=before, staying=staying, leaving=list(imports.keys() - staying))
        file = Instructions(given)
        removed = _stated(Instructions(HostFile(path=now.path, text=after))) - stated
        # Blank lines keep the numbers of the imports.
        lines = {n: line or "" for n, line in constraints.without(file, removed).items()}
        file = Instructions(given.model_copy(update={"text": edited(before, lines)}))
        parts.append(file.moved_text([each for each in file.sections if file.has_moving_text(each)]))
    return _joined(parts)


def from_the_brain(files: Sequence[Instructions], written: Sequence[Node]) -> dict[str, str]:
    """Return the text for each of these files, by path, from the sources and pages that their adoption wrote."""
    texts: dict[str, dict[str, None]] = {file.path: {} for file in files}
    removed = {node.text for node in written if node.kind == RULE}.difference(*map(_stated, files))
    documents = {
        node.key: Instructions(HostFile(path=node.key, text=split_front_matter(node.text)[1]))
        for node in sorted(written, key=lambda node: (node.created_at, node.key))
        if node.kind in (SOURCE, PAGE)
    }
    # A document that gathers a file's short sections is named after the file, or else its crystal is.
    names = {node.key.replace("crystals/", "sources/"): node.name for node in written if node.kind != SOURCE}
    many_titles = {names.get(key) for key, each in documents.items() if len(_titles(each)) > 1}
    for key, document in documents.items():
        named = [file for file in files if file.path == names.get(key)]
        for file in named or _sources_of(document, files, many_titles):
            stayed = {each.text for each in file.passages if each.form != "heading" and file.must_stay(each)}
            lines = constraints.without(document, removed)
            lines |= {
                n: None for each in document.passages if each.text in stayed or MASK in each.text for n in each.lines
            }
            left = Instructions(document.given, reworded=lines)
            texts[file.path] |= dict.fromkeys(left.moved_text([s]) for s in left.sections if left.has_moving_text(s))
    return {path: _joined(parts) for path, parts in texts.items() if parts}


def evidence(files: Sequence[Instructions], written: Sequence[Node]) -> int:
    """Count the signs that these memories came from these files: the same rules, and the same titles."""
    stated = {rule for file in files for rule in _stated(file)}
    titles = tuple(f"{file.title.text}\n" for file in files if file.title)
    documents = (split_front_matter(node.text)[1].lstrip() for node in written if node.kind in (SOURCE, PAGE))
    return sum(node.text in stated for node in written) + sum(text.startswith(titles) for text in documents)


def _sources_of(
    document: Instructions, files: Sequence[Instructions], many_titles: Collection[str | None]
) -> list[Instructions]:
    """Guess the files that a document came from. If the brain does not tell, each that is possible counts."""
    title = document.title.text if document.title else None
    by_title = [file for file in files if (file.title.text if file.title else None) == title]
    likely = [file for file in files if file.path in many_titles] if title else []
    found = by_title or likely or [file for file in files if f"{file.name}.md" not in IN_A_HOME] or list(files)
    possible = by_title if title and by_title else files
    return [file for file in possible if file.local] or found  # what git ignores must not become tracked


def _titles(document: Instructions) -> set[str]:
    return {each.text for each in document.passages if each.form == "heading" and each.text.startswith("# ")}


def _stated(file: Instructions) -> set[str]:
    rules = (rule for section in file.sections for rule in constraints.find_constraints(section))
    return {rule.text for rule in rules if rule.passage in file.settled}


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))
