"""Chooses the server's ports and writes its settings."""

import json
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

LOOPBACK = "127.0.0.1"

# Left alone, Neo4j reports home and announces itself on the local network.
NO_TELEMETRY = {
    "client.allow_telemetry": "false",
    "dbms.fleet_manager.enabled": "false",
    "dbms.usage_report.enabled": "false",
    "server.bolt.telemetry.enabled": "false",
    "server.fleet_discovery.enabled": "false",
    # Browser calls its analytics and crash services despite the above, so its page may reach only this machine.
    "dbms.security.http_static_content_security_policy_header": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; object-src 'none'; frame-ancestors 'none'; "
        "connect-src 'self' ws://127.0.0.1:* ws://localhost:* http://127.0.0.1:* http://localhost:*"
    ),
}

_SETTINGS = {
    **NO_TELEMETRY,
    "server.default_listen_address": LOOPBACK,
    "server.default_advertised_address": LOOPBACK,
    "server.bolt.enabled": "true",
    "server.http.enabled": "true",
    "dbms.security.auth_enabled": "true",
    "dbms.security.allow_csv_import_from_file_urls": "false",
    "server.memory.pagecache.size": "256m",
    # By default an empty server reserves 512 MB of disk for transaction logs, and keeps old ones for days.
    "db.tx_log.preallocate": "false",
    "db.tx_log.rotation.size": "16m",
    "db.tx_log.rotation.retention_policy": "keep_none",
    # Otherwise every stop idles for ten seconds after the databases have closed.
    "internal.dbms.bolt.netty_server_shutdown_quiet_period_duration": "0s",
}


class Ports(NamedTuple):
    bolt: int = 7687
    http: int = 7474


def last_ports(folder: Path) -> Ports:
    """Return the ports of the latest start, or before the first start Neo4j's usual ones."""
    try:
        return Ports(**json.loads((folder / "ports.json").read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return Ports()


def configure(folder: Path) -> None:
    """Choose the ports and write the settings for the next start."""
    ports = _free_ports(last_ports(folder))
    settings = dict(_SETTINGS)
    for connector, port in ports._asdict().items():
        settings[f"server.{connector}.listen_address"] = f"{LOOPBACK}:{port}"
        settings[f"server.{connector}.advertised_address"] = f"{LOOPBACK}:{port}"
    lines = ["# graphmem rewrites this file at every start.", *(f"{name}={value}" for name, value in settings.items())]
    (folder / "conf").mkdir(exist_ok=True)
    (folder / "conf" / "neo4j.conf").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "ports.json").write_text(json.dumps(ports._asdict()), "utf-8")


def _free_ports(last: Ports) -> Ports:
    with ExitStack() as held:  # Holding one while choosing the other keeps them apart.
        listeners = [held.enter_context(_listen(*wishes)) for wishes in zip(last, Ports(), strict=True)]
        return Ports(*(listener.getsockname()[1] for listener in listeners))


def _listen(*wishes: int) -> socket.socket:
    for port in wishes:
        with suppress(OSError, OverflowError, TypeError):
            return socket.create_server((LOOPBACK, port))
    return socket.create_server((LOOPBACK, 0))
