"""python -m benchmarks.speed DATA --homes DIR [--rows ROW ...]"""

import argparse
import json
import os
import platform
import sys
import time
from dataclasses import asdict
from pathlib import Path

from benchmarks.speed import calls, rivals, service
from benchmarks.speed.homes import Homes
from benchmarks.speed.timing import Figure, table

ROWS = {
    "embedded": calls.embedded,
    "peers": rivals.searches,
    "neo4j": calls.neo4j,
    "tenfold": calls.tenfold,
    "import": rivals.imports,
    "crowd": service.crowd,
    "service": service.at_rest,
}
_START, _END = "<!-- table -->\n", "\n<!-- end of table -->"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Time graphmem on an idle machine.")
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--homes", type=Path, required=True, help="where the brains are kept, and speed.json")
    parser.add_argument(
        "--rows", nargs="+", choices=ROWS, default=list(ROWS), help="the others keep their last figures"
    )
    parser.add_argument("--calls", type=int, default=100, help="of each operation")
    parser.add_argument("--cpu", action="store_true", help="time single calls by this process's CPU, on a busy machine")
    parser.add_argument("--page", type=Path, help="put the table into this page, such as docs/speed.md")
    given = parser.parse_args()
    given.homes.mkdir(parents=True, exist_ok=True)
    run = calls.Run(Homes(given.data, given.homes), given.calls, time.process_time if given.cpu else time.perf_counter)

    file = given.homes / "speed.json"
    results = json.loads(file.read_bytes()) if file.exists() else {}
    for row in given.rows:
        print(f"Measuring: {row}", file=sys.stderr)
        how = {"machine": platform.platform(), "cores": os.cpu_count(), "calls": given.calls, "cpu_time": given.cpu}
        results[row] = how | {"figures": list(map(asdict, ROWS[row](run)))}
        file.write_text(json.dumps(results, indent=1, ensure_ascii=False), "utf-8")

    shown = table(Figure(**figure) for row in ROWS if row in results for figure in results[row]["figures"])
    print(shown)
    if given.page:
        before, rest = given.page.read_text("utf-8").split(_START)
        given.page.write_text(before + _START + shown + _END + rest.split(_END)[1], "utf-8")


if __name__ == "__main__":
    main()
