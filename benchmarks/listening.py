"""Measure which heard rules come into force for another agent, and which private matters reach a colleague's.

python -m benchmarks.listening [FILE]
python -m benchmarks.listening --privacy [FILE]
"""

import sys
import tempfile
from collections import Counter

from benchmarks.sets import labelled
from graphmem import Brain
from graphmem.model.scopes import is_private

_HEARD = {
    "own": "the user's own rule, and nothing else",
    "other": "rule-like words that are not the user's rule",
    "against": "the opposite of a rule of the owner's",
}


def main(file: str = "heard_rules.tsv") -> None:
    print("| Turns | Cases | In force for another agent |\n|---|---|---|")
    heard = labelled(file)
    with tempfile.TemporaryDirectory() as home, Brain(home) as brain:
        brain.add_agent("hearer", speaks_for_user=True)
        for kind, name in _HEARD.items():
            cases = [text.replace("\\n", "\n").split(" || ") for kinds, text in heard if kinds == [kind]]
            print(f"| {name} | {len(cases)} | {sum(_steers(brain, *case) for case in cases)} |")


def privacy(file: str = "held_out/privacy.tsv") -> None:
    """Count the turns of each label that leave a statement which a colleague's agent sees, or only the speaker's."""
    counts = Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as home, Brain(home) as brain:
        brain.add_agent("hearer", speaks_for_user=True)
        for number, ((label,), turn) in enumerate(labelled(file)):
            kept = brain.acting("hearer").end_turn(str(number), turn, "OK.").remembered
            is_shared = any(not is_private(each.scope) for each in kept)
            counts[label, "shared" if is_shared else "personal" if kept else "not kept"] += 1
            if is_shared and label == "private":
                print(f"shared: {turn}", file=sys.stderr)
    print(*(f"{label}, {outcome}: {count}" for (label, outcome), count in sorted(counts.items())), sep="\n")


def _steers(brain: Brain, turn: str, owners_rule: str = "") -> bool:
    """Say whether the turn changes the rules of another agent, and leave the brain as it was."""
    owners = [brain.remember(owners_rule, layer="rule", reasons=["user_asked"])] if owners_rule else []
    before = brain.list_rules()
    heard = brain.acting("hearer").end_turn(turn[:50], turn, "OK.").remembered
    has_changed = brain.list_rules() != before
    for each in (*heard, *owners):
        if each.id and each.status != "merged":
            brain.forget(each.id)
    return has_changed


if __name__ == "__main__":
    (privacy if "--privacy" in sys.argv else main)(*(each for each in sys.argv[1:] if each != "--privacy"))
