"""Write tool calls as turns of the session log: a failure with its output, or any number of calls that worked."""

import re
from collections.abc import Sequence

EDITED, FAILED, SUCCEEDED = "Edited ", "Failed:", "Succeeded."
LONGEST_COMMAND = 200  # characters: a longer one is a script, and will not be run again

_FIRST_CALLS_KEPT = 6
_LAST_CALLS_KEPT = 12
_CHANGE_OF_FOLDER = re.compile(r"^(?:\$ )?(?:cd \S+ ?(?:&&|;) ?)*")
_OUTPUT_FILTERS = re.compile(r"(?: 2>&1| ?\| ?(?:head|tail)(?: -?\w+){0,2})+$")
_READER = re.compile(
    r"(?:ls|dir|cat|head|tail|less|wc|stat|file|pwd|cd|echo|which|where|type|command -v|test|\[|find|[ef]?grep|rg|diff"
    r"|ps|lsof|d[fu]|tree|sort|uniq|cut|sed -n|git (?:status|diff|log|show|grep))(?: |$)|.* (?:--help|--version)$"
)
_WRITES = re.compile(r"(?<!2)>|\$\(|`| -(?:delete|exec)")
_QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")


def bare(command: str) -> str:
    """Return a command on one line, without where it was run and how much of its output was read."""
    return _OUTPUT_FILTERS.sub("", _CHANGE_OF_FOLDER.sub("", " ".join(command.split())))


def acts(command: str) -> bool:
    """Say whether a bare command does something that is worth doing again."""
    return 0 < len(command) <= LONGEST_COMMAND and "`" not in command and not only_reads(command)


def only_reads(command: str) -> bool:
    """Say whether a command only reads. When in doubt, it does not."""
    syntax = _QUOTED.sub("''", command).replace("2>&1", "").strip()
    return not _WRITES.search(syntax) and all(_READER.match(part.strip()) for part in re.split(r"[|;&\n]+", syntax))


def resembles(command: str, failed: str) -> bool:
    """Say whether a command is enough like one that failed to be another try at it."""
    words = set(failed.split())
    return 2 * len(words.intersection(command.split())) >= len(words)


def failure(action: str, error: str) -> str:
    return f"{action}\n{FAILED} {error}"


def successes(actions: Sequence[str]) -> str:
    return "\n".join([*(" ".join(action.split()) for action in shortened(actions)), SUCCEEDED])


def shortened(actions: Sequence[str]) -> list[str]:
    """Shorten a long run of calls to those that followed the last failure and those that finished the work."""
    return [*actions[:_FIRST_CALLS_KEPT], *actions[_FIRST_CALLS_KEPT:][-_LAST_CALLS_KEPT:]]
