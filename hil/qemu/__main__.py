"""A virtual board to try things on by hand. It keeps running between commands."""

import argparse
import os
import re
import shutil
import sys
from pathlib import Path

from hil import pictures
from hil.qemu.build import CACHE, PROJECT, build
from hil.qemu.machine import Machine


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="hil/board", description=__doc__)
    parser.add_argument("--name", default=PROJECT.name, help="which board (default: %(default)s)")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build", help="build the image, unless it is cached")
    up = commands.add_parser("up", help="boot a fresh board")
    up.add_argument("--share", type=Path, default=PROJECT, help="the directory to see as /host")
    run = commands.add_parser("run", help="run a shell command as root, or open a shell")
    run.add_argument("words", nargs=argparse.REMAINDER)
    show = commands.add_parser("show", help="put text on the HDMI input, in its present mode")
    show.add_argument("text")
    commands.add_parser("url", help="print the address of the board's HTTP port")
    commands.add_parser("down", help="stop the board and discard its disk")
    return parser.parse_args()


def show(machine: Machine, text: str) -> None:
    shell = machine.shell()
    size = shell.run("v4l2-ctl -d /dev/video1 --get-fmt-video-out | grep Width/Height")
    mode = pictures.Mode(*map(int, re.findall(r"\d+", size)))
    shell.run("rig draw", pictures.uyvy(pictures.message(text, mode)))


def main() -> None:
    arguments = parse()
    machine = Machine(CACHE / "boards" / arguments.name)
    match arguments.command:
        case "build":
            build()
        case "up" if machine.running:
            sys.exit(f"board {arguments.name} is already up")
        case "up":
            shutil.rmtree(machine.directory, ignore_errors=True)
            machine.power_on(build(), arguments.share.resolve(), detached=True)
            print(f"Up. API: {machine.url()}  Console: {machine.console}")
        case "down":
            machine.power_off()
            shutil.rmtree(machine.directory, ignore_errors=True)
        case _ if not machine.running:
            sys.exit(f"board {arguments.name} is not up; start it with: hil/board up")
        case "run":
            os.execvp("ssh", machine.shell().argv(" ".join(arguments.words)))
        case "show":
            show(machine, arguments.text)
        case "url":
            print(machine.url())


main()
