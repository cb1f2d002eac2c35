"""Usage: unshare --net --map-root-user mdns.py BINARY FOLDER

Starts boxes on a link that leads nowhere, and looks them up with python-zeroconf.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from zeroconf import AddressResolver, Zeroconf

binary = sys.argv[1]
folder = Path(sys.argv[2])
ADDRESS, NEIGHBOUR = "192.0.2.1", "192.0.2.2"
HEADERS = {"Authorization": "Bearer plank-oboe-tundra-vivid"}
CONFIG = """
data_dir = "."
http = {{ token = "plank-oboe-tundra-vivid", {} }}
screen.source = "none"
audio = {{ capture = "none", playback = "none" }}
button.chip = "none"
light.chip = "none"
control.mode = "off"
"""


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def eventually(probe):
    deadline = time.monotonic() + 60
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up on line {probe.__code__.co_firstlineno}"
        time.sleep(0.1)
    return found


@contextlib.contextmanager
def running_box(name, http):
    home = folder / name
    home.mkdir()
    (home / "config.toml").write_text(CONFIG.format(http))
    command = [binary, "serve", "--config", home / "config.toml"]
    with subprocess.Popen(command, env={"PATH": os.environ["PATH"], "RUNTIME_DIRECTORY": home}) as process:
        try:
            eventually((home / "service.json").exists)
            yield
        finally:
            process.kill()


def urls(address):
    request = urllib.request.Request(f"http://{address}/api/pairing", b"", HEADERS)
    with urllib.request.urlopen(request, timeout=60) as reply:
        return json.load(reply)["urls"]


def resolve(name):
    with Zeroconf(interfaces=[ADDRESS]) as zeroconf:
        resolver = AddressResolver(f"{name}.local.")
        resolver.request(zeroconf, 1000)
        return resolver.parsed_addresses()


def uses_mdns_port():
    return any(":14E9 " in table.read_text() for table in Path("/proc/net").glob("udp*"))


assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network namespace of its own"
ip("link set lo up")
ip("link add lan type veth peer name far")
ip("link set lan up")
ip("link set far up")

with (
    running_box("private", "listen = '127.0.0.1:8001'"),
    running_box("quiet", "listen = '0.0.0.0:8002', advertise = false"),
):
    assert (urls("127.0.0.1:8001"), urls("127.0.0.1:8002")) == (["http://127.0.0.1:8001"], [])
    assert not uses_mdns_port()

with running_box("first", "listen = '0.0.0.0:8420'"):
    eventually(uses_mdns_port)
    # As with DHCP, the address arrives after the service has started.
    ip(f"address add {ADDRESS}/24 dev lan")
    assert eventually(lambda: resolve("afterimage")) == [ADDRESS]
    assert urls(f"{ADDRESS}:8420") == ["https://afterimage.local:8420", f"https://{ADDRESS}:8420"]
    with Zeroconf(interfaces=[ADDRESS]) as zeroconf:
        service = eventually(lambda: zeroconf.get_service_info("_https._tcp.local.", "afterimage._https._tcp.local."))
        assert service.port == 8420

ip(f"address add {NEIGHBOUR}/24 dev lan")
with running_box("second", f"listen = '{ADDRESS}:8421', name = 'Rack.local'"):
    assert eventually(lambda: resolve("rack")) == [ADDRESS]
    with running_box("third", f"listen = '{NEIGHBOUR}:8421', name = 'rack'"):
        eventually(lambda: urls(f"{NEIGHBOUR}:8421")[0] == "https://rack-2.local:8421")
        assert eventually(lambda: resolve("rack-2")) == [NEIGHBOUR]
