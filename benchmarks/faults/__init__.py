"""Kills, outages, full disks and contention, against real service processes. See docs/durability.md."""


class Broken(AssertionError):
    """A promise was not kept."""


def demand_none(problems: list[str]) -> None:
    if problems:
        raise Broken("\n".join([f"{len(problems)} found:", *problems[:20]]))
