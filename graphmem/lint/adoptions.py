"""Find adoptions whose moved text is in no tracked file, so that a clone of the folder lacks it."""

from collections.abc import Iterator
from pathlib import Path

from graphmem.adoption.host_files import instruction_texts
from graphmem.adoption.receipts import Receipts
from graphmem.call import Call
from graphmem.graph.nodes import Kind
from graphmem.lint.problems import Problem
from graphmem.text.slim_file import lacks_guides


def files_without_guides(folder: str | Path) -> Iterator[Problem]:
    root = Path(folder).expanduser().resolve()
    for path in (path for path, text in instruction_texts(root).items() if lacks_guides(text)):
        message = "A clone lacks the text that was moved out of it. Run `graphmem adopt --apply` here, and commit."
        yield Problem(code="no_guides", subject=path.relative_to(root).as_posix(), message=message)


def adoptions_without_guides(call: Call) -> Iterator[Problem]:
    receipts = Receipts(call.store)
    for receipt in receipts.without_guides():
        written = (each for each in receipts.written(receipt) if each.scope in call.caller.scopes)
        if document := min(
            (each for each in written if each.kind in (Kind.CRYSTAL, Kind.PAGE)),
            key=lambda each: each.key,
            default=None,
        ):
            message = (
                f"It was adopted on {document.created_at:%Y-%m-%d} from a folder whose clones lack the moved text. "
                "Run `graphmem adopt --apply` in that folder, and commit."
            )
            yield Problem(code="no_guides", subject=document.key, message=message)
