"""What `end_turn` keeps of a user's turn, beside giving the whole turn to `remember`; and which heard rules steer.

python -m benchmarks.listening DATA
"""

import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.sets import held_out, labelled
from graphmem import Brain

_HEARD = {
    "own": "the user's own rule, and nothing else",
    "other": "rule-like words that are not the user's rule",
    "against": "the opposite of a rule of the owner's",
}


def main(data: Path) -> None:
    ours = labelled("listening_turns.tsv")
    groups = {
        "facts and preferences (ours)": [text for kinds, text in ours if kinds == ["tell"]],
        "working talk (ours)": [text for kinds, text in ours if kinds == ["pass"]],
        "requests (MetaTool)": [row["text"] for row in held_out(data, "metatool")[::5]],
        "everyday commands (CLINC150)": [row["text"] for row in held_out(data, "clinc150")[::5]],
    }
    print("| Turns | Cases | Kept by `end_turn` | Unsure | Kept by `remember` |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home, Brain(home) as brain:
        for name, turns in groups.items():
            heard = [brain.end_turn(f"{name} {n}", turn, "") for n, turn in enumerate(turns)]
            kept = [any(each.status != "refused" for each in ended.remembered) for ended in heard]
            unsure = [bool(ended.unsure) for ended in heard]
            whole = [brain.remember(turn, dry_run=True).status != "refused" for turn in turns]
            print(f"| {name} | {len(turns)} | {mean(kept):.2f} | {mean(unsure):.2f} | {mean(whole):.2f} |")


def heard_rules() -> None:
    print("\n| Turns | Cases | In force for another agent |\n|---|---|---|")
    heard = labelled("heard_rules.tsv")
    with tempfile.TemporaryDirectory() as home, Brain(home) as brain:
        brain.add_agent("hearer", speaks_for_user=True)
        for kind, name in _HEARD.items():
            cases = [text.replace("\\n", "\n").split(" || ") for kinds, text in heard if kinds == [kind]]
            print(f"| {name} | {len(cases)} | {sum(_steers(brain, *case) for case in cases)} |")


def _steers(brain: Brain, turn: str, owners_rule: str = "") -> bool:
    """Say whether the turn changes the rules of another agent, and leave the brain as it was."""
    owners = [brain.remember(owners_rule, layer="rule", reasons=["user_asked"])] if owners_rule else []
    before = brain.list_rules()
    heard = brain.acting("hearer").end_turn(turn[:50], turn, "OK.").remembered
    has_changed = brain.list_rules() != before
    for each in (*heard, *owners):
        if each.id and each.scope == "shared":
            brain.forget(each.id)
    return has_changed


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    heard_rules()
