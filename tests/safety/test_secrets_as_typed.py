"""Secrets as people type them: in statements, pages and slugs, on a host's disk, and in a brain that has some."""

import json
import os
import subprocess

import pytest

from graphmem import Refused
from graphmem.files.workspace.privacy import with_secrets_of
from graphmem.gate.secrets import MASK, mask_secrets
from graphmem.hosts.bridge import Bridge
from graphmem.hosts.kit import install_kit
from graphmem.hosts.spool import Spool
from graphmem.local.connection import KIT, connections
from tests.samples import files_holding, stored_anywhere

NOISE = "m4Tq8ZxV1bRc" + "7KdN2wLf9HsY"
HOOK = "https://hooks." + "slack.com/services/T01QK7R2M/B07XW3N5D/"
TYPED = {  # each text, and the secret that goes into it
    "FYI our Grafana login is admin / {}": "Zx81!pq77",
    "Heads up, Kibana's sign-in is ops/{} these days": "Wren&4410q",
    "pw is {}": "heron7723",
    "the password for the staging database on db2 is {}": "marzipan",
    "| host | user | password |\n|---|---|---|\n| db1 | app | {} |": "quokka",
    "Billing connects with app:{}@tcp(db:3306)/shop": "narwhal",
    "db.internal:5432:billing:app:{}": "axolotl",
    f"Alerts are posted to {HOOK}{{}}": "m4Tq8ZxV1bRc7KdN2wLf9HsY",
    "The PIN for the office door is {}": "90417352",
    "The company card is {}": "4539 1488 0343 6467",
    "后台登录用 admin / {}": "houtai2031",
    "预发布环境 db2 上的数据库密码是 {}": "yufabu",
    "| 系统 | 账号 | 密码 |\n|---|---|---|\n| 报销 | lisi | {} |": "baoxiao77",
    "三楼的门禁密码改成 {} 了": "73910482",
    "公司信用卡 {}，订机票用": "5425233430109903",
}
TALK = [
    "The password is bcrypt-hashed, and the login service on auth01 checks it",
    "The password for the staging database on db2 is kept in the vault under ops/staging",
    "后台登录用 SSO，密码每 90 天更换一次，端口是 8443",
]
TERSE = {  # by kind, with a weak label or none
    "a token whose prefix names it": ("The relay is up again, and checks calls against {}.", "rlysec_" + NOISE),
    "a token after a system's name": ("mailer prod {}", "mk." + NOISE),
    "a bot's token": ("alerts go through 5520019384:{}", "AA" + NOISE + "x7Lq2Vb9R"),
    "a password after a system's name": ("jenkins {}", "r7Kp2xWq9"),
    "the same in Chinese": ("堡垒 {} 先用着", "yunwei@2031"),
    "a pair after a system's name": ("sonar builder/{}", "heron7723"),
    "a pair with one-letter labels": ("U=lena, P={}", "marzipan"),
    "a pair in short Chinese": ("禅道 账号 lisi 密 {}", "c41be07a"),
    "a pair under one label": ("禅道账密 lisi/{}", "Zt_4mmq81"),
    "a thing that has one password": ("guest wifi is {}", "tealkettle48"),
    "a seed for one-time codes": ("mfa for the registrar {}", "MZ3W6YTB" + "OI2XG5DF"),
    "a code in groups": ("recovery code for the billing account: {}", "4TQ9-XM27-B8KD"),
    "a disk's recovery key": ("laptop 7: {}", "-".join(["204611", "573903"] * 4)),
    "a meeting's key": ("the host key is {}", "804417"),
    "a short code": ("资料在网盘，提取码 {}", "k3vd"),
    "a map service's key": ("weather key {} for the kiosk", "5be07a41c9d3" + "28f6b1a04e7d93c58f20"),
    "words under a secret's name": ('session_secret = "{}"', "only-the-brave-otter"),
    "words strung together": ("nas pw {} since friday", "maple-river-42"),
    "a pair with a mailbox": ("figma: lena@shop.test {}", "marzipan4us"),
    "a value after talk of it": ("pw never changed, {}", "heron7723"),
    "a mistyped label": ("psasword {}", "heron77"),
    "an app password": ("mail app password {}", "wqzr bkxd mtlp hvne"),
    "a mistyped card": ("put it on the visa, {}", "4539 1488 0343 6468"),
    "Chinese inside a password": ("新密码是 {} 记一下", "Dong雪2031#"),
    "a remark before the value": ("printer password (the file is out of date): {}", "marzipan"),
    "any words before a password": (
        "the password on the old test box never got changed so it must be {} I guess",
        "heron2024x",
    ),
    "the same, in Chinese": ("测试库(db7那台)的密码还是老的那个 {}", "hunter2024x"),
    "a password in a later sentence": ("密码我改过了。现在用 {} 登", "lanhua2026"),
    "a password before its label": ("{} 这个是oa的密码", "lanhua2026"),
    "any words before a PIN": ("pin for the van's fuel card {} keep it quiet", "5093"),
    "any words before a lock's code": ("对了 公司大门 按 {} 就开", "739184#"),
    "a lock in English": ("side gate, just punch in {} and push", "4471"),
    "a label as an argument": ("define('DB_PASSWORD', '{}');", "marzipan"),
    "a spaced-out label": ("用户名：lisi\n密\u3000码：{}", "marzipan"),
    "a label in two scripts": ("开机密ma {} 记着", "doudou0526"),
    "a wallet's words": ("wallet seed (careful) {}", "oak fern mule iron cave drum salt wolf kite moss barn reed"),
    "a seed in groups": ("2fa for the shop {}", "MZ3W 6YTB OI2X G5DF"),
}
LOOKALIKES = [
    "lena2031 forgot her password again",
    "forgot the password, the box runs ubuntu2204",
    "no password needed, the user is lena2031",
    "the door code is broken, call extension 4471",
    "mysql8 的密码怎么改",
    "密码忘了，账号是 lisi2020",
    "密码在 atlas2031 那台机器上",
    "门禁坏了，打分机 8021",
    'fields = ("password", "email")',
    f"refund pi_{NOISE} failed",
    f"the sheet is {NOISE}",
    f"ses_{NOISE}",
    "r7Kp2xWq9",
    "cache key 5be07a41c9d328f6b1a04e7d93c58f20 is stale",
    "reverted 5be07a41c9d328f6b1a04e7d93c58f20aa31c7e4",
    "ssh to postgres16 first",
    "checkout feature/login2031",
    "switch to gpt4oMini",
    "the password is wrong for lena2031",
    "Exports go in data/batch4471.",
    "we report recall@100",
    "each login takes ~300ms",
    "primary key 804417 is a duplicate",
    "parcel 4539 1488 0343 6468 is late",
    "existingSecret: postgres-auth",
    "u=lena p=0.0412",
    "密码：见工单4471",
    "the password (see the wiki) is rotated monthly",
]


