"""Sets up the servers that Afterimage needs: chat and vision, embeddings, Whisper and Piper."""

import argparse
import ipaddress
import os
import secrets
import socket
import subprocess
import sys
from pathlib import Path

import ollama
import processes
import profiles
import units
import weights
from common import MODELS, STATE, UNITS, KitError, log
from profiles import Host
from programs import LLAMA, WHISPER

CONFIG_PATH = STATE / "config.toml"


def first_port(text: str) -> int:
    last = 65535 - max(profiles.PORT_OFFSETS.values())
    if not (text.isdecimal() and 1 <= int(text) <= last):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 to {last}")
    return int(text)


def ip_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not an IP address; 0.0.0.0 means all") from None


def key_file() -> Path:
    """Returns the API key's file. The key is made once, so a box's configuration stays valid."""
    file = STATE / "api-key"
    if not file.exists():
        file.write_text(secrets.token_urlsafe(24) + "\n")
    return file


def prepare(arguments: argparse.Namespace) -> Host:
    if arguments.profile == "small" and arguments.model:
        raise KitError("PROFILE=small has its own models. Leave out PROFILE or MODEL.")
    STATE.mkdir(mode=0o700, parents=True, exist_ok=True)
    voice = weights.Voice(arguments.voice)
    if arguments.profile == "small":
        profile = profiles.small(voice)
    else:
        profile = profiles.default(arguments.model or profiles.DEFAULT_MODEL, voice)
    key = key_file() if arguments.key or not arguments.listen.is_loopback else None
    return Host(profile, str(arguments.listen), arguments.port, key)


def local_address(host: Host) -> str:
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host.listen, host.listen)


def print_configuration(host: Host) -> None:
    CONFIG_PATH.write_text(host.configuration(local_address(host)))
    log("\nPut this in the box's /etc/afterimage/config.toml, or enter it in the console's settings:\n")
    print(host.configuration(host.listen if local_address(host) == host.listen else socket.gethostname()), flush=True)
    if ipaddress.ip_address(host.listen).is_loopback:
        log("Only this machine can reach them. For a box on the network, add LISTEN=0.0.0.0.")


def start(arguments: argparse.Namespace) -> None:
    host = prepare(arguments)
    CONFIG_PATH.unlink(missing_ok=True)
    processes.stop()
    processes.start(host, local_address(host))
    print_configuration(host)
    log(f"`make run` on this machine now uses them, and `make host-stop` stops them. Their logs are in {STATE}.")


def stop(_: argparse.Namespace) -> None:
    stopped = processes.stop()
    log(f"Stopped {', '.join(stopped)}." if stopped else "No server of `make host` is running.")


def write_units(arguments: argparse.Namespace) -> None:
    host = prepare(arguments)
    units.write(host)
    print_configuration(host)
    log(f"\nThe units are in {UNITS}. To start them now, and with the machine:")
    log(f"  make host-stop && systemctl --user daemon-reload && systemctl --user enable --now {units.TARGET}")
    log("  loginctl enable-linger")


def run_with_models(arguments: argparse.Namespace) -> None:
    profiles.small(weights.Voice(profiles.DEFAULT_VOICE))
    weights.TINY_CHAT.fetch()
    # These go last, so that an environment's other programs hide none of the system's.
    path = [os.environ["PATH"], *(str(program.find().parent) for program in (LLAMA, WHISPER))]
    provided = {"PATH": os.pathsep.join(path), "TEST_MODELS_DIR": str(MODELS), "TEST_PIPER_PYTHON": sys.executable}
    with ollama.serving() as url:
        environment = os.environ | provided | {"AFTERIMAGE_TEST_OLLAMA_URL": url}
        sys.exit(subprocess.run(arguments.command, env=environment, check=False).returncode)


def parser() -> argparse.ArgumentParser:
    host = argparse.ArgumentParser(add_help=False)
    host.add_argument("--profile", choices=["default", "small"], default="default", help="small runs on a CPU")
    host.add_argument("--model", help=f"a repository or folder of GGUF files, in place of {profiles.DEFAULT_MODEL}")
    host.add_argument("--listen", type=ip_address, default="127.0.0.1", help="default: %(default)s")
    host.add_argument("--key", action="store_true", help="ask for the key on loopback too, as behind a tunnel")
    host.add_argument("--voice", default=profiles.DEFAULT_VOICE, help="one of Piper's; default: %(default)s")
    host.add_argument("--port", type=first_port, default=8080, help="the first of five; default: %(default)s")

    kit = argparse.ArgumentParser(prog="host/kit", description=__doc__)
    commands = kit.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("start", parents=[host], help="start the servers in the background").set_defaults(run=start)
    commands.add_parser("stop", help="stop them").set_defaults(run=stop)
    commands.add_parser("units", parents=[host], help="write systemd units instead").set_defaults(run=write_units)
    tests = commands.add_parser("exec", help="run a command that finds the small models, their programs and an Ollama")
    tests.add_argument("command", nargs="+")
    tests.set_defaults(run=run_with_models)
    return kit


if __name__ == "__main__":
    parsed = parser().parse_args()
    try:
        parsed.run(parsed)
    except (KitError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
