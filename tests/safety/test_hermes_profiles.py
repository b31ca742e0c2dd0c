"""Hermes's profiles and strangers. Its modules are stood in for here; tests/real_hosts runs the real ones."""

# ruff: noqa: F401, F811 (the fixtures of tests/hosts)
import sys
from types import SimpleNamespace

import pytest
import yaml

from graphmem.hosts.hermes_provider import Provider
from graphmem.hosts.upkeep import run_upkeep
from tests.hosts.conftest import connect, scratch_user

DIRECT = {"platform": "feishu", "chat_type": "dm", "chat_id": "oc_9", "user_id": "ou_9"}


def brief_for(connection, **about):
    provider = Provider(connection.path)
    provider.initialize("one", **about)
    return provider.system_prompt_block()


@pytest.mark.parametrize("variable", ["FEISHU_ALLOWED_USERS", "GATEWAY_ALLOWED_USERS", "GRAPHMEM_HERMES_TRUSTED"])
def test_trust_comes_from_the_profiles_own_secrets(service, connect, monkeypatch, variable):
    hermes, value = connect("hermes"), "feishu:ou_9" if "TRUSTED" in variable else "ou_9"
    service.brain.remember("以后都用中文回答", layer="rule")
    monkeypatch.setenv(variable, value)  # another profile's

    def unscoped(_):
        raise RuntimeError

    for read, is_owner in (({}.get, False), (unscoped, False), ({variable: value}.get, True)):
        monkeypatch.setitem(sys.modules, "agent.secret_scope", SimpleNamespace(get_secret=read))
        assert ("中文" in brief_for(hermes, **DIRECT)) == is_owner


def test_each_profile_is_its_own_agent_whichever_was_loaded_first(service, connect, tmp_path):
    home, work = connect("hermes"), connect("hermes", name="work")
    for name, rule in (("hermes", "Always sign as Marten"), ("work", "总是署名为水獭")):
        service.brain.acting(name).remember(rule, layer="rule", scope="private")
    briefs = [brief_for(home, hermes_home=str(each)) for each in (home.host_home, work.host_home, tmp_path)]
    assert [("Marten" in each, "水獭" in each) for each in briefs] == [(True, False), (False, True), (False, False)]


@pytest.mark.parametrize("plugins", ["", "plugins:\n  enabled: [a]\n", "plugins:\n  enabled:\n  - a  # 我的\n"])
def test_our_tools_beside_another_provider_come_with_their_guard(service, connect, cli, folder, plugins):
    original = f"memory:\n  provider: honcho\n{plugins}"
    config = folder({"config.yaml": original}, "hosts/hermes") / "config.yaml"
    hermes, wanted = connect("hermes"), {"graphmem-guard", *["a"] * bool(plugins)}
    assert set(yaml.safe_load(config.read_bytes())["plugins"]["enabled"]) == wanted

    servers = config.read_text("utf-8").partition("mcp_servers:")[2].splitlines()[1]
    config.write_text(f"{original}mcp_servers:\n{servers}\n", "utf-8")  # as the release left it
    guard = hermes.host_home / "plugins" / "graphmem-guard"
    guard.rename(guard.parents[2] / "gone")
    run_upkeep(hermes)
    assert set(yaml.safe_load(config.read_bytes())["plugins"]["enabled"]) == wanted
    assert (guard / "__init__.py").is_file()

    cli("disconnect", "hermes", "--name", "hermes")
    assert (config.read_text("utf-8"), guard.exists()) == (original, False)


def test_a_provider_that_the_release_connected_gets_the_guard_that_cron_jobs_need(connect):
    hermes = connect("hermes")
    config, guard = hermes.host_home / "config.yaml", hermes.host_home / "plugins" / "graphmem-guard"
    config.write_text("memory:\n  provider: graphmem\n")
    guard.rename(guard.parents[2] / "gone")
    run_upkeep(hermes)
    assert (yaml.safe_load(config.read_bytes())["plugins"], guard.is_dir()) == ({"enabled": ["graphmem-guard"]}, True)