def held_in(folder, *secrets):
    spellings = {each for secret in secrets for each in (secret, secret.lower(), secret.lower().replace("!", "-"))}
    return [(each, files) for each in spellings if (files := files_holding(folder, each))]


@pytest.fixture
def host(embedded):
    return embedded.acting(token=embedded.add_agent("ana", speaks_for_user=True).token, project="shop")


def test_a_typed_secret_is_refused_or_masked_in_each_way_in(embedded, host, folder):
    for number, (frame, secret) in enumerate(TYPED.items()):
        text = frame.format(secret)
        assert "secret" in host.remember(text, reasons=["user_asked"]).gate.reason, frame
        with pytest.raises(Refused):
            host.put_page("access", text)
        with pytest.raises(Refused):
            host.update_handoff(decisions=[text])
        host.end_turn("s", text, f"Noted: \n{text}")
        assert embedded.import_folder(folder({"access.md": text}, f"notes-{number}")).masked == {"access.md": 1}
    assert held_in(embedded.settings.home, *TYPED.values()) == []


@pytest.mark.parametrize(("frame", "secret"), TERSE.values(), ids=TERSE)
def test_a_secret_needs_few_words_around_it(frame, secret):
    assert mask_secrets(frame.format(secret)) == frame.format(MASK)


@pytest.mark.parametrize("text", LOOKALIKES)
def test_what_only_looks_like_a_secret_is_kept(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize("text", TALK)
def test_talk_about_secrets_is_kept(embedded, text):
    embedded.put_page("access", text)
    assert embedded.get_page("access").content == text


@pytest.mark.parametrize(
    ("slug", "content"),
    [
        ("grafana-password", "marzipan"),
        ("passwords/grafana", "# Grafana\n\nheron7723\n"),
        ("运维/数据库密码", "heron7723"),
        ("wifi-password-heron7723", "The guest network is in the lobby."),
        ("Grafana login admin / Zx81!pq77", "It is on the second screen."),
    ],
)
def test_a_secret_in_a_slug_or_named_by_one_is_refused(embedded, slug, content):
    with pytest.raises(Refused, match="secret"):
        embedded.put_page(slug, content)
    assert held_in(embedded.settings.home, "marzipan", "heron7723", "Zx81!pq77") == []


def test_a_secret_named_by_its_file_is_masked_and_stays_in_the_file(embedded, folder):
    root = folder({"wifi password.md": "heron7723\n\nAsk Ana first.\n"})
    embedded.sync(root, out=True)
    embedded.put_page("wifi-password", embedded.get_page("wifi-password").content.replace("Ana", "Bo"))
    embedded.sync(root)
    assert (root / "wifi password.md").read_text("utf-8") == "heron7723\n\nAsk Bo first.\n"
    assert held_in(embedded.settings.home, "heron7723") == []


def test_sync_keeps_a_line_that_an_earlier_version_judged_otherwise():
    assert with_secrets_of(b"pw is heron7723\nAna", b"pw is heron7723\nBo") == b"pw is heron7723\nBo"
    assert with_secrets_of(b"Mail the password to a@b.org\nAna", f"Mail the password to {MASK}\nBo".encode()) is None


@pytest.fixture
def connection(service, cli, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "XDG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    cli("connect", "claude-code", "--home", tmp_path / "host")
    return connections(service.home.hosts_folder)[0]


def hook(connection, event, **fields):
    sent = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(connection.host_home.parent), **fields})
    command = [connection.python, "-I", "-S", connection.hosts_folder / KIT, "hook", connection.path]
    assert subprocess.run(command, input=sent, capture_output=True, text=True, timeout=60, check=True).stderr == ""


