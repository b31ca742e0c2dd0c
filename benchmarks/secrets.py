"""How many secrets are masked, and how often ordinary text raises an alarm. `--show` prints each miss and alarm.

python -m benchmarks.secrets DATA [--show]
"""

import re
import sys
import time
from pathlib import Path

from benchmarks.sets import LISTS, corpus, held_out, tuning_half
from graphmem.gate.secrets import find_secrets, mask_secrets, warm_up


def cases() -> list[tuple[str, list[str]]]:
    """Return each text of our list, and the secrets in it."""
    lines = (LISTS / "secrets.txt").read_text("utf-8").splitlines()[1:]
    marked = (line.replace("⏎", "\n").replace("⇥", "\t") for line in lines)
    return [(re.sub("[«»]", "", text), re.findall("«(.*?)»", text)) for text in marked]


def ordinary_texts(data: Path) -> dict[str, list[tuple[str, str]]]:
    """Return real texts by their source, each with its path if it has one."""
    texts = {
        name: [(file.read_text("utf-8"), file.relative_to(data).as_posix()) for file in (data / name).rglob("*.md")]
        for name in ("vault", "skills", "workspaces")
    }
    texts["prompts"] = [(row["text"], "") for row in (*tuning_half(data, "prompts"), *held_out(data, "prompts"))]
    sets = ("locomo", "memora", "skillsbench", "cmrc2018")
    return texts | {name: [(row["text"], "") for row in corpus(data, name)] for name in sets}


def main(data: Path, show: bool) -> None:
    warm_up()
    holding, harmless = [case for case in cases() if case[1]], [text for text, secrets in cases() if not secrets]
    missed = [text for text, secrets in holding if any(mask_secrets(text).count(s) == text.count(s) for s in secrets)]
    alarms = [text for text in harmless if find_secrets(text)]
    print(f"Masked: {len(holding) - len(missed)} of {len(holding)}. False alarms: {len(alarms)} of {len(harmless)}.")
    shown = [*(f"missed: {text!r}" for text in missed), *(f"flagged: {text!r}" for text in alarms)]
    print("\n| Source | Texts | Characters | Texts flagged | Values flagged | Seconds |\n|---|---|---|---|---|---|")
    for name, texts in ordinary_texts(data).items():
        began = time.process_time()
        found = [(text, secrets) for text, path in texts if (secrets := find_secrets(text, path))]
        seconds, values = time.process_time() - began, [(text, each) for text, secrets in found for each in secrets]
        size = sum(len(text) for text, _ in texts)
        print(f"| {name} | {len(texts)} | {size:,} | {len(found)} | {len(values)} | {seconds:.1f} |")
        for text, each in values:
            before, value = text[max(0, each.start - 70) : each.start], text[each.start : each.end][:60]
            shown.append(f"{name}, {each.kind}: {f'{before}«{value}»{text[each.end : each.end + 15]}'!r}")
    if show:
        print("", *shown, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--show" in sys.argv)
