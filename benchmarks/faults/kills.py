"""SIGKILL amid writes, imports, purges and compaction."""

import sys
import time

from benchmarks.faults.services import Site
from benchmarks.faults.trial import Trial


def kill(site: Site, times: int, seed: int, model: str = "none") -> dict[str, object]:
    """Every other kill is aimed at the store's transaction. The new service is the first to open what one left."""
    with Trial(site.served_with(model=model), seed) as trial:
        for number in range(times):
            with trial.writing() as refusals:
                if number % 2:
                    time.sleep(trial.dice.uniform(0, 0.2))
                    trial.service.kill()
                else:
                    trial.service.kill_amid_a_write(of_compaction=number % 10 == 4)
                refusals()
            trial.restart()
            trial.check()
            print(f"{number + 1} of {times} kills survived", end="\r", file=sys.stderr)
        return {"kills": times, **trial.finish(model)}
