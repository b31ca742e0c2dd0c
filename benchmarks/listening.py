"""What `end_turn` keeps of a user's turn, beside giving the whole turn to `remember`.

python -m benchmarks.listening DATA
"""

import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.sets import held_out, labelled
from graphmem import Brain


def main(data: Path) -> None:
    ours = labelled("listening_turns.tsv")
    groups = {
        "facts and preferences (ours)": [text for kinds, text in ours if kinds == ["tell"]],
        "working talk (ours)": [text for kinds, text in ours if kinds == ["pass"]],
        "requests (MetaTool)": [row["text"] for row in held_out(data, "metatool")[::5]],
        "everyday commands (CLINC150)": [row["text"] for row in held_out(data, "clinc150")[::5]],
    }
    print("| Turns | Cases | Kept by `end_turn` | Kept by `remember` |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home, Brain(home) as brain:
        for name, turns in groups.items():
            heard = [brain.end_turn(name, turn, "").remembered for turn in turns]
            kept = [any(each.status != "refused" for each in statements) for statements in heard]
            whole = [brain.remember(turn, dry_run=True).status != "refused" for turn in turns]
            print(f"| {name} | {len(turns)} | {mean(kept):.2f} | {mean(whole):.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