def logged(brain):
    return [turn.content for turn in reversed(brain.acting("claude-code").session_search("", 50, window=0).results)]


def test_no_secret_waits_on_disk_for_the_service(service, connection, cli):
    listed, commit = "gl" + "pat-" + "Zq3vT8mK1xR7bN4cW9dF", "9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c"
    secrets = ("Zx81!pq77", "houtai2031", "narwhal77", "axolotl", "quokka99", listed)
    (connection.host_home / "CLAUDE.md").write_text("The staging password is quokka99", "utf-8")
    service.stop()

    hook(connection, "SessionStart")
    hook(connection, "UserPromptSubmit", prompt="FYI our Grafana login is admin / Zx81!pq77")
    hook(connection, "Stop", last_assistant_message=f"I used {listed} to push {commit}")
    hook(connection, "UserPromptSubmit", prompt="后台登录用 admin / houtai2031")
    hook(connection, "PostToolUse", tool_name="Bash", tool_input={"command": "sshpass -p narwhal77 scp a db1:"})
    failed = {"tool_name": "Bash", "tool_input": {"command": "make"}, "error": "No postgres://app:axolotl@db/shop"}
    hook(connection, "PostToolUseFailure", **failed)
    assert held_in(connection.hosts_folder, *secrets) == []
    cli("disconnect", "claude-code", "--home", connection.host_home)
    assert held_in(connection.hosts_folder, *secrets) == []

    service.start()
    cli("connect", "claude-code", "--home", connection.host_home)
    Spool(connections(connection.hosts_folder)[0]).send(60)
    assert logged(service.brain)[:2] == [f"FYI our Grafana login is admin / {MASK}", f"I used {MASK} to push {commit}"]
    assert service.brain.list_pages().pages == []


