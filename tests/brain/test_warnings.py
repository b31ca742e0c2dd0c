"""The warning before a tool call."""

import pytest

from graphmem import Gene
from graphmem.text.commands import CommandLine


@pytest.mark.parametrize(
    ("advice", "named", "others"),
    [
        (
            "running `git push --force` on main",
            ["git push origin x -f", "cd a && git push --force"],
            ["git push", "git rm -f a"],
        ),
        ("git push --force to main", ["git push --force origin main"], ["git push origin main"]),
        ("force-pushing to main", ["git push --force origin main"], ["git checkout main"]),
        ("直接执行 docker system prune", ["docker system prune -a"], ["docker ps"]),
        ("`rm -rf /`", ["sudo rm -fr /"], ["rm -rf /tmp/a", "rm /"]),
        ("editing `package-lock.json` by hand", ["Edit C:\\shop\\package-lock.json"], ["Edit package.json"]),
        ("dropping tables in production", ["psql production -c 'DROP TABLE a'"], ["psql -c 'select * from tables'"]),
        ("deleting by a wildcard that you have not listed", [], ["ls *", "git branch --list"]),
    ],
)
def test_advice_names_a_command(advice, named, others):
    assert [command for command in named + others if CommandLine(command).is_named_by(advice)] == named


def test_a_call_gets_the_warnings_that_concern_it_once(brain, ana, bo):
    brain.add_starter_genes()
    release = Gene(name="Release", signals=["ship"], strategy="Tag it.", constraints=["`git push --force`", "Fridays"])
    brain.put_genes([release])
    ana.put_genes([Gene(name="Mine", signals=["ls -la"], strategy="Look.", constraints=["listing"])], scope="private")

    def sources(action, purpose="", session_id=None):
        return [each.source for each in bo.warn(action, purpose=purpose, session_id=session_id).warnings]

    assert "- AVOID: `git push --force` [gene Release" in bo.warn("git push -f").rendered
    assert sources("git push -f") == ["Release"]
    for rule in ("Never run terraform destroy.", "不要执行 docker system prune", "Always run make lint"):
        brain.remember(rule, layer="rule")
    assert [sources(each) for each in ("terraform destroy", "docker system prune", "make lint")] == [
        ["rule"],
        ["rule"],
        [],
    ]
    assert sources("find . -name '*.o' -delete", "Delete the old build files") == ["RecoverableDelete"] * 2
    harmless = {
        "ls -la": "List the files",
        "pytest -q": "Run the tests",
        "Edit src/ship.py": "",
        "git status": "Show status",
    }
    assert [action for action, purpose in harmless.items() if sources(action, purpose)] == []

    assert "AVOID: deleting" in bo.recall("delete the build folder", session_id="s").rendered
    assert [len(sources("rm -rf build", session_id="s")) for _ in range(2)] == [2, 0]
    bo.start_session("s", compacted=True)
    assert sources("rm -fr dist", session_id="s")
