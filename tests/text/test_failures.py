"""Whether two outputs are one error."""

import pytest

from graphmem.language.failures import cause_in, error_in, likeness

NO_YAML = (
    'Traceback (most recent call last):\n  File "/srv/a/run.py", line 3\n    raise ImportError(name)\n'
    "ModuleNotFoundError: No module named 'yaml'"
)


@pytest.mark.parametrize(
    ("known", "same", "others"),
    [
        (
            NO_YAML,
            ["E   ImportError: No module named yaml\n1 error in 0.2s", "又报错了：No module named 'yaml'，帮我看看"],
            ["No module named 'yaml.nodes'", "No module named 'cv2'", "module 'yaml' has no attribute 'load'"],
        ),
        (
            "\x1b[31mcurl: (22) The requested URL returned error: 401\x1b[0m\r\n",
            ["curl: (22) The requested URL returned error: 401 Unauthorized"],
            ["curl: (22) The requested URL returned error: 404"],
        ),
        (
            "ssh: connect to host db1.acme.dev port 22: Connection refused",
            ["ssh: connect to host 10.0.0.7 port 2222: Connection refused"],
            ["ssh: connect to host db1.acme.dev port 22: Connection timed out"],
        ),
        (
            "bash: ./deploy.sh: Permission denied",
            ["zsh: permission denied: ./bin/release.sh"],
            ["git@github.com: Permission denied (publickey).", "mkdir: /srv: Permission denied"],
        ),
        ("KeyError: 'DATABASE_URL'", ["I get KeyError: 'DATABASE_URL' again"], ["KeyError: 'SECRET_KEY'"]),
        (
            "导入失败：第 12 行的日期格式不正确（文件 D:\\数据\\a.csv）",
            ["错误：文件 /tmp/订单3.csv 第7行日期格式不正确"],
            ["导入失败：第 12 行的金额格式不正确（文件 D:\\数据\\a.csv）"],
        ),
        ("Exit code 1", [], ["Exit code 1", "Please write the release notes"]),
    ],
)
def test_paths_ids_and_numbers_are_ignored_and_nothing_else_is(known, same, others):
    assert [text for text in same + others if likeness(cause_in(known), error_in(text))] == same