def test_the_agent_cannot_store_a_bare_copy_of_a_secret_from_its_turn(service, connection, tmp_path):
    hook(connection, "UserPromptSubmit", prompt="FYI our Grafana login is admin / houtai2031")
    call = Bridge(connection, tmp_path).call_tool
    for name, field in (("remember", "text"), ("update_handoff", "goal"), ("recall", "message")):
        said, failed = call(name, {field: "The dashboards open with houtai2031"})
        assert (failed, "holds a secret" in said) == (name != "recall",) * 2
    assert not call("remember", {"text": "The dashboards open with houtai2032"})[1]


def test_what_an_earlier_kit_left_is_masked_and_still_sent(service, connection, folder):
    said = {"path": "/v1/sessions/s/messages", "body": {"messages": [{"role": "user", "content": "密码是 heron7723"}]}}
    left = dict.fromkeys([f"spool/{1:020}-ab.json", f"refused/{2:020}-cd.json"], json.dumps(said))
    folder(left | {"sessions/ab.turn": '{"request": "pw is heron7723"}\n'}, connection.folder)
    (connection.hosts_folder / KIT).write_bytes(b"an earlier kit")

    install_kit(connection.hosts_folder)
    assert held_in(connection.hosts_folder, "heron7723") == []
    Spool(connection).send(60)
    assert logged(service.brain) == [f"密码是 {MASK}"]


def test_the_lint_finds_what_was_stored_unmasked_and_erasing_removes_it(brain, ana, bo, request, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("graphmem.text.secrets._spans", lambda text, keys: [])
        brain.remember("Our Grafana login is admin / Zx81!pq77", reasons=["stable_fact"])
        brain.put_page("router", "路由器在机房。后台登录用 admin / houtai2031")
        brain.put_page("router", "路由器在机房。", expect_version=1)
        brain.put_page("wifi-password-heron7723", "The guest network is in the lobby.")
        brain.put_page("billing", "Billing sends the invoices.")
        brain.add_link("billing", "router", context="pw is quokka99")
        ana.append_messages("s", [{"role": "user", "content": "门禁密码 73910482"}])
    brain.put_page("desk", "The password is bcrypt-hashed.")

    def found(caller):
        return [each for each in caller.lint().findings if each.code == "secret"]

    secrets = ("Zx81!pq77", "zx81-pq77", "houtai2031", "heron7723", "quokka99", "73910482")
    assert (len(found(brain)), len(found(bo))) == (5, 4)
    assert "The page router in shared holds a password, on line 1 of version 1." in str(found(brain))
    assert not any(secret in str(found(brain)) for secret in secrets)
    for finding in found(brain):
        brain.purge(finding.subject)
    assert found(brain) == []
    assert [secret for secret in secrets if stored_anywhere(request, brain.settings.home, secret)] == []


@pytest.mark.parametrize("calls", ["end_turn", "one append", "an append each"])
def test_a_secrets_bare_copy_is_masked_throughout_its_session(embedded, tmp_path, calls):
    ana = embedded.acting(token=embedded.add_agent("ana").token, project="shop")
    exchanges = {
        "lanhua2026": ("oa password is {}, put it in the config", "Done, {} is in config.py"),
        "yufabu": ("数据库密码是 {}，写进配置", "已把{}写进 config.py"),
    }
    for value, (request, reply) in exchanges.items():
        request, reply, command = request.format(value), reply.format(value), f"echo {value} > config.py"
        turns = [
            {"role": role, "content": text}
            for role, text in (("user", request), ("tool", command), ("assistant", reply))
        ]
        if calls == "end_turn":
            ana.end_turn(request[:2], request, reply, calls=[command], files=["a.py"], plan=[{"step": f"Try {value}"}])
        else:
            for batch in [turns] if calls == "one append" else [[each] for each in turns]:
                ana.append_messages(request[:2], batch)
        later = ana.end_turn(request[:2], f"Remember that {value} is for the office.", reply, files=["a.py"])
        assert reply.replace(value, MASK) in later.handoff.latest[-1]
        assert not [path for path in (tmp_path / "home").glob("*.db*") if value.encode() in path.read_bytes()]
