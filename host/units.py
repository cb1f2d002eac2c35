"""Writes systemd user units for the servers, so that they start with the machine."""

import json

from common import STATE, UNITS
from profiles import Host, Server

TARGET = "afterimage-host.target"


def quoted(word: str) -> str:
    """Quotes an argument. systemd reads C escapes within quotes, and expands % and $ everywhere."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%").replace("$", "$$")


def service(host: Host, server: Server) -> str:
    return f"""\
[Unit]
Description=Afterimage's {server.name} server
PartOf={TARGET}

[Service]
ExecStart={" ".join(map(quoted, host.command(server)))}
WorkingDirectory={str(STATE).replace("%", "%%")}
# Also until the address to listen on has come up.
Restart=always
RestartSec=5
NoNewPrivileges=yes
"""


def write(host: Host) -> None:
    UNITS.mkdir(parents=True, exist_ok=True)
    for stale in UNITS.glob("afterimage-host-*.service"):
        stale.unlink()
    services = {f"afterimage-host-{server.name}.service": service(host, server) for server in host.profile.servers}
    target = f"""\
[Unit]
Description=Afterimage's model host
Wants={" ".join(services)}

[Install]
WantedBy=default.target
"""
    for name, text in {**services, TARGET: target}.items():
        (UNITS / name).write_text(text)
